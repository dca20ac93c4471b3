"""A part's results as a Markdown table."""

import importlib

from benchmarks.harness import Ratio, duration


def cells(ratio: Ratio) -> dict[str, str]:
    verdict = "" if ratio.target is None else "met" if ratio.ratio >= ratio.target else "**missed**"
    # The ratio is rounded down, so that a miss never reads as its target.
    return {
        "work": ratio.work,
        "tagkit": duration(ratio.ours),
        "peer": ratio.against,
        "its time": duration(ratio.theirs),
        "ratio": f"{int(ratio.ratio * 10) / 10:,.1f}x",
        "target": verdict and f"{ratio.target:g}x, {verdict}",
    }


def table(part: str, scale: float) -> str:
    """Run one part, printing its rows as they come."""
    lines: list[str] = []
    for result in importlib.import_module(f"benchmarks.{part}").run(scale):
        row = cells(result) if isinstance(result, Ratio) else result
        new = [row.values()] if lines else [row, ["---"] * len(row), row.values()]
        lines += (text := [f"| {' | '.join(line)} |" for line in new])
        print(*text, sep="\n", flush=True)
    return "\n".join(lines)


def with_table(page: str, part: str, measured: str) -> str:
    """A page with a part's table in place of whatever stood between its marks."""
    start = page.index(mark := f"<!-- {part} -->\n") + len(mark)
    return f"{page[:start]}{measured}\n{page[page.index('<!-- end -->', start) :]}"
