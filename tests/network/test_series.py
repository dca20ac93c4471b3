import polars as pl
import pytest
from hypothesis import given

from tagkit import InputError
from tests.histories import SECOND, WRITES, graphs, histories, instant, utc


def by_relation(view):
    return view.facts().group_by("relation").agg(count=pl.len().cast(pl.Int64)).sort("relation")


@pytest.mark.filterwarnings("ignore:.*(has no entity|is before the graph)")
@given(histories(sizes=(12, 30)))
def test_counts_and_degrees_equal_those_of_each_view(rows):
    graph, last = graphs(rows)[len(rows) % 2], instant(WRITES[-1])
    spans = [
        {"start": instant(-2 * SECOND), "end": instant(2 * SECOND), "as_known": last},
        {"start": instant(WRITES[0]), "end": last, "along": "as_known", "as_of": 1970},
    ]
    for span in ({"every": "1s"} | span for span in spans):
        total = graph.series(lambda view: {"count": view.facts().height}, **span)
        assert graph.series("count", **span).equals(total)
        counts = graph.series("count", by="relation", **span).filter(pl.col("count") > 0)
        assert counts.equals(graph.series(by_relation, **span))
        degrees = graph.series("degree", entities=["a", "b"], **span).filter(pl.col("degree") > 0)
        scores = graph.series(lambda view: view.centrality("degree").sort("entity"), **span)
        assert degrees.rows() == scores.filter(pl.col("score") > 0, pl.col("entity") < "c").rows()


def test_steps_follow_the_calendar(staff):
    steps = staff.series("count", "2019-01-31", "2019-04-01", every="1mo")["as_of"]
    assert steps.to_list() == [utc(2019, month, 1) for month in (2, 3, 4)]
    assert staff.series()["as_of"][0] == utc(2015, 1, 1)
    assert staff.series(lambda view: view.as_of[:5], -2, 0)["value"].to_list() == [
        "-0002",
        "-0001",
        "0000-",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every": "yearly"}, "y, q, mo"),
        ({"every": "1s"}, "over 1,000,000 steps"),
        ({"start": "2019-02", "end": "2019-03"}, "no step of '1y'"),
        ({"measure": "mean"}, "'count', 'degree' or a function"),
        ({"measure": "degree"}, "entities="),
        ({"entities": "ann"}, "does not apply"),
        ({"as_of": 2019}, "as_of moves"),
        ({"along": "valid"}, "'as_of', 'as_known'"),
    ],
)
def test_bad_arguments_are_named(staff, options, message):
    with pytest.raises(InputError, match=message):
        staff.series(**options)


@pytest.mark.parametrize(
    ("start", "end", "count"), [(2000, 2020, 4), (1900, 2000, 100), (-500, -300, 50)]
)
def test_steps_of_years_are_counted_from_the_year_0(staff, start, end, count):
    years = staff.series("count", start, end, every=f"{count}y")["as_of"].dt.year()
    assert years.to_list() == list(range(start, end + 1, count))


def test_what_a_measure_may_return(staff):
    for result in (pl.DataFrame({"1": [2]}).to_pandas(), {1: 2}):
        assert staff.series(lambda _, result=result: result, 2019, 2020)["1"].to_list() == [2, 2]
    with pytest.raises(InputError, match="differ in type"):
        staff.series(lambda view: view.resolve("ann", "works_at").values or 0, 2010, 2020)
