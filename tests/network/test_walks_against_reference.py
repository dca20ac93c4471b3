"""Walks agree with naive transcriptions and with NetworkX, from one layer and from two."""

import math
import random
from datetime import timedelta
from itertools import pairwise, product

import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagkit import Budget, Decay
from tests import reference, reference_walks
from tests.histories import (
    AS_OF,
    SECOND,
    WRITES,
    graphs,
    histories,
    instant,
    points,
    replayed,
    view,
    window,
)
from tests.reference import Row

ENTITIES = ("a", "ab", "b", "c", "d", "Z", "é", "😀")
DIRECTIONS = ("out", "in", "both")
networks = histories(ENTITIES, ("r", "q", "p"), sizes=(15, 40, 70), edges=0.9, events=True)

pytestmark = pytest.mark.filterwarnings("ignore:.*(not visible|cut short|not known|No row names)")


def trials(rows, count):
    draw = random.Random(len(rows))
    for point in draw.sample(points(rows), count):
        yield (
            draw,
            point,
            draw.choice(DIRECTIONS),
            draw.choice([None, None, ["r"], ["q", "p", "x"]]),
        )


def edge_rectangles(graph):
    bounds = pl.col("^(valid|known)_.*$").to_physical().fill_null(2**63 - 1)
    return (
        graph.timeline()
        .filter("edge")
        .select("entity", "relation", "value", "id", bounds)
        .to_dicts()
    )


def usable(rows, point, direction, relations):
    edges = [
        r for r in reference.edges(rows, *point) if relations is None or r.relation in relations
    ]
    return reference_walks.arcs(edges, direction)


@given(networks)
def test_expand_follows_the_flowchart(rows):
    both = graphs(rows)
    rectangles = edge_rectangles(both[0])
    for draw, point, direction, relations in trials(rows, 10):
        roots, depth = draw.sample([*ENTITIES, "nobody"], draw.randint(1, 3)), draw.randint(1, 3)
        budget = Budget(*(draw.choice([1, 2, 4, 99]) * scale for scale in (1, 2, 5)))
        decay = Decay(draw.choice([0.7, 1]), draw.choice([0.05, 0.3, 0.49]), {"q": draw.random()})
        nodes, warnings, stats = reference_walks.expand(
            rows, rectangles, point, roots, depth, direction, relations, budget, decay
        )
        options = {"direction": direction, "relations": relations, "budget": budget, "decay": decay}
        for graph in both:
            then = view(graph, *point)
            found = then.expand(roots, depth, **options)
            assert found.nodes.rows() == nodes
            assert (found.warnings, found.stats._asdict()) == (warnings, stats)
            assert found.partial == any(text.startswith("budget") for text in warnings)
            assert found.edges.select("depth", "id").rows() == [n[1:3] for n in nodes if n[1]]
            each = [(root, then.expand(root, depth, **options)) for root in roots]
            assert then.expand_many(roots, depth, **options).rows() == [
                (root, *node, one.partial) for root, one in each for node in one.nodes.rows()
            ]


@given(networks)
def test_neighbors_and_paths(rows):
    both = graphs(rows)
    for draw, point, direction, relations in trials(rows, 4):
        arcs = usable(rows, point, direction, relations)
        peer = nx.DiGraph([arc[:2] for arc in arcs])
        peer.add_nodes_from(e for e in ENTITIES if reference.is_visible(rows, e, *point))
        source, options = draw.choice(ENTITIES), {"direction": direction, "relations": relations}
        hops = nx.single_source_shortest_path_length(peer, source) if source in peer else {}
        for then, target in product((view(graph, *point) for graph in both), ENTITIES[::2]):
            near = then.neighbors(source, 3, **options).rows()
            assert near == sorted(
                ((e, h) for e, h in hops.items() if h <= 3), key=lambda n: n[::-1]
            )
            assert sorted(then.expand(source, 3, **options).nodes[:, :2].rows()) == sorted(near)
            path = then.path(source, target, **options)
            assert (path and len(path.nodes) - 1) == hops.get(target)
            if path is None:
                continue
            edges = []
            for before, node in pairwise(path.nodes):
                assert before == min(u for u in peer.pred[node] if hops.get(u) == hops[node] - 1)
                joining = [row for u, v, row in arcs if (u, v) == (before, node)]
                edges.append(min(joining, key=lambda r: (r.relation, r.entity != before, r.id)))
            assert path.edges["id"].to_list() == [row.id for row in edges]
            confidences = [row.confidence for row in edges]
            assert path.confidence == (None if None in confidences else math.prod(confidences))


@given(networks)
def test_igraph_has_the_visible_entities_and_their_edges(rows):
    for graph, (_, point, _, _) in product(graphs(rows), trials(rows, 4)):
        network = view(graph, *point).to_igraph()
        held = reference.facts(rows, *point), reference.edges(rows, *point)
        assert network.vs["name"] == reference.network(*held)
        found = [(e.source_vertex["name"], e.target_vertex["name"], e["id"]) for e in network.es]
        assert found == [(row.entity, row.value, row.id) for row in reference.edges(rows, *point)]


@given(networks)
def test_a_window_has_the_edges_that_hold_while_both_ends_show(rows):
    for graph, (draw, (_, as_known), direction, relations) in product(
        graphs(rows), trials(rows, 2)
    ):
        span = *sorted(draw.sample(AS_OF, 2)), as_known
        then, edges = window(graph, *span), reference.during(reference.edges, rows, *span)
        edges = [row for row in edges if relations is None or row.relation in relations]
        arcs = [arc[:2] for arc in reference_walks.arcs(reference.counted(edges), direction)]
        names = reference.network(reference.during(reference.facts, rows, *span), edges)
        options = {"direction": direction, "relations": relations}
        assert dict(then.centrality("degree", **options).rows()) == {
            name: sum(tail == name for tail, _ in arcs) for name in names
        }
        for source in {tail for tail, _ in arcs[:1]}:
            hops = nx.single_source_shortest_path_length(nx.DiGraph(arcs), source)
            assert dict(then.neighbors(source, 32, **options).rows()) == hops


@given(networks)
def test_neither_row_order_nor_later_writes_change_a_walk(rows):
    whole = replayed(rows)
    for draw, point, direction, _ in trials(rows, 3):
        earlier = [row for row in rows if row.wrote <= point[1]]
        one, other = (
            view(graph, *point).expand("a", 3, direction=direction, budget=Budget(2, 6, 15))
            for graph in (whole, replayed(draw.sample(earlier, len(earlier))))
        )
        assert one.nodes.equals(other.nodes)
        assert one.edges.equals(other.edges)
        assert (one.stats, one.warnings) == (other.stats, other.warnings)


@given(st.randoms(use_true_random=True))
def test_reach_agrees_with_brute_force(draw):
    def row(entity, relation, value, edge):
        at = draw.randrange(14) * SECOND
        until = draw.choice([at + SECOND, at + draw.randint(1, 5) * SECOND]) if edge else None
        return Row(
            entity, relation, value, edge, at, until, at, "s", "", None, "me", draw.choice(WRITES)
        )

    rows = [row(draw.choice(ENTITIES), "r", draw.choice(ENTITIES), True) for _ in range(22)]
    rows += [
        row(draw.choice(ENTITIES[1:]), "exists", draw.choice(["", "y"]), False) for _ in range(3)
    ]
    rows = reference.deduplicated([*rows, row("a", "r", "b", True)._replace(wrote=WRITES[0])])
    by_id, both = {row.id: row for row in rows}, graphs(rows)
    for wait, direction in product((None, 0, SECOND, 3 * SECOND), DIRECTIONS):
        known, start = draw.choice(WRITES[3:]), draw.randrange(4) * SECOND
        # Half seconds stand for every instant strictly between two whole ones.
        instants = range(start, 15 * SECOND, SECOND // 2)
        expected = reference_walks.arrivals(rows, "a", instants, known, wait, direction)
        found = draw.choice(both).reach(
            "a",
            instant(start),
            instant(15 * SECOND),
            max_wait=None if wait is None else timedelta(microseconds=wait),
            direction=direction,
            as_known=instant(known),
        )
        found = found.with_columns(pl.col("arrival", "times").to_physical())
        assert dict(found.select("entity", "arrival").rows()) == expected
        for entity, arrival, hops, chain, via, times in found.rows():
            assert (chain[0], chain[-1], len(via), [start, *times][-1]) == (
                "a",
                entity,
                hops,
                arrival,
            )
            assert all(0 <= b - a <= (10**9 if wait is None else wait) for a, b in pairwise(times))
            for hop, id_, time in zip(pairwise(chain), via, times, strict=True):
                assert (*hop, by_id[id_]) in usable(rows, (time, known), direction, None)
