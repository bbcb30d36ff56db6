"""What predictive checks measure. Each statistic gives every trial a value and a bin."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from humanbandit.engine.compiler import compile_cached
from humanbandit.engine.loop import Floats, Integers
from humanbandit.environments import Deal
from humanbandit.task import Task
from humanbandit.trials.choices import MISSED
from humanbandit.trials.pack import TrialArrays

_MOST_POSITIONS = 25
_REWARD_BINS = 8


class Past(NamedTuple):
    """By row: the block before this trial, and how the choice relates to it. NaN for no answer."""

    previous: Integers
    previous_reward: Floats
    distinct: Floats
    best_so_far: Floats


def _look_back(history: TrialArrays, choice: Integers, work: Floats, past: Past) -> None:
    tried, count, mean = work[0], work[1], work[2]
    for block in range(len(history.horizon)):
        for arm in range(len(tried)):
            tried[arm], count[arm], mean[arm] = 0, 0, -math.inf
        previous, last_reward, distinct, best = MISSED, math.nan, 0.0, -math.inf
        for row in range(history.block_rows[block], history.block_rows[block + 1]):
            past.previous[row], past.previous_reward[row] = previous, last_reward
            if choice[row] != MISSED:
                past.distinct[row] = distinct + 1 - tried[choice[row]]
                if best > -math.inf:
                    past.best_so_far[row] = mean[choice[row]] == best
            arm, reward = history.choice[row], history.reward[row]
            if arm != MISSED:
                previous, last_reward, distinct = arm, reward, distinct + 1 - tried[arm]
                tried[arm] = 1
                if not math.isnan(reward):
                    was_best, count[arm] = mean[arm] == best, count[arm] + 1
                    before = mean[arm] if count[arm] > 1 else 0.0
                    mean[arm] = before + (reward - before) / count[arm]
                    best = mean[arm] if was_best else max(best, mean[arm])
                    for other in range(len(mean) if was_best else 0):
                        best = max(best, mean[other])


class Behaviour:
    """Choices, each made after the `history` of its block. `truth` is what the arms pay, if known.

    One step ahead, the choices are the model's and the history is the participant's.
    """

    def __init__(
        self, task: Task, history: TrialArrays, choice: Integers, truth: Deal | None
    ) -> None:
        self.task, self.history, self.choice, self.truth = task, history, choice, truth

    @cached_property
    def past(self) -> Past:
        n = len(self.choice)
        past = Past(np.empty(n, dtype=np.int64), *(np.full(n, np.nan) for _ in range(3)))
        compile_cached(_look_back)(
            self.history, self.choice, np.empty((3, len(self.task.arms))), past
        )
        return past

    def unless_first(self, values: Any) -> Floats:
        return np.where(self.past.previous == MISSED, np.nan, values)

    def true_mean(self) -> Floats:
        assert self.truth is not None
        return self.truth.expected(self.truth.means[self.truth.landscape, self.choice])

    def regret(self) -> Floats:
        assert self.truth is not None
        truth, trials = self.truth, self.history
        if len(trials.menu_starts) == 2:
            best = truth.means[:, trials.menu_arms].max(axis=1)[truth.landscape]
        else:
            sizes = np.diff(trials.menu_starts)[trials.menu]
            starts = sizes.cumsum() - sizes
            places = np.arange(sizes.sum()) + (trials.menu_starts[trials.menu] - starts).repeat(
                sizes
            )
            offered = truth.means[truth.landscape.repeat(sizes), trials.menu_arms[places]]
            best = np.maximum.reduceat(offered, starts)
        return truth.expected(best) - self.true_mean()


class Statistic(NamedTuple):
    label: str  # of its values, with their unit
    x_label: str
    x: Floats  # the centre of each bin
    value: Callable[[Behaviour], Floats]  # NaN to leave a trial out
    bin: Callable[[Behaviour], Integers]


def by_trial(label: str, real: Behaviour, value: Callable[[Behaviour], Floats]) -> Statistic:
    """Along the trial's position in its block. Long blocks are pooled in runs."""
    position = real.history.position_in_block
    bins = position // -(-(position.max() + 1) // _MOST_POSITIONS)
    return Statistic(label, "trial in block", _centres(bins, position + 1), value, lambda _: bins)


def built_in(real: Behaviour, playing: bool, favourite: Any) -> dict[str, Statistic]:
    """Those that the mode, the task and the knowledge of the true means allow.

    `favourite` gives the model's most probable arm in each real trial, and that probability.
    """
    found = {}
    if playing:
        found["reward"] = by_trial("reward (points)", real, lambda b: b.history.reward)
    elif real.truth:
        found["reward"] = by_trial("chosen arm's true mean (points)", real, Behaviour.true_mean)
    if real.truth:
        found["regret"] = by_trial("regret (points)", real, Behaviour.regret)
    found |= {
        "best_so_far": by_trial(
            "share choosing the best so far", real, lambda b: b.past.best_so_far
        ),
        "switch_rate": by_trial(
            "switch rate", real, lambda b: b.unless_first(b.choice != b.past.previous)
        ),
        "distinct_arms": by_trial("distinct arms tried", real, lambda b: b.past.distinct),
    }
    rewards = real.past.previous_reward[~np.isnan(real.past.previous_reward)]
    if real.task.has_distances and rewards.size:
        edges = np.unique(
            np.quantile(rewards, np.arange(1, _REWARD_BINS) / _REWARD_BINS, method="lower")
        )
        edges = edges[edges < rewards.max()]
        found["distance"] = Statistic(
            "distance moved (coordinates)",
            "previous reward (points)",
            _centres(edges.searchsorted(rewards), rewards),
            lambda b: b.task.distance[b.past.previous, b.choice] + 0 * b.past.previous_reward,
            lambda b: edges.searchsorted(b.past.previous_reward),
        )
    if not playing:
        arm, probability = favourite()
        bins = np.minimum(probability * 10, 9).astype(np.int64)
        found["calibration"] = Statistic(
            "share choosing the likeliest arm",
            "its predicted probability",
            _centres(bins, probability),
            lambda b: 1.0 * (b.choice == arm),
            lambda _: bins,
        )
    return found


def _centres(bins: Integers, values: Any) -> Floats:
    return np.bincount(bins, values) / np.maximum(np.bincount(bins), 1)
