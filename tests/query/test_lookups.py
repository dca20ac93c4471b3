import numpy as np
import polars as pl
import pytest

import tagkit
from tagkit import InputError
from tests.histories import add, instant

COUNT = 20_000


@pytest.mark.filterwarnings("ignore:No row names the entity .nobody")
def test_resolve_many_keeps_the_probes_columns_and_order(staff):
    probes = pl.DataFrame(
        {"entity": [" bob", "nobody", None, "ann"], "relation": "works_at", "at": 2019, "value": 1}
    )
    found = staff.resolve_many(probes, as_of="at", as_known="now")
    assert found.columns[:6] == [*probes.columns, "row", "value_right"]
    assert found.select("row", "value_right").rows() == [
        (0, "acme"),
        (1, None),
        (2, None),
        (3, "acme"),
    ]
    assert staff.resolve_many(probes.clear(), as_of="at", as_known="now").schema == found.schema


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"as_known": None}, "as_known must be stated"),
        ({"as_of": "yaer"}, r"nor is it one of the columns \['entity'"),
        ({"as_of": "year"}, "as_of is empty in row 1"),
        ({"as_of": pl.col("year")}, "as_of is not an instant"),
        ({"as_known": pl.Series([2024])}, "as_known is not an instant"),
        ({"direction": "both"}, "'out', 'in'"),
    ],
)
def test_resolve_many_never_guesses_an_instant(staff, options, message):
    probes = {"entity": ["ann", "bob"], "relation": "works_at", "year": [2019, None]}
    with pytest.raises(InputError, match=message):
        staff.resolve_many(probes, **{"as_of": "now", "as_known": "now"} | options)


def test_diff_says_what_ended_each_value(graph):
    add(graph, *((pair, "r", "old", 2000) for pair in "abcde"), ("f", "r", "old", 2000, 2005))
    before = graph.at(2001)
    add(graph, ("a", "r", "new", 2005), ("e", "r", "old", 2005), ("g", "r", "new", 2000))
    graph.retract("b", "r", 2005, source="s")
    graph.withdraw("c", "r", "old", source="s")
    graph.end("d", "r", "old", 2005, source="s")
    diff = before.diff(graph.at(2010))
    assert diff.drop("relation", "ended_by").rows() == [
        ("a", "superseded", "old", "new", "replaced"),
        ("b", "retracted", "old", None, "retraction"),
        ("c", "retracted", "old", None, "withdrawn"),
        ("d", "retracted", "old", None, "expired"),
        ("f", "retracted", "old", None, "expired"),
        ("g", "asserted", None, "new", None),
    ]
    assert diff["ended_by"].to_list() == [
        *(graph.assertions(key)["id"][-1] for key in "abcdf"),
        None,
    ]
    assert graph.at(2010).diff(before)["cause"].drop_nulls().unique().to_list() == ["not yet known"]
    assert graph.at(2001).diff(graph.at(1999))["cause"].unique().to_list() == ["not yet begun"]
    with pytest.raises(InputError, match="one graph"):
        before.diff(tagkit.Graph().at())


@pytest.mark.parametrize("feed", ["property", "retract and restate", "withdrawn in turn"])
@pytest.mark.parametrize("order", ["in order", "reverse", "shuffled"])
def test_a_long_history_in_one_pair(feed, order):
    """A quadratic step would take hours here, and a timeline of that size would not fit."""
    random, days = np.random.default_rng(0), np.arange(COUNT)
    learned = {"in order": days, "reverse": days[::-1], "shuffled": random.permutation(days)}[order]
    rows = pl.DataFrame({"value": days.astype(str), "at": days * 10**6, "wrote": 10**15 + learned})
    rows = rows.with_columns(edge=feed == "retract and restate", confidence=1.0, until=None)
    if feed == "retract and restate":
        rows = pl.concat([rows, rows.with_columns(value=pl.lit(""), edge=False, confidence=0.0)])
    if feed == "withdrawn in turn":
        taken_back = rows.with_columns(pl.col("wrote") + COUNT // 2, until="at")
        rows = pl.concat([taken_back, rows], how="vertical_relaxed")
    rows = rows.with_columns(pl.col("at", "until", "wrote").cast(pl.Datetime("us")))
    graph = tagkit.Graph.replay(rows, entity="a", relation="r", source="s", strict=True)
    assert graph.timeline().height < 6 * COUNT
    for day, known in random.integers(COUNT, size=(50, 2)):
        forgotten = known - COUNT // 2 if feed == "withdrawn in turn" else -1
        standing = days[(days <= day) & (learned <= known) & (learned > forgotten)]
        then = graph.at(instant(int(day) * 10**6), instant(10**15 + int(known)))
        assert then.resolve("a", "r").values == [str(day) for day in standing[-1:]]


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ([("x", 2005, 2010)], "expired"),
        ([("x", 2003), ("x", 2005), ("y", 2010)], "replaced"),
        ([("x", 2020), ("x", 2005, 2010)], "expired"),
    ],
)
def test_a_restated_value_ends_as_its_restatement_does(graph, later, cause):
    for statement in [("x", 2000), *later]:
        add(graph, ("a", "r", *statement))
    diff = graph.at(2001).diff(graph.at(2015))
    assert diff["cause", "ended_by"].rows() == [(cause, graph.assertions()["id"][-1])]
