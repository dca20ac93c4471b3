import os
from datetime import UTC, datetime

import pytest

from tagkit._readers.markdown import extract
from tagkit._readers.pages import read_pages
from tagkit.errors import InputError, MissingFileError


def fields(text):
    return extract(text, entity="Ann")["relation", "value", "edge"].rows()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("role:: chief, acting ", [("role", "chief, acting", False)]),
        ("knows:: [[Bob]] and [[Cy|C]], [[Bob]]", [("knows", "Bob", True), ("knows", "Cy", True)]),
        ("knows::[[Bob#Early life]]", [("knows", "Bob", True)]),
        ("uses:: [[C#]] [[#Tools]]", [("uses", "C#", True), ("uses", "Ann", True)]),
        ("- a\n\t- b\n\t  born_in:: 1990 ^x1", [("born_in", "1990", False)]),
        ("> 1. [x] **Due date**:: soon", [("Due date", "soon", False)]),
        ("**größe::** 5", [("größe", "5", False)]),
        (
            "I met [met:: [[Bob]]] (mood:: ok (ish)).",
            [("met", "Bob", True), ("mood", "ok (ish)", False)],
        ),
        ("syntax:: `[[link]]`", [("syntax", "`[[link]]`", False)]),
        ("a:: 1 <!-- b:: 2 -->", [("a", "1", False)]),
        ("a:: 100%%\nb:: 2", [("a", "100%%", False), ("b", "2", False)]),
        ("- ```\n  a:: 1\n- b:: 2", [("b", "2", False)]),
        ("```one line```\nb:: 2", [("b", "2", False)]),
        ("---\nb:: 2\n", [("b", "2", False)]),
    ],
)
def test_fields(text, expected):
    assert fields(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "empty::",
        "Prose about [[Bob]].",
        "std::vector and [a::b] and fe80::1",
        "This long sentence then says that:: is odd",
        "Write `a:: 1` or `[a:: 1]`",
        "```\na:: 1\n- b:: 2\n```",
        "- item\n```\n- b:: 2\n```",
        "````md\n```\na:: 1\n```\n````",
        "> ~~~\n> a:: 1\n> ~~~",
        "- ```yaml\n  - a:: 1\n  ```",
        "- #+BEGIN_QUERY\n  a:: 1\n  #+END_QUERY",
        "Text\n\n    a:: 1",
        "Text\n\n    code\n    - a:: 1",
        "%%\na:: 1\n%%",
        "<!--\na:: 1\n-->",
        "---\ntitle: x\na:: 1\n---",
    ],
)
def test_code_and_prose_give_nothing(text):
    assert fields(text + "\n\nlast:: field") == [("last", "field", False)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_evidence_is_file_and_line(end):
    text = end.join(["\ufeff---", "x: y", "---", "a:: 1"])
    assert extract(text, entity="Ann", source="cv.md").rows() == [
        ("Ann", "a", "1", False, "cv.md:4", "cv.md")
    ]


@pytest.fixture
def vault(tmp_path):
    def write(pages):
        for name, text in pages.items():
            path = tmp_path / "vault" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            os.utime(path, (0, 86400))
        return tmp_path / "vault"

    return write


def test_a_folder_of_pages(vault):
    hidden = dict.fromkeys([".trash/Old.md", "logseq/bak/Ann.md", "notes.txt"], "a:: 1")
    folder = vault({"people/Ann.md": "title:: Dr", "a___b%3F.md": "prose", **hidden})
    result, day = read_pages(folder), datetime(1970, 1, 2, tzinfo=UTC)
    assert result.rows.rows() == [("Ann", "title", "Dr", False, "Ann.md:1", "people/Ann.md", day)]
    assert result.pages.drop("folder").rows() == [
        ("a/b?", "vault/a___b%3F.md", day),
        ("Ann", "people/Ann.md", day),
    ]
    assert read_pages(folder, at=1998).rows["at"].item() == datetime(1998, 1, 1, tzinfo=UTC)


def test_a_page_has_one_source_however_it_is_reached(vault, monkeypatch):
    folder = vault({"people/Ann.md": "a:: 1"})
    monkeypatch.chdir(folder / "people")
    for paths in (folder, "Ann.md", ".", "../**/*.md", [folder, "Ann.md"]):
        assert read_pages(paths).rows["source"].to_list() == ["people/Ann.md"]


def test_logseq_names_a_page_by_its_title(vault):
    pages = {"pages/a.md": "type:: x\ntitle:: A/1", "pages/b.md": '---\ntitle: "B"\n---\n'}
    folder = vault({**pages, "pages/c.md": "- text\n  title:: block", "journals/d.md": ""})
    assert read_pages(folder).pages["entity"].to_list() == ["d", "A/1", "B", "c"]


def test_two_pages_of_one_name(vault):
    folder = vault({"a/Ann.md": "a:: 1", "b/Ann.md": "prose"})
    assert read_pages(folder).pages["source"].to_list() == ["a/Ann.md", "b/Ann.md"]
    with pytest.raises(InputError, match="both the page 'Ann'"):
        read_pages(vault({"b/Ann.md": "a:: 2"}))


def test_no_page(vault):
    with pytest.raises(MissingFileError, match="no Markdown page"):
        read_pages(vault({"a.txt": "a:: 1"}) / "*")


def test_logseq_docs(real_data):
    result = read_pages(real_data / "logseq-docs" / "vault")
    assert result.pages.height == 313
    assert result.rows.height > 1000
    assert ("Block embed", "type", "Feature", True) in result.rows[:, :4].rows()


@pytest.mark.parametrize(
    ("piece", "times"), [("[a:: (b:: ", 30_000), ("<!-- a -->", 50_000), ("<pre>\n", 20_000)]
)
def test_marks_by_the_thousand_are_passed_over_once(piece, times):
    assert fields(piece * times + "\nlast:: field") == [("last", "field", False)]
