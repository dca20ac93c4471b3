"""Questions on public data, each against the join that an analyst would write by hand."""

import polars as pl
import pytest

import tagkit
from benchmarks.patterns import multitq

pytestmark = pytest.mark.slow


def test_which_democrats_sat_in_a_states_senate_seats_with_a_republican(real_data):
    terms = pl.read_csv(real_data / "congress" / "terms_history.csv", infer_schema=False)
    terms = terms.filter(pl.col("closed_because").is_null(), type="sen").select(
        "state",
        "party",
        entity="govtrack_id",
        at=pl.col("valid_start").str.to_date(),
        until=pl.col("valid_end").str.to_date(),
    )
    graph = tagkit.Graph()
    for relation, value in (("senator_for", "state"), ("party", "party")):
        rows = terms.select("entity", "at", "until", value=value).drop_nulls()
        graph.add(rows, relation=relation, edge=value == "state", scheduled=True, source="s")
    found = graph.match(
        "(d {party: 'Democrat'})-[:senator_for]->(s)<-[:senator_for]-(r {party: 'Republican'})"
    )
    pairs = terms.filter(party="Democrat").join(terms.filter(party="Republican"), "state")
    days = pl.min_horizontal("until", "until_right") - pl.max_horizontal("at", "at_right")
    pairs = pairs.select(d="entity", s="state", r="entity_right", days=days.dt.total_days())
    expected = pairs.filter(pl.col("days") > 0).group_by("d", "s", "r").sum()
    totals = found.group_by("d", "s", "r").agg(days=(pl.col("end") - pl.col("start")).sum())
    assert expected.height > 0
    assert sorted(totals.with_columns(pl.col("days").dt.total_days()).rows()) == sorted(
        expected.rows()
    )


def test_which_accusations_were_returned_and_which_were_not(real_data):
    events = multitq(real_data).events.filter(relation="Accuse")
    graph = tagkit.Graph()
    graph.add(events, edge=True, event=True, source="icews")
    said = (
        events.select(a="entity", b="value", start="at").filter(pl.col("a") != pl.col("b")).unique()
    )
    both = said.join(said.select(a="b", b="a", end="start"), ["a", "b"])
    delay = (pl.col("end") - pl.col("start")).dt.total_days()

    def matched(pattern):
        found = graph.match(pattern, timing="ordered", within="30d")
        return found.with_columns(pl.col("start", "end").dt.date())

    returned = both.filter(delay.is_between(1, 30)).sort(pl.all())
    assert returned.height > 1000
    assert matched("(a)-[:Accuse]->(b)-[:Accuse]->(a)").equals(returned)
    ignored = said.join(both.filter(delay.is_between(0, 30)), said.columns, "anti").sort(pl.all())
    assert matched("(a)-[:Accuse]->(b), NOT (b)-[:Accuse]->(a)").drop("end").equals(ignored)
    in_2010 = said.filter(pl.col("start").dt.year() == 2010).select("a", "b").unique()
    mutual = in_2010.join(in_2010.select(a="b", b="a"), ["a", "b"]).sort(pl.all())
    assert graph.during(2010).match("(a)-[:Accuse]->(b)-[:Accuse]->(a)").equals(mutual)
