"""A t distribution fitted to earlier draws of the group, to propose new ones."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from humanbandit.engine.loop import Floats
from humanbandit.fitting.ascent import dot

_DEGREES = 10


@dataclass(frozen=True)
class Outline:
    """It holds the square root of each sd, whose posterior is then about symmetric."""

    sds: slice  # in (β, θ)
    centre: Floats
    root: Floats
    whitening: Floats

    @classmethod
    def of(cls, beta: Floats, theta: Floats, n_sds: int, earlier: Floats | None = None) -> Self:
        """Few draws say little about a covariance, so it is shrunk towards an `earlier` one."""
        sds, x = slice(beta.shape[1], beta.shape[1] + n_sds), np.c_[beta, theta]
        x[:, sds] **= 0.5
        covariance, doubt = np.cov(x.T), x.shape[1] / (x.shape[1] + len(x) / 10)
        diagonal = np.diag(covariance.diagonal() + 1e-6)
        covariance += doubt * ((diagonal if earlier is None else earlier) - covariance)
        root = np.linalg.cholesky(covariance)
        return cls(sds, x.mean(axis=0), root, np.linalg.inv(root))

    def updated(self, beta: Floats, theta: Floats) -> Self:
        return self.of(beta, theta, self.sds.stop - self.sds.start, self.root @ self.root.T)

    def propose(
        self, beta: Floats, theta: Floats, angle: float, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """New β and θ, independent of the old at π/2, and the log of Hastings' correction."""
        x = np.concatenate([beta, theta], axis=1)
        old_roots = np.sqrt(x[:, self.sds], out=x[:, self.sds])
        old, degrees = (x - self.centre) @ self.whitening.T, _DEGREES + x.shape[1]
        distance = _DEGREES + dot(old, old)
        width = math.sin(angle) * np.sqrt(distance / rng.chisquare(degrees, len(x)))
        new = math.cos(angle) * old + width[:, None] * rng.standard_normal(x.shape)
        x = self.centre + new @ self.root.T
        # A negative root makes this NaN, and the proposal is refused.
        log_ratio = np.log(x[:, self.sds] / old_roots).sum(axis=1)
        log_ratio += degrees / 2 * np.log((_DEGREES + dot(new, new)) / distance)
        x[:, self.sds] **= 2
        return x[:, : self.sds.start], x[:, self.sds.start :], log_ratio
