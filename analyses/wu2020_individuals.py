"""Softmax-UCL for each participant of Wu et al. 2020, in both contexts.

Needs HUMANBANDIT_DATA; see data/README.md.
"""

import os
from pathlib import Path

import humanbandit as hb

task = hb.Task(hb.grid(8, 8), noise_sd=2)  # repeated pulls of a tile have sd 2.03
trials = hb.read_trials(
    Path(os.environ["HUMANBANDIT_DATA"]) / "wu2020/choices.csv",
    subject="id",
    block=["context", "round"],
    choice=["x", "y"],
    reward="z",
    arms=task.arms,
).query("round <= 9")  # round 10 is a bonus round

fit = hb.fit_mle(hb.SoftmaxUCL(task), trials, by="context")
print(fit)
print("\nMedians by context")
print(fit.params.join(fit.stats["pseudo_r2"]).groupby("context").median().round(3))
