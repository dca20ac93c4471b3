"""What a pair holds in some windows: its intervals, or the moments at which they start or end.

A window has `direction, known, moment, start, stop`, and `entity, relation, only, exclude` as
codes. What is found has `probe` (the window's position), `rectangle`, `inward`, `far` (the answer's
code), `start, stop`, `event`, and `repeated` if another row may state the same fact.
"""

from collections.abc import Iterator

import polars as pl

from tagkit._engine import DIRECTIONS, Direction, Engine
from tagkit._model.columns import ALWAYS, DAWN, OPEN
from tagkit._model.intervals import stretch_numbers
from tagkit._model.keys import fold
from tagkit._model.sorting import sort_order
from tagkit._query.ask.spans import numbered, places, start, stop
from tagkit._query.periods import ending_instant

_PAIR = ("entity", "relation", "direction", "known", "only")


class Intervals:
    """The intervals that meet each window, latest and strongest first."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def found(self, windows: pl.DataFrame) -> pl.DataFrame:
        parts = [self._found(*side) for side in _sides(windows)]
        if len(parts) == 1:
            return parts[0]
        if not (windows["direction"] == "both").any():
            return parts[0].merge_sorted(parts[1], "probe")
        both = pl.concat(parts).with_columns(repeated=~pl.col("event"))
        return both[sort_order(both.select("probe", "start"), [False, True])]

    def extremes(self, windows: pl.DataFrame, *, latest: bool) -> pl.Series:
        """The earliest, or latest, instant of each window that has a value, or null."""
        none = pl.Series(dtype=pl.Int64).clear(windows.height)
        sides = pl.DataFrame(
            {
                way: none.clone().scatter(where, self._engine.extremes(some, way, latest=latest))
                for way, where, some in _sides(windows)
            }
        )
        return sides.max_horizontal() if latest else sides.min_horizontal()

    def _found(self, direction: Direction, where: pl.Series, windows: pl.DataFrame) -> pl.DataFrame:
        far = "entity" if direction == "in" else "value"
        hits = self._engine.lookup(windows, direction).codes(
            "probe", "rectangle", far, "valid_from", "valid_to", "event", "repeated"
        )
        hits.columns = ["probe", "rectangle", "far", "start", "stop", "event", "repeated"]
        return hits.with_columns(probe=where[hits["probe"]], inward=direction == "in")


class Moments:
    """The spells that start, or end, in each window, as `instant`; earliest first.

    Intervals of one value that touch are one spell, so a renewal neither starts nor ends anything.
    Each pair's history is read once, however many of the windows given here are on it.
    """

    def __init__(self, engine: Engine, windows: pl.DataFrame) -> None:
        pairs, self.lists = numbered(windows, *_PAIR, "moment")
        whole = pairs.select(*_PAIR, start=DAWN, stop=OPEN)
        held = Intervals(engine).found(whole.cast({"start": pl.Int64, "stop": pl.Int64}))
        own = pl.when("event").then(pl.col("rectangle") + 1).otherwise(0)
        held = held.with_columns(own=own)
        runs = stretch_numbers(held, ["probe", "far", "own"], "start", "stop", touching=True)
        at_end = (pairs["moment"] == "end")[held["probe"]]
        # The row that is cited is the one that starts, or ends, the spell.
        reach = pl.when("at_end").then(-stop).otherwise(start)
        cited = pl.exclude("start", "stop").get(reach.arg_min())
        spells = (
            held.with_columns(at_end=at_end, repeated=False)
            .group_by(runs)
            .agg(cited, start.min(), stop.max())
            .filter(pl.when("at_end").then(stop < OPEN).otherwise(start > ALWAYS))
        )
        spells = spells.with_columns(
            instant=pl.when("at_end").then(ending_instant(start, stop)).otherwise(start)
        )
        order = sort_order(
            spells.select("probe", "instant", engine.key_order(pl.col("far")), "own")
        )
        self._engine, self._spells = engine, spells[order]

    def found(self, windows: pl.DataFrame) -> pl.DataFrame:
        first, after, excluded = self._ranges(windows)
        listed = pl.DataFrame({"place": pl.int_ranges(first, after, dtype=pl.UInt32, eager=True)})
        listed = listed.with_row_index("probe").explode("place").drop_nulls()
        spells = self._spells[listed["place"]].with_columns(listed["probe"])
        return spells.filter(spells["far"].ne_missing(excluded[spells["probe"]]))

    def extremes(self, windows: pl.DataFrame, *, latest: bool) -> pl.Series:
        first, after, excluded = self._ranges(windows)
        numbers, runs = pl.col("index").cast(pl.Int64), pl.col("far").rle_id()
        # Past a run of the excluded answer lies the nearest other one.
        past = numbers.min().over(runs) - 1 if latest else numbers.max().over(runs) + 1
        spells = self._spells.with_row_index().select("far", "instant", past=past)

        def inside(place: pl.Series) -> pl.Series:
            outside = ((place < first) | (place >= after)).fill_null(True)
            return place.set(outside, None).cast(pl.UInt32)

        place = inside(after.cast(pl.Int64) - 1 if latest else first.cast(pl.Int64))
        nearest = spells[place]
        skips = (nearest["far"] == excluded).fill_null(False)
        return spells["instant"][inside(nearest["past"].zip_with(skips, place))]

    def _ranges(self, windows: pl.DataFrame) -> tuple[pl.Series, pl.Series, pl.Series]:
        listed = self._spells.select("probe", "instant")
        first, after = (places(windows["list"], windows[end], listed) for end in ("start", "stop"))
        return first, after, windows["exclude"]


def coded(engine: Engine, pairs: pl.DataFrame) -> pl.DataFrame:
    """Turn `entity, relation, only, exclude` into codes. A pair with an unknown `only` has none."""

    def codes(texts: pl.Series) -> pl.Series:
        found = pl.Series(texts.name, dtype=pl.UInt32).clear(len(texts))
        if len(given := texts.drop_nulls()):
            some = engine.encode(given.to_frame("entity")).to_series()
            if some.has_nulls():
                # A property's value keeps its bytes, so a text is a key only if it is no value.
                some = some.fill_null(engine.encode(fold(given).to_frame("entity")).to_series())
            found.scatter(texts.is_not_null().arg_true(), some)
        return found

    entity, relation = codes(pairs["entity"]), engine.encode(pairs.select("relation")).to_series()
    only = codes(pairs["only"])
    entity = entity.set(only.is_null() & pairs["only"].is_not_null(), None)
    return pairs.with_columns(entity, relation, only, codes(pairs["exclude"]))


def _sides(windows: pl.DataFrame) -> Iterator[tuple[Direction, pl.Series, pl.DataFrame]]:
    """Each direction that is searched, with the positions of its windows, and those windows."""
    for direction, opposite in zip(DIRECTIONS, reversed(DIRECTIONS), strict=True):
        wanted = windows["direction"] != opposite
        if wanted.any() or (direction == "out" and windows.is_empty()):
            yield direction, wanted.arg_true(), windows.filter(wanted)
