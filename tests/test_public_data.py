import numpy as np
import pandas as pd
import pytest

import humanbandit as hb
from humanbandit.cli import main
from humanbandit.fitting.space import Space

MODEL = hb.SoftmaxUCL(hb.Task(hb.grid(8, 8), noise_sd=1))


@pytest.fixture(scope="module")
def fit(wu):
    return hb.fit_mle(MODEL, wu)


def test_the_likelihood_matches_an_independent_implementation(wu):
    by_trial = MODEL.log_likelihood(wu, {"mu0": 50, "var0": 100, "gamma": 0.1, "lam": 2})
    assert by_trial.sum() == pytest.approx(-70703.343263, abs=1e-6)
    assert by_trial[wu["subject"] == "1"].sum() == pytest.approx(-560.799190, abs=1e-6)


def test_the_search_reaches_the_optima_of_64_starts(fit, public_data):
    reference = pd.read_csv(public_data / "wu2020/reference_ucl_fits.csv", dtype={"id": str})
    shortfall = reference.set_index("id")["log_likelihood"] - fit.stats["log_likelihood"]
    assert shortfall.count() == 129
    assert (shortfall > 0.1).sum() <= 1
    assert fit.stats["converged"].all()


def test_the_default_bounds_hold_those_of_the_reference(fit):
    lower, upper = Space.of(MODEL, fit.stats[["reward_low", "reward_high"]].to_numpy()).bounds
    assert np.all(lower <= [-100, 0.01, 0.001, 0.05])
    assert np.all(upper >= [200, 1e5, 10, 100])


def test_the_command_fits_everyone(fit, public_data, tmp_path):
    options = (
        "--subject id --block context,round --trial trial --choice x,y --reward z --grid 8x8 "
        "--noise-sd 1 --model ucl --method mle --where context=spatial --where round=1..9"
    )
    main(["fit", str(public_data / "wu2020/choices.csv"), *options.split(), "-o", str(tmp_path)])
    pd.testing.assert_frame_equal(hb.load(tmp_path / "fit.nc").params, fit.params)


def test_hierarchical_wu_finds_the_far_peaks(wu):
    priors = {
        "mu0": hb.Prior(mean=(50, 30), sd=30),
        "var0": hb.Prior(mean=(2, 3), sd=1.5),
        "gamma": hb.Prior(mean=(-2, 1.5), sd=1),
        "lam": hb.Prior(mean=(0.5, 1.5), sd=1),
    }
    post = hb.fit_hierarchical(hb.SoftmaxUCL(hb.Task(hb.grid(8, 8), 1)), wu, priors=priors)
    group = post.summary()
    # From an independent sampler. Chains that miss the far peaks give 0.99 in place of 1.44.
    expected = [44.2, -0.09, -2.13, 1.02, 29.5, 1.44, 0.73, 0.54]
    assert post.converged
    assert (abs(group["mean"] - expected) < group["sd"] / 2).all()
    assert post.params.loc["91", "var0"] > 100


def test_hierarchical_delta_rule_agrees_with_stan(public_data):
    path = public_data / "hbayesdm/bandit2arm_exampleData.txt"
    trials = hb.read_trials(path, subject="subjID", reward="outcome")
    model = hb.DeltaRule(hb.Task([1, 2]))
    assert hb.fit_hierarchical(model, trials).converged
    priors = dict.fromkeys(["alpha", "beta"], hb.Prior(mean=(0, 1), sd=0.2, link="probit"))
    group = hb.fit_hierarchical(model, trials, bounds={"beta": (0, 5)}, priors=priors).summary()
    error = group["sd"] / group["ess_bulk"] ** 0.5
    assert (abs(group["mean"] - [-0.359, -0.992, 0.140, 0.139]) < 3 * error).all()


def test_hierarchical_ucl_converges_on_two_arms(public_data):
    trials = hb.read_trials(public_data / "gershman2018/data2.csv")
    assert hb.fit_hierarchical(hb.SoftmaxUCL(hb.Task([1, 2], 10**0.5)), trials).converged


def test_wu_parameters_are_recovered(public_data):
    means = hb.datasets.load("wu2020").environment.means.table.loc["smooth"]
    truth = pd.read_csv(public_data / "wu2020/reference_ucl_fits.csv", index_col="id")
    model = hb.SoftmaxUCL(hb.Task(hb.grid(8, 8), 1))
    study = hb.recover(
        model, hb.GaussianBandit(means, 1), params=truth, blocks=9, trials=20, repetitions=6
    )
    # From one run of an independent simulator and fitter. Single runs vary by about 0.03.
    assert (study.summary()["rank_correlation"] > np.array([0.96, 0.85, 0.87, 0.91]) - 0.03).all()
    assert study.summary()["coverage"].between(0.92, 0.98).all()


@pytest.mark.parametrize(
    ("study", "variances", "counts", "protected"),
    [
        (1, (10, 0), [20.165, 2.901, 24.135, 1.800], 0.727),
        (2, (100, 100), [7.947, 2.790, 31.657, 5.607], 0.9999),
    ],
)
def test_gershman_2018_is_reproduced(public_data, study, variances, counts, protected):
    trials = hb.datasets.load(f"gershman2018/data{study}").trials.query("RT < 20000")
    task = hb.Task([1, 2], 10**0.5, prior_mean=0, prior_var=dict(enumerate(variances, 1)))
    strategies = ["ucb", "thompson", "hybrid", "value"]
    fits = {x: hb.fit_mle(hb.Probit(task, strategy=x), trials, level=None) for x in strategies}
    table = hb.compare(fits).table
    assert table.loc[strategies, "alpha"].tolist() == pytest.approx(counts, abs=0.005)
    assert table.loc["hybrid", "protected_exceedance"] == pytest.approx(protected, abs=0.005)


def test_softmax_ucl_predicts_wu_2020_better_than_gp_ucb(wu):
    task, trials = hb.Task(hb.grid(8, 8), 1, (0, 100)), wu.assign(scored=wu["trial"] > 1)
    ucl, gp = (hb.cross_validate(kind(task), trials) for kind in (hb.SoftmaxUCL, hb.GPUCB))
    assert gp["n_choices"].eq(171).all()
    assert gp["pseudo_r2"].mean() == pytest.approx(0.422, abs=0.01)
    assert ucl["pseudo_r2"].mean() > 0.445
