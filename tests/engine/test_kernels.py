"""Kernels give one answer compiled or not, and their cache serves no stale code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import tagkit
from benchmarks import shapes
from tagkit._engine import jit
from tests.histories import add

pytestmark = pytest.mark.slow
HIDDEN = """
import tagkit
tagkit._engine.jit.INTERPRETED_SIZE = 0
graph = tagkit.datasets.staff()
graph.retract("acme", "exists", 2020, source="registry")
print(graph.at(2019).centrality().height)
"""


@pytest.mark.filterwarnings("ignore::tagkit.TagkitWarning")
def test_interpreted_and_compiled_kernels_agree(monkeypatch):
    graph = tagkit.Graph.replay(shapes.history(2000))
    add(graph, *((f"e{n}", "exists", "yes", 1990 + n) for n in range(2, 30)))
    probes = graph.assertions().select("entity", "relation").head(200)

    def reads(interpreted):
        monkeypatch.setattr(jit.Kernel, "interprets", lambda *_: interpreted)
        return [
            graph.resolve_many(probes, as_of=2010, as_known="now"),
            graph.ask(probes.with_columns(op=pl.lit("last"))),
            graph.during(2000, 2010).expand_many(probes["entity"], 2, direction="both"),
            graph.reach("e1", 2000, 2020, direction="both"),
        ]

    for interpreted, compiled in zip(reads(True), reads(False), strict=True):
        assert interpreted.height > 20
        assert interpreted.equals(compiled)


def test_a_small_graph_compiles_nothing():
    script = """
import sys, tagkit
graph = tagkit.datasets.staff()
graph.at(2019).neighbors("ann"), graph.reach("ann", 2000), graph.overlaps("works_at", "city")
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_change_to_a_step_is_compiled_and_no_cache_folder_is_needed(tmp_path):
    package = shutil.copytree(Path(tagkit.__file__).parent, tmp_path / "tagkit")

    def shown(cache):
        settings = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(tmp_path)}
        run = [sys.executable, "-c", HIDDEN]
        return int(subprocess.check_output(run, cwd=tmp_path, env=settings))

    assert shown(tmp_path / "cache") == shown(package / "py.typed" / "no folder") == 3
    scan = package / "_engine" / "scan.py"
    scan.write_text(scan.read_text().replace("return bool(valid and", "return bool(False and"))
    assert shown(tmp_path / "cache") == 0


def test_one_value_of_a_hub_is_found_without_reading_its_list(graph):
    people = pl.select(
        entity=pl.format("p{}", pl.int_range(3000)), at=pl.int_range(3000) % 50 + 1950
    )
    graph.add(people, relation="r", value="hub", edge=True, source="s")
    graph.timeline()
    add(graph, ("p7", "r", "hub", 1900, 1901), edge=True)
    asked = {"op": "first", "entity": "hub", "relation": "r", "direction": "in"}
    found = graph.ask(asked | {"value": ["p6", "p7", None, "p8"]})
    assert found.select("answer", pl.col("start").dt.year()).rows() == [
        ("p6", 1956),
        ("p7", 1900),
        ("p7", 1900),
        ("p8", 1958),
    ]
