"""What a search maximises: the log-likelihood, plus any log prior, in search coordinates."""

from dataclasses import dataclass

import numpy as np

from humanbandit.engine.loop import Floats, Integers
from humanbandit.fitting.ascent import Points
from humanbandit.fitting.priors import Priors
from humanbandit.fitting.space import Space
from humanbandit.models.kernel import Kernel


@dataclass(frozen=True)
class Objective:
    """Takes a batch of jobs: unit `units[j]` at `u[j]`. Where it is not finite, it is -inf."""

    kernel: Kernel
    priors: Priors

    @property
    def space(self) -> Space:
        return self.priors.space

    def height(self, units: Integers, u: Floats) -> Floats:
        height = self.kernel.log_likelihood(units, self.space.natural(units, u))
        if self.priors:
            height += self.priors.log_densities(units, u).sum(axis=1)
        return np.where(np.isfinite(height), height, -np.inf)

    def __call__(self, units: Integers, u: Floats) -> Points:
        height, slope, curvature = self.kernel.with_gradient(units, self.space.natural(units, u))
        stretch = self.space.stretch(units, u)
        slope, curvature = slope * stretch, curvature * stretch[:, None] * stretch[..., None]
        if self.priors:
            log_prior, prior_slope, prior_curvature = self.priors.with_derivatives(units, u)
            height, slope = height + log_prior, slope + prior_slope
            curvature += prior_curvature[:, None] * np.eye(u.shape[1])
        if (broken := ~np.isfinite(height + curvature.sum(axis=(1, 2)))).any():
            height[broken], slope[broken], curvature[broken] = -np.inf, 0, 0
        return Points(units, u, height, slope, curvature)
