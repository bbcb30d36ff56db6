"""Empirical Bayes: alternate between participants' peaks and the group that best explains them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from humanbandit.engine.loop import Floats
from humanbandit.errors import InputError
from humanbandit.fitting.ascent import dot
from humanbandit.hierarchical.gaussian import GaussianModel, Solved
from humanbandit.hierarchical.hierarchy import Hierarchy
from humanbandit.hierarchical.layout import Layout
from humanbandit.hierarchical.likelihood import Likelihood
from humanbandit.hierarchical.modes import by_participant

_MOST_ROUNDS = 150
_MOST_SEARCHES = 4
_LONGEST_STEP = 0.5  # in β and ln sd
_BATCH_NUMBERS = 2_000_000
_DEGREES = 6  # of freedom, of the t distribution that proposes θ


class Draws(NamedTuple):
    """Each array starts with the same axes: draw, or chain × draw."""

    beta: Floats
    theta: Floats
    z: Floats  # unit × parameter


@dataclass(frozen=True)
class Approximation:
    """x is θ with each sd as its logarithm, so that no estimate of one is 0."""

    gaussian: GaussianModel
    layout: Layout
    x: Floats
    converged: bool

    def draw(self, n: int, proposals: int, rng: np.random.Generator) -> tuple[Draws, float]:
        """Draws, with θ resampled by importance from `proposals` values, and the log evidence."""
        size, layout = len(self.x), self.layout
        slopes = _solve(self.gaussian, self.x + 1e-4 * np.eye(size + 1, size, -1)).gradient
        values, vectors = np.linalg.eigh((slopes[0] - slopes[1:]) / 1e-4)
        values = np.maximum(values, 0.25)
        widths = np.sqrt(rng.chisquare(_DEGREES, (proposals, 1)) / _DEGREES)
        noise = rng.standard_normal((proposals, size)) / widths
        x = np.clip(self.x + noise / np.sqrt(values) @ vectors.T, -20, 20)
        log_proposal = (
            math.lgamma((_DEGREES + size) / 2)
            - math.lgamma(_DEGREES / 2)
            + np.log(values / (_DEGREES * math.pi)).sum() / 2
            - (_DEGREES + size) / 2 * np.log1p(dot(noise, noise) / _DEGREES)
        )
        log_density = np.concatenate(
            [self._without_gradient(part).log_density for part in self._batches(x)]
        )
        log_weight = np.fmax(log_density - log_proposal, -np.inf)
        weight = truncated_weights(log_weight)
        picks = np.cumsum(weight).searchsorted((np.arange(n) + rng.random()) / n)

        parts = []
        for batch in self._batches(np.minimum(picks, proposals - 1)):
            distinct, repeat = np.unique(batch, return_inverse=True)
            solved = self._without_gradient(x[distinct])
            root = np.linalg.cholesky(solved.beta_covariance)[repeat]
            beta = solved.beta[repeat] + np.matvec(root, rng.standard_normal(root.shape[:2]))
            spread = solved.spread[repeat]
            pull = self.gaussian.pull(spread, beta)
            effects = np.matvec(spread, pull + rng.standard_normal(pull.shape))
            rows = layout.rows(layout.centres(beta) + effects @ layout.mixing.T, beta)
            parts.append((beta, _theta(self.gaussian.hierarchy, x[batch]), layout.by_unit(rows)))
        order = rng.permutation(n)
        draws = Draws(*(np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True)))
        return draws, float(logsumexp(log_weight) - math.log(proposals))

    def _without_gradient(self, x: Floats) -> Solved:
        return _solve(self.gaussian, x, with_gradient=False)

    def _batches(self, items: Floats) -> Iterator[Floats]:
        step = max(1, _BATCH_NUMBERS // self.gaussian.curvature.size)
        return (items[start : start + step] for start in range(0, len(items), step))


def truncated_weights(log_weight: Floats) -> Floats:
    """Importance weights along the last axis, capped at √n times their mean (Ionides 2008)."""
    weight = (
        np.exp(log_weight - np.maximum(log_weight.max(axis=-1, keepdims=True), -1e300)) + 1e-300
    )
    weight = np.minimum(weight, weight.sum(axis=-1, keepdims=True) / math.sqrt(weight.shape[-1]))
    return weight / weight.sum(axis=-1, keepdims=True)


def _theta(hierarchy: Hierarchy, x: Floats) -> Floats:
    q = len(hierarchy.own)
    return np.c_[np.exp(x[:, :q]), x[:, q:]]


def _solve(gaussian: GaussianModel, x: Floats, with_gradient: bool = True) -> Solved:
    q, theta = len(gaussian.hierarchy.own), _theta(gaussian.hierarchy, x)
    solved = gaussian.solve(theta, with_gradient)
    solved.gradient[:, :q] = solved.gradient[:, :q] * theta[:, :q] + 1
    return solved._replace(log_density=solved.log_density + x[:, :q].sum(axis=1))


def _best_group(gaussian: GaussianModel, x: Floats) -> tuple[Floats, Floats]:
    """(β, x) at their best, and their rough standard errors."""

    def descent(x: Floats) -> tuple[float, Floats]:
        solved = _solve(gaussian, x[None])
        return gaussian.constant - solved.log_density[0], -solved.gradient[0]

    x = minimize(descent, x, jac=True, method="L-BFGS-B", bounds=np.c_[x - 1, x + 1], tol=1e-12).x
    solved = _solve(gaussian, x[None])
    errors = np.sqrt(solved.beta_covariance[0].diagonal())
    return np.r_[solved.beta[0], x], np.r_[errors, np.full(len(x), len(gaussian.slope) ** -0.5)]


def approximate(
    hierarchy: Hierarchy, layout: Layout, likelihood: Likelihood, searched: Floats, tolerance: float
) -> Approximation:
    """Go on until a round moves the group by under `tolerance` standard errors."""
    structure, p = hierarchy.covariance, len(hierarchy.coefficients)
    group = np.zeros(p + len(structure.row))
    group[:p][hierarchy.is_intercept] = np.clip(np.median(searched[0], axis=0), -2, 2)
    group[p:][: len(structure.scale)] = np.log(np.minimum(structure.scale, 1))
    y, searches, settled = None, 0, True
    damping, last_step = np.ones_like(group), np.zeros_like(group)
    for _ in range(_MOST_ROUNDS):
        beta, theta = group[:p], _theta(hierarchy, group[None, p:])
        factor = layout.mixing @ structure.at(theta).factor[0]
        conditional = by_participant(layout, likelihood, beta, factor @ factor.T)
        starts = np.empty((0, *conditional.mean.shape)) if y is None else y[None]
        if searching := settled:  # a new group may favour other peaks
            starts, searches = np.concatenate([starts, conditional.nearest(searched)]), searches + 1
            damping[:] = 1
        peaks = conditional.peaks(starts, tolerance**2 / 100)
        peaks = peaks[peaks.leaders(peaks.height)]
        _require_finite(hierarchy, peaks.height)
        y = peaks.u
        gaussian = GaussianModel.at(hierarchy, layout, likelihood, layout.rows(y, beta))
        best, errors = _best_group(gaussian, group[p:])
        step = best - group
        # A peak that comes and goes with the group would otherwise keep it swinging for ever.
        damping = np.where(step * last_step < 0, damping / 2, np.minimum(damping * 1.3, 1))
        last_step = damping * step
        settled = bool(np.abs(last_step / errors).max() < tolerance)
        group = group + last_step / max(1, np.abs(last_step).max() / _LONGEST_STEP)
        if settled and (searching or searches == _MOST_SEARCHES):
            break
    return Approximation(gaussian, layout, best[p:], settled and np.abs(step / errors).max() < 1)


def _require_finite(hierarchy: Hierarchy, heights: Floats) -> None:
    if not np.isfinite(heights).all():
        subject = hierarchy.packed.units.unique("subject")[np.isfinite(heights).argmin()]
        raise InputError(
            f"The model gives subject {subject}'s choices no finite likelihood. Check its "
            "log_likelihood on their trials, or leave them out."
        )
