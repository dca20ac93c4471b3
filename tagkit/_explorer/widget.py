"""The explorer's state, and what each of the browser's requests does to it."""

from importlib.resources import files
from threading import RLock
from typing import Any

import polars as pl
from anywidget import AnyWidget
from traitlets import Dict, Instance, Unicode

from tagkit._display.text import distinct
from tagkit._engine import Relations, Window
from tagkit._explorer.clocks import UNITS, Clocks, Position
from tagkit._explorer.focus import Focus, busiest
from tagkit._explorer.provenance import Pick, provenance
from tagkit._explorer.scene import Scene, seats_for
from tagkit._explorer.seats import Seats
from tagkit._fronts.names import GraphNames
from tagkit._model.instants import Instant, micros, spell
from tagkit._model.keys import fold_key
from tagkit._names import require_known
from tagkit._query.captions import Names
from tagkit._query.clocks import NOW, window_during
from tagkit._query.names import relation_names
from tagkit.errors import InputError, TagkitError, require_count
from tagkit.view import View

MOST_NEIGHBOURS = 200
_MATCHES, _MOST_RELATIONS = 8, 500


def _static(name: str) -> str:
    return (files("tagkit._explorer") / "static" / name).read_text("utf-8")


class Explorer(AnyWidget):  # type: ignore[misc,unused-ignore]
    """A widget that shows an entity's network and facts on two clocks. `Graph.explore` makes one.

    It reads the graph anew at each move, so it follows later writes.
    """

    _esm = _static("explorer.js")
    _css = _static("explorer.css")
    _renderer = Unicode(_static("cytoscape/cytoscape.esm.min.mjs")).tag(sync=True)
    _scene = Dict().tag(sync=True)
    _detail = Instance(dict, allow_none=True).tag(sync=True)

    def __init__(self, graph: GraphNames, relations: Relations, limit: int) -> None:
        require_count("limit", limit, 1, MOST_NEIGHBOURS)
        chosen = relation_names(relations)
        require_known(graph._indexer.engine(), relations=chosen)
        self._graph, self._relations, self._limit = graph, chosen, limit
        self._entity: str | None = None
        self._position, self._window = Position(), Position().window(graph._store.now())
        self._before: Window | None = None
        self._pick: Pick | None = None
        self._seats: Seats | None = None
        self._trail: list[str] = []
        # JupyterLab delivers the browser's requests on another thread than the cells'.
        self._lock = RLock()
        super().__init__()
        self.on_msg(self._answer)

    @property
    def entity(self) -> str | None:
        """The key of the entity in the middle; None if the graph is empty."""
        return self._entity

    @property
    def view(self) -> View:
        """The graph at the point, or in the window, that is shown."""
        return View(self._graph._indexer, self._window)

    @property
    def selection(self) -> pl.DataFrame:
        """The rows of `view.facts()` behind the clicked edge or fact, or else all the entity's.

        Nothing is capped here.
        """
        engine, window = self._graph._indexer.engine(), self._window
        if self._pick is not None:
            return self._pick.held(engine, window, self._relations).facts()
        return self._focus().held(window, self._relations).facts()

    def show(
        self,
        entity: str | None = None,
        *,
        as_of: Instant | None = None,
        during: Instant | tuple[Instant, Instant] | None = None,
        as_known: Instant | None = None,
    ) -> None:
        """Move the explorer from Python. What is left out stays as it is.

        Args:
            entity: The key to open.
            as_of: An instant to stand at, or `"now"`.
            during: A period such as `2019` or `"2019-07"`, or `(start, end)`.
            as_known: Show what had been learned by this instant, or by `"now"`.

        Raises:
            NotFoundError: No row names the entity.
            InputError: An instant cannot be read, or both `as_of` and `during` are given.

        >>> explorer = tagkit.datasets.staff().explore("ann")
        >>> explorer.show("acme", as_of=2019)
        >>> explorer.selection["entity"].sort().to_list()
        ['ann', 'bob']
        """
        with self._lock:
            position, is_first = self._placed(as_of, during, as_known), self._entity is None
            if entity is None and is_first:
                entity = self._busiest(position)
            if entity is not None:
                self._open(entity)
            self._move(position)
            if is_first and as_of is None and during is None:
                self._move(self._clocks().opening())
            if entity is not None:
                self._before = None
            self._draw()

    def __repr__(self) -> str:
        return f"Explorer({self._entity!r}, {self.view!r})"

    def _answer(self, _: object, request: dict[str, Any], buffers: object) -> None:
        """The browser sends its next request only once this one is answered."""
        reply: dict[str, Any] = {"to": request["from"]}
        try:
            with self._lock:
                if request["do"] == "find":
                    reply["matches"] = self._matches(*request["with"])
                elif request["do"] == "pick":
                    self._pick = Pick(*request["with"]) if request["with"] else None
                    self._draw_detail()
                else:
                    self._act(request["do"], request["with"])
                    self._draw()
        except TagkitError as error:
            reply["problem"] = str(error)
        finally:
            self.send(reply)

    def _act(self, action: str, arguments: list[Any]) -> None:
        match action, arguments:
            case "open", [key]:
                self._open(key)
            case "back", [] if self._trail:
                self._open(self._trail.pop())
                del self._trail[-1:]
            case "relation", [name]:
                self._relations, self._seats, self._pick = [name] if name else None, None, None
            case "type", [start, stop, known]:
                self._move(self._typed(start.strip() or NOW, stop.strip(), known.strip() or NOW))
            case "slide", [number]:
                self._move(self._clocks().slid(number))
            case "step", [way]:
                self._move(self._clocks().stepped(way))
            case "span", [span]:
                self._move(self._clocks().spanning(span))
            case "learn", [number]:
                self._move(self._clocks().learned(number))

    def _typed(self, start: str, stop: str, as_known: str) -> Position:
        """A new start alone moves a period, whose old end would stretch it or come before it."""
        span, old_stop = self._position.span, self._position.stop
        if span in UNITS and old_stop is not None and stop == spell(old_stop):
            position = self._placed(start, None, as_known)
            return position.period(position.window(self._graph._store.now()).start, span)
        return self._placed(None if stop else start, (start, stop) if stop else None, as_known)

    def _placed(
        self,
        as_of: Instant | None,
        during: Instant | tuple[Instant, Instant] | None,
        as_known: Instant | None,
    ) -> Position:
        position = self._position
        if as_of is not None and during is not None:
            raise InputError("pass as_of for an instant or during for a window, not both")
        if as_of is not None:
            position = position._replace(start=_instant(as_of, "as_of"), stop=None)
        if during is not None:
            ends = during if isinstance(during, tuple | list) else (during, None)
            if len(ends) != 2:
                raise InputError(f"during is a period or (start, end); got {during!r}")
            window = window_during(self._graph._store, ends[0], ends[1], None)
            position = position._replace(start=window.start, stop=window.stop)
        if as_known is not None:
            position = position._replace(as_known=_instant(as_known, "as_known"))
        return position

    def _busiest(self, position: Position) -> str | None:
        engine, now = self._graph._indexer.engine(), self._graph._store.now()
        window = position.window(now)
        window = Window.ever(window.as_known) if position.start is None else window
        return busiest(engine, window, self._relations) or busiest(engine, Window.ever(now), None)

    def _open(self, entity: str) -> None:
        engine, key = self._graph._indexer.engine(), fold_key(entity)
        require_known(engine, entities=key)
        if (key := Focus(engine, key, None).key) != self._entity:
            self._trail += [self._entity] if self._entity else []
            self._entity, self._before, self._seats = key, None, None
        self._pick = None

    def _move(self, position: Position) -> None:
        if position != self._position:
            self._position, self._before = position, self._window

    def _focus(self) -> Focus:
        return Focus(self._graph._indexer.engine(), self._entity or "", self._relations)

    def _clocks(self) -> Clocks:
        return Clocks(self._focus().rectangles, self._position, self._graph._store.now())

    def _matches(self, text: str) -> list[tuple[str, str]]:
        found = self._graph.find(text, limit=_MATCHES)
        return list(distinct(dict(found.select("entity", "label").rows())).items())

    def _draw(self) -> None:
        now = self._graph._store.now()
        focus, self._window = self._focus(), self._position.window(now)
        names = Names(focus.engine, self._window)
        # A write may have brought more neighbours than there are seats.
        seats = seats_for(focus, self._limit)
        if self._seats is None or self._seats.count < seats.count:
            self._seats = seats
        scene = Scene(focus, self._window, self._before).drawn(self._seats, self._limit)
        first = self._graph._store.manifest.first_wrote
        if first is None:
            scene["notes"] = ["The graph is empty."]
        elif self._window.as_known < first:
            scene["notes"] = [f"Nothing was known before the first write, at {spell(first)}."]
        self._scene = scene | {
            "clocks": Clocks(focus.rectangles, self._position, now).controls(),
            "relations": self._choices(focus, names),
            "chosen": self._relations or [],
            "back": bool(self._trail),
        }
        self._draw_detail()

    def _draw_detail(self) -> None:
        engine = self._graph._indexer.engine()
        if self._pick and not engine.is_entity(self._pick.entities).all():
            self._pick = None  # erased since it was picked
        names = Names(engine, self._window)
        self._detail = self._pick and provenance(self._pick, names, self._relations)

    def _choices(self, focus: Focus, names: Names) -> list[tuple[str, str]]:
        """The entity's commonest relations, and those chosen, with their labels."""
        whole = Focus(focus.engine, focus.key, None) if self._relations else focus
        ever = whole.rectangles.filter(Window.ever(self._window.as_known).meets())
        commonest = focus.engine.decode(
            ever.group_by("relation").len().top_k(_MOST_RELATIONS, by="len")
        )
        called = names.relations([*commonest["relation"], *(self._relations or ())])
        return sorted(called.items(), key=lambda choice: choice[1].casefold())


def _instant(given: Instant, name: str) -> int | None:
    return None if isinstance(given, str) and given == NOW else micros(given, name)
