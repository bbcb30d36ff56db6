"""Climb many small hills at once, so that each step costs one call to the compiled kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from humanbandit.engine.loop import Floats, Integers

_LONGEST_STEP = 2.0  # in search coordinates
_FIRST_REACH = 20.0
_MOST_STEPS = 100
_FAR_GAIN = 1.0  # nats


@dataclass
class Points:
    """A batch of places on units' objectives. Index it as an array of jobs."""

    units: Integers
    u: Floats
    height: Floats
    slope: Floats
    curvature: Floats  # an estimate of minus the Hessian, never indefinite

    def __getitem__(self, jobs: Any) -> Self:
        return type(self)(*(array[jobs] for array in vars(self).values()))

    def __setitem__(self, jobs: Any, other: Self) -> None:
        for array, new in zip(vars(self).values(), vars(other).values(), strict=True):
            array[jobs] = new

    def __len__(self) -> int:
        return len(self.units)

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    def leaders(self, score: Floats) -> Integers:
        """Each unit's job with the highest score, in the order of the units."""
        order = np.lexsort((-score, self.units))
        return order[np.unique(self.units[order], return_index=True)[1]]


def dot(a: Floats, b: Floats) -> Floats:
    return (a * b).sum(axis=-1)


def solve(curvature: Floats, slope: Floats, moving: Any, damping: Any) -> Floats:
    """Damped Newton steps that change only the `moving` coordinates."""
    matrix = curvature * (moving[:, None] & moving[..., None])
    diagonal = np.einsum("jkk->jk", matrix)
    diagonal *= 1 + 1e-10  # with the damping, this keeps the matrix from being singular
    diagonal += damping + 1e-100
    return np.linalg.solve(matrix, (slope * moving)[..., None])[..., 0]


def _step(at: Points, box: Floats, reach: Floats) -> Floats:
    """Where a damped Newton step leads. Damping by |slope|/reach keeps it shorter than reach."""
    moving = np.where(at.slope > 0, at.u < box[1], at.u > box[0])
    damping = (np.sqrt(dot(at.slope * moving, at.slope)) / reach)[:, None]
    step = solve(at.curvature, at.slope, moving, damping)
    # Where a bound stops some coordinates, the others must be solved for again.
    allowed = np.clip(at.u + step, *box) - at.u
    if (stopped := moving & (np.abs(step - allowed) > 1e-12)).any():
        allowed *= stopped
        slope = at.slope - np.matvec(at.curvature, allowed)
        step = allowed + solve(at.curvature, slope, moving & ~stopped, damping)
    step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
    return np.clip(at.u + step, *box)


def _secant(curvature: Floats, step: Floats, fall: Floats) -> Floats:
    """The BFGS update for a `fall` in slope over `step`, with Powell's guard against convexity."""
    expected = np.matvec(curvature, step)
    modelled, seen = dot(step, expected) + 1e-100, dot(step, fall)
    trust = (0.8 * modelled / np.maximum(modelled - seen, 0.8 * modelled))[:, None]
    fall = trust * fall + (1 - trust) * expected
    gained = fall / np.sqrt(np.abs(dot(step, fall)) + 1e-100)[:, None]
    lost = expected / np.sqrt(np.abs(modelled))[:, None]
    return curvature + gained[:, None] * gained[..., None] - lost[:, None] * lost[..., None]


def ascend(
    objective: Callable[[Integers, Floats], Points],
    start: Points,
    box: Floats,
    tolerance: float,
    is_redundant: Callable[[Points, Integers], Any] | None = None,
) -> Points:
    """Climb from each start, by damped quasi-Newton steps, until one promises under `tolerance`.

    `box` is (lower, upper) × job × parameter, and equal ends pin a coordinate. `is_redundant`,
    given every job's best point and the jobs still climbing, says which of those to stop.
    """
    jobs = np.arange(len(start))
    best, reach = start[jobs], np.full(len(start), _FIRST_REACH)
    for _ in range(_MOST_STEPS):
        at = best[jobs]
        target = _step(at, box[:, jobs], reach[jobs])
        step = target - at.u
        promised = np.abs(dot(step, at.slope - np.matvec(at.curvature, step) / 2))
        going = promised > tolerance
        if is_redundant:
            going &= ~is_redundant(best, jobs)
        if not going.any():
            break
        jobs, at, step = jobs[going], at[going], step[going]
        new = objective(at.units, target[going])
        gain = new.height - at.height
        # Far from a peak, curvature changes faster than BFGS learns it. Near one, the objective's
        # own estimate stays wrong wherever the model is.
        curvature = np.where((gain > _FAR_GAIN)[:, None, None], new.curvature, at.curvature)
        best.curvature[jobs] = new.curvature = _secant(curvature, step, at.slope - new.slope)
        best[jobs[gain > 0]] = new[gain > 0]
        grown = reach[jobs] * np.where(gain > promised[going] / 4, 4, 1)
        shrunk = np.minimum(reach[jobs] / 4, 4 * np.sqrt(dot(step, step)))
        reach[jobs] = np.where(gain > 0, grown, shrunk)
    return best
