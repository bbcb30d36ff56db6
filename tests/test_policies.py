"""The algorithms that are simulated and not fitted, against plain versions of their rules."""

import math

import numpy as np
import oracle
import pandas as pd
import pytest
from cases import PLACED, awkward_trials
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

import humanbandit as hb

FLAT, TASK = {"mu0": 0, "var0": np.inf}, hb.Task(range(3), 2, (-7, 13))


def greedily(scores):
    return 1000.0 * stats.rankdata(np.round(scores, 9))


def limits(task, p, history, t, horizon):
    if p["var0"] < np.inf:
        return oracle.ucl(task, p | {"eta": 1}, history, t, horizon)[1]
    paid = [[x.reward for x in oracle.outcomes(history) if x.arm == k] for k in task.labels]
    z = stats.norm.isf(1 / (math.sqrt(2 * math.pi * math.e) * t))
    return np.array([np.mean(x) + z * 2 / len(x) ** 0.5 if x else np.inf for x in paid])


def ucb1(task, p, history, t, horizon):
    paid = [[x.reward for x in oracle.outcomes(history) if x.arm == k] for k in task.labels]
    return [np.mean(x) + 20 * (2 * math.log(t - 1) / len(x)) ** 0.5 if x else np.inf for x in paid]


@pytest.mark.parametrize(
    ("model", "theta", "scores"),
    [
        (hb.UCL(TASK), FLAT, limits),
        (hb.UCL(TASK), {"mu0": 2, "var0": 12}, limits),
        (hb.UCL(hb.Task(PLACED, 2)), {"mu0": 2, "var0": 12, "lam": 1.5}, limits),
        (hb.UCL(hb.Task(PLACED, 2)), FLAT | {"lam": 1.5}, limits),
        (hb.UCB1(TASK), {}, ucb1),
    ],
)
def test_greedy_policies_take_the_best_arm_on_offer_and_share_ties(model, theta, scores):
    trials = awkward_trials(model.task.labels, 0)
    _, expected, _ = oracle.run(
        lambda *x: (0, greedily(scores(*x))), model.task, trials.assign(scored=False), theta
    )
    assert_allclose(model.probabilities(trials, theta), expected, atol=1e-12)
    found = model.log_likelihood(trials, theta)
    scored = trials["choice"].notna() & trials["scored"] & ~trials["forced"]
    chosen = [expected.loc[k, arm] for k, arm in trials.loc[scored, "choice"].items()]
    assert_allclose(np.exp(found[scored]), chosen, atol=1e-12)
    assert found.min() == -np.inf


@pytest.mark.parametrize("theta", [FLAT, {"mu0": 2, "var0": 12}])
def test_feedback_cooling_follows_the_smallest_gap(theta):
    model = hb.SoftmaxUCL(hb.Task(range(7), 2), cooling="feedback")
    trials = hb.simulate(model, hb.GaussianBandit([0] * 7, 2), theta, blocks=3, trials=40, seed=0)

    def cooled(task, p, history, t, horizon):
        q = limits(task, p, history, t, horizon)
        gap = 0 if np.isinf(q).any() else np.diff(np.sort(q)).min()
        return 0, 2 * math.log(t) / gap * q if gap else greedily(q)

    _, expected, _ = oracle.run(cooled, model.task, trials, theta)
    assert_allclose(model.probabilities(trials, theta), expected, atol=1e-8)
    assert ((expected > 1e-6) & (expected < 0.01)).any(axis=None)


@pytest.mark.parametrize("settings", ["theorem", "tuned", "anytime"])
def test_exp3s_settings_are_those_of_the_theorems(settings):
    n, horizon, m = 3, 400, 10
    model = hb.Exp3(TASK, settings=settings)
    trials = hb.simulate(
        model, hb.BernoulliBandit([0.2, 0.5, 0.7], (-7, 13)), {}, trials=horizon, seed=0
    )
    total, delta, expected = np.zeros(n), n**0.5 / horizon**0.25, []
    for t, (arm, payoff) in enumerate(zip(trials["choice"], trials["reward"] - 3, strict=True), 1):
        if settings == "theorem":
            epsilon = delta / (2 * m * n) * (math.log(n) / horizon) ** 0.5
            expected.append(delta / n + (1 - delta) * softmax(epsilon * total))
            total[arm] += payoff / expected[-1][arm]
        else:
            step = (math.log(n) / n * (2 / horizon if settings == "tuned" else 1 / t)) ** 0.5
            expected.append(softmax(-step * total))
            total[arm] += (m - payoff) / (2 * m) / expected[-1][arm]
    assert_allclose(model.probabilities(trials, {}), expected, atol=1e-9)


def test_thompson_sampling_matches_the_chance_of_being_best():
    task = hb.Task([0, 1], 1, prior_mean={0: 1, 1: 0}, prior_var={0: 1, 1: 3})
    model, bandit = hb.ThompsonSampling(task), hb.GaussianBandit([0, 0])
    trials = hb.simulate(model, bandit, {}, blocks=20_000, trials=3, seed=0)
    exact = hb.Probit(task, strategy="thompson").probabilities(trials, {"w3": 1})[1]
    bands = (trials["choice"] - exact).groupby(pd.qcut(exact, 5, duplicates="drop"))
    assert (bands.mean().abs() < 4 * bands.sem()).all()
    with pytest.raises(hb.InputError, match="no likelihood"):
        model.log_likelihood(trials, {})


@pytest.mark.parametrize("fitter", [hb.fit_mle, hb.fit_hierarchical, hb.cross_validate])
@pytest.mark.parametrize("model", [hb.UCL(TASK), hb.SoftmaxUCL(TASK, cooling="feedback")])
def test_fitters_refuse_policies_without_noise(fitter, model):
    with pytest.raises(hb.InputError, match="Simulate it"):
        fitter(model, awkward_trials(range(3), 0))


def test_the_adversary_reacts_to_earlier_choices_only():
    model, bandit = hb.BiasedRandom(TASK), hb.Adversary(rate=0.25, payoff_range=(0, 8))
    trials = hb.simulate(
        model, bandit, {"bias_1": 0, "bias_2": 1}, blocks=2, trials=30, means=True, seed=0
    )
    for _, block in trials.groupby("block"):
        payoffs = np.full(3, 4.0)
        for _, row in block.iterrows():
            assert_allclose(row[["mean_0", "mean_1", "mean_2"]].astype(float), payoffs)
            assert row["reward"] == pytest.approx(payoffs[row["choice"]])
            payoffs = 0.75 * payoffs + 2 * (np.arange(3) != row["choice"])


def spite(payoffs, choices):
    for arm in range(len(payoffs)):
        payoffs[arm] = -5.0 if len(choices) and arm == choices[0] else 0.5


def test_a_users_adversary_is_kept_within_its_range():
    theta = {"bias_1": 0, "bias_2": 0}
    trials = hb.simulate(
        hb.BiasedRandom(TASK), hb.Adversary(spite), theta, blocks=5, trials=9, seed=0
    )
    repeats = trials["choice"] == trials.groupby("block")["choice"].transform("first")
    assert trials["reward"].tolist() == np.where(repeats & (trials["trial"] > 1), -1, 0.5).tolist()
