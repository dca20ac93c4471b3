from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

import tagkit
from tests.histories import add, utc

PAID = "(a)-[:paid]->(b)"


def pay(graph, *payments):
    add(graph, *((a, "paid", b, at) for a, b, at in payments), edge=True, event=True)


def years(found):
    return found.with_columns(pl.col("start", "end").dt.year()).rows()


@pytest.mark.parametrize(
    "pattern",
    [
        "(x)-[:works_at]->(c)",
        "MATCH (x)-->(c)",
        "(x)->(c)",
        "(x)-[]->(c)",
        "(x {}) - [ :`works_at`|:city ] -> (c) // who works where",
        "(x)-[:works_at*1]->(c)",
        "(x)-[:$relation]->(c)",
        "(x)--(c),\n not (c)-->(x)",
    ],
)
def test_spellings_of_one_pattern(staff, pattern):
    found = staff.at(2022).match(pattern, params={"relation": "works_at"})
    assert found.to_dict(as_series=False) == {"x": ["ann", "bob"], "c": ["globex", "acme"]}


@pytest.mark.parametrize(
    ("pattern", "column", "advice"),
    [
        ("", 1, "Expected a node"),
        ("a-->b", 1, "Expected a node"),
        ("(a)-[:r]->", 11, "Expected a node"),
        ("(a)-[:r](b)", 9, "Expected an edge"),
        ("(a)-[:GICS Sector]->(b)", 12, "backticks"),
        ("(a) (b)", 5, "or a comma"),
        ("(a {city: Oslo})", 11, "text in quotes"),
        ("(a {city: 'Oslo})", 11, "text in quotes"),
        ("(a)-[:r {amount: 5}]->(b)", 9, "graph.assertions()"),
        ("(a)-->(b) WHERE a.age > 3", 11, ".filter(pl.col"),
        ("(a WHERE a.age > 3)", 4, ".filter(pl.col"),
        ("MATCH (a)-->(b) return a", 17, ".select("),
        ("OPTIONAL MATCH (a)", 1, 'how="left"'),
        ("(a)-[*0..2]->(b)", 6, "one edge or more"),
        ("(a)-[*3..2]->(b)", 6, "one edge or more"),
        ("(a)-[e*1..2]->(b)", 6, "no one id"),
        ("(a)-[a]->(b)", 6, "is taken"),
        ("(a), NOT (a)-[e]->()", 15, "no id"),
        ("(a {city: $town})", 11, "params={'town'"),
    ],
)
def test_an_error_points_at_its_place_and_shows_the_form(staff, pattern, column, advice):
    with pytest.raises(tagkit.InputError) as raised:
        staff.at().match(pattern)
    heading, shown, caret, message = str(raised.value).split("\n")
    assert f"column {column}:" in heading
    assert (shown, caret) == (f"  {pattern}", " " * (column + 1) + "^")
    assert advice in message


@pytest.mark.parametrize(
    ("pattern", "options", "message"),
    [
        (None, {}, "pattern must be text"),
        ("(a)" + " " * 20_000, {}, "at most 20,000"),
        ("(a)" + "-->()" * 64, {}, "at most 64 nodes"),
        ("()-->()", {}, "names nothing"),
        ("NOT (a)-->(b)", {}, "names nothing"),
        ("(start)-->(b)", {}, "rename"),
        ("(a)", {"timing": "ordered"}, "must be on one"),
        (PAID, {"timing": "soon"}, "'together', 'ordered'"),
        (PAID, {"within": "3d"}, "goes with"),
        *((PAID, {"timing": "ordered", "within": w}, "span such as") for w in (3, "", "-1d", "x")),
        (PAID, {"bind": {"z": "ann"}}, r"nodes are \['a', 'b'\]"),
        (PAID, {"bind": "ann"}, "must be a dict"),
        (PAID, {"bind": {"a": None}}, "empty value"),
        (PAID, {"bind": {"a": object()}}, "must be a text"),
        (PAID, {"limit": -1}, "limit"),
    ],
)
def test_bad_arguments(staff, pattern, options, message):
    with pytest.raises(tagkit.InputError, match=message):
        staff.match(pattern, **options)


def test_values_are_never_syntax(graph):
    odd = "x'})-->(y {`a`: \"$b\\"
    add(graph, (odd, "odd `name`", odd, 2000), ("plain", "odd `name`", "it's\n", 2000))
    view, pattern = graph.at(), "(`^.*$` {`odd ``name```: $v})"
    found = view.match(pattern, params={"v": odd}, bind={"^.*$": [odd, "plain"]})
    assert found.to_dict(as_series=False) == {"^.*$": [odd]}
    assert view.match(pattern.replace("$v", r"'it\'s\n'")).rows() == [("plain",)]


@pytest.mark.parametrize("value", [7, 2.5, True, date(2020, 1, 2)])
def test_a_parameter_is_spelled_as_add_stores_it(graph, value):
    add(graph, ("a", "r", value, 2000))
    assert graph.at().match("(x {r: $v})", params={"v": value}).rows() == [("a",)]


def test_a_label_is_a_type_and_literals_need_no_quotes(graph):
    add(graph, ("a", "type", "Person", 2000), ("b", "type", "Firm", 2000))
    add(graph, ("a", "age", "40", 2000), ("a", "alive", "true", 2000))
    assert graph.at().match("(x:Person {age: 40, alive: TRUE})").rows() == [("a",)]
    assert graph.at().match("(x:Person|Firm)").rows() == [("a",), ("b",)]


def test_typos_warn_once(staff):
    with pytest.warns(tagkit.TagkitWarning, match="'ann'.*'works_at'.*'Oslo'") as caught:
        found = staff.at().match("(x)-[:work_at]->(c {city: 'oslo'})", bind={"x": "Ann"})
    assert (len(caught), found.schema) == (1, {"x": pl.String, "c": pl.String})
    for bind in ({"x": ["bob", "Ann"]}, {"x": "bob", "y": "Ann"}):
        with pytest.warns(tagkit.TagkitWarning, match="did you mean 'ann'"):
            assert (
                staff.at()
                .match("(x)-->(c), NOT (y)-->(c)" if "y" in bind else "(x)-->(c)", bind=bind)
                .height
                == 1
            )


@pytest.mark.filterwarnings("ignore:No row names")
@pytest.mark.parametrize("timing", ["together", "ordered"])
def test_an_empty_graph_and_an_empty_list(graph, staff, timing):
    pattern = "(a {city: 'Oslo'})-[e]->(b)-[*]-(c), NOT (c)-->(a)"
    for found in (
        graph.match(pattern, timing=timing),
        staff.match(pattern, timing=timing, bind={"a": []}),
    ):
        assert (found.height, found.columns) == (0, ["a", "b", "c", "e", "start", "end"])


def test_a_fact_counts_once_and_each_event_counts(graph):
    for source in "st":
        add(graph, ("a", "owns", "b", 2000), edge=True, source=source)
    pay(graph, *[("a", "b", "2001-01-01")] * 3)
    assert graph.during(2001).match("(x)-[e:owns]->(y)", count=True) == 1
    assert graph.during(2001).match("(x)-[e:paid]->(y)", count=True) == 3
    assert graph.during(2001).match("(x)-[:paid]->(y)", count=True) == 1


def test_a_named_edge_has_the_row_that_a_view_would_list_first(graph):
    spells = [(2000, None), (2002, 2010), (2004, 2006), (2005, 2008)]
    add(graph, *(("a", "owns", "b", *spell) for spell in spells), edge=True)
    began = dict(graph.assertions().select("id", pl.col("at").dt.year()).rows())
    found = graph.match("(x)-[e:owns]->(y)").sort("start")
    assert [(began[e], start, end) for _, _, e, start, end in years(found)] == [
        (2000, 2000, 2002),
        (2002, 2002, 2004),
        (2004, 2004, 2005),
        (2005, 2005, 2008),
        (2002, 2008, 2010),
        (2000, 2010, None),
    ]


def test_negation_cuts_a_stretch_and_open_ends_are_null(graph):
    add(graph, ("a", "owns", "b", "always"), edge=True)
    add(graph, ("a", "runs", "b", 2005, 2010), edge=True)
    found = graph.match("(x)-[:owns]->(y), NOT (x)-[:runs]->(y)")
    assert years(found) == [("a", "b", None, 2005), ("a", "b", 2010, None)]


@pytest.mark.parametrize(
    ("within", "answered"),
    [
        ("28d", ["x"]),
        (timedelta(days=29), ["x", "y"]),
        ("1mo", ["x", "z"]),
        ("27d", []),
        (timedelta.max, ["x", "y", "z"]),
    ],
)
def test_within_includes_its_last_instant_and_follows_the_calendar(graph, within, answered):
    pay(graph, ("x", "b", "2021-01-31"), ("b", "x", "2021-02-28"), ("y", "b", "2021-01-31"))
    pay(graph, ("b", "y", "2021-03-01"), ("z", "b", "2021-03-01"), ("b", "z", "2021-04-01"))
    assert (
        graph.match(f"{PAID}-[:paid]->(a)", timing="ordered", within=within)["a"].to_list()
        == answered
    )
    ignored = graph.match(
        f"{PAID}, NOT (b)-[:paid]->(a)", timing="ordered", within=within, bind={"b": "b"}
    )
    assert sorted([*ignored["a"], *answered]) == ["x", "y", "z"]


def test_through_lenses(graph):
    add(graph, ("fund", "owns", "FB", 2012), edge=True, source="old")
    add(graph, ("META", "owns", "app", 2014), edge=True, source="old")
    add(graph, ("META", "owns", "app", 2014, 2020), edge=True, source="registry")
    graph.same_as("FB", "META", source="registry")
    pattern = "(a)-[:owns]->(b)-[:owns]->(c)"
    assert graph.match(pattern).is_empty()
    for prefer, end in (("old", None), ("registry", 2020)):
        lens = graph.using(prefer=prefer, same_as=True)
        assert years(lens.match(pattern, bind={"b": "FB"})) == [("fund", "META", "app", 2014, end)]
    assert lens.at(2015).match("(a {owns: 'FB'})").rows() == [("fund",)]
    assert graph.using(sources="registry").at(2015).match("(a)-[:owns]->()").rows() == [("META",)]


def test_labels(staff):
    add(staff, ("acme", "label", "Acme Ltd", 2000))
    found = staff.at().match("(x)-[e:works_at]->(c)", bind={"x": "bob"}, labels=True)
    assert found.drop("e").rows(named=True) == [
        {"x": "bob", "x_label": "bob", "c": "acme", "c_label": "Acme Ltd"}
    ]


@pytest.mark.slow
def test_a_result_past_memory_is_refused_but_can_be_counted_and_begun(graph):
    size = 100_000
    members = pl.select(entity=pl.int_range(size).cast(pl.String))
    graph.add(members, relation="in", value="hub", edge=True, at=2000, source="s")
    pattern, first = "(a)-[:in]->(hub)<-[:in]-(b)", [("0", "hub", "1"), ("0", "hub", "10")]
    for front in (graph.at(), graph):
        with pytest.raises(tagkit.InputError, match=r"about [\d,]{13,} rows.*limit=.*count=True"):
            front.match(pattern)
        assert front.match(pattern, limit=2)["a", "hub", "b"].rows() == first
    assert graph.at().match(pattern, count=True) == size * (size - 1)


def test_busy_pairs_and_dense_chains_do_not_blow_up(graph):
    first, size = datetime(2000, 1, 1, tzinfo=UTC), 20_000
    at = pl.datetime_range(first, first + timedelta(hours=size - 1), "1h", eager=True)
    events = at.to_frame("at").with_columns(entity=pl.Series(["a", "b"] * (size // 2)))
    events = events.with_columns(value=pl.col("entity").reverse())
    graph.add(events, relation="paid", edge=True, event=True, source="s")
    assert (
        graph.match(f"{PAID}-[:paid]->(a)", timing="ordered", within="1h", count=True) == size - 1
    )
    add(graph, *((f"n{i}", "knows", f"n{j}", 2000) for i in range(40) for j in range(i)), edge=True)
    assert graph.match("(a)-[:knows*]-(b)")["start"].to_list() == [utc(2000, 1, 1)] * 40 * 39
