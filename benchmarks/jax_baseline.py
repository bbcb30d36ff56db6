"""Softmax-UCL's likelihood in JAX, in several forms, for equal blocks with every trial scored.

Each form takes the search coordinates (mu0, ln var0, ln gamma, ln lam) and one participant's
choices and rewards as blocks × trials, and returns the log-likelihood.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from scipy.special import ndtri

jax.config.update("jax_enable_x64", True)

Array = Any


def score_block(mean: Array, variance: Array, gamma: Array, choice: Array) -> Array:
    """Score a block from the beliefs before its trials 2 to T. Trial 1 is uniform."""
    t = np.arange(2, len(choice) + 1)[:, None]
    quantile = ndtri(1 - 1 / (math.sqrt(2 * math.pi * math.e) * t))
    logits = gamma * np.log(t) * (mean + jnp.sqrt(variance) * quantile)
    chosen = jnp.take_along_axis(logits, choice[1:, None], axis=1)
    return chosen.sum() - jax.nn.logsumexp(logits, axis=1).sum() - math.log(mean.shape[1])


def _by_cholesky(
    prior: Array, noise: float, mu0: Array, seen: Array, reward: Array, invert: bool, product: bool
) -> tuple[Array, Array]:
    """One Cholesky factor gives the beliefs after every prefix of a block."""
    rows, eye = prior[seen], np.eye(len(seen))
    factor = jnp.linalg.cholesky(rows[:, seen] + noise * eye)
    right = jnp.column_stack([rows, reward - mu0])
    if invert:
        solved = solve_triangular(factor, eye, lower=True) @ right
    else:
        solved = solve_triangular(factor, right, lower=True)
    vectors, errors = solved[:, :-1], solved[:, -1:]
    running = partial(jnp.matmul, np.tri(len(seen))) if product else partial(jnp.cumsum, axis=0)
    return mu0 + running(vectors * errors), jnp.diag(prior) - running(vectors**2)


def _by_scan(prior: Array, noise: float, mu0: Array, seen: Array, reward: Array) -> Array:
    """Sequential updates that keep one vector for each observation."""

    def step(carry: Array, observation: Array) -> Array:
        (vectors, mean, variance), (k, arm, r, row) = carry, observation
        c = row - vectors[:, arm] @ vectors
        s = c[arm] + noise
        mean, variance = mean + c * (r - mean[arm]) / s, variance - c * c / s
        return (vectors.at[k].set(c / jnp.sqrt(s)), mean, variance), (mean, variance)

    start = jnp.zeros((len(seen), len(prior))), jnp.full(len(prior), mu0), jnp.diag(prior)
    return jax.lax.scan(step, start, (jnp.arange(len(seen)), seen, reward, prior[seen]))[1]


def forms(distance: Array, noise_sd: float) -> dict[str, Callable[..., Array]]:
    """The log-likelihood of one participant, by the name of its form."""

    def likelihood(beliefs: Any, x: Array, choices: Array, rewards: Array) -> Array:
        mu0, (var0, gamma, lam) = x[0], jnp.exp(x[1:])
        prior = var0 * jnp.exp(-distance / lam)

        def block(choice: Array, reward: Array) -> Array:
            return score_block(
                *beliefs(prior, noise_sd**2, mu0, choice[:-1], reward[:-1]), gamma, choice
            )

        return jax.vmap(block)(choices, rewards).sum()

    beliefs = {
        "Cholesky, solve, cumsum": partial(_by_cholesky, invert=False, product=False),
        "Cholesky, solve, product": partial(_by_cholesky, invert=False, product=True),
        "Cholesky, inverse, cumsum": partial(_by_cholesky, invert=True, product=False),
        "Cholesky, inverse, product": partial(_by_cholesky, invert=True, product=True),
        "scan": _by_scan,
    }
    return {name: partial(likelihood, form) for name, form in beliefs.items()}
