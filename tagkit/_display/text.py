"""Names and instants as short text for a picture."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from os.path import commonprefix
from typing import TypeVar

from tagkit._model.columns import SECOND
from tagkit._model.instants import spell

Key = TypeVar("Key")

_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_BEFORE_A_DIFFERENCE = 4


def one_line(text: object) -> str:
    return _UNPRINTABLE.sub(" ", str(text)).strip()


def short(text: object, longest: int) -> str:
    """Text on one line. A long one loses its middle, since keys tend to differ at their ends."""
    line, tail = one_line(text), longest // 3
    return line if len(line) <= longest else f"{line[: longest - tail - 1]}…{line[-tail:]}"


def wrapped(text: object, width: int, lines: int = 3) -> str:
    """Text broken at spaces, `_`, `-` and `/`. It is cut only if it needs more than `lines`."""
    line = re.compile(rf" ?(.{{1,{width}}}(?:(?<=[_/-])|(?= )|$)|.{{{width}}})")
    longest = width * lines
    while len(parts := line.findall(short(text, longest))) > lines:
        longest -= 1
    return "\n".join(parts)


def fitted(names: Mapping[Key, str], width: int, lines: int = 3) -> dict[Key, str]:
    """Each name `wrapped`, and no two keys under the same text."""
    shown = {key: wrapped(name, width, lines) for key, name in names.items()}
    for keys in _alike(shown):
        shared = commonprefix([names[key] for key in keys])  # noqa: RUF071 - these are no paths
        if (start := len(shared) - _BEFORE_A_DIFFERENCE) > width // 2:
            for key in keys:
                around = f"{shared[: width // 2]}…{names[key][start:]}"
                shown[key] = wrapped(around, width, lines)
    while groups := _alike(shown):
        for number, key in enumerate(groups[0], 1):
            shown[key] += f" [{number}]"
    return shown


def distinct(labels: Mapping[str, str]) -> dict[str, str]:
    """Each key's label, with the key after it if another has the same one."""
    uses = Counter(map(one_line, labels.values()))
    return {
        key: label if uses[one_line(label)] == 1 or label == key else f"{label} ({key})"
        for key, label in labels.items()
    }


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def part(shown: int, total: int, what: str, which: str) -> str:
    """A note that only some things are shown, or nothing if all are."""
    return f"Showing {shown:,} of {total:,} {what}: {which}." if shown < total else ""


def moment(micros: int, *, exact: bool = False) -> str:
    """An instant for a caption: to the second, unless it must be told from a close one."""
    return spell(micros if exact else micros - micros % SECOND).replace("T", " ").removesuffix("Z")


def _alike(shown: Mapping[Key, str]) -> list[list[Key]]:
    keys = defaultdict(list)
    for key, text in shown.items():
        keys[one_line(text)].append(key)
    return [group for group in keys.values() if len(group) > 1]
