"""Bandits for a model to play."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.errors import InputError
from humanbandit.labels import is_number
from humanbandit.task import Task, by_arm
from humanbandit.trials.pack import Floats


class GaussianBandit:
    """Arms that pay their mean plus normal noise.

    Parameters
    ----------
    means
        A mean for each arm, or a row of them for each landscape. A DataFrame's columns, and a
        Series' or a mapping's keys, are matched to the task's arms by label. Plain lists and
        arrays are in the order of the task's arms.
    noise_sd
        The true standard deviation of a reward: a number, or a mapping from each arm to one.
        The player believes the task's `noise_sd`, which may differ.
    """

    def __init__(self, means: Any, noise_sd: Any = 1.0) -> None:
        if isinstance(means, Mapping | pd.Series):
            means = pd.Series(means).to_frame(0).T
        self._labelled = isinstance(means, pd.DataFrame)
        try:
            table = means if self._labelled else pd.DataFrame(np.atleast_2d(means))
            self.means = table.astype(float)
        except (TypeError, ValueError):
            raise InputError(
                "means must be numbers: one for each arm, or a row of them for each landscape."
            ) from None
        if self.means.empty or not np.isfinite(self.means.to_numpy()).all():
            raise InputError("means is empty or has a gap. Give every arm a finite mean.")
        each_arm = isinstance(noise_sd, Mapping | pd.Series)
        self.noise_sd = dict(noise_sd) if each_arm else noise_sd
        for sd in self.noise_sd.values() if each_arm else [noise_sd]:
            if not is_number(sd) or not 0 <= sd < math.inf:
                raise InputError(f"The bandit's noise_sd is {sd!r}. Give a number, 0 or more.")

    def means_on(self, task: Task) -> Floats:
        """Landscapes × arms, in the order of the task's arms."""
        if self._labelled:
            return np.column_stack(by_arm(self.means, task.labels, "The header of means"))
        if self.means.shape[1] != len(task.arms):
            raise InputError(
                f"A row of means has {self.means.shape[1]} numbers, but the task has "
                f"{len(task.arms)} arms. Give one for each arm, and flatten a grid with x fastest."
            )
        return np.array(self.means, order="C")

    def noise_on(self, task: Task) -> Floats:
        """Each of the task's arms' noise sd."""
        if isinstance(self.noise_sd, dict):
            return np.array(by_arm(self.noise_sd, task.labels, "noise_sd"), dtype=float)
        return np.full(len(task.arms), float(self.noise_sd))

    def __repr__(self) -> str:
        landscapes, arms = self.means.shape
        return f"GaussianBandit({landscapes} × {arms} means, noise_sd={self.noise_sd!r})"
