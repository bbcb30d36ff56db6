"""How often do 95% intervals cover the truth, for people like those in two public studies?"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import humanbandit as hb

model = hb.SoftmaxUCL(hb.Task(hb.grid(8, 8), noise_sd=1))
bandit = hb.GaussianBandit(hb.datasets.load("wu2020").environment.means.table.loc["smooth"], 1)
path = Path(os.environ["HUMANBANDIT_DATA"]) / "wu2020/reference_ucl_fits.csv"
truth = pd.read_csv(path, index_col="id")
design = {"blocks": 9, "trials": 20}

print("Wu et al. 2020: everyone's reference fit, on smooth landscapes")
print(hb.recover(model, bandit, params=truth, repetitions=10, **design))
errors = {
    method: hb.recover(model, bandit, params=truth, method=method, **design).summary()["rmse"]
    for method in ("mle", "laplace", "mcmc")
}
print("\nRMSE on one simulated group", pd.DataFrame(errors).round(2), sep="\n")

bounds = {"mu0": (-100, 200), "var0": (0.01, 1e5), "gamma": (0.001, 10), "lam": (0.05, 100)}
on_bound = [np.isclose(truth[k], end, rtol=0.01) for k, ends in bounds.items() for end in ends]
study = hb.recover(model, bandit, params=truth[~np.any(on_bound, axis=0)], subjects=1000, **design)
print("\nCoverage, for truths off the bounds", study.summary()["coverage"], sep="\n")

model = hb.SoftmaxUCL(hb.Task([1, 2], noise_sd=10**0.5))
bandit = hb.GaussianProcessBandit(mean=0, variance=100, noise_sd=10**0.5)
fit = hb.fit_mle(model, hb.datasets.load("gershman2018/data2").trials)
truth = fit.params.drop(fit.summary().query("at_bound")["subject"])
design = {"subjects": 4000, "blocks": 20, "trials": 10}
coverage = {
    name: hb.recover(model, bandit, params=truth, **design, **options).summary()["coverage"]
    for name, options in {
        "default": {},
        "32 starts": {"starts": 32},
        "default priors": {"priors": "default"},
        "level 0.97": {"level": 0.97},
    }.items()
}
print("\nCoverage on two arms, for Gershman 2018's second study", pd.DataFrame(coverage), sep="\n")
