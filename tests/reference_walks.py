"""The walks as their definitions read, over the naive reference's rows."""

from tests import reference


def expand(rows, rectangles, point, roots, depth, direction, relations, budget, decay):
    """The flowchart, step for step. `rectangles` are dicts of the timeline's edge rows."""
    as_of, as_known = point
    nodes, warnings, visited = [], [], set()
    stats = dict.fromkeys(
        ("rows_scanned", "edges_validated", "nodes_emitted", "pruned_by_floor"), 0
    )

    def emit(*node):
        visited.add(node[0])
        nodes.append(node)
        stats["nodes_emitted"] += 1

    def adjacency(node):
        for way, near, far in (("out", "entity", "value"), ("in", "value", "entity")):
            if direction in (way, "both"):
                own = [r for r in rectangles if r[near] == node and r["known_from"] <= as_known]
                own = [r for r in own if relations is None or r["relation"] in relations]
                own.sort(key=lambda r: (r["relation"], r[far], r["id"], r["known_from"]))
                yield from ((row, row[far]) for row in own)

    for root in sorted(set(roots)):
        if reference.is_visible(rows, root, *point):
            emit(root, 0, None, 1.0)
        else:
            warnings.append(f"root_not_visible:{root}")
    for hop in range(1, depth + 1):
        for node, _, _, score in sorted(one for one in nodes if one[1] == hop - 1):
            accepted = 0
            for row, neighbour in adjacency(node):
                if stats["rows_scanned"] >= budget.max_rows_scanned:
                    return nodes, [*warnings, "budget_exhausted:rows_scanned"], stats
                stats["rows_scanned"] += 1
                if not (
                    row["valid_from"] <= as_of < row["valid_to"] and as_known < row["known_to"]
                ):
                    continue
                stats["edges_validated"] += 1
                if neighbour in visited:
                    continue
                decayed = score * decay.weights.get(row["relation"], decay.default_weight)
                if decayed < decay.floor:
                    stats["pruned_by_floor"] += 1
                    continue
                if not reference.is_visible(rows, neighbour, *point):
                    continue
                if stats["nodes_emitted"] >= budget.max_total_nodes:
                    return nodes, [*warnings, "budget_exhausted:total_nodes"], stats
                emit(neighbour, hop, row["id"], decayed)
                accepted += 1
                if accepted >= budget.max_fanout_per_node:
                    warnings.append(f"budget_exhausted:fanout:{node}")
                    break
    return nodes, warnings, stats


def arcs(edges, direction):
    """`(from, to, row)` for each way in which an edge may be crossed."""
    forward = [(row.entity, row.value, row) for row in edges if direction != "in"]
    return forward + [(row.value, row.entity, row) for row in edges if direction != "out"]


def arrivals(rows, source, instants, as_known, wait, direction):
    """Earliest arrivals, by trying every crossing at every instant in turn."""
    first, latest = {source: instants[0]}, {}
    for now in instants:
        latest[source] = now
        crossings = arcs(reference.edges(rows, now, as_known), direction)
        for _ in crossings:
            for tail, head, _ in crossings:
                if tail in latest and (wait is None or now - latest[tail] <= wait):
                    latest[head] = now
                    first.setdefault(head, now)
    return first
