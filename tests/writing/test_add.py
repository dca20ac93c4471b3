import getpass
import inspect
import os
import re
import warnings
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import tagkit
from tagkit import InputError, RefusedError, TagkitWarning
from tagkit._readers import ReadOptions
from tests import reference
from tests.histories import add, held, rows_of, utc

GOOD = {"entity": "a", "relation": "r", "value": "v", "at": 2020, "edge": False, "source": "s"}
SOON = datetime.now(UTC) + timedelta(hours=2)


def test_the_content_address_is_the_documented_hash(graph):
    row = GOOD | {"entity": "é", "at": "1969-12-31T23:59:59Z", "until": 1970, "confidence": 0.25}
    graph.add([row | {"evidence": "p. 3"}, GOOD])
    assert graph.assertions()["id"].to_list() == [
        reference.address(
            ["é", "r", "v", "false", "-1", "-1", "s", "p. 3", "me", "0.250000", "until", "0"]
        ),
        reference.address(["a", "r", "v", "false", *["1577836800"] * 2, "s", "", "me", "0.000000"]),
    ]


def test_confidence_is_rounded_to_six_places_and_null_stays_null(graph):
    given = [0.1234564, 1, 1e-7, None, -0.0, 0.000003, 0.9999996]
    graph.add([GOOD | {"value": str(n), "confidence": c} for n, c in enumerate(given)])
    assert graph.assertions()["confidence"].to_list() == [0.123456, 1, 0, None, 0, 0.000003, 1]
    assert graph.assertions()["id"].to_list() == [row.id for row in rows_of(graph)]


def test_keys_are_folded_on_write_and_lookup_but_a_property_keeps_its_bytes(graph):
    messy = " e\x00\u0301\t\u00a0"
    add(graph, (messy, " r\n", messy, 2020), edge=True)
    add(graph, (messy, "note", messy, 2020))
    assert graph.assertions().select("entity", "relation", "value").rows() == [
        ("é", "r", "é"),
        ("é", "note", messy),
    ]
    assert held(graph, "e\u0301 ", "r\x7f") == ["é"]
    with pytest.warns(TagkitWarning, match="No row names"):
        assert held(graph, "É", "r") == []
    assert graph.assertions(value=messy).height == 2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"entity": " \x01"}, "entity is missing"),
        ({"relation": None}, "relation is missing"),
        ({"value": ""}, "value is missing"),
        ({"value": None}, "value is missing"),
        ({"value": " ", "edge": True}, "value is missing"),
        ({"edge": None}, "edge is missing"),
        ({"at": None}, "at is missing"),
        ({"source": " "}, "source is missing"),
        ({"entity": "é" * 257}, "entity exceeds 512 bytes"),
        ({"relation": "r" * 129}, "relation exceeds 128 bytes"),
        ({"value": "v" * 513, "edge": True}, "an edge's value exceeds 512 bytes"),
        ({"value": "v" * 2049}, "value exceeds 2048 bytes"),
        ({"evidence": "e" * 513}, "evidence exceeds 512 bytes"),
        ({"confidence": 1.0000001}, "confidence is not between 0 and 1"),
        ({"confidence": -0.1}, "confidence is not between 0 and 1"),
        ({"confidence": float("nan")}, "confidence is not between 0 and 1"),
        ({"confidence": float("inf")}, "confidence is not between 0 and 1"),
        ({"until": 2020}, "until is not after at"),
        ({"seen": 2019}, "seen is before at"),
        ({"at": SOON}, "at is in the future"),
        ({"seen": SOON}, "seen is in the future"),
    ],
)
def test_a_bad_row_is_refused_and_the_others_recorded(graph, change, reason):
    with pytest.warns(TagkitWarning, match=f"1 of 2 rows refused.*{reason}") as caught:
        report = graph.add([GOOD, GOOD | change])
    assert [warning.filename for warning in caught] == [__file__]
    assert report.refused.select("row", "reason").rows() == [(1, reason)]
    assert report.recorded == graph.assertions().height == 1


def test_rows_at_the_limits_are_admitted(graph):
    limits = {
        "entity": "é" * 256,
        "relation": "r" * 128,
        "value": "v" * 2048,
        "evidence": "e" * 512,
    }
    assert graph.add([GOOD | limits | {"until": 9000}], strict=True).recorded == 1


@pytest.mark.parametrize("good", [[], [GOOD]])
def test_strict_or_no_admissible_row_records_nothing(graph, good):
    with pytest.raises(RefusedError, match=r"nothing was recorded.*seen is before at") as caught:
        graph.add([*good, GOOD | {"seen": 2000}], strict=bool(good))
    assert caught.value.refused["row"].to_list() == [len(good)]
    assert graph.assertions().is_empty()


def test_no_rows_is_an_error(graph):
    with pytest.raises(InputError, match="no rows"):
        graph.add([], edge=True, source="s")


def test_the_store_sets_its_own_columns(graph):
    forged = {"by": "boss", "id": "0", "wrote": 2001, "knowable": 2001, "seq": 9, "hold": True}
    report = graph.add([GOOD | forged])
    stored = graph.assertions().select("by", "wrote", "knowable", "seq", "hold")
    assert stored.row(0) == ("me", report.wrote, report.wrote, 0, False)
    assert tagkit.Graph().identity == getpass.getuser()


def test_duplicates_append_nothing(graph):
    first, second = graph.add([GOOD, GOOD]), graph.add([GOOD, GOOD | {"value": "w"}])
    assert [(r.recorded, r.duplicates) for r in (first, second)] == [(1, 1), (1, 1)]
    assert graph.assertions()["seq"].to_list() == [0, 1]


@pytest.mark.parametrize("read_between", [False, True])
def test_a_duplicate_of_a_replaced_version_warns(graph, read_between):
    graph.add([GOOD])
    graph.end("a", "r", "v", 2021, source="s")
    if read_between:
        graph.timeline()
    with pytest.warns(TagkitWarning, match="has since been replaced"):
        assert graph.add([GOOD]).duplicates == 1
    assert held(graph, "a", "r") == []


def test_an_empty_value_retracts_only_when_asked(graph):
    add(graph, ("a", "r", "b", 2020), edge=True)
    add(graph, ("a", "r", None, 2022), edge=True, retractions=True)
    assert (held(graph, "a", "r", 2021), held(graph, "a", "r", 2022)) == (["b"], [])
    with pytest.raises(RefusedError, match="value is missing"):
        graph.add([GOOD | {"value": "", "edge": True}], retractions=True)


def test_wrote_rises_even_when_the_clock_steps_back(graph, monkeypatch):
    first = add(graph, ("a", "r", "old", 2020))
    monkeypatch.setattr("time.time_ns", lambda: 1_700_000_000 * 10**9)
    second = add(graph, ("a", "r", "new", 2020))
    assert second.wrote == first.wrote + timedelta(microseconds=1)
    assert (held(graph, "a", "r"), held(graph, "a", "r", None, first.wrote)) == (["new"], ["old"])


def test_a_row_seen_ahead_of_the_clock_is_not_known_yet(graph):
    ahead = datetime.now(UTC) + timedelta(minutes=2)
    graph.add([GOOD | {"seen": ahead}])
    assert (held(graph, "a", "r"), held(graph, "a", "r", None, ahead)) == ([], ["v"])


def test_a_view_keeps_its_point(graph):
    add(graph, ("a", "r", "old", 2020))
    before = graph.at()
    add(graph, ("a", "r", "new", 2020))
    assert before.resolve("a", "r").values == ["old"]


def test_an_as_known_before_the_first_write_points_to_replay(graph):
    graph.add([GOOD])
    with pytest.warns(TagkitWarning, match="Graph.replay"):
        assert graph.at(as_known=2021).facts().is_empty()


def test_years_before_one_load_display_and_export(graph, tmp_path):
    add(graph, ("rome", "ruler", "kings", -752, "-0508-03-01"), ("rome", "ruler", "senate", 1))
    found = graph.at(-600).resolve("rome", "ruler")
    assert found.winner["at"] == "-0752-01-01T00:00:00Z"
    assert "-0752" in str(found.held.select("at")) + repr(found) + repr(graph.at(-600))
    assert pl.read_parquet(graph.export(tmp_path / "x.parquet"))["at"].dt.year().to_list() == [
        -752,
        1,
    ]


def test_the_machine_zone_changes_nothing(graph, monkeypatch):
    import time

    monkeypatch.setitem(os.environ, "TZ", "Asia/Tokyo")
    time.tzset()
    try:
        add(graph, ("a", "r", "v", datetime(2020, 1, 1)))
        assert graph.assertions()["at"].item() == utc(2020, 1, 1)
        assert held(graph, "a", "r", datetime(2019, 12, 31, 23)) == []
    finally:
        monkeypatch.undo()
        time.tzset()


@pytest.mark.slow
def test_every_read_of_an_empty_graph_works(graph, tmp_path):
    now, pair = graph.at(), {"entity": "a", "relation": "r"}
    with warnings.catch_warnings(action="ignore", category=TagkitWarning):
        frames = [
            *(now.facts(), now.conflicts(), now.diff(now), now.resolve("a", "r").held),
            *(now.resolve("a", "r").conflicts, now.neighbors("a"), now.expand("a", 1).nodes),
            *(now.expand("a", 1).edges, now.expand_many([], 1), now.centrality("pagerank")),
            *(graph.assertions(), graph.timeline(), graph.history("a"), graph.audit()),
            *(graph.reach("a", 2000), graph.overlaps("r", "r"), graph.vocabulary().relations),
            graph.sql("FROM facts()"),
            graph.resolve_many(pair, as_of="now", as_known="now").drop_nulls("id"),
            graph.ask(pair | {"op": "last"}).drop_nulls("id"),
            pl.read_parquet(graph.export(tmp_path / "log.parquet")),
            pl.read_parquet(graph.export(tmp_path / "timeline.parquet", "timeline")),
        ]
        assert now.path("a", "b") is None
    assert [(frame.height, frame.width > 1) for frame in frames] == [(0, True)] * len(frames)
    assert graph.series("count", 2020, 2021)["count"].to_list() == [0, 0]
    assert (now.to_igraph().vcount(), graph.check()) == (0, 0)


def test_a_columns_name_is_not_taken_for_a_constant(graph):
    table, options = {"Name": ["ann"], "value": ["x"]}, {"relation": "r", "at": 2020, "edge": True}
    with pytest.raises(InputError, match=r"columns=\{'entity': 'Name'\}"):
        graph.add(table, entity="Name", source="s", **options)
    assert graph.add(table, entity="Name", ignore="Name", source="s", **options).recorded == 1


def test_the_public_graphs_lose_only_faulty_rows(graph, real_data):
    reasons = {}
    for name in ("wikidata12k", "yago11k"):
        with pytest.warns(TagkitWarning, match="refused"):
            report = graph.add(
                real_data / name / "facts.tsv",
                edge=True,
                columns=["entity", "relation", "value", "at", "through"],
            )
        reasons[name] = dict(report.refused["reason"].value_counts().rows())
    assert reasons["wikidata12k"] == {"at is missing": 1405, "through is before at": 10}
    assert reasons["yago11k"] == {
        "through is before at": 70,
        "at is in the future": 5,
        "at is not a date": 2,
    }
    assert graph.assertions()["at"].dt.year().min() < 1


@pytest.mark.parametrize("identity", ["me", "you"])
@pytest.mark.parametrize(
    "correct",
    [
        lambda graph: graph.withdraw("a", "r", "v", source="audit"),
        lambda graph: graph.end("a", "r", "v", 2021, source="audit"),
        lambda graph: graph.retract("a", "r", 2020, source="audit"),
        lambda graph: graph.add(GOOD | {"value": "w"}),
    ],
)
def test_a_correction_stands_whoever_adds_the_row_again(tmp_path, correct, identity):
    graph, rows = tagkit.Graph(tmp_path, identity="me"), [GOOD, GOOD | {"entity": "b"}]
    graph.add(rows)
    correct(graph)
    with pytest.warns(TagkitWarning, match="^1 duplicate.* restore nothing"):
        report = tagkit.Graph(tmp_path, identity=identity).add([*rows, GOOD | {"entity": "c"}])
    assert (report.recorded, report.duplicates) == (1, 2)
    assert "v" not in held(graph, "a", "r")


def test_a_duplicate_that_still_holds_is_no_cause_to_warn(graph):
    for row in (GOOD, GOOD | {"source": "t"}, GOOD | {"value": "w", "at": 2021}):
        graph.add(row)
    assert graph.add(GOOD).duplicates == 1


@pytest.mark.parametrize("call", [tagkit.Graph.add, tagkit.Graph.replay])
def test_every_option_is_in_the_signature_and_explained(call):
    names = set(inspect.signature(call).parameters) - {"self"}
    assert names >= ReadOptions.__annotations__.keys()
    assert names <= set(re.findall(r"\w+", call.__doc__.split("Args:")[1].split("Returns:")[0]))
