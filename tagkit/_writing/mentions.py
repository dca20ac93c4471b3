"""Where text spells a key, in any letter case."""

from collections.abc import Sequence

import polars as pl

# A shorter key turns up inside ordinary words.
_TELLING_LENGTH = 4
_TEXTS = ("relation", "source", "evidence", "by")


def mentions(log: pl.LazyFrame, kept: Sequence[str], keys: Sequence[str]) -> pl.DataFrame:
    """`key, seq`: the rows that have a key in another case, or as a word of any other text."""
    value, lowered = pl.col("value"), _lowered(keys)
    texts = [pl.when(~pl.col("edge")).then(value), *map(pl.col, (*_TEXTS, *kept))]
    others = [pl.col("entity"), pl.when("edge").then(value)]
    alike = pl.concat(log.select("seq", text=key.str.to_lowercase()) for key in others)
    alike = alike.filter(pl.col("text").is_in(lowered["text"].implode()))
    exact = alike.collect().join(lowered, "text").select("key", "seq")
    return pl.concat([exact, as_words(log, texts, keys)]).unique()


def as_words(rows: pl.LazyFrame, texts: Sequence[pl.Expr], keys: Sequence[str]) -> pl.DataFrame:
    """`key, seq`: the rows in one of whose texts a key stands as a whole word."""
    lowered, text = _lowered(keys), pl.col("text")
    forms = pl.concat([lowered["text"], lowered["text"].str.normalize("NFD")]).unique()
    cells = pl.concat(rows.select("seq", text=one.str.to_lowercase()) for one in texts)
    # One search for all the keys at once, so that a thousand cost about what one does.
    likely = cells.filter(text.str.contains_any(forms.to_list())).collect()
    words = lowered.select("key", word=_spaced(text))
    found = _spaced(text).str.extract_many(words["word"].to_list(), overlapping=True)
    spelt = (
        likely.select(text.unique()).with_columns(word=found).explode("word").join(words, "word")
    )
    return likely.join(spelt, "text").select("key", "seq").unique()


def gives_away(texts: pl.Series, keys: Sequence[str]) -> pl.Series:
    """Whether each text has a key as a word, or a longer key even inside one."""
    rows = texts.to_frame("text").with_row_index("seq")
    spelling = as_words(rows.lazy(), [pl.col("text")], keys)["seq"]
    telling = [key.lower() for key in keys if len(key) >= _TELLING_LENGTH]
    inside = texts.str.to_lowercase().str.contains_any(telling) if telling else False
    return rows["seq"].is_in(spelling.implode()) | inside


def _lowered(keys: Sequence[str]) -> pl.DataFrame:
    given = pl.DataFrame({"key": keys}, {"key": pl.String})
    return given.with_columns(text=pl.col("key").str.to_lowercase())


def _spaced(text: pl.Expr) -> pl.Expr:
    """Text with a space on both sides of each word, so that whole words match as substrings."""
    return pl.format(" {} ", text.str.normalize("NFC").str.replace_all(r"[\W_]", " $0 "))
