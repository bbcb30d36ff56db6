import math

import numpy as np
import pandas as pd
import pytest
from cases import CASES
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import humanbandit as hb

DELTA = hb.DeltaRule(hb.Task([0, 1]))


def coin_trials(stays, switches, subject="a"):
    """With alpha = 1, the second trial of each block stays with probability expit(beta)."""
    second = [0] * stays + [1] * switches
    rows = [(k, t, [0, arm][t], 1.0 - t, not t) for k, arm in enumerate(second) for t in (0, 1)]
    columns = ["block", "trial", "choice", "reward", "forced"]
    return pd.DataFrame(rows, columns=columns).assign(subject=subject)


def coin_likelihood(beta, stays=30, switches=10):
    return stays * special.log_expit(beta) + switches * special.log_expit(-beta)


@pytest.mark.parametrize("level", [0.95, 0.5])
def test_a_binomial_fit_has_its_closed_form(level):
    fit = hb.fit_mle(DELTA, coin_trials(30, 10), fixed={"alpha": 1}, level=level)
    peak, cut = coin_likelihood(math.log(3)), stats.chi2.ppf(level, 1) / 2
    ends = [
        optimize.brentq(lambda beta: coin_likelihood(beta) - peak + cut, math.log(3), far)
        for far in (0, 9)
    ]
    row = fit.summary().iloc[0]
    assert row["estimate"] == pytest.approx(math.log(3), abs=1e-4)
    assert [row["lower"], row["upper"]] == pytest.approx(ends, abs=1e-3)
    expected = [peak, 40, 2 - 2 * peak, math.log(40) - 2 * peak, 1 + peak / (40 * math.log(2))]
    assert fit.stats.iloc[0, :5].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "prior", [stats.norm(0.5, 0.2), stats.gamma(3, scale=0.1), stats.Normal(mu=0.5, sigma=0.2)]
)
def test_a_prior_gives_the_posterior_mode(prior):
    fit = hb.fit_mle(DELTA, coin_trials(30, 10), fixed={"alpha": 1}, priors={"beta": prior})
    mode = optimize.minimize_scalar(
        lambda beta: -coin_likelihood(beta) - prior.logpdf(beta), bounds=(0, 5)
    ).x
    assert fit.params["beta"].item() == pytest.approx(mode, abs=1e-4)
    assert fit.stats["log_likelihood"].item() == pytest.approx(coin_likelihood(mode), abs=1e-3)
    assert fit.stats["log_prior"].item() == pytest.approx(prior.logpdf(mode), abs=1e-3)


def test_the_default_prior_tames_a_perfect_participant_on_any_scale():
    trials, options = coin_trials(20, 0), {"fixed": {"alpha": 1}, "priors": "default"}
    mode = optimize.minimize_scalar(
        lambda x: -coin_likelihood(math.exp(x), 20, 0) - stats.norm.logpdf(x, math.log(5), 1.5)
    ).x
    for scale in (1, 100):
        fit = hb.fit_mle(DELTA, trials.assign(reward=trials["reward"] * scale), **options)
        assert fit.params["beta"].item() * scale == pytest.approx(math.exp(mode), rel=1e-3)


def test_intervals_end_where_an_independent_profile_crosses_the_threshold():
    case = CASES["independent UCL"]
    model, trials = case.model(), case.simulate(blocks=30, trials=12)
    fit = hb.fit_mle(model, trials)
    best = fit.params.iloc[0]
    for row in fit.summary().itertuples():
        others = best.drop(row.parameter)
        for end in (row.lower, row.upper):

            def loss(values, others=others, pinned=(row.parameter, end)):
                theta = dict([*zip(others.index, values, strict=True), pinned])
                return -model.log_likelihood(trials, theta).sum()

            bounds = [(None if name == "mu0" else 1e-6, None) for name in others.index]
            found = optimize.minimize(loss, others, method="Nelder-Mead", bounds=bounds, tol=1e-3)
            assert found.fun + fit.stats["log_likelihood"].item() == pytest.approx(1.921, abs=0.02)


def test_flags():
    people = {"clear": (30, 10), "contrary": (10, 30), "perfect": (20, 0)}
    trials = pd.concat(coin_trials(*counts, name) for name, counts in people.items())
    fit = hb.fit_mle(DELTA, trials, fixed={"alpha": 1}, bounds={"beta": (0, 4)})
    summary = fit.summary()
    assert summary["estimate"].tolist()[1:] == [0, 4]
    assert summary["at_bound"].tolist() == [False, True, True]
    assert summary["identified"].tolist() == [True, True, False]
    assert fit.stats["above_chance"].tolist() == [True, False, True]
    assert "No better than chance: subject contrary." in repr(fit)
    # Only the product of alpha and beta shows in these trials.
    assert not hb.fit_mle(DELTA, coin_trials(30, 10)).summary()["identified"][1]


def test_those_who_cannot_be_fitted_are_reported_and_the_rest_go_on():
    good = coin_trials(30, 10)
    idle, flat = good.assign(subject="idle", forced=True), good.assign(subject="flat", reward=1.0)
    with pytest.warns(UserWarning, match="Not fitted") as warned:
        fit = hb.fit_mle(DELTA, pd.concat([good, idle, flat]), fixed={"alpha": 1})
    assert "(no scored choices): subject idle" in str(warned[1].message)
    assert "reward_range" in fit.stats.loc["flat", "problem"]
    assert_allclose(fit.params["beta"], [math.log(3), np.nan, np.nan], atol=1e-4)
    assert fit.stats["converged"].tolist() == [True, False, False]


def learn_nonsense(state, p, trial, arm, reward):
    state.value[arm] = math.log(-reward)


def test_a_likelihood_that_is_never_finite_is_reported():
    learner = hb.Learner(DELTA.learner.parameters, DELTA.learner.reset, learn_nonsense)
    with pytest.warns(UserWarning, match="no finite likelihood"):
        fit = hb.fit_mle(hb.Model(DELTA.task, learner, hb.SOFTMAX), coin_trials(3, 1))
    assert fit.params.isna().all(axis=None)


def test_by_fits_each_condition_apart(ucl, two_arms):
    fit = hb.fit_mle(ucl, two_arms, by="pace")
    alone = hb.fit_mle(ucl, two_arms.query("pace == 'rushed'"))
    pd.testing.assert_frame_equal(fit.params.xs("rushed", level="pace"), alone.params)
    total = ucl.log_likelihood(two_arms, fit.params).sum()
    assert total == pytest.approx(fit.stats["log_likelihood"].sum())


def test_a_model_with_nothing_free_is_just_evaluated():
    fit = hb.fit_mle(DELTA, coin_trials(30, 10), fixed={"alpha": 1, "beta": 2})
    assert fit.stats["log_likelihood"].item() == pytest.approx(coin_likelihood(2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "trial"}, "trial changes within a block"),
        ({"by": "nothing"}, "no column 'nothing'"),
        ({"level": 95}, "between 0 and 1"),
        ({"n_jobs": 0}, "n_jobs is 0"),
        ({"priors": {"bta": "default"}}, "Did you mean 'beta'"),
        ({"priors": {"beta": (0, 1)}}, "scipy.stats"),
        ({"priors": {"alpha": stats.uniform(5, 1)}}, "outside its bounds"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(hb.InputError, match=message):
        hb.fit_mle(DELTA, coin_trials(3, 1), **options)


def test_a_condition_cannot_share_a_name_with_a_result(ucl, two_arms):
    with pytest.raises(hb.InputError, match="own gamma column"):
        hb.fit_mle(ucl, two_arms.rename(columns={"pace": "gamma"}), by="gamma")
