"""Browsing a graph in a notebook."""

from typing import TYPE_CHECKING

from tagkit._engine import Relations
from tagkit._fronts.names import GraphNames
from tagkit._model.instants import Instant
from tagkit.errors import require_extra

if TYPE_CHECKING:
    from tagkit._explorer.widget import Explorer


class Exploring(GraphNames):
    """The explorer of a `Graph`."""

    def explore(
        self,
        entity: str | None = None,
        *,
        as_of: Instant | None = None,
        during: Instant | tuple[Instant, Instant] | None = None,
        as_known: Instant | None = None,
        relations: Relations = None,
        limit: int = 24,
    ) -> "Explorer":
        """Browse the graph in a notebook: an entity's network and facts, on both clocks.

        Click a node to open it, and an edge or a fact for its sources, evidence and versions.

        Args:
            entity: The key to start from. By default, the subject of the most edges.
            as_of: The instant to start at. By default the period of the entity's latest event; or
                else now; or, if its edges have all ended, the start of the last.
            during: A window to start in: a period such as `2019` or `"2019-07"`, or `(start, end)`.
            as_known: Start from what had been learned by then.
            relations: Only this relation, or these.
            limit: The most neighbours to draw, up to 200. The most linked are kept.

        Returns:
            A widget. Its `view`, `entity` and `selection` say what it shows, and `show` moves it.

        Raises:
            NotFoundError: No row names the entity, or a relation.
            InputError: An instant cannot be read, or both `as_of` and `during` are given.
            MissingExtraError: The `notebook` extra is not installed.

        >>> staff = tagkit.datasets.staff()
        >>> explorer = staff.explore("ann", as_of=2019)
        >>> explorer.view.as_of, explorer.selection["value"].to_list()
        ('2019-01-01', ['acme'])
        """
        require_extra("notebook", "anywidget", "the explorer")
        from tagkit._explorer.widget import Explorer

        explorer = Explorer(self, relations, limit)
        explorer.show(entity, as_of=as_of, during=during, as_known=as_known)
        return explorer
