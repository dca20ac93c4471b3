"""The rows behind a line of the picture: who said it, on what evidence, and in which versions."""

from typing import Any, NamedTuple

import polars as pl

from tagkit._display.card import cell_texts
from tagkit._display.text import part
from tagkit._engine import Engine, Rows, Selection, Window
from tagkit._model.columns import OCCURRENCE, STATEMENT
from tagkit._query.captions import Names

MOST_ROWS = 100
_SAID = ("at", "until", "source", "evidence", "confidence", "knowable", "by")


class Pick(NamedTuple):
    """One fact or, without a relation, the edges between two entities in both directions."""

    entity: str
    relation: str | None
    value: str
    edge: bool = True

    @property
    def entities(self) -> pl.Series:
        return pl.Series([self.entity, self.value] if self.edge else [self.entity])

    @property
    def _subjects(self) -> pl.Series:
        return self.entities.head(1) if self.relation else self.entities

    def held(self, engine: Engine, window: Window, relations: list[str] | None) -> Selection:
        """Its rectangles in a window."""
        wanted = self.relation or relations
        held = engine.touching(self._subjects, "out", window, wanted, edges=self.edge)
        return held.filter(self._names_it(engine))

    def said(self, engine: Engine, window: Window, relations: list[str] | None) -> pl.DataFrame:
        """`row, status` of the rows known then that bear on it: those that hold come first."""
        held = self.held(engine, window, relations)
        rivals = engine.conflicts(held, window).codes("row").to_series()
        wanted, known = self.relation or relations, window.as_known
        columns = *STATEMENT, "until", "knowable", "event", "retraction", "row"
        rows = pl.concat(
            _with_occurrence(engine.rows(entity=key, relations=wanted, as_known=known), columns)
            for key in self._subjects
        )
        at, until, row, states = pl.col("at"), pl.col("until"), pl.col("row"), ~pl.col("event")
        statement, own = (*STATEMENT, OCCURRENCE), self._names_it(engine)
        in_window = (at < window.stop) & ((until > window.start) | (at >= window.start))
        is_rival = row.is_in(rivals.implode())
        rows = rows.filter(
            (own & (states | in_window.any().over(statement)))
            | (pl.col("retraction") & own.any().over("entity", "relation"))
            | is_rival
        )
        statuses = {
            "holds": row.is_in(held.codes("row").to_series().implode()),
            "disputes it": is_rival,
            "earlier version": pl.col("knowable") < pl.max("knowable").over(statement),
            "withdrawal": until == at,
            "retraction": pl.col("retraction"),
            "does not hold here": pl.lit(True),
        }
        status = pl.coalesce(pl.when(test).then(pl.lit(name)) for name, test in statuses.items())
        rows = rows.with_columns(status=status, stands=statuses["holds"].any().over(statement))
        newest_first = "stands", "at", "entity", "relation", "value", OCCURRENCE, "knowable", "row"
        return rows.sort(newest_first, descending=True).select("row", "status")

    def _names_it(self, engine: Engine) -> pl.Expr:
        keys = pl.DataFrame({"entity": [self.entity], "value": [self.value]})
        one, other = engine.encode(keys).row(0)
        subject, value = pl.col("entity"), pl.col("value")
        test = subject.eq_missing(one) & value.eq_missing(other)
        if self.relation is None:
            test |= subject.eq_missing(other) & value.eq_missing(one)
        return test & (pl.col("edge") == self.edge)


def provenance(pick: Pick, names: Names, relations: list[str] | None) -> dict[str, Any]:
    """A title, and a table of text with no empty column."""
    engine, window = names
    said = pick.said(engine, window, relations)
    rows = engine.numbered_rows(said["row"].head(MOST_ROWS), window.as_known)
    facts = rows.facts("entity", "relation", "value", "edge")
    called = names.entities([pick.entity, pick.value, *facts.filter("edge")["value"]])
    far = called[pick.value] if pick.edge else pick.value
    shown = [
        said["status"].head(MOST_ROWS),
        facts["entity"].replace(called),
        facts["relation"].replace(names.relations(facts["relation"])),
        facts["value"].replace(called).zip_with(facts["edge"], facts["value"]),
        *rows.frame(*_SAID, *(name for name in rows.extras if name != OCCURRENCE)),
    ]
    columns = [(column.name, cell_texts(column)) for column in shown]
    columns = [(name, cells) for name, cells in columns if any(cells)]
    link = names.relation(pick.relation) if pick.relation else "and"
    return {
        "pick": list(pick),
        "title": [called[pick.entity], link, far],
        "columns": [name for name, _ in columns],
        "rows": list(zip(*(cells for _, cells in columns), strict=True)),
        "note": part(len(rows), said.height, "rows", "the latest")
        if said.height
        else "No row is known here.",
    }


def _with_occurrence(rows: Rows, columns: tuple[str, ...]) -> pl.DataFrame:
    if OCCURRENCE in rows.extras:
        return rows.codes(*columns, OCCURRENCE)
    return rows.codes(*columns).with_columns(pl.lit(None, pl.Int64).alias(OCCURRENCE))
