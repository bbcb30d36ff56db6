"""Markov chains that advance together. Every move leaves the exact posterior unchanged.

Participants move given the group. The group then moves twice: given the participants' values,
which works where their data are strong, and carrying them along, which works where they are weak.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from humanbandit.engine.loop import Floats, Integers
from humanbandit.fitting.ascent import dot
from humanbandit.hierarchical.covariance import Factors
from humanbandit.hierarchical.gaussian import GaussianModel, log_determinant
from humanbandit.hierarchical.laplace import Draws
from humanbandit.hierarchical.layout import Layout
from humanbandit.hierarchical.likelihood import Likelihood
from humanbandit.hierarchical.mixture import Mixture, Noise, propose
from humanbandit.hierarchical.outline import Outline

_SHORTEST = 0.15  # step, as a share of an independent one


class _Frame(NamedTuple):
    """For each chain's group, the Gaussian that approximates each participant's posterior.

    A participant's standardised effects L⁻¹·b are shrinkage·(pull + place), where `place` is about
    standard normal whatever the group.
    """

    beta: Floats
    factor: Floats
    centres: Floats
    shrinkage: Floats
    pull: Floats
    level: Floats  # the group's log prior, plus the log Jacobian from places to effects


class Chains:
    def __init__(
        self,
        gaussian: GaussianModel,
        layout: Layout,
        likelihood: Likelihood,
        start: Draws,
        rng: np.random.Generator,
    ) -> None:
        self._gaussian, self._hierarchy, self._layout = gaussian, gaussian.hierarchy, layout
        self._likelihood, self._rng = likelihood, rng
        self.beta = start.beta.copy()
        n, n_cells, _ = layout.shape
        self._units = np.tile(layout.units, (len(self.beta), 1, 1, 1))
        self._cells = np.tile(np.arange(n * n_cells).reshape(n, -1).T[:, None], (len(self.beta), 1))
        self._unmixing = np.linalg.inv(layout.mixing)
        self._set_theta(start.theta.copy())
        self.y = layout.centres(self.beta)
        # So the first finite proposal is taken, wherever it falls, and chains start apart.
        self.log_likelihood = np.full(self._units.shape[:3], -np.inf)

    @property
    def state(self) -> Draws:
        rows = self._layout.rows(self.y, self.beta)
        return Draws(self.beta.copy(), self.theta.copy(), self._layout.by_unit(rows))

    def move_participants(
        self, mixture: Mixture, short_shares: Sequence[float], who: Integers | slice = slice(None)
    ) -> Floats:
        """A Metropolis sweep for each share of short steps. Returns each chain's share taken."""
        layout, rng, (_, n_cells, size) = self._layout, self._rng, self._layout.shape
        whitening, units, basis = self._whitening, self._units[:, who], layout.basis[who]
        centres, offsets = layout.centres(self.beta)[:, who], layout.offsets(self.beta)[:, who]
        y, heights, cells = self.y[:, who], self.log_likelihood[:, who], self._cells[:, :, who]
        precision, taken = whitening.mT @ whitening, np.zeros(len(y))
        for short_share, cell in itertools.product(short_shares, range(n_cells)):
            own = slice(cell * size, (cell + 1) * size)
            current, mean, here = y[..., own], centres[..., own], heights[..., cell]
            if n_cells > 1:
                regression = np.linalg.solve(precision[:, own, own], precision[:, own])
                mean = current - (y - centres) @ regression.mT
            step = np.ones((here.size, 1))
            if short_share:
                step = np.minimum(_SHORTEST ** (1 - rng.random(step.shape) / short_share), 1)
            points, log_ratio = propose(
                mixture,
                cells[cell].ravel(),
                mean.reshape(-1, size),
                precision[:, own, own],
                current.reshape(-1, size),
                Noise.draw(step, size, rng),
            )
            points = points.reshape(current.shape)
            rows = np.matvec(basis[:, cell], points) + offsets[:, :, cell]
            there = self._likelihood(units[:, :, cell], rows)
            accept = self._accepts(there - here + log_ratio.reshape(here.shape))
            np.copyto(current, points, where=accept[..., None])
            np.copyto(here, there, where=accept)
            taken += accept.sum(axis=1)
        self.y[:, who], self.log_likelihood[:, who] = y, heights
        return taken / (heights[0].size * len(short_shares))

    def move_group_alone(self) -> None:
        """Given y: a Gibbs draw of β, then Metropolis steps for θ. Neither needs the likelihood."""
        hierarchy, layout, free = self._hierarchy, self._layout, self._layout.absorbed
        whitening, prior = self._whitening, hierarchy.prior_sd[free] ** -2
        design = (whitening[:, None] @ layout.mean[..., free]).reshape(
            len(whitening), -1, len(prior)
        )
        seen = (self.y @ whitening.mT).reshape(len(whitening), -1)
        precision = design.mT @ design + np.diag(prior)
        pull = np.vecmat(seen, design) + prior * hierarchy.prior_mean[free]
        pull += np.matvec(np.linalg.cholesky(precision), self._rng.standard_normal(pull.shape))
        self.beta[:, free] = np.linalg.solve(precision, pull[..., None])[..., 0]
        effects = (self.y - layout.centres(self.beta)) @ self._unmixing.T
        self._set_theta(hierarchy.covariance.redraw(self.theta, effects, self._rng))

    def move_whole_participants(self) -> None:
        """A step in the Gaussian, for cells so alike that none can move far without the rest."""
        here, rng = self._frame(self.beta, self._factors), self._rng
        before, place = self._locate(here)
        angle = rng.uniform(0.2, 1.5, (*place.shape[:2], 1))
        new_place = np.cos(angle) * place + np.sin(angle) * rng.standard_normal(place.shape)
        after, y, heights = self._realise(here, new_place)
        twice = before**2 - after**2 + new_place**2 - place**2
        accept = self._accepts(twice.sum(axis=2) / 2 + (heights - self.log_likelihood).sum(axis=2))
        self.y[accept], self.log_likelihood[accept] = y[accept], heights[accept]

    def move_group_and_participants(self, outline: Outline, angle: float) -> NDArray[np.bool_]:
        """Propose a group from the outline. Participants keep their places in their Gaussians."""
        beta, theta, log_ratio = outline.propose(self.beta, self.theta, angle, self._rng)
        here = self._frame(self.beta, self._factors)
        there = self._frame(beta, self._hierarchy.covariance.at(theta))
        before, place = self._locate(here)
        after, y, heights = self._realise(there, place)
        log_ratio += there.level - here.level + (before**2 - after**2).sum(axis=(1, 2)) / 2
        accept = self._accepts(log_ratio + (heights - self.log_likelihood).sum(axis=(1, 2)))
        self._set_theta(np.where(accept[:, None], theta, self.theta))
        self.beta[accept] = beta[accept]
        self.y[accept], self.log_likelihood[accept] = y[accept], heights[accept]
        return accept

    def _frame(self, beta: Floats, factors: Factors) -> _Frame:
        shrinkage = self._gaussian.shrinkage(factors.factor)
        pull = self._gaussian.pull(factors.factor[:, None] @ shrinkage, beta)
        gap = (beta - self._hierarchy.prior_mean) / self._hierarchy.prior_sd
        level = factors.log_prior - dot(gap, gap) / 2 + log_determinant(shrinkage)
        return _Frame(beta, factors.factor, self._layout.centres(beta), shrinkage, pull, level)

    def _locate(self, frame: _Frame) -> tuple[Floats, Floats]:
        """The participants' standardised effects, and their places in the current frame."""
        effects = (self.y - frame.centres) @ self._whitening.mT
        return effects, np.linalg.solve(frame.shrinkage, effects[..., None])[..., 0] - frame.pull

    def _realise(self, frame: _Frame, place: Floats) -> tuple[Floats, Floats, Floats]:
        """The standardised effects, y and the log-likelihoods at those places."""
        effects = np.matvec(frame.shrinkage, frame.pull + place)
        y = frame.centres + effects @ (self._layout.mixing @ frame.factor).mT
        return effects, y, self._likelihood(self._units, self._layout.rows(y, frame.beta))

    def _accepts(self, log_ratio: Floats) -> NDArray[np.bool_]:
        return log_ratio > -self._rng.standard_exponential(log_ratio.shape)

    def _set_theta(self, theta: Floats) -> None:
        self.theta, self._factors = theta, self._hierarchy.covariance.at(theta)
        # It makes y − W·β standard normal.
        self._whitening = np.linalg.inv(self._factors.factor) @ self._unmixing
