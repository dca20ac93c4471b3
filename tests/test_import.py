import subprocess
import sys


def test_importing_tagkit_loads_no_heavy_library():
    heavy = {"numba", "duckdb", "igraph", "matplotlib", "pyarrow", "pandas", "openai", "tqdm"}
    script = f"import sys, tagkit; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
