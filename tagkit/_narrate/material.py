"""What there is to write about in a window: named entities and the facts that hold of them."""

import polars as pl

from tagkit._engine import Selection, Window
from tagkit._model.columns import INSTANT, shown_start
from tagkit._model.declarations import EXISTS, LABEL
from tagkit._network.snapshot import Snapshot

LONGEST_TEXT = 240
FACT = ("entity", "relation", "value", "edge")
# A label is in the names already, and that an entity exists goes without saying.
is_trivial = pl.col("relation").is_in([LABEL, EXISTS])


class Material:
    """The entities of which something holds, and their facts, as text.

    Attributes:
        entities: `entity, name`, in key order.
        held: `FACT`, `id`, `row` and `rectangle` for every row that holds and names only visible
            entities.
        facts: the first of those for each value of a pair, and more columns. `subject` and
            `object` are its ends as they are shown, perhaps `shortened`. `count` is 1, or if it is
            an `event`, how often it happened. `first` and `last` are its rows' earliest and latest
            starts. A lasting fact has `began` and `ended` where those are inside the window.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, engine, window = snapshot, snapshot.engine, snapshot.window
        keys = pl.concat([snapshot.keys, snapshot.bystanders]).sort()
        entities = pl.DataFrame({"entity": keys, "name": engine.labels(window, keys)})
        self.entities = entities.with_columns(short(pl.col("name")))
        shown = engine.encode(keys.to_frame()).to_series().implode()
        held = engine.holding(window).shown(window).filter(pl.col("entity").is_in(shown))
        coded = held.codes(*FACT, "id", "row", "rectangle", "at", "valid_to", "event")
        self.held = engine.decode(coded.drop("at", "valid_to", "event"))
        facts = with_ends(engine.decode(_facts(coded, window)), entities, "name")
        subject, target = pl.col("name"), pl.coalesce("far_name", "value")
        self.facts = facts.with_columns(
            subject=short(subject),
            object=short(target),
            shortened=_is_long(subject) | _is_long(target),
        ).drop("name", "far_name")

    def rows(self, ids: pl.Series) -> Selection:
        """The rows with some of the ids in `held`, in that order."""
        cited = ids.to_frame("id").join(self.held, "id", maintain_order="left")
        engine, window = self.snapshot.engine, self.snapshot.window
        return engine.numbered_rectangles(cited["rectangle"], window.as_known)


def _facts(held: pl.DataFrame, window: Window) -> pl.DataFrame:
    facts = held.group_by(FACT, maintain_order=True).agg(
        pl.first("id", "row", "rectangle"),
        pl.all("event"),
        count=pl.sum("event") + ~pl.all("event"),
        first=pl.min("at"),
        last=pl.max("at"),
        ended=pl.max("valid_to"),
    )
    starts = (shown_start(pl.col(name)) for name in ("first", "last"))
    lasting = ~pl.col("event")
    return facts.with_columns(
        *starts,
        began=pl.when(lasting, pl.col("first") > window.start).then("first").cast(INSTANT),
        ended=pl.when(lasting, pl.col("ended") < window.stop).then("ended").cast(INSTANT),
    )


def with_ends(facts: pl.DataFrame, entities: pl.DataFrame, column: str) -> pl.DataFrame:
    """Add a column of `entities` for each fact's subject and, as `far_…`, for an edge's target."""
    near = entities.select("entity", column)
    far = entities.select(pl.col(column).alias(f"far_{column}"), value="entity", edge=True)
    facts = facts.join(near, "entity", "left", maintain_order="left")
    return facts.join(far, ["value", "edge"], "left", maintain_order="left")


def degrees(facts: pl.DataFrame, entities: pl.DataFrame) -> pl.DataFrame:
    """Add to each entity the number of edges among `facts` that touch it. Each event counts."""
    edges = facts.filter("edge")
    ends = pl.concat(edges.select("count", entity=end) for end in ("entity", "value"))
    counts = ends.group_by("entity").agg(degree=pl.sum("count"))
    counted = entities.join(counts, "entity", "left", maintain_order="left")
    return counted.with_columns(pl.col("degree").fill_null(0))


def by_salience(facts: pl.DataFrame, entities: pl.DataFrame) -> pl.DataFrame:
    """Frequent facts, and those between entities of high `degree`, first. Subjects take turns."""
    reach = pl.col("degree") + pl.col("far_degree").fill_null(0)
    ranked = with_ends(facts, entities, "degree").sort(
        is_trivial, "count", reach, descending=[False, True, True], maintain_order=True
    )
    turn = pl.int_range(pl.len()).over("entity")
    return ranked.sort(is_trivial, turn, maintain_order=True).drop("degree", "far_degree")


def sentence() -> pl.Expr:
    """A row of `Material.facts` as it is quoted to a reader, on one line."""
    first, last = day("first"), day("last")
    days = pl.when(first == last).then("on " + first).otherwise("from " + first + " to " + last)
    when = (
        pl.when(pl.col("count") > 1)
        .then(pl.concat_str(pl.format("{} times", "count"), days, separator=" ", ignore_nulls=True))
        .when("event")
        .then(days)
    )
    bounds = "from " + day("began"), "until " + day("ended")
    parts = "subject", spoken("relation"), "object", when, *bounds
    return one_line(pl.concat_str(parts, separator=" ", ignore_nulls=True)) + "."


def one_line(text: pl.Expr) -> pl.Expr:
    """A value must not be able to pass for another line of an answer."""
    return text.str.replace_all(r"\s+", " ")


def spoken(relation: str) -> pl.Expr:
    return short(pl.col(relation)).str.replace_all("_", " ")


def day(instant: str) -> pl.Expr:
    return pl.col(instant).dt.to_string("%Y-%m-%d")


def short(text: pl.Expr) -> pl.Expr:
    return pl.when(_is_long(text)).then(text.str.head(LONGEST_TEXT) + "…").otherwise(text)


def _is_long(text: pl.Expr) -> pl.Expr:
    return text.str.len_chars() > LONGEST_TEXT
