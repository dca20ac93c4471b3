"""The manual's examples run, and give the values that they show."""

import ast
import re
import shutil
from pathlib import Path

import pytest

from tests.narration import Server

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
# A comment that is a Python literal, after an expression, is that expression's value.
SHOWN = re.compile(r"\s*# (\[.*\]|\{.*\}|\(.*\)|'.*'|-?[\d.]+|True|False)$")
# tests_spark/test_docs.py runs the Spark page.
RUNNABLE = [p for p in PAGES if BLOCK.search(p.read_text("utf-8")) and p.name != "spark.md"]
MODEL_SERVER = "http://localhost:11434/v1"


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run(text, name, **namespace):
    """Run a page's blocks in one namespace, under the page's own line numbers."""
    lines = text.split("\n")
    for block in BLOCK.finditer(text):
        for node in ast.parse("\n" * text.count("\n", 0, block.start(1)) + block[1]).body:
            after = lines[node.end_lineno - 1].encode()[node.end_col_offset :].decode()
            if isinstance(node, ast.Expr) and (shown := SHOWN.match(after)):
                value = eval(compile(ast.Expression(node.value), name, "eval"), namespace)
                assert value == ast.literal_eval(shown[1]), f"{name}:{node.end_lineno}"
            else:
                exec(compile(ast.Module([node], []), name, "exec"), namespace)


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE, ids=name_of)
def test_a_page_runs_and_gives_the_values_shown(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    with Server() as server:
        run(page.read_text("utf-8").replace(MODEL_SERVER, server.url), str(page))


def test_a_wrong_value_fails_with_its_line():
    with pytest.raises(AssertionError, match="page:6"):
        run("```python\nx = 'é'\n```\n```python\n[x]  # ['é']\n['é', x]  # ['é']\n```", "page")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, path
