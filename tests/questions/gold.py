"""Answers worked out in plain Polars, from facts whose `start` and `end` are ISO 8601 text."""

import polars as pl

start, end = pl.col("start"), pl.col("end").fill_null("9999")


class Rows:
    """Some facts, and the column of theirs that answers. `end` is the last period held."""

    def __init__(self, facts, answer):
        self.facts, self.answer = facts, answer

    def where(self, *tests):
        return Rows(self.facts.filter(*tests), self.answer)

    def all(self):
        return set(self.facts[self.answer])

    def held(self, first, last=None):
        last = last or first
        return self.where(start.str.head(len(last)) <= last, end >= first)

    def began(self, first, last=None):
        return self.where(
            start.str.head(len(first)).is_between(pl.lit(first), pl.lit(last or first))
        )

    def ended(self, period):
        return self.where(end.str.starts_with(period))

    def first(self):
        return self.where(start == start.min())

    def latest(self):
        return self.where(start == start.max())

    def last(self):
        return self.where(end == end.max())

    def of(self, key):
        return self.where(pl.col(self.answer) == key)

    def without(self, key):
        return self.where(pl.col(self.answer) != key)

    def before(self, key):
        return self.without(key).where(start < self.of(key).facts["start"].min())

    def after(self, key):
        return self.without(key).where(start > self.of(key).facts["start"].max())

    def starts(self, digits=None):
        return {text[:digits] for text in self.facts["start"]}

    def ends(self, digits=None):
        return {text[:digits] for text in self.facts["end"].drop_nulls()}

    def count(self):
        return {str(len(self.all()))}

    def whether(self):
        return {"yes" if self.facts.height else "no"}


def sides(facts):
    """Two ways in: the values of an entity's relation, and the holders of a value."""
    return (
        lambda entity, relation: Rows(facts.filter(entity=entity, relation=relation), "value"),
        lambda relation, value: Rows(facts.filter(relation=relation, value=value), "entity"),
    )
