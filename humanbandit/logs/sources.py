"""Gather a log's rows from a DataFrame, a file, a folder, a glob or a list of files."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from humanbandit.errors import InputError, listing
from humanbandit.files import COMPRESSED, MAX_ROWS, PathLike, column_key, read_delimited, tidied
from humanbandit.labels import natural_order
from humanbandit.logs.formats import READERS, Notes, read_other
from humanbandit.trials.cells import ROWS_IN_A_FILE, Cells

type Source = PathLike | Sequence[PathLike] | pd.DataFrame

_DELIMITED = (".csv", ".tsv", ".txt")
_ENTITIES = {"sub": "subject", "ses": "session", "run": "run"}  # in the names of BIDS files


def files_in(source: PathLike | Sequence[PathLike]) -> list[Path]:
    found: list[Path] = []
    for item in source if isinstance(source, list | tuple) else [source]:
        if not isinstance(item, str | os.PathLike):
            raise InputError(f"The log is a {type(item).__name__}. Give paths, or one DataFrame.")
        path = Path(item).expanduser()
        if path.is_dir():
            events = [*path.glob("sub-*/**/*_events.tsv"), *path.glob("**/sub-*_events.tsv")]
            events = [
                x
                for x in events
                if not {"derivatives", "sourcedata"} & set(x.relative_to(path).parts)
            ]
            matches = events or [x for x in path.iterdir() if _suffix(x) in (*_DELIMITED, *READERS)]
        elif path.exists() or not glob.has_magic(str(path)):
            found.append(path)
            continue
        else:
            matches = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        matches = [x for x in set(matches) if x.is_file() and not x.name.startswith((".", "~$"))]
        if not matches:
            raise InputError(f"There is no log at {path}. Check the path.")
        found += sorted(matches, key=lambda x: [*map(natural_order, re.split(r"(\d+)", str(x)))])
    if not found or len(set(found)) < len(found):
        raise InputError("The list of logs is empty, or has a file twice. Give each file once.")
    return found


def _suffix(path: Path) -> str:
    """That of the content, under any compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def open_source(
    source: Source, is_label: Callable[[str], bool], table: str | None, notes: Notes
) -> tuple[Cells, list[list[str]]]:
    """The cells, and each file's columns. Those that `is_label` accepts stay as written."""
    if isinstance(source, pd.DataFrame):
        return Cells(source, "the table"), []
    paths, parts, numbers = files_in(source), [], []
    for path in paths:
        if _suffix(path) in READERS:
            parts.append(read_other(path, _suffix(path), table, notes))
            numbers.append(parts[-1].index.to_numpy())
        elif table is not None:
            raise InputError(f"{path.name} holds just one table. Leave out table.")
        else:
            part, rows = read_delimited(path, is_label)
            parts.append(part)
            numbers.append(rows)
        if len(parts) % 64 == 0 and sum(map(len, numbers)) > MAX_ROWS:
            raise InputError(f"These logs have over {MAX_ROWS:,} rows. Read fewer at a time.")
    spellings: dict[str, str] = {}
    headers = [list(x.column_names if isinstance(x, pa.Table) else x.columns) for x in parts]
    if len(paths) == 1:
        frame = tidied(parts[0], numbers[0]) if isinstance(parts[0], pa.Table) else parts[0]
        return Cells(frame, paths[0].name, (paths[0],)), headers

    headers = [[spellings.setdefault(column_key(x), x.strip()) for x in names] for names in headers]
    for path, names in zip(paths, headers, strict=True):
        if len(set(filter(None, names))) < sum(map(bool, names)):
            raise InputError(f"{path.name} has two columns of the same name. Keep one.")
    index = np.concatenate(
        [k * ROWS_IN_A_FILE + np.asarray(rows) for k, rows in enumerate(numbers)]
    )
    return Cells(_stacked(parts, headers, index), "the logs", tuple(paths)), headers


def _stacked(parts: list[Any], headers: list[list[str]], index: Any) -> pd.DataFrame:
    pairs = list(zip(parts, headers, strict=True))
    if all(isinstance(part, pa.Table) for part in parts):
        try:  # converting each file to pandas by itself would take longer than reading it
            tables = [part.rename_columns(names) for part, names in pairs]
            return tidied(pa.concat_tables(tables, promote_options="permissive"), index)
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            pass  # a column holds numbers in one file and text in another
    frames = []
    for (part, names), rows in zip(
        pairs, np.split(index, np.cumsum([*map(len, parts)])), strict=False
    ):
        is_arrow = isinstance(part, pa.Table)
        frame = (
            tidied(part.rename_columns(names), rows)
            if is_arrow
            else part.set_axis(names, axis=1).set_axis(rows)
        )
        frames.append(frame.loc[:, frame.columns != ""].astype(object))
    return pd.concat(frames).infer_objects()


def named_in_files(cells: Cells, pattern: str | None, needs_subject: bool) -> dict[str, list[str]]:
    """Columns that the files' names give, with a value for each file."""
    names, columns = [path.name for path in cells.files], {}
    for entity, column in _ENTITIES.items():
        found = [re.search(rf"(?:^|_){entity}-([a-zA-Z0-9]+)", name) for name in names]
        if found and all(found) and all(name.startswith("sub-") for name in names):
            columns[column] = [match[1] for match in found if match]
    if pattern is not None:
        columns["subject"] = [_matched(pattern, path) for path in cells.files]
    elif needs_subject and "subject" not in columns and len(names) > 1:
        stems = [name[: name.lower().rindex(_suffix(Path(name)))] or name for name in names]
        folders = [path.absolute().parent.name for path in cells.files]
        columns["subject"] = folders if len(set(stems)) == 1 else stems
    return columns


def _matched(pattern: str, path: Path) -> str:
    try:
        match = re.search(pattern, path.name) or re.search(pattern, path.as_posix())
    except re.error as error:
        raise InputError(f"subject_pattern is not a regular expression: {error}.") from None
    if not match or not match[min(1, match.re.groups)]:
        raise InputError(f"subject_pattern finds no ID in {listing([path])}. Correct one of them.")
    return match[min(1, match.re.groups)]
