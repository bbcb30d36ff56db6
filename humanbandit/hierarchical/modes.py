"""Find the peaks of participants' posteriors, given the group."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from humanbandit.engine.loop import Floats, Integers
from humanbandit.fitting.ascent import Points, ascend, dot
from humanbandit.fitting.objective import Objective
from humanbandit.fitting.priors import Priors
from humanbandit.fitting.search import climb, default_starts, draw_candidates
from humanbandit.fitting.space import Space
from humanbandit.hierarchical.hierarchy import Hierarchy
from humanbandit.hierarchical.layout import Layout
from humanbandit.hierarchical.likelihood import Likelihood, curvature_along

_FAR = 5.0  # in z. A start on a bound is brought in to here.


def search_each_unit(hierarchy: Hierarchy, likelihood: Likelihood, seed: int) -> Floats:
    """z where the climbs of a global search end: start × unit × parameter, highest first.

    A likelihood can peak far from the group, and nothing that starts near the group finds that.
    """
    units, size = np.arange(len(hierarchy.fixed)), len(hierarchy.links)
    space = Space.of(hierarchy.model, np.tile(hierarchy.reward_range, (len(units), 1)))
    objective = Objective(likelihood.kernel, Priors(None, space))
    candidates = draw_candidates(default_starts(size), size, seed)

    @np.errstate(all="ignore")
    def search(part: slice) -> Floats:
        ends = climb(objective, units[part], candidates)
        z = hierarchy.standard(space.natural(ends.units, ends.u))
        return z[np.lexsort((-ends.height, ends.units))].reshape(-1, len(candidates), size)

    z = np.concatenate(likelihood.shared_out(search, len(units)))
    return np.clip(np.nan_to_num(z), -_FAR, _FAR).swapaxes(0, 1)


@dataclass(frozen=True)
class Conditional:
    """The posterior of y under a normal prior, for items that each hold one or more cells."""

    likelihood: Likelihood
    units: Integers  # item × cell × slot
    basis: Floats  # item × cell × row × coordinate
    offsets: Floats  # item × cell × row
    mean: Floats  # item × (cell, coordinate)
    precision: Floats  # item × the same, twice

    def log_likelihood(self, items: slice, y: Floats) -> Floats:
        """At item × point × coordinate, for items of one cell."""
        rows = y @ self.basis[items, 0].mT + self.offsets[items]
        return self.likelihood(self.units[items].repeat(y.shape[1], axis=1), rows)

    def __call__(self, items: Integers, y: Floats) -> Points:
        basis, precision, gap = self.basis[items], self.precision[items], y - self.mean[items]
        rows = np.matvec(basis, y.reshape(*basis.shape[:2], -1)) + self.offsets[items]
        height, slope, information = self.likelihood.derivatives(self.units[items], rows)
        pull, blocks = np.matvec(precision, gap), curvature_along(information, basis)
        curvature = np.einsum("jcab,cd->jcadb", blocks, np.eye(basis.shape[1]))
        return Points(
            items,
            y,
            height.sum(axis=1) - dot(gap, pull) / 2,
            np.vecmat(slope, basis).reshape(y.shape) - pull,
            curvature.reshape(precision.shape) + precision,
        )

    def peaks(self, starts: Floats, tolerance: float, pinned: Any = False) -> Points:
        """Where climbs from start × item × y end, in that order. `pinned` coordinates stay."""
        items = np.tile(np.arange(starts.shape[1]), len(starts))
        y = starts.reshape(len(items), -1)
        reach = np.where(np.broadcast_to(pinned, starts.shape), 0, np.inf).reshape(y.shape)
        return ascend(self, self(items, y), np.stack([y - reach, y + reach]), tolerance)

    def nearest(self, z: Floats) -> Floats:
        """The y that comes closest to each start × unit × parameter, with the prior's mean last."""
        rows = np.concatenate([z, 0 * z[:, :1]], axis=1)[:, self.units]
        mean = self.mean.reshape(*self.basis.shape[:2], -1)
        gap = rows.reshape(len(z), *self.offsets.shape) - self.offsets - np.matvec(self.basis, mean)
        y = mean + np.matvec(np.linalg.pinv(self.basis, rtol=1e-8), gap)
        return np.concatenate([y.reshape(len(z), *self.mean.shape), self.mean[None]])


def by_participant(
    layout: Layout, likelihood: Likelihood, beta: Floats, covariance: Floats
) -> Conditional:
    """`covariance` is that of y."""
    precision = np.broadcast_to(np.linalg.inv(covariance), (layout.shape[0], *covariance.shape))
    offsets, mean = layout.offsets(beta), layout.centres(beta)
    return Conditional(likelihood, layout.units, layout.basis, offsets, mean, precision)


def by_cell(
    layout: Layout, likelihood: Likelihood, beta: Floats, covariance: Floats
) -> Conditional:
    """Each cell by itself, under its marginal prior."""
    n, n_cells, size = layout.shape
    blocks = np.einsum("cacb->cab", covariance.reshape(n_cells, size, n_cells, size))
    arrays = layout.units, layout.basis, layout.offsets(beta)
    apart: Any = [array.reshape(n * n_cells, 1, *array.shape[2:]) for array in arrays]
    units, basis, offsets = apart
    mean, precision = layout.centres(beta).reshape(-1, size), np.linalg.inv(blocks)
    return Conditional(likelihood, units, basis, offsets, mean, np.tile(precision, (n, 1, 1)))
