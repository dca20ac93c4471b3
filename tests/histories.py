"""Small random histories, dense in ties, and graphs made from them."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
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
    | {"edge": pl.Boolean, "confidence": pl.Float64, "occurrence": pl.Int64}
)
# Random histories leave out some of the names that tests ask for.
any_name = pytest.mark.filterwarnings("ignore:No row names")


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


def as_event(draw, row):
    """Half the time an event, which may start on a microsecond."""
    if not row.value or draw.random() < 0.5:
        return row
    at = row.at + draw.choice([0, 0, 1])
    until = at + draw.choice([1, SECOND, 86_400 * SECOND])
    return row._replace(at=at, until=until, seen=max(row.seen, at), occurrence=draw.randint(1, 3))


@st.composite
def histories(
    draw,
    entities=("a", "b", "é"),
    relations=("r", "q"),
    sizes=(3, 12, 30),
    edges=None,
    events=False,
):
    """Rows drawn through a seeded generator, which fills pairs far more densely than lists do."""
    random = draw(st.randoms(use_true_random=True))
    entities = entities if edges else entities[: random.randint(1, len(entities))]
    relations = relations[: random.randint(1, len(relations))]
    share = edges or random.choice([0, 0.1, 0.5, 1])
    rows = [random_row(random, entities, relations, share) for _ in range(random.choice(sizes))]
    if events:
        rows = [as_event(random, row) if row.relation in relations else row for row in rows]
    # Later versions of earlier statements, half of them withdrawals.
    for row in random.sample(rows, len(rows) // 3):
        until = random.choice([row.at, random.choice([None, STARTS[-1] + SECOND])])
        rows.append(row._replace(until=until, wrote=random.choice(WRITES), evidence="again"))
    return reference.deduplicated(rows)


def frame_of(rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    frame = frame if frame["occurrence"].count() else frame.drop("occurrence")
    return frame.with_columns(pl.col(INSTANTS).cast(pl.Datetime("us", "UTC")))


def rows_of(graph):
    stored = graph.assertions().with_columns(pl.col(INSTANTS).to_physical())
    return [
        Row(*cells)
        for cells in stored.select(pl.selectors.by_name(Row._fields, require_all=False)).rows()
    ]


def replayed(rows):
    return tagkit.Graph.replay(frame_of(rows), strict=True)


def patched(rows):
    """The same graph with its last batch in a patch, as after a small write to a large graph."""
    last = max(row.wrote for row in rows)
    # Unrelated rows that never hold make the base large enough to be worth patching.
    ballast = [
        Row("~", "~", str(n), False, 0, 0, 0, "s", "", None, "me", WRITES[0] - 1) for n in range(60)
    ]
    if any(row.is_event for row in rows):
        ballast[0] = ballast[0]._replace(occurrence=1)
    graph = replayed(ballast + [row for row in rows if row.wrote < last])
    graph.timeline()
    with writing(graph._store) as change:
        change.append(replayed([row for row in rows if row.wrote == last]).assertions())
    assert len(graph._indexer.engine()._index.layers) == 2
    return graph


def graphs(rows):
    return [replayed(rows), patched(rows)]


def instant(micros):
    return np.datetime64(micros, "us")


def view(graph, as_of, as_known):
    return graph.at(instant(as_of), instant(as_known))


def window(graph, start, stop, as_known):
    return graph.during(instant(start), instant(stop), as_known=instant(as_known))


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
