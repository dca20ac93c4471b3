from contextlib import ExitStack
from datetime import timedelta
from itertools import count
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import histories, reference
from tests.histories import SECOND, WRITES, instant
from tests.patterns.brute_force import Hop, Node, Path, World, is_named
from tests.reference import Row

pytestmark = [pytest.mark.filterwarnings("ignore:No row names"), pytest.mark.slow]

ENTITIES, RELATIONS = ("a", "b", "c", "é"), ("r", "q")
ARROWS = {"out": "-[{}]->", "in": "<-[{}]-", "both": "-[{}]-"}
# With these, a few rows take every path that is meant for millions.
TINY = {
    "joins.BATCH_ROWS": 3,
    "joins._FEW_ROWS": 1,
    "matching.PIECE_ROWS": 4,
    "join_order._PAIRS_WORTH_PLANNING": 0,
    "source._SCANNED_PER_LOOKUP": 0,
}


def history(random):
    """Edges that begin at many instants, with ends, properties, hidden entities and corrections."""
    rows = []
    for _ in range(random.choice([20, 30, 40])):
        row = histories.random_row(random, ENTITIES, RELATIONS, 0.9)
        at = random.randrange(6) * SECOND
        until = random.choice([None, None, at + SECOND, at + 3 * SECOND])
        row = row._replace(at=at, seen=at, until=until)
        if row.edge and random.random() < 0.3:
            row = row._replace(until=at + SECOND, occurrence=random.randint(1, 2))
        rows.append(row)
    for _ in range(5):
        at, key, party = random.randrange(4) * SECOND, random.choice(ENTITIES), random.choice("DDR")
        rows.append(Row(key, "p", party, False, at, None, at, "s", "", None, "me", WRITES[0]))
    for row in random.sample(rows, len(rows) // 5):
        until = random.choice([row.at, row.at + 2 * SECOND])
        rows.append(row._replace(until=until, wrote=random.choice(WRITES), evidence="again"))
    return reference.deduplicated(rows)


def pattern(random, *, lone_nodes):
    numbers, used = count(), [None]

    def node(names):
        name = random.choice([*names, f"_{next(numbers)}"]) if used[-1] else "x"
        # Few edges are loops, so a pattern with one seldom matches anything.
        if name == used[-1] and random.random() < 0.8:
            return node(names)
        used.append(name)
        filters = [("p", ("D",)), ("p", ("D", "R")), ("r", ("a", "b"))]
        return Node(name, (random.choice(filters),) if random.random() < 0.15 else ())

    def hop(negated):
        relations = random.choice([(), (), ("r",), ("q",), ("r", "q")])
        lengths = random.choice([(1, 1)] * 12 + [(1, 2), (1, None), (2, 2), (2, 3), (2, None)])
        named = lengths == (1, 1) and not negated and random.random() < 0.25
        return Hop(
            random.choice([*ARROWS]), relations, f"e{next(numbers)}" if named else None, lengths
        )

    def path(length, negated=False):
        nodes = [node("xyzw" if negated else "xyz") for _ in range(length + 1)]
        return Path(tuple(nodes), tuple(hop(negated) for _ in range(length)), negated)

    lengths = random.choice([[1], [2], [2], [3], [1, 1], *[[0], [1, 0]] * lone_nodes])
    paths = [path(length) for length in lengths]
    paths += [
        path(random.choice([0, 1, 1, 2]), True) for _ in range(random.choice([0, 0, 0, 1, 2]))
    ]
    names = sorted({n.name for one in paths for n in one.nodes if is_named(n.name)})
    bound = [name for name in names if random.random() < 0.2]
    return paths, {name: random.sample(ENTITIES, random.randint(1, 3)) for name in bound}


def spelled(paths):
    def node(one):
        filters = ", ".join(f"{relation}: {list(values)}" for relation, values in one.filters)
        return f"({one.name if is_named(one.name) else ''} {{{filters}}})"

    def hop(one):
        relations = f":{'|'.join(one.relations)}" if one.relations else ""
        lengths = "" if one.lengths == (1, 1) else f"*{one.lengths[0]}..{one.lengths[1] or ''}"
        return ARROWS[one.direction].format(f"{one.name or ''}{relations}{lengths}")

    def path(one):
        steps = (hop(h) + node(n) for h, n in zip(one.hops, one.nodes[1:], strict=True))
        return "NOT " * one.negated + node(one.nodes[0]) + "".join(steps)

    return ", ".join(map(path, paths))


def rows_of(found):
    return found.with_columns(pl.selectors.datetime().to_physical()).rows()


@pytest.mark.parametrize("form", ["point", "window", "together", "ordered"])
@given(st.randoms(use_true_random=True))
def test_every_form_agrees_with_brute_force(form, random):
    rows = history(random)
    graph, known = (
        random.choice([histories.replayed, histories.patched])(rows),
        random.choice([WRITES[3], WRITES[-1], WRITES[-1]]),
    )
    world = World(rows, known)
    for _ in range(2):
        paths, bind = pattern(random, lone_nodes=form != "ordered")
        first, options = random.randrange(1, 8) * SECOND, {"bind": bind}
        if form == "point":
            front, expected = (
                histories.view(graph, first, known),
                world.in_window(paths, bind, first, first),
            )
        elif form == "window":
            front = graph.during(
                instant(first), instant(first + 3 * SECOND), as_known=instant(known)
            )
            expected = world.in_window(paths, bind, first, first + 3 * SECOND - 1)
        else:
            front, options = graph, options | {"timing": form, "as_known": instant(known)}
            if form == "together":
                expected = world.together(paths, bind)
            else:
                within = random.choice([None, 2 * SECOND, 4 * SECOND])
                options["within"] = within and timedelta(microseconds=within)
                expected = world.ordered(paths, bind, within)
        text = spelled(paths)
        with ExitStack() as patches:
            for name, size in TINY.items() if random.random() < 0.4 else ():
                patches.enter_context(patch(f"tagkit._patterns.{name}", size))
            match random.choice(["rows", "rows", "limit", "count"]):
                case "rows":
                    assert rows_of(front.match(text, **options)) == expected, text
                case "limit":
                    assert rows_of(front.match(text, limit=5, **options)) == expected[:5], text
                case "count":
                    assert front.match(text, count=True, **options) == len(expected), text
