"""Softmax-UCL on Wu et al. 2020 against JAX, on one core:

taskset -c 0 python -m uv run --group benchmarks benchmarks/against_jax.py
"""

import os
from functools import partial
from typing import Any

import jax
import numpy as np
from common import best_times, wu_spatial
from jax_baseline import forms
from scipy.optimize import minimize

import humanbandit as hb
from humanbandit.trials.pack import pack_trials

if len(os.sched_getaffinity(0)) > 1:
    raise SystemExit(__doc__)

trials, model = wu_spatial(), hb.SoftmaxUCL(hb.Task(hb.grid(8, 8), noise_sd=1))
arrays = pack_trials(trials, model.task).arrays
choices, rewards = (x.reshape(-1, 9, 20) for x in (arrays.choice, arrays.reward))
units = np.arange(len(choices))
theta = np.tile([50, 100, 0.1, 2.0], (len(units), 1))
inputs = jax.device_put((np.c_[theta[:, 0], np.log(theta[:, 1:])], choices, rewards))
ours = partial(model.kernel(arrays).with_gradient, units, theta)
value, gradient, _ = ours()

print("Likelihood and gradient for everyone")
jobs: dict[str, Any] = {"humanbandit": ours}
one_participant = {}
for name, form in forms(model.task.distance, 1.0).items():
    one = jax.value_and_grad(form)
    mapped = jax.jit(lambda *all_of, one=one: jax.lax.map(lambda x: one(*x), all_of))
    for way, function in {"lax.map": mapped, "vmap": jax.jit(jax.vmap(one))}.items():
        their_value, their_gradient = function(*inputs)
        np.testing.assert_allclose(their_value, value, rtol=1e-10)
        np.testing.assert_allclose(their_gradient[:, 1:], (gradient * theta)[:, 1:], rtol=1e-6)
        jobs[f"{name}, {way}"] = lambda f=function: jax.block_until_ready(f(*inputs))
        one_participant[f"{name}, {way}"] = form
times = best_times(jobs, rounds=30)
for name, time in sorted(times.items(), key=lambda item: item[1]):
    print(f"  {name:<38}{1000 * time:7.1f} ms {time / times['humanbandit']:6.1f}x")

fastest = one_participant[min(one_participant, key=times.__getitem__)]


@jax.jit
def loss(x: Any, choice: Any, reward: Any) -> Any:
    """The value and gradient as one array, which crosses to numpy faster than two."""
    value, gradient = jax.value_and_grad(fastest)(x * STRETCH, choice, reward)
    return -jax.numpy.concatenate([value[None], gradient * STRETCH])


# Scaling mu0 to the size of the other coordinates saves L-BFGS-B many steps.
STRETCH = np.array([25.0, 1, 1, 1])
BOUNDS = np.r_[[[-100, 200]], np.log([[0.01, 1e5], [0.001, 10], [0.05, 100]])] / STRETCH[:, None]
PLAUSIBLE = np.r_[[[0, 100]], np.log([[0.1, 1e3], [0.01, 1], [0.5, 10]])] / STRETCH[:, None]
theirs = np.empty(len(units))


def fit_with_jax() -> None:
    rng = np.random.default_rng(0)
    for unit in units:
        data = jax.device_put((choices[unit], rewards[unit]))

        def objective(x: Any, data: Any = data) -> tuple[float, Any]:
            both = np.asarray(loss(x, *data))
            return both[0], both[1:]

        climb = partial(minimize, objective, jac=True, method="L-BFGS-B", bounds=BOUNDS)
        theirs[unit] = -min(climb(start).fun for start in rng.uniform(*PLAUSIBLE.T, (8, 4)))


print("\nThe whole fit, compiled beforehand")
loss(BOUNDS[:, 0], *jax.device_put((choices[0], rewards[0])))
lead = hb.fit_mle(model, trials).stats["log_likelihood"].to_numpy()
fits = {
    "humanbandit": partial(hb.fit_mle, model, trials),
    "humanbandit without intervals": partial(hb.fit_mle, model, trials, level=None),
    "JAX, L-BFGS-B, 8 starts, no intervals": fit_with_jax,
}
times = best_times(fits, rounds=3)
for name, time in times.items():
    print(f"  {name:<38}{time:7.2f} s  {max(times.values()) / time:6.1f}x as fast")
lead = lead - theirs
print(f"  Optima over 0.1 nats better: {(lead > 0.1).sum()}; worse: {(lead < -0.1).sum()}")
