"""Sources that disagree, and things with several names."""

from copy import copy
from typing import Self

import polars as pl

from tagkit._engine import Relations
from tagkit._fronts.base import GraphBase
from tagkit._model.instants import Instant
from tagkit._query.clocks import known_instant
from tagkit._query.disagreements import disagreements
from tagkit._query.lens import Preference, Sources, lens_of
from tagkit._query.names import known_relations
from tagkit.errors import require_choice, warn


class Lenses(GraphBase):
    """Other readings of a `Graph`'s log."""

    def using(
        self,
        *,
        sources: Sources | None = None,
        prefer: Preference | None = None,
        same_as: bool = False,
        as_known: Instant | None = None,
    ) -> Self:
        """A lens: the same log under the same rules, with sources chosen or ranked, or keys joined.

        Args:
            sources: Keep only these sources' rows. Declarations, labels and aliases always count.
            prefer: Sources from the most trusted down. An inner list is one rank, and `...` stands
                for the rest, which are last by default. A weak source fills gaps, and cannot
                correct a trusted one or revive what that has ended.
            same_as: Read keys that `same_as` has linked as one entity, under the chain's last key.
            as_known: Use the links that were known then. Now by default, fixed at this call.

        Returns:
            A graph with every read and no write. It follows later writes and erasures.

        Raises:
            NotFoundError: No row has one of the sources.
            InputError: The links fork, or go round in a cycle.

        >>> staff = tagkit.datasets.staff()
        >>> _ = staff.add({"entity": "bob", "relation": "city", "value": "Rome", "at": 2020},
        ...               edge=False, source="gossip")
        >>> staff.at().resolve("bob", "city").values
        ['Rome']
        >>> staff.using(prefer=["hr"]).at().resolve("bob", "city").values
        ['Oslo']
        """
        require_choice("same_as", same_as, (False, True))
        if as_known is not None and not same_as:
            warn("as_known= only dates the links of same_as=True. Pass it to the reads instead.")
        now = self._store.now()
        links_known = min(known_instant(self._store, as_known), now) if same_as else None
        lens = copy(self)
        lens._indexer = lens_of(self._indexer, sources, prefer, links_known)
        return lens

    def disagreements(
        self, relations: Relations = None, *, as_known: Instant | None = None, labels: bool = False
    ) -> pl.DataFrame:
        """Where two sources, each resolved alone, differ. A source's silence is no disagreement.

        Args:
            relations: Only this relation, or these.
            as_known: Use what was known then.
            labels: Add a `_label` column for the entity, the relation and both values.

        Returns:
            `entity, relation, kind, source, other_source, value, other_value, start, end`. From
            `start` to `end` the two give a one-valued pair different values (the `kind` is
            `value`), or `source` holds a value that the other starts later (`start`) or has
            ended (`end`).

        >>> staff = tagkit.datasets.staff()
        >>> _ = staff.end("bob", "works_at", "acme", 2022, source="audit")
        >>> staff.disagreements().select("kind", "source", pl.col("start").dt.year()).rows()
        [('end', 'hr', 2022)]
        """
        known, engine = known_instant(self._store, as_known), self._indexer.engine()
        found = disagreements(engine, known_relations(engine, relations), known)
        keys = ("entity", "relation", "value", "other_value")
        return self._labelled(found, known, *keys) if labels else found
