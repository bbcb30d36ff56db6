"""Predictive checks, against statistics worked out one trial at a time."""

import numpy as np
import pandas as pd
import pytest
from cases import CASES, awkward_trials
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import humanbandit as hb

MODEL = hb.DeltaRule(hb.Task([1, 2, 3]))
BANDIT = hb.GaussianBandit(np.random.default_rng(0).normal(0, 1, (30, 3)))
THETA = {"alpha": 0.4, "beta": 1.5}
MEANS = np.array([4.0, 1, 7, 3, 9, 2])


def slow_statistics(trials, task, choices):
    """Of `choices`, each after the real history of its block."""
    found = []
    for _, block in trials.sort_values("trial").groupby(["subject", "block"]):
        past = []
        for label, row in block.iterrows():
            if pd.isna(row["choice"]):
                continue
            choice, rewards = choices[label], pd.DataFrame(past, columns=["arm", "reward"])
            means = rewards.dropna().groupby("arm")["reward"].mean()
            values = {
                "reward": MEANS[choice],
                "regret": MEANS[list(row["offered"])].max() - MEANS[choice],
                "distinct_arms": len({*rewards["arm"], choice}),
                "best_so_far": means.get(choice) == means.max() if len(means) else np.nan,
                "switch_rate": choice != past[-1][0] if past else np.nan,
            }
            if past and pd.notna(past[-1][1]):
                values["distance"] = task.distance[choice, past[-1][0]]
            if row["scored"] and not row["forced"]:
                found.append(values | {"x": row["trial"] + 1.0})
            past.append((int(row["choice"]), row["reward"]))
    return pd.DataFrame(found).astype(float)


@pytest.mark.parametrize("seed", range(3))
def test_observed_statistics_agree_with_a_plain_loop(seed):
    model = CASES["correlated UCL"].model()
    trials = awkward_trials(model.task.labels, seed)
    fit = hb.fit_mle(model, trials, level=None)
    check = hb.posterior_predictive(fit, trials, means=hb.GaussianBandit(MEANS), draws=20)
    expected = slow_statistics(trials, model.task, trials["choice"].fillna(0).astype(int))
    overall = expected.drop(columns="x").mean()
    assert_allclose(check.summary()["observed"][overall.index], overall)
    curve = check.table.query("statistic == 'regret'").dropna(subset="x").set_index("x")
    assert_allclose(curve["observed"], expected.groupby("x")["regret"].mean())


def test_one_step_ahead_follows_the_models_probabilities():
    trials = hb.simulate(MODEL, BANDIT, THETA, subjects=4, blocks=5, trials=10, seed=0)
    trials = trials.sample(frac=1, random_state=0)
    trials[["m1", "m2", "m3"]] = BANDIT.means.table.to_numpy()[trials["landscape"]]
    fit = hb.fit_mle(MODEL, trials)
    options = {"by": "subject", "draws": 1000}
    check = hb.posterior_predictive(fit, trials, means={3: "m3", 1: "m1", 2: "m2"}, **options)
    p = MODEL.probabilities(trials, fit.params)
    expected = (p * trials[["m1", "m2", "m3"]].to_numpy()).sum(axis=1).groupby(trials["subject"])
    assert_allclose(check.summary()["predicted"][:, "reward"], expected.mean(), atol=0.012)
    assert_allclose(
        check.summary()["predicted"][:, "calibration"],
        p.max(axis=1).groupby(trials["subject"]).mean(),
        atol=0.008,
    )
    assert_frame_equal(
        hb.posterior_predictive(fit, trials, means=BANDIT, **options).table, check.table
    )


@pytest.mark.parametrize("environment", [None, BANDIT], ids=["one step ahead", "playing"])
@pytest.mark.parametrize("method", ["mle", "laplace"])
def test_bands_cover_data_from_the_fitted_model(environment, method):
    design = {"blocks": 10, "trials": 15}
    trials = hb.simulate(MODEL, BANDIT, THETA, subjects=30, **design, seed=0)
    fit = (
        hb.fit_mle(MODEL, trials)
        if method == "mle"
        else hb.fit_hierarchical(MODEL, trials, method=method)
    )
    covered = []
    for seed, theta in enumerate(np.resize(fit.draws(), (25, 30, 2))):
        params = pd.DataFrame(theta, fit.params.index, fit.params.columns)
        new = hb.simulate(MODEL, BANDIT, params, **design, seed=seed + 1)
        table = hb.posterior_predictive(
            fit, new, environment=environment, means=BANDIT, draws=60, seed=seed
        ).table
        covered += (
            table["observed"]
            .between(table["lower"], table["upper"])[table["lower"] < table["upper"]]
            .tolist()
        )
    assert np.mean(covered) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("environment", [None, BANDIT], ids=["one step ahead", "playing"])
def test_a_sticky_chooser_is_flagged_without_stickiness(environment):
    sticky = hb.DeltaRule(MODEL.task, extras=["stickiness"])
    trials = hb.simulate(
        sticky, BANDIT, THETA | {"stickiness": 1}, subjects=20, blocks=10, trials=15, seed=0
    )
    wrong, right = (
        hb.posterior_predictive(hb.fit_mle(model, trials), trials, environment=environment)
        .summary()
        .loc["switch_rate"]
        for model in (MODEL, sticky)
    )
    assert wrong["misfit"]
    assert wrong["p_value"] > 0.99
    assert not right["misfit"]


def test_own_statistics_match_the_built_in_one(ucl, two_arms, tmp_path):
    def switched(table):
        return (table["choice"] != table["previous_choice"]).where(table["previous_choice"].notna())

    fit, shuffled = hb.fit_mle(ucl, two_arms), two_arms.sample(frac=1, random_state=0)
    own = {"each": switched, "one": lambda table: switched(table).mean()}
    options = {"by": "pace", "draws": 20}
    check = hb.posterior_predictive(fit, shuffled, statistics=own, **options)
    built_in = hb.posterior_predictive(fit, statistics=["switch_rate"], trials=two_arms, **options)
    for name in own:
        assert_allclose(
            check.summary().xs(name, level=1).astype(float), built_in.summary().astype(float)
        )
    check.save(tmp_path / "check.nc")
    assert repr(hb.load(tmp_path / "check.nc")) == repr(check)


def test_the_prior_decides_a_prior_check():
    trials = hb.simulate(MODEL, BANDIT, THETA, subjects=10, blocks=5, trials=10, seed=0)
    guessing = hb.prior_predictive(MODEL, trials, priors={"beta": hb.Prior(mean=(-20, 1))})
    row, broad = (
        x.summary().loc["switch_rate"] for x in (guessing, hb.prior_predictive(MODEL, trials))
    )
    assert row["predicted"] == pytest.approx(2 / 3, abs=0.005)
    assert row["misfit"]
    assert not broad["misfit"]


def test_those_who_could_not_be_fitted_are_named(ucl, two_arms):
    trials = two_arms.assign(scored=two_arms["subject"] != "sim2")
    with pytest.warns(hb.FitWarning):
        fit = hb.fit_mle(ucl, trials)
    check = hb.posterior_predictive(fit, by="subject", draws=20)
    assert "could not be fitted: subject sim2" in repr(check)
    assert set(check.table["subject"]) == {"sim1", "sim3", "sim4"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"statistics": ["regret"]}, "not among the statistics"),
        ({"means": hb.GaussianProcessBandit()}, "does not tell"),
        ({"by": "pac"}, "no column 'pac'"),
        ({"statistics": {"two": lambda table: [1, 2]}}, "a value for each row"),
        ({"statistics": len}, "Name a statistic of your own"),
        ({"enviroment": BANDIT}, "Did you mean 'environment'"),
        ({"draws": 10**8}, "too many numbers"),
    ],
)
def test_bad_checks_are_refused(ucl, two_arms, options, message):
    with pytest.raises(hb.InputError, match=message):
        hb.posterior_predictive(hb.fit_mle(ucl, two_arms), **options)


def test_a_check_with_no_trials_to_count_has_no_plot():
    trials = hb.simulate(MODEL, BANDIT, THETA, blocks=20, trials=1, seed=0)
    check = hb.posterior_predictive(hb.fit_mle(MODEL, trials), statistics="switch_rate", draws=20)
    with pytest.raises(hb.InputError, match="No scored trial"):
        check.plot()
