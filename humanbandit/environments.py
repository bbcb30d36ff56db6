"""Bandits for a model to play."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from humanbandit.arguments import finite_number
from humanbandit.arms import by_arm
from humanbandit.correlations import kernel_named, require_valid
from humanbandit.errors import InputError, listing
from humanbandit.landscapes import deal_landscapes, naming_columns
from humanbandit.task import Task
from humanbandit.trials.cells import Cells, Codes
from humanbandit.trials.pack import Floats, PackedTrials, TrialArrays
from humanbandit.trials.settings import mean_columns, named_means

MAX_MEANS = 100_000_000  # drawn for one simulation: 800 MB


class Deal(NamedTuple):
    """What the arms pay in each row of some trials."""

    means: Floats  # landscape × arm
    landscape: Codes  # by row
    noise_sd: Floats  # by arm, or landscape × arm
    outcomes: Floats = np.empty(0)  # if any: what is paid for a draw below 0, and above
    labels: Any = None  # by block: the landscape's name, if the user gave it
    react: Any = None  # an adversary's step, which fills each row of `means` as it is played

    def expected(self, means: Floats) -> Floats:
        """The mean reward of arms with those entries of `means`."""
        return (
            self.outcomes[0] + np.diff(self.outcomes) * ndtr(means) if len(self.outcomes) else means
        )


class Environment(ABC):
    _landscapes = pd.Index([])  # the names of those that the user gave

    @abstractmethod
    def deal(self, task: Task, trials: TrialArrays, rng: np.random.Generator, named: Any) -> Deal:
        """`named` has a design's first row of each block, or is None."""

    @abstractmethod
    def reward_range(self, task: Task) -> tuple[float, float]:
        """Where most rewards lie."""

    def is_bounded(self) -> bool:
        """Whether every reward lies in `reward_range`."""
        return not hasattr(self, "noise_sd")  # normal noise has no bounds

    def is_settled(self, named: Any) -> bool:
        """Whether `deal` leaves nothing to chance."""
        return len(self._landscapes) == 1 or bool(naming_columns(self._landscapes, named))


class GaussianBandit(Environment):
    """Arms that pay their mean plus normal noise.

    Parameters
    ----------
    means
        A mean for each arm, or a row of them for each landscape. A DataFrame's columns, and a
        Series' or a mapping's keys, are matched to the task's arms by label. Plain lists and
        arrays are in the order of the task's arms.
    noise_sd
        The true standard deviation of a reward: a number, a mapping from each arm to one, or a
        DataFrame with the rows of `means`. The player believes the task's, which may differ.
    """

    def __init__(self, means: Any, noise_sd: Any = 1.0) -> None:
        self.means, self.noise_sd = _ByArm(means, "means"), noise_sd
        if not isinstance(noise_sd, pd.DataFrame):
            self.noise_sd = _checked_noise(noise_sd)
        elif noise_sd.index.equals(self.means.table.index):
            self.noise_sd = _ByArm(noise_sd, "noise_sd")
            _checked_noise(self.noise_sd.table.min(axis=None))
        else:
            raise InputError("noise_sd and means have different rows. Give them the same index.")
        self._landscapes = self.means.table.index

    def deal(self, task: Task, trials: TrialArrays, rng: np.random.Generator, named: Any) -> Deal:
        landscape, labels = deal_landscapes(self._landscapes, trials, rng, named)
        return Deal(self.means.on(task), landscape, _noise_on(self.noise_sd, task), labels=labels)

    def reward_range(self, task: Task) -> tuple[float, float]:
        means, margin = self.means.on(task), 2 * _noise_on(self.noise_sd, task)
        return float((means - margin).min()), float((means + margin).max())

    def single(self, task: Task) -> tuple[Floats, float] | None:
        """The means and the noise, if there is one landscape and every arm is as noisy."""
        means, noise_sd = self.means.on(task), np.unique(_noise_on(self.noise_sd, task))
        return (means[0], float(noise_sd[0])) if len(means) == len(noise_sd) == 1 else None

    def __repr__(self) -> str:
        return f"GaussianBandit({self.means}, noise_sd={self.noise_sd!r})"


class BernoulliBandit(Environment):
    """Arms that pay `rewards[1]` with their probability, and otherwise `rewards[0]`.

    `probabilities` are given as the means of a `GaussianBandit` are.
    """

    def __init__(self, probabilities: Any, rewards: tuple[float, float] = (0, 1)) -> None:
        self.probabilities = _ByArm(probabilities, "probabilities")
        if (np.abs(self.probabilities.table.to_numpy() - 0.5) > 0.5).any():
            raise InputError("A probability lies outside 0 to 1. Give shares, not percentages.")
        if np.shape(rewards) != (2,):
            raise InputError(f"rewards is {rewards!r}. Give a loss and a win, as in (0, 1).")
        self.rewards = [finite_number(reward, "A reward") for reward in rewards]
        self._landscapes = self.probabilities.table.index

    def deal(self, task: Task, trials: TrialArrays, rng: np.random.Generator, named: Any) -> Deal:
        landscape, labels = deal_landscapes(self._landscapes, trials, rng, named)
        thresholds = ndtri(self.probabilities.on(task))
        return Deal(thresholds, landscape, np.ones(len(task.arms)), np.array(self.rewards), labels)

    def reward_range(self, task: Task) -> tuple[float, float]:
        return min(self.rewards), max(self.rewards)

    def __repr__(self) -> str:
        return f"BernoulliBandit({self.probabilities}, rewards={self.rewards})"


class PayoffTable(Environment):
    """Arms that pay set amounts: a row for each trial of a block, and a column for each arm.

    Give a list of such tables, or an array of three dimensions, and each block gets one of them.
    """

    def __init__(self, payoffs: Any) -> None:
        first = payoffs[0] if isinstance(payoffs, list | tuple | np.ndarray) and len(payoffs) else 0
        self.tables = [
            _ByArm(x, "payoffs") for x in (payoffs if np.ndim(first) == 2 else [payoffs])
        ]
        self._landscapes = pd.RangeIndex(len(self.tables))

    def deal(self, task: Task, trials: TrialArrays, rng: np.random.Generator, named: Any) -> Deal:
        tables, position = [table.on(task) for table in self.tables], trials.position_in_block
        which, labels = deal_landscapes(self._landscapes, trials, rng, named)
        lengths = np.array([len(table) for table in tables])
        if (position >= lengths[which]).any():
            raise InputError(
                f"A block has {position.max() + 1:,} trials, but a table of payoffs has only "
                f"{lengths.min():,} rows. Give a row for each trial."
            )
        rows = (lengths.cumsum() - lengths)[which] + position
        return Deal(np.concatenate(tables), rows, np.zeros(len(task.arms)), labels=labels)

    def reward_range(self, task: Task) -> tuple[float, float]:
        payoffs = np.concatenate([table.on(task) for table in self.tables])
        return float(payoffs.min()), float(payoffs.max())

    def __repr__(self) -> str:
        return f"PayoffTable({listing(self.tables, 3)})"


@dataclass(frozen=True, kw_only=True)
class GaussianProcessBandit(Environment):
    """A new landscape over the task's coordinates for every block.

    The arms' means are normal around `mean`, with covariance variance·exp(−d/lam) at a distance
    d, or with another `kernel`, as a model's prior has. The task's own `correlation` replaces the
    kernel, and arms with neither are independent. `noise_sd` is as in `GaussianBandit`.
    """

    mean: float = 50.0
    variance: float = 100.0
    lam: float = 4.0
    kernel: str = "exponential"
    noise_sd: Any = 1.0

    def __post_init__(self) -> None:
        finite_number(self.mean, "mean")
        finite_number(self.variance, "variance", least=0)
        finite_number(self.lam, "lam", least=0)
        _checked_noise(self.noise_sd)
        kernel_named(self.kernel)

    def deal(self, task: Task, trials: TrialArrays, rng: np.random.Generator, named: Any) -> Deal:
        means = standard_normal(len(trials.horizon), task, rng)
        correlation = task.correlation
        if not correlation.size and task.has_distances and self.lam > 0:
            require_valid(self.kernel, task)
            correlation = kernel_named(self.kernel)(task.distance / self.lam)
        if correlation.size:
            correlation = correlation + 1e-9 * np.eye(len(correlation))  # some are nearly singular
            means = means @ np.linalg.cholesky(correlation).T
        block = np.arange(len(means)).repeat(np.diff(trials.block_rows))
        means = self.mean + math.sqrt(self.variance) * means
        return Deal(means, block, _noise_on(self.noise_sd, task))

    def reward_range(self, task: Task) -> tuple[float, float]:
        return _around(self.mean, self.variance, _noise_on(self.noise_sd, task))


@dataclass(frozen=True, kw_only=True)
class RestlessBandit(Environment):
    """Arms whose means drift: m ← decay·m + (1 − decay)·centre + N(0, diffusion²).

    A block starts from the walk's long-run distribution, or at `centre` if `decay` is 1. The
    defaults are the task of Daw, O'Doherty, Dayan, Seymour and Dolan (2006).
    """

    centre: float = 50.0
    decay: float = 0.9836
    diffusion: float = 2.8
    noise_sd: Any = 4.0

    def __post_init__(self) -> None:
        finite_number(self.centre, "centre")
        finite_number(self.diffusion, "diffusion", least=0)
        _checked_noise(self.noise_sd)
        if finite_number(self.decay, "decay", least=0) > 1:
            raise InputError(f"decay is {self.decay}. Give a number from 0 to 1.")

    def deal(self, task: Task, trials: TrialArrays, rng: np.random.Generator, named: Any) -> Deal:
        steps, starts = standard_normal(len(trials.choice), task, rng), trials.block_rows[:-1]
        steps[starts] *= (1 - self.decay**2) ** -0.5 if self.decay < 1 else 0
        lengths = np.diff(trials.block_rows)
        for t in range(1, lengths.max()):
            starts, lengths = starts[lengths > t], lengths[lengths > t]
            steps[starts + t] += self.decay * steps[starts + t - 1]
        means = self.centre + self.diffusion * steps
        return Deal(means, np.arange(len(means)), _noise_on(self.noise_sd, task))

    def reward_range(self, task: Task) -> tuple[float, float]:
        variance = self.diffusion**2 / max(1 - self.decay**2, 0.01)
        return _around(self.centre, variance, _noise_on(self.noise_sd, task))


class _ByArm:
    """Rows of numbers with one for each arm, matched to a task's arms by label or by position."""

    def __init__(self, values: Any, what: str) -> None:
        if isinstance(values, Mapping | pd.Series):
            values = pd.Series(values).to_frame(0).T
        self.labelled, self.what = isinstance(values, pd.DataFrame), what
        try:
            table = values if self.labelled else pd.DataFrame(np.atleast_2d(values))
            self.table = table.astype(float)
        except (TypeError, ValueError):
            raise InputError(
                f"{what} must be numbers: one for each arm, or rows of them."
            ) from None
        if self.table.empty or not np.isfinite(self.table.to_numpy()).all():
            raise InputError(f"{what} is empty or has a gap. Give every arm a finite number.")

    def on(self, task: Task) -> Floats:
        if self.labelled:
            return np.column_stack(by_arm(self.table, task.labels, f"The header of {self.what}"))
        if self.table.shape[1] != len(task.arms):
            raise InputError(
                f"A row of {self.what} has {self.table.shape[1]} numbers, but the task has "
                f"{len(task.arms)} arms. Give one for each arm, and flatten a grid with x fastest."
            )
        return np.array(self.table, order="C")

    def __repr__(self) -> str:
        return f"{len(self.table)} × {self.table.shape[1]} {self.what}"


def known_payoffs(
    table: pd.DataFrame, packed: PackedTrials, task: Task, known: Any = None
) -> Deal | None:
    """What the arms paid in played trials: by a bandit, by the columns named, or by `mean_*`."""
    if isinstance(known, Environment):
        named = table.iloc[packed.order[packed.arrays.block_rows[:-1]]]
        is_settled = known.is_settled(named)
        return (
            known.deal(task, packed.arrays, np.random.default_rng(0), named) if is_settled else None
        )
    if known is None and not (known := mean_columns(table, task.labels)):
        return None
    cells = Cells(table, "the trials")
    columns = [cells.numbers(name) for name in named_means(cells, known, task.labels).values()]
    return Deal(np.column_stack(columns), packed.order, np.zeros(len(columns)))


def check_count(rows: int, task: Task) -> None:
    """Refuse a table of rows × arms that may not fit in memory."""
    if rows * len(task.arms) > MAX_MEANS:
        raise InputError(f"That takes over {MAX_MEANS:,} means. Simulate fewer people at a time.")


def standard_normal(rows: int, task: Task, rng: np.random.Generator) -> Floats:
    check_count(rows, task)
    return rng.standard_normal((rows, len(task.arms)))


def _around(centre: float, variance: float, noise_sd: Floats) -> tuple[float, float]:
    margin = 2.5 * math.sqrt(variance + noise_sd.max() ** 2)
    return centre - margin, centre + margin


def _checked_noise(noise_sd: Any) -> Any:
    if isinstance(noise_sd, Mapping | pd.Series):
        return {arm: _checked_noise(sd) for arm, sd in noise_sd.items()}
    return finite_number(noise_sd, "The bandit's noise_sd", least=0)


def _noise_on(noise_sd: Any, task: Task) -> Floats:
    if isinstance(noise_sd, _ByArm):
        return noise_sd.on(task)
    if isinstance(noise_sd, Mapping | pd.Series):
        return np.array(by_arm(noise_sd, task.labels, "noise_sd"), dtype=float)
    return np.full(len(task.arms), float(noise_sd))
