import time

import polars as pl
import pytest
from hypothesis import given

import tagkit
from tagkit import OverwriteError, RefusedError, TagkitWarning
from tests.histories import add, held, histories, replayed, utc

ROW = {"entity": "a", "relation": "r", "value": "v", "at": 2000, "edge": False, "source": "s"}


@pytest.mark.slow
@given(histories())
def test_an_export_replayed_is_the_same_graph(tmp_path_factory, rows):
    graph = replayed(rows)
    copy = tagkit.Graph.replay(graph.export(tmp_path_factory.mktemp("x") / "log.parquet"))
    assert copy.assertions().equals(graph.assertions())
    assert copy.timeline().equals(graph.timeline())


def test_holds_and_filers_survive_and_the_schema_is_not_checked(graph, tmp_path):
    add(graph, ("a", "r", "v", 2020))
    graph.declare("r", domain="person")
    graph.hold("a", reason="suit")
    copy = tagkit.Graph.replay(graph.assertions(), tmp_path / "copy", identity="you")
    assert tagkit.Graph(copy.path).assertions().equals(graph.assertions())
    with pytest.raises(tagkit.HoldError):
        copy.erase("a", reason="why")


def test_each_row_is_admitted_at_its_own_wrote():
    changes = [{"wrote": 2005}, {"wrote": 1999}, {"wrote": 9000}, {"wrote": None}, {"wrote": 2001}]
    changes.append({"wrote": 2005, "through": 1999})
    with pytest.warns(TagkitWarning, match="4 of 6 rows refused"):
        graph = tagkit.Graph.replay([ROW | change for change in changes])
    assert graph.replayed.refused["reason"].to_list() == [
        "at is in the future",
        "wrote is in the future",
        "wrote is missing",
        "through is before at",
    ]
    assert graph.assertions()["wrote"].to_list() == [utc(2001, 1, 1)]
    assert held(graph, "a", "r", 2000, 2001) == ["v"]


def test_replay_builds_only_new_graphs(tmp_path):
    with pytest.raises(RefusedError):
        tagkit.Graph.replay([ROW | {"wrote": 1999}], tmp_path / "g")
    assert not (tmp_path / "g").exists()
    tagkit.Graph.replay([ROW | {"wrote": 2001}], tmp_path / "g")
    with pytest.raises(OverwriteError, match="holds one already"):
        tagkit.Graph.replay([ROW | {"wrote": 2002, "value": "w"}], tmp_path / "g")
    assert tagkit.Graph(tmp_path / "g").assertions().height == 1
    assert tagkit.Graph.replay(tagkit.Graph().assertions()).assertions().is_empty()


@pytest.mark.parametrize(
    ("writes", "holding", "recorded"),
    [
        (["A", "B", "A"], "A", 3),
        (["A", "B", "A", "B", "B"], "B", 4),
        (["A", "A", "AA"], "A", 1),
        (["A", "AB", "AB"], "B", 2),
        (["A", "AB", "A"], "A", 3),
        (["A", "a", "A"], "A", 3),
    ],
)
def test_a_value_that_returns_holds_again(writes, holding, recorded):
    """A small letter withdraws the value."""
    rows = [
        ROW | {"value": value.upper(), "until": 2000 if value.islower() else None, "wrote": year}
        for year, values in enumerate(writes, 2001)
        for value in values
    ]
    graph = tagkit.Graph.replay(rows[::-1], evidence="é" * 256)
    assert (held(graph, "a", "r"), graph.check()) == ([holding], recorded)


def test_a_history_may_announce_what_is_to_come():
    graph = tagkit.Graph.replay([ROW | {"wrote": 1998}], scheduled=True)
    assert [held(graph, "a", "r", year, 1999) for year in (1999, 2000)] == [[], ["v"]]


def test_a_blank_file_restores_nothing(tmp_path):
    (tmp_path / "backup.csv").touch()
    with pytest.raises(tagkit.InputError, match="blank"):
        tagkit.Graph.replay(tmp_path / "backup.csv", tmp_path / "g")
    assert not (tmp_path / "g").exists()


@pytest.mark.parametrize("partition_by", [None, "relation"])
def test_an_export_restores_whole(graph, tmp_path, monkeypatch, partition_by):
    paid = {"entity": "ann", "value": ["acme"] * 2, "at": "2020-01-01T00:00:00.5", "sum": 1.5}
    graph.add(paid, relation="paid", edge=True, source="s", event=True, keep="sum")
    add(
        graph,
        ("ann", "boss", "cy", 9000),
        ("ann", "boss", "dee", "always"),
        edge=True,
        scheduled=True,
    )
    graph.hold("acme", reason="litigation")
    ahead = time.time_ns() + 86_400 * 10**9
    with monkeypatch.context() as patch:
        patch.setattr("time.time_ns", lambda: ahead)
        add(graph, ("ann", "city", "Oslo", 2020))
    receipt = graph.erase("cy", reason="request")
    export = graph.export(tmp_path / "backup", partition_by=partition_by)
    copy = tagkit.Graph.replay(export, strict=True)
    assert copy.timeline().equals(graph.timeline())
    assert copy.assertions().equals(graph.assertions())
    assert copy.audit().equals(graph.audit())
    assert copy.verify(receipt)
    assert add(copy, ("bob", "paid", "acme", 2020), edge=True).wrote > receipt.time
    with pytest.raises(tagkit.HoldError):
        copy.erase("bob", reason="request")
    copy.release("acme", reason="settled")
    assert not copy.assertions()["hold"].any()


@pytest.fixture(scope="module")
def terms(real_data):
    """Versions of terms. One filed before it began is known from its start, as admission asks."""
    table = pl.read_csv(real_data / "congress" / "terms_history.csv", infer_schema=False)
    seat = pl.concat_str("type", "state", "district", "party", separator="/", ignore_nulls=True)
    return table.select(
        pl.col("tx_from", "tx_to").str.to_datetime(time_zone="UTC"),
        "closed_because",
        entity="govtrack_id",
        relation=pl.lit("seat"),
        value=seat,
        at=pl.col("valid_start").str.to_datetime("%Y-%m-%d", time_zone="UTC"),
        until=pl.col("valid_end").str.to_datetime("%Y-%m-%d", time_zone="UTC"),
    ).filter(pl.col("until") > pl.col("at"))


def state_of(terms, instant):
    listed = (pl.col("tx_from") <= instant) & (pl.col("tx_to") > instant).fill_null(True)
    begun = terms.filter(listed, pl.col("at") <= instant)
    return begun.select("entity", "relation", "value", "at", "until").unique()


def as_known(graph, instant):
    known = (pl.col("known_from") <= instant) & (pl.col("known_to") > instant).fill_null(True)
    return graph.timeline().filter(known).select("entity", "relation", "value", "at", "until")


@pytest.mark.slow
def test_congress_replayed_gives_the_state_of_the_file_at_every_revision(terms, tmp_path):
    versions = terms.with_columns(wrote=pl.max_horizontal("tx_from", "at")).filter(
        (pl.col("tx_to") > pl.col("wrote")).fill_null(True), pl.col("wrote") < utc(2027, 1, 1)
    )
    # A statement's versions replace one another, so each change restates all that then stand.
    statement = ["entity", "relation", "value", "at"]
    changes = pl.concat([versions.select(*statement, k=name) for name in ("wrote", "tx_to")])
    changes = changes.drop_nulls().unique()
    standing = changes.join(versions, statement).filter(
        pl.col("wrote") <= pl.col("k"), (pl.col("tx_to") > pl.col("k")).fill_null(True)
    )
    rows = changes.join(standing, [*statement, "k"], "left").select(
        *statement, until=pl.coalesce("until", "at"), wrote="k", evidence=pl.col("k").dt.to_string()
    )
    graph = tagkit.Graph.replay(rows, source="congress", edge=True, strict=True)
    copy = tagkit.Graph.replay(graph.export(tmp_path / "congress.parquet"))
    assert copy.timeline().equals(graph.timeline())
    revisions = terms["tx_from"].unique().sort()
    for instant in revisions:
        assert set(as_known(graph, instant).rows()) == set(state_of(terms, instant).rows())
    for instant in revisions[::20]:
        sitting = state_of(terms, instant).filter(pl.col("until") > instant)
        facts = copy.at(instant, instant).facts().select(sitting.columns)
        assert set(facts.rows()) == set(sitting.rows())


@pytest.mark.slow
def test_congress_synced_state_by_state(terms, graph):
    states = [state_of(terms, instant) for instant in terms["tx_from"].unique().sort()[::6]]
    known = []
    for state in states:
        known.append(graph.sync(state, source="congress", edge=True).wrote)
        assert graph.sync(state, source="congress", edge=True).recorded == 0
    for state, instant in zip(states, known, strict=True):
        assert set(as_known(graph, instant).rows()) == set(state.rows())


def test_facts_without_a_start_are_replayed_from_pandas():
    graph, rows = tagkit.Graph(), {"entity": ["a", "b"], "value": "x", "at": ["always", "2020"]}
    graph.add(rows, relation="label", edge=False, source="s")
    graph.add(
        {"entity": "a", "value": "b", "at": "2020-01-01T05:00"},
        relation="met",
        edge=True,
        source="s",
        event=True,
    )
    assert tagkit.Graph.replay(graph.assertions().to_pandas()).timeline().equals(graph.timeline())
