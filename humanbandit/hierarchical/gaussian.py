"""The hierarchy with each likelihood replaced by a Gaussian, where β and b integrate out."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from humanbandit.engine.compiler import compile_cached
from humanbandit.engine.loop import Floats
from humanbandit.fitting.ascent import dot
from humanbandit.hierarchical.hierarchy import Hierarchy
from humanbandit.hierarchical.layout import Layout
from humanbandit.hierarchical.likelihood import Likelihood, curvature_along

_DIFFERENCE = 1e-5  # in z, for second derivatives


class Solved(NamedTuple):
    """For each θ in a batch."""

    log_density: Floats  # of the data and θ
    gradient: Floats  # by θ; 0 unless asked for
    beta: Floats
    beta_covariance: Floats
    spread: Floats  # by participant, a root of the covariance of b given β


@dataclass(frozen=True)
class GaussianModel:
    """log-likelihood = constant + Σ_i (slope_i·v − v·curvature_i·v/2), with v = (β, b_i)."""

    hierarchy: Hierarchy
    constant: float
    slope: Floats  # participant × coefficient. Those for b are among them, since Z is part of X.
    curvature: Floats

    @classmethod
    def at(cls, hierarchy: Hierarchy, layout: Layout, likelihood: Likelihood, z: Floats) -> Self:
        """Expand the likelihoods to second order around participant × cell × row."""
        size = len(hierarchy.links)
        nudges = np.tile(np.eye(size + 1, size, -1), layout.units.shape[-1]) * _DIFFERENCE
        units = np.broadcast_to(layout.units, (size + 1, *layout.units.shape))
        heights, slopes, _ = likelihood.derivatives(units, z + nudges[:, None, None])
        falls = (slopes[0] - slopes[1:]).reshape(size, len(z), -1, size) / _DIFFERENCE
        hessian = np.moveaxis(falls, 0, -1)
        # A likelihood that curves upwards is taken as flat in that direction.
        values, vectors = np.linalg.eigh((hessian + hessian.mT) / 2)
        information = vectors * np.maximum(values, 0)[..., None, :] @ vectors.mT
        n = len(z)
        z, slope, fixed = (
            z.reshape(n, -1),
            slopes[0].reshape(n, -1),
            layout.fixed.reshape(n, z[0].size, -1),
        )
        bend = np.matvec(information, z.reshape(n, -1, size)).reshape(n, -1)
        constant = heights[0].sum() - dot(slope + bend / 2, z).sum()
        curvature = curvature_along(information, fixed)
        return cls(hierarchy, constant, np.vecmat(slope + bend, fixed), curvature)

    def solve(self, theta: Floats, with_gradient: bool) -> Solved:
        hierarchy, own = self.hierarchy, self.hierarchy.own
        factors, prior = hierarchy.covariance.at(theta), hierarchy.prior_sd**-2.0
        shrinkage = self.shrinkage(factors.factor)
        spread = factors.factor[:, None] @ shrinkage
        lost, taken = spread.mT @ self.curvature[:, own], np.vecmat(self.slope[:, own], spread)
        # What the participants say about β, once their own effects are integrated out.
        stacked = lost.reshape(len(theta), -1, len(prior))
        precision = self.curvature.sum(axis=0) - stacked.mT @ stacked + np.diag(prior)
        pull = self.slope.sum(axis=0) + prior * hierarchy.prior_mean
        pull = pull - np.vecmat(taken.reshape(len(theta), -1), stacked)
        covariance = np.linalg.inv(precision)
        beta = np.matvec(covariance, pull)
        twice = (taken**2).sum(axis=(1, 2)) + dot(pull, beta) - np.linalg.slogdet(precision)[1]
        twice += np.log(prior).sum() - dot(prior, hierarchy.prior_mean**2)

        log_density = self.constant + twice / 2 + log_determinant(shrinkage) + factors.log_prior

        gradient = np.zeros_like(theta)
        if with_gradient:
            cross = (self.curvature - lost.mT @ lost)[:, :, own]
            score = (self.slope - np.vecmat(taken, lost))[..., own] - np.matvec(
                cross, beta[:, None]
            )
            expected = (cross @ covariance[:, None] @ cross.mT - cross[..., own]).sum(axis=1)
            by_factor = ((score.mT @ score + expected) @ factors.factor)[
                :, hierarchy.covariance.row
            ]
            gradient = dot(by_factor, factors.slope) + factors.prior_slope
        return Solved(log_density, gradient, beta, covariance, spread)

    def shrinkage(self, factor: Floats) -> Floats:
        """By L and participant, the triangular S for which L·S is a root of b's covariance."""
        found = np.zeros((len(factor), *self._own_curvature.shape))
        compile_cached(_fill_shrinkage)(np.ascontiguousarray(factor), self._own_curvature, found)
        return found

    @cached_property
    def _own_curvature(self) -> Floats:
        own = self.hierarchy.own
        return np.ascontiguousarray(self.curvature[:, own[:, None], own])

    def pull(self, spread: Floats, beta: Floats) -> Floats:
        """Given β, b = spread·(this + standard normal noise). Both are by draw."""
        own = self.hierarchy.own
        slope = self.slope[:, own] - np.matvec(self.curvature[:, own], beta[:, None])
        return np.vecmat(slope, spread)


def _fill_shrinkage(factors: Floats, curvatures: Floats, found: Floats) -> None:
    """S = R⁻¹, where RᵀR = I + LᵀCL. numpy would spend longer on each call to LAPACK than this."""
    q = factors.shape[1]
    for draw in range(len(factors)):
        for participant in range(len(curvatures)):
            factor, curvature, s = factors[draw], curvatures[participant], found[draw, participant]
            for a in range(q):  # the upper triangle of LᵀCL
                for j in range(q):
                    product = 0.0  # (CL)[a, j], for a lower triangular L
                    for b in range(j, q):
                        product += curvature[a, b] * factor[b, j]
                    for i in range(min(a, j) + 1):
                        s[i, j] += factor[a, i] * product
            for i in range(q):  # R, by Cholesky in place
                s[i, i] += 1
                for j in range(i, q):
                    for k in range(i):
                        s[i, j] -= s[k, i] * s[k, j]
                    s[i, j] = math.sqrt(s[i, j]) if i == j else s[i, j] / s[i, i]
            for j in range(q):  # its inverse, in place
                s[j, j] = 1 / s[j, j]
                for i in range(j):
                    total = 0.0
                    for k in range(i, j):
                        total += s[i, k] * s[k, j]
                    s[i, j] = -total * s[j, j]


def log_determinant(shrinkage: Floats) -> Floats:
    """Summed over participants."""
    return np.log(shrinkage.diagonal(axis1=2, axis2=3)).sum(axis=(1, 2))
