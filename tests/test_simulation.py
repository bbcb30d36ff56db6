import numpy as np
import pandas as pd
import pytest
from cases import CASES, awkward_trials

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
        ([1, np.nan], {}, "finite number"),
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


GUESSER = hb.DeltaRule(hb.Task(["a", "b"]), fixed={"alpha": 0.5, "beta": 0})


def test_bernoulli_arms_pay_at_their_rates():
    bandit = hb.BernoulliBandit({"b": 1, "a": 0.3}, rewards=(-1, 5))
    rewards = hb.simulate(GUESSER, bandit, {}, trials=20_000, seed=0).groupby("choice")["reward"]
    assert set(rewards.get_group("a")) == {-1, 5}
    assert rewards.mean().tolist() == pytest.approx([-1 + 6 * 0.3, 5], abs=0.1)


def test_a_table_of_payoffs_pays_its_cells():
    payoffs = np.arange(12.0).reshape(2, 3, 2)
    trials = hb.simulate(
        GUESSER, hb.PayoffTable(payoffs), {}, subjects=4, blocks=2, trials=3, seed=0
    )
    cells = trials["landscape"], trials["trial"] - 1, (trials["choice"] == "b") * 1
    assert np.array_equal(trials["reward"], payoffs[cells])
    with pytest.raises(hb.InputError, match="only 3 rows"):
        hb.simulate(GUESSER, hb.PayoffTable(payoffs[0]), {}, trials=4)


def pulling(arms, subjects):
    """A design in which every block is forced through those arms."""
    planned = hb.design(subjects=subjects, blocks=2, trials=len(arms))
    return planned.assign(forced=True, choice=arms * 2 * subjects)


@pytest.mark.parametrize(
    ("kernel", "correlation"),
    [
        ("exponential", lambda d: np.exp(-d / 4)),
        ("squared_exponential", lambda d: np.exp(-(d**2) / 32)),
    ],
)
def test_landscapes_have_their_kernels_covariance(kernel, correlation):
    model = hb.DeltaRule(hb.Task(hb.grid(10, 10)), fixed={"alpha": 0.5, "beta": 0})
    bandit = hb.GaussianProcessBandit(mean=50, variance=100, lam=4, kernel=kernel, noise_sd=0)
    trials = hb.simulate(model, bandit, {}, design=pulling([0, 1, 43], 4000), seed=0)
    rewards = trials["reward"].to_numpy().reshape(-1, 3)
    assert rewards.mean() == pytest.approx(50, abs=0.4)
    assert np.cov(rewards.T)[0] == pytest.approx(100 * correlation(np.array([0, 1, 5])), abs=5)


def test_restless_arms_are_stationary_and_start_afresh():
    bandit = hb.RestlessBandit(centre=10, decay=0.8, diffusion=3, noise_sd=0)
    trials = hb.simulate(GUESSER, bandit, {}, design=pulling(["a"] * 3, 8000), seed=0)
    rewards = trials["reward"].to_numpy().reshape(-1, 6)
    assert rewards.mean() == pytest.approx(10, abs=0.15)
    assert np.cov(rewards.T)[2] == pytest.approx(25 * np.array([0.64, 0.8, 1, 0, 0, 0]), abs=1.2)


def test_a_real_design_keeps_everything_but_the_free_choices():
    real, case = awkward_trials([3, 5, 8], 0).assign(note="kept"), CASES["independent UCL"]
    before, bandit = real.copy(), hb.GaussianBandit([100, 200, 300], 0)
    played = hb.simulate(case.model(), bandit, case.theta, design=real, seed=0)
    pd.testing.assert_frame_equal(real, before)
    same = ["subject", "block", "trial", "forced", "scored", "horizon", "offered", "note"]
    pd.testing.assert_frame_equal(played[same], real[same], check_dtype=False)
    chose, forced = real["choice"].notna(), real["forced"] & real["choice"].notna()
    assert played["choice"].notna().equals(chose)
    assert (played["choice"] == real["choice"])[forced].all()
    assert (played["choice"] != real["choice"]).any()
    assert all(arm in menu for arm, menu in played.loc[chose, ["choice", "offered"]].to_numpy())
    paid = played["choice"].map({3: 100, 5: 200, 8: 300}).where(real["reward"].notna())
    np.testing.assert_array_equal(played["reward"][chose], paid[chose])


def test_a_design_keeps_its_landscapes():
    planned = hb.design(subjects=2, blocks=2, trials=1).assign(landscape=["y", "y", "x", "y"])
    bandit = hb.GaussianBandit(pd.DataFrame({"a": [1, 2], "b": [1, 2]}, ["x", "y"]), 0)
    assert hb.simulate(GUESSER, bandit, {}, design=planned)["reward"].tolist() == [2, 2, 1, 2]
