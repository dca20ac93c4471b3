"""Dated extracts as their definition reads: keep every one, and look up the latest."""

from collections import defaultdict
from itertools import pairwise

from hypothesis import strategies as st

YEARS = range(2010, 2016)
ENTITIES = ("a", "b", "é")
# A property, an edge, and an edge that holds several values.
CELLS = {
    "p": [None, "x", "x", "x", "y"],
    "e": [None, "a", "a", "a", "z"],
    "m": [[], ["u"], ["u"], ["u", "v"], ["v", "w"]],
}


class Extracts:
    def __init__(self):
        self.columns = defaultdict(dict)

    def add(self, year, extract):
        for relation in extract.keys() - {"key"}:
            cells = zip(extract["key"], extract[relation], strict=True)
            self.columns[relation][year] = {
                (key, value)
                for key, cell in cells
                for value in (cell if isinstance(cell, list) else [cell])
                if value is not None
            }

    def facts(self, year):
        return {
            (key, relation, value)
            for relation, column in self.columns.items()
            if (dates := [date for date in column if date <= year])
            for key, value in column[max(dates)]
        }

    def spells(self):
        found = []
        for before, year in pairwise([YEARS[0] - 1, *YEARS]):
            for fact in self.facts(year) - self.facts(before):
                ends = [end for end in YEARS if end > year and fact not in self.facts(end)]
                found.append((*fact, year, min(ends, default=None)))
        return sorted(found, key=lambda spell: (*spell[:2], spell[3], spell[2]))


@st.composite
def deliveries(draw, most=6):
    """`(year, extract)` in any order, with repeated years, absent rows and absent columns."""
    random = draw(st.randoms(use_true_random=True))

    def extract():
        keys = [key for key in ENTITIES if key == "a" or random.random() < 0.7]
        names = [name for name in CELLS if random.random() < 0.8] or ["p"]
        return {"key": keys} | {name: [random.choice(CELLS[name]) for _ in keys] for name in names}

    return [(random.choice(YEARS), extract()) for _ in range(random.randint(2, most))]


def facts_of(table):
    return {
        (row["entity"], relation, value)
        for row in table.to_dicts()
        for relation, cell in row.items()
        if relation != "entity" and cell is not None
        for value in (cell if isinstance(cell, list) else [cell])
    }
