"""Look up a task's settings in the trials, where they name columns."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from humanbandit.arms import by_arm
from humanbandit.errors import InputError, listing
from humanbandit.labels import as_list, as_text
from humanbandit.task import Task
from humanbandit.trials.blocks import run_starts
from humanbandit.trials.cells import Cells, Codes

Floats = NDArray[np.float64]

MAX_NUMBERS = 100_000_000  # in one setting's table: 800 MB


def mean_column(label: object) -> str:
    return f"mean_{as_text(label)}"


def mean_columns(trials: pd.DataFrame, labels: Iterable[object]) -> list[str]:
    """The columns of the arms' true means, if the trials have them all."""
    names = [mean_column(label) for label in labels]
    return names if set(names) <= set(trials.columns) else []


def named_means(cells: Cells, means: Any, labels: list[Any]) -> dict[str, Any]:
    """The column that `means` gives for each arm, by its standard name."""
    columns = by_arm(means, labels, "means") if isinstance(means, Mapping) else as_list(means)
    if len(columns) != len(labels):
        raise InputError(
            f"means names {len(columns)} columns, for the arms {listing(labels)}. Give each one."
        )
    return {mean_column(k): cells.require(x, "means") for k, x in zip(labels, columns, strict=True)}


def losses(cells: Cells, reward: Floats) -> tuple[Floats, list[Any]]:
    """Each row's loss and the columns used, if a `gain` and a `loss` make up the rewards."""
    columns = [cells.find("gain"), cells.find("loss")]
    if None not in columns:
        with suppress(InputError):  # columns of something else
            gain, loss = (np.nan_to_num(cells.numbers(x, "without feedback")) for x in columns)
            if (np.isclose(gain - np.abs(loss), reward) | np.isnan(reward)).all():
                return -np.abs(loss), columns
    return np.empty(0), []


def chosen_noise(
    cells: Cells, task: Task, choice: Codes, learned: NDArray[np.bool_]
) -> tuple[Floats, list[Any]]:
    """The noise of each row's chosen arm, and the columns that it came from."""
    settings = task.noise_by_arm
    noise_sd = np.array([np.nan if isinstance(x, str) else x for x in settings])[choice]
    columns = []
    for name in dict.fromkeys(x for x in settings if isinstance(x, str)):
        columns.append(cells.require(name, "the task's noise_sd"))
        rows = np.array([x == name for x in settings])[choice] & learned
        noise_sd[rows] = cells.numbers(columns[-1], "where the arm was not chosen")[rows]
        if (bad := rows & ~(noise_sd >= 0)).any():
            cells.fail(int(bad.argmax()), f"{name} is the noise sd here. Make it 0 or more.")
    return noise_sd, columns


def by_row_and_arm(
    cells: Cells | None, task: Task, name: str, rows: Any
) -> tuple[Floats, list[Any]]:
    """A setting in those rows, or in one row if it names no column; and the columns."""
    settings, columns = task.each_arms(name), []
    table = np.array([[np.nan if isinstance(x, str) else x for x in settings]])
    for wanted in dict.fromkeys(x for x in settings if isinstance(x, str)):
        if cells is None:
            raise InputError(
                f"The task reads its {name} from the column {wanted!r}, which simulated trials "
                "lack. Pass a design that has it, or use a task that gives numbers."
            )
        if len(rows) * len(settings) > MAX_NUMBERS:
            raise InputError(
                f"The task's {name} takes too much memory here. Use fewer trials at once."
            )
        values = cells.numbers(column := cells.require(wanted, f"the task's {name}"))
        if name != "prior_mean":
            cells.refuse(values < 0, lambda _: f"the task's {name} is negative. Make it 0 or more.")
        table = np.where([x == wanted for x in settings], values[rows, None], table)
        columns.append(column)
    return table, columns


def block_priors(
    cells: Cells | None, task: Task, order: Any, block_rows: Codes
) -> tuple[Floats, list[Any]]:
    """As `TrialArrays.priors`, and the columns that they came from."""
    if task.prior_mean is None and task.prior_var is None:
        return np.empty((0, 2, len(task.arms))), []
    firsts = None if cells is None else order[block_rows[:-1]]
    (mean, some), (variance, more) = (
        by_row_and_arm(cells, task, x, firsts) for x in ("prior_mean", "prior_var")
    )
    for column in some + more:
        assert cells is not None
        _check_constant(cells, column, cells.numbers(column), order, block_rows)
    return np.stack(np.broadcast_arrays(mean, variance), axis=1), some + more


def carrying_on(
    cells: Cells, task: Task, subject: Codes, block: Codes, order: Codes
) -> tuple[NDArray[np.bool_], list[Any]]:
    """The rows that start a block and keep the beliefs from the one before, and any column."""
    carried, columns = np.zeros(len(order), dtype=bool), []
    if task.carry_over:
        carried[order[1:]] = (np.diff(block[order]) != 0) & (np.diff(subject[order]) == 0)
    if isinstance(task.carry_over, str):
        columns.append(cells.require(task.carry_over, "the task's carry_over"))
        _check_constant(
            cells, columns[0], flags := cells.flags(columns[0]), order, run_starts(block[order])
        )
        carried &= flags
    return carried, columns


def _check_constant(
    cells: Cells, column: Any, values: Any, order: Codes, block_rows: Codes
) -> None:
    if (
        changes := values[order] != values[order[block_rows[:-1]]].repeat(np.diff(block_rows))
    ).any():
        cells.fail(
            int(order[changes.argmax()]),
            f"{column} changes within a block. Give the block's value in all of its rows.",
        )
