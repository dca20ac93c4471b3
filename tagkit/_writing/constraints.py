"""What a graph's declarations and stored columns forbid of new rows."""

import re
from collections.abc import Collection, Mapping

import polars as pl

from tagkit._readers import as_type
from tagkit.errors import InputError

# Polars takes such a name for a pattern.
_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)


def misfits(rows: pl.DataFrame, dtypes: Mapping[str, str]) -> pl.DataFrame:
    """The rows whose values are not of their relations' types, with a `rule` and a `reason`."""
    found = [rows.clear().with_columns(dtype=pl.lit(""))]
    for dtype in sorted(set(dtypes.values()) - {"text"}):
        relations = [name for name in dtypes if dtypes[name] == dtype]
        some = rows.filter(pl.col("relation").is_in(relations), pl.col("value") != "")
        if some.height:
            unfit = some.filter(as_type(some["value"], dtype, {}).is_null())
            found.append(unfit.with_columns(dtype=pl.lit(dtype)))
    rule = pl.format("the dtype of '{}' is {}", "relation", "dtype")
    reason = pl.format("{}, but '{}' has the value '{}'", rule, "entity", "value")
    return pl.concat(found).with_columns(rule=rule, reason=reason).drop("dtype")


def require_free_names(kept: Collection[str], stored: Collection[str]) -> None:
    """Raise unless each kept column can be told from every other, in SQL too."""
    taken = {name.casefold(): name for name in stored}
    for name in kept:
        if name.casefold() == "row" or not name.strip() or _PATTERN.fullmatch(name):
            raise InputError(f"a kept column cannot be called {name!r}: rename it first")
        if (other := taken.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"the kept columns {name!r} and {other!r} differ only in case, which SQL ignores:"
                f" pass keep=[{other!r}] for the same column, or rename it"
            )
