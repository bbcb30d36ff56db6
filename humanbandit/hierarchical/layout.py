"""Split each participant's parameters into cells whose likelihoods are independent.

Where each condition has parameters of its own, each is a cell, and a sampler can work in a few
dimensions at a time. Otherwise a participant is one cell. In the cells' coordinates y,

    y = W·β + T·b        z = B·y + D·β

where D holds only the coefficients that no participant's own effect can make up for.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from humanbandit.engine.loop import Floats, Integers
from humanbandit.hierarchical.hierarchy import Hierarchy


@dataclass(frozen=True)
class Layout:
    """Arrays start with participant × cell. A cell's rows are its units' parameters in turn."""

    units: Integers  # … × slot; one past the last unit where a slot is empty
    slots: Integers  # where each unit is in `units`, flattened
    fixed: Floats  # X: … × row × coefficient
    random: Floats  # Z: … × row × own effect
    basis: Floats  # B: … × row × coordinate
    direct: Floats  # D: … × row × coefficient
    mean: Floats  # W: participant × (cell, coordinate) × coefficient
    mixing: Floats  # T
    absorbed: Any  # which coefficients act through W alone

    @classmethod
    def of(cls, hierarchy: Hierarchy) -> Self:
        subject, random = hierarchy.covariates.subject, hierarchy.random
        varying, q = random.any(axis=(0, 2)), len(hierarchy.own)
        patterns, cell = np.unique(random[:, varying], axis=0, return_inverse=True)
        mixing = patterns.reshape(-1, q)
        if len(mixing) != q or np.linalg.matrix_rank(mixing) < q:
            mixing, cell = np.eye(q), np.zeros_like(subject)
        slot = pd.Series(subject).groupby([subject, cell]).cumcount().to_numpy()
        units = np.full((subject.max() + 1, cell.max() + 1, slot.max() + 1), len(subject))
        units[subject, cell, slot] = np.arange(len(subject))
        n, n_cells, _ = units.shape

        padded = np.concatenate([hierarchy.fixed, 0 * hierarchy.fixed[:1]])
        fixed = padded[units].reshape(n, n_cells, -1, padded.shape[-1])
        random = fixed[..., hierarchy.own]
        basis = random @ np.stack(np.split(np.linalg.inv(mixing), n_cells, axis=1))
        basis[np.abs(basis) < 1e-10] = 0
        mean = np.linalg.pinv(basis, rtol=1e-8) @ fixed
        absorbed = np.abs(fixed - basis @ mean).max(axis=(0, 1, 2)) < 1e-8
        mean = (mean * absorbed).reshape(n, q, -1)
        slots = np.ravel_multi_index((subject, cell, slot), units.shape)
        return cls(units, slots, fixed, random, basis, fixed * ~absorbed, mean, mixing, absorbed)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Participants, cells for each, and coordinates in each."""
        return len(self.units), self.units.shape[1], self.basis.shape[-1]

    def centres(self, beta: Floats) -> Floats:
        """W·β, as … × participant × (cell, coordinate)."""
        return _apply(self.mean, beta)

    def offsets(self, beta: Floats) -> Floats:
        """D·β, as … × participant × cell × row."""
        return _apply(self.direct, beta)

    def rows(self, y: Floats, beta: Floats) -> Floats:
        """z, from … × participant × (cell, coordinate)."""
        return np.matvec(self.basis, y.reshape(*y.shape[:-2], *self.shape)) + self.offsets(beta)

    def by_unit(self, rows: Floats) -> Floats:
        """… × unit × parameter."""
        return rows.reshape(*rows.shape[:-3], self.units.size, -1)[..., self.slots, :]


def _apply(matrices: Floats, beta: Floats) -> Floats:
    flat = beta @ matrices.reshape(-1, matrices.shape[-1]).T
    return flat.reshape(*beta.shape[:-1], *matrices.shape[:-1])
