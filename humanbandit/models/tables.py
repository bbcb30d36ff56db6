"""Check parameter values given as a mapping or a table, and join a table to the trials."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.engine.loop import Floats
from humanbandit.errors import InputError, listing
from humanbandit.labels import as_text, describe_unit, is_number
from humanbandit.models.parameters import Parameter
from humanbandit.trials.cells import Cells

Theta = Mapping[str, float] | pd.Series | pd.DataFrame


def checked_value(parameter: Parameter, value: Any) -> float:
    if not is_number(value):
        raise InputError(f"{parameter.name} is {value!r}, but must be one number.")
    parameter.check(value)
    return float(value)


def indexed_by_subject(table: pd.DataFrame) -> pd.DataFrame:
    """The table with an index whose first level is `subject`, as text."""
    if "subject" in table.columns and "subject" not in table.index.names:
        table = table.set_index("subject")
    names = list(table.index.names)
    if len(names) > 1 and None in names:
        raise InputError("Name the parameter table's index levels: subject, then conditions.")
    if "subject" not in names:
        names[0] = "subject"
    keys = table.index.set_names(names).to_frame(index=False)
    if keys.empty or keys.isna().any(axis=None):
        raise InputError("The parameter table is empty, or has a row with no ID. Fill it in.")
    keys.insert(0, "subject", keys.pop("subject").map(as_text))
    index = pd.MultiIndex.from_frame(keys) if len(names) > 1 else pd.Index(keys["subject"])
    if (repeated := _texts(index).duplicated()).any():
        raise InputError(
            f"The parameter table has {describe_unit(index.names, index[repeated][0])} twice. "
            "Keep one row, or add the condition that tells them apart to the index."
        )
    return table.set_axis(index)


def table_values(table: pd.DataFrame, parameters: Sequence[Parameter]) -> Floats:
    """The table's columns for `parameters`, checked against their domains."""
    values = np.empty((len(table), len(parameters)))
    for k, parameter in enumerate(parameters):
        cells = table[Cells(table, "The parameter table").require(parameter.name, "a parameter")]
        values[:, k] = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        if (bad := ~parameter.admits(values[:, k])).any():
            row = bad.argmax()
            where = f" for {describe_unit(table.index.names, table.index[row])}"
            if np.isnan(values[row, k]):
                raise InputError(
                    f"{parameter.name} is {as_text(cells.iloc[row])!r}{where}, which is not a "
                    "number. Correct it, or leave out that participant if their fit failed."
                )
            parameter.check(values[row, k], where)
    return values


def rows_for(units: pd.Index, index: pd.Index, spare: bool = False) -> Any:
    """The row of a parameter table for each unit of the trials. It may have `spare` ones."""
    rows = _texts(index).get_indexer(_texts(units))
    if (rows < 0).any():
        raise InputError(
            f"The parameter table has no row for {_named(units[rows < 0])}. Add it, or leave "
            "out those trials. IDs are compared as text, so '007' is not 7."
        )
    if len(index) > len(units) and not spare:
        raise InputError(
            f"The parameter table has a row for {_named(index.delete(rows))}, which the trials "
            "lack. Select the rows that you mean, as in params.loc[trials.subject.unique()]."
        )
    return rows


def check_conditions(units: pd.Index, columns: Sequence[str]) -> None:
    """Conditions become columns of a result's tables. Say so before the wait, not after it."""
    for name in units.names[1:]:
        if name in columns:
            raise InputError(f"The results have their own {name} column. Rename that condition.")


def long_table(units: pd.Index, names: list[str], columns: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each unit and parameter, from arrays of unit × parameter."""
    table = units.repeat(len(names)).to_frame(index=False)
    if taken := [name for name in ["parameter", *columns] if name in table]:
        raise InputError(f"The summary has its own {taken[0]} column. Rename that condition.")
    table["parameter"] = pd.array(names * len(units), dtype=str)
    return table.assign(**{name: values.ravel() for name, values in columns.items()})


def _texts(index: pd.Index) -> pd.MultiIndex:
    levels = [list(map(as_text, index.get_level_values(k).tolist())) for k in range(index.nlevels)]
    return pd.MultiIndex.from_arrays(levels)


def _named(units: pd.Index) -> str:
    return listing((describe_unit(units.names, key) for key in units), most=5)
