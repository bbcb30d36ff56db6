"""Fit each cell's mixture to its posterior under the group's prior, by importance sampling."""

import numpy as np

from humanbandit.engine.loop import Floats
from humanbandit.fitting.ascent import dot
from humanbandit.hierarchical.laplace import truncated_weights
from humanbandit.hierarchical.mixture import Noise, Normals, propose
from humanbandit.hierarchical.modes import Conditional

_PINS = (-2.0, -1.2, -0.4, 0.4, 1.2, 2.0)  # in sds of the prior
_SAME_PEAK = 4.0  # squared standard errors
_NEGLIGIBLE = 12.0  # nats of mass below the best peak
_EM_STEPS = 4
_BATCH_NUMBERS = 2_000_000


def on_ridges(cells: Conditional, searched: Floats, rng: np.random.Generator) -> Normals:
    """Normals on the peaks, and along the thin, curved ridges that blind sampling would miss.

    A ridge is found by pinning one coordinate at points across the prior, and climbing the rest.
    """
    n, size = cells.mean.shape
    peaks = cells.peaks(cells.nearest(searched), 0.02)
    sd = np.sqrt(np.linalg.inv(cells.precision).diagonal(axis1=1, axis2=2))
    pinned = np.eye(size, dtype=bool).repeat(len(_PINS), axis=0)[:, None]
    pins = cells.mean + np.tile(_PINS, size)[:, None, None] * sd
    ridges = cells.peaks(np.where(pinned, pins, peaks.u[peaks.leaders(peaks.height)]), 0.1, pinned)
    found = cells(np.r_[peaks.units, ridges.units], np.r_[peaks.u, ridges.u])
    np.einsum("jkk->jk", found.curvature)[len(peaks) :] += (pinned * 4 / sd**2).reshape(-1, size)
    y, curvature, height = (
        array.reshape(-1, n, *array.shape[1:]).swapaxes(0, 1)
        for array in (found.u, found.curvature, found.height)
    )
    mass = np.fmax(height - np.linalg.slogdet(curvature)[1] / 2, -1e300)
    mass -= mass.max(axis=1, keepdims=True)
    rows, left, picks = np.arange(n), mass > -_NEGLIGIBLE, []
    for _ in range(min(3 * size - 2, 12)):
        pick = np.where(left.any(axis=1), np.where(left, mass, -np.inf).argmax(1), mass.argmax(1))
        gap = y - y[rows, pick, None]
        left &= dot(gap, np.matvec(curvature[rows, pick, None], gap)) > _SAME_PEAK
        picks.append(pick)
    chosen = rows[:, None], np.column_stack(picks)
    covariance, weight = np.linalg.inv(curvature[chosen]), np.exp(mass[chosen] / 2)
    jitter = np.matvec(np.linalg.cholesky(covariance), rng.standard_normal(y[chosen].shape))
    mean = y[chosen] + 0.5 * jitter
    return Normals(weight / weight.sum(axis=1, keepdims=True), mean, covariance)


def improve(normals: Normals, cells: Conditional, points: int, rng: np.random.Generator) -> None:
    """One round of population Monte Carlo (Cappé et al. 2008), in place."""
    n, size = cells.mean.shape
    flattened = normals._replace(weight=normals.weight**0.5)  # small ones need points too
    mixture = flattened.without_prior(cells.mean, cells.precision)
    step = max(1, _BATCH_NUMBERS // (size * size * points))
    for first in range(0, n, step):
        part = slice(first, first + step)
        items, mean = np.arange(n)[part], cells.mean[part]
        noise = Noise.draw(np.ones((len(items), points)), size, rng)
        y, log_ratio = propose(mixture, items, mean, cells.precision[part], mean, noise)
        weight = truncated_weights(np.fmax(cells.log_likelihood(part, y) + log_ratio, -np.inf))
        fitted = _refit(Normals(*(array[part] for array in normals)), y, weight)
        for array, new in zip(normals, fitted, strict=True):
            array[part] = new


def _refit(old: Normals, y: Floats, weight: Floats) -> Normals:
    """Weighted EM. The old normals count as a few points each, so none collapses or is lost."""
    size = y.shape[-1]
    outer = (y[..., None] * y[..., None, :]).reshape(*weight.shape, -1)
    moments = np.concatenate([np.ones_like(weight)[..., None], y, outer], axis=-1)
    inertia = size + 1.0
    old_square = old.covariance + old.mean[..., None] * old.mean[..., None, :]
    new = old
    for _ in range(_EM_STEPS):
        precision = np.linalg.inv(new.covariance)
        pull = np.matvec(precision, new.mean)
        level = np.log(new.weight) + (np.linalg.slogdet(precision)[1] - dot(pull, new.mean)) / 2
        terms = [level[..., None], pull, -precision.reshape(*level.shape, -1) / 2]
        share = np.concatenate(terms, axis=-1) @ moments.mT  # cell × normal × point
        share = np.exp(np.maximum(share - share.max(axis=1, keepdims=True), -100))
        share *= (weight / share.sum(axis=1))[:, None]
        sums = share @ moments
        mass = sums[..., 0] + old.weight / 20
        sums *= sums[..., :1] / (np.vecdot(share, share)[..., None] + 1e-300)  # effective points
        count, total, square = np.split(sums, [1, 1 + size], axis=-1)
        mean = (total + inertia * old.mean) / (count + inertia)
        square = square.reshape(old_square.shape) + inertia * old_square
        covariance = square / (count + inertia)[..., None] - mean[..., None] * mean[..., None, :]
        new = Normals(mass / mass.sum(axis=1, keepdims=True), mean, covariance)
    return new
