"""Dates as people write them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4})"
_CLOCK = r"(?:(?:T|,? (?:at )?)(?P<clock>\d\d?:\d\d(?::\d\d)?)(?:Z| UTC)?)?"
_UNIT = r"(?P<unit>day|month|year)"
# The first that fits a place in the text is taken.
_SPELLINGS = [
    re.compile(rf"(?<!\w){spelling}(?!\w)", re.IGNORECASE)
    for spelling in (
        rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?){_CLOCK}",
        r"(?P<unclear>\d\d?[-/.]\d\d?[-/.]\d{2,4})",
        rf"{_DAY}[ -](?:of )?{_MONTH},?[ -]{_YEAR}{_CLOCK}",
        rf"{_MONTH} (?:the )?{_DAY}(?:, ?| ){_YEAR}{_CLOCK}",
        rf"{_MONTH}(?:, ?| of | )(?:(?:in )?the year (?:of )?)?{_YEAR}",
        rf"{_YEAR}-(?P<month>\d\d?)",
        rf"q(?P<quarter>[1-4]),? (?:of )?{_YEAR}",
        rf"{_YEAR}[ -]?q(?P<quarter>[1-4])",
        r"(?P<decade>\d{3}0)'?s",
        r"(?P<century>\d\d?)(?:st|nd|rd|th)[ -]century",
        r"(?P<year>\d{1,4}) ?(?P<era>bce?|ad|ce)",
        _YEAR,
        r"(?:(?<=\bin )|(?<=\byear )|(?<=\bbefore )|(?<=\bafter ))(?P<year>\d{1,3})",
    )
]
_RELATIVE = re.compile(
    rf"\b(?:today|yesterday|this {_UNIT}|(?P<count>\d{{1,4}}) (?P<ago>day|month|year)s? ago"
    r"|(?<!the )(?<!s )last (?P<last>month|year)(?=\W*$|,))\b",
    re.IGNORECASE,
)
_CODES = {"year": "Y", "month": "M", "day": "D"}
_END = np.datetime64("10000")


class Period(NamedTuple):
    """`length` whole years, months, days, minutes or seconds, from `first` on."""

    first: np.datetime64
    length: int = 1

    @property
    def start(self) -> str:
        return _iso(self.first)

    @property
    def stop(self) -> str:
        return _iso(self.first + self.length)

    @property
    def last(self) -> str:
        return _iso(self.first + self.length - 1)

    def edge(self, *, last: bool) -> "Period":
        """Its first, or last, day."""
        return Period((self.first + self.length * last).astype("M8[D]") - int(last))


def periods(text: str, now: int) -> Iterator[tuple[int, int, Period | None]]:
    """Where each date starts and stops in a text, and its period if it has a clear one."""
    for match in _RELATIVE.finditer(text):
        unit = (match["unit"] or match["ago"] or match["last"] or "day").lower()
        back = int(match["count"] or bool(match["last"]) or match[0].lower() == "yesterday")
        yield *match.span(), Period(np.datetime64(now, "us").astype(f"M8[{_CODES[unit]}]") - back)
    for spelling in _SPELLINGS:
        if not re.search(r"\d", text):
            return
        while found := spelling.search(text):
            period = _period(found.groupdict())
            yield *found.span(), period if period and period.first + period.length < _END else None
            text = text[: found.start()] + "~" * len(found[0]) + text[found.end() :]


def _period(parts: dict[str, str]) -> Period | None:
    if "unclear" in parts:
        return None
    if "decade" in parts:
        return Period(np.datetime64(parts["decade"]), 10)
    if "century" in parts:
        return Period(np.datetime64(f"{int(parts['century']) * 100 - 99:04}"), 100)
    year = int(parts["year"])
    year = 1 - year if parts.get("era", "").lower().startswith("b") else year
    if "quarter" in parts:
        return Period(np.datetime64(f"{year:04}-{int(parts['quarter']) * 3 - 2:02}"), 3)
    text = f"{year:04}"
    if month := parts.get("month"):
        text += f"-{int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1:02}"
    if day := parts.get("day"):
        text += f"-{int(day):02}"
    if clock := parts.get("clock"):
        text += f"T{'0' * (clock[1] == ':')}{clock}"
    with suppress(ValueError):
        return Period(np.datetime64(text))
    return None


def _iso(instant: np.datetime64) -> str:
    return re.sub(r"^-(\d+)", lambda year: f"-{year[1]:0>4}", str(instant))
