import pickle

import polars as pl
import pytest

import tagkit
from tagkit import InputError, NotFoundError, TagkitWarning
from tests.histories import add, held, utc


@pytest.fixture
def renamed(graph):
    add(graph, ("FB", "owns", "Instagram", 2012), ("fund", "holds", "FB", 2015), edge=True)
    add(graph, ("FB", "ticker", "FB", 2012), ("META", "ticker", "META", 2022))
    graph.same_as("FB", "META", source="exchange")
    return graph


@pytest.mark.parametrize("order", [1, -1])
def test_a_weak_source_fills_gaps_and_revives_nothing(graph, order):
    loads = [
        ("curated", [("svb", "member_of", "index", 2018, 2023)]),
        ("old list", [("svb", "member_of", "index", 2017), ("mmm", "member_of", "index", 1976)]),
    ]
    for source, rows in loads[::order]:
        add(graph, *rows, edge=True, source=source)
    lens = graph.using(prefer=["curated"])
    members = [lens.at(year).facts()["entity", "source"].rows() for year in (2017, 2020, 2025)]
    mmm = ("mmm", "old list")
    assert members == [[mmm, ("svb", "old list")], [mmm, ("svb", "curated")], [mmm]]
    assert held(graph, "svb", "member_of", 2025) == ["index"]
    assert graph.disagreements()["kind", "source", "start", "end"].rows() == [
        ("start", "old list", utc(2017, 1, 1), utc(2018, 1, 1)),
        ("end", "old list", utc(2023, 1, 1), None),
    ]
    assert lens.at(2017).diff(lens.at(2025))["cause"].to_list() == ["expired"]


def test_any_key_finds_a_joined_entity(renamed):
    lens = renamed.using(same_as=True)
    now = lens.at()
    for key in ("FB", "META"):
        assert now.resolve(key, "ticker").values == ["META"]
        assert now.resolve(key, "holds", direction="in").values == ["fund"]
        assert now.path("fund", key).nodes == ["fund", "META"]
        assert now.neighbors(key)["entity"].to_list() == ["META", "Instagram"]
        assert now.expand(key, 1).warnings == []
        assert lens.history(key).height == lens.assertions(key).height == 3
        assert lens.history(key, "holds", direction="in")["entity"].to_list() == ["fund"]
        assert set(lens.reach(key, 2020)["entity"]) == {"META", "Instagram"}
        assert lens.series("degree", 2020, 2020, entities=key)["degree"].item() == 2
        probe = {"entity": key, "relation": "owns"}
        assert lens.resolve_many(probe, as_of=2020, as_known="now")["value"].item() == "Instagram"
    # A property that spells an old key is only text.
    assert lens.at(2020).resolve("FB", "ticker", direction="in").values == ["META"]
    assert dict(now.centrality().rows()) == {"META": 2, "Instagram": 1, "fund": 1}
    assert lens.sql("SELECT value FROM facts() WHERE entity = 'fund'").item() == "META"


def test_links_are_those_known_at_the_call(renamed):
    lens, linked = renamed.using(same_as=True), renamed.at().as_known
    renamed.withdraw("FB", "same_as", "META", source="exchange")
    assert held(lens, "fund", "holds") == ["META"]
    assert held(renamed.using(same_as=True), "fund", "holds") == ["FB"]
    assert held(renamed.using(same_as=True, as_known=linked), "fund", "holds") == ["META"]


@pytest.mark.parametrize(
    ("link", "message"),
    [(("FB", "X"), "'FB'.*'META', 'X'"), (("META", "FB"), "cycle.*'FB', 'META'")],
)
def test_a_fork_or_a_cycle_is_named(renamed, link, message):
    add(renamed, (link[0], "same_as", link[1], "always"), edge=True)
    with pytest.raises(InputError, match=message):
        renamed.using(same_as=True)


def test_a_lens_follows_writes_and_erasures_and_takes_none(staff, tmp_path):
    lens = staff.using(sources="hr").using(prefer=[..., "hr"])
    assert repr(lens).endswith(".using(sources=['hr'], prefer=[..., 'hr'])")
    view = lens.during(2000, 2030)
    add(staff, ("cy", "city", "Rome", 2020), source="hr")
    add(staff, ("dee", "city", "Rome", 2020), ("cy", "label", "Cy", 2020), source="gossip")
    assert lens.at().facts("city", labels=True)["entity_label"].to_list() == ["bob", "Cy"]
    staff.erase("bob", reason="request")
    assert view.facts()["entity"].unique().to_list() == ["ann"]
    assert pickle.loads(pickle.dumps(lens)).timeline().equals(lens.timeline())
    for table in ("assertions", "timeline"):
        exported = pl.read_parquet(lens.export(tmp_path / table, table))
        assert set(exported["entity"]) == {"ann", "cy"}
    for write in (
        lambda: add(lens, ("a", "r", "v", 2020)),
        lambda: lens.erase("ann", reason="request"),
        lambda: lens.sync(
            {"entity": "a", "relation": "r", "value": "v", "at": 1}, edge=True, source="s"
        ),
    ):
        with pytest.raises(InputError, match="read-only"):
            write()


def test_bad_options_are_named(staff):
    with pytest.raises(NotFoundError, match=r"\['HR'\].*\['hr'\]"):
        staff.using(prefer=["HR"])
    for options in (
        {"prefer": ["hr", "hr"]},
        {"prefer": {"hr"}},
        {"sources": []},
        {"sources": [1]},
    ):
        with pytest.raises(InputError, match=next(iter(options))):
            staff.using(**options)
    with pytest.warns(TagkitWarning, match="only dates the links"):
        staff.using(sources="hr", as_known=2025)
    with pytest.raises(InputError, match="one lens"):
        staff.at().diff(staff.using(sources="hr").at())


@pytest.mark.parametrize("order", [1, -1])
def test_curated_membership_over_an_old_extract(real_data, order):
    curated = pl.read_csv(real_data / "sp500/membership.csv")
    extract = pl.read_csv(real_data / "sp500/sp500_2022-12-29.csv", infer_schema=False)
    added = pl.col("Date first added").str.extract(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})")
    loads = {
        "curated": curated.select(entity="ticker", at="start_date", until="end_date"),
        "extract": extract.select(entity="Symbol", at=added).drop_nulls(),
    }
    graph = tagkit.Graph()
    for source, rows in list(loads.items())[::order]:
        graph.add(rows, relation="member_of", value="sp500", edge=True, source=source)
    day = "2025-01-01"
    members = graph.using(prefer=["curated"]).at(day).resolve("sp500", "member_of", direction="in")
    current = curated.filter(pl.col("start_date") <= day, pl.col("end_date").fill_null("9") > day)
    assert set(members.values) == set(current["ticker"]) | (
        set(loads["extract"]["entity"]) - set(curated["ticker"])
    )
    assert "SIVB" not in members.values
    why = graph.disagreements().filter(entity="SIVB")
    assert why["kind", "source", "start", "end"].rows() == [
        ("end", "extract", utc(2023, 3, 15), None)
    ]
