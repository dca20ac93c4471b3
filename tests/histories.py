"""Small random histories, dense in ties, and graphs made from them."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
from hypothesis import strategies as st

import tagkit
from tagkit._storage.transaction import writing
from tests import reference
from tests.reference import Row

SECOND = 10**6
YEAR_ONE = -62_135_596_800 * SECOND
STARTS = [YEAR_ONE - 86_400 * SECOND, YEAR_ONE, -SECOND, 0, SECOND, 40_000_000 * SECOND]
WRITES = [10**15 + step for step in (0, 1, SECOND, 2 * SECOND, 3 * SECOND, 4 * SECOND)]
AS_OF = sorted({at + step for at in STARTS for step in (-1, 0)} | {10**15})
INSTANTS = ("at", "until", "seen", "wrote")
SCHEMA = (
    dict.fromkeys(Row._fields, pl.String)
    | dict.fromkeys(INSTANTS, pl.Int64)
    | {"edge": pl.Boolean, "confidence": pl.Float64}
)


def random_row(draw, entities, relations, edge_share):
    kind = draw.choices(["fact", "retraction", "cardinality", "exists"], [14, 2, 1, 1.5])[0]
    entity, relation = draw.choice(entities), draw.choice(relations)
    value, edge = draw.choice(entities), draw.random() < edge_share
    if kind == "retraction":
        value, edge = "", False
    elif kind == "cardinality":
        entity, relation, edge = f"relation:{relation}", "cardinality", False
        value = draw.choice(["one", "one", "many", ""])
    elif kind == "exists":
        relation, value, edge = "exists", draw.choice(["yes", "", ""]), False
    at, wrote = draw.choice(STARTS), draw.choice(WRITES)
    until = draw.choice([None, None, draw.choice([end for end in STARTS if end >= at])])
    seen = draw.choice([at] * 7 + [WRITES[3]])
    confidence = draw.choice([None, 0.0, 0.5, 1.0])
    return Row(
        entity,
        relation,
        value,
        edge,
        at,
        until,
        seen,
        draw.choice("st"),
        "",
        confidence,
        "me",
        wrote,
    )


@st.composite
def histories(draw, entities=("a", "b", "é"), relations=("r", "q"), sizes=(3, 12, 30), edges=None):
    """Rows drawn through a seeded generator, which fills pairs far more densely than lists do."""
    random = draw(st.randoms(use_true_random=True))
    entities = entities if edges else entities[: random.randint(1, len(entities))]
    relations = relations[: random.randint(1, len(relations))]
    share = edges or random.choice([0, 0.1, 0.5, 1])
    rows = [random_row(random, entities, relations, share) for _ in range(random.choice(sizes))]
    # Later versions of earlier statements, half of them withdrawals.
    for row in random.sample(rows, len(rows) // 3):
        until = random.choice([row.at, random.choice([None, STARTS[-1] + SECOND])])
        rows.append(row._replace(until=until, wrote=random.choice(WRITES), evidence="again"))
    return reference.deduplicated(rows)


def frame_of(rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    return frame.with_columns(pl.col(INSTANTS).cast(pl.Datetime("us", "UTC")))


def rows_of(graph):
    stored = graph.assertions().with_columns(pl.col(INSTANTS).to_physical())
    return [Row(*cells) for cells in stored.select(Row._fields).rows()]


def replayed(rows):
    return tagkit.Graph.replay(frame_of(rows), strict=True)


def patched(rows):
    """The same graph with its last batch in a patch, as after a small write to a large graph."""
    last = max(row.wrote for row in rows)
    # Unrelated rows that never hold make the base large enough to be worth patching.
    ballast = [
        Row("~", "~", str(n), False, 0, 0, 0, "s", "", None, "me", WRITES[0] - 1) for n in range(60)
    ]
    graph = replayed(ballast + [row for row in rows if row.wrote < last])
    graph.timeline()
    with writing(graph._store) as change:
        change.append(replayed([row for row in rows if row.wrote == last]).assertions())
    assert len(graph._indexer.engine().index.layers) == 2
    return graph


def graphs(rows):
    return [replayed(rows), patched(rows)]


def instant(micros):
    return np.datetime64(micros, "us")


def view(graph, as_of, as_known):
    return graph.at(instant(as_of), instant(as_known))


def points(rows):
    """Every point that differs from its neighbours, from the first write on."""
    first = min(row.wrote for row in rows)
    return [(as_of, known) for known in WRITES if known >= first for as_of in AS_OF]


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def add(graph, *rows, edge=False, source="s", **options):
    """Add `(entity, relation, value, at[, until[, confidence]])` tuples as one batch."""
    names = ("entity", "relation", "value", "at", "until", "confidence")
    dicts = [dict(zip(names, row, strict=False)) for row in rows]
    return graph.add(dicts, edge=edge, source=source, **options)


def held(graph, entity, relation, as_of=None, as_known=None):
    return graph.at(as_of, as_known).resolve(entity, relation).values
