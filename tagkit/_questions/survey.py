"""What the reader needs to know of a graph, as known at one instant."""

from collections import defaultdict
from functools import cached_property, lru_cache
from typing import NamedTuple

import polars as pl

from tagkit._engine import DIRECTIONS, Direction, Engine, Window
from tagkit._model.columns import ALWAYS, DAWN, OPEN
from tagkit._model.declarations import ALIAS, EXISTS, LABEL, PREFIX
from tagkit._model.iso import DAY
from tagkit._names import NAME_PART, NameIndex, standing_aliases
from tagkit._query.periods import precision
from tagkit._questions.english.names import Phrase, content
from tagkit._questions.english.words import name_words
from tagkit._questions.entities import Entities
from tagkit._questions.relations import Called, Relations

# The relations of taught wording, by whether it runs backwards and by the moment that it means.
WORDINGS = {
    (inverse, moment): "_".join(filter(None, ("inverse" * inverse, moment, ALIAS)))
    for inverse in (False, True)
    for moment in (None, "start", "end")
}

Role = tuple[str, Direction]

_LONGEST_NAME = 200
_SURVEYS_KEPT, _NAMED = 4, 20
_NAMING = ("entity", "relation", "value", "confidence")

entity, relation, value = pl.col("entity"), pl.col("relation"), pl.col("value")


class Traits(NamedTuple):
    """What a relation's facts are like.

    Attributes:
        brief: They are events, or last one period each.
        logged: They are events that were given no end: all open, and some repeated.
        unit: The precision of nearly all their starts, if they share one.
        two_sided: Subjects are seldom values, so a key shows which end it is.
        mirrored: Nearly all are also stated the other way round.
        edges: Some of their values are entities.
        naming: They are properties whose values tell many subjects apart, as names do.
        subject, value: The key at that end, if all have the same.
    """

    size: int
    brief: bool
    logged: bool
    unit: str | None
    two_sided: bool
    mirrored: bool
    edges: bool
    naming: bool
    subject: str | None
    value: str | None


class Survey:
    """A graph's names and relations.

    Args:
        engine: The graph.
        as_known: Nothing that it learned later is used.
    """

    def __init__(self, engine: Engine, as_known: int) -> None:
        self.engine, self.as_known = engine, as_known
        held = engine.holding(Window.ever(as_known), ordered=False)
        codes = held.codes("entity", "relation", "value", "edge", "valid_from", "valid_to", "event")
        facts = codes.filter(~self._describing(codes))
        links = facts.select("entity", "relation", "value").unique()
        self.traits = _traits(engine, facts, links)
        self._roles = _roles(engine, links)
        self._places = {key: place for place, key in enumerate(self._keys.to_list())}
        self.roles = lru_cache(maxsize=100_000)(self._roles_of)
        labels = engine.holding(Window.ever(as_known), LABEL).frame(*_NAMING)
        aliases = standing_aliases(engine, list(WORDINGS.values()), as_known).frame(*_NAMING)
        self._naming = pl.concat([labels, aliases]).unique(_NAMING[:3], maintain_order=True)
        naming = [name for name, traits in self.traits.items() if traits.naming]
        others = engine.holding(Window.ever(as_known), naming).frame("entity", "value").unique()
        self._other_names = others.filter(
            value.str.contains(r"\p{L}{2}"), value.str.len_chars() <= _LONGEST_NAME
        )
        self.learn(None)

    def learn(self, extra: pl.DataFrame | None) -> None:
        """Read the names anew, with some more rows about them."""
        naming = self._naming if extra is None else pl.concat([self._naming, extra.select(_NAMING)])
        naming = naming.filter(value.str.len_chars().is_between(1, _LONGEST_NAME))
        self.labels: dict[str, str] = dict(
            naming.filter(relation=LABEL).select("entity", "value").reverse().rows()
        )
        sizes = {name: traits.size for name, traits in self.traits.items()}
        self.relations = Relations(_relation_names(naming.sort(_NAMING), list(sizes)), sizes)
        about_words = entity.str.starts_with(PREFIX) | entity.str.starts_with(NAME_PART)
        called = naming.filter(relation.is_in([LABEL, ALIAS]), ~about_words)
        called = called.filter(~entity.is_in(list(sizes)) | entity.is_in(self._keys.implode()))
        called = pl.concat([called.select("entity", "value"), self._other_names])
        keys = pl.concat([self._keys, called["entity"]]).unique()
        keys = keys.filter(keys.str.len_chars() <= _LONGEST_NAME)
        self.names = pl.concat(
            [pl.DataFrame({"key": keys, "name": keys}), called.select(key="entity", name="value")]
        )
        self.entities = Entities(self.names, _name_parts(naming))
        self.__dict__.pop("nearest", None)

    @cached_property
    def nearest(self) -> NameIndex:
        return NameIndex(self.names)

    def relation_label(self, name: str) -> str:
        return self.labels.get(PREFIX + name) or self.labels.get(name, name)

    def links_of(self, key: str) -> dict[str, set[str]]:
        """The keys that share a fact with a key, each with the relations of those facts."""
        found = defaultdict(set)
        for direction, far in zip(DIRECTIONS, ("value", "entity"), strict=True):
            held = self.engine.touching(pl.Series([key]), direction, Window.ever(self.as_known))
            for other, name in self.engine.decode(held.codes(far, "relation").unique()).rows():
                if name in self.traits:
                    found[other].add(name)
        return found

    def counterparts(self, key: str, role: Role) -> list[str]:
        """The keys at the other end of a key's facts in one role."""
        probe = {"entity": key, "relation": role[0], "start": DAWN, "stop": OPEN}
        found = self.engine.lookup(pl.DataFrame(probe | {"known": self.as_known}), role[1])
        return sorted(found.frame("entity" if role[1] == "in" else "value").to_series().unique())

    @property
    def _keys(self) -> pl.Series:
        return self._roles["key"]

    def _roles_of(self, key: str) -> frozenset[Role]:
        """The relations of which a key is a subject (`out`) or a value (`in`)."""
        if (place := self._places.get(key)) is None:
            return frozenset()
        _, relations, inward = self._roles.row(place)
        return frozenset(zip(relations, ("in" if one else "out" for one in inward), strict=True))

    def _describing(self, codes: pl.DataFrame) -> pl.Series:
        """Which rows are about names and relations, and not about the world."""
        naming = self.engine.encode(pl.DataFrame({"relation": [LABEL, *WORDINGS.values()]}))
        subjects = codes["entity"].unique()
        declared = subjects.filter(self.engine.texts(subjects).str.starts_with(PREFIX))
        return codes.select(
            relation.is_in(naming["relation"].drop_nulls().implode())
            | entity.is_in(declared.implode())
        ).to_series()


def states_of_knowledge(engine: Engine, known: pl.Series) -> pl.Series:
    """A number for each instant, the same for those between which nothing was learned."""
    return engine.cached(_shelf)[0].search_sorted(known, "right")


def survey_of(engine: Engine, as_known: int) -> Survey:
    """The survey of an engine, made once for each state of its knowledge."""
    changes, made = engine.cached(_shelf)
    state = changes.search_sorted(as_known, "right")
    if (survey := made.get(state)) is None:
        if len(made) >= _SURVEYS_KEPT:
            made.clear()
        survey = made[state] = Survey(engine, as_known)
    return survey


def _shelf(engine: Engine) -> tuple[pl.Series, dict[int, Survey]]:
    return engine.rows().codes("knowable").to_series().unique().sort(), {}


def _traits(engine: Engine, facts: pl.DataFrame, links: pl.DataFrame) -> dict[str, Traits]:
    start, stop = pl.col("valid_from"), pl.col("valid_to")
    length = pl.when((stop < OPEN) & (start > ALWAYS)).then(stop - start)
    unit = pl.col("unit")
    longest = unit.cast(pl.String).replace_strict(
        {"year": 366 * DAY, "month": 31 * DAY, "day": DAY, "second": DAY}, return_dtype=pl.Int64
    )
    timed = (
        facts.lazy()
        .with_columns(unit=precision(start))
        .group_by("relation")
        .agg(
            size=pl.len(),
            edges=pl.col("edge").any(),
            brief=(pl.col("event") | (length <= longest).fill_null(False)).mean() > 0.9,
            open=(stop == OPEN).all(),
            restated=pl.struct("entity", "value", start).n_unique(),
            unit=pl.when((unit == "year").mean() > 0.95).then(pl.lit("year"))
            .when((unit == "day").mean() > 0.6, (unit != "second").all()).then(pl.lit("day")),
        )
    )  # fmt: skip
    reversed_links = links.select(entity="value", relation="relation", value="entity", back=True)
    linked = (
        links.lazy()
        .join(reversed_links.lazy(), ["entity", "relation", "value"], "left")
        .group_by("relation")
        .agg(
            pairs=pl.len(),
            mirrored=pl.col("back").is_not_null().mean() > 0.9,
            subjects=entity.n_unique(),
            values=value.n_unique(),
            ends=entity.append(value).n_unique(),
            entity=pl.when(entity.n_unique() == 1).then(entity.first()),
            value=pl.when(value.n_unique() == 1).then(value.first()),
        )
    )
    shared = pl.col("subjects") + pl.col("values") - pl.col("ends")
    traits = timed.join(linked, "relation").select(
        "relation",
        "size",
        "brief",
        logged=pl.col("open") & (pl.col("restated") > 1.05 * pl.col("pairs")),
        unit="unit",
        two_sided=shared <= 0.05 * pl.min_horizontal("subjects", "values"),
        mirrored="mirrored",
        edges="edges",
        naming=~pl.col("edges")
        & (pl.col("values") >= 0.95 * pl.col("pairs"))
        & (pl.col("subjects") >= _NAMED),
        entity="entity",
        value="value",
    )
    return {name: Traits(*rest) for name, *rest in engine.decode(traits.collect()).iter_rows()}


def _roles(engine: Engine, links: pl.DataFrame) -> pl.DataFrame:
    """`key`, with lists of its relations and of whether it is their value."""
    ends = pl.concat(
        links.select("relation", entity=end, inward=end == "value").unique()
        for end in ("entity", "value")
    )
    named = engine.decode(ends).filter(~pl.col("inward") | (relation != EXISTS))
    return named.group_by(key="entity").agg("relation", "inward").rechunk()


def _relation_names(naming: pl.DataFrame, relations: list[str]) -> list[Called]:
    ways = {name: way for way, name in WORDINGS.items()}
    rows = naming.with_columns(about=entity.str.strip_prefix(PREFIX)).filter(
        pl.col("about").is_in(relations), relation.is_in([LABEL, *ways])
    )
    return [Called(name, name) for name in sorted(relations)] + [
        Called(name, text, True, *ways[kind], 1 if confidence is None else confidence)
        if kind in ways and key != name
        else Called(name, text)
        for key, kind, text, confidence, name in rows.iter_rows()
    ]


def _name_parts(naming: pl.DataFrame) -> dict[Phrase, list[Phrase]]:
    rows = naming.filter(entity.str.starts_with(NAME_PART), relation == ALIAS)
    meant = name_words(rows["entity"].str.strip_prefix(NAME_PART))
    parts = defaultdict(list)
    for said, part in zip(name_words(rows["value"]), meant, strict=True):
        parts[content(said)].append(content(part))
    return parts
