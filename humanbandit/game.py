"""A model at a bandit, with arrays of trials to play again and again."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from humanbandit.arguments import whole_number
from humanbandit.engine.loop import Floats, World
from humanbandit.environments import Deal, Environment, standard_normal
from humanbandit.errors import InputError
from humanbandit.models.kernel import Kernel
from humanbandit.models.model import Model, check_model
from humanbandit.task import Task
from humanbandit.trials.pack import TrialArrays, pack_trials, reward_scale
from humanbandit.trials.settings import block_priors, by_row_and_arm


def check_players(model: Any, environment: Any) -> None:
    if not isinstance(environment, Environment):
        raise InputError("The second argument is the bandit, as in GaussianBandit([0, 1]).")
    check_model(model)


def range_of(task: Task, environment: Environment) -> tuple[float, float]:
    """The reward scale of simulated players."""
    return task.reward_range or environment.reward_range(task)


def count_players(units: pd.Index | None, subjects: int | None) -> int:
    """A parameter table's rows, or else the `subjects` who share one set of values."""
    if units is not None and subjects not in (None, units.unique("subject").size):
        raise InputError("The parameter table already lists the participants. Leave out subjects.")
    count = whole_number(1 if subjects is None else subjects, "subjects")
    return count if units is None else len(units)


def players_ranges(model: Model, environment: Environment, params: Any, n: int) -> Floats:
    """Fitted participants keep their own reward scale, if the model holds anything on it."""
    if hasattr(params, "params") and model.follows_rewards:
        return pack_trials(params.trials, params.task, params.params.index.names[1:]).reward_range
    return np.tile(range_of(model.task, environment), (n, 1))


@dataclass(frozen=True)
class Game:
    model: Model
    environment: Environment
    arrays: TrialArrays
    told_noise_sd: Floats
    kept: Any = False  # by row: whether its choice stands
    no_feedback: Any = False
    named: Any = None  # each block's first row in a design, which may name its landscape

    @classmethod
    def of_size(
        cls, model: Model, bandit: Environment, ranges: Floats, blocks: int, trials: int
    ) -> Self:
        """With a player for each (low, high) row of reward `ranges`."""
        told, _ = by_row_and_arm(None, model.task, "noise_sd", None)
        return cls(model, bandit, _blank_trials(model.task, ranges, blocks, trials), told)

    def play(self, theta: Floats, rng: np.random.Generator) -> Deal:
        """Write choices and rewards into `arrays`."""
        task, (uniform, normal) = self.model.task, self._noise
        deal = self.environment.deal(task, self.arrays, rng, self.named)
        rng.random(out=uniform)
        rng.standard_normal(out=normal)
        uniform[self.kept], normal[self.no_feedback] = np.nan, np.nan
        noise_sds = np.atleast_2d(deal.noise_sd), self.told_noise_sd
        draws = standard_normal(len(normal) * self.model.rule.samples, task, rng)
        world = World(deal.means, *noise_sds, deal.outcomes, deal.landscape, uniform, normal, draws)
        self._kernel.play(theta, world, deal.react)
        return deal

    @cached_property
    def _kernel(self) -> Kernel:
        return self.model.kernel(self.arrays)

    @cached_property
    def _noise(self) -> Floats:
        return np.empty((2, len(self.arrays.choice)))


def _blank_trials(task: Task, ranges: Floats, blocks: int, trials: int) -> TrialArrays:
    n_units = len(ranges)
    n_blocks, n_rows = n_units * blocks, n_units * blocks * trials
    n_arms, block_rows = len(task.arms), np.arange(0, n_rows + 1, trials)
    if isinstance(task.carry_over, str):
        raise InputError(
            f"The task reads carry_over from {task.carry_over!r}. Pass a design with it."
        )
    return TrialArrays(
        unit_blocks=np.arange(0, n_blocks + 1, blocks),
        **reward_scale(ranges),
        block_rows=block_rows,
        carries_on=(np.arange(n_blocks + 1) % blocks > 0) & task.carry_over,
        priors=block_priors(None, task, None, block_rows)[0],
        horizon=np.full(n_blocks, float(trials)),
        menu_starts=np.array([0, n_arms]),
        menu_arms=np.arange(n_arms),
        menu=np.zeros(n_rows, dtype=np.int64),
        choice=np.empty(n_rows, dtype=np.int64),
        position=np.empty(n_rows, dtype=np.int64),
        reward=np.empty(n_rows),
        loss=np.empty(0),
        noise_sd=np.empty(n_rows),
        scored=np.zeros(n_rows, dtype=bool),
    )
