"""The global search: climb from starts at the far sides of the space, then finish the highest."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from humanbandit.engine.loop import Floats, Integers
from humanbandit.fitting.ascent import Points, ascend, dot
from humanbandit.fitting.objective import Objective

_CANDIDATES = 3  # random points screened for each start
_SAME_HILL = 8.0  # squared standard errors from the leading climb
_FLAT = 1e-3  # nats for each standard error
_TIE = 1e-6  # nats


def default_starts(n_parameters: int) -> int:
    return max(8, 2 * n_parameters)


def draw_candidates(n_starts: int, n_parameters: int, seed: int) -> Floats:
    """Start × candidate × parameter, in the unit cube. Every unit gets the same ones.

    The best points of a plain screen tend to share one hill. So each start keeps one parameter in
    its lowest or highest quarter, taking the parameters and sides in turn.
    """
    rng, count = np.random.default_rng(seed), n_starts * _CANDIDATES
    strata = rng.permuted(np.tile(np.arange(count), (n_parameters, 1)), axis=1).T
    shares = np.stack(np.split((strata + rng.random(strata.shape)) / count, n_starts))
    for start, candidates in enumerate(shares if n_parameters else []):
        parameter, high = divmod(start % (2 * n_parameters), 2)
        candidates[:, parameter] = (3 * high + candidates[:, parameter]) / 4
    return shares


def climb(objective: Objective, units: Integers, candidates: Floats) -> Points:
    """Where each unit's climbs end, unit by unit. The highest is near the top of its hill."""
    n_starts, n_candidates, size = candidates.shape
    u = objective.space.starts(units, candidates.reshape(-1, size)).reshape(-1, size)
    heights = objective.height(units.repeat(n_starts * n_candidates), u).reshape(-1, n_candidates)
    chosen = np.arange(0, len(u), n_candidates) + heights.argmax(axis=1)
    start = objective(units.repeat(n_starts), u[chosen])
    box = objective.space.box(start.units)
    return ascend(objective, start, box, 1e-3, partial(_follows_leader, n_starts))


def _follows_leader(n_starts: int, best: Points, jobs: Integers) -> NDArray[np.bool_]:
    """Which climbs have come close to their unit's highest one, and so will end where it does."""
    unit = jobs // n_starts
    leader = unit * n_starts + _first_highest(best.height.reshape(-1, n_starts)[unit])
    gap = best.u[jobs] - best.u[leader]
    return (leader != jobs) & (dot(gap, np.matvec(best.curvature[leader], gap) + gap) < _SAME_HILL)


def _first_highest(heights: Floats) -> Any:
    """Like argmax along rows, but rounding does not decide between places on a plateau."""
    return (heights >= heights.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)


def highest(climbs: Points, n_starts: int) -> Points:
    firsts = np.arange(0, len(climbs), n_starts)
    return climbs[firsts + _first_highest(climbs.height.reshape(-1, n_starts))]


def finish(objective: Objective, near: Points) -> tuple[Points, NDArray[np.bool_]]:
    """The peak above each point, and whether it converged. L-BFGS-B takes any that stall."""
    box = objective.space.box(near.units)
    peaks = ascend(objective, near, box, 1e-8)
    # L-BFGS-B's own test, for all at once, spares most units a call that would take no step.
    error = _standard_errors(peaks)
    gradient = np.clip(peaks.slope * error, *(box - peaks.u) / error)
    converged = np.isfinite(peaks.height) & (np.abs(gradient).max(axis=1) <= _FLAT)
    for job in np.flatnonzero(np.isfinite(peaks.height) & ~converged):
        peaks[[job]], converged[job] = _polish(objective, peaks[[job]], box[:, job])
    return peaks, converged


def _standard_errors(points: Points) -> Floats:
    """In these units, one tolerance suits every parameter."""
    return 1 / np.sqrt(1 + np.abs(points.curvature.diagonal(axis1=1, axis2=2)))


def _polish(objective: Objective, start: Points, box: Floats) -> tuple[Points, bool]:
    from scipy.optimize import Bounds, minimize  # slow to import, and seldom needed

    error, best = _standard_errors(start)[0], start

    def descent(z: Floats) -> tuple[float, Floats]:
        nonlocal best
        at = objective(start.units, np.clip(start.u + z * error, *box)) if z.any() else start
        best = at if at.height > best.height else best
        return start.height[0] - at.height[0], -at.slope[0] * error

    bounds, options = Bounds(*(box - start.u) / error), {"gtol": _FLAT, "ftol": 1e-10}
    result = minimize(
        descent, 0 * error, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return best, bool(result.success)
