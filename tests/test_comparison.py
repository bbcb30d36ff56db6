from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import humanbandit as hb
from humanbandit.cli import main
from humanbandit.comparison.marginal import marginal_log_likelihoods

TASK, BANDIT = hb.Task([1, 2]), hb.GaussianBandit([[0, 1], [1, 0], [0.3, 0.6]])
DELTA, WSLS, THETA = hb.DeltaRule(TASK), hb.WinStayLoseShift(TASK), {"alpha": 0.3, "beta": 2.5}


@pytest.fixture(scope="module")
def trials():
    return hb.simulate(DELTA, BANDIT, THETA, subjects=12, blocks=4, trials=30, seed=0)


@pytest.fixture(scope="module")
def fits(trials):
    return {"delta": hb.fit_mle(DELTA, trials), "wsls": hb.fit_mle(WSLS, trials)}


@pytest.mark.parametrize("options", [{}, {"priors": None}])
def test_leaving_out_blocks_agrees_with_a_plain_loop(trials, options):
    before = trials.copy()
    held = hb.cross_validate(DELTA, trials.sample(frac=1, random_state=0), **options)
    fit = partial(hb.fit_mle, DELTA, **{"priors": "default"} | options)
    expected = pd.concat(
        DELTA.log_likelihood(rows, fit(trials[trials["block"] != block]).params)
        for block, rows in trials.groupby("block")
    ).sort_index()
    assert_allclose(held.choices["log_likelihood"].sort_index(), expected, atol=1e-4)
    totals = expected.groupby(trials["subject"]).sum()[held.index]
    assert_allclose(held["log_likelihood"], totals, atol=1e-3)
    assert_allclose(held["pseudo_r2"], 1 + totals / (120 * np.log(2)), atol=1e-4)
    assert held["n_choices"].eq(120).all()
    assert held.summary().loc["log_likelihood", "median"] == pytest.approx(
        totals.median(), abs=1e-3
    )
    pd.testing.assert_frame_equal(trials, before)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (DELTA, "mle"),
        (WSLS, "mle"),
        (DELTA, "laplace"),
        (hb.DeltaRule(hb.Task([1, 2], carry_over=True)), "mle"),
    ],
)
def test_nothing_is_learned_from_what_is_held_out(trials, model, method):
    """Not even the reward scale: a prediction ignores later trials of its own fold."""
    last = (trials["block"] == 4) & (trials["trial"] > 20)
    changed = trials.assign(
        choice=trials["choice"].mask(last, 1), reward=trials["reward"].mask(last, 500)
    )
    first, second = (hb.cross_validate(model, x, method=method).choices for x in (trials, changed))
    rows = trials.index[(trials["block"] == 4) & ~last]
    assert_allclose(first.loc[rows, "log_likelihood"], second.loc[rows, "log_likelihood"], 1e-12)
    assert not np.allclose(first["log_likelihood"], second["log_likelihood"])


def test_a_single_block_has_its_end_held_out(trials):
    single = trials[trials["block"] == 1]
    held, start = hb.cross_validate(DELTA, single, tail=0.2, priors=None), single["trial"] <= 24
    expected = DELTA.log_likelihood(single, hb.fit_mle(DELTA, single[start]).params)[~start]
    assert_allclose(held.choices["log_likelihood"], expected, atol=1e-4)


def test_many_blocks_are_dealt_into_folds_whoever_else_is_there(trials):
    held = hb.cross_validate(DELTA, trials, folds=2, seed=3)
    assert held.choices.groupby(["subject", "fold"]).size().eq(60).all()
    alone = hb.cross_validate(DELTA, trials[trials["subject"] == "7"], folds=2, seed=3)
    assert alone.loc["7", "log_likelihood"] == held.loc["7", "log_likelihood"]


def test_a_near_impossible_choice_is_shown_and_not_floored(trials):
    one = trials[trials["subject"] == "1"].assign(choice=1, reward=lambda x: 5.0 + x["trial"] % 2)
    one.loc[one.index[-1], "choice"] = 2
    held = hb.cross_validate(DELTA.constrained(bounds={"beta": (20, 50)}), one, priors=None)
    worst = held.worst_choices(1).iloc[0]
    assert (worst["block"], worst["trial"], held["surprising"].sum()) == (4, 30, 1)
    assert worst["log_likelihood"] < -100
    assert worst["share"] > 0.95
    assert "Near-impossible choices: 1 of 120" in repr(held)


def test_people_who_cannot_be_predicted_are_named(trials):
    some = trials[(trials["subject"] != "2") | (trials["block"] + trials["trial"] == 2)]
    some = some.assign(
        reward=some["reward"].mask((some["subject"] == "3") & (some["block"] > 1), 0)
    )
    with pytest.warns(hb.FitWarning, match="subject 2, 3"):
        held = hb.cross_validate(DELTA, some)
    assert held.index[held["log_likelihood"].isna()].tolist() == ["2", "3"]
    with pytest.warns(hb.FitWarning, match="Left out.*2, 3"):
        assert len(hb.compare({"a": held, "b": held}).by_subject()) == 10


def test_random_effects_agree_with_counts_and_a_closed_form():
    found = hb.random_effects(pd.DataFrame(np.repeat([[0, -99], [-np.inf, 0]], [7, 3], axis=0)))
    assert_allclose(found["alpha"], [8, 4])
    assert found.loc[0, "exceedance"] == pytest.approx(stats.beta.sf(0.5, 8, 4), abs=1e-4)
    risk = 0.5**10 / (0.5**10 + special.beta(8, 4))  # exact, since everyone's model is certain
    expected = (1 - risk) * stats.beta.sf(0.5, 8, 4) + risk / 2
    assert found.loc[0, "protected_exceedance"] == pytest.approx(expected, abs=1e-4)


def test_exceedance_agrees_with_sampling():
    rng = np.random.default_rng(0)
    found = hb.random_effects(pd.DataFrame(rng.normal(0, 3, (30, 4))))
    wins = np.bincount(rng.dirichlet(found["alpha"], 400_000).argmax(axis=1)) / 400_000
    assert_allclose(found["exceedance"], wins, atol=0.003)


def test_a_comparison_adds_up_its_fits(trials, fits, tmp_path):
    results = {k: [fit, hb.cross_validate(fit.model, trials)] for k, fit in fits.items()}
    comparison = hb.compare(results)
    table = comparison.table
    assert table.index.tolist() == ["delta", "wsls"]
    for name, (fit, held) in results.items():
        totals = [*fit.stats[["aic", "bic"]].sum(), held["log_likelihood"].sum()]
        assert_allclose(table.loc[name, ["aic", "bic", "held_out"]], totals)
    gaps = results["wsls"][1]["log_likelihood"] - results["delta"][1]["log_likelihood"]
    assert_allclose(table.loc["wsls", ["difference", "se"]], [gaps.sum(), 12 * stats.sem(gaps)])
    assert table.loc["delta", "protected_exceedance"] > 0.99
    comparison.save(tmp_path / "c.nc")
    assert repr(hb.load(tmp_path / "c.nc")) == repr(comparison)
    assert [x.get_text() for x in comparison.plot()[0].get_yticklabels()] == ["delta", "wsls"]
    plt.close("all")


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x[x["subject"] != "5"],
        lambda x: x.assign(choice=x["choice"].mask(x.index == 500, 3 - x["choice"])),
        lambda x: x.assign(reward=x["reward"].mask(x.index == 500, 0)),
        lambda x: x.assign(scored=x.index != 500),
    ],
)
def test_fits_to_different_trials_are_refused(trials, fits, change):
    with pytest.raises(hb.InputError, match="different trials, for subject 5"):
        hb.compare(fits | {"other": hb.fit_mle(DELTA, change(trials))})


def test_the_order_of_rows_and_conditions_do_not_make_trials_differ(trials, fits):
    other = trials.assign(half=trials["block"] > 2, choice=trials["choice"] * 1.0)[::-1]
    apart = hb.fit_mle(DELTA, other, by="half")
    table = hb.compare(fits | {"apart": apart}).table
    assert table.loc["apart", "aic"] == pytest.approx(apart.stats["aic"].sum())


@pytest.fixture(scope="module")
def varied():
    rng = np.random.default_rng(1)
    theta = pd.DataFrame({"alpha": rng.beta(3, 5, 12), "beta": rng.lognormal(0.7, 0.5, 12)})
    trials = hb.simulate(DELTA, BANDIT, theta, blocks=4, trials=20, seed=0)
    return trials.assign(half=np.where(trials["block"] > 2, "late", "early"))


@pytest.mark.parametrize(
    "options",
    [
        {"correlated": True},
        {"shared": "alpha"},
        {"formula": {"beta": "half"}, "priors": {"alpha": hb.Prior(link="probit")}},
    ],
    ids=["correlated", "shared", "within"],
)
def test_a_participants_marginal_likelihood_agrees_with_sampling_the_group(varied, options):
    fit = hb.fit_hierarchical(DELTA, varied, method="laplace", draws=200, **options)
    found, _ = marginal_log_likelihoods(fit, DELTA, 0, 1)
    rng, n, rows = np.random.default_rng(0), 10_000, varied[varied["subject"] == "3"]
    for draw in (0, 77):
        group = fit.idata["posterior"].isel(chain=0, draw=draw)
        noise, rho = (
            rng.standard_normal((3, n)),
            float(group["correlation"][0]) if "correlation" in group else 0,
        )
        if "correlated" in options:
            noise[1] = rho * noise[0] + (1 - rho**2) ** 0.5 * noise[1]
        z = group["group_mean"].values[:, None] + group["group_sd"].values[:, None] * noise[:2]
        total, inverse = 0, stats.norm.cdf if "priors" in options else special.expit
        for half, part in rows.groupby("half"):
            shift = 0
            if "effect" in group:
                slope = rho * noise[1] + (1 - rho**2) ** 0.5 * noise[2]
                shift = (group["effect"].item() + group["slope_sd"].item() * slope) * (
                    (half == "late") - 0.5
                )
            theta = pd.DataFrame({"alpha": inverse(z[0]), "beta": np.exp(z[1] + shift)})
            copies = part.drop(columns="subject").merge(
                pd.Series(range(n), name="subject"), "cross"
            )
            total += DELTA.log_likelihood(copies, theta).groupby(copies["subject"]).sum()
        assert found[draw, 3] == pytest.approx(special.logsumexp(total) - np.log(n), abs=0.1)


def test_loo_agrees_with_refitting(varied):
    fit = partial(hb.fit_hierarchical, trials=varied)
    comparison = hb.compare({"delta": fit(DELTA), "wsls": fit(WSLS)})
    assert comparison.criteria == ["loo_subject", "loo_block"]
    assert comparison.table.index[0] == "delta"

    def predicted(hidden):
        """The hidden trials' probability, from a fit that did not score them."""
        post = hb.fit_hierarchical(DELTA, varied.assign(scored=~hidden))
        rows, theta = varied[hidden], pd.DataFrame(post.draws()[:, 3], columns=["alpha", "beta"])
        copies = rows.drop(columns="subject").merge(pd.Series(theta.index, name="subject"), "cross")
        totals = DELTA.log_likelihood(copies, theta).groupby(copies["subject"]).sum()
        return special.logsumexp(totals) - np.log(len(totals))

    one = varied["subject"] == "3"
    blocks = sum(predicted(one & (varied["block"] == k)) for k in range(1, 5))
    assert comparison.by_subject("loo_block").loc["3", "delta"] == pytest.approx(blocks, abs=0.2)
    assert comparison.by_subject().loc["3", "delta"] == pytest.approx(predicted(one), abs=0.2)


def test_results_with_no_criterion_in_common_are_refused(trials, fits):
    with pytest.raises(hb.InputError, match="share no criterion"):
        hb.compare(fits | {"held": hb.cross_validate(DELTA, trials)})
    with pytest.raises(hb.InputError, match="at least two"):
        hb.compare({"delta": fits["delta"]})


@pytest.mark.parametrize("criterion", ["bic", "held_out"])
def test_model_recovery_tells_models_apart_and_splits_twins(criterion, tmp_path):
    models = {"delta": DELTA, "wsls": WSLS, "twin": WSLS}
    params = {"delta": THETA, "wsls": {"epsilon": (0.1, 0.4)}, "twin": {"epsilon": 0.3}}
    options = {"params": params, "subjects": 30, "blocks": 4, "trials": 40, "criterion": criterion}
    study = hb.recover_models(models, BANDIT, **options, folder=tmp_path / "pieces")
    expected = [[1, 0, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]]
    assert_allclose(study.confusion(), expected, atol=0.07)
    assert_allclose(study.inversion(), expected, atol=0.07)
    pd.testing.assert_frame_equal(
        hb.recover_models(models, BANDIT, **options, n_jobs=1).table, study.table
    )
    study.save(tmp_path / "study.nc")
    assert repr(hb.load(tmp_path / "study.nc")) == repr(study)
    assert len(study.plot()) == 2
    plt.close("all")


def test_the_command_compares_models_on_a_log_or_saved_fits(trials, fits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials.to_csv("log.csv", index=False)
    main(
        [
            "compare",
            "log.csv",
            "--arms",
            "1,2",
            "--models",
            "delta,wsls,delta+alpha=0.3+lapse",
            "-o",
            "a",
        ]
    )
    for name, fit in fits.items():
        fit.save(f"{name}/fit.nc")
    main(["compare", "delta", "wsls/fit.nc", "-o", "b"])
    first, second = (pd.read_csv(f"{x}/comparison.csv", index_col=0) for x in "ab")
    assert_allclose(first.loc[second.index, "bic"], second["bic"])
    other = hb.fit_mle(hb.DeltaRule(TASK, fixed={"alpha": 0.3}, extras=["lapse"]), trials)
    assert first.loc["delta+alpha=0.3+lapse", "aic"] == pytest.approx(other.stats["aic"].sum())
    assert (tmp_path / "a/comparison.png").exists()


def test_the_plot_keeps_long_names_apart_and_shows_outliers(fits):
    names = ["ucl+lapse+stickiness+distance_cost", "ucl+lapse+stickiness+c+distance_cost"]
    comparison = hb.compare(dict(zip(names, fits.values(), strict=True)))
    rows = comparison.scores.query("model == @names[1] and criterion == 'bic'").index
    comparison.scores.loc[rows[:2], "score"] = -9000, -np.inf
    left, _ = comparison.plot()
    assert [x.get_text() for x in left.get_yticklabels()] == names
    assert left.get_xlim()[0] < -10_000
    assert left.get_legend().get_texts()[-1].get_text() == "−∞"
    plt.close("all")


def test_the_command_asks_for_models_with_a_log(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["compare", "data/simulated_two_arms.csv"])
    assert "--models" in capsys.readouterr().err + str(stop.value)


def test_a_loaded_fit_of_ones_own_model_asks_for_it_by_name(trials, tmp_path):
    own = hb.Model(TASK, DELTA.learner, DELTA.rule)
    post = hb.fit_hierarchical(own, trials, method="laplace")
    post.save(tmp_path / "own.nc")
    posts = {"loaded": hb.load(tmp_path / "own.nc"), "kept": post}
    with pytest.raises(hb.InputError, match=r"models=\{'loaded': model\}"):
        hb.compare(posts)
    assert_allclose(hb.compare(posts, models={"loaded": own}).table["difference"], 0, atol=1e-6)
