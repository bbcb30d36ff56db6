"""Turn a table's cells into arrays, with errors that name the row and the column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from humanbandit.errors import InputError, counted, did_you_mean, listing
from humanbandit.files import column_key
from humanbandit.labels import as_number, as_text, natural_order

Codes = NDArray[np.int64]

_BLANKS = {"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"}
_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}


def is_blank(cell: object) -> bool:
    return as_text(cell).lower() in _BLANKS


def combine(codes: Sequence[Codes]) -> Codes:
    """Number the distinct combinations of several codes, in the order that they sort."""
    combined = codes[0]
    for part in codes[1:]:
        combined = pd.factorize(combined * (part.max() + 1) + part, sort=True)[0]
    return combined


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
        if (column := self.find(wanted)) is None:
            raise InputError(
                f"{self.name} has no column {wanted!r}.{did_you_mean(wanted, self.frame.columns)} "
                f"Its columns are {listing(self.frame.columns, 30)}. Name the right one as {role}."
            )
        return column

    def row_name(self, row: int) -> str:
        return f"row {self.frame.index[row]}"

    def fail(self, row: int, problem: str) -> NoReturn:
        raise InputError(f"{self.name} {self.row_name(row)}: {problem}")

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
        if cells.dtype == object:
            cells = cells.map(lambda c: tuple(c) if isinstance(c, list | set | np.ndarray) else c)
        codes, uniques = pd.factorize(cells)
        values = uniques.tolist()
        if (missing := codes < 0).any():
            codes, values = np.where(missing, len(values), codes), [*values, ""]
        return codes, values

    def labels(self, column: Any) -> tuple[Codes, pd.Index]:
        """Codes into the column's labels, which are in natural order. None may be missing."""
        codes, values = self.distinct(column)
        texts = [as_text(value) for value in values]
        self.refuse(
            np.array([not text for text in texts])[codes],
            lambda row: f"{column} is empty. Fill it in, or delete the row if it is not a trial.",
        )
        numeric = pd.api.types.is_numeric_dtype(pd.Index(values))
        whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in values]
        spelled = whole if numeric else texts
        ordered = pd.Index(sorted(set(spelled), key=natural_order))
        return ordered.get_indexer(spelled)[codes], ordered

    def numbers(self, column: Any, if_blank: str = "") -> NDArray[np.float64]:
        """The column as finite numbers. Blanks are NaN if `if_blank` says what a blank means."""
        cells = self.frame[column]
        if pd.api.types.is_numeric_dtype(cells):
            numbers = np.array(cells.to_numpy(float, na_value=np.nan))
            bad = np.isinf(numbers)
        else:
            codes, values = self.distinct(column)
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

    def flags(self, column: Any) -> NDArray[np.bool_]:
        codes, values = self.distinct(column)
        flags = [_FLAGS.get(as_text(value).lower()) for value in values]
        self.refuse(
            np.array([flag is None for flag in flags])[codes],
            lambda row: f"{column} is {values[codes[row]]!r}. Write true or false, or 1 or 0.",
        )
        return np.array(flags, dtype=bool)[codes]
