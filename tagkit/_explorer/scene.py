"""One picture: the network around an entity and its facts, marked against the picture before."""

from typing import Any

import polars as pl

from tagkit._display.text import counted, fitted, moment, part, short
from tagkit._engine import Window
from tagkit._explorer.focus import COUNT, FACT, Focus
from tagkit._explorer.seats import Seats
from tagkit._model.columns import ALWAYS, OPEN
from tagkit._model.instants import spell
from tagkit._query.captions import Names

MOST_FACTS, MOST_ENDED_FACTS = 100, 25
_NAME_WIDTH, _NAME_LINES, _SPOKE_WIDTH = 24, 2, 23
_NOW, _BEFORE = pl.col("now"), pl.col("before")

Record = dict[str, Any]


def seats_for(focus: Focus, limit: int) -> Seats:
    """A seat for everyone who was ever a neighbour, by relation and date, if they are few."""
    edges = focus.rectangles.filter("edge", pl.col("entity") != pl.col("value"))
    # The spare ones keep those that have just ended in sight.
    most = limit + limit // 4
    if edges.select(focus.other.n_unique()).item() > most:
        return Seats(most, [])
    inward = pl.col("value").eq_missing(focus.code)
    ends = focus.engine.decode(
        edges.select("relation", "valid_from", inward=inward, value=focus.other)
    )
    owners = ends.sort("inward", "relation", "valid_from", "value")["value"]
    owners = owners.unique(maintain_order=True)
    return Seats(len(owners), owners.to_list())


class Scene:
    """What holds of an entity in a window, and what held in the one shown before."""

    def __init__(self, focus: Focus, window: Window, before: Window | None) -> None:
        self._focus, self._engine, self._window = focus, focus.engine, window
        self._names = Names(focus.engine, window)
        now = focus.facts(window)
        then = now if before is None else focus.facts(before)
        self._facts = _marked(now, then)
        self._links = _marked(now.filter("linked"), then.filter("linked"))

    def drawn(self, seats: Seats, limit: int) -> Record:
        """All that the browser needs, as plain data."""
        neighbours = self._neighbours()
        present = neighbours.filter(_NOW).head(limit)
        ended = neighbours.filter(~_NOW).head(seats.count)
        places = seats.assign(*(self._keys(some["other"]) for some in (present, ended)))
        shown = pl.concat([present, ended])
        shown = shown.with_columns(key=self._engine.texts(shown["other"]))
        shown = shown.filter(pl.col("key").is_in(list(places)))
        facts = self._listed()
        called = self._names.entities(
            [self._focus.key, *places, *facts["entity"], *facts.filter("edge")["value"]]
        )
        on_nodes = {key: called[key] for key in (self._focus.key, *places)}
        labels = fitted(on_nodes, _NAME_WIDTH, _NAME_LINES)
        marks = dict(shown.select("key", _mark()).rows())
        among, all_among = self._among(present["other"], limit)
        notes = [
            self._absence(),
            part(present.height, neighbours.filter(_NOW).height, "neighbours", "the most linked"),
            part(len(among), all_among, "links between them", "the heaviest"),
            part(MOST_FACTS, self._facts.filter(_NOW).height, "facts", "the most frequent"),
        ]
        return {
            "entity": self._focus.key,
            "name": called[self._focus.key],
            "summary": self._summary(),
            "seats": seats.count,
            "nodes": [
                {"key": key, "name": called[key], "label": label}
                | {"seat": places.get(key), "mark": marks.get(key, "")}
                for key, label in labels.items()
            ],
            "links": [*self._spokes(shown["other"]), *among],
            "facts": self._lines(facts, called),
            "notes": list(filter(None, notes)),
        }

    def _keys(self, codes: pl.Series) -> list[str]:
        return self._engine.texts(codes).to_list()

    def _neighbours(self) -> pl.DataFrame:
        """`other, now, before`, the most linked first."""
        others = self._links.filter(pl.col("entity") != pl.col("value"))
        return (
            others.group_by("other")
            .agg(pl.any("now", "before"), count=_of_the_present(pl.col("count")).sum())
            .sort(-pl.col("count").cast(pl.Int64), self._engine.key_order(pl.col("other")))
        )

    def _spokes(self, others: pl.Series) -> list[Record]:
        """One line to each neighbour, named after its most frequent relation."""
        links = self._links.filter(pl.col("other").is_in(others.implode()))
        links = self._engine.decode(
            links.with_columns(out=pl.col("entity").eq_missing(self._focus.code), value="other")
        )
        relation, out = _of_the_present(pl.col("relation")), _of_the_present(pl.col("out"))
        spokes = (
            links.sort(
                pl.sum("count").over("value", "relation"), "relation", descending=[True, False]
            )
            .group_by("value")
            .agg(
                pl.any("now", "before"),
                relation=relation.first(),
                more=relation.n_unique() - 1,
                count=_of_the_present(pl.col("count")).sum(),
                forward=out.any(),
                backward=(~out).any(),
                changed=((_NOW != _BEFORE) & ~pl.col("events")).any(),
            )
            .sort("value")
            .with_columns(
                mark=_mark(pl.when("changed").then(pl.lit("changed")).otherwise(pl.lit("")))
            )
        )
        whole = self._names.relations(spokes["relation"])
        called = fitted(whole, _SPOKE_WIDTH - len(" +10") * bool(spokes["more"].sum()), 1)
        return [
            {name: spoke[name] for name in ("count", "forward", "backward", "mark")}
            | {"ends": [self._focus.key, spoke["value"]]}
            | {"name": f"{counted(spoke['count'], 'link')}, most often {whole[spoke['relation']]}"}
            | {"label": called[spoke["relation"]] + (f" +{spoke['more']}" if spoke["more"] else "")}
            for spoke in spokes.iter_rows(named=True)
        ]

    def _among(self, others: pl.Series, limit: int) -> tuple[list[Record], int]:
        """The heaviest lines between neighbours, and how many there are."""
        window, (subject, target) = self._window, (pl.col("entity"), pl.col("value"))
        edges = self._engine.touching(others, "out", window, self._focus.relations, edges=True)
        edges = edges.filter(target.is_in(others.implode()) & (subject != target)).shown(window)
        facts = edges.codes(*FACT, "event", "row").group_by(FACT).agg(COUNT)
        lines = (
            self._engine.decode(facts)
            .with_columns(forward=subject < target)
            .group_by(ends=pl.concat_list(subject, target).list.sort())
            .agg(pl.sum("count"), pl.any("forward"), backward=(~pl.col("forward")).any())
            .sort("count", "ends", descending=[True, False])
        )
        heaviest = lines.head(limit).iter_rows(named=True)
        drawn = [line | {"mark": "", "name": counted(line["count"], "link")} for line in heaviest]
        return drawn, lines.height

    def _listed(self) -> pl.DataFrame:
        """The facts that there is room for, as text: properties, own edges, then others' edges."""
        inward = ~pl.col("entity").eq_missing(self._focus.code)
        facts = self._facts.with_columns(inward=inward)
        order = "edge", -pl.col("count").cast(pl.Int64), "inward", "relation"
        by = *order, self._engine.key_order(pl.col("other"))
        present = facts.filter(_NOW).bottom_k(MOST_FACTS, by=by)
        ended = facts.filter(~_NOW).bottom_k(MOST_ENDED_FACTS, by=by)
        listed = self._engine.decode(pl.concat([present, ended]))
        return listed.sort(pl.col("events") & ~_NOW, *order, "start", "entity", "value")

    def _lines(self, facts: pl.DataFrame, called: dict[str, str]) -> list[Record]:
        relations = self._names.relations(facts["relation"])
        lines = []
        for fact in facts.with_columns(mark=_mark()).iter_rows(named=True):
            far = fact["entity" if fact["inward"] else "value"]
            lines.append(
                {name: fact[name] for name in ("inward", "mark", "disputed")}
                | {"fact": [fact[name] for name in FACT], "key": far if fact["edge"] else None}
                | {"relation": relations[fact["relation"]], "when": _when(fact)}
                | {"value": short(called[far] if fact["edge"] else far, 200)}
            )
        return lines

    def _summary(self) -> str:
        held = self._facts.filter(_NOW)
        states, events = held.filter(~pl.col("events")).height, held.filter("events")["count"].sum()
        counts = [(states, "fact"), (int(events), "event")]
        return " and ".join(counted(*one) for one in counts if one[0])

    def _absence(self) -> str:
        held = self._facts.filter(_NOW)
        if held.is_empty():
            return "Nothing holds here. The arrows step to the nearest change."
        if hidden := held.filter("edge", ~pl.col("linked")).height:
            return f"Not drawn, since an end does not exist here: {counted(hidden, 'edge')}."
        return ""


def _marked(now: pl.DataFrame, then: pl.DataFrame) -> pl.DataFrame:
    """The facts of two windows, each once, with whether it holds `now` and held `before`."""
    kept = now.join(then.select(*FACT, before=True), FACT, "left").with_columns(now=True)
    gone = then.join(now, FACT, "anti").with_columns(before=True, now=False)
    return pl.concat([kept.with_columns(_BEFORE.fill_null(False)), gone])


def _mark(otherwise: pl.Expr | None = None) -> pl.Expr:
    marks = pl.when(~_NOW).then(pl.lit("ended")).when(~_BEFORE).then(pl.lit("new"))
    return marks.otherwise(pl.lit("") if otherwise is None else otherwise).alias("mark")


def _of_the_present(column: pl.Expr) -> pl.Expr:
    """Of a neighbour's facts, those that hold; or if none does, those that held."""
    return column.filter(_NOW | ~_NOW.any())


def _when(fact: Record) -> str:
    start, end = fact["start"], fact["end"]
    if fact["events"]:
        return moment(start) if fact["count"] == 1 else counted(fact["count"], "time")
    if end == OPEN:
        return spell(start) if start == ALWAYS else f"since {moment(start)}"
    return f"until {moment(end)}" if start == ALWAYS else f"{moment(start)} to {moment(end)}"
