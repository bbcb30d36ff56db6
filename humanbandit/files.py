"""Read and write CSV files, and replace files atomically."""

import csv
import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from humanbandit.errors import InputError

PathLike = str | os.PathLike[str]

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = r"[=+\-@\t\r]"
_PLAIN_NUMBER = r"[+-]?\d+(\.\d+)?"


def column_key(name: object) -> str:
    """Headers match whatever their letter case and the spaces around them."""
    return str(name).strip().casefold()


def read_csv(path: PathLike, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """Read a UTF-8 table, indexed by its rows' numbers in a spreadsheet. Empty rows are left out.

    Cells in `text_columns` stay as they are written.
    """
    path = Path(path).expanduser()
    skipped = []

    def skip_if_blank(row: Any) -> str:
        skipped.append(row.number)
        return "error" if row.text.strip() else "skip"

    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = file.readline()
            if not header.strip() and not file.read().strip():
                raise InputError(f"{path.name} is empty. It needs a header and a row of data.")
            separator = max(",;\t|", key=lambda mark: len(_header(file, mark)))
            if len(names := _header(file, separator)) < 2:
                raise csv.Error
        wanted = set(map(column_key, text_columns))
        as_written = {name: pa.string() for name in names if column_key(name) in wanted}
        # Arrow refuses a row with too few cells, where pandas would pad it in silence.
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(use_threads=False),  # so that errors give the row
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                ignore_empty_lines=False,
                newlines_in_values=True,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types=as_written),
        )
        if pa.binary() in table.schema.types:
            raise UnicodeError
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except csv.Error:
        raise InputError(
            f"{path.name} row 1 is not a header of names between commas, semicolons or tabs: "
            f"{header.strip()[:60]!r}. Delete any rows above the header."
        ) from None
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{path.name}: {error}. It must be UTF-8 text with the header in row 1, then rows "
            "with one cell for each column."
        ) from None
    frame = table.to_pandas().rename(columns=str.strip)
    if any(frame.iloc[:, k].str.contains("[\r\n]").any() for k in _text_positions(frame)):
        _check_quotes(path, separator)
    frame.index = pd.RangeIndex(2, 2 + len(frame) + len(skipped)).difference(skipped)
    blank = frame.isna()
    for position in _text_positions(frame):
        cells = frame.iloc[:, position]
        blank.isetitem(position, cells.str.strip() == "")
        if cells.str.startswith("'").any():
            frame.isetitem(position, cells.str.replace(f"^'({_FORMULA})", r"\1", regex=True))
    keep_column = (frame.columns != "") | ~blank.all().to_numpy()
    return frame.loc[~blank.all(axis=1), keep_column]


def _header(file: TextIO, separator: str) -> list[str]:
    file.seek(0)
    return next(csv.reader(file, delimiter=separator))


def _check_quotes(path: Path, separator: str) -> None:
    """Refuse a quotation mark left open, after which Arrow reads whole rows as one cell."""
    row, limit = 1, csv.field_size_limit(2**31 - 1)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for _ in csv.reader(file, delimiter=separator, strict=True):
                row += 1
    except csv.Error:
        raise InputError(
            f"{path.name} row {row}: a cell starts with a quotation mark but does not end with "
            "one, so it can swallow the rows below. Close the quotation, or delete the mark."
        ) from None
    finally:
        csv.field_size_limit(limit)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table's columns. Text that a spreadsheet would run gets a leading apostrophe."""
    table = table.set_axis(_inert(pd.Series(table.columns, dtype=str)), axis=1)
    for position in _text_positions(table):
        table.isetitem(position, _inert(table.iloc[:, position].astype(str)))
    with replacing(path) as temporary:
        table.to_csv(temporary, index=False)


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
