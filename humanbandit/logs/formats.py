"""Open one file of any supported kind as a table, indexed by its rows' numbers."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.errors import InputError, listing
from humanbandit.files import read_bytes
from humanbandit.logs.names import USUAL, plain

Notes = list[str]


def _excel(path: Path, table: str | None, notes: Notes) -> pd.DataFrame:
    """Through calamine itself: pandas calls it in a deprecated way, and renames twin headers."""
    from python_calamine import CellError, SheetTypeEnum, load_workbook

    def value(cell: Any) -> Any:
        if isinstance(cell, CellError):  # as an empty cell, #REF! would be a missed trial
            return cell.value
        if isinstance(cell, float) and cell.is_integer():
            return int(cell)
        return np.nan if cell == "" else cell

    with load_workbook(path) as book:
        sheets = {
            x.name: book.get_sheet_by_name(x.name, load_merged_cells=False)
            for x in book.sheets_metadata
            if x.typ == SheetTypeEnum.WorkSheet
        }
        sheet = _one_of({k: x for k, x in sheets.items() if x.height}, table, path, "sheet")
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    frame = _from_one(pd.DataFrame([list(map(value, row)) for row in rows], dtype=object))
    frame = frame.dropna(how="all").dropna(how="all", axis=1)
    return frame.iloc[1:].set_axis(frame.iloc[0].fillna("").tolist(), axis=1).infer_objects()


def _parquet(path: Path, table: str | None, notes: Notes) -> pd.DataFrame:
    frame = pd.read_parquet(path)
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return _from_one(frame.reset_index(named) if named else frame)


def _json(path: Path, table: str | None, notes: Notes) -> pd.DataFrame:
    """jsPsych's list of records: alone, under a name, or one list or record on each line."""
    text, at = read_bytes(path).decode("utf-8-sig").strip(), 0
    # Beside a gap pandas makes integers floats, which would round a long ID.
    decoder = json.JSONDecoder(parse_int=lambda digits: digits if len(digits) > 15 else int(digits))
    records: list[Any] = []
    while at < len(text):
        value, at = decoder.raw_decode(text, at)
        while text[at : at + 1].isspace():
            at += 1
        if isinstance(value, dict) and not records and at == len(text):
            lists = {k: x for k, x in value.items() if _are_records(x)}
            shared = {k: x for k, x in value.items() if isinstance(x, str | int | float)}
            value = [shared | record for record in _one_of(lists, table, path, "list of records")]
        records += value if isinstance(value, list) else [value]
    if not _are_records(records):
        raise InputError(f"{path.name} is not a list of records. Save it with one for each trial.")
    return _from_one(pd.DataFrame(records))


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, dict) for x in value)


def _matlab(path: Path, table: str | None, notes: Notes) -> pd.DataFrame:
    """A table, a struct of vectors, an array of such structs, or else the file's own vectors."""
    from matio import load_from_mat

    variables = load_from_mat(str(path))
    found = {k: x for k, x in variables.items() if isinstance(x, pd.DataFrame) or _fields(x)}
    loose = [k for k, x in variables.items() if k not in found and np.size(x) > 1]
    if table is None and (not found or any(plain(k) in USUAL["choice"] for k in loose)):
        variables = {k: x for k, x in variables.items() if k not in found}
        if found:
            notes.append(f"Read the file's own vectors, not {listing(found)}.")
        return _from_one(_struct(variables, notes))
    value = _one_of(found, table, path, "table or struct")
    if isinstance(value, pd.DataFrame):
        return _from_one(
            value.apply(lambda column: column.map(_item) if column.dtype == object else column)
        )
    parts = [_struct({k: one[k] for k in _fields(value)}, notes) for one in value.ravel(order="F")]
    if sum(map(len, parts)) > len(parts) > 1:  # each holds several trials, as of one participant
        parts = [part.assign(element=k + 1) for k, part in enumerate(parts)]
    return _from_one(pd.concat(parts))


def _fields(value: Any) -> tuple[str, ...]:
    return getattr(getattr(value, "dtype", None), "names", None) or ()


def _struct(fields: dict[str, Any], notes: Notes) -> pd.DataFrame:
    """Single values go in every row."""
    arrays = {name: np.squeeze(np.asarray(value)) for name, value in fields.items()}
    vectors = {k: x.ravel() for k, x in arrays.items() if x.ndim < 2 and not _fields(x)}
    lengths = [len(x) for x in vectors.values() if len(x) > 1] or [1]
    length = max(lengths, key=lambda n: (lengths.count(n), n))
    columns = {
        name: [_item(cell) for cell in x] * (length // max(len(x), 1)) or None
        for name, x in vectors.items()
        if len(x) in (0, 1, length)
    }
    left_out = [name for name in arrays if name not in columns]
    for name, array in arrays.items():
        roles = [role for role, usual in USUAL.items() if plain(name) in usual]
        is_constant = roles == ["choice"] and array.size == 1 < length  # such as 'LRL'
        if roles and (name in left_out or is_constant):
            shape = "×".join(map(str, array.shape)) or "1"
            raise InputError(
                f"The field {name} has size {shape}. Make it a vector with a value for each trial."
            )
    if left_out:
        notes.append(
            f"Left out the fields that lack one value for each trial: {listing(left_out)}."
        )
    return pd.DataFrame(columns, range(length))


def _item(cell: Any) -> Any:
    """MATLAB wraps each cell in arrays."""
    while isinstance(cell, np.ndarray) and cell.size < 2:
        cell = cell.item() if cell.size else None
    return cell


def _from_one(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _one_of(found: dict[str, Any], wanted: str | None, path: Path, kind: str) -> Any:
    if wanted in found or (wanted is None and len(found) == 1):
        return found[wanted or next(iter(found))]
    if not found:
        raise InputError(f"{path.name} is empty: it has no {kind}. Check the file.")
    raise InputError(
        f"Choose the {kind} of {path.name} that holds the trials, from {listing(found)}: "
        f'pass table="{next(iter(found))}", for example.'
    )


READERS: dict[str, Callable[[Path, str | None, Notes], pd.DataFrame]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _excel),
    **dict.fromkeys([".json", ".jsonl"], _json),
    ".parquet": _parquet,
    ".mat": _matlab,
}


def read_other(path: Path, suffix: str, table: str | None, notes: Notes) -> pd.DataFrame:
    try:
        frame = READERS[suffix](path, table, notes)
    except InputError:
        raise
    except Exception as error:  # each library has its own
        raise InputError(
            f"Cannot read {path.name} as a {suffix} file ({error}). Check it, or save it as CSV."
        ) from error
    return frame.rename(columns=lambda name: str(name).strip())
