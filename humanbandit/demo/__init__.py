"""A simulated study whose true parameters are known."""

from pathlib import Path

import pandas as pd

from humanbandit.arms import grid
from humanbandit.environments import GaussianBandit
from humanbandit.files import read_csv
from humanbandit.fitting.mle import fit_mle
from humanbandit.fitting.result import MLEFit
from humanbandit.logs.read import read_trials
from humanbandit.models.ucl import SoftmaxUCL
from humanbandit.task import Task

CHOICES = Path(__file__).with_name("simulated_choices.csv")
TRUTH = Path(__file__).with_name("simulated_truth.csv")
TASK = Task(grid(8, 8), noise_sd=4.0, reward_range=(0, 100))
LANDSCAPES = Path(__file__).with_name("simulated_landscapes.csv")


def bandit() -> GaussianBandit:
    return GaussianBandit(read_csv(LANDSCAPES).reset_index(drop=True), TASK.noise_sd)


def trials() -> pd.DataFrame:
    return read_trials(CHOICES, choice=["x", "y"], arms=TASK.arms)


def fit_demo() -> MLEFit:
    return fit_mle(SoftmaxUCL(TASK), trials())


def beside_truth(fit: MLEFit) -> str:
    truth = read_csv(TRUTH).melt("subject", var_name="parameter", value_name="true")
    table = fit.summary().merge(truth).set_index(["subject", "parameter"])
    covered = table["true"].between(table["lower"], table["upper"]).sum()
    shown = table[["true", "estimate", "lower", "upper"]].to_string(float_format="{:.3g}".format)
    return f"{shown}\n\n{covered} of these {len(table)} 95% intervals hold the true value."
