"""The covariance L·Lᵀ of participants' own effects, and its prior.

θ holds an sd for each effect, then a number w for each correlated pair. Row k of L is sd_k times
the unit vector along (w_k1, …, 1).
"""

import math
from typing import NamedTuple, Self

import numpy as np

from humanbandit.engine.compiler import compile_cached
from humanbandit.engine.loop import Floats, Integers

_PASSES = 6


class Factors(NamedTuple):
    """For each θ in a batch."""

    factor: Floats  # L
    slope: Floats  # the derivative by each element of θ of the one row of L that it changes
    log_prior: Floats
    prior_slope: Floats


class Covariance(NamedTuple):
    scale: Floats  # of each sd's half-normal prior
    power: Floats  # by effect: the LKJ prior is Π (1 + |w_k|²)^(−power_k/2)
    row: Integers  # of L, for each element of θ
    column: Integers
    log_constant: float  # of the prior

    @classmethod
    def of(cls, scale: Floats, family: Integers, eta: float) -> Self:
        """Effects of the same family are correlated."""
        related = np.equal.outer(family, family)
        row, column = np.tril(related, -1).nonzero()
        power, own = related.sum(axis=1) + 2 * eta - 1, np.arange(len(scale))
        constant = np.log(math.sqrt(2 / math.pi) / scale).sum()
        for a, n in zip(power, np.bincount(row, minlength=len(own)), strict=True):
            constant += math.lgamma(a / 2) - math.lgamma((a - n) / 2) - n / 2 * math.log(math.pi)
        return cls(scale, power, np.r_[own, row], np.r_[own, column], float(constant))

    def at(self, theta: Floats) -> Factors:
        (batch, n), q = theta.shape, len(self.scale)
        shapes = (batch, q, q), (batch, n, q), batch, (batch, n)
        out = Factors(*map(np.zeros, shapes))
        compile_cached(_differentiate)(self, np.ascontiguousarray(theta), out)
        return out

    def from_prior(self, rng: np.random.Generator) -> Floats:
        """One θ. Each row's w has a multivariate t distribution."""
        rows = self.row[len(self.scale) :]
        spread = rng.chisquare(self.power - np.bincount(rows, minlength=len(self.scale))) ** -0.5
        return np.r_[np.abs(rng.normal(0, self.scale)), rng.normal(0, spread[rows])]

    def redraw(self, theta: Floats, effects: Floats, rng: np.random.Generator) -> Floats:
        """Each θ after some Metropolis steps, given participants × effects for it."""
        (batch, n, q), theta, scatter = effects.shape, theta.copy(), effects.mT @ effects
        steps = rng.normal(0, 2.4 / math.sqrt(n + 1), (batch, _PASSES, theta.shape[1]))
        work = np.zeros((2, q, q))
        compile_cached(_redraw)(self, theta, scatter, n, steps, rng.random(steps.shape), work)
        return theta


def _fill_factor(structure: Covariance, theta: Floats, factor: Floats) -> float:
    """Write L into an array whose other elements are 0, and return the log prior."""
    q, log_prior = len(structure.scale), structure.log_constant
    for j in range(q, len(theta)):
        factor[structure.row[j], structure.column[j]] = theta[j]
    for k in range(q):
        factor[k, k], norm = 1.0, 0.0
        for j in range(k + 1):
            norm += factor[k, j] ** 2
        for j in range(k + 1):
            factor[k, j] *= theta[k] / math.sqrt(norm)
        log_prior -= (
            (theta[k] / structure.scale[k]) ** 2 + structure.power[k] * math.log(norm)
        ) / 2
    return log_prior


def _differentiate(structure: Covariance, thetas: Floats, out: Factors) -> None:
    q = len(structure.scale)
    for b in range(len(thetas)):
        theta, factor = thetas[b], out.factor[b]
        out.log_prior[b] = _fill_factor(structure, theta, factor)
        for j in range(len(theta)):
            k = structure.row[j]
            inverse_norm = (factor[k, k] / theta[k]) ** 2
            rate = 1 / theta[k] if j < q else -theta[j] * inverse_norm
            for i in range(k + 1):
                out.slope[b, j, i] = rate * factor[k, i]
            curvature = structure.scale[k] ** -2
            if j >= q:
                out.slope[b, j, structure.column[j]] += factor[k, k]
                curvature = structure.power[k] * inverse_norm
            out.prior_slope[b, j] = -curvature * theta[j]


def _log_density(
    structure: Covariance, theta: Floats, scatter: Floats, n: int, work: Floats
) -> float:
    """Of θ, given the sum of the outer products of n participants' effects."""
    factor, inverse = work[0], work[1]
    total = _fill_factor(structure, theta, factor)
    for k in range(len(factor)):
        for j in range(k + 1):
            part = 1.0 if j == k else 0.0
            for i in range(j, k):
                part -= factor[k, i] * inverse[i, j]
            inverse[k, j] = part / factor[k, k]
        for j in range(k + 1):
            if inverse[k, j] != 0:
                for i in range(k + 1):
                    total -= inverse[k, j] * scatter[j, i] * inverse[k, i] / 2
        total -= n * math.log(factor[k, k])
    return total


def _redraw(
    structure: Covariance,
    thetas: Floats,
    scatter: Floats,
    n: int,
    steps: Floats,
    uniform: Floats,
    work: Floats,
) -> None:
    """Steps are in ln sd and asinh w, where one size suits every value."""
    for b in range(len(thetas)):
        theta = thetas[b]
        here = _log_density(structure, theta, scatter[b], n, work)
        for turn in range(steps.shape[1]):
            for j in range(len(theta)):
                old, step = theta[j], steps[b, turn, j]
                if j < len(structure.scale):
                    stretch = math.exp(0.7 * step)
                    theta[j] = old * stretch
                else:
                    theta[j] = math.sinh(math.asinh(old) + step)
                    stretch = math.sqrt((1 + theta[j] ** 2) / (1 + old**2))
                there = _log_density(structure, theta, scatter[b], n, work)
                if uniform[b, turn, j] < stretch * math.exp(there - here):
                    here = there
                else:
                    theta[j] = old
