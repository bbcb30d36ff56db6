"""Find the columns that formulas name, in the trials or in a table of participants."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.errors import InputError, did_you_mean, listing
from humanbandit.files import PathLike, read_csv
from humanbandit.labels import as_text
from humanbandit.task import Task
from humanbandit.trials.cells import Cells, Codes, combine, is_blank
from humanbandit.trials.pack import PackedTrials, pack_trials

type Participants = PathLike | pd.DataFrame | None

_ID_COLUMNS = ("subject", "participant", "participant_id", "subject_id", "subjID", "id")


@dataclass(frozen=True)
class Covariates:
    """Trials packed with a unit for each participant and condition, and the units' covariates."""

    packed: PackedTrials
    subject: Codes  # each unit's participant
    sources: dict[str, Cells]  # for each name, its column with a row for each unit
    within: list[str]  # the names that vary within participants
    trial_columns: list[Any]
    participants: pd.DataFrame  # the columns taken from that table, by subject


def gather(
    trials: pd.DataFrame, task: Task, names: Iterable[str], participants: Participants
) -> Covariates:
    packed, log = pack_trials(trials, task), Cells(trials, "the trials")
    subjects = packed.units
    table = _one_row_each(participants, subjects)
    subject_of_row = packed.unpack(packed.arrays.unit_of_row)

    homes = {name: _home(name, log, table) for name in names}
    logged = {name: log.find(name) for name, home in homes.items() if home is log}
    within = [
        name
        for name, column in logged.items()
        if combine([subject_of_row, log.labels(column)[0]]).max() >= len(subjects)
    ]
    if within:
        packed = pack_trials(trials, task, list(dict.fromkeys(logged[name] for name in within)))
    first_rows = packed.order[packed.arrays.unit_rows[:-1]]
    subject = subject_of_row[first_rows]

    sources = {}
    for name, home in homes.items():
        column = home.frame[home.find(name)].iloc[first_rows if home is log else subject]
        sources[name] = cells = Cells(column.to_frame(name), home.name)
        cells.refuse(
            np.array([_is_missing(cell) for cell in column]),
            lambda unit: (
                f"{name} is missing for subject {subjects[subject[unit]]}. "  # noqa: B023
                "Fill it in, or leave that participant out."
            ),
        )
    joined = list(dict.fromkeys(table.find(name) for name in homes if name not in logged))
    columns = list(dict.fromkeys([*packed.columns, *logged.values()]))
    kept = table.frame[joined].set_axis(subjects)
    return Covariates(packed, subject, sources, within, columns, kept)


def _is_missing(cell: object) -> bool:
    return pd.isna(cell) or (is_blank(cell) and as_text(cell).lower() != "none")  # a usual level


def _home(name: str, log: Cells, table: Cells) -> Cells:
    homes = [cells for cells in (log, table) if cells.find(name) is not None]
    if name.lower() == "subject":
        raise InputError("Leave subject out of the formula: participants always differ.")
    if not homes:
        known = [*table.frame.columns, *log.frame.columns]
        raise InputError(
            f"The formula names {name!r}, which is not a column of the trials or the participants."
            f"{did_you_mean(name, known)} They have {listing(known, 30)}."
        )
    if len(homes) > 1:
        raise InputError(f"Both the trials and {table.name} have a column {name}. Rename one.")
    return homes[0]


def _one_row_each(participants: Participants, subjects: pd.Index) -> Cells:
    """The table's rows in the order of `subjects`."""
    if participants is None:
        return Cells(pd.DataFrame(index=subjects), "the participants")
    if isinstance(participants, pd.DataFrame):
        table = Cells(participants, "the participants")
    elif isinstance(participants, str | os.PathLike):
        table = Cells(read_csv(participants, _ID_COLUMNS), Path(participants).name)
    else:
        raise InputError(
            f"participants is a {type(participants).__name__}. Give a DataFrame or a CSV file."
        )
    if (ids := _named_ids(table)) is None:
        if table.frame is not participants:
            raise InputError(f"{table.name} has no column of IDs. Name that column subject.")
        ids = _ids_in_index(table, subjects)
    table.refuse(ids == "", lambda row: "there is no ID. Fill it in.")
    table.refuse(ids.duplicated(), lambda row: f"subject {ids[row]} is repeated. Keep one row.")
    rows = ids.get_indexer(subjects)
    if (rows < 0).any():
        raise InputError(
            f"{table.name} has no row for subject {listing(subjects[rows < 0])}. Add it, or leave "
            "out those trials. IDs come from a column named subject, or else from the index, and "
            "are compared as text, so '007' is not 7."
        )
    table.refuse(
        ~ids.isin(subjects),
        lambda row: f"subject {ids[row]} has no trials. Correct the ID, or delete the row.",
    )
    return Cells(table.frame.iloc[rows], table.name)


def _named_ids(table: Cells) -> pd.Index | None:
    """From the column, or the level of the index, with the most usual name for them."""
    levels = Cells(table.frame.index.to_frame(), table.name)
    for name in _ID_COLUMNS:
        for cells in (table, levels):
            if (column := cells.find(name)) is not None:
                return _as_ids(cells.frame[column])
    return None


def _ids_in_index(table: Cells, subjects: pd.Index) -> pd.Index:
    """Rows' numbers pass for the IDs 0, 1, …, so no column may offer another match."""
    ids = _as_ids(table.frame.index.to_series())
    if table.frame.index.name is None:
        for name, column in table.frame.items():
            if set(other := _as_ids(column)) == set(subjects) and not other.equals(ids):
                raise InputError(
                    f"The participants' column {name} looks like their IDs. If so, name it "
                    "subject. If the IDs are in the index, name the index subject."
                )
    return ids


def _as_ids(cells: pd.Series) -> pd.Index:
    return pd.Index(cells.astype(object).fillna("").map(as_text))
