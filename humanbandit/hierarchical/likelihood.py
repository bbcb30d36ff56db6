"""The compiled likelihood as a function of z, for batches of cells, on several threads."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from humanbandit.engine.loop import Floats, Integers
from humanbandit.hierarchical.hierarchy import Hierarchy

_WORTH_A_THREAD = 100_000  # trials × Task.work


class Likelihood:
    """Takes `units` as … × slot and `rows` as … × row, as `Layout` has them.

    Where the likelihood or a derivative is not finite, it is -inf with derivatives of 0.
    """

    def __init__(self, hierarchy: Hierarchy, pool: Executor, threads: int) -> None:
        arrays, self._hierarchy = hierarchy.packed.arrays, hierarchy
        with_empty_unit = arrays._replace(
            unit_blocks=np.r_[arrays.unit_blocks, arrays.unit_blocks[-1]],
            reward_span=np.r_[arrays.reward_span, 1.0],
            reward_middle=np.r_[arrays.reward_middle, 0.0],
        )
        self.kernel = hierarchy.model.kernel(with_empty_unit)
        self.unit_work = np.diff(arrays.unit_rows).mean() * hierarchy.model.task.work
        self._pool, self._threads = pool, threads

    def __call__(self, units: Integers, rows: Floats) -> Floats:
        z = rows.reshape(units.size, -1)
        flat, theta = units.ravel(), self._hierarchy.natural(z)
        parts = self.shared_out(lambda at: self.kernel.log_likelihood(flat[at], theta[at]), len(z))
        total = np.concatenate(parts).reshape(units.shape).sum(axis=-1)
        return np.fmax(total, -np.inf)  # which turns NaN into -inf

    def derivatives(self, units: Integers, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """By cell, the total; by row, its gradient; by slot, the scores' outer products."""
        z = rows.reshape(units.size, -1)
        flat, theta, stretch = units.ravel(), self._hierarchy.natural(z), self._hierarchy.stretch(z)
        parts = self.shared_out(lambda at: self.kernel.with_gradient(flat[at], theta[at]), len(z))
        height, slope, information = map(np.concatenate, zip(*parts, strict=True))
        slope *= stretch
        information *= stretch[:, None] * stretch[..., None]
        if (broken := ~np.isfinite(height + information.sum(axis=(1, 2)))).any():
            height[broken], slope[broken], information[broken] = -np.inf, 0, 0
        information = information.reshape(*units.shape, *information.shape[1:])
        return height.reshape(units.shape).sum(axis=-1), slope.reshape(rows.shape), information

    def shared_out(self, work: Callable[[slice], Any], n: int) -> list[Any]:
        """Run `work` on slices of n units' worth of jobs."""
        count = min(self._threads, n, int(n * self.unit_work // _WORTH_A_THREAD))
        if count < 2:
            return [work(slice(n))]
        first, *rest = (slice(n * k // count, n * (k + 1) // count) for k in range(count))
        futures = [self._pool.submit(work, part) for part in rest]
        return [work(first), *(future.result() for future in futures)]


def curvature_along(information: Floats, directions: Floats) -> Floats:
    """Jᵀ·information·J, for J as … × row × direction and a block of information for each slot."""
    by_slot = directions.reshape(*directions.shape[:-2], *information.shape[-3:-1], -1)
    product = information @ by_slot
    return directions.mT @ product.reshape(*product.shape[:-3], *directions.shape[-2:])
