import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import tagkit

SLIP = """
import tagkit
def look(view):
    return view.resolve("ann", "works_at", direction="up")
tagkit.datasets.staff().series(look, 2019, 2019)
"""


@pytest.fixture
def shell(tmp_path):
    config = Config(HistoryManager={"enabled": False})
    yield InteractiveShell.instance(config=config, ipython_dir=str(tmp_path), colors="nocolor")
    InteractiveShell.clear_instance()


def test_a_notebook_shows_the_users_lines_and_the_message(shell, capsys):
    shell.run_cell(SLIP)
    shown = capsys.readouterr().out
    assert "----> 4 tagkit.datasets.staff().series" in shown
    assert '----> 3     return view.resolve("ann"' in shown
    assert shown.strip().splitlines()[-1].startswith("InputError: direction must be one of")
    assert ".py" not in shown
    shell.run_cell("%xmode verbose")
    shell.run_cell(SLIP)
    assert "view.py" in capsys.readouterr().out


def test_a_missing_file_names_the_folder_and_a_near_name(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "jobs.csv").touch()
    monkeypatch.chdir(tmp_path)
    places = {
        "data/jbos.csv": f"{tmp_path / 'data'}, which has 'jobs.csv'",
        "Data/jobs.csv": f"{tmp_path}, which has 'data'",
        "data/*.xlsx": tmp_path / "data",
        "data": tmp_path / "data",
        "x" * 5000: tmp_path,
    }
    for path, place in places.items():
        assert str(tagkit.MissingFileError.at(path, "none")) == f"none (looked in {place})"
