"""The models that the contract runs over, and awkward trials to run them on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import oracle
import pandas as pd
from scipy.linalg import circulant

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
    reward_range: tuple | None = None
    matrices: dict = field(default_factory=dict)

    def model(self, scale=1.0, offset=0.0, names=None):
        """`names` gives the arms other labels, and they are then put in that order."""
        names = names or {}
        ends = self.reward_range and [scale * end + offset for end in self.reward_range]
        matrices = {k: x.rename(index=names, columns=names) for k, x in self.matrices.items()}
        arms = self.arms.rename(index=names).sort_index()
        return self.build(hb.Task(arms, 2 * scale, ends, **matrices), offset)

    def simulate(self, seed=0, **design):
        means = np.random.default_rng(5).normal(3, 4, (12, len(self.arms)))
        return hb.simulate(
            self.model(), hb.GaussianBandit(means, 2), self.theta, seed=seed, **design
        )


UCL = {"mu0": 2.0, "var0": 12.0, "gamma": 0.25}
DELTA = {"alpha": 0.4, "beta": 0.5}
UCB, HABITS = {"beta": 0.3, "tau": 2.0}, {"alpha_c": 0.4, "beta_c": 1.5}
RANGE, WIDE = (-7, 13), {"mu0": 3, "var0": 400}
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
    "constant noise on a ring": Case(
        lambda task, _: hb.SoftmaxUCL(task, cooling="constant", extras=["distance_cost"]),
        oracle.ucl,
        pd.DataFrame(index=range(5)),
        {"mu0": 2.0, "var0": 12.0, "eta": 0.4, "lam": 1.5, "distance_cost": 0.3},
        matrices={"distance": pd.DataFrame(circulant([0, 1, 2, 2, 1]))},
    ),
    "GP-UCB": Case(
        lambda task, _: hb.GPUCB(task),
        oracle.ucb,
        PLACED,
        UCB | {"lam": 0.8},
        WIDE | {"smoothness": np.inf},
        RANGE,
    ),
    "mean tracker": Case(
        lambda task, _: hb.MeanTracker(task),
        oracle.ucb,
        LABELLED,
        UCB | {"noise_sd": 9},
        WIDE,
        RANGE,
    ),
    "Kalman filter": Case(
        lambda task, zero: hb.RestlessKalman(task, free=["phi"], fixed={"mu0": zero}),
        oracle.kalman,
        LABELLED,
        {"var0": 12.0, "decay": 0.8, "centre": 3, "diffusion": 2, "beta": 0.6, "phi": 0.7},
        {"mu0": 0},
    ),
    "probit": Case(
        lambda task, _: hb.Probit(task, strategy="full"),
        oracle.probit,
        LABELLED[:2],
        {"w1": 0.15, "w2": 0.3, "w3": 0.4, "mu0": 2.0, "var0": 12.0},
    ),
    "delta rule with two rates, forgetting and habits": Case(
        lambda task, zero: hb.DeltaRule(
            task, zero, free=["alpha_negative", "forgetting"], extras=["choice_kernel"]
        ),
        oracle.delta,
        LABELLED,
        DELTA | {"alpha_negative": 0.15, "forgetting": 0.2} | HABITS,
        {"v0": 0},
    ),
    "gains and losses": Case(
        lambda task, _: hb.DeltaRule(task, fictive=True, free=["alpha_loss", "beta_loss"]),
        oracle.gains_and_losses,
        LABELLED,
        DELTA | {"alpha_loss": 0.6, "beta_loss": 1.2},
    ),
    "choice kernel": Case(lambda task, _: hb.ChoiceKernel(task), oracle.biased, LABELLED, HABITS),
    "biased random": Case(
        lambda task, _: hb.BiasedRandom(task),
        oracle.biased,
        LABELLED,
        {"bias_5": 1, "bias_8": -0.5},
    ),
    "win-stay lose-shift": Case(
        lambda task, _: hb.WinStayLoseShift(task),
        oracle.win_stay,
        LABELLED,
        {"epsilon": 0.3},
        {"threshold": 3},
        RANGE,
    ),
    "epsilon-greedy": Case(
        lambda task, _: hb.EpsilonGreedy(task), oracle.epsilon_greedy, LABELLED, {"epsilon": 0.3}
    ),
    "Exp3": Case(
        lambda task, _: hb.Exp3(task),
        oracle.exp3,
        LABELLED,
        {"delta": 0.3, "epsilon": 0.05},
        {"origin": 3},
        RANGE,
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
