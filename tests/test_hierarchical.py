"""The hierarchical posterior, against quadrature, its own prior and planted truths."""

import itertools
import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logsumexp

import humanbandit as hb
from humanbandit.hierarchical import sampler, summaries

TASK = hb.Task([1, 2])
BANDIT = hb.GaussianBandit(np.random.default_rng(0).normal(0, 1, (60, 2)))
DELTA = hb.DeltaRule(TASK)


def play(params, blocks=3, trials=15, model=DELTA):
    return hb.simulate(model, BANDIT, params, blocks=blocks, trials=trials, seed=0)


def visits(n, levels=("a", "b")):
    return pd.MultiIndex.from_product([range(n), levels], names=["subject", "visit"])


@pytest.fixture(scope="module")
def small():
    return play(pd.DataFrame({"alpha": [0.1, 0.3, 0.5, 0.7], "beta": 2.0}))


@pytest.fixture(scope="module")
def quadrature(small):
    """With beta fixed and alpha ~ expit(N(mean, sd)), mean ~ N(0, 1) and sd ~ half-N(0, 1)."""
    model, z = DELTA.constrained({"beta": 2}), np.linspace(-12, 12, 1201)
    likelihood = []
    for _, rows in small.groupby("subject"):
        log_p = np.zeros_like(z)
        for _, block in rows.groupby("block"):
            value = np.zeros((2, len(z)))
            for choice, reward in zip(block["choice"] - 1, block["reward"], strict=True):
                log_p += 2 * value[choice] - logsumexp(2 * value, axis=0)
                value[choice] += expit(z) * (reward - value[choice])
        likelihood.append(np.exp(log_p))
    mean, sd = np.meshgrid(np.linspace(-4, 4, 81), np.arange(0.025, 4, 0.05))
    density = stats.norm.pdf(z, mean[..., None], sd[..., None]) * (z[1] - z[0])
    each = density @ np.transpose(likelihood)
    joint = each.prod(axis=-1) * stats.norm.pdf(mean) * stats.halfnorm.pdf(sd) * 0.1 * 0.05
    first = density @ (likelihood[0] * expit(z)) / each[..., 0]
    means = [np.average(x, weights=joint) for x in (mean, sd, first)]
    return model, {"alpha": hb.Prior(mean=(0, 1), sd=1)}, means, np.log(joint.sum())


@pytest.mark.parametrize(("method", "tolerance"), [("mcmc", 0.025), ("laplace", 0.15)])
def test_the_posterior_agrees_with_quadrature(small, quadrature, method, tolerance):
    model, priors, means, log_evidence = quadrature
    post = hb.fit_hierarchical(model, small, priors=priors, method=method, draws=3000)
    found = [*post.summary()["mean"], post.summary("participants")["mean"][0]]
    assert_allclose(found, means, atol=tolerance)
    if method == "laplace":
        assert post.log_evidence == pytest.approx(log_evidence, abs=0.3)


@pytest.mark.parametrize("method", ["mcmc", "laplace"])
@pytest.mark.parametrize("formula", ["visit", {"alpha": "visit"}])
def test_a_flat_likelihood_returns_the_prior(method, formula):
    trials = play(pd.DataFrame({"alpha": 0.3, "beta": 1}, visits(5, ["a", "b", "c"])), 1, 3)
    model = hb.DeltaRule(TASK, fixed={"beta": 0}, free=["v0"])
    prior = hb.Prior(mean=(1, 2), sd=0.5, effect=3, slope_sd=0.8)
    priors = {"alpha": prior, "v0": prior, "correlation": 3}
    post = hb.fit_hierarchical(
        model, trials, formula=formula, correlated=True, priors=priors, method=method, draws=2000
    )
    posterior, half = post.idata.posterior, np.sqrt(2 / np.pi)
    size = 2 + posterior.sizes["slope"]
    found = [posterior[name].mean() for name in ("group_mean", "group_sd", "slope_sd")]
    found += [posterior[name].std() for name in ("group_mean", "effect", "correlation")]
    expected = [1, 0.5 * half, 0.8 * half, 2, 3, (2 * 3 + size - 1) ** -0.5]
    assert_allclose(found, expected, rtol=0.07 if method == "mcmc" else 0.3)
    if method == "laplace":
        assert post.log_evidence == pytest.approx(len(trials) * np.log(0.5), abs=1)


@pytest.fixture(scope="module")
def planted():
    """ln beta: +0.5 in patients, +0.03 for each point of anxiety, −0.4 at the second visit."""
    rng, n = np.random.default_rng(1), 120
    people = pd.DataFrame(
        {"group": ["control", "patient"] * (n // 2), "anxiety": rng.normal(40, 9, n)}
    )
    level = 0.5 * (people["group"] == "patient") + 0.03 * (people["anxiety"] - 40)
    own = rng.multivariate_normal([0, -0.4], 0.5**2 * np.array([[1, 0.7], [0.7, 1]]), n)
    beta = np.exp(level.to_numpy()[:, None] + own).ravel()
    trials = play(pd.DataFrame({"alpha": 0.35, "beta": beta}, visits(n)), 8, 20)
    return trials, people, np.corrcoef(own.T)[0, 1]


@pytest.mark.parametrize("method", ["mcmc", "laplace"])
def test_planted_effects_and_reliability_are_recovered(planted, method):
    trials, people, reliability = planted
    formula = {"beta": "group + anxiety + visit"}
    post = hb.fit_hierarchical(
        DELTA, trials, formula=formula, participants=people, shared="alpha", method=method
    )
    effects = post.effects().set_index("term")
    truth = pd.Series({"group[patient]": 0.5, "anxiety": 0.03, "visit[b]": -0.4})
    assert ((effects["lower"] < truth) & (truth < effects["upper"]) & effects["credible"]).all()
    assert effects["reference"].tolist()[::2] == ["group = control", "visit = a"]
    assert effects["as_numbers"].tolist() == ["", "anxiety", ""]
    assert_allclose(effects["baseline"], 1, rtol=0.15)
    assert_allclose(
        effects["change"], np.expm1(effects["estimate"]) * effects["baseline"], rtol=0.05
    )
    assert post.reliability()["estimate"].item() == pytest.approx(reliability, abs=0.1)
    assert post.params["alpha"].nunique() == 1
    assert post.params["alpha"].iloc[0] == pytest.approx(0.35, abs=0.02)
    assert post.idata.posterior["beta"].dims == ("chain", "draw", "subject", "visit")
    picked = post.idata.posterior["beta"].sel(subject="17", visit="b").median()
    assert picked == pytest.approx(post.params.loc[("17", "b"), "beta"])


def test_absent_effects_are_rarely_flagged():
    rng, flagged = np.random.default_rng(2), []
    for _ in range(25):
        people = pd.DataFrame({"group": ["a", "b"] * 15, "score": rng.normal(size=30)})
        beta = np.exp(rng.normal(0.3, 0.4, (30, 1)) + rng.normal(0, 0.3, (30, 2))).ravel()
        params = pd.DataFrame({"alpha": 0.3, "beta": beta}, visits(30))
        trials = hb.simulate(DELTA, BANDIT, params, blocks=4, trials=20, seed=rng.integers(99999))
        post = hb.fit_hierarchical(
            DELTA, trials, formula="group + score + visit", participants=people, method="laplace"
        )
        flagged += post.effects()["credible"].tolist()
    assert stats.binomtest(sum(flagged), len(flagged), 0.05, "greater").pvalue > 0.05


def test_a_missing_visit_and_a_silent_participant_are_kept():
    trials = play(pd.DataFrame({"alpha": 0.3, "beta": 2}, visits(6).delete(3)))
    trials["scored"] = trials["subject"] != "4"
    post = hb.fit_hierarchical(DELTA, trials, formula="visit", method="laplace")
    assert ("1", "b") not in post.params.index
    assert post.idata.posterior["beta"].sizes["unit"] == len(post.params) == 11
    assert "(subject 4, visit a)" in repr(post)
    table = az.summary(post.idata, kind="stats", round_to="none")
    assert table.loc["beta[2, a]", "mean"] == pytest.approx(post.draws()[:, 3, 1].mean())
    assert_allclose(np.median(post.draws(), axis=0), post.params)


@pytest.mark.parametrize("subjects", [1, 2])
def test_one_or_two_participants(small, subjects):
    post = hb.fit_hierarchical(DELTA, small[small["subject"].astype(int) < subjects])
    assert post.converged
    assert "mostly their priors" in repr(post)


def test_the_seed_alone_decides_the_draws(planted):
    def draws(**options):
        with pytest.warns(hb.FitWarning, match="NOT CONVERGED"):
            return hb.fit_hierarchical(DELTA, planted[0], draws=20, max_thin=1, **options).draws()

    first = draws(n_jobs=1)
    assert np.array_equal(first, draws(n_jobs=3))
    assert not np.array_equal(first, draws(seed=1))


def test_chains_run_longer_until_they_converge(small):
    post = hb.fit_hierarchical(DELTA, small, draws=151)
    assert post.converged
    assert post.settings["thin"] > 1
    assert post.idata.posterior.sizes["draw"] == 151
    names = ["group_mean", "group_sd"]
    table = az.summary(post.idata, var_names=names, round_to="none")
    assert_allclose(
        post.summary()[["r_hat", "ess_bulk"]], table[["r_hat", "ess_bulk"]].astype(float)
    )


def test_r_hat_is_arviz_s():
    draws = np.random.default_rng(0).standard_t(3, (3, 41, 6)).cumsum(axis=1).round()
    expected = [az.rhat(draws[..., k]) for k in range(6)]
    assert_allclose(summaries.r_hat(draws), expected)


@pytest.mark.parametrize("kept", [1, 900])
def test_ctrl_c_keeps_the_draws_and_is_never_convergence(small, monkeypatch, tmp_path, kept):
    record, calls = sampler.Sampler._record, itertools.count()

    def interrupting(self, rates):
        if next(calls) > kept:
            raise KeyboardInterrupt
        return record(self, rates)

    monkeypatch.setattr(sampler.Sampler, "_record", interrupting)
    with pytest.warns(hb.FitWarning, match="INTERRUPTED"):
        hb.fit_hierarchical(DELTA, small).save(tmp_path / "fit.nc")
    post = hb.load(tmp_path / "fit.nc")
    assert not post.converged
    assert "Converged" not in repr(post)
    assert post.draws().shape == (4 * kept, 4, 2)
    assert np.isfinite(post.draws()).all()


def test_diagnostics_that_are_nan_fail(small, monkeypatch):
    real = summaries.r_hat
    monkeypatch.setattr(summaries, "r_hat", lambda x: real(x) * (np.nan if x.ndim == 4 else 1))
    with pytest.warns(hb.FitWarning, match="subject 0, 1, 2, 3"):
        post = hb.fit_hierarchical(DELTA, small, max_thin=1)
    assert not post.converged
    assert not post.stats["converged"].any()


def test_pointwise_log_likelihoods_and_a_saved_fit(planted, tmp_path):
    trials = planted[0].head(1280).assign(forced=lambda t: t["trial"] == 2, email="a@example.org")
    people = planted[1].head(4).assign(name="someone")
    post = hb.fit_hierarchical(
        DELTA, trials, formula="visit + anxiety", participants=people, method="laplace", draws=20
    )
    assert "log_likelihood" not in post.idata
    post.save(tmp_path / "fit.nc")
    loaded = hb.load(tmp_path / "fit.nc")
    assert loaded.idata.identical(post.idata)
    assert (repr(loaded), loaded.settings) == (repr(post), post.settings)
    for name, table in post.tables().items():
        pd.testing.assert_frame_equal(loaded.tables()[name], table)
    assert list(loaded.participants) == ["anxiety"]
    assert "email" not in loaded.trials

    theta = pd.DataFrame(post.draws()[7], post.params.index, post.params.columns)
    expected = DELTA.log_likelihood(trials, theta)
    assert_allclose(loaded.with_log_likelihood().log_likelihood["choice"][0, 7], expected.dropna())
    by_block = loaded.with_log_likelihood("block").log_likelihood["choice"][0, 7]
    assert_allclose(by_block, expected.groupby([trials["subject"], trials["block"]]).sum())


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing\nimport humanbandit as hb\n"
        "multiprocessing.set_start_method('spawn')\n"
        "model, theta = hb.DeltaRule(hb.Task([1, 2])), {'alpha': 0.3, 'beta': 2}\n"
        "bandit = hb.GaussianBandit([0, 1])\n"
        "trials = hb.simulate(model, bandit, theta, subjects=5, trials=99, seed=0)\n"
        "print(hb.fit_hierarchical(model, trials, n_jobs=2).converged)\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True\n", "")
