"""Let a model play a bandit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from humanbandit.arguments import whole_number
from humanbandit.designs import as_trials, check_size, expanded, numbered
from humanbandit.engine.loop import Floats
from humanbandit.environments import Deal, Environment, check_count
from humanbandit.errors import InputError
from humanbandit.game import Game, check_players, count_players, players_ranges, range_of
from humanbandit.models.model import Model
from humanbandit.models.tables import rows_for
from humanbandit.task import Task
from humanbandit.trials.cells import Cells
from humanbandit.trials.choices import MISSED
from humanbandit.trials.pack import PackedTrials, TrialArrays, pack_trials, reward_scale
from humanbandit.trials.settings import (
    by_row_and_arm,
    losses,
    mean_column,
    mean_columns,
)
from humanbandit.trials.table import standardised


def simulate(
    model: Model,
    environment: Environment,
    params: Any,
    *,
    subjects: int | None = None,
    blocks: int | None = None,
    trials: int | None = None,
    design: pd.DataFrame | None = None,
    means: bool = False,
    seed: int | None = None,
) -> pd.DataFrame:
    """Simulate participants, and return their trials table.

    Parameters
    ----------
    model, environment
        Who plays, and what. Each participant gets a bandit's landscapes in a random order, one for
        each block, and sees none again before seeing them all.
    params
        A fit, a parameter table such as `fit.params`, or one set of values that everyone shares.
    subjects
        How many participants share one set of values; by default, one.
    blocks, trials
        The number of blocks for each row of parameters (by default, one), and of trials in each.
    design
        In place of those three: a table from `design`, or real trials. Those keep their blocks,
        horizons, offered arms, forced choices, missed trials, lack of feedback and `landscape`.
    means
        Whether to add each arm's true mean on each trial, as `mean_<arm>`, for `regret`.
    seed
        The same seed gives the same trials. Without one, every call differs.

    Returns
    -------
    DataFrame
        The standard columns, any conditions or other columns of the design, and `landscape`.
    """
    check_players(model, environment)
    theta, units = model.values(getattr(params, "params", params))
    if held := [name for name in ([] if units is None else units.names) if name in model.held]:
        raise InputError(
            f"{held[0]} is given as a condition, but is a parameter that the model holds. "
            f'Rename it or leave it out, or make the model with free=["{held[0]}"].'
        )
    rng = np.random.default_rng(None if seed is None else whole_number(seed, "seed", least=0))
    if design is not None:
        if (subjects, blocks, trials) != (None, None, None):
            raise InputError("The design already sets subjects, blocks and trials. Leave them out.")
        replay = Replay.of(model, design, () if units is None else units.names[1:])
        found = replay.packed.units
        rows = np.zeros(len(found), int) if units is None else rows_for(found, units)
        played, deal = replay.play(environment, theta[rows], rng)
        # These columns described another bandit's rewards.
        _, parts = losses(Cells(replay.table, "the design"), replay.table["reward"].to_numpy())
        stale = [*mean_columns(replay.table, model.task.labels), *parts]
        table = replay.table_with(_columns(model.task, played, deal)).drop(columns=stale)
        rows = replay.packed.unpack(deal.landscape)
        return _with_means(table, model.task, deal, rows) if means else table

    n_units = count_players(units, subjects)
    blocks, trials = 1 if blocks is None else blocks, whole_number(trials, "trials")
    check_size(n_units, blocks, trials)
    if units is None:
        units, theta = numbered(n_units), theta.repeat(n_units, axis=0)
    keys = units.to_frame(index=False)
    if taken := {"block", "trial", "choice", "reward", "forced", "landscape"}.intersection(keys):
        raise InputError(
            f"The simulated trials have their own {taken.pop()}. Rename that condition."
        )
    ranges = players_ranges(model, environment, params, len(units))
    game = Game.of_size(model, environment, ranges, blocks, trials)
    if "horizon" in keys:
        game.arrays.horizon[:] = _announced(keys["horizon"], trials).repeat(blocks)
    arrays, deal = game.arrays, game.play(theta, rng)
    table = expanded(keys, blocks, trials)
    columns = {"forced": np.zeros(len(table), dtype=bool)} | _columns(model.task, arrays, deal)
    for k, name in enumerate(["choice", "reward", "forced", "landscape"][: len(columns)]):
        table.insert(3 + k, name, columns[name])
    return _with_means(table, model.task, deal, deal.landscape) if means else table


def _with_means(table: pd.DataFrame, task: Task, deal: Deal, landscapes: Any) -> pd.DataFrame:
    check_count(len(table), task)
    names, values = list(map(mean_column, task.labels)), deal.expected(deal.means)[landscapes]
    return pd.concat([table, pd.DataFrame(values, table.index, names, copy=False)], axis=1)


@dataclass(frozen=True)
class Replay:
    """A design, packed once to be played many times."""

    model: Model
    table: pd.DataFrame
    packed: PackedTrials
    kept: Any  # by packed row: whether its choice stands
    no_feedback: Any
    landscapes: pd.DataFrame  # each block's first row, which may name its landscape
    told_noise_sd: Floats

    @classmethod
    def of(cls, model: Model, design: pd.DataFrame, conditions: Sequence[Any]) -> Self:
        table, given = standardised(as_trials(design), model.task), Cells(design, "")
        packed = pack_trials(table, model.task, conditions)
        arrays, order = packed.arrays, packed.order
        missed, forced = arrays.choice == MISSED, table["forced"].to_numpy()[order]
        if given.find("choice") is None and forced.any():
            raise InputError(
                "The design has forced trials but no choice column. Give their choices."
            )
        kept = forced | (missed & (given.find("choice") is not None))
        no_feedback = np.isnan(arrays.reward) & (given.find("reward") is not None)
        told, _ = by_row_and_arm(Cells(table, "the design"), model.task, "noise_sd", order)
        return cls(
            model, table, packed, kept, no_feedback, table.iloc[order[arrays.block_rows[:-1]]], told
        )

    def play(
        self, environment: Environment, theta: Floats, rng: np.random.Generator
    ) -> tuple[TrialArrays, Deal]:
        real = self.packed.arrays
        # Real participants keep their own reward scale, which their fits may rest on.
        ranges = self.packed.reward_range
        known = ranges[:, 1:] > ranges[:, :1]
        arrays = real._replace(
            scored=np.zeros_like(real.scored),
            loss=np.empty(0),
            **reward_scale(np.where(known, ranges, range_of(self.model.task, environment))),
            **{x: getattr(real, x).copy() for x in ("choice", "position", "reward", "noise_sd")},
        )
        script = self.told_noise_sd, self.kept, self.no_feedback, self.landscapes
        return arrays, Game(self.model, environment, arrays, *script).play(theta, rng)

    def table_with(self, columns: dict[str, Any]) -> pd.DataFrame:
        """The design with new columns, which are by packed row."""
        restored = self.packed.unpack(np.arange(len(self.table)))
        return self.table.assign(
            **{name: values.take(restored) for name, values in columns.items()}
        )


def _columns(task: Task, played: TrialArrays, deal: Deal) -> dict[str, Any]:
    columns = {"choice": task.labels_at(played.choice), "reward": played.reward}
    if deal.labels is not None:
        columns["landscape"] = deal.labels.repeat(np.diff(played.block_rows))
    return columns


def _announced(horizon: pd.Series, trials: int) -> Floats:
    """A condition called horizon, which the likelihood will read as the announced length."""
    lengths: Floats = pd.to_numeric(horizon, errors="coerce").to_numpy(float)
    if (bad := ~(np.isfinite(lengths) & (lengths >= trials))).any():
        raise InputError(
            f"The parameter table has horizon {horizon[bad].iloc[0]}, but blocks have {trials} "
            "trials. Simulate each horizon with its own number of trials, or rename the condition."
        )
    return lengths
