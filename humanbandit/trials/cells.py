"""Turn a table's cells into arrays, with errors that name the row and the column."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from humanbandit.errors import InputError, counted, did_you_mean, listing
from humanbandit.files import column_key
from humanbandit.labels import as_number, as_text, natural_order

Codes = NDArray[np.int64]

ROWS_IN_A_FILE = 2**32

_BLANKS = {"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"}
_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}


def _hashable(cell: Any) -> Any:
    if isinstance(cell, list | set | np.ndarray):
        return tuple(map(_hashable, cell))
    return str(cell) if isinstance(cell, dict) else cell


def is_blank(cell: object) -> bool:
    return as_text(cell).lower() in _BLANKS


def _with_decimal_points(values: list[Any]) -> list[Any]:
    """Commas as decimal points, unless every one could separate thousands, as in 1,250."""
    texts = [x.strip() for x in values if isinstance(x, str)]
    commas = [x for x in texts if "," in x]
    if any("." in x for x in texts) or all(
        re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", x) for x in commas
    ):
        return values
    return [x.replace(",", ".") if isinstance(x, str) else x for x in values]


def combine(codes: Sequence[Codes]) -> Codes:
    """Number the distinct combinations of several codes, in the order that they sort."""
    combined = codes[0]
    for part in codes[1:]:
        combined = combined * (part.max() + 1)
        combined += part
        combined = ranked(combined)
    return combined


def ranked(values: Any) -> Codes:
    """Number the distinct values in order."""
    if values.dtype.kind == "i" and values.min() >= 0 and values.max() < 2 * len(values):
        present = np.zeros(values.max() + 1, dtype=bool)  # several times faster than hashing
        present[values] = True
        return values if present.all() else (present.cumsum() - 1)[values]
    return np.asarray(pd.factorize(values, sort=True)[0])


def whole_if_possible(numbers: Any) -> Any:
    with np.errstate(invalid="ignore"):
        whole = numbers.astype(np.int64)
    return whole if (whole == numbers).all() else numbers


def first_rows(codes: Codes) -> Codes:
    """The first row with each of the codes 0, 1, …"""
    first = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


@dataclass(frozen=True)
class Cells:
    """A table, and the name that messages call it by. They call its rows by their index."""

    frame: pd.DataFrame
    name: str
    files: tuple[Path, ...] = ()  # with several, the index is file·ROWS_IN_A_FILE + row

    def find(self, wanted: Any) -> Any:
        """The column of that name, whatever its case and spacing, or None."""
        columns = self.frame.columns.tolist()
        matches = [column for column in columns if column == wanted] or [
            column for column in columns if column_key(column) == column_key(wanted)
        ]
        if len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns named {wanted!r}. Keep one.")
        return matches[0] if matches else None

    def require(self, wanted: Any, role: str) -> Any:
        if (column := self.find(wanted)) is not None:
            return column
        self.check_header(wanted)
        raise InputError(
            f"{self.name} has no column {wanted!r}.{did_you_mean(wanted, self.frame.columns)} "
            f"Its columns are {listing(self.frame.columns, 30)}. Name the right one as {role}."
        )

    def check_header(self, *wanted: Any) -> None:
        """Refuse a table with one of these names in its first rows, below a title."""
        top = self.frame.head(10).astype(str).map(column_key)
        if (below := top.isin(list(map(column_key, wanted))).any(axis=1).to_numpy()).any():
            self.fail(int(below.argmax()), "this looks like the header. Delete the rows above it.")

    def refuse_in_index(self, role: str) -> None:
        if role in self.frame.index.names and self.find(role) is None:
            raise InputError(f"{self.name} has {role} in its index. Call reset_index() first.")

    def file_name(self, k: int) -> str:
        return self.files[k].name if self._names_differ else self.files[k].as_posix()

    @cached_property
    def _names_differ(self) -> bool:
        return len({path.name for path in self.files}) == len(self.files)

    def row_name(self, row: int) -> str:
        if len(self.files) < 2:
            return f"row {self.frame.index[row]}"
        file, number = divmod(self.frame.index[row], ROWS_IN_A_FILE)
        return f"{self.file_name(file)} row {number}"

    def naming(self, rows: Any, most: int = 8) -> str:
        """Name the first few of the rows that are true."""
        found = np.flatnonzero(rows)
        rest = f" and {len(found) - most:,} more" if len(found) > most else ""
        return ", ".join(map(self.row_name, found[:most])).replace(", row", ",") + rest

    def fail(self, row: int, problem: str) -> NoReturn:
        table = "" if len(self.files) > 1 else f"{self.name} "
        raise InputError(f"{table}{self.row_name(row)}: {problem}")

    def refuse(self, bad: NDArray[np.bool_], problem: Callable[[int], str]) -> None:
        """Fail at the first bad row, if there is one."""
        if bad.any():
            row, others = int(bad.argmax()), int(bad.sum()) - 1
            rest = f" The same goes for {counted(others, 'more row')}." if others else ""
            self.fail(row, problem(row) + rest)

    def cell(self, column: Any, row: int) -> str:
        return as_text(self.frame[column].iloc[row])

    def distinct(self, column: Any) -> tuple[Codes, list[Any]]:
        """A code for each row, and the cell that each code stands for; '' for a missing one."""
        cells = self.frame[column]
        if self._factorized.get(column, [None])[0] is not cells.array:
            hashable = cells.map(_hashable) if cells.dtype == object else cells
            codes, uniques = pd.factorize(hashable)
            values = uniques.to_numpy(object).tolist()
            if (missing := codes < 0).any():
                codes, values = np.where(missing, len(values), codes), [*values, ""]
            self._factorized[column] = cells.array, codes, values
        _, codes, values = self._factorized[column]
        return codes, list(values)

    @cached_property
    def _factorized(self) -> dict[Any, Any]:
        """Several checks look at the same columns of text, which are slow to hash."""
        return {}

    def labels(self, column: Any) -> tuple[Codes, pd.Index]:
        """Codes into the column's labels, which are in natural order. None may be missing."""
        codes, values = self.distinct(column)
        texts = [as_text(value) for value in values]
        if not all(texts):
            self.refuse(
                np.array([not text for text in texts])[codes],
                lambda _: f"{column} is empty. Fill it in, or delete the row if it is not a trial.",
            )
        numeric = pd.api.types.is_numeric_dtype(pd.Index(values))
        whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in values]
        spelled = whole if numeric else texts
        places = {x: k for k, x in enumerate(sorted(dict.fromkeys(spelled), key=natural_order))}
        renumbered = np.array([places[x] for x in spelled])
        in_order = (renumbered == np.arange(len(spelled))).all()
        return codes if in_order else renumbered[codes], pd.Index(list(places))

    def numbers(self, column: Any, if_blank: str = "") -> NDArray[np.float64]:
        """The column as finite numbers. Blanks are NaN if `if_blank` says what a blank means."""
        cells = self.frame[column]
        if pd.api.types.is_numeric_dtype(cells):
            numbers = np.array(cells.to_numpy(float, na_value=np.nan))
            bad = np.isinf(numbers)
        else:
            codes, values = self.distinct(column)
            values = _with_decimal_points(values)
            numbers = np.array([as_number(value) for value in values], dtype=float)[codes]
            bad = np.isnan(numbers) & ~np.array([is_blank(value) for value in values])[codes]

        def problem(row: int) -> str:
            text = self.cell(column, row)
            remedy = f"Correct it{f', or leave it empty {if_blank}' if if_blank else ''}."
            if as_number(text.replace(",", "")) is not None:
                remedy = "Write numbers with a decimal point and no commas."
            return f"{column} is {text!r}, which is not a finite number. {remedy}"

        self.refuse(bad, problem)
        if not if_blank:
            self.refuse(np.isnan(numbers), lambda row: f"{column} is empty. Fill in its number.")
        return numbers

    def counts(self, column: Any) -> Any:
        """Like `numbers`, but as integers if they all are."""
        if self.frame[column].dtype == np.int64:
            return self.frame[column].to_numpy(copy=True)
        return whole_if_possible(self.numbers(column))

    def flags(self, column: Any, **words: bool) -> NDArray[np.bool_]:
        codes, values = self.distinct(column)
        flags = [(_FLAGS | words).get(as_text(value).lower()) for value in values]
        self.refuse(
            np.array([flag is None for flag in flags])[codes],
            lambda row: f"{column} is {values[codes[row]]!r}. Write true or false, or 1 or 0.",
        )
        return np.array(flags, dtype=bool)[codes]
