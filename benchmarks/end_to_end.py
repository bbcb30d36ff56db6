"""Time fits of simulated studies of several shapes, through the API and the command.

python -m uv run benchmarks/end_to_end.py
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import best_times, seconds

import humanbandit as hb
from humanbandit.models.catalog import MODELS

UCL = {"mu0": 45, "var0": 100, "gamma": 0.1}
# Model, arms, parameters, participants, blocks, trials.
STUDIES = [
    ("delta", "--arms 0,1", {"alpha": 0.3, "beta": 0.1}, 20, 1, 100),
    ("delta", "--arms 0,1,2,3", {"alpha": 0.3, "beta": 0.1}, 2000, 1, 150),
    ("ucl", "--arms 0,1", UCL, 500, 30, 10),
    ("ucl", "--grid 10x10", UCL | {"lam": 3}, 30, 2, 90),
    ("ucl", "--grid 5x5", UCL | {"lam": 3}, 10, 1, 2000),
    ("ucl", "--grid 30x30", UCL | {"lam": 3}, 30, 5, 30),
]

print(f"{'':<44}{'API':>7}{'1 core':>8}{'command':>9}{'cold':>7}   seconds")
for name, option, theta, subjects, blocks, length in STUDIES:
    kind, text = option.split()
    arms = hb.grid(*map(int, text.split("x"))) if kind == "--grid" else range(text.count(",") + 1)
    model = MODELS[name](hb.Task(arms, noise_sd=4))
    bandit = hb.GaussianBandit(np.random.default_rng(0).normal(50, 10, (40, len(arms))), 4)
    trials = hb.simulate(
        model, bandit, theta, subjects=subjects, blocks=blocks, trials=length, seed=0
    )
    fit = partial(hb.fit_mle, model, trials, progress=False)
    times = best_times({"all": fit, "one": partial(fit, n_jobs=1)}, rounds=2)
    with tempfile.TemporaryDirectory() as folder:
        trials.to_csv(Path(folder) / "log.csv", index=False)
        words = f"-m humanbandit fit log.csv {option} --noise-sd 4 --model {name} -o out".split()
        words.append("--no-report")
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
        command = partial(subprocess.run, [sys.executable, *words], **options)
        cold, warm = seconds(command), seconds(command)
    label = f"{name}, {len(arms)} arms, {subjects} × {blocks} × {length}"
    print(f"{label:<44}{times['all']:7.2f}{times['one']:8.2f}{warm:9.1f}{cold:7.1f}")
