"""What must hold for every model."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import oracle
import pandas as pd
import pytest
from cases import CASES, awkward_trials
from numpy.testing import assert_allclose
from scipy import stats

import humanbandit as hb
from humanbandit.fitting.space import Space
from humanbandit.models.catalog import MODELS


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="module")
def trials(case):
    return case.simulate(subjects=3, blocks=30, trials=12)


@pytest.fixture(scope="module")
def fit(case, trials):
    return hb.fit_mle(case.model(), trials, n_jobs=1)


def test_every_built_in_model_has_a_case():
    unfittable = {hb.UCL, hb.UCB1, hb.ThompsonSampling}  # see test_policies.py
    assert set(MODELS.values()) - unfittable == {type(x.model()) for x in CASES.values()} - {
        hb.Model
    }


@pytest.mark.parametrize("seed", range(3))
def test_trials_agree_with_the_oracle(case, seed):
    model = case.model()
    trials = awkward_trials(model.task.labels, seed)
    before = trials.copy()
    expected, probabilities, values = oracle.run(
        case.oracle, model.task, trials, case.theta | case.held
    )
    assert_allclose(model.log_likelihood(trials, case.theta), expected, rtol=0, atol=1e-8)
    assert_allclose(model.probabilities(trials, case.theta), probabilities, rtol=0, atol=1e-8)

    regressors = model.regressors(trials, case.theta)
    assert_allclose(regressors["entropy"], stats.entropy(probabilities, axis=1), atol=1e-8)
    for index, row in trials.dropna(subset="choice").iterrows():
        value, found = values.loc[index], regressors.loc[index]
        other = value[[arm for arm in row["offered"] if arm != row["choice"]]].max()
        assert_allclose(
            found[["value", "other_value", "prediction_error"]].astype(float),
            [value[row["choice"]], other, row["reward"] - value[row["choice"]]],
            atol=1e-8,
        )
    pd.testing.assert_frame_equal(trials, before)


def test_scores_agree_with_finite_differences(case):
    model, step = case.model(), 1e-5
    trials = awkward_trials(model.task.labels, 0)
    score = model.score(trials, case.theta)
    for name, value in case.theta.items():
        up, down = (
            model.log_likelihood(trials, case.theta | {name: value + change})
            for change in (step, -step)
        )
        assert_allclose(score[name], (up - down) / (2 * step), rtol=1e-6, atol=1e-7)


def test_simulated_choices_follow_the_probabilities(case):
    model, trials = case.model(), case.simulate(subjects=40, blocks=20, trials=12)

    def misfit(theta):
        """How far, in standard errors, counts stray within bands of predicted probability."""
        predicted = model.probabilities(trials, theta)
        chosen = trials["choice"].to_numpy()[:, None] == predicted.columns.to_numpy()
        p = predicted.to_numpy().ravel()
        band = np.digitize(p, np.quantile(p, [0.2, 0.4, 0.6, 0.8]))
        excess, variance = (np.bincount(band, x) for x in (chosen.ravel() - p, p * (1 - p)))
        return np.abs(excess / np.sqrt(variance + 1)).max()

    noise = ("gamma", "eta", "tau", "beta", "w1", "beta_c", "bias_5", "epsilon")
    name = next(x for x in noise if x in case.theta)
    assert misfit(case.theta) < 3.5
    assert misfit(case.theta | {name: 1.5 * case.theta[name]}) > 5


def assert_same_fit(fit, other, rescale=lambda name, values: values):
    assert_allclose(other.stats["log_likelihood"], fit.stats["log_likelihood"], atol=1e-5)
    ours, theirs = (x.summary().set_index("parameter") for x in (fit, other))
    assert ours["identified"].tolist() == theirs["identified"].tolist()
    for name in fit.params:
        expected = rescale(name, ours.loc[name, ["estimate", "lower", "upper"]].to_numpy())
        width = expected[:, [2]] - expected[:, [1]]
        found = theirs.loc[name, ["estimate", "lower", "upper"]].to_numpy()
        assert_allclose(found / width, expected / width, atol=0.01, err_msg=name)


@pytest.mark.parametrize(("scale", "offset"), [(0.001, 0), (250, -10_000)])
def test_fit_ignores_the_rewards_unit_and_offset(case, trials, fit, scale, offset):
    offset *= "beta_loss" not in case.theta  # which needs to know what a loss is
    moved = trials.assign(reward=scale * trials["reward"] + offset)
    powers = dict.fromkeys(["mu0", "centre", "noise_sd", "diffusion", "tau"], 1) | {"var0": 2}
    powers |= dict.fromkeys(["gamma", "eta", "w1", "w2", "beta_loss"], -1)
    powers |= {"beta": -("tau" not in case.theta), "epsilon": -("delta" in case.theta)}

    def rescale(name, values):
        return values * scale ** powers.get(name, 0) + offset * (name in ("mu0", "centre"))

    assert_same_fit(fit, hb.fit_mle(case.model(scale, offset), moved), rescale)


def test_fit_ignores_the_arms_labels(case, trials, fit):
    names = dict(zip(case.arms.index, "fbdeac", strict=False))
    other = hb.fit_mle(case.model(names=names), trials.assign(choice=trials["choice"].map(names)))
    if "bias_5" in case.theta:  # now measured from that arm
        assert_allclose(other.params["bias_f"], -fit.params["bias_5"], atol=1e-3)
    else:
        assert_same_fit(fit, other)


def test_fit_ignores_the_order_of_rows(case, trials, fit):
    shuffled = hb.fit_mle(case.model(), trials.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(shuffled.summary(), fit.summary(), check_exact=True)


def test_fit_ignores_the_other_participants(case, trials, fit):
    alone = hb.fit_mle(case.model(), trials.query("subject == '2'")).summary()
    among = fit.summary().query("subject == '2'").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone, among, check_exact=True)


def test_fit_ignores_n_jobs(case, trials, fit, monkeypatch):
    monkeypatch.setattr("humanbandit.fitting.mle._WORTH_A_THREAD", 1)
    threaded = hb.fit_mle(case.model(), trials, n_jobs=3)
    pd.testing.assert_frame_equal(threaded.summary(), fit.summary(), check_exact=True)


def test_fit_beats_the_truth(case, trials, fit):
    truth = case.model().log_likelihood(trials, case.theta).groupby(trials["subject"]).sum()
    assert (fit.stats["log_likelihood"] > truth).all()
    assert fit.stats["converged"].all()


def test_values_are_finite_throughout_the_bounds(case):
    model = case.model()
    one = awkward_trials(model.task.labels, 1).query("subject == '7'")
    bounds = Space.of(model, np.array([[one["reward"].min(), one["reward"].max()]])).bounds[:, 0]
    levels = [
        [*ends, case.theta[name]]
        for name, ends in zip(model.parameter_names, bounds.T, strict=True)
    ]
    corners = pd.DataFrame(itertools.product(*levels), columns=model.parameter_names)
    theta = corners.sample(min(len(corners), 500), random_state=0)
    if "lam" in theta:
        theta = pd.concat([theta, theta.assign(lam=0), theta.assign(lam=np.inf)], ignore_index=True)
    trials = one.drop(columns="subject").merge(pd.Series(theta.index, name="subject"), "cross")
    scored = trials["choice"].notna() & trials["scored"] & ~trials["forced"]
    assert np.isfinite(model.log_likelihood(trials, theta)[scored]).all()
    assert np.isfinite(model.score(trials, theta)[scored]).all(axis=None)
    assert_allclose(model.probabilities(trials, theta).sum(axis=1), 1)
    beliefs = model.regressors(trials, theta)[["value", "bonus", "entropy"]]
    if case.oracle in (oracle.biased, oracle.win_stay, oracle.exp3):
        assert beliefs.pop("value").isna().all()
    assert np.isfinite(beliefs[scored]).all(axis=None)


def test_a_saved_fit_makes_the_same_model(case, trials, fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = hb.load(tmp_path / "fit.nc")
    model = case.model() if type(fit.model) is hb.Model else loaded.model
    total = model.log_likelihood(loaded.trials, loaded.params).sum()
    assert total == pytest.approx(fit.stats["log_likelihood"].sum())


def test_checks_and_plots_take_it(case, trials, fit):
    check = hb.posterior_predictive(fit, trials, draws=20)
    assert np.isfinite(check.table["observed"]).any()
    assert fit.plot_beliefs("1").size
    plt.close("all")


def test_the_hierarchical_fit_converges(case, trials):
    post = hb.fit_hierarchical(case.model(), trials[trials["block"] <= 10])
    assert post.converged
    assert np.isfinite(case.model().log_likelihood(trials, post.params)).all()
