"""Takes a batch as a source's whole account, and records only how that account has changed."""

from dataclasses import replace
from typing import Literal, NamedTuple, Self

import polars as pl

from tagkit._interrupts import interrupted_once
from tagkit._model.columns import ALWAYS, INSTANT, PAIR
from tagkit._model.instants import Instant, micros
from tagkit._model.keys import fold_key
from tagkit._readers import Input
from tagkit._storage.transaction import writing
from tagkit._writing import dated
from tagkit._writing.account import Account, Changes
from tagkit._writing.batch import Batch
from tagkit._writing.report import Report
from tagkit._writing.restating import MOMENT
from tagkit._writing.writer import Writer
from tagkit.errors import InputError, require_choice

Missing = Literal["withdraw", "end", "keep"]

at, until = pl.col("at"), pl.col("until")


class Scope(NamedTuple):
    """Whose account a batch is, and the relation and date that arguments gave to all its rows."""

    source: str
    relation: str | None
    date: int | None
    event: bool

    @classmethod
    def of(cls, data: Input, source: str, relation: object, date: Instant | None) -> Self:
        """An argument that only fills a column's empty cells says nothing of the whole batch."""
        return cls(
            source,
            fold_key(str(relation), "relation") if "relation" in data.constants else None,
            micros(date, "at") if date is not None and "at" in data.constants else None,
            data.event,
        )


def sync(writer: Writer, batch: Batch, scope: Scope, missing: Missing, ended: int | None) -> Report:
    """Record how a source's extract differs from what it has said."""
    require_choice("missing", missing, ("withdraw", "end", "keep"))
    if ended is not None and missing != "end":
        raise InputError("ended= dates what missing='end' ends; pass both or neither")
    source, relation, date, event = scope
    relations = None if relation is None else [relation]
    with writing(writer.store) as change, interrupted_once():
        account = Account(writer, change, [source], relations, kept=batch.kept, event=event)
        listed = account.listed(batch.rows)
        # Beside an end date of its own, `at` only says when every row began.
        if date is not None and date != ALWAYS and ended in (None, date) and not event:
            dates = {relation or dated.EVERY_RELATION: [date]}
            extract = dated.Listing(source, dates, _distinct(listed, account), missing == "keep")
            changes = dated.changes(account, extract)
        else:
            said = account.said(account.versions)
            if event and date is not None:
                said = said.filter(at.to_physical() == date)
            changes = compared(account, listed, said, missing, ended)
        _keep_changed(batch, changes)
        writer.check_schema(batch, change)
        rows = account.rows_for(changes)
        wrote = account.append(rows, changes.marks)
    return reported(account, batch.report(wrote, changes.removed), rows)


def require_source(source: object) -> None:
    """Raise unless an account has an owner."""
    if not isinstance(source, str) or not source.strip():
        raise InputError(f"source must name whose account this is; got {source!r}")


def require_one_account(data: Input, source: str, allow_empty: bool) -> None:
    """Raise unless the data can be taken for all that a source has to say."""
    require_source(source)
    if data.blank:
        raise InputError(
            "the data is blank, or one of its files is; to list nothing, keep the columns and pass"
            " allow_empty=True"
        )
    if data.rows.is_empty() and not allow_empty:
        raise InputError(
            f"nothing was recorded: the extract has no rows. If {source!r} really lists nothing,"
            " pass allow_empty=True"
        )
    if strangers := data.rows.filter(pl.col("source") != source)["source"].head(1).to_list():
        raise InputError(
            f"sync takes the account of {source!r}, but the data names the source {strangers[0]!r}:"
            " sync each source on its own, or pass ignore='source'"
        )


def compared(
    account: Account,
    listed: pl.DataFrame,
    said: pl.DataFrame,
    missing: Missing,
    ended: int | pl.Expr | None,
) -> Changes:
    """How rows with starts of their own differ from what was said.

    `ended` is when an unlisted statement ends: an instant, now, or a function of its row.
    """
    key = ("source", *account.statement)
    stated = account.differing(
        listed.unique((*key, "until", *account.details), keep="first", maintain_order=True), said
    )
    unlisted = said.join(listed, key, "anti", maintain_order="left")
    withdrawn = unlisted if missing == "withdraw" else _mistaken(account, unlisted, listed)
    amended = withdrawn.unique(key, maintain_order=True).with_columns(until=at)
    if missing == "end":
        end = ended if isinstance(ended, pl.Expr) else _literal(ended, account.change.wrote)
        others = unlisted.join(withdrawn, key, "anti", maintain_order="left")
        ending = others.filter((until > end).fill_null(True).any().over(key))
        ending = ending.with_columns(until=pl.max_horizontal(at, pl.min_horizontal(until, end)))
        distinct = ending.unique((*key, "until", *account.details), maintain_order=True)
        amended = pl.concat([amended, distinct])
    return Changes(stated, amended, amended.n_unique(key))


def _keep_changed(batch: Batch, changes: Changes) -> None:
    """Count as duplicates the rows that say nothing new."""
    rows = pl.concat(part["row"] for part in (changes.stated, changes.amended) if "row" in part)
    batch.keep_only(pl.col("row").is_in(rows.implode()))


def reported(account: Account, report: Report, rows: pl.DataFrame) -> Report:
    """A batch's report, counting all the rows that were appended for it."""
    return account.writer.with_overruled(replace(report, recorded=rows.height), account.change)


def _distinct(listed: pl.DataFrame, account: Account) -> pl.DataFrame:
    """A value that one extract lists twice counts once, with its later end."""
    fact = (*PAIR, "value", "edge", *account.details)
    longest = listed.sort("until", descending=True, nulls_last=False, maintain_order=True)
    return longest.unique(fact, keep="first").sort("row")


def _mistaken(account: Account, unlisted: pl.DataFrame, listed: pl.DataFrame) -> pl.DataFrame:
    """In a one-valued pair, another value for the same start corrects what was said before."""
    if account.of_events:
        return unlisted.clear()
    rivals = unlisted.join(listed, ("source", *MOMENT), "semi", maintain_order="left")
    one_valued = account.one_valued(listed.join(rivals, PAIR, "semi"))
    return rivals.join(one_valued, PAIR, "semi", maintain_order="left")


def _literal(ended: int | None, now: int) -> pl.Expr:
    return pl.lit(now if ended is None else ended, pl.Int64).cast(INSTANT)
