"""Lenses and disagreements as their definitions read, over the naive reference's rows."""

from itertools import groupby, pairwise, permutations

from tests import reference
from tests.reference import END_OF_TIME, Row


class Rekeyed(Row):
    """A row under other keys, which keeps its id."""

    id = None


def describes(row):
    return row.entity.startswith("relation:") and row.relation in ("cardinality", "domain", "range")


def of_sources(rows, sources):
    return [r for r in rows if r.source in sources or r.relation == "label" or describes(r)]


def joined(rows, as_known):
    """The rows under the last key of each chain of links, without the links themselves."""
    facts = reference.facts(rows, END_OF_TIME, as_known)
    links = {row.entity: row.value for row in facts if row.relation == "same_as"}

    def last(key):
        return last(links[key]) if key in links else key

    def rekeyed(row):
        value = last(row.value) if row.edge else row.value
        moved = Rekeyed(*row._replace(entity=last(row.entity), value=value))
        moved.id = row.id
        return moved

    return [r for r in map(rekeyed, rows) if not (r.relation == "same_as" and r.entity == r.value)]


def preferred(rows, ranks, pair, as_of, as_known):
    """What a pair holds when `ranks` lists sets of sources from the most trusted down."""
    if any(describes(row) for row in rows if row[:2] == pair):
        return reference.held(rows, pair, as_of, as_known)
    declarations = list(filter(describes, rows))
    own = [[r for r in rows if r[:2] == pair and r.source in sources] for sources in ranks]
    one_valued = reference.holds_one(rows, pair, as_known)
    starts = sorted({row.at for row in rows if row[:2] == pair})

    def withdrawn(rank):
        known = {row.statement for row in own[rank] if row.knowable <= as_known}
        return known - {
            r.statement for r in reference.current(own[rank], pair, END_OF_TIME, as_known)
        }

    def standing(rank):
        """Its rows, with a withdrawn statement made one that lasts no time."""
        gone = set().union(*map(withdrawn, range(rank)))
        return [r._replace(until=r.at) if r.statement in gone else r for r in own[rank]]

    def stops(row, rank, instant):
        for higher in range(rank):
            current = reference.current(standing(higher), pair, instant, as_known)
            if any(other.retracts and other.at == instant for other in current):
                return True
            for other in holds(higher, instant):
                any_value = one_valued and not row.is_event and not other.is_event
                if any_value or other.value == row.value:
                    return True
        return False

    def holds(rank, instant):
        return [
            row
            for row in reference.held(standing(rank) + declarations, pair, instant, as_known)
            if not any(stops(row, rank, start) for start in starts if row.at <= start <= instant)
        ]

    held = [(row, rank) for rank in range(len(ranks)) for row in holds(rank, as_of)]
    held.sort(key=lambda one: (-one[0].at, one[1], reference.strongest_first(one[0])))
    return [row for row, _ in held]


def disagreements(rows, as_known):
    """`entity, relation, kind, source, other_source, value, other_value, start, end`."""
    declarations = list(filter(describes, rows))
    instants = sorted({bound for row in rows for bound in (row.at, row.until) if bound is not None})
    ends = dict(pairwise([*instants, None]))

    def runs(wanted):
        for inside, run in groupby(instants, wanted.__contains__):
            if inside:
                yield list(run)

    for pair in reference.pairs([row for row in rows if not describes(row)]):
        said = {}
        for source in {row.source for row in rows}:
            own = [row for row in rows if row.source == source and not row.is_event]
            own = [row for row in own if not describes(row)] + declarations
            for instant in instants:
                for row in reference.held(own, pair, instant, as_known):
                    said.setdefault((source, row.value), set()).add(instant)
        for ((source, value), ours), ((other, its), theirs) in permutations(said.items(), 2):
            if source < other and value != its and reference.holds_one(rows, pair, as_known):
                for run in runs(ours & theirs):
                    yield (*pair, "value", source, other, value, its, run[0], ends[run[-1]])
            for spell in runs(ours) if source != other and value == its else ():
                for run in runs(set(spell) - theirs) if theirs & set(spell) else ():
                    kind = "start" if run[0] == spell[0] else "end"
                    yield (*pair, kind, source, other, value, its, run[0], ends[run[-1]])
