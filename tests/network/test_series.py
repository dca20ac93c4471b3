import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagkit import InputError
from tests.histories import SECOND, WRITES, add, graphs, histories, instant, utc


def counted(view, *by):
    facts = view.facts()
    facts = (
        facts.unique({"entity", "relation", "value", *by})
        if "occurrence" not in facts
        else facts.unique(
            [
                *{"entity", "relation", "value", *by},
                pl.when(pl.col("occurrence").is_not_null()).then("id"),
            ]
        )
    )
    count = pl.len().cast(pl.Int64).alias("count")
    return facts.group_by(by).agg(count).sort(by) if by else facts.select(count)


@pytest.mark.filterwarnings("ignore:.*(No row names|is before the graph)")
@given(histories(sizes=(12, 30), events=True), st.sampled_from(["relation", "value", "source"]))
def test_counts_and_degrees_equal_those_of_each_view(rows, by):
    graph, last = graphs(rows)[len(rows) % 2], instant(WRITES[-1])
    valid = {"start": instant(-2 * SECOND), "end": instant(2 * SECOND), "as_known": last}
    spans = [
        valid | {"over": "instant"},
        valid | {"over": "period", "every": "2s"},
        {"start": instant(WRITES[0]), "end": last, "along": "as_known", "as_of": 1970},
    ]
    for span in ({"every": "1s"} | span for span in spans):
        assert graph.series("count", **span).equals(graph.series(counted, **span))
        counts = graph.series("count", by=by, **span).filter(pl.col("count") > 0)
        assert counts.equals(graph.series(lambda view: counted(view, by), **span))
        degrees = graph.series("degree", entities=["a", "b"], **span).filter(pl.col("degree") > 0)
        scores = graph.series(lambda view: view.centrality("degree").sort("entity"), **span)
        scores = scores.filter(pl.col("score") > 0)
        assert degrees.rows() == scores.filter(pl.col("entity") < "c").rows()
        assert graph.series("degree", **span).rows() == scores.rows()


def test_events_go_by_period_and_the_rest_by_instant(graph):
    days = ["2020-01-15", "2020-01-15", "2020-01-31", "2020-03-01"]
    add(graph, *(("ann", "gave", "fund", day) for day in days), edge=True, event=True)
    add(graph, ("ann", "chairs", "fund", "2020-01-20", "2020-02-10"), edge=True)
    monthly = {"end": "2020-03", "every": "1mo"}
    assert graph.series(**monthly).rows() == [
        (utc(2020, month, 1), count) for month, count in ((1, 3), (2, 1), (3, 1))
    ]
    assert graph.series(over="period", **monthly)["count"].to_list() == [4, 1, 1]
    assert graph.series(over="instant", **monthly)["count"].to_list() == [1, 1]


def test_a_function_gets_periods_of_events_alone_and_is_asked_about_a_mix(graph):
    def gifts(view):
        return view.facts("gave").height

    monthly = {"start": "2020-01", "end": "2020-03", "every": "1mo"}
    add(graph, ("ann", "gave", "fund", "2020-01-15"), edge=True, event=True)
    add(graph, ("ann", "label", "Ann", "always"), edge=False)
    graph.declare("chairs", cardinality="many")
    assert graph.series(gifts, **monthly)["value"].to_list() == [1, 0, 0]
    before = graph.at().as_known
    add(graph, ("ann", "chairs", "fund", "2020-01-20"), edge=True)
    with pytest.raises(InputError, match="over='period'"):
        graph.series(gifts, **monthly)
    for told in ({"over": "period"}, {"as_known": before}):
        assert graph.series(gifts, **monthly, **told)["value"].to_list() == [1, 0, 0]


def test_steps_go_from_the_start_or_else_fall_on_round_dates(staff):
    steps = staff.series("count", "2019-01-31", "2019-04-01", every="1mo")["as_of"]
    assert steps.to_list() == [utc(2019, 1, 31), utc(2019, 2, 28), utc(2019, 3, 31)]
    steps = staff.series("count", "2017-07-01", 2019)["as_of"]
    assert steps.to_list() == [utc(2017, 7, 1), utc(2018, 7, 1)]
    add(staff, ("ann", "label", "Ann", "always"))
    assert staff.series()["as_of"][0] == utc(2015, 1, 1)
    assert staff.series(end=2024, every="4y")["as_of"].dt.year().to_list() == [2016, 2020, 2024]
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
        ({"start": "2019-04", "end": "2019-03"}, "no step of '1y'"),
        ({"measure": "mean"}, "'count', 'degree' or a function"),
        ({"along": "as_known", "over": "period"}, "periods of valid time"),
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
