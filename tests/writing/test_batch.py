import pickle
from contextlib import nullcontext
from datetime import date, datetime

import polars as pl
import pytest

import tagkit
from tagkit import InputError, NotFoundError, RefusedError, TagkitWarning
from tests.histories import add, held, utc

ROW = {"entity": "a", "relation": "r", "value": "v", "at": 2020}
HOW = {"edge": False, "source": "s"}


def small_writes(graph):
    row = dict(ROW)
    for number in range(3):
        row["entity"] = f"e{number}"
        graph.add(row, **HOW)
        graph.add({"entity": number, "value": 1.5}, relation=f"q{number}", at=2000 + number, **HOW)
        graph.add(
            {"who": "x", "n": number},
            columns={"entity": "who", "value": "n"},
            at="2020-03",
            relation=f"p{number}",
            **HOW,
        )
        graph.add(pl.DataFrame([ROW | {"entity": f"f{number}"}]), edge=True, source="t")
        graph.add(ROW | {"entity": ["g", f"g{number}"]}, **HOW)
        graph.add([ROW | {"cost": number // 2}] * 2, event=True, keep=["cost"], **HOW)


def test_a_batch_records_what_its_writes_would_have_at_one_instant(graph):
    alone = tagkit.Graph(identity="me")
    small_writes(alone)
    with graph.batch() as report:
        small_writes(graph)
        assert graph.assertions().is_empty()
        with pytest.raises(InputError, match="not known until"):
            _ = report.recorded
    assert graph.assertions()["id"].to_list() == alone.assertions()["id"].to_list()
    assert graph.assertions()["wrote"].unique().to_list() == [report.wrote]
    assert (report.recorded, report.duplicates) == (20, 4)


def test_a_cell_is_read_as_it_would_be_alone(graph):
    starts = [2020, "2020-03", date(2020, 1, 5), datetime(2020, 1, 1), utc(2020, 1, 1)]
    alone = tagkit.Graph(identity="me")
    for one, block in ((graph, graph.batch()), (alone, nullcontext())):
        with block:
            for start in [*starts, datetime(2020, 1, 1, 5)]:
                one.add(ROW | {"at": start}, event=True, **HOW)
                one.add({"entity": "b", "value": "v"}, relation="r", at=start, event=True, **HOW)
    assert graph.assertions()["until"].to_list() == alone.assertions()["until"].to_list()


def test_corrections_see_the_writes_before_them(tmp_path):
    graph = tagkit.Graph(tmp_path)
    with graph.batch():
        graph.declare("r", cardinality="one")
        add(graph, ("a", "r", "b", 2010), ("a", "r", "c", 2015), ("d", "r", "b", 2010), edge=True)
        graph.end("a", "r", "b", 2012, source="s")
        graph.withdraw("a", "r", "c", source="s")
        graph.retract("d", "r", 2010, source="s")
        report = add(graph, ("d", "r", "e", 2010), edge=True)
    assert [held(graph, "a", "r", year, report.wrote) for year in (2011, 2016)] == [["b"], []]
    assert (held(graph, "d", "r", 2011, report.wrote), report.recorded) == (["e"], 8)


@pytest.mark.parametrize(
    ("write", "error"),
    [
        (lambda graph: 1 / 0, ZeroDivisionError),
        (lambda graph: graph.add(ROW | {"at": "soon"}, **HOW), RefusedError),
        (lambda graph: graph.add([ROW, ROW | {"value": ""}], strict=True, **HOW), RefusedError),
        (lambda graph: graph.retract("nobody", "r", 2020, source="s"), NotFoundError),
        (lambda graph: graph.erase("old", reason="request"), InputError),
        (lambda graph: graph.sync([ROW], **HOW), InputError),
    ],
)
def test_a_batch_that_fails_records_nothing(graph, write, error):
    add(graph, ("old", "r", "v", 2020))
    with pytest.raises(error), graph.batch():
        graph.add(ROW, **HOW)
        write(graph)
    assert graph.assertions().height == 1
    assert graph.add(ROW, **HOW).recorded == 1


@pytest.mark.parametrize("other", ["five", 2**53 + 1])
def test_a_kept_column_has_one_type(graph, other):
    with pytest.raises(InputError, match="the batch keeps 'cost' as"), graph.batch():
        for cost in (0.5, other):
            graph.add(ROW | {"cost": cost}, keep="cost", **HOW)


def test_refused_rows_are_numbered_through_the_batch(graph):
    graph.declare("r", domain="person")
    with pytest.warns(TagkitWarning, match="1 of 4 rows refused"), graph.batch() as report:
        graph.add(ROW, **HOW)
        graph.add({"entity": "a", "value": "person"}, relation="type", at=2020, **HOW)
        graph.add([ROW | {"value": "w"}, ROW | {"entity": "b"}], **HOW)
    assert report.refused.select("row", "entity").rows() == [(3, "b")]


def test_an_inner_batch_that_fails_takes_back_only_its_own_writes(graph):
    with graph.batch() as report:
        graph.add(ROW, **HOW)
        with pytest.raises(KeyError), graph.batch():
            graph.add(ROW | {"entity": "b"}, **HOW)
            raise KeyError
    assert (graph.assertions()["entity"].to_list(), report.recorded) == (["a"], 1)
    with graph.batch() as empty:
        pass
    assert pickle.loads(pickle.dumps(empty)).recorded == 0
