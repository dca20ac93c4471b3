"""`python -m benchmarks` runs everything and rewrites the tables in docs/performance.md."""

import argparse
import compileall
from pathlib import Path

from benchmarks.isolated import isolated
from benchmarks.tables import table, with_table

PARTS = (
    "core", "walks", "series", "events", "extracts", "lenses", "patterns", "communities",
    "questions", "names", "search", "writes", "first_calls", "release", "gate", "operations",
    "variety", "spark",
)  # fmt: skip
ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--scale", type=float, default=1, help="other than 1, only prints")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part {unknown.pop()!r}: there are {', '.join(PARTS)}")
    # An install compiles the package, and so its start-up times should not include that.
    compileall.compile_dir(ROOT / "tagkit", quiet=1)
    for part in arguments.parts or PARTS:
        # A process of its own returns each part's memory before the next begins.
        measured = isolated(table, part, arguments.scale)
        if arguments.scale == 1:
            PAGE.write_text(with_table(PAGE.read_text("utf-8"), part, measured), "utf-8")


if __name__ == "__main__":
    main()
