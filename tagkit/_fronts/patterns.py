"""Matching patterns of several edges."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Literal, overload

import polars as pl

from tagkit._fronts.base import GraphBase, ViewBase
from tagkit._model.instants import Instant
from tagkit._model.window import Window
from tagkit._patterns import ANYTIME, Request, match, timing_of
from tagkit._query.clocks import known_instant

Timing = Literal["together", "ordered"]
Values = Mapping[str, object] | None


class ViewPatterns(ViewBase):
    """The pattern matching of a `View`."""

    @overload
    def match(
        self,
        pattern: str,
        *,
        bind: Values = None,
        params: Values = None,
        limit: int | None = None,
        count: Literal[False] = False,
        labels: bool = False,
    ) -> pl.DataFrame: ...

    @overload
    def match(
        self,
        pattern: str,
        *,
        bind: Values = None,
        params: Values = None,
        limit: int | None = None,
        count: Literal[True],
        labels: bool = False,
    ) -> int: ...

    def match(
        self,
        pattern: str,
        *,
        bind: Values = None,
        params: Values = None,
        limit: int | None = None,
        count: bool = False,
        labels: bool = False,
    ) -> pl.DataFrame | int:
        """Find a pattern among the edges that hold in this view with both ends visible.

        Args:
            pattern: In the notation of Cypher and GQL, such as
                `(x {party: 'Democrat'})-[:chairs|member_of]->(c), NOT (c)-[:part_of*1..4]->()`.
                Different names take different entities.
            bind: A key, or a list of keys, for some of the named nodes.
            params: The value of each `$name` in the pattern. A list stands for any of its values.
            limit: Only the first so many rows, without building the rest.
            count: Return the number of rows, without building them.
            labels: Add `<name>_label` beside each node.

        Returns:
            Distinct rows, sorted: the key of each named node, then the `id` of each named edge.

        Raises:
            InputError: The pattern cannot be read, or its result would not fit in memory.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).match("(x)-[:works_at]->(c)<-[:works_at]-(y)", bind={"x": "ann"}).rows()
        [('ann', 'acme', 'bob')]
        """
        request = Request(pattern, bind, params, limit, count, labels)
        return match(self._indexer.engine(), self._window, ANYTIME, request)


class GraphPatterns(GraphBase):
    """The pattern matching of a `Graph`."""

    @overload
    def match(
        self,
        pattern: str,
        *,
        timing: Timing = "together",
        within: timedelta | str | None = None,
        as_known: Instant | None = None,
        bind: Values = None,
        params: Values = None,
        limit: int | None = None,
        count: Literal[False] = False,
        labels: bool = False,
    ) -> pl.DataFrame: ...

    @overload
    def match(
        self,
        pattern: str,
        *,
        timing: Timing = "together",
        within: timedelta | str | None = None,
        as_known: Instant | None = None,
        bind: Values = None,
        params: Values = None,
        limit: int | None = None,
        count: Literal[True],
        labels: bool = False,
    ) -> int: ...

    def match(
        self,
        pattern: str,
        *,
        timing: Timing = "together",
        within: timedelta | str | None = None,
        as_known: Instant | None = None,
        bind: Values = None,
        params: Values = None,
        limit: int | None = None,
        count: bool = False,
        labels: bool = False,
    ) -> pl.DataFrame | int:
        """Find a pattern across all of valid time, and say when it matched.

        Args:
            pattern: As for `View.match`.
            timing: `"together"`: the edges all hold at once, and a row is a longest stretch in
                which they do. `"ordered"`: they begin in the order written, each strictly after
                the last, and a row has the first and the last beginning.
            within: For `"ordered"`, the most time from the first beginning to the last, as a
                timedelta or a span such as `"30d"` or `"1y6mo"`. What follows `NOT` must not hold
                in all that time.
            as_known: Read what was known then. By default, now.
            bind: A key, or a list of keys, for some of the named nodes.
            params: The value of each `$name` in the pattern. A list stands for any of its values.
            limit: Only the first so many rows, without building the rest.
            count: Return the number of rows, without building them.
            labels: Add `<name>_label` beside each node.

        Returns:
            The columns of `View.match`, then `start` and `end`, which are null where open.

        Raises:
            InputError: The pattern cannot be read, or its result would not fit in memory.

        >>> staff = tagkit.datasets.staff()
        >>> met = staff.match("(x)-[:works_at]->()<-[:works_at]-(y)", bind={"x": "ann"})
        >>> met.select("y", pl.col("start", "end").dt.year()).rows()
        [('bob', 2018, 2021)]
        >>> moved = staff.match("(old)<-[:works_at]-(x)-[:works_at]->(new)", timing="ordered")
        >>> moved.select("x", "old", "new").rows()
        [('ann', 'acme', 'globex')]
        """
        request = Request(pattern, bind, params, limit, count, labels)
        chosen, window = (
            timing_of(timing, within),
            Window.ever(known_instant(self._store, as_known)),
        )
        return match(self._indexer.engine(), window, chosen, request)
