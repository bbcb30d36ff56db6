"""Read and write CSV files, and replace files atomically."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import secrets
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from humanbandit.errors import InputError

PathLike = str | os.PathLike[str]

MAX_ROWS = 50_000_000
MAX_BYTES = 4_000_000_000
_WORTH_THREADS = 4_000_000  # bytes

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = r"[=+\-@\t\r]"
_PLAIN_NUMBER = r"[+-]?\d+(\.\d+)?"


def column_key(name: object) -> str:
    """Headers match whatever their letter case and the spaces around them."""
    return str(name).strip().casefold()


def read_bytes(path: Path) -> bytes:
    """A file's content, uncompressed if its name says so."""
    try:
        if path.stat().st_size <= MAX_BYTES:
            with COMPRESSED.get(path.suffix.lower(), open)(path, "rb") as file:
                # A plain file's size is known, and asking for more than it has would be slow.
                content = file.read(MAX_BYTES + 1 if path.suffix.lower() in COMPRESSED else -1)
            if len(content) <= MAX_BYTES:
                return bytes(content)
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}. Check the path and the file.") from None
    raise InputError(f"{path.name} holds over {MAX_BYTES / 1e9:g} GB. Split it, or drop columns.")


def _only_member(path: Path, mode: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [x for x in archive.namelist() if not x.endswith("/") and "__MACOSX" not in x]
        if len(names) != 1:
            raise InputError(
                f"{path.name} holds {len(names)} files. Unzip it, and read the folder."
            )
        return archive.open(names[0])


COMPRESSED: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def read_csv(path: PathLike, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """Read a UTF-8 table, indexed by its rows' numbers in a spreadsheet. Empty rows are left out.

    Cells in `text_columns` stay as they are written.
    """
    wanted = set(map(column_key, text_columns))
    return tidied(*read_delimited(Path(path).expanduser(), lambda name: column_key(name) in wanted))


def read_delimited(path: Path, is_text: Callable[[str], bool]) -> tuple[pa.Table, Any]:
    """The table, and its rows' numbers."""
    content = read_bytes(path)
    start = re.match(rb"(?:\xef\xbb\xbf)?((?:(?:sep=.|[ \t,;]*)(?:\r\n|\r|\n))*)", content)
    assert start
    above, content = len(start[1].splitlines()), content[start.end() :] if start.end() else content
    if not content[:1000].strip():
        raise InputError(f"{path.name} is empty. It needs a header and a row of data.")
    if len(content) > 4 * MAX_ROWS and content.count(b"\n") > MAX_ROWS + 1:
        raise InputError(f"{path.name} has over {MAX_ROWS:,} rows. Split it by participant.")
    try:
        if not content.isascii():
            content.decode()
        if b"\0" in content[:1000]:
            raise UnicodeError
        separator = max(",;\t|", key=lambda mark: len(next(_rows(content, mark))))
        if len(names := next(_rows(content, separator))) < 2:
            raise csv.Error
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except csv.Error:
        raise InputError(
            f"{path.name} row {above + 1} is not a header of names between commas, semicolons or "
            f"tabs: {content[:60].decode(errors='ignore').splitlines()[0]!r}. "
            "Delete any title above it."
        ) from None

    skipped, quoted = [], b'"' in content

    def skip_if_blank(row: Any) -> str:
        skipped.append(row.number)
        return "error" if row.text.strip() else "skip"

    def parse(threads: bool) -> pa.Table:
        # Arrow refuses a row with too few cells, where pandas would pad it in silence.
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(use_threads=threads),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                ignore_empty_lines=False,
                newlines_in_values=quoted,
                invalid_row_handler=None if threads else skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types={x: pa.string() for x in names if is_text(x)}),
        )

    table = None
    if len(content) > _WORTH_THREADS:
        with suppress(pa.ArrowInvalid):  # only one thread can number the rows that go wrong
            table = parse(threads=True)
    try:
        table = parse(threads=False) if table is None else table
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{path.name}: {error}. It must have the header in its first row, with no title above, "
            "then rows with one cell for each column."
        ) from None
    texts = (column for column in table.columns if quoted and column.type == pa.string())
    if any(pc.any(pc.match_substring_regex(column, "[\r\n]")).as_py() for column in texts):
        _check_quotes(path, content, separator)
    numbers = pd.RangeIndex(2, 2 + len(table) + len(skipped))
    return table, above + (numbers.difference(skipped) if skipped else numbers)


def tidied(table: pa.Table, numbers: Any) -> pd.DataFrame:
    """Without empty rows, empty unnamed columns, or the apostrophes that `inert` adds."""
    frame = table.to_pandas(split_blocks=True).rename(columns=str.strip).set_axis(numbers)
    texts, empty, keep = _text_positions(frame), np.ones(len(frame), bool), frame.columns != ""
    for position in sorted(
        range(len(keep)), key=texts.__contains__
    ):  # numbers are quicker to check
        cells = frame.iloc[:, position]
        if position in texts and cells.str.startswith("'").any():
            frame.isetitem(position, cells.str.replace(f"^'({_FORMULA})", r"\1", regex=True))
        if empty.any() or not keep[position]:
            blank = cells.fillna("").str.strip() == "" if position in texts else cells.isna()
            empty, keep[position] = empty & blank.to_numpy(), keep[position] or not blank.all()
    return (frame[~empty] if empty.any() else frame).loc[:, keep]


def _rows(content: bytes, separator: str, strict: bool = False) -> Iterator[list[str]]:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    return csv.reader(text, delimiter=separator, strict=strict)


def _check_quotes(path: Path, content: bytes, separator: str) -> None:
    """Refuse a quotation mark left open, after which Arrow reads whole rows as one cell."""
    row, limit = 1, csv.field_size_limit(2**31 - 1)
    try:
        for _ in _rows(content, separator, strict=True):
            row += 1
    except csv.Error:
        raise InputError(
            f"{path.name} row {row}: a cell starts with a quotation mark but does not end with "
            "one, so it can swallow the rows below. Close the quotation, or delete the mark."
        ) from None
    finally:
        csv.field_size_limit(limit)


def inert(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which text that a spreadsheet would run has a leading apostrophe."""
    table = table.set_axis(_inert(pd.Series(table.columns, dtype=str)), axis=1)
    for position, kind in enumerate(table.dtypes):
        if isinstance(kind, pd.StringDtype | pd.CategoricalDtype):
            table.isetitem(position, _inert(table.iloc[:, position].astype(str)))
    return table


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    with replacing(path) as temporary:
        inert(table).to_csv(temporary, index=False)


def _text_positions(table: pd.DataFrame) -> list[int]:
    return [k for k, dtype in enumerate(table.dtypes) if isinstance(dtype, pd.StringDtype)]


def _inert(cells: pd.Series) -> pd.Series:
    return cells.mask(cells.str.match(_FORMULA) & ~cells.str.fullmatch(_PLAIN_NUMBER), "'" + cells)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a temporary path, which replaces `path` only if the block finishes."""
    path = Path(path).expanduser()
    temporary = path.parent / f".{secrets.token_hex(8)}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()
