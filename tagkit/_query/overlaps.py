"""The interval join of two relations."""

from typing import Literal

import polars as pl

from tagkit._engine import search
from tagkit._engine.index import Index
from tagkit._model.columns import INSTANT, OPEN
from tagkit._model.keys import fold_key
from tagkit._model.resolution import is_known
from tagkit._query.facts import of_relations
from tagkit.errors import InputError, require_choice

End = Literal["entity", "value"]
_ENDS = ("entity", "value")

# Allen (1983), by how the left start, then the left end, compare with the right: <, = or >.
_ALLEN = pl.Series(
    [
        *("overlaps", "finished_by", "contains"),
        *("starts", "equals", "started_by"),
        *("during", "finishes", "overlapped_by"),
    ]
)


def overlaps(
    index: Index, left: str, right: str, on: End | tuple[End, End], as_known: int
) -> pl.DataFrame:
    """Each two rows of the relations that share an entity and hold at the same time."""
    near, far = on if isinstance(on, tuple) and len(on) == 2 else (on, on)
    for side in (near, far):
        require_choice("on", side, _ENDS)
    left, right = fold_key(left, "left"), fold_key(right, "right")
    of_right = index.rectangles.filter(of_relations(index, right), is_known(as_known))["edge"]
    if far == "value" and len(of_right) and not of_right.any():
        raise InputError(f"on='value' joins the targets of edges, and {right!r} has no edges")
    lefts = index.rectangles[index.rectangles_where(of_relations(index, left) & is_known(as_known))]
    lefts = lefts.filter("edge") if near == "value" else lefts
    probes = lefts.select(
        entity=index.terms.decode(lefts[str(near)]),
        relation=pl.repeat(right, pl.len()),
        start="valid_from",
        stop="valid_to",
        known=pl.repeat(as_known, pl.len()),
    )
    found = search.overlapping(
        index, "in" if far == "value" else "out", search.windows(index, probes)
    )
    ours, theirs = lefts[found["probe"]], index.rectangles[found["rectangle"]]

    def order(bound: str) -> pl.Series:
        return (ours[bound] >= theirs[bound]).cast(pl.UInt32) + (ours[bound] > theirs[bound])

    end = pl.min_horizontal(ours["valid_to"], theirs["valid_to"])
    return pl.select(
        *index.decode(ours.select(_ENDS)),
        *index.decode(theirs.select(_ENDS)).rename("{}_right".format),
        start=pl.max_horizontal(ours["valid_from"], theirs["valid_from"]).cast(INSTANT),
        end=pl.when(end < OPEN).then(end).cast(INSTANT),
        allen=_ALLEN[order("valid_from") * 3 + order("valid_to")],
        id=index.ids(ours["row"]),
        id_right=index.ids(theirs["row"]),
    ).filter(ours["row"] != theirs["row"])
