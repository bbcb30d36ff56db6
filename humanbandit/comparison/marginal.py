"""Each participant's likelihood under draws of the group, with their own parameters integrated out.

The integral is by importance sampling from points around the participant's posterior. One set of
points serves every draw of the group, so the likelihood is usually evaluated just once.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logsumexp

from humanbandit.engine.loop import Floats, Integers
from humanbandit.hierarchical.hierarchy import Hierarchy, build
from humanbandit.hierarchical.priors import Prior
from humanbandit.hierarchical.result import HierarchicalFit
from humanbandit.models.kernel import Kernel
from humanbandit.models.model import Model
from humanbandit.threads import threads

_DRAWS, _POINTS = 500, 1500
_FEWER_DRAWS, _FEWER_POINTS = 200, 600  # where each draw needs the likelihood again
_CENTRES = 100


def marginal_log_likelihoods(
    fit: HierarchicalFit, model: Model, seed: int, n_jobs: int
) -> tuple[Floats, Floats]:
    """Draw × participant, and each participant's effective number of points."""
    hierarchy = _rebuilt(fit, model)
    has_shared = fit.settings["shared"] or not fit.settings["random_slopes"]
    beta, covariance = _group(fit, hierarchy)
    step = -(-len(beta) // (_FEWER_DRAWS if has_shared else _DRAWS))
    beta, covariance = beta[::step], covariance[::step]
    with np.errstate(all="ignore"):  # a draw can round to the end of its range
        z = np.clip(hierarchy.standard(fit.draws()), -12, 12)
    kernel, subject = model.kernel(hierarchy.packed.arrays), hierarchy.covariates.subject
    each = np.split(np.arange(len(subject)), np.flatnonzero(np.diff(subject)) + 1)
    integrate = partial(_integrate, hierarchy, kernel, beta, covariance, z, seed)
    with threads(n_jobs) as pool:
        found = list(pool.map(integrate, each))
    values, effective = zip(*found, strict=True)
    return np.transpose(values), np.array(effective)


def _rebuilt(fit: HierarchicalFit, model: Model) -> Hierarchy:
    names = ("formula", "reference", "shared", "random_slopes", "correlated")
    links = {k: Prior(link="probit") for k, link in fit.priors["link"].items() if link == "probit"}
    participants = fit.participants if len(fit.participants.columns) else None
    structure = {name: fit.settings[name] for name in names}
    return build(model, fit.trials, participants=participants, priors=links, **structure)


def _group(fit: HierarchicalFit, hierarchy: Hierarchy) -> tuple[Floats, Floats]:
    """β and the covariance of b for each draw, in the fitters' units."""
    posterior, first, own = fit.idata["posterior"], hierarchy.is_intercept, hierarchy.own

    def draws(name: str) -> Any:
        return np.concatenate(posterior[name].to_numpy()) if name in posterior else 0

    beta, sd = np.zeros((2, len(draws("group_mean")), len(first)))
    beta[:, first], beta[:, ~first] = draws("group_mean") - hierarchy.centre, draws("effect")
    sd[:, first], sd[:, own[~first[own]]] = draws("group_sd"), draws("slope_sd")
    q, structure, sd = len(own), hierarchy.covariance, (sd / hierarchy.units)[:, own]
    correlation = np.tile(np.eye(q), (len(beta), 1, 1))
    row, column = structure.row[q:], structure.column[q:]
    correlation[:, row, column] = correlation[:, column, row] = draws("correlation")
    return beta / hierarchy.units, correlation * sd[:, None] * sd[..., None]


@np.errstate(all="ignore")
def _integrate(
    hierarchy: Hierarchy,
    kernel: Kernel,
    beta: Floats,
    covariance: Floats,
    z: Floats,
    seed: int,
    units: Integers,
) -> tuple[Floats, float]:
    """In coordinates u for what the participant's own effects can move, z = basis·u + offset."""
    fixed = np.concatenate(hierarchy.fixed[units])
    random = fixed[:, hierarchy.own]
    vectors, sizes, _ = np.linalg.svd(random, full_matrices=False)
    basis = vectors[:, sizes > 1e-8]
    direct = fixed - basis @ basis.T @ fixed
    is_shared = np.abs(direct).max() > 1e-8
    rng = np.random.default_rng([seed, units[0]])
    n_points = _FEWER_POINTS if is_shared else _POINTS
    mean, spread = beta @ fixed.T @ basis, basis.T @ random
    prior = spread @ covariance @ spread.T
    posterior = z[:, units].reshape(len(z), -1) @ basis
    u, log_proposal = _propose(posterior, mean.mean(axis=0), prior.mean(axis=0), n_points, rng)

    def log_likelihood(offset: Floats) -> Floats:
        theta = hierarchy.natural((u @ basis.T + offset).reshape(len(u) * len(units), -1))
        by_unit = kernel.log_likelihood(np.tile(units, len(u)), theta)
        return np.fmax(by_unit.reshape(len(u), -1).sum(axis=1), -np.inf)

    offsets = (beta if is_shared else beta[:1]) @ direct.T
    log_weights = _log_normal(u, mean, prior) + np.array([*map(log_likelihood, offsets)])
    log_weights -= log_proposal
    top = log_weights.max(axis=1, keepdims=True)
    weights = np.exp(log_weights - top)
    effective = np.median(weights.sum(axis=1) ** 2 / np.vecdot(weights, weights))
    return top[:, 0] + np.log(weights.mean(axis=1)), float(effective)


def _propose(
    posterior: Floats, mean: Floats, prior: Floats, n: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Points and their log density, from a mixture of normals.

    Narrow ones on posterior draws follow ridges and second peaks. Wide ones cover the tails.
    """
    size, middle = len(mean), posterior.mean(axis=0)
    spread = np.atleast_2d(np.cov(posterior.T)) + 1e-6 * prior
    centres = np.vstack([middle, middle, mean, rng.choice(posterior, _CENTRES)])
    widths = np.array([1.2 * spread, 4 * spread, prior, *[0.3 * spread] * _CENTRES])
    counts = np.r_[0.3, 0.15, 0.05, np.full(_CENTRES, 0.5 / _CENTRES)] * n
    counts = counts.round().astype(int)
    part = np.arange(len(counts)).repeat(counts)
    noise = np.matvec(np.linalg.cholesky(widths)[part], rng.standard_normal((len(part), size)))
    u = centres[part] + noise
    return u, logsumexp(_log_normal(u, centres, widths), axis=0, b=counts[:, None] / len(u))


def _log_normal(u: Floats, mean: Floats, covariance: Floats) -> Floats:
    """Normal × point, as one matrix product."""
    u, mean, precision = u - u.mean(axis=0), mean - u.mean(axis=0), np.linalg.inv(covariance)
    pull = np.matvec(precision, mean)
    constant = np.vecdot(pull, mean) + np.linalg.slogdet(math.tau * covariance)[1]
    features = np.c_[(u[:, None] * u[..., None]).reshape(len(u), -1), u, np.ones(len(u))]
    return np.c_[precision.reshape(len(mean), -1), -2 * pull, constant] @ features.T / -2
