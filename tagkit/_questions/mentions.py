"""Cutting a question into names, dates and other words."""

from typing import NamedTuple

from tagkit._questions.english import classes, forms
from tagkit._questions.english.times import Period, periods
from tagkit._questions.english.words import Sentence, Word
from tagkit._questions.entities import Entities, Match
from tagkit._questions.relations import Relations

NAME, DATE = "@", "#"

_KEPT, _MARGIN, _LONGEST_NAME = 4, 1.6, 30
_GRAMMAR = classes.FUNCTION_WORDS | classes.CUES
# Other words of grammar may begin a name: "first lady", "other costs".
_NO_OPENING = classes.AUXILIARIES | classes.PREPOSITIONS | classes.ASKING | classes.JOINERS | {","}
_NAMED, _DATED, _WORDED, _SPLIT, _UNKNOWN = 0.1, 0.05, 0.3, 1.1, 3.0


class Piece(NamedTuple):
    """The words from `first` to `stop`: a `NAME` with any matches, a `DATE`, or one word."""

    cost: float
    first: int
    stop: int
    text: str
    matches: tuple[Match, ...] = ()
    period: Period | None = None


class Cut(NamedTuple):
    """One way to cut a sentence. The cost of a name is that of its best match."""

    cost: float
    pieces: tuple[Piece, ...]


def cuts(sentence: Sentence, entities: Entities, relations: Relations, now: int) -> list[Cut]:
    """The few likeliest cuts, best first."""
    words = sentence.words
    dates = _dates(sentence, now)
    names = _names(sentence, entities, dates)
    starting = [[_word(words, place, relations)] for place in range(len(words))]
    for date in dates:
        starting[date.first] = [date]
    for piece in (*names, *_unknown_names(words, starting)):
        # A part of a name is not a name of its own: "the Bank of Japan" does not speak of Japan.
        within = any(_holds(name, piece) and name.cost < 0.55 for name in names)
        starting[piece.first].append(piece._replace(cost=piece.cost + _SPLIT) if within else piece)
    reached: list[list[Cut]] = [[Cut(0, ())], *([] for _ in words)]
    for place, pieces in enumerate(starting):
        so_far = _best(reached[place])
        for piece in pieces:
            reached[piece.stop] += [
                Cut(cut.cost + piece.cost, (*cut.pieces, piece)) for cut in so_far
            ]
    return _best(reached[-1])


def _best(found: list[Cut]) -> list[Cut]:
    if len(found) < 2:
        return found
    found.sort(key=lambda cut: cut.cost)
    return [cut for cut in found[:_KEPT] if cut.cost < found[0].cost + _MARGIN]


def _holds(outer: Piece, inner: Piece) -> bool:
    longer = outer.stop - outer.first > inner.stop - inner.first
    return longer and outer.first <= inner.first and inner.stop <= outer.stop


def _word(words: list[Word], place: int, relations: Relations) -> Piece:
    word = words[place]
    if word.text in _GRAMMAR:
        cost = _SPLIT if word.capital and len(word.text) > 1 else 0
    elif relations.knows(word.text):
        cost = _WORDED * (1 + word.capital)
    else:
        cost = _UNKNOWN + 1 if word.capital or not forms.entries(word.text) else 3 * _WORDED
    return Piece(cost, place, place + 1, word.text)


def _dates(sentence: Sentence, now: int) -> list[Piece]:
    found = []
    for start, stop, period in periods(sentence.text, now):
        inside = [place for place, word in enumerate(sentence.words) if start <= word.start < stop]
        if inside:
            found.append(Piece(_DATED, inside[0], inside[-1] + 1, DATE, period=period))
    return found


def _names(sentence: Sentence, entities: Entities, dates: list[Piece]) -> list[Piece]:
    words = sentence.words
    said = tuple((word.text, word.capital) for word in words)
    inside = {place for date in dates for place in range(date.first + 1, date.stop)}
    has_capitals = any(word.capital for word in words)
    found = []
    for first, word in enumerate(words):
        if first in inside or (word.text in _NO_OPENING and not word.capital):
            continue
        # A proper name that is there in full leaves no doubt about any part of it.
        least = _exact_stop(words, first, entities) if word.capital else first + 1
        inside.update(range(first, least))
        for stop in range(least, min(first + _LONGEST_NAME, len(words)) + 1):
            last = words[stop - 1]
            if (last.text in classes.JOINERS or last.text == ",") and not last.capital:
                continue
            if not entities.may_continue(said[first:stop]) and stop > least:
                break
            if matches := entities.matches(said[first:stop]):
                doubt = _doubt(words[first:stop], has_capitals)
                if kept := tuple(one for one in matches if doubt <= _WORDED or not one.partial):
                    found.append(Piece(_NAMED + kept[0].cost + doubt, first, stop, NAME, kept))
    return found


def _exact_stop(words: list[Word], first: int, entities: Entities) -> int:
    """Where the longest name stops that is spelt out from a word on, or else that word."""
    spelt, found, has_comma = words[first].text, first + 1, False
    for place in range(first + 1, min(first + _LONGEST_NAME, len(words))):
        if words[place].text != ",":
            spelt += " " + words[place].text
            is_whole = any(not has_comma or "," in one.name for one in entities.exactly(spelt))
            if is_whole and (words[place].capital or not words[place].text.isalpha()):
                found = place + 1
        else:
            has_comma = True
    return found


def _doubt(span: list[Word], has_capitals: bool) -> float:
    """Ordinary words in lower case are more often meant as words than as a name."""
    if any(word.capital for word in span):
        return 0
    if all(word.text in _GRAMMAR for word in span):
        return _SPLIT
    if all(forms.entries(word.text) or word.text in _GRAMMAR for word in span):
        return _WORDED * (1 + has_capitals)
    return 0


def _unknown_names(words: list[Word], starting: list[list[Piece]]) -> list[Piece]:
    """Each run of words that looks like a name, whether or not the graph has it."""
    found, first = [], None
    for place in range(len(words) + 1):
        piece = starting[place][0] if place < len(words) else None
        named = piece and piece.text != DATE and (words[place].capital or piece.cost > _UNKNOWN)
        if named and first is None:
            first = place
        elif not named and first is not None:
            found.append(Piece(_UNKNOWN, first, place, NAME))
            first = None
    return found
