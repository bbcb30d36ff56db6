"""Read a choice log into the trials table."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.errors import InputError
from humanbandit.files import PathLike, read_csv
from humanbandit.labels import as_list, as_text
from humanbandit.task import Task, arm_table, labels_at
from humanbandit.trials.cells import Cells
from humanbandit.trials.parse import ROLES, ParsedTrials, parse_trials


def read_trials(
    source: PathLike | pd.DataFrame,
    *,
    subject: str = "subject",
    block: str | Sequence[str] | None = None,
    trial: str | None = None,
    choice: str | Sequence[str] = "choice",
    reward: str = "reward",
    forced: str | None = None,
    scored: str | None = None,
    horizon: str | None = None,
    offered: str | Sequence[str] | None = None,
    arms: Any = None,
    missed: Any = None,
) -> pd.DataFrame:
    """Read and check a choice log, with a row for each trial.

    Each argument from `subject` to `offered` names a column. Left out, it takes the column of its
    own name if there is one.

    Parameters
    ----------
    source
        A CSV file, or a DataFrame, which is left unchanged.
    subject
        The participant's ID, kept as text.
    block
        One or more columns that together name a bandit problem. Beliefs reset at its start.
        Without any, each participant has one block.
    trial
        A number that orders a block's trials. Without it, they count in the order of the rows.
    choice
        The chosen arm's label, or a column for each of its coordinates. Empty on a missed trial.
    reward
        Empty where there was no feedback.
    forced
        True where the choice was instructed: it is learned from, but not scored.
    scored
        False where a free choice is to be learned from, but left out of the likelihood.
    horizon
        The block's announced number of trials. Without it, the block's length.
    offered
        The arms on offer: several columns with an arm in each, or one with lists such as '1;3'.
    arms
        The task's arms, to check the choices against. Needed for choices given as coordinates.
    missed
        The code, or codes, that `choice` holds on a missed trial.

    Returns
    -------
    DataFrame
        The same rows in the same order: `subject`, `block`, `trial`, `choice`, `reward` and
        `forced`, then `scored`, `horizon` and `offered` if given, then the source's own columns.
    """
    given = (subject, block, trial, choice, reward, forced, scored, horizon, offered)
    named = dict(zip(ROLES, given, strict=True))
    cells = open_log(source, named)
    parsed = parse_trials(cells, None if arms is None else arm_table(arms), named, missed)
    table = trials_table(cells, parsed)
    return table if isinstance(source, pd.DataFrame) else table.reset_index(drop=True)


def used_trials(trials: pd.DataFrame, columns: list[Any], task: Task) -> pd.DataFrame:
    """Just those columns, in standard form. The rest may identify people, so results keep none."""
    table = read_trials(trials[columns].reset_index(drop=True), arms=task.arms)
    untyped = [name for name, kind in table.dtypes.items() if kind == np.object_]
    return table.astype({name: str for name in untyped if name != "offered"})


def open_log(source: PathLike | pd.DataFrame, named: dict[str, Any]) -> Cells:
    """The source's cells, with labels kept as they are written."""
    if isinstance(source, pd.DataFrame):
        return Cells(source, "the table")
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The log is a {type(source).__name__}. Give one file's path, or a DataFrame."
        )
    labelled = [as_list(named[role] or role) for role in ("subject", "choice", "offered")]
    if len(labelled[1]) > 1:
        del labelled[1]  # coordinates are numbers
    text_columns = [column for group in labelled for column in group]
    return Cells(read_csv(source, text_columns), Path(source).name)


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
        standard["horizon"] = _whole(parsed.horizon[parsed.block])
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
    return pd.concat([pd.DataFrame(standard, index=own.index), own], axis=1)


def _block_labels(cells: Cells, columns: list[Any]) -> Any:
    if not columns:
        return 1
    parts = [cells.labels(column) for column in columns]
    if len(parts) == 1:
        return parts[0][1].take(parts[0][0]).array
    joined, *rest = (labels.map(as_text).take(codes) for codes, labels in parts)
    for texts in rest:
        joined = joined + "/" + texts
    return joined.array


def _trial_numbers(parsed: ParsedTrials) -> Any:
    if parsed.trial is not None:
        return _whole(parsed.trial)
    return pd.Series(parsed.block).groupby(parsed.block).cumcount().to_numpy() + 1


def _whole(numbers: Any) -> Any:
    return numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers
