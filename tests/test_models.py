import math

import numpy as np
import oracle
import pandas as pd
import pytest
from cases import UCL, awkward_trials
from numpy.testing import assert_allclose
from scipy.stats import norm

import humanbandit as hb

GRID = hb.Task(hb.grid(3, 2), noise_sd=2)
PAIR = hb.Task([1, 2], noise_sd=2)


def block(choices, rewards, **columns):
    numbers = {"subject": "a", "block": 1, "trial": range(len(choices))}
    return pd.DataFrame(numbers | {"choice": choices, "reward": rewards} | columns)


def test_the_upper_credible_limit_has_its_closed_form():
    trials = block([1, 1, 1, 2, 1], [5.0, 7.0, 9.0, -4.0, np.nan])
    last = hb.SoftmaxUCL(PAIR).regressors(trials, UCL).iloc[-1]
    delta2, quantile = 4 / 12, norm.ppf(1 - 1 / (math.sqrt(2 * math.pi * math.e) * 5))
    for prefix, n, mean in [("", 3, 7), ("other_", 1, -4)]:
        sd = 2 / math.sqrt(delta2 + n)
        assert last[f"{prefix}value"] == pytest.approx((delta2 * 2 + n * mean) / (delta2 + n))
        assert last[f"{prefix}uncertainty"] == pytest.approx(sd)
        assert last[f"{prefix}bonus"] == pytest.approx(sd * quantile)
    assert last["other_arm"] == 2
    assert math.isnan(last["prediction_error"])


def test_lam_zero_is_independent_arms_and_infinity_is_one_shared_mean():
    trials = awkward_trials(GRID.labels, 0)
    model, independent = hb.SoftmaxUCL(GRID), hb.SoftmaxUCL(hb.Task(GRID.labels, 2))
    assert_allclose(
        model.log_likelihood(trials, UCL | {"lam": 0}), independent.log_likelihood(trials, UCL)
    )
    shared = model.probabilities(trials.drop(columns="offered"), UCL | {"lam": math.inf})
    assert_allclose(shared, 1 / 6)


def test_noise_can_differ_by_arm_and_by_trial():
    task = hb.Task([1, 2], noise_sd={2: "sd2", 1: 0.5})
    trials = awkward_trials([1, 2], 0)
    trials["sd2"] = np.linspace(1, 5, len(trials))
    expected = oracle.run(oracle.ucl, task, trials, UCL)[0]
    assert_allclose(hb.SoftmaxUCL(task).log_likelihood(trials, UCL), expected, atol=1e-8)


@pytest.mark.parametrize(("arms", "extra"), [([0, 1], {}), (hb.grid(2, 1), {"lam": 1})])
def test_an_arm_without_noise_can_be_pulled_again(arms, extra):
    model, trials = hb.SoftmaxUCL(hb.Task(arms, 0)), block([0, 0, 1, 0, 0], [3, 3, 8, 3, 3])
    assert np.isfinite(model.score(trials, UCL | extra)).all(axis=None)
    assert model.regressors(trials, UCL | extra)["value"].iloc[-1] == pytest.approx(3)


def test_a_parameter_table_is_joined_by_subject_and_condition(ucl, two_arms):
    index = pd.MultiIndex.from_frame(two_arms[["subject", "pace"]].drop_duplicates())
    table = pd.DataFrame(UCL | {"gamma": np.linspace(0.1, 0.8, 8)}, index).iloc[::-1]
    together = ucl.log_likelihood(two_arms, table)
    for key, trials in two_arms.groupby(["subject", "pace"]):
        assert_allclose(together[trials.index], ucl.log_likelihood(trials, table.loc[key]))
    with pytest.raises(hb.InputError, match="no row for subject sim4, pace rushed"):
        ucl.log_likelihood(two_arms, table.iloc[1:])
    with pytest.raises(hb.InputError, match="a row for subject sim1, pace calm"):
        ucl.log_likelihood(two_arms.iloc[100:], table)


@pytest.mark.parametrize(
    ("theta", "message"),
    [
        (UCL | {"var0": -1}, "var0 is -1, but must be above 0"),
        (UCL | {"gamma": math.nan}, "gamma is nan"),
        (UCL | {"gama": 1}, "Did you mean 'gamma'"),
        (UCL | {"lam": 1}, "no lam on arms without coordinates"),
        (UCL | {"c": 1}, r'free=\["c"\]'),
        ({"mu0": 1}, "no value for var0, gamma"),
        (pd.DataFrame(UCL | {"gamma": -2}, index=["a"]), "gamma is -2 for subject a"),
    ],
)
def test_bad_parameters_are_named(theta, message):
    with pytest.raises(hb.InputError, match=message):
        hb.SoftmaxUCL(PAIR).log_likelihood(block([1], [1.0]), theta)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hb.Task([1]), "from 2 to 10,000 arms"),
        (lambda: hb.grid(1000, 1000), "from 2 to 10,000 arms"),
        (lambda: hb.Task([1, 2, 1.0]), "listed twice"),
        (lambda: hb.Task([1, 2], noise_sd={1: 1}), "nothing for arm 2"),
        (lambda: hb.Task([1, 2], noise_sd=-1), "noise_sd is -1"),
        (lambda: hb.Task([1, 2], reward_range=(5, 0)), "lower one first"),
        (lambda: hb.SoftmaxUCL(PAIR, bounds={"gamma": (-1, 1)}), "one of its bounds"),
        (lambda: hb.SoftmaxUCL(PAIR, extras=["laps"]), "not one of the extras"),
        (lambda: hb.SoftmaxUCL(PAIR, free=["c"], fixed={"c": 1}), "both free and fixed"),
        (lambda: hb.SoftmaxUCL(hb.Task([1, 2])).score(block([1], [1]), UCL), "Give the task a"),
    ],
)
def test_bad_tasks_and_options_are_named(make, message):
    with pytest.raises(hb.InputError, match=message):
        make()


def test_a_long_blocks_total_is_the_sum_of_its_trials():
    model, theta = hb.DeltaRule(hb.Task(range(9))), {"alpha": 0.3, "beta": 0.2}
    trials = hb.simulate(model, hb.GaussianBandit(range(9)), theta, trials=5000, seed=0)
    total = hb.fit_mle(model, trials, fixed=theta).stats["log_likelihood"].item()
    assert total == pytest.approx(model.log_likelihood(trials, theta).sum(), rel=1e-13)
