"""Write the simulated logs: the demo's, and the two-armed one that the manual uses."""

from pathlib import Path

import numpy as np
import pandas as pd

import humanbandit as hb
from humanbandit import demo

rng = np.random.default_rng(0)

truth = pd.DataFrame(
    {
        "mu0": [35, 45, 50, 60, 40],
        "var0": [60, 150, 30, 100, 250],
        "gamma": [0.1, 0.08, 0.2, 0.12, 0.06],
        "lam": [1.5, 2, 4, 1, 3],
    },
    index=pd.Index([f"sim{k}" for k in range(1, 6)], name="subject"),
)
covariance = 15**2 * np.exp(-demo.TASK.distance / 3)
landscapes = rng.multivariate_normal(np.full(64, 50), covariance, size=40, method="cholesky")
pd.DataFrame(landscapes).round(1).to_csv(demo.LANDSCAPES, index=False)
bandit = demo.bandit()
trials = hb.simulate(hb.SoftmaxUCL(demo.TASK), bandit, truth, blocks=10, trials=20, seed=0)
trials = trials.join(demo.TASK.arms, on="choice").round(1)
trials[["subject", "block", "trial", "x", "y", "reward", "landscape"]].to_csv(
    demo.CHOICES, index=False
)
truth.to_csv(demo.TRUTH)

model = hb.SoftmaxUCL(hb.Task(["left", "right"], noise_sd=3))
bandit = hb.GaussianBandit(rng.normal(0, 8, size=(40, 2)), noise_sd=3)
index = pd.MultiIndex.from_product([truth.index[:4], ["calm", "rushed"]], names=["subject", "pace"])
params = pd.DataFrame({"mu0": 0, "var0": 25, "gamma": [0.25, 0.1] * 4}, index)
trials = hb.simulate(model, bandit, params, blocks=10, trials=10, seed=0).round(1)
trials = trials.rename(columns={"subject": "id", "choice": "key", "reward": "points"})
trials["game"] = (trials["block"] - 1) % 10 + 1
columns = ["id", "pace", "game", "trial", "key", "points"]
trials[columns].to_csv(Path(__file__).with_name("simulated_two_arms.csv"), index=False)
