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


def with_numpy() -> float:
    """It updates only the chosen cells, reuses its buffer, and does not even break ties."""
    rng, starts = np.random.default_rng(0), np.arange(RUNS) * len(MEANS)
    mean, pulls, limits = np.zeros((3, RUNS * len(MEANS)))
    sd, gaps, curve = np.full_like(mean, np.inf), MEANS.max() - MEANS, np.empty(TRIALS)
    quantiles = ndtri(1 - 1 / (np.sqrt(2 * np.pi * np.e) * np.arange(1, TRIALS + 1)))
    for t, quantile in enumerate(quantiles):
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


jobs = {"numpy": with_numpy, "one core": partial(with_humanbandit, 1)}
jobs["every core"] = partial(with_humanbandit, -1)
times = best_times(jobs, rounds=6)
for name, job in jobs.items():
    print(
        f"{name:<12}{times[name]:6.3f} s{times['numpy'] / times[name]:6.2f}x   regret {job():.1f}"
    )
tracemalloc.start()
with_humanbandit(-1)
print(f"Peak memory {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
