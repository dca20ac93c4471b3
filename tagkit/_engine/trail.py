"""What a walk leaves behind: a column of `steps` for each node it emitted, and its counters."""

from typing import NamedTuple

from tagkit._engine.directory import Array

# The rows of `steps`. ROW is the edge that led to the node, from the step numbered PARENT.
# TURN is the walk's own, for putting a frontier in order.
NODE, ROW, DEPTH, PARENT, FLAGS, TURN = range(6)
FIELDS = 6

# The places in `counts`. The first four are the public statistics.
SCANNED, VALIDATED, EMITTED, PRUNED, ROOTS, CAPPED, STOPPED = range(7)
COUNTERS = 7

# Why a walk stopped early, in STOPPED; and why a node's scan did, in its FLAGS.
OUT_OF_ROWS, OUT_OF_NODES, OUT_OF_ROOM, OUT_OF_FANOUT = 1, 2, 3, 4


class Trail(NamedTuple):
    steps: Array
    scores: Array
    counts: Array
