import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_examples_run_and_give_the_values_shown(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL))
    checked, count = re.subn(r"^(.*)  # (\[.*\])$", r"assert \1 == \2", code, flags=re.MULTILINE)
    exec(checked, {})
    assert count == 2


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for path, anchor in re.findall(r"\]\(([\w./-]*\.md|)(?:#([\w-]+))?\)", page.read_text()):
            headings = re.findall(
                r"^#+ (.*)", (page.parent / path if path else page).read_text(), re.M
            )
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert not anchor or anchor in slugs, (page.name, path, anchor)


def test_importing_tagkit_loads_no_heavy_library():
    heavy = {"numba", "duckdb", "igraph", "matplotlib", "pyarrow", "pandas", "openai", "tqdm"}
    script = f"import sys, tagkit; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
