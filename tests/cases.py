"""The models that the contract runs over, and awkward trials to run them on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import oracle
import pandas as pd

import humanbandit as hb

EXTRAS = {"lapse": 0.1, "stickiness": 0.6, "distance_cost": 0.3}
LABELLED, PLACED = pd.DataFrame(index=[3, 5, 8]), hb.grid(3, 2)


def reset_values(state, p):
    for arm in range(len(state.value)):
        state.value[arm] = p.v0


def learn_and_forget(state, p, trial, arm, reward):
    for other in range(len(state.value)):
        if other != arm:
            state.value[other] = p.v0 + p.retention * (state.value[other] - p.v0)
    state.value[arm] += p.alpha * (reward - state.value[arm])


FORGETFUL = hb.Learner(
    parameters=[
        hb.Parameter("alpha", "learning rate", (0, 1), 0.3, transform="logit"),
        hb.Parameter("retention", "share kept", (0, 1), 0.8, transform="logit"),
        hb.Parameter("v0", "resting value", (-3, 3), 0, unit="reward"),
    ],
    reset=reset_values,
    learn=learn_and_forget,
)


@dataclass(frozen=True)
class Case:
    """`build(task, zero)` makes the model, given the reward that stands for 0."""

    build: Callable
    oracle: Callable
    arms: pd.DataFrame
    theta: dict
    held: dict = field(default_factory=dict)

    def model(self, scale=1.0, offset=0.0, arms=None):
        return self.build(hb.Task(self.arms if arms is None else arms, 2 * scale), offset)

    def simulate(self, seed=0, **design):
        means = np.random.default_rng(5).normal(3, 4, (12, len(self.arms)))
        return hb.simulate(
            self.model(), hb.GaussianBandit(means, 2), self.theta, seed=seed, **design
        )


UCL = {"mu0": 2.0, "var0": 12.0, "gamma": 0.25}
DELTA = {"alpha": 0.4, "beta": 0.5}
CASES = {
    "independent UCL": Case(lambda task, _: hb.SoftmaxUCL(task), oracle.ucl, LABELLED, UCL),
    "correlated UCL": Case(
        lambda task, _: hb.SoftmaxUCL(task), oracle.ucl, PLACED, UCL | {"lam": 1.5}
    ),
    "UCL with everything": Case(
        lambda task, _: hb.SoftmaxUCL(task, free=["c", "noise_sd"], extras=list(EXTRAS)),
        oracle.ucl,
        PLACED,
        UCL | {"lam": 1.5, "c": 0.7, "noise_sd": 1.5} | EXTRAS,
    ),
    "delta rule": Case(hb.DeltaRule, oracle.delta, LABELLED, DELTA, {"v0": 0}),
    "a user's own": Case(
        lambda task, zero: hb.Model(task, FORGETFUL, hb.SOFTMAX, fixed={"v0": zero}),
        oracle.delta,
        LABELLED,
        DELTA | {"retention": 0.7},
        {"v0": 0},
    ),
}


def awkward_trials(labels, seed):
    """Shuffled, ragged blocks with every kind of trial, some far longer than there are arms."""
    rng, rows = np.random.default_rng(seed), []
    for subject, lengths in {"007": [1, 2, 9], "7": [25, 9]}.items():
        for block, length in enumerate(lengths):
            horizon, choice = length + rng.integers(2) * 3, labels[0]
            for trial in range(length):
                choice = choice if rng.random() < 0.4 else rng.choice(labels)
                offered = tuple(x for x in labels if x == choice or rng.random() < 0.7)
                rows.append(
                    {
                        "subject": subject,
                        "block": block,
                        "trial": trial,
                        "choice": None if rng.random() < 0.1 else choice,
                        "reward": np.nan if rng.random() < 0.1 else rng.normal(3, 4),
                        "forced": rng.random() < 0.1,
                        "scored": rng.random() > 0.1,
                        "horizon": horizon,
                        "offered": offered,
                    }
                )
    return pd.DataFrame(rows).sample(frac=1, random_state=seed)
