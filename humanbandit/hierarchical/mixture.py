"""Proposals for one cell at a time, which follow the group wherever it moves.

Each cell's likelihood is approximated by a sum of terms exp(level + pull·y − y·curvature·y/2).
Times the current normal prior, that is a mixture of normals. Proposals come from the mixture of t
distributions with the same centres and scales, with the prior itself as a last component.
"""

import math
from typing import NamedTuple

import numpy as np

from humanbandit.engine.compiler import compile_cached
from humanbandit.engine.loop import Floats, Integers
from humanbandit.fitting.ascent import dot

_PRIOR_SHARE = 0.03
_EQUAL_SHARE = 0.2  # spread evenly over the terms, in case a weight is far too small


class Mixture(NamedTuple):
    """Arrays by cell, then term."""

    level: Floats
    pull: Floats
    curvature: Floats


class Normals(NamedTuple):
    """A mixture of normals for each cell."""

    weight: Floats
    mean: Floats
    covariance: Floats

    def without_prior(self, mean: Floats, precision: Floats) -> Mixture:
        """The terms that give these normals under each cell's prior, or the nearest that can."""
        root = np.linalg.cholesky(precision)[:, None]
        values, vectors = np.linalg.eigh(root.mT @ self.covariance @ root)
        gains, vectors = np.maximum(1 / values - 1, 0), root @ vectors
        curvature = vectors * gains[..., None, :] @ vectors.mT
        gap = self.mean - mean[:, None]
        slope = np.matvec(curvature + precision[:, None], gap)  # at the prior's mean
        bend = np.matvec(curvature, mean[:, None])
        level = np.log(self.weight) + (np.log1p(gains).sum(axis=-1) - dot(slope, gap)) / 2
        return Mixture(level - dot(slope + bend / 2, mean[:, None]), slope + bend, curvature)


class Noise(NamedTuple):
    """Random numbers by job, then point."""

    step: Floats  # 1 for an independent point, and less for one nearer the current point
    uniform: Floats
    chi_square: Floats
    normal: Floats

    @classmethod
    def draw(cls, step: Floats, size: int, rng: np.random.Generator) -> "Noise":
        chi_square = rng.chisquare(_degrees(size) + size * (step < 1))
        return cls(
            step, rng.random(step.shape), chi_square, rng.standard_normal((*step.shape, size))
        )


def propose(
    mixture: Mixture, cells: Integers, mean: Floats, precision: Floats, y: Floats, noise: Noise
) -> tuple[Floats, Floats]:
    """Job × point × coordinate, and by how much each point's ln(prior/proposal) exceeds y's.

    Every step is reversible for the proposal distribution, so that and the likelihood ratio make
    up the Metropolis ratio. Jobs share the rows of `precision` in equal runs.
    """
    terms, size = mixture.pull.shape[1:]
    points, log_ratio = np.empty_like(noise.normal), np.empty_like(noise.uniform)
    work = _Work(
        np.empty((terms + 1, size, size)), np.empty((terms + 1, size)), *np.empty((4, terms + 1))
    )
    arrays = map(np.ascontiguousarray, (cells, mean, precision, y))
    compile_cached(_propose)(mixture, *arrays, noise, work, points, log_ratio)
    return points, log_ratio


class _Work(NamedTuple):
    """By component."""

    root: Floats  # the lower Cholesky factor of its precision
    centre: Floats
    weight: Floats
    height: Floats  # weight × the root's determinant
    here: Floats  # its density at the current point
    there: Floats


def _degrees(size: int) -> int:
    return 6 + size


def _place(mixture: Mixture, cell: int, mean: Floats, precision: Floats, work: _Work) -> None:
    terms, size = mixture.pull.shape[1:]
    top = -math.inf
    for c in range(terms + 1):
        root, centre, log_mass, determinant = work.root[c], work.centre[c], 0.0, 1.0
        for i in range(size):
            slope = 0.0
            if c < terms:
                slope = mixture.pull[cell, c, i]
                for j in range(size):
                    slope -= mixture.curvature[cell, c, i, j] * mean[j]
                log_mass += (mixture.pull[cell, c, i] + slope) * mean[i] / 2
            for j in range(i + 1):
                part = precision[i, j] + (mixture.curvature[cell, c, i, j] if c < terms else 0.0)
                for k in range(j):
                    part -= root[i, k] * root[j, k]
                root[i, j] = math.sqrt(part) if i == j else part / root[j, j]
            for k in range(i):
                slope -= root[i, k] * centre[k]
            centre[i] = slope / root[i, i]
            log_mass += centre[i] ** 2 / 2
            determinant *= root[i, i]
        _solve_upper(root, centre)
        for i in range(size):
            centre[i] += mean[i]
        work.height[c] = determinant
        if c < terms:
            work.weight[c] = mixture.level[cell, c] + log_mass - math.log(determinant)
            top = max(top, work.weight[c])
    total = 0.0
    for c in range(terms):
        work.weight[c] = math.exp(work.weight[c] - top)
        total += work.weight[c]
    for c in range(terms + 1):
        share = (1 - _PRIOR_SHARE - _EQUAL_SHARE) * work.weight[c] / total + _EQUAL_SHARE / terms
        work.weight[c] = share if c < terms else _PRIOR_SHARE
        work.height[c] *= work.weight[c]


def _solve_upper(root: Floats, x: Floats) -> None:
    for i in range(len(x) - 1, -1, -1):
        for k in range(i + 1, len(x)):
            x[i] -= root[k, i] * x[k]
        x[i] /= root[i, i]


def _squared_distance(work: _Work, c: int, y: Floats) -> float:
    total = 0.0
    for j in range(len(y)):
        part = 0.0
        for i in range(j, len(y)):
            part += work.root[c, i, j] * (y[i] - work.centre[c, i])
        total += part * part
    return total


def _log_prior_over_proposal(work: _Work, y: Floats, densities: Floats) -> float:
    total, distance, degrees = 0.0, 0.0, _degrees(len(y))
    for c in range(len(densities)):
        distance = _squared_distance(work, c, y)
        densities[c] = work.height[c] / (1 + distance / degrees) ** ((degrees + len(y)) // 2)
        total += densities[c]
    return -distance / 2 - math.log(total)


def _pick(weights: Floats, uniform: float) -> int:
    total = 0.0
    for weight in weights:
        total += weight
    c, left = 0, uniform * total - weights[0]
    while left > 0 and c + 1 < len(weights):
        c += 1
        left -= weights[c]
    return c


def _propose(
    mixture: Mixture,
    cells: Integers,
    mean: Floats,
    precision: Floats,
    current: Floats,
    noise: Noise,
    work: _Work,
    points: Floats,
    log_ratio: Floats,
) -> None:
    for job in range(len(cells)):
        y = current[job]
        _place(mixture, cells[job], mean[job], precision[job * len(precision) // len(cells)], work)
        here = _log_prior_over_proposal(work, y, work.here)
        for k in range(points.shape[1]):
            step, point, spread = noise.step[job, k], points[job, k], 1.0 * _degrees(len(y))
            # A short step first draws the component and the t's scale that gave the current point.
            c = _pick(work.here if step < 1 else work.weight, noise.uniform[job, k])
            if step < 1:
                spread += _squared_distance(work, c, y)
            for i in range(len(y)):
                point[i] = noise.normal[job, k, i]
            _solve_upper(work.root[c], point)
            kept = math.sqrt(1 - step**2)
            width = step * math.sqrt(spread / noise.chi_square[job, k])
            for i in range(len(y)):
                point[i] = work.centre[c, i] + kept * (y[i] - work.centre[c, i]) + width * point[i]
            log_ratio[job, k] = _log_prior_over_proposal(work, point, work.there) - here
