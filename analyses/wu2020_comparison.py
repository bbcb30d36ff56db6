"""Which model best predicts the held-out rounds of Wu et al. (2020)?

As in the paper, each of rounds 1 to 9 is left out in turn, and first choices are not scored.
"""

import pandas as pd
from scipy.spatial.distance import cdist

import humanbandit as hb

trials = hb.datasets.load("wu2020").trials.query("scored").eval("scored = trial > 1")
arms = hb.grid(8, 8)
task = hb.Task(arms, noise_sd=1, reward_range=(0, 100))
# Participants moved with the arrow keys, so this distance counts key presses.
keyed = hb.Task(arms, 1, (0, 100), distance=cdist(arms, arms, "cityblock"))

extras = ["lapse", "stickiness", "distance_cost"]
rich = {"kernel": "exponential", "free": ["mu0", "var0"], "extras": [*extras, "choice_kernel"]}
plain, pooled = {"priors": None}, {"method": "laplace", "formula": "1 + context"}
entries = {
    "mean tracker": (hb.MeanTracker(task), {}),
    "GP-UCB, no priors": (hb.GPUCB(task), plain),
    "GP-UCB": (hb.GPUCB(task), {}),
    "softmax-UCL, no priors": (hb.SoftmaxUCL(task), plain),
    "softmax-UCL": (hb.SoftmaxUCL(task), {}),
    "UCL, extras, no priors": (hb.SoftmaxUCL(task, extras=extras), plain),
    "UCL, extras": (hb.SoftmaxUCL(task, extras=extras), {}),
    "rich GP-UCB": (hb.GPUCB(keyed, **rich), {}),
    "rich GP-UCB, pooled": (hb.GPUCB(keyed, **rich), pooled),
}
held = {k: hb.cross_validate(x, trials, by="context", **how) for k, (x, how) in entries.items()}
r2 = {k: x.groupby("context")["pseudo_r2"].agg(["mean", "median"]).stack() for k, x in held.items()}
print(pd.DataFrame(r2).T.round(4).to_string(), end="\n\n")
print(hb.compare({name: held[name] for name in ("mean tracker", "GP-UCB", "softmax-UCL")}))
print(*held["rich GP-UCB, pooled"].cautions(), sep="\n")
