"""Loading a benchmark's facts into a graph under either clock."""

import warnings

import polars as pl

from tagkit._model.declarations import LABEL
from tagkit.errors import TagkitWarning, require_choice
from tagkit.graph import Graph

CLOCKS = ("wire", "replay")


def load(
    facts: pl.DataFrame, clock: str = "wire", labels: pl.DataFrame | None = None
) -> tuple[Graph, pl.DataFrame]:
    """A graph in memory, ready to query, and the refused facts with their `row` and `reason`.

    Args:
        facts: A dataset's facts. If they carry `wrote`, they are replayed as they are. With no
            column for their end, they are events.
        clock: `"wire"` writes every fact now; `"replay"` writes each at its own start.
        labels: `entity` and its label as `value`, to hold at all times.
    """
    require_choice("clock", clock, CLOCKS)
    event = {"until", "through"}.isdisjoint(facts.columns)
    source = "multitq" if event else "cronquestions"
    with warnings.catch_warnings():
        # The refusals are part of the result.
        warnings.simplefilter("ignore", TagkitWarning)
        if "wrote" in facts.columns:
            graph = Graph.replay(facts)
            report = graph.replayed
        elif clock == "replay":
            graph = Graph.replay(
                facts.with_columns(wrote="at"), source=source, edge=True, event=event
            )
            report = graph.replayed
        else:
            graph = Graph()
            report = graph.add(facts, source=source, edge=True, event=event)
        if labels is not None and labels.height:
            graph.add(labels, relation=LABEL, at="always", source=source, edge=False)
    assert report is not None
    # The first read builds the index, and that is a cost of loading.
    graph.ask(facts.select("entity", "relation", op=pl.lit("first")).clear())
    reasons = report.refused.select("row", "reason")
    return graph, reasons.hstack(facts[reasons["row"]])
