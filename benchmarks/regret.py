"""Time 1,000 runs of 10,000 trials of UCL on 10 arms, against numpy vectorised over the runs.

python -m uv run benchmarks/regret.py
"""

import tracemalloc
from functools import partial

import numpy as np
from common import best_times
from scipy.special import ndtri

import humanbandit as hb

RUNS, TRIALS, MEANS = 1000, 10_000, np.linspace(0, 1, 10)
QUANTILES = ndtri(1 - 1 / (np.sqrt(2 * np.pi * np.e) * np.arange(1, TRIALS + 1)))


def plain_numpy() -> float:
    """The equations on arrays of run × arm, with ties broken by a tiny jitter."""
    rng, runs, curve = np.random.default_rng(0), np.arange(RUNS), np.empty(TRIALS)
    sums, pulls = np.zeros((RUNS, len(MEANS))), np.full((RUNS, len(MEANS)), 1e-12)
    jitter = 1e-9 * rng.random(sums.shape)
    for t, quantile in enumerate(QUANTILES):
        arm = (sums / pulls + quantile / np.sqrt(pulls) + jitter).argmax(axis=1)
        sums[runs, arm] += MEANS[arm] + rng.standard_normal(RUNS)
        pulls[runs, arm] += 1
        curve[t] = (MEANS.max() - MEANS[arm]).mean()
    return float(curve.sum())


def tuned_numpy() -> float:
    """It updates only the chosen cells, reuses its buffer, and breaks no ties."""
    rng, starts = np.random.default_rng(0), np.arange(RUNS) * len(MEANS)
    mean, pulls, limits = np.zeros((3, RUNS * len(MEANS)))
    sd, gaps, curve = np.full_like(mean, np.inf), MEANS.max() - MEANS, np.empty(TRIALS)
    for t, quantile in enumerate(QUANTILES):
        np.add(np.multiply(sd, quantile, out=limits), mean, out=limits)
        arm = limits.reshape(RUNS, -1).argmax(axis=1)
        cell = starts + arm
        pulls[cell] = n = pulls[cell] + 1
        mean[cell] += (MEANS[arm] + rng.standard_normal(RUNS) - mean[cell]) / n
        sd[cell], curve[t] = 1 / np.sqrt(n), gaps[arm].mean()
    return float(curve.sum())


def with_humanbandit(n_jobs: int, runs: int = RUNS) -> float:
    player = (
        hb.UCL(hb.Task(range(len(MEANS)), 1)),
        hb.GaussianBandit(MEANS),
        {"mu0": 0, "var0": np.inf},
    )
    regret = hb.simulate_regret(*player, trials=TRIALS, blocks=runs, n_jobs=n_jobs, progress=False)
    return float(regret.curve()["mean"].iloc[-1])


jobs = {"plain numpy": plain_numpy, "tuned numpy": tuned_numpy}
jobs |= {"one core": partial(with_humanbandit, 1), "every core": partial(with_humanbandit, -1)}
times = best_times(jobs, rounds=6)
print(f"{'seconds':>19}{'× plain':>9}{'× tuned':>9}{'regret':>8}")
for name, job in jobs.items():
    plain, tuned = (times[f"{kind} numpy"] / times[name] for kind in ("plain", "tuned"))
    print(f"{name:<12}{times[name]:7.3f}{plain:9.2f}{tuned:9.2f}{job():8.1f}")
tracemalloc.start()
with_humanbandit(-1)
print(f"Peak memory {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
