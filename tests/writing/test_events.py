"""Events, kept columns, scheduled facts and microseconds, on their way in."""

import struct
from contextlib import nullcontext
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

import tagkit
from tagkit import InputError, NotFoundError, RefusedError
from tests import reference
from tests.histories import add, held, rows_of, utc

GIFT = {"entity": "ann", "relation": "gave", "value": "bob", "at": "2020-12-24"}
HOW = {"edge": True, "source": "diary"}
NEXT_YEAR = datetime.now(UTC).year + 1


def gifts(graph):
    return graph.at("2020-12-24T12:00").facts("gave")


def test_equal_lines_are_so_many_events_whoever_adds_them_again(tmp_path):
    ann, bob = (tagkit.Graph(tmp_path, identity=name) for name in ("ann", "bob"))
    assert ann.add([GIFT] * 3, event=True, **HOW).recorded == 3
    assert [one.add([GIFT] * 3, event=True, **HOW).recorded for one in (ann, bob)] == [0, 0]
    assert bob.add([GIFT] * 4, event=True, **HOW).recorded == 1
    assert gifts(ann)["until"].to_list() == [utc(2020, 12, 25)] * 4
    assert ann.assertions()["id"].to_list() == [row.id for row in rows_of(ann)]
    assert ann.assertions()["occurrence"].max() < 2**53


def test_an_event_does_not_depend_on_the_other_lines_of_its_input(graph):
    lines = [GIFT | {"cost": cost} for cost in (5, 8, 5)]
    graph.add(lines[1], event=True, keep="cost", **HOW)
    assert graph.add(lines, event=True, keep="cost", **HOW).recorded == 2
    assert graph.add(lines[::-1], event=True, keep="cost", **HOW).recorded == 0
    assert sorted(gifts(graph)["cost"]) == [5, 5, 8]


def test_one_event_is_withdrawn_by_its_id_and_stays_so(graph):
    lines = [GIFT | {"cost": 5}] * 3
    graph.add(lines, event=True, keep="cost", **HOW)
    first, second, third = graph.assertions()["id"]
    with pytest.raises(InputError, match=r"3 statements .* id="):
        graph.withdraw("ann", "gave", "bob", source="audit")
    with pytest.raises(NotFoundError, match="no row has the id"):
        graph.withdraw(id=[first, "f00"], source="audit")
    assert [graph.withdraw(id=first, source="audit").recorded for _ in range(2)] == [1, 0]
    graph.end("ann", "gave", "bob", 2022, id=second, source="audit")
    with pytest.warns(tagkit.TagkitWarning, match="2 duplicate"):
        graph.add(lines, event=True, keep="cost", **HOW)
    assert sorted(gifts(graph).select("evidence", "cost").rows()) == [("", 5), (second, 5)]
    assert third in gifts(graph)["id"]


def test_kept_values_are_part_of_the_address(graph):
    kept = {"b": True, "a": "é", "n": -3, "x": 0.1, "w": 2.0, "d": date(1970, 1, 3), "z": None}
    graph.add(GIFT | kept, keep=list(kept), **HOW)
    bits = str(struct.unpack("q", struct.pack("d", 0.1))[0])
    spelt = {"a": "é", "b": "true", "d": "2", "n": "-3", "w": "2", "x": bits}
    parts = ["ann", "gave", "bob", "true", *["1608768000"] * 2, "diary", "", "me", "0.000000"]
    parts += [part for name, text in spelt.items() for part in ("keep", name, text)]
    assert graph.assertions()["id"].item() == reference.address(parts)


def test_a_changed_kept_value_is_a_new_version(graph):
    first = graph.add(GIFT | {"share": 10}, keep="share", **HOW)
    graph.add(GIFT | {"share": 12.5}, keep="share", **HOW)
    graph.end("ann", "gave", "bob", 2030, source="audit")
    assert gifts(graph)["share"].to_list() == [12.5]
    assert graph.at(2021, first.wrote).facts()["share"].to_list() == [10]
    assert graph.check() == 3


@pytest.mark.parametrize(
    ("kept", "message"),
    [
        ({"cost": "five"}, "keeps 'cost' as Int64"),
        ({"Cost": 5}, "differ only in case"),
        ({"seq": 5}, "seq"),
        ({"row": 5}, "cannot be called 'row'"),
        ({"memo": "x" * 2049}, "memo exceeds 2048 bytes"),
    ],
)
def test_a_kept_column_that_clashes_records_nothing(graph, kept, message):
    graph.add(GIFT | {"cost": 1}, keep="cost", **HOW)
    with pytest.raises(InputError, match=message):
        graph.add(GIFT | kept, keep=list(kept), **HOW)
    assert graph.assertions().height == 1


def test_kept_columns_may_have_the_names_that_checks_use(graph):
    kept = dict.fromkeys(("reason", "rule", "kind", "dtype", "first", "step", "key"), "x")
    graph.declare("gave", dtype="text", cardinality="one")
    graph.add(GIFT | kept, keep=list(kept), **HOW)
    graph.end("ann", "gave", "bob", 2030, source="audit")
    assert gifts(graph).select(*kept).row(0, named=True) == kept
    assert len(graph.erase("bob", reason="request").ids) == 2


def test_a_scheduled_fact_is_known_before_it_begins(graph):
    row = GIFT | {"at": NEXT_YEAR + 1}
    with pytest.raises(RefusedError, match="scheduled=True"):
        graph.add(row, **HOW)
    assert [graph.add(row, scheduled=True, **HOW).recorded for _ in range(2)] == [1, 0]
    assert (held(graph, "ann", "gave"), held(graph, "ann", "gave", NEXT_YEAR + 1)) == ([], ["bob"])
    graph.end("ann", "gave", "bob", NEXT_YEAR + 3, source="s")
    assert held(graph, "ann", "gave", NEXT_YEAR + 3) == []
    graph.retract("ann", "gave", NEXT_YEAR + 2, source="s", scheduled=True)
    assert held(graph, "ann", "gave", NEXT_YEAR + 2) == []
    with pytest.raises(RefusedError, match="seen is in the future"):
        graph.add(row | {"seen": NEXT_YEAR + 1}, scheduled=True, **HOW)


def test_a_scheduled_row_is_a_duplicate_after_it_has_begun(graph, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("time.time_ns", lambda: 1_500_000_000 * 10**9)
        graph.add(GIFT, scheduled=True, event=True, **HOW)
    assert graph.add(GIFT, event=True, **HOW).recorded == 0


def test_valid_time_keeps_microseconds(graph):
    start = utc(1969, 12, 31, 23, 59, 59, 100_000)
    paid = start + timedelta(microseconds=1)
    add(graph, ("order", "status", "paid", paid), ("order", "status", "pending", start))
    assert [held(graph, "order", "status", at) for at in (start, paid)] == [["pending"], ["paid"]]
    assert graph.assertions()["id"].to_list() == [row.id for row in rows_of(graph)]
    graph.withdraw("order", "status", "paid", at=paid, source="s")
    assert held(graph, "order", "status") == ["pending"]


def test_what_always_holds_gives_way_to_a_dated_value(graph):
    add(graph, ("fb", "label", "Facebook", "always"), ("fb", "label", "Meta", 2021))
    assert [held(graph, "fb", "label", year) for year in (-9999, 2022)] == [["Facebook"], ["Meta"]]
    graph.withdraw("fb", "label", "Facebook", at="always", source="s")
    assert held(graph, "fb", "label", 2000) == []


def test_a_link_can_be_withdrawn_and_made_again(graph):
    for _ in range(2):
        assert [graph.same_as("FB", "META", source="s").recorded for _ in range(2)] == [1, 0]
        assert held(graph, "FB", "same_as", 1900) == ["META"]
        graph.withdraw("FB", "same_as", "META", source="s")
        assert held(graph, "FB", "same_as") == []
    with pytest.raises(InputError, match="two different keys"):
        graph.same_as("FB", " FB", source="s")


def test_a_real_log_of_events_loads_whole_and_once(graph, real_data):
    file, columns = real_data / "multitq" / "kg" / "full.txt", ["entity", "relation", "value", "at"]
    lines = pl.read_csv(file, separator="\t", has_header=False, quote_char=None, n_rows=20_000)
    for recorded in (20_000, 0):
        report = graph.add(lines, columns=columns, event=True, **HOW)
        assert report.recorded == recorded
    day = lines[:, 3].mode().min()
    assert graph.at(day).facts().height == (lines[:, 3] == day).sum()


@pytest.mark.parametrize("write", ["add", "batch", "sync"])
def test_a_later_file_takes_the_types_that_the_graph_keeps(graph, tmp_path, write):
    log, heading = tmp_path / "log.csv", "entity,relation,value,at,ref,due\n"
    how = {"event": True, "keep": ["ref", "due"], **HOW}
    log.write_text(heading + "ann,gave,bob,2020-12-23,A7,2021-01-01T09:00\n")
    graph.add(log, **how)
    log.write_text(heading + "ann,gave,bob,2020-12-24,1.50,2021-01-02\n")
    with graph.batch() if write == "batch" else nullcontext():
        (graph.sync if write == "sync" else graph.add)(log, **how)
    assert gifts(graph).select("ref", "due").rows() == [("1.50", datetime(2021, 1, 2, tzinfo=UTC))]


@pytest.mark.parametrize("write", ["add", "batch", "sync"])
def test_a_longer_log_with_finer_times_repeats_no_event(graph, write):
    times = [
        f"2020-12-24T{time}" for time in ("00:00:00", "09:00:01", "09:00:01.5", "10:00:00.000001")
    ]
    for count in range(1, len(times) + 1):
        with graph.batch() if write == "batch" else nullcontext():
            log = GIFT | {"at": times[:count]}
            (graph.sync if write == "sync" else graph.add)(log, event=True, **HOW)
        assert graph.during(2020).facts().height == count


def test_a_withdrawn_event_stays_so_in_a_log_with_finer_times(graph):
    times = ["2020-12-24T09:00:01", "2020-12-24T09:00:02.5"]
    graph.add(GIFT | {"at": times[:1]}, event=True, **HOW)
    graph.withdraw(id=graph.assertions()["id"], source="audit")
    assert graph.add(GIFT | {"at": times}, event=True, **HOW).recorded == 1
    assert graph.during(2020).facts()["at"].dt.second().to_list() == [2]
