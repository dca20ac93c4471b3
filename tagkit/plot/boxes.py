"""Names in boxes, and the lines between them."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.text import Text

from tagkit.plot.canvas import WIDTH, lines_in

_BOX = {"boxstyle": "round,pad=0.25", "facecolor": "#eef4f8", "edgecolor": "#b5c7d3"}
_MIDDLE_OF = {"left": (0, 0.5), "right": (1, 0.5), "top": (0.5, 1), "bottom": (0.5, 0)}
_LETTER, _LINE, _BETWEEN_COLUMNS = 0.072, 0.145, 0.55  # inches

Side = tuple[Text, str]


def letters_across(columns: int) -> int:
    """How wide a name may be, if so many stand side by side."""
    return max(int((WIDTH / columns - _BETWEEN_COLUMNS) / _LETTER), 8)


def box_height(name: str) -> float:
    """In inches, with the gap to the next."""
    return _LINE * lines_in(name) + 0.13


def blank(axes: Axes, across: tuple[float, float], down: float) -> Axes:
    axes.set(xlim=across, ylim=(down, 0))
    axes.set_axis_off()
    return axes


def box(axes: Axes, x: float, y: float, name: str, align: str) -> Text:
    return axes.text(x, y, name, ha=align, va="center", fontsize=8.5, bbox=_BOX, in_layout=False)


def arrow(axes: Axes, near: Side, far: Side, shade: str, *, forward: bool) -> None:
    """Join the sides of two boxes. The head is at the edge's value, whichever way it was walked."""
    # Many edges meet at the near box, so heads that point there stop short to stay apart.
    head, gap = ("-|>", 4) if forward else ("<|-", 4 if near[1] == "bottom" else 18)
    join(axes, near, far, arrowstyle=head, color=shade, shrinkA=gap)


def join(axes: Axes, near: Side, far: Side, **style: Any) -> None:
    axes.annotate(
        "",
        _MIDDLE_OF[far[1]],
        _MIDDLE_OF[near[1]],
        xycoords=far[0],
        textcoords=near[0],
        arrowprops={"arrowstyle": "-", "shrinkA": 4, "shrinkB": 4} | style,
        fontsize=8,
        zorder=1,
        in_layout=False,
    )
