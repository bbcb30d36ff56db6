"""Where is softmax-UCL identifiable on a 10×10 grid? All the participants here are simulated.

Each plays 5 blocks of 30 trials with noise sd 2, on landscapes of mean 50, variance 100 and lam 4.
One parameter at a time moves away from a typical player. A parameter counts as recovered if it is
within 5 points (mu0) or a factor of 2 (the rest) of the truth.
"""

import numpy as np
import pandas as pd

import humanbandit as hb

TYPICAL = {"mu0": 50, "var0": 25, "gamma": 0.3, "lam": 3}
CHANGES = {
    "mu0": [0, 25, 75, 100],
    "var0": [0.04, 1, 400, 10_000],
    "gamma": [0.01, 0.05, 2, 10],
    "lam": [0.1, 0.5, 15, 100],
}

model = hb.SoftmaxUCL(hb.Task(hb.grid(10, 10), noise_sd=2, reward_range=(0, 100)))
bandit = hb.GaussianProcessBandit(mean=50, variance=100, lam=4, noise_sd=2)
players = {"typical": TYPICAL}
players |= {f"{k} = {x:g}": TYPICAL | {k: x} for k, values in CHANGES.items() for x in values}

shares = {}
for name, theta in players.items():
    table = hb.recover(model, bandit, params=theta, subjects=100, blocks=5, trials=30).table
    near = (table["estimate"] - table["true"]).abs() < 5
    similar = (table["estimate"] / table["true"]).between(0.5, 2)
    recovered = pd.Series(np.where(table["parameter"] == "mu0", near, similar))
    shares[name] = recovered.groupby(table["parameter"], sort=False).mean()
print("Share of participants recovered", pd.DataFrame(shares).T, sep="\n")

print("\nHow many blocks, for the default ranges?")
study = hb.recover(model, bandit, subjects=200, blocks=[1, 3, 10], trials=30)
print(study.summary()["rank_correlation"].unstack(sort=False).round(2))
