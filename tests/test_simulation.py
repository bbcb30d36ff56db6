import numpy as np
import pandas as pd
import pytest

import humanbandit as hb

MODEL = hb.DeltaRule(hb.Task(["a", "b"]))
RANDOM = {"alpha": 0.5, "beta": 0}


def test_rewards_have_each_arms_mean_and_noise_matched_by_label():
    bandit = hb.GaussianBandit(pd.DataFrame({"b": [10], "a": [-3]}), noise_sd={"b": 2, "a": 0})
    rewards = hb.simulate(MODEL, bandit, RANDOM, trials=8000, seed=0).groupby("choice")["reward"]
    assert rewards.mean().tolist() == pytest.approx([-3, 10], abs=0.1)
    assert rewards.std().tolist() == pytest.approx([0, 2], abs=0.1)


@pytest.mark.parametrize("n_landscapes", [4, 1000])
def test_landscapes_are_dealt_without_repeats(n_landscapes):
    bandit = hb.GaussianBandit(np.arange(n_landscapes).repeat(2).reshape(-1, 2), noise_sd=0)
    trials = hb.simulate(MODEL, bandit, RANDOM, subjects=20, blocks=4, trials=3, seed=0)
    assert trials["reward"].tolist() == trials["landscape"].tolist()
    assert (trials.groupby("subject")["landscape"].nunique() == 4).all()
    assert trials.groupby("subject")["landscape"].first().nunique() > 1


def test_the_seed_decides_the_trials():
    first, again, other = (
        hb.simulate(MODEL, hb.GaussianBandit([0, 1]), RANDOM, trials=20, seed=s) for s in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_each_row_of_a_table_plays_with_its_own_parameters():
    index = pd.MultiIndex.from_product([["07"], ["lost", "keen"]], names=["subject", "mood"])
    params = pd.DataFrame({"alpha": 0.5, "beta": [0, 20]}, index)
    trials = hb.simulate(MODEL, hb.GaussianBandit([-1, 1], 0), params, blocks=9, trials=50, seed=0)
    best = (trials["choice"] == "b").groupby(trials["mood"]).mean()
    assert best.to_dict() == pytest.approx({"keen": 0.99, "lost": 0.5}, abs=0.06)
    assert MODEL.log_likelihood(trials, params).notna().all()


@pytest.mark.parametrize(
    ("means", "design", "message"),
    [
        ([1, 2, 3], {}, "has 3 numbers, but the task has 2 arms"),
        (pd.DataFrame([[1, 2]]), {}, "not one of the arms a, b"),
        ([1, np.nan], {}, "finite mean"),
        ([1, 2], {"blocks": 0}, "blocks is 0"),
        ([1, 2], {"subjects": 10**9}, "at most 20,000,000"),
    ],
)
def test_bad_designs_are_refused(means, design, message):
    with pytest.raises(hb.InputError, match=message):
        hb.simulate(MODEL, hb.GaussianBandit(means), RANDOM, trials=5, **design)


def test_the_model_comes_first():
    with pytest.raises(hb.InputError, match="first argument is the model"):
        hb.simulate(hb.DeltaRule, hb.GaussianBandit([0, 1]), RANDOM, trials=5)


def test_a_horizon_condition_is_announced_to_the_player():
    model = hb.SoftmaxUCL(hb.Task(["a", "b"], noise_sd=1), free=["c"])
    theta = {"mu0": 0, "var0": 4, "gamma": 1, "c": 10}

    def play(horizon):
        index = pd.MultiIndex.from_tuples([("s", horizon)], names=["subject", "horizon"])
        params = pd.DataFrame(theta, index)
        return hb.simulate(model, hb.GaussianBandit([0, 3]), params, blocks=50, trials=5, seed=0)

    assert (play(500)["choice"] == "a").sum() > (play(5)["choice"] == "a").sum()
    with pytest.raises(hb.InputError, match="horizon 4, but blocks have 5 trials"):
        play(4)
