"""The explorer's redraws in a browser, from a click to the frame that shows its result.

python -m benchmarks.explorer [EVENTS]

It needs Chromium, and MultiTQ's events in `TAGKIT_DATA`.
"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.harness import duration
from tests_browser.lab import jupyter_lab

LOAD = """
import polars as pl, tagkit
names = ["entity", "relation", "value", "at"]
rows = pl.read_csv({path!r}, separator="\\t", has_header=False, quote_char=None, new_columns=names)
graph = tagkit.Graph()
graph.add(rows.head({events}), edge=True, event=True, source="icews")
graph.explore()
"""
# Each move is made ten times, turn and turn about with the one that undoes it.
MOVES = {
    "a step of a year": ['press("Previous change")', 'press("Next change")'],
    "opening a hub": ["open()", 'press("Back")'],
    "all the years at once, and back": ['span("window")', 'span("year")'],
    "an edge's details": ["pick()", 'press("Close")'],
}
TIMED = """async root => {{
    const named = (name) => root.querySelector(`[aria-label="${{name}}"]`);
    const network = root.querySelector(".network").cytoscape;
    const press = (name) => named(name).click();
    const open = () => network.nodes()[1].emit("tap");
    const pick = () => network.edges()[0].emit("tap");
    const span = (value) => Object.assign(named("Span"), {{value}}).onchange();
    const began = performance.now();
    {move};
    do await new Promise(requestAnimationFrame); while (root.ariaBusy == "true");
    await new Promise(requestAnimationFrame);
    return (performance.now() - began) / 1000;
}}"""


def main(events: int) -> None:
    path = str(Path(os.environ["TAGKIT_DATA"], "multitq/kg/full.txt").resolve())
    with tempfile.TemporaryDirectory() as folder, jupyter_lab(Path(folder)) as lab:
        lab.new_notebook()
        root = lab.run(LOAD.format(path=path, events=events)).locator(".tagkit-explorer")
        print(root.locator(".facts .title").inner_text())
        for name, moves in MOVES.items():
            times = [root.evaluate(TIMED.format(move=move)) for move in moves * 10]
            print(f"{name}: median {duration(median(times))}, slowest {duration(max(times))}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 461_329)
