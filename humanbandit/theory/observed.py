"""The regret of trials that have been played."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.environments import Environment, known_payoffs
from humanbandit.errors import InputError
from humanbandit.labels import as_list
from humanbandit.models.tables import check_conditions
from humanbandit.task import Task, arm_table
from humanbandit.theory.guarantees import NO_BOUNDS
from humanbandit.theory.result import TAKEN, Regret
from humanbandit.theory.tally import as_table, checkpoints, tally
from humanbandit.trials.pack import pack_trials
from humanbandit.trials.table import standardised


def regret(
    trials: pd.DataFrame,
    task: Any,
    environment: Environment | None = None,
    *,
    by: str | Sequence[str] | None = None,
) -> Regret:
    """What real or simulated choices cost. Forced and missed trials add nothing.

    Parameters
    ----------
    trials, task
        The trials, and their task or just its arms.
    environment
        The bandit, if it has one landscape or the trials name theirs. Without it, the trials need
        each arm's true mean, as `read_trials` and `simulate` give with `means`.
    by
        Columns whose conditions are kept apart.
    """
    task = Task(arm_table(task))
    table = standardised(trials, task)
    packed = pack_trials(table, task, as_list(by))
    check_conditions(packed.units, TAKEN)
    arrays, counted = packed.arrays, ~table["forced"].to_numpy()[packed.order]
    if not isinstance(environment, Environment | None):
        raise InputError("environment is a bandit, as in GaussianBandit([0, 1]).")
    if (deal := known_payoffs(table, packed, task, environment)) is None:
        raise InputError(
            "Regret needs what every arm would have paid. Read or simulate the trials with means, "
            "or give a bandit with set landscapes and trials with a landscape column."
        )
    firsts = arrays.block_rows[:-1]
    points = checkpoints(int(np.diff(arrays.block_rows).max()), len(firsts))
    blocks = packed.units.take(arrays.unit_of_row[firsts]).to_frame(index=False)
    blocks["block"] = table["block"].array.take(packed.order[firsts])
    settings = {
        "player": "participants",
        "model": None,
        "environment": environment and repr(environment),
        "arms": len(task.arms),
        "checkpoints": points.tolist(),
    }
    return Regret(
        as_table(blocks, tally(arrays, counted, deal, points)), NO_BOUNDS.copy(), settings
    )
