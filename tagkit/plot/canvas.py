"""The figure that every picture is drawn on, and the look they share."""

import re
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

from tagkit.errors import InputError

BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
COLORS = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", RED, "#6a4c93", "#8c6d31")
GREY, FAINT = "#666666", "#dddddd"
WIDTH, LINE = 9.0, 0.27  # inches
_SCREEN_DPI = 96
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
# For scripts that Matplotlib's own font lacks. Those that are installed are used.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "WenQuanYi Zen Hei"),
    *("Arial Unicode MS", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
)


class Chart(Figure):
    """A Matplotlib figure that a notebook shows without pyplot or a backend."""

    @classmethod
    def titled(cls, title: str, height: float) -> Self:
        chart = cls(figsize=(WIDTH, height), layout="constrained")
        FigureCanvasAgg(chart)
        chart.suptitle(title, x=0.01, ha="left", fontsize=12, fontweight="bold")
        return chart

    @classmethod
    def empty(cls, title: str, why: str) -> Self:
        return cls.titled(title, 0.8).finished(why)

    def panel(self, *place: Any) -> Axes:
        """Axes with no box."""
        axes: Axes = self.add_subplot(*place)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(labelsize=9, left=False)
        axes.set_axisbelow(True)
        return axes

    def finished(self, *notes: str) -> Self:
        """Add the notes underneath, and see that no text is read as mathematics or TeX."""
        self.supxlabel("\n".join(filter(None, notes)), x=0.01, ha="left", fontsize=9, color=GREY)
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


def short(text: object, longest: int = 32) -> str:
    """Text on one line. A long one loses its middle, since keys tend to differ at their ends."""
    line = _UNPRINTABLE.sub(" ", str(text)).strip()
    tail = longest // 3
    return line if len(line) <= longest else f"{line[: longest - tail - 1]}…{line[-tail:]}"


def part(shown: int, total: int, what: str, which: str) -> str:
    """A note that only some things are shown, or nothing if all are."""
    return f"Showing {shown:,} of {total:,} {what}: {which}." if shown < total else ""


def color(number: int) -> str:
    return COLORS[number % len(COLORS)]


def legend(axes: Axes, entries: Iterable[tuple[str, str]]) -> None:
    """A key of names and colours, to the right of some axes."""
    if patches := [Patch(color=shade, label=name) for name, shade in entries]:
        names = [str(patch.get_label()) for patch in patches]
        axes.legend(
            patches, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9
        )


def name_rows(axes: Axes, names: list[str]) -> None:
    """Put a name beside each of the rows 0, 1, 2 and so on, from the top down."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="x", color=FAINT)


def require_kind(name: str, given: object, *kinds: type) -> None:
    if not isinstance(given, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"{name} must be of type {wanted}; got {type(given).__name__}")


@cache
def _fallbacks() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _FALLBACK_FONTS if name in installed]
