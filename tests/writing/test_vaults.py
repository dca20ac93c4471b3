import shutil

import polars as pl
import pytest

from tagkit import Graph, InputError

ANN = "type:: person\nrole:: chief\ncity:: Oslo\n"


def vault(root, **pages):
    (root / "pages").mkdir(parents=True, exist_ok=True)
    for name, text in pages.items():
        (root / "pages" / f"{name}.md").write_text(text)
    return root


def values(graph):
    return set(graph.at().facts()["value"])


@pytest.fixture
def graph(tmp_path):
    graph = Graph()
    graph.ingest(vault(tmp_path / "a" / "one", Ann=ANN, Bob="role:: cook\n"), at=2020)
    return graph


@pytest.mark.parametrize(
    "pages",
    [
        {"Ann": "type:: person\nrole:: clerk\n", "Bob": "pet:: cat\n"},
        {"Ann": "Only prose.\n"},
        {"Ann": ANN.replace("Oslo", "Rome"), "Cy": "role:: clerk\n"},
    ],
)
def test_another_vault_does_not_end_the_fields_of_a_namesake(graph, tmp_path, pages):
    other, before = vault(tmp_path / "two", **pages), graph.assertions()
    with pytest.raises(InputError, match=r"one.pages.Ann\.md"):
        graph.ingest(other, at=2021)
    (other / "pages").rename(other / "notes")
    assert graph.ingest(other, at=2021).removed == 0
    assert graph.assertions().filter(pl.col("source").str.starts_with("pages/")).equals(before)


def test_a_copy_syncs(graph, tmp_path):
    copy = shutil.copytree(tmp_path / "a" / "one", tmp_path / "copy")
    graph.ingest(vault(copy, Ann=ANN.replace("Oslo", "Rome")), at=2021)
    assert values(graph) == {"person", "chief", "Rome", "cook"}


def test_a_moved_vault_syncs_however_much_it_has_changed(graph, tmp_path):
    moved = (tmp_path / "a" / "one").rename(tmp_path / "moved")
    graph.ingest(vault(moved, Ann="role:: clerk\n", Bob=""), at=2021)
    assert values(graph) == {"clerk"}
