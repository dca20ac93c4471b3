"""An answer from the exact reading of a question, as `Graph.ask` gives it."""

import polars as pl

from tagkit._engine import Engine, Selection, Window
from tagkit._model.columns import DAWN, OPEN
from tagkit._model.instants import spell
from tagkit._narrate import disputes
from tagkit._narrate.answer import Answer
from tagkit._narrate.findings import Finding
from tagkit._narrate.material import short
from tagkit._narrate.reading import Question
from tagkit._questions import answer_in
from tagkit._storage.indexer import Indexer

_NAMED = 20


def exact_answer(indexer: Indexer, window: Window, question: Question) -> Answer | None:
    """None if the question has no exact reading."""
    found = answer_in(indexer, window, question.text)
    if found is None:
        return None
    reading, problem = found.select("reading", "problem").row(0)
    if problem and question.is_broad:
        return None  # such a word as "themes" is no unknown name
    answers = found.drop_nulls("answer").unique("answer", keep="first", maintain_order=True)
    engine = indexer.engine()
    cited = _rows(engine, found["id"], window.as_known)
    disputed, note = disputes.of(engine, cited, _span(found, window))
    lines = [
        f"No answer: {problem}" if problem else _listed(answers),
        *([f"Read as: {reading}"] if reading else []),
        _place(window),
    ]
    # A name must not be able to pass for another line.
    text = "\n".join(" ".join(line.split()).removesuffix(".") + "." for line in lines) + note
    return Answer(
        "exact",
        Finding(text, []),
        cited.facts(),
        disputed,
        reading=reading,
        answers=answers["answer"].to_list(),
    )


def _rows(engine: Engine, ids: pl.Series, as_known: int) -> Selection:
    """The rows with some ids, in that order. They need not hold in the view."""
    held = engine.holding(Window.ever(as_known), ordered=False)
    places = held.codes("id").with_row_index("place")
    wanted = ids.to_frame().join(places, "id", maintain_order="left_right")
    return held[wanted.unique("id", keep="first", maintain_order=True)["place"]]


def _span(found: pl.DataFrame, window: Window) -> Window:
    """The time that the answers cover, up to the end of the view."""
    start, end = (pl.col(name).cast(pl.Int64) for name in ("start", "end"))
    first, last = found.select(start.fill_null(DAWN).min(), end.fill_null(OPEN).max()).row(0)
    first = first if window.is_point else max(first, window.start)
    return Window(first, min(last, window.stop), window.as_known)


def _listed(answers: pl.DataFrame) -> str:
    if answers.is_empty():
        return "No fact answers that"
    names = answers.select(short(pl.coalesce("answer_label", "answer"))).to_series()
    more = f"; and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return "; ".join(names.head(_NAMED)) + more


def _place(window: Window) -> str:
    valid = f"As of {spell(window.start)}"
    if not window.is_point:
        valid = f"From {spell(window.start)} until {spell(window.stop)}"
    return f"{valid}, as known at {spell(window.as_known)}"
