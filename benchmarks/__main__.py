"""`python -m benchmarks` runs everything and rewrites the tables in docs/performance.md."""

import argparse
import importlib
import re
from pathlib import Path

from benchmarks.harness import Ratio, duration

PARTS = ("core", "walks", "series", "communities", "gate", "operations", "variety", "spark")
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def cells(ratio: Ratio) -> dict[str, str]:
    verdict = "" if ratio.target is None else "met" if ratio.ratio >= ratio.target else "**missed**"
    return {
        "work": ratio.work,
        "tagkit": duration(ratio.ours),
        "peer": ratio.against,
        "its time": duration(ratio.theirs),
        "ratio": f"{ratio.ratio:,.1f}x",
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--scale", type=float, default=1, help="other than 1, only prints")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part {unknown.pop()!r}: there are {', '.join(PARTS)}")
    for part in arguments.parts or PARTS:
        measured = table(part, arguments.scale)
        if arguments.scale == 1:
            place = re.compile(rf"(?<=<!-- {part} -->\n).*?(?=<!-- end -->)", re.DOTALL)
            PAGE.write_text(place.sub(lambda _, text=measured: f"{text}\n", PAGE.read_text()))


if __name__ == "__main__":
    main()
