"""The figure that every picture is drawn on, and the look they share."""

from collections.abc import Iterable
from functools import cache
from io import BytesIO
from typing import Any, Self

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.text import Text

from tagkit._display.text import fitted, wrapped
from tagkit._query.captions import Names
from tagkit.errors import InputError
from tagkit.view import View

BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
COLORS = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", RED, "#6a4c93", "#8c6d31")
GREY, FAINT = "#666666", "#dddddd"
WIDTH, LINE, TEXT_LINE = 9.0, 0.27, 0.15  # inches
_TITLE_WIDTH, _ROW_WIDTH, _KEY_WIDTH = 76, 48, 30  # letters
_SCREEN_DPI = 96
# For scripts that Matplotlib's own font lacks. Those that are installed are used.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "WenQuanYi Zen Hei"),
    *("Arial Unicode MS", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
)


class Chart(Figure):
    """A Matplotlib figure that a notebook shows without pyplot or a backend."""

    @classmethod
    def titled(cls, title: str, height: float) -> Self:
        title = wrapped(title, _TITLE_WIDTH, 2)
        chart = cls(figsize=(WIDTH, height + 0.2 * title.count("\n")), layout="constrained")
        FigureCanvasAgg(chart)
        chart.suptitle(title, x=0.01, ha="left", fontsize=12, fontweight="bold")
        return chart

    @classmethod
    def empty(cls, title: str, why: str) -> Self:
        return cls.titled(title, 0.8).finished(why)

    def panel(self, *place: Any) -> Axes:
        """Axes with no box."""
        return plain(self.add_subplot(*place))

    def finished(self, *notes: str) -> Self:
        """Add the notes underneath, and see that no text is read as mathematics or TeX."""
        note = "\n".join(filter(None, notes))
        self.supxlabel(note, x=0.01, ha="left", fontsize=9, color=GREY)
        self.set_figheight(self.get_figheight() + TEXT_LINE * note.count("\n"))
        for text in self.findobj(Text):
            text.set(parse_math=False, usetex=False, family=[*text.get_fontfamily(), *_fallbacks()])
        return self

    @property
    def note(self) -> str:
        """The lines under the picture: its point in time, and what it leaves out."""
        return self.get_supxlabel()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = BytesIO()
        self.savefig(image, format="png", dpi=2 * _SCREEN_DPI)
        return image.getvalue(), {"width": round(self.get_figwidth() * _SCREEN_DPI)}

    def __repr__(self) -> str:
        return f"Chart({self.get_suptitle()!r})"


def plain(axes: Axes) -> Axes:
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(labelsize=9, left=False)
    axes.set_axisbelow(True)
    return axes


def without_labels(columns: list[str]) -> list[str]:
    """Some columns, but for the `_label` ones that `labels=True` puts beside others."""
    labels = {f"{name}_label" for name in columns}
    return [name for name in columns if name not in labels]


def color(number: int) -> str:
    return COLORS[number % len(COLORS)]


def lines_in(text: str) -> int:
    return text.count("\n") + 1


def legend(axes: Axes, entries: Iterable[tuple[str, str]], *, below: bool = False) -> None:
    """A key of names and colours, to the right of some axes or below them."""
    names, shades = [*zip(*entries, strict=True)] or [(), ()]
    if not names:
        return
    shown = list(fitted(dict(enumerate(names)), _KEY_WIDTH).values())
    corner, across = ((0, 0), key_columns(shown)) if below else ((1, 1), 1)
    patches = [Patch(color=shade) for shade in shades]
    axes.legend(
        patches,
        shown,
        loc="upper left",
        bbox_to_anchor=corner,
        ncols=across,
        frameon=False,
        fontsize=9,
    )


def key_columns(names: Iterable[str]) -> int:
    """How many of a key's entries fit side by side."""
    return 116 // (8 + min(max(map(len, names), default=0), _KEY_WIDTH))


def legend_height(names: Iterable[str]) -> float:
    """The inches that a key in one column needs."""
    return sum(TEXT_LINE * lines_in(wrapped(name, _KEY_WIDTH)) + 0.07 for name in names) + 0.2


class RowNames:
    """Names for the rows 0, 1, 2 and so on, from the top down: wrapped, but never made alike."""

    def __init__(self, names: Iterable[str], beside: Iterable[str] = ()) -> None:
        """`beside` is other text that a row must be high enough for."""
        names = list(names)
        shown = fitted({name: name for name in names}, _ROW_WIDTH)
        self._texts = [shown[name] for name in names]
        lines = max(map(lines_in, [*self._texts, *beside]))
        self.row = max(LINE, TEXT_LINE * lines + 0.07)
        self.height = self.row * len(self._texts)

    def write(self, axes: Axes) -> None:
        axes.set_yticks(range(len(self._texts)), self._texts)
        axes.set_ylim(len(self._texts) - 0.4, -0.6)
        axes.grid(axis="x", color=FAINT)


def names_in(view: View) -> Names:
    return Names(view._indexer.engine(), view._window)


def require_kind(name: str, given: object, *kinds: type) -> None:
    if not isinstance(given, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"{name} must be of type {wanted}; got {type(given).__name__}")


@cache
def _fallbacks() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _FALLBACK_FONTS if name in installed]
