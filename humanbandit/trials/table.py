"""The trials table in its standard form."""

from typing import Any

import numpy as np
import pandas as pd

from humanbandit.arms import labels_at
from humanbandit.errors import InputError
from humanbandit.labels import as_text
from humanbandit.task import Task
from humanbandit.trials.cells import Cells, combine, first_rows, whole_if_possible
from humanbandit.trials.parse import ROLES, ParsedTrials, parse_trials


def standardised(trials: pd.DataFrame, task: Task) -> pd.DataFrame:
    """A checked copy of a table whose columns already have the standard names."""
    if not isinstance(trials, pd.DataFrame):
        raise InputError("trials must be a DataFrame. Get one from read_trials.")
    cells = Cells(trials, "the trials")
    return trials_table(cells, parse_trials(cells, task.arms))


def used_trials(trials: pd.DataFrame, columns: list[Any], task: Task) -> pd.DataFrame:
    """Just those columns, in standard form. The rest may identify people, so results keep none."""
    table = standardised(trials[columns].reset_index(drop=True), task)
    untyped = [name for name, kind in table.dtypes.items() if kind == np.object_]
    return table.astype({name: str for name in untyped if name != "offered"})


def trials_table(cells: Cells, parsed: ParsedTrials) -> pd.DataFrame:
    """The standard columns, followed by the source's own."""
    labels = parsed.arms.index
    standard = {
        "subject": parsed.subjects.take(parsed.subject).array,
        "block": _block_labels(cells, parsed.columns["block"]),
        "trial": _trial_numbers(parsed),
        "choice": labels_at(labels, parsed.choice),
        "reward": parsed.reward,
        "forced": parsed.forced,
    }
    if parsed.columns["scored"]:
        standard["scored"] = parsed.included
    if parsed.columns["horizon"]:
        standard["horizon"] = whole_if_possible(parsed.horizon[parsed.block])
    if parsed.columns["offered"]:
        menus = pd.Series([tuple(labels[menu].tolist()) for menu in parsed.menus])
        standard["offered"] = menus.to_numpy()[parsed.menu]

    # A column that has a role's name without having that role alone is kept under another name.
    replaced = [role for role in ROLES if parsed.columns[role] == [role]]
    own = cells.frame.drop(columns=replaced)
    displaced = [role if role in standard else cells.find(role) for role in ROLES]
    prefix = "source_"
    while any(f"{prefix}{column}" in own for column in displaced if column in own):
        prefix += "source_"
    own = own.rename(columns={column: f"{prefix}{column}" for column in displaced})
    return pd.concat([pd.DataFrame(standard, index=own.index, copy=False), own], axis=1)


def _block_labels(cells: Cells, columns: list[Any]) -> Any:
    if not columns:
        return 1
    parts = [cells.labels(column) for column in columns]
    if len(parts) == 1:
        return parts[0][1].take(parts[0][0]).array
    codes = combine([part for part, _ in parts])
    texts = (labels.map(as_text).take(part[first_rows(codes)]) for part, labels in parts)
    return pd.array(["/".join(key) for key in zip(*texts, strict=True)], dtype=str).take(codes)


def _trial_numbers(parsed: ParsedTrials) -> Any:
    if parsed.trial is not None:
        return parsed.trial
    return pd.Series(parsed.block).groupby(parsed.block).cumcount().to_numpy() + 1
