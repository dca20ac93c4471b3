"""Where pages were ingested from, and whether pages from elsewhere are the same ones."""

from functools import cache
from hashlib import sha256
from pathlib import Path

import polars as pl

from tagkit._model.columns import PAIR
from tagkit._readers.pages import Pages
from tagkit.errors import InputError

_DIGITS = 8


def place_of(folder: str) -> str:
    """A folder's path with each name hashed: it starts with its parent's, and tells no names."""
    names = folder.rstrip("/").encode(errors="surrogatepass").split(b"/")
    return "".join(f"{sha256(name).hexdigest()[:_DIGITS]}/" for name in names)


def placed(pages: Pages) -> pl.DataFrame:
    """Each page's `source` and `folder`, and that folder's `place`."""
    folders = pages.pages["folder"].unique()
    places = pl.Series([place_of(folder) for folder in folders], dtype=pl.String)
    return pages.pages.select("source", "folder", place=pl.col("folder").replace(folders, places))


def require_same_vault(
    pages: Pages, marks: pl.DataFrame, said: pl.DataFrame, listed: pl.DataFrame
) -> None:
    """Raise if pages would end the fields of their namesakes in another vault.

    A page that has left its old folder has moved. If it is still there, the new one is a copy only
    if most of the fields, and most of that folder's pages, have come along.

    Args:
        pages: What is being ingested.
        marks: For each `source`, the place that it last came from, as `value`.
        said: What the pages' sources have said.
        listed: What the pages say now.
    """
    arrived = placed(pages).join(marks, "source").filter(pl.col("place") != pl.col("value"))
    if arrived.is_empty():
        return
    holding = said.filter(pl.col("until").is_null()).join(arrived, "source", "semi")
    lost = holding.join(listed, ("source", *PAIR, "value"), "anti")
    came_along = pl.col("source").is_in(pages.pages["source"].implode()).mean()
    neighbours = marks.join(arrived, "value", "semi")
    # Of pages that were named one by one, the neighbours were not asked for.
    if 2 * lost.height < holding.height and (
        not pages.folders or neighbours.select(came_along).item() > 1 / 2
    ):
        return
    find = cache(_folder_at)
    losers = arrived.join(lost, "source", "semi").sort("source")
    for source, folder, place in losers.select("source", "folder", "value").rows():
        name, former = Path(source).name, find(place, Path(folder))
        if former and (former / name).is_file() and not former.samefile(folder):
            raise InputError(
                f"nothing was recorded: {Path(folder, name)} would end the fields of"
                f" {former / name}, since both are the source {source!r} and their vaults have"
                " little in common. To keep both, rename one of the two folders or pages. If this"
                " vault replaces that one, move that one away first"
            )


def _folder_at(place: str, near: Path) -> Path | None:
    """The folder with a place, if it is still to be found on the same drive as another."""
    above = (one for one in (near, *near.parents) if place.startswith(place_of(one.as_posix())))
    folder = next(above, None)
    while folder and place_of(folder.as_posix()) != place:
        try:
            below = [one for one in folder.iterdir() if place.startswith(place_of(one.as_posix()))]
        except OSError:
            return None
        folder = below[0] if below else None
    return folder
