"""The hierarchical delta rule on hBayesDM's bandit2arm example against CmdStan, with its priors.

Install cmdstan from conda-forge, activate that environment so that CMDSTAN is set, and run

taskset -c 0 python -m uv run benchmarks/against_stan.py
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from common import seconds

import humanbandit as hb

SEEDS = range(1, 6)
NAMES = ["group_mean.1", "group_mean.2", "group_sd.1", "group_sd.2"]

trials = hb.datasets.load("hbayesdm/bandit2arm").trials
model = hb.DeltaRule(hb.Task([1, 2]), bounds={"beta": (0, 5)})
priors = dict.fromkeys(["alpha", "beta"], hb.Prior(mean=(0, 1), sd=0.2, link="probit"))


def with_humanbandit(seed: int) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    posterior = hb.fit_hierarchical(model, trials, priors=priors, seed=seed).idata.posterior
    return time.perf_counter() - start, np.dstack([posterior["group_mean"], posterior["group_sd"]])


def with_stan(seed: int) -> tuple[float, np.ndarray]:
    threads = len(os.sched_getaffinity(0))
    words = f"./delta_rule sample num_chains=4 data file=data.json random seed={seed}"
    words += (
        f" output file=draws.csv num_threads={threads}" if threads > 1 else " output file=draws.csv"
    )
    taken = seconds(
        lambda: subprocess.run(words.split(), cwd=folder, check=True, capture_output=True)
    )
    files = sorted(folder.glob("draws_*.csv"))
    return taken, np.stack([pd.read_csv(file, comment="#")[NAMES] for file in files])


with tempfile.TemporaryDirectory() as name:
    folder, shape = Path(name), (trials["subject"].nunique(), -1)
    shutil.copy(Path(__file__).parent / "stan/delta_rule.stan", folder)
    flags = ["STANCFLAGS=--O1", "STAN_CPP_OPTIMS=true", "STAN_NO_RANGE_CHECKS=true"]
    flags += ["STAN_THREADS=true"] * (len(os.sched_getaffinity(0)) > 1)
    build = ["make", "-C", os.environ["CMDSTAN"], *flags, folder / "delta_rule"]
    subprocess.run(build, check=True, capture_output=True)
    chose_second = (trials["choice"] - 1).to_numpy().reshape(shape)
    data = dict(zip(["participants", "trials"], chose_second.shape, strict=True))
    data["chose_second"] = chose_second.tolist()
    data["reward"] = trials["reward"].to_numpy().reshape(shape).tolist()
    (folder / "data.json").write_text(json.dumps(data))

    with_humanbandit(0)  # compiles
    runs = [[run(seed) for run in (with_humanbandit, with_stan)] for seed in SEEDS]

rates = []
for name, results in zip(["humanbandit", "CmdStan"], zip(*runs, strict=True), strict=True):
    times, draws = zip(*results, strict=True)
    ess = np.mean([array_stats.ess(x, chain_axis=0, draw_axis=1).min() for x in draws])
    rates.append(ess / np.mean(times))
    print(f"{name}: {np.mean(times):.2f} s, smallest group ESS {ess:.0f}, {rates[-1]:.0f} a second")
    print("  means and sds:", np.mean(draws, axis=(0, 1, 2)).round(3))
print(f"Ratio of ESS a second: {rates[0] / rates[1]:.1f}")
