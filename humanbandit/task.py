"""What a participant knows about the bandit: its arms, its noise and its range of rewards."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from humanbandit.arguments import interval
from humanbandit.arms import by_arm, checked_arms, checked_matrix, labels_at
from humanbandit.errors import InputError, listing
from humanbandit.labels import is_number

Setting = float | str  # a number, or the name of a column of the trials
Settings = Setting | Mapping[Any, Setting | None] | None

_BY_ARM = ("noise_sd", "prior_mean", "prior_var")


class Task:
    """What the participant knows about the bandit.

    Parameters
    ----------
    arms
        Every arm, chosen or not: a list of labels, or a DataFrame with the labels as its index
        and a column for each coordinate, such as `grid` makes.
    noise_sd
        The standard deviation of a reward around its arm's mean, in points: a number, the name of
        a column of the trials, or a mapping from each arm to either. Bayesian learners need it.
    reward_range
        The lowest and highest reward. Default bounds, starts and priors follow it. Without it
        they follow each participant's own rewards.
    prior_mean, prior_var
        What the participant knows of arms at a block's start, given as `noise_sd` is. They replace
        the model's own starting beliefs, such as `mu0` and `var0`, except for arms given as None.
    carry_over
        Whether beliefs carry over from one block to the next, or a column that says so of each.
    distance
        A matrix of distances between arms, in place of those between their coordinates.
    correlation
        A matrix of prior correlations between the arms' means. Bayesian learners then have no
        `lam`. Each matrix is a DataFrame labelled by arm, or an array in the order of `arms`.
    """

    def __init__(
        self,
        arms: Any,
        noise_sd: Settings = None,
        reward_range: tuple[float, float] | None = None,
        *,
        prior_mean: Settings = None,
        prior_var: Settings = None,
        carry_over: bool | str = False,
        distance: Any = None,
        correlation: Any = None,
    ) -> None:
        self.arms = arm_table(arms)
        self.own_distance = checked_matrix(distance, self.labels, "distance")
        self.correlation = checked_matrix(correlation, self.labels, "correlation")
        self.noise_sd = self._checked("noise_sd", noise_sd)
        self.prior_mean = self._checked("prior_mean", prior_mean)
        self.prior_var = self._checked("prior_var", prior_var)
        if not isinstance(carry_over, bool | str):
            raise InputError(f"carry_over is {carry_over!r}. Give True, False or a column's name.")
        self.carry_over = carry_over
        self.reward_range = None if reward_range is None else interval(reward_range, "reward_range")

    @property
    def labels(self) -> list[Any]:
        return list(self.arms.index.tolist())

    @property
    def has_coordinates(self) -> bool:
        return len(self.arms.columns) > 0

    @property
    def has_distances(self) -> bool:
        return self.has_coordinates or self.own_distance.size > 0

    @property
    def noise_by_arm(self) -> list[Setting]:
        """Each arm's `noise_sd`, or NaN if the task gives none."""
        return self.each_arms("noise_sd")

    def each_arms(self, name: str) -> list[Setting]:
        """That setting for each arm, with NaN where there is none."""
        given = getattr(self, name)
        settings = given.values() if isinstance(given, dict) else [given] * len(self.arms)
        return [math.nan if setting is None else setting for setting in settings]

    def sets_every(self, name: str) -> bool:
        return not pd.isna(self.each_arms(name)).any()

    def _checked(self, name: str, given: Settings) -> Any:
        if not isinstance(given, Mapping | pd.Series):
            return None if given is None else _setting(name, given)
        settings = (_setting(name, x) for x in by_arm(given, self.labels, name))
        return dict(zip(self.labels, settings, strict=True))

    @cached_property
    def distance(self) -> NDArray[np.float64]:
        """Between arms: as given, or Euclidean, or else empty."""
        if self.own_distance.size or not self.has_coordinates:
            return self.own_distance
        from scipy.spatial.distance import cdist  # slow to import, and many tasks need none

        points = self.arms.to_numpy(float)
        return np.asarray(cdist(points, points))

    @cached_property
    def spacing(self) -> float:
        """The median distance from an arm to its nearest neighbour; 1 without coordinates."""
        nearest = [row[row > 0].min() for row in self.distance]
        return float(np.median(nearest)) if nearest else 1.0

    @property
    def work(self) -> int:
        """The rough cost of one trial, for sizing batches: its arms, and a fixed part."""
        return len(self.arms) + 8

    def labels_at(self, positions: NDArray[np.int64]) -> Any:
        """The labels of arms, which are missing where the position is -1."""
        return labels_at(self.arms.index, positions)

    def to_dict(self) -> dict[str, Any]:
        """The task as JSON values, for `from_dict`."""
        settings = {name: getattr(self, name) for name in _BY_ARM}
        return {
            "labels": self.labels,
            "coordinates": self.arms.to_dict("list"),
            **{k: list(x.values()) if isinstance(x, dict) else x for k, x in settings.items()},
            "reward_range": self.reward_range,
            "carry_over": self.carry_over,
            **{name: matrix.tolist() for name, matrix in self._matrices.items()},
        }

    @property
    def _matrices(self) -> dict[str, NDArray[np.float64]]:
        given = {"distance": self.own_distance, "correlation": self.correlation}
        return {name: matrix for name, matrix in given.items() if matrix.size}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Task":
        options = dict(stored)
        arms = pd.DataFrame(options.pop("coordinates"), index=options.pop("labels"))
        for name in _BY_ARM:
            if isinstance(options[name], list):
                options[name] = dict(zip(stored["labels"], options[name], strict=True))
        return cls(arms, **options)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        placed = f"{len(self.arms)} arms at ({listing(self.arms.columns)})"
        parts = [placed if self.has_coordinates else f"arms [{listing(self.labels)}]"]
        settings = {name: getattr(self, name) for name in (*_BY_ARM, "reward_range")}
        settings["carry_over"] = self.carry_over or None
        parts += [f"{name}={value!r}" for name, value in settings.items() if value is not None]
        parts += [f"a {name} matrix" for name in self._matrices]
        return f"Task({', '.join(parts)})"


def arm_table(arms: Any) -> pd.DataFrame:
    """The arms of a task, or arms given as `Task` takes them."""
    return arms.arms if isinstance(arms, Task) else checked_arms(arms)


def _setting(name: str, given: Any) -> Setting | None:
    if isinstance(given, str) or (given is None and name != "noise_sd"):
        return given
    signed = name == "prior_mean"
    if not is_number(given) or not math.isfinite(given) or (given < 0 and not signed):
        number = "a number" if signed else "a number, 0 or more,"
        raise InputError(f"{name} is {given!r}. Give {number} or a column's name.")
    return float(given)
