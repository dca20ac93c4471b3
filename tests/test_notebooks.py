import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))


def run(name, folder):
    """Every output of a notebook, run in a copy of the checkout that it must leave as it was."""
    shutil.copytree(ROOT / "data", folder / "data")
    (folder / "notebooks").mkdir()
    files = set(folder.rglob("*"))
    notebook = nbformat.read(ROOT / "notebooks" / name, as_version=4)
    NotebookClient(notebook, timeout=300).execute(cwd=folder / "notebooks")
    assert set(folder.rglob("*")) == files
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert "Warning" not in printed(outputs)
    # A repr that fails shows a traceback, but does not fail its cell.
    assert [output for output in outputs if output.output_type == "error"] == []
    return outputs


def printed(outputs):
    return "".join(output.get("text", "") for output in outputs)


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_runs_and_draws(name, tmp_path, monkeypatch):
    monkeypatch.delenv("TAGKIT_DATA", raising=False)
    outputs = run(name, tmp_path)
    assert any("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.slow
def test_explores_wikidata(real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("TAGKIT_DATA", str(real_data.resolve()))
    outputs = run("7-wikidata.ipynb", tmp_path)
    assert "invented sample" not in printed(outputs)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 5


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_has_no_outputs(name):
    cells = nbformat.read(ROOT / "notebooks" / name, as_version=4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
