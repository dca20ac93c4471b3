"""`find` among a million names: how often its top result is right, and how long it takes."""

import os
import random
import statistics
import string
import time
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import tagkit
from benchmarks.harness import duration

NAMES, ASKED = 1_000_000, 500


def with_typo(name: str, draw: random.Random) -> str:
    """A letter dropped, added, replaced, or swapped with the next."""
    place, letter = draw.randrange(len(name) - 1), draw.choice(string.ascii_lowercase)
    one, other = name[place : place + 2]
    slip = draw.choice([other, letter + one + other, letter + other, other + one])
    return (name[:place] + slip + name[place + 2 :]).replace("_", " ")


def without_accents(name: str, _: random.Random) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", name) if not unicodedata.combining(c))


RETYPINGS = {
    "one typo": with_typo,
    "other case": lambda name, draw: draw.choice([str.upper, str.lower])(name.replace("_", " ")),
    "no accents": without_accents,
    "swapped words": lambda name, _: " ".join(reversed(name.split("_"))),
}


def yago_names(data: Path) -> pl.Series:
    file = data / "yago11k" / "facts.tsv"
    facts = pl.read_csv(file, separator="\t", has_header=False, quote_char=None)
    return pl.concat([facts[:, 0], facts[:, 2]]).str.strip_chars("<>").unique().sort()


def run(scale: float = 1.0) -> Iterator[dict[str, str]]:
    """YAGO's names are hidden among others that are made of three of their words."""
    names, draw = yago_names(Path(os.environ["TAGKIT_DATA"])), random.Random(1)
    words = names.str.split("_").explode()
    picks = np.random.default_rng(1).integers(len(words), size=(3, int(NAMES * scale)))
    keys = pl.concat([names, words[picks[0]] + "_" + words[picks[1]] + "_" + words[picks[2]]])
    graph = tagkit.Graph()
    graph.add(
        keys.unique().to_frame("entity"),
        relation="type",
        value="x",
        edge=False,
        at=2000,
        source="s",
    )
    graph.at().facts()
    began = time.perf_counter()
    graph.find("first")
    first = duration(time.perf_counter() - began)
    for retyping, retype in RETYPINGS.items():
        changed = [name for name in names if retype(name, draw) != name]
        right, seconds = [], []
        for name in draw.sample(changed, ASKED):
            typed, began = retype(name, draw), time.perf_counter()
            right.append(graph.find(typed)["entity"].first() == name)
            seconds.append(time.perf_counter() - began)
        yield {
            "YAGO's names with": retyping,
            "among": f"{keys.n_unique():,}",
            "right": f"{statistics.mean(right):.1%}",
            "median": duration(statistics.median(seconds)),
            "p99": duration(statistics.quantiles(seconds, n=100)[-1]),
            "first call": first,
        }
