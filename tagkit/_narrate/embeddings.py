"""Vectors for themes, each made once and stored beside them."""

from functools import partial

import numpy as np
import polars as pl

from tagkit._engine import Array
from tagkit._narrate.calls import call_all
from tagkit._narrate.digests import hashed, table_name
from tagkit._narrate.errors import ModelError
from tagkit._narrate.generations import Archive
from tagkit._narrate.models import Backend

BATCH = 64
# Small embedders take 512 tokens, and only a roster of long names comes near that.
_LONGEST_TEXT = 1000


class Embeddings:
    """A unit vector for each theme's label and summary."""

    def __init__(
        self, themes: pl.DataFrame, embedder: Backend, archive: Archive, concurrency: int
    ) -> None:
        self._embedder = embedder
        texts = themes.select(
            text=pl.format("{}\n{}", "label", "summary").str.head(_LONGEST_TEXT),
            identity=pl.lit(embedder.identity),
        ).select("text", key=hashed("identity", "text"))
        name = table_name("embeddings", archive.name, embedder.storage_key)
        stored = archive.location.load_derived(archive.lineage, name)
        missing = texts.unique("key", maintain_order=True)
        parts = []
        if stored is not None:
            missing = missing.join(stored, "key", "anti", maintain_order="left")
            parts = [kept] if (kept := stored.join(texts, "key", "semi")).height else []
        batches = list(missing.iter_slices(BATCH))
        made, _ = call_all(partial(_embedded, embedder), batches, "Embeddings", concurrency)
        parts += made.values()
        self.vectors: Array = np.zeros((0, 0), np.float32)
        if parts:
            _require_one_length(embedder, {part["vector"].arr.len()[0] for part in parts})
            known = pl.concat(parts)
            if made:
                archive.location.save_derived(archive.lineage, name, known)
            self.vectors = texts.join(known, "key", maintain_order="left")["vector"].to_numpy()

    def scores(self, text: str) -> Array:
        """The cosine of each theme with a text."""
        if not len(self.vectors):
            return np.zeros(0)
        wanted = unit_vectors(self._embedder, [text])[0]
        _require_one_length(self._embedder, {len(wanted), self.vectors.shape[1]})
        cosines: Array = (self.vectors @ wanted).astype(np.float64)
        return cosines


def _embedded(embedder: Backend, texts: pl.DataFrame) -> pl.DataFrame:
    vectors = unit_vectors(embedder, texts["text"].to_list())
    return texts.select("key", pl.Series("vector", vectors))


def unit_vectors(embedder: Backend, texts: list[str]) -> Array:
    problem = f"{embedder.name} did not return a finite vector for each of {len(texts)} texts"
    try:
        vectors = np.asarray(embedder.embed(texts), np.float32)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{problem}: {error}") from error
    shaped = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size
    if not shaped or not np.isfinite(vectors).all():
        raise ModelError(problem)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    unit: Array = vectors / np.where(lengths > 0, lengths, 1)
    return unit


def _require_one_length(embedder: Backend, lengths: set[int]) -> None:
    if len(lengths) > 1:
        raise ModelError(
            f"{embedder.name} has given vectors of lengths {sorted(lengths)}:"
            " a changed embedder needs a new name"
        )
