"""Broader themes above those of the communities, each written from the themes below it.

The idea is RAPTOR's (Sarthi and others, 2024). The groups are the levels of the partition.
"""

from functools import partial

import polars as pl

from tagkit._narrate import prompts, replies, summaries, tokens
from tagkit._narrate.digests import hashed, table_name
from tagkit._narrate.generations import Archive
from tagkit._narrate.material import Material, one_line
from tagkit._narrate.models import Backend
from tagkit._narrate.reports import LEADING, Groups, in_words, leading_names
from tagkit._narrate.summaries import EXTRACTIVE, MODEL, ROSTER, Writer

COLUMNS = ("theme", "parent", "level", "community", "label", "summary", "method", "size", "cited")
_WORDED = ("label", "summary", "method", "cited")
_STORED = pl.Schema({"digest": pl.UInt64(), **{name: summaries.WRITTEN[name] for name in _WORDED}})
_CITED_OF_A_PART = 2


class Tree:
    """The themes of every level.

    Attributes:
        table: `COLUMNS` and `names`, by `theme`. A community's own theme has its number.
        paths: `community, theme, level, parent`: the themes from the top down to each community.
    """

    def __init__(
        self,
        material: Material,
        leaves: pl.DataFrame,
        archive: Archive,
        writer: Writer | None = None,
        *,
        rebuild: bool = False,
    ) -> None:
        """What the archive's model wrote from the same parts is kept. A `writer` adds the rest."""
        self.paths, self._archive, self._writer = _paths(leaves), archive, writer
        name = table_name("tree", archive.name)
        stored = None if rebuild else archive.location.load_derived(archive.lineage, name)
        self._stored = _STORED.to_frame() if stored is None else stored
        places = self.paths.unique("theme").drop("community")
        own = leaves.select("community", *_WORDED, "size", "names", theme="community")
        table = own.join(places, "theme")
        members = leaves.select("community", entity="members").explode("entity").drop_nulls()
        broader = self.paths.filter(pl.col("theme") != pl.col("community"))
        for level in broader["level"].unique().sort(descending=True):
            placed = members.join(broader.filter(level=level), "community").sort("entity")
            groups = Groups(material, placed.select("entity", community="theme")).reports()
            written = self._written(groups, table.filter(level=level + 1))
            written = written.rename({"community": "theme"}).join(places, "theme")
            table = pl.concat([table, written], how="diagonal")
        if writer is not None and "digest" in table:
            by_model = table.filter(pl.col("digest").is_not_null(), method=MODEL)
            archive.location.save_derived(archive.lineage, name, by_model.select(_STORED.names()))
        self.table = table.sort("theme").select(*COLUMNS, "names")

    def _written(self, groups: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
        """The themes of some groups: the model's where there is one, and otherwise a report."""
        parts = parts.sort("size", "theme", descending=[True, False])
        groups = groups.join(_offered(parts, self._archive.identity), "community", "left")
        kept = groups.join(self._stored.unique("digest"), "digest").select("community", *_WORDED)
        worded = [kept]
        if self._writer is not None:
            wanted = groups.drop_nulls("digest").join(kept, "community", "anti").sort("community")
            jobs = wanted.select("community", "lines", "grounds").rows()
            write = partial(_broader_theme, self._writer.model)
            worded.append(self._writer.write(write, jobs, "Broader themes", "reports"))
        reported = groups.join(pl.concat(worded), "community", "anti")
        worded.append(_reports(reported, parts))
        groups = groups.select("community", "size", "names", "digest")
        return groups.join(pl.concat(worded), "community")


def _paths(leaves: pl.DataFrame) -> pl.DataFrame:
    """A cluster with only one theme right below it would repeat that theme, and is left out."""
    # Until they are numbered, the clusters above the communities are told apart by their sign.
    above = pl.col("ancestors").list.eval(-1 - pl.element().cast(pl.Int64))
    nodes = pl.concat_list(above, pl.col("community").cast(pl.Int64))
    steps = leaves.select("community", "size", node=nodes).explode("node").drop_nulls()
    steps = (
        steps.with_columns(pl.sum("size").over("node"))
        .filter((pl.col("node") >= 0) | (pl.col("size") > pl.col("size").shift(-1)))
        .with_columns(level=pl.int_range(pl.len(), dtype=pl.UInt32).over("community"))
    )
    numbers = (
        steps.filter(pl.col("node") < 0)
        .unique("node", keep="first", maintain_order=True)
        .sort("level", "size", "community", descending=[False, True, False])
        .with_row_index("theme", leaves.height)
    )
    steps = steps.join(numbers.select("node", "theme"), "node", "left", maintain_order="left")
    return steps.select("community", "level", theme=pl.coalesce("theme", "community")).with_columns(
        parent=pl.col("theme").shift().over("community")
    )


def _offered(parts: pl.DataFrame, identity: str) -> pl.DataFrame:
    """`community, lines, grounds, digest`: what a model is shown of each group's parts."""
    number = pl.int_range(1, pl.len() + 1).over("parent")
    line = pl.struct(n=number, size="size", theme="label", summary="summary").struct.json_encode()
    offered = (
        parts.filter(pl.col("method") != ROSTER)
        .with_columns(lines=line, ids=pl.col("cited").list.join(" "))
        .group_by(pl.col("parent").alias("above"))
        .agg("lines", pl.col("ids").str.join(" "), grounds="cited")
        .with_columns(text=pl.col("lines").list.join("\n"), identity=pl.lit(identity))
    )
    digest = hashed("identity", "text", "ids")
    return offered.select("lines", "grounds", community="above", digest=digest)


def _reports(groups: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
    largest = parts.group_by(above="parent").agg(
        parts=pl.len(),
        leaders=pl.col("names").list.first().head(LEADING),
        cited=pl.col("cited").list.first().drop_nulls().head(LEADING),
    )
    which = pl.when(pl.col("parts") > LEADING).then(pl.lit("the largest ")).otherwise(pl.lit(""))
    parts_in_words = pl.format(
        "{} themes, {}around {}", "parts", which, in_words(pl.col("leaders"))
    )
    return groups.join(largest, left_on="community", right_on="above").select(
        "community",
        label=leading_names,
        summary=pl.format("{} It divides into {}.", "report", one_line(parts_in_words)),
        method=pl.lit(EXTRACTIVE),
        cited="cited",
    )


def _broader_theme(
    model: Backend, job: tuple[int, list[str], list[list[str]]]
) -> tuple[object, ...]:
    theme, lines, grounds = job
    shown = tokens.leading(lines, tokens.room(model.context, prompts.broader_theme([]).text))
    label, summary = replies.theme(model, prompts.broader_theme(shown), len(shown))
    cited = [id_ for place in summary.cited for id_ in grounds[place][:_CITED_OF_A_PART]]
    return theme, label, summary.text, MODEL, cited
