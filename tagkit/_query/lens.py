"""A graph's log, read through a choice of sources and links."""

from collections.abc import Iterable
from types import EllipsisType
from typing import Any, TypeAlias

from xxhash import xxh64_hexdigest

from tagkit._engine import Choice, Engine
from tagkit._model.keys import one_or_several
from tagkit._storage.indexer import Indexer
from tagkit.errors import InputError, NotFoundError, listed

Sources: TypeAlias = str | Iterable[str]
Preference: TypeAlias = str | Iterable[Sources | EllipsisType]


class Lens(Indexer):
    """Serves the engine of some chosen rows, and follows every write to the plain graph.

    Attributes:
        links_known: the instant whose `same_as` links join keys; None if none do.
    """

    def __init__(self, plain: Indexer, choice: Choice, links_known: int | None) -> None:
        super().__init__(plain.store)
        self.plain, self.choice, self.links_known = plain, choice, links_known
        self._seen: tuple[Engine, Engine] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Lens, (self.plain, self.choice, self.links_known)

    def engine(self) -> Engine:
        plain, seen = self.plain.engine(), self._seen
        if seen is None or seen[0] is not plain:
            self._seen = None
            seen = self._seen = plain, plain.through(self.choice, self.links_known)
        return seen[1]

    def describe(self) -> dict[str, str]:
        """The options of `Graph.using` that are in force."""
        sources, ranks, other_rank = self.choice
        tiers = [[name for name, rank in ranks if rank == place] for place in range(len(ranks) + 1)]
        prefer: list[object] = [tier[0] if len(tier) == 1 else tier or None for tier in tiers]
        if ranks and any(prefer[other_rank:]):
            prefer[other_rank] = [*tiers[other_rank], ...] if tiers[other_rank] else ...
        options = {
            "sources": sources and list(sources),
            "prefer": [tier for tier in prefer if tier],
            "same_as": self.links_known is not None,
        }
        return {name: _spelled(option) for name, option in options.items() if option}


def lens_name(indexer: Indexer) -> str:
    """A name that lenses share if they read the same rows; empty for the plain graph."""
    if not isinstance(indexer, Lens):
        return ""
    return xxh64_hexdigest(repr((indexer.choice, indexer.engine().links.rows())).encode())


def lens_of(
    indexer: Indexer, sources: Sources | None, prefer: Preference | None, links_known: int | None
) -> Lens:
    """A lens with some options, and the others as the indexer has them if it is one itself."""
    lens = indexer if isinstance(indexer, Lens) else Lens(indexer, Choice(), None)
    choice, named = lens.choice, []
    if sources is not None:
        if not (named := _names(sources, "sources")):
            raise InputError("sources names no source: pass None to keep them all")
        kept = set(named).intersection(named if choice.sources is None else choice.sources)
        choice = choice._replace(sources=tuple(sorted(kept)))
    if prefer is not None:
        ranks, other_rank = _ranks(prefer)
        choice = choice._replace(ranks=tuple(sorted(ranks.items())), other_rank=other_rank)
        named += ranks
    if named:
        _require_sources(lens.plain.engine(), named)
    lens = Lens(lens.plain, choice, lens.links_known if links_known is None else links_known)
    # Built now, so that a fork or a cycle is an error where the lens is asked for.
    lens.engine()
    return lens


def _spelled(option: object) -> str:
    if isinstance(option, list):
        return f"[{', '.join(map(_spelled, option))}]"
    return "..." if option is ... else repr(option)


def _names(given: object, argument: str) -> list[str]:
    names = one_or_several(given)
    if wrong := [name for name in names if not isinstance(name, str)]:
        raise InputError(f"{argument} takes the names of sources; got {wrong[0]!r}")
    return list(map(str, names))


def _ranks(prefer: Preference) -> tuple[dict[str, int], int]:
    """The rank of each source that is named, and that of the rest."""
    if isinstance(prefer, set | frozenset) or not isinstance(prefer, Iterable):
        raise InputError(
            f"prefer must be a list, from the most trusted source down; got {prefer!r}"
        )
    ranks: dict[Any, int] = {}
    tiers = map(one_or_several, one_or_several(prefer))
    for rank, tier in enumerate(filter(None, tiers)):
        rest = [name for name in tier if name is ...]
        for name in (*_names([name for name in tier if name is not ...], "prefer"), *rest):
            if name in ranks:
                raise InputError(f"prefer lists {'...' if name is ... else repr(name)} twice")
            ranks[name] = rank
    other_rank = ranks.pop(..., max(ranks.values(), default=-1) + 1)
    return ranks, other_rank


def _require_sources(engine: Engine, named: list[str]) -> None:
    sources = engine.cached(_sources)
    if unknown := sorted(set(named).difference(sources)):
        raise NotFoundError(f"no row has the source {listed(unknown)}: there are {listed(sources)}")


def _sources(engine: Engine) -> list[str]:
    return engine.rows().codes("source").to_series().unique().sort().to_list()
