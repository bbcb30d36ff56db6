"""Softmax-UCL's likelihood and gradient on each awkward shape, against JAX, on one core:

taskset -c 0 python -m uv run --group benchmarks benchmarks/shapes_against_jax.py
"""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from common import best_times
from jax_baseline import forms, score_block
from shapes import SHAPES

from humanbandit.trials.pack import pack_trials

NOISE = 4.0**2


def by_counts(n_arms: int, x: Any, choices: Any, rewards: Any) -> Any:
    """Independent arms need only running sums."""
    chosen, (var0, gamma) = jax.nn.one_hot(choices[0, :-1], n_arms), jnp.exp(x[1:])
    precision = 1 / var0 + chosen.cumsum(axis=0) / NOISE
    mean = (x[0] / var0 + (chosen * rewards[0, :-1, None]).cumsum(axis=0) / NOISE) / precision
    return score_block(mean, 1 / precision, gamma, choices[0])


def by_full_update(distance: Any, x: Any, choices: Any, rewards: Any) -> Any:
    """Keeps all of Σ, which is best in a block with more trials than arms."""
    var0, gamma, lam = jnp.exp(x[1:])

    def step(belief: Any, seen: Any) -> Any:
        (mean, covariance), (arm, reward) = belief, seen
        gain = covariance[arm] / (covariance[arm, arm] + NOISE)
        mean, covariance = (
            mean + gain * (reward - mean[arm]),
            covariance - jnp.outer(gain, covariance[arm]),
        )
        return (mean, covariance), (mean, covariance.diagonal())

    start = jnp.full(len(distance), x[0]), var0 * jnp.exp(-distance / lam)
    beliefs = jax.lax.scan(step, start, (choices[0, :-1], rewards[0, :-1]))[1]
    return score_block(*beliefs, gamma, choices[0])


print(f"{'':<12}{'ms':>8}{'JAX':>9}{'ratio':>7}  its fastest form")
for name, shape in SHAPES.items():
    if shape.model_name != "ucl":
        continue
    model, theta = shape.model, shape.params.to_numpy()
    arrays, distance = pack_trials(shape.play(), model.task).arrays, model.task.distance
    jobs = {"ours": partial(model.kernel(arrays).with_gradient, np.arange(len(theta)), theta)}
    candidates = {"counts": partial(by_counts, math.prod(shape.arms))}
    if distance.size:
        candidates = forms(distance, 4.0) if shape.trials < 1000 else {}
        candidates |= (
            {"full update": partial(by_full_update, distance)} if len(distance) < 100 else {}
        )
    # JAX gets a row for each block, so that uneven participants need no padding.
    by_block = np.c_[theta[:, 0], np.log(theta[:, 1:])].repeat(np.diff(arrays.unit_blocks), axis=0)
    blocks = (x.reshape(-1, 1, shape.trials) for x in (arrays.choice, arrays.reward))
    inputs = jax.device_put((by_block, *blocks))
    if len(distance) > 100:  # there, it pays to share a participant's prior between their blocks
        inputs = (
            inputs[0][:: shape.blocks],
            *(x.reshape(len(theta), shape.blocks, -1) for x in inputs[1:]),
        )
    for form_name, form in candidates.items():
        one = jax.value_and_grad(form)
        mapped = jax.jit(lambda *rows, one=one: jax.lax.map(lambda row: one(*row), rows))
        for way, function in {"lax.map": mapped, "vmap": jax.jit(jax.vmap(one))}.items():
            np.testing.assert_allclose(
                function(*inputs)[0].sum(), jobs["ours"]()[0].sum(), rtol=1e-9
            )
            jobs[f"{form_name}, {way}"] = lambda f=function, x=inputs: jax.block_until_ready(f(*x))
    times = best_times(jobs, rounds=5)
    ours, fastest = times.pop("ours"), min(times, key=times.__getitem__)
    theirs = times[fastest]
    print(f"{name:<12}{1000 * ours:8.1f}{1000 * theirs:9.1f}{theirs / ours:7.1f}  {fastest}")
