"""Estimates and intervals for some units, as arrays in natural units."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from humanbandit.engine.loop import Floats, Integers
from humanbandit.fitting.objective import Objective
from humanbandit.fitting.profile import profile
from humanbandit.fitting.search import climb, finish, highest

_NEARLY_ALL = 0.95
_ON_BOUND = 1e-6  # in search coordinates


class Estimates(NamedTuple):
    """Arrays by unit, then parameter. A unit with no finite likelihood has NaN."""

    estimate: Floats
    lower: Floats
    upper: Floats
    at_bound: NDArray[np.bool_]
    identified: NDArray[np.bool_]
    log_likelihood: Floats
    log_prior: Floats
    converged: NDArray[np.bool_]

    @classmethod
    def blank(cls, n_units: int, n_parameters: int) -> "Estimates":
        shape = (n_units, n_parameters)
        by_parameter = *np.full((3, *shape), np.nan), *np.zeros((2, *shape), dtype=bool)
        return cls._make([*by_parameter, *np.full((2, n_units), np.nan), np.zeros(n_units, bool)])

    def put(self, units: Integers, part: "Estimates") -> None:
        for array, new in zip(self, part, strict=True):
            array[units] = new


@np.errstate(all="ignore")  # far from a peak, a step may overflow; it is then just refused
def estimate(
    objective: Objective, units: Integers, candidates: Floats, z: float | None
) -> Estimates:
    """Search from `candidates`, and profile out to `z` standard errors unless that is None."""
    space, size = objective.space, len(objective.space.parameters)
    u, ends = np.zeros((len(units), size)), np.full((2, len(units), size), np.nan)
    converged = np.ones(len(units), dtype=bool)
    if size:
        climbs = climb(objective, units, candidates)
        peaks, converged = finish(objective, highest(climbs, len(candidates)))
        todo = np.flatnonzero(np.isfinite(peaks.height))
        while z and todo.size:
            others = climbs[np.isin(climbs.units, units[todo])]
            ends[:, todo], higher = profile(objective, peaks[todo], others, z)
            todo = units.searchsorted(higher.units)
            peaks[todo], converged[todo] = finish(objective, higher)
        u = peaks.u

    bounds, box = space.bounds[:, units], space.box(units)
    at_bound, is_open = np.abs(u - box) < _ON_BOUND, np.abs(ends - box) < _ON_BOUND
    theta = np.select(at_bound, bounds, space.natural(units, u))
    lower, upper = np.where(is_open, bounds, space.natural(units, ends))
    # An interval that stops where the parameter's meaning does, as at alpha = 1, is still closed.
    domains = np.reshape([parameter.domain for parameter in space.parameters], (-1, 2)).T
    cut_off = is_open & (bounds != domains[:, None])
    is_whole = is_open.all(axis=0) | (upper - lower > _NEARLY_ALL * (domains[1] - domains[0]))
    identified = ~cut_off.any(axis=0) & ~is_whole & ~np.isnan(lower)

    log_likelihood = objective.kernel.log_likelihood(units, theta)
    failed = ~np.isfinite(log_likelihood)
    theta[failed], log_likelihood[failed] = np.nan, np.nan
    return Estimates(
        estimate=theta,
        lower=np.minimum(lower, theta),
        upper=np.maximum(upper, theta),
        at_bound=at_bound.any(axis=0) & ~failed[:, None],
        identified=identified,
        log_likelihood=log_likelihood,
        log_prior=np.where(failed, np.nan, objective.priors.log_densities(units, u).sum(axis=1)),
        converged=converged & ~failed,
    )
