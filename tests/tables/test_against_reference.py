import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tagkit
from tests.histories import add
from tests.tables.reference import YEARS, Extracts, deliveries, facts_of

pytestmark = pytest.mark.slow
OPTIONS = {"key": "key", "edges": ["e", "m"]}
TYPES = {"key": pl.String, "p": pl.String, "e": pl.String, "m": pl.List(pl.String)}
fewer = settings(max_examples=settings().max_examples // 3)


def frame(extract):
    return pl.DataFrame(extract, {name: TYPES[name] for name in extract})


def spells(graph, as_known=None):
    years = pl.col("start", "end").dt.year()
    return graph.spells(as_known=as_known).select("entity", "relation", "value", years).rows()


def statements(graph, as_known=None):
    """What holds, read without joining what touches."""
    known = graph.timeline().filter(pl.col("known_to").is_null(), pl.col("relation").is_in(TYPES))
    years = pl.col("valid_from", "valid_to").dt.year()
    return set(known.select("entity", "relation", "value", years).rows())


@fewer
@given(deliveries())
def test_extracts_in_any_order_give_the_latest_of_each_date(given):
    graph, expected, answers = tagkit.Graph(), Extracts(), {}
    for year, extract in given:
        wrote = graph.add_table(frame(extract), at=year, source="s", **OPTIONS).wrote
        expected.add(year, extract)
        answers[wrote] = expected.spells()
    # An answer at a past as_known never changes, and shows nothing that was written later.
    assert {wrote: spells(graph, wrote) for wrote in answers} == answers
    assert statements(graph) == set(expected.spells())
    for as_of in (2009, *YEARS):
        assert facts_of(graph.at(as_of).table()) == expected.facts(as_of)
    stored = graph.assertions().height
    graph.add_table(frame(extract).reverse(), at=year, source="s", **OPTIONS)
    assert graph.assertions().height == stored


@fewer
@given(deliveries(), deliveries(), st.randoms(use_true_random=True))
def test_several_dates_fit_between_those_of_a_replayed_export(first, second, random):
    graph, expected = tagkit.Graph(), Extracts()
    for batch in map(dict, (first, second, first)):
        shuffled = {
            year: frame(extract).sample(fraction=1, shuffle=True, seed=random.randrange(99))
            for year, extract in batch.items()
        }
        graph.add_table(shuffled, source="s", **OPTIONS)
        graph = tagkit.Graph.replay(graph.assertions())
        for year, extract in batch.items():
            expected.add(year, extract)
        assert statements(graph) == set(expected.spells())


@fewer
@given(deliveries())
def test_a_replay_knows_each_extract_from_when_it_arrived(given):
    arrived = [
        frame(extract).with_columns(year=year, arrived=2016 + turn)
        for turn, (year, extract) in enumerate(given)
    ]
    panel = pl.concat(arrived, how="diagonal")
    graph = tagkit.Graph.replay_tables(panel, at="year", wrote="arrived", source="s", **OPTIONS)
    expected = Extracts()
    for (turn,), part in panel.group_by("arrived", maintain_order=True):
        expected.add(part["year"][0], part.drop("year", "arrived").to_dict(as_series=False))
        assert spells(graph, turn) == expected.spells()


@fewer
@given(deliveries(), st.randoms(use_true_random=True))
def test_a_source_ends_its_own_values_alone(given, random):
    graph, expected = tagkit.Graph(), {"s": Extracts(), "t": Extracts()}
    for year, extract in given:
        source, year = random.choice("st"), YEARS[year % 3]
        graph.add_table(frame(extract), at=year, source=source, **OPTIONS)
        expected[source].add(year, extract)
    for year in YEARS[:3]:
        either = expected["s"].facts(year) | expected["t"].facts(year)
        edges = facts_of(graph.at(year).table(set(graph.at(year).table().columns) & {"e", "m"}))
        assert edges == {fact for fact in either if fact[1] != "p"}
    for source, own in expected.items():
        if own.columns:
            rows = graph.assertions().filter(pl.col("source").is_in([source, "add_table"]))
            assert statements(tagkit.Graph.replay(rows)) == set(own.spells())


@fewer
@given(st.randoms(use_true_random=True))
def test_a_later_extract_changes_nothing_earlier_whatever_others_have_said(random):
    graph, edge = tagkit.Graph(), random.random() < 0.4
    options = {"key": "key", "edges": ["r"] * edge}

    def extract():
        return {"key": ["a", "b"], "r": [random.choice(["x", "x", "y", ""]) for _ in "ab"]}

    def earlier():
        return [facts_of(graph.at(year).table()) for year in YEARS[:2]]

    for year in YEARS[:2]:
        for source in random.sample("stu", 3):
            graph.add_table(extract(), at=year, source=source, **options)
            value, until = random.choice(["x", "y", "z", ""]), random.choice([None, None, year + 1])
            if random.random() < 0.3:
                row = (random.choice("ab"), "r", value, year, until)
                add(graph, row, edge=edge, source=f"audit of {source}", retractions=True)
    before = earlier()
    for source in random.sample("stu", 3):
        graph.add_table(extract(), at=random.choice(YEARS[2:]), source=source, **options)
        assert earlier() == before


@fewer
@given(deliveries(), st.sampled_from(["b", "u", "v"]))
def test_an_erasure_between_extracts_changes_nothing_of_others(given, erased):
    graph, expected = tagkit.Graph(), Extracts()
    first = (YEARS[2], {"key": ["a", "b"], "m": [["u", "v"], ["u"]]})
    for turn, (year, extract) in enumerate([first, *given]):
        graph.add_table(frame(extract), at=year, source="s", **OPTIONS)
        expected.add(year, extract)
        if turn == 0:
            graph.erase(erased, reason="1")
    found, wanted = spells(graph), expected.spells()
    assert [one for one in found if erased not in one] == [
        one for one in wanted if erased not in one
    ]
