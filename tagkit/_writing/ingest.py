"""Syncs Markdown pages, each as a source of its own.

A source names only a page's nearest folder. To know later that a page has left a folder, the log
keeps a mark for it: a withdrawal about the page, with a digest of each folder above it.
"""

import polars as pl

from tagkit._interrupts import interrupted_once
from tagkit._model.admission import addressed, tidy
from tagkit._model.columns import INSTANT, PAIR, STATEMENT
from tagkit._model.marks import is_mark
from tagkit._readers import read
from tagkit._readers.pages import Pages
from tagkit._storage.transaction import writing
from tagkit._writing import sync
from tagkit._writing.account import Account
from tagkit._writing.batch import Batch
from tagkit._writing.report import Report
from tagkit._writing.vaults import place_of, placed, require_same_vault
from tagkit._writing.writer import Writer
from tagkit.errors import MissingFileError

_FIELD = (*PAIR, "value", "edge")

at, until, source = pl.col("at"), pl.col("until"), pl.col("source")


def ingest(writer: Writer, pages: Pages, date: int | None, *, strict: bool) -> Report:
    """Record how pages differ from what they said. A page that has left its folder says nothing."""
    data = read(pages.rows)
    batch = writer.admit(data, strict=strict, retractions=False)
    with writing(writer.store) as change, interrupted_once():
        marks = (
            writer.store.log(change.manifest).filter(is_mark).select("source", "value").collect()
        )
        marks = marks.unique("source", keep="last")
        gone = _gone(pages, marks)
        if pages.pages.is_empty() and gone.is_empty():
            folders = ", ".join(map(str, pages.folders)) or "those paths"
            raise MissingFileError(f"no Markdown page (.md or .markdown) in {folders}")
        sources = pl.concat([pages.pages["source"], gone])
        account = Account(writer, change, sources.to_list())
        said = account.said(account.versions)
        require_same_vault(pages, marks, said, batch.rows)
        left_behind = said.filter(source.is_in(gone.implode()), until.is_null())
        _date_from_first_appearance(batch, said, left_behind)
        listed = account.listed(batch.rows)
        batch.keep_only(pl.col("row").is_in(account.differing(listed, said)["row"].implode()))
        writer.check_schema(batch, change)

        # A field that was refused was not deleted, so what it said before stands.
        refused = tidy(data.rows[batch.refusals["row"]])
        listed = listed.filter(~pl.col("row").is_in(batch.refusals["row"].implode()))
        spared = said.join(refused, ("source", *PAIR), "semi")
        spared = spared.join(listed, ("source", *STATEMENT), "anti")
        moved = left_behind.join(listed, STATEMENT, "semi")
        said = said.join(pl.concat([spared, moved]), ("source", *STATEMENT), "anti")

        now = pl.lit(change.wrote).cast(INSTANT)
        deleted = now if date is None else pl.lit(date, pl.Int64).cast(INSTANT)
        ends = source.replace_strict(pages.pages["source"], pages.pages["at"], default=deleted)
        changes = sync.compared(account, listed, said, "end", ends)
        changes = changes._replace(
            amended=pl.concat([changes.amended, moved.with_columns(until=at)]),
            marks=_new_marks(pages, listed, marks).with_columns(at=now),
        )
        rows = account.rows_for(changes)
        wrote = account.append(rows, changes.marks)
    return sync.reported(account, batch.report(wrote, changes.removed), rows)


def _date_from_first_appearance(
    batch: Batch, said: pl.DataFrame, left_behind: pl.DataFrame
) -> None:
    """An unchanged field keeps its start, even if its page has moved."""
    rows = batch.rows
    for name, earlier, key in (("here", said, ("source", *_FIELD)), ("there", left_behind, _FIELD)):
        starts = earlier.filter(until.is_null()).group_by(key).agg(at.max().alias(name))
        rows = rows.join(starts, key, "left", maintain_order="left")
    rows = rows.with_columns(at=pl.coalesce("here", "there", at)).drop("here", "there")
    batch.rows = addressed(rows.with_columns(seen=at))
    batch.keep_only(pl.struct("source", *STATEMENT).is_first_distinct())


def _gone(pages: Pages, marks: pl.DataFrame) -> pl.Series:
    """The sources of the pages that were in the ingested folders, and are no longer."""
    folders = (pl.col("value").str.starts_with(place_of(path.as_posix())) for path in pages.folders)
    absent = marks.filter(pl.any_horizontal(False, *folders)).join(pages.pages, "source", "anti")
    return absent["source"].unique().sort()


def _new_marks(pages: Pages, listed: pl.DataFrame, marks: pl.DataFrame) -> pl.DataFrame:
    """A mark for each page with fields that was last seen elsewhere, or never."""
    wanted = placed(pages).select("source", value="place")
    # Each page's mark is about its entity, and so is erased with it.
    about = listed.unique("source", keep="first", maintain_order=True).select("source", "entity")
    return about.join(wanted, "source", maintain_order="left").join(
        marks, ("source", "value"), "anti"
    )
