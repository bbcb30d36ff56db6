"""Profile-likelihood intervals: how far each parameter can move, while the others make up for it,
before the objective falls a set amount below its peak.
"""

import numpy as np
from numpy.typing import NDArray

from humanbandit.engine.loop import Floats, Integers
from humanbandit.fitting.ascent import Points, ascend, dot, solve
from humanbandit.fitting.objective import Objective

_MOST_STRIDES = 40
_CLOSE = 0.03  # in z. A last Newton step from this close leaves a far smaller error.
_HIGHER = 0.01  # nats above the peak that show it not to be the highest


def profile(objective: Objective, peaks: Points, others: Points, z: float) -> tuple[Floats, Points]:
    """The intervals, as (lower, upper) × peak × parameter, and any points above their peaks.

    An interval spans every place found within z²/2 of the peak, even on another hill. `others`
    are places to consider besides the peaks, which are in the order of their units.
    """
    n_peaks, size = peaks.u.shape
    side, row, parameter = np.indices((2, n_peaks, size)).reshape(3, -1)
    sign = 2 * side - 1
    ends, known = np.empty(len(row)), peaks + others
    todo, start = np.arange(len(row)), peaks[row]
    for _ in range(3):
        top = peaks.height[row[todo]]
        ends[todo], reached = _walk(objective, start, parameter[todo], sign[todo], top, z)
        known += reached
        known = known[
            _root(peaks.height[peaks.units.searchsorted(known.units)] - known.height) <= z
        ]
        # One parameter's walk, or another hill, may have passed the end of another's interval.
        leaders = np.array([[known.leaders(way * u) for u in known.u.T] for way in (-1, 1)])
        furthest = leaders[side, parameter, row]
        todo = np.flatnonzero(sign * (known.u[furthest, parameter] - ends) > 1e-3)
        if not todo.size:
            break
        start, ends[todo] = known[furthest[todo]], known.u[furthest[todo], parameter[todo]]
    best = known[known.leaders(known.height)]
    return ends.reshape(2, n_peaks, size), best[best.height > peaks.height + _HIGHER]


def _walk(
    objective: Objective, start: Points, parameter: Integers, sign: Integers, top: Floats, z: float
) -> tuple[Floats, Points]:
    """Move one parameter outwards from each start. Return where z is reached, and places inside.

    Positions x are measured outwards. Newton's method runs on the root of twice the fall from
    `top`, which is nearly linear in x.
    """
    jobs = np.arange(len(start))
    box, pinned = objective.space.box(start.units), np.eye(start.u.shape[1], dtype=bool)[parameter]
    edge = sign * box[(sign + 1) // 2, jobs, parameter]
    at, inside, summit = start[jobs], start[jobs], start[jobs]
    ends, outside = edge.copy(), np.full(len(jobs), np.inf)
    streak = np.zeros(len(jobs), dtype=int)  # of points inside, since the last one outside

    def position(points: Points) -> Floats:
        return sign[jobs] * points.u[pinned[jobs]]

    for _ in range(_MOST_STRIDES):
        x, root = position(at), _root(top[jobs] - at.height)
        ridge = _ridge(at, box[:, jobs], pinned[jobs]) * sign[jobs, None]
        stride = _stride(at, ridge, root, z)
        inner, outer = position(inside[jobs]), outside[jobs]
        longest = np.maximum(1.0, inner - position(start[jobs]))
        target = np.minimum(x + np.minimum(stride, longest), edge[jobs])
        target = np.where((inner <= target) & (target < outer), target, (inner + outer) / 2)

        arrived = (np.abs(root - z) < _CLOSE) & (np.abs(stride) < 0.1)
        ends[jobs] = np.where(arrived, target, np.minimum(outer, edge[jobs]))
        going = ~arrived & (inner < edge[jobs]) & (outer - inner > 1e-6)
        if not going.any():
            break
        # From far outside, the other parameters may have gone over to another hill.
        guess = at.u + ridge * (target - x)[:, None]
        if (far := root > z + 1).any():
            back = inside[jobs[far]]
            ridge = _ridge(back, box[:, jobs[far]], pinned[jobs[far]]) * sign[jobs[far], None]
            guess[far] = back.u + ridge * (target - inner)[far, None]
        jobs, guess, target = jobs[going], guess[going], target[going]

        limits = np.where(pinned[jobs], (sign[jobs] * target)[:, None], box[:, jobs])
        at = ascend(objective, objective(start.units[jobs], np.clip(guess, *limits)), limits, 2e-3)
        within, higher = _root(top[jobs] - at.height) <= z, at.height > summit.height[jobs]
        inside[jobs[within]], summit[jobs[higher]] = at[within], at[higher]
        streak[jobs] = (streak[jobs] + 1) * within
        # A point that seemed outside only because its climb stalled must not stop the walk.
        outside[jobs] = np.where(within, np.where(streak[jobs] > 3, np.inf, outside[jobs]), target)
    return sign * ends, inside + summit


def _root(fall: Floats) -> Floats:
    return np.sqrt(2 * np.clip(fall, 0, 1e100))


def _ridge(at: Points, box: Floats, pinned: NDArray[np.bool_]) -> Floats:
    """How every coordinate moves, to stay at its best, when the pinned one moves by 1."""
    free = ~pinned & (at.u > box[0]) & (at.u < box[1])
    return pinned - solve(at.curvature, at.curvature[pinned], free, 0.05)


def _stride(at: Points, ridge: Floats, root: Floats, z: float) -> Floats:
    """How far along the ridge the root should reach z."""
    steepness = -dot(at.slope, ridge)
    bend = np.maximum(dot(ridge, np.matvec(at.curvature, ridge)), 1e-6)
    fall_left = np.maximum(z * z - root * root, 0) / 2
    by_parabola = (np.sqrt(steepness**2 + 2 * bend * fall_left) - steepness) / bend
    by_newton = (z - root) * root / np.maximum(steepness, 1e-6)
    return np.where(root < 0.5, by_parabola, by_newton)
