"""Markdown files and folders of them, as the fields that each page states."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from tagkit._forks import require_working_threads
from tagkit._model.columns import INSTANT
from tagkit._model.instants import Instant, micros
from tagkit._readers.markdown import FIELD_SCHEMA, field_rows
from tagkit._readers.paths import PathName, expand, naming, read_text
from tagkit._readers.prose import FRONT_MATTER, unify_lines
from tagkit.errors import InputError, MissingFileError

_ENDINGS = (".md", ".markdown")
_LOGSEQ_BACKUPS = re.compile(r"(^|/)logseq/(bak|version-files)/")
_TITLE_FIELD = re.compile(r"\s*+(?:- )?(?:(?>\S+?::).*+\n\s*+)*?title:: +(\S.*)", re.IGNORECASE)
_TITLE_MATTER = re.compile(r"^title: ++([\"']?)(\S(?:.*[^ \n])?)\1 *+$", re.MULTILINE)


@dataclass(frozen=True)
class Pages:
    """The fields of some pages, and a row for each page, even one that has no field."""

    rows: pl.DataFrame
    pages: pl.DataFrame
    folders: list[Path]  # those that were read whole, resolved


def read_pages(
    paths: PathName | Iterable[PathName], *, at: Instant | None = None, encoding: str | None = None
) -> Pages:
    """Read Markdown pages. Each is an entity, and its own source: `folder/file.md`.

    Args:
        paths: Files, folders or globs.
        at: When the fields began to hold. Each file's modification time by default.
        encoding: The files' encoding, if not UTF-8.
    """
    require_working_threads()
    stated = None if at is None else micros(at, "at")
    rows, pages = [], {}
    # Pages without fields, such as a README in each folder, overwrite nothing by sharing a name.
    by_entity: dict[str, Path] = {}
    by_source: dict[str, tuple[Path, bool]] = {}
    given = expand(paths)
    folders = [path.resolve() for path in given if path.is_dir()]
    if not (files := _markdown_files(given)) and not folders:
        raise MissingFileError.at(
            given[0] if given else ".", f"no Markdown page (.md or .markdown) in {paths!r}"
        )
    for path in files:
        with naming(path):
            text = unify_lines(read_text(path, encoding))
        entity, source = _page_name(path, text), f"{path.parent.name}/{path.name}".lstrip("/")
        fields = field_rows(text, entity, path.name, source)
        if fields and by_entity.setdefault(entity, path) != path:
            raise _same_name(by_entity[entity], path, entity)
        other, has_fields = by_source.setdefault(source, (path, bool(fields)))
        if other != path and (fields or has_fields):
            raise _same_name(other, path, source)
        moment = path.stat().st_mtime_ns // 1000 if stated is None else stated
        rows += [(*field, moment) for field in fields]
        pages[source] = entity, source, path.parent.as_posix(), moment
    return Pages(
        _dated(rows, FIELD_SCHEMA),
        _dated(pages.values(), dict.fromkeys(("entity", "source", "folder"), pl.String())),
        folders,
    )


def _dated(rows: Iterable[tuple[object, ...]], schema: dict[str, pl.DataType]) -> pl.DataFrame:
    frame = pl.DataFrame(list(rows), {**schema, "at": pl.Int64()}, orient="row")
    return frame.cast({"at": INSTANT})


def _same_name(one: Path, other: Path, name: str) -> InputError:
    return InputError(f"{one} and {other} are both the page {name!r}; rename or leave out one")


def _markdown_files(paths: list[Path]) -> list[Path]:
    files: list[Path] = []
    for path in paths:
        # The folder is resolved so that a page has one source however its path is spelled.
        if path.is_dir():
            folder = path.resolve()
            files += sorted(file for file in folder.rglob("*") if _is_page(file, folder))
        elif path.suffix.lower() in _ENDINGS:
            files.append(path.parent.resolve() / path.name)
    return list(dict.fromkeys(files))


def _is_page(file: Path, folder: Path) -> bool:
    """Hidden folders and Logseq's backups hold deleted pages and old copies."""
    inside = file.relative_to(folder)
    return (
        file.suffix.lower() in _ENDINGS
        and not any(part.startswith(".") for part in inside.parts)
        and not _LOGSEQ_BACKUPS.search(inside.as_posix())
        and file.is_file()
    )


def _page_name(path: Path, text: str) -> str:
    """The name that links use: in Logseq the page's title, and otherwise its file's name."""
    if _in_logseq_graph(path):
        matter = FRONT_MATTER.match(text)
        if matter and (title := _TITLE_MATTER.search(matter[0])):
            return title[2]
        if title := _TITLE_FIELD.match(text):
            return title[1].strip()
    return unquote(path.stem.replace("___", "/"))


def _in_logseq_graph(path: Path) -> bool:
    beside = {"pages": ("logseq", "journals"), "journals": ("logseq", "pages")}
    return any((path.parent.parent / name).is_dir() for name in beside.get(path.parent.name, ()))
