import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from cases import awkward_trials
from numpy.testing import assert_allclose

import humanbandit as hb
from humanbandit.cli import main

FLAT, TWO, BANDIT = {"mu0": 0, "var0": np.inf}, hb.Task([1, 2], 1), hb.GaussianBandit([1, 0])
EXPERT = hb.UCL(hb.Task([1, 2], 1, prior_mean={1: 1, 2: 0}))
MEANS = ["mean_0", "mean_1", "mean_2"]


def final(model, bandit, theta=None, kind="expected", trials=10_000, blocks=1000):
    runs = hb.simulate_regret(model, bandit, theta, trials=trials, blocks=blocks)
    return runs.summary()[kind].item(), runs.bounds.groupby("bound")["regret"].last()


@pytest.mark.parametrize("menus", [True, False])
def test_regret_agrees_with_a_plain_sum(menus):
    trials = awkward_trials(range(3), 0).drop(columns=[] if menus else "offered")
    trials[MEANS] = np.random.default_rng(0).normal(size=(len(trials), 3))
    found = hb.regret(trials, range(3)).table.groupby(["subject", "block"])
    for key, block in trials.sort_values("trial").groupby(["subject", "block"]):
        totals, expected, received, rows = np.zeros(3), 0, 0, []
        for _, row in block.iterrows():
            if pd.notna(row["choice"]) and not row["forced"]:
                means = row[MEANS].to_numpy(float)
                own, totals = means[int(row["choice"])], totals + means
                expected += means[list(row.get("offered", range(3)))].max() - own
                received += own if pd.isna(row["reward"]) else row["reward"]
                received += 0 if len(row.get("offered", range(3))) == 3 else np.nan
            rows.append((expected, totals.max() - received))
        assert_allclose(found.get_group(key)[["expected", "hindsight"]], rows, atol=1e-12)


def test_a_bandit_and_columns_of_means_give_the_same_regret():
    bandit = hb.BernoulliBandit([[0.2, 0.7], [0.9, 0.4]], (0, 2))
    trials = hb.simulate(hb.UCB1(TWO), bandit, {}, blocks=6, trials=333, means=True, seed=0)
    by_columns = hb.regret(trials, TWO)
    plain = trials.drop(columns=["mean_1", "mean_2"])
    pd.testing.assert_frame_equal(by_columns.table, hb.regret(plain, TWO, bandit).table)
    wrong = (trials["choice"] == trials["landscape"] + 1).sum()
    assert by_columns.summary()["expected"].item() == pytest.approx(wrong / 6)
    with pytest.raises(hb.InputError, match="what every arm would have paid"):
        hb.regret(plain, TWO, hb.RestlessBandit())


@pytest.mark.parametrize(
    ("means", "regret", "bound"), [([1, 0], 17, 86), ([0.5, 0], 30, 142), ([1, 0.5, 0], 45, 229)]
)
def test_uninformative_ucl_has_the_reference_regret_and_bound(means, regret, bound):
    mean, bounds = final(hb.UCL(hb.Task(range(len(means)), 1)), hb.GaussianBandit(means), FLAT)
    assert mean == pytest.approx(regret, rel=0.1)
    assert round(bounds["UCL bound"]) == bound
    gaps = max(means) - np.array(means[1:])
    assert bounds["Lai–Robbins rate"] == pytest.approx((2 / gaps).sum() * np.log(10_000))


def test_the_prior_decides_how_regret_grows():
    def decades(model, theta):
        runs = hb.simulate_regret(model, BANDIT, theta, trials=10_000, blocks=1000)
        assert "UCL bound" not in set(runs.bounds["bound"])  # which is for the uninformative prior
        return np.diff(runs.curve().loc[[100, 1000, 10_000], "mean"])

    for good in ({"mu0": 0.5, "var0": 4}, {"mu0": 10, "var0": 100}):
        earlier, later = decades(hb.UCL(TWO), good)
        assert 0.7 < later / earlier < 1.5
    assert decades(hb.UCL(TWO), {"mu0": -10, "var0": 1}) == pytest.approx([450, 4500], rel=0.1)
    assert final(EXPERT, BANDIT, {"var0": 0.01})[0] == 0


def test_feedback_cooling_keeps_regret_low_and_constant_noise_does_not():
    mean, bounds = final(hb.SoftmaxUCL(TWO, cooling="feedback"), BANDIT, FLAT)
    assert mean == pytest.approx(16, rel=0.1)
    assert bounds["Feedback bound"] == pytest.approx(86.45 + np.pi**2 / 6, abs=0.01)
    mean, _ = final(hb.SoftmaxUCL(TWO, cooling="constant"), BANDIT, FLAT | {"eta": 1}, blocks=100)
    assert mean == pytest.approx(2800, rel=0.02)


@pytest.mark.parametrize(("lam", "regret"), [(4, 450), (0, 1670)])
def test_a_correlated_prior_pays_on_smooth_landscapes(lam, regret):
    bandit, theta = hb.GaussianProcessBandit(mean=0), {"mu0": 0, "var0": 100, "lam": lam}
    mean, _ = final(hb.UCL(hb.Task(hb.grid(10, 10), 1)), bandit, theta, trials=100, blocks=3000)
    assert mean == pytest.approx(regret, rel=0.04)


def test_exp3_survives_a_switch_that_traps_ucl():
    payoffs, task = np.tile([-0.5, 1], (100_000, 1)), hb.Task([1, 2], 0.1, (-1, 1))
    payoffs[:1000, 1] = -1
    sizes = {"kind": "hindsight", "trials": 100_000, "blocks": 30}
    assert final(hb.UCL(task), hb.PayoffTable(payoffs), FLAT, **sizes)[0] == pytest.approx(
        148_000, 0.01
    )
    for settings, regret, bound in [("theorem", 0.18, 0.40), ("tuned", 0.005, 0.0105)]:
        mean, bounds = final(hb.Exp3(task, settings=settings), hb.PayoffTable(payoffs), **sizes)
        assert mean / 100_000 == pytest.approx(regret, rel=0.15)
        assert bounds.item() / 100_000 == pytest.approx(bound, rel=0.01)


@pytest.mark.parametrize("settings", ["theorem", "tuned", "anytime"])
def test_exp3_keeps_its_bound_against_an_adversary_that_reacts(settings):
    model = hb.Exp3(hb.Task([1, 2]), settings=settings)
    mean, bounds = final(model, hb.Adversary(), kind="hindsight", blocks=50)
    functions = {"theorem": "adversarial", "tuned": "tuned_exp3", "anytime": "anytime_exp3"}
    bound = getattr(hb.bounds, functions[settings])(2, 10_000)
    assert 0 < mean < bound < 2 * 10_000
    assert bounds.tolist() == [bound] * (settings == "theorem")  # only that one is guaranteed


def test_beliefs_that_carry_over_have_no_bound():
    model = hb.UCL(hb.Task([1, 2], 1, carry_over=True))
    assert final(model, BANDIT, FLAT, trials=20, blocks=3)[1].empty


@pytest.mark.parametrize(
    ("model", "theta", "growth", "exponent"),
    [
        (hb.UCL(TWO), FLAT, "logarithmic", 0),
        (EXPERT, {"var0": 0.01}, "logarithmic", None),
        (hb.SoftmaxUCL(TWO), FLAT | {"gamma": 0.5}, "power-law", 0.5),  # it errs at t^(−gamma·Δ)
        (hb.UCL(TWO), {"mu0": -10, "var0": 1}, "linear", 1),
        (hb.BiasedRandom(TWO), {"bias_2": 0}, "linear", 1),
    ],
)
def test_long_blocks_are_classed_rightly_and_short_ones_not_at_all(model, theta, growth, exponent):
    sizes = {"blocks": 9, "subjects": 100}
    found = hb.simulate_regret(model, BANDIT, theta, trials=10_000, **sizes).growth()
    assert (found["growth"] == growth).mean() >= 0.9
    if exponent is not None:
        assert found["exponent"].median() == pytest.approx(exponent, abs=0.12)
    short = hb.simulate_regret(model, BANDIT, theta, trials=20, **sizes).growth()
    assert short["growth"].eq("cannot tell").all()


@pytest.mark.parametrize("trials", [20, 1000])
def test_intervals_cover_the_exponent_of_random_play(trials):
    sizes = {"trials": trials, "blocks": 9, "subjects": 400}
    found = hb.simulate_regret(hb.BiasedRandom(TWO), BANDIT, {"bias_2": 0}, **sizes).growth()
    assert 0.91 < ((found["lower"] < 1) & (found["upper"] > 1)).mean() < 0.98


def test_a_fit_is_projected_saved_and_drawn(two_arms, ucl, tmp_path):
    fit = hb.fit_mle(ucl, two_arms, by="pace")
    bandit, sizes = hb.GaussianBandit([3, 0], 3), {"trials": 2000, "blocks": 300}
    projected = hb.simulate_regret(ucl, bandit, fit, **sizes)
    pd.testing.assert_frame_equal(
        projected.table, hb.simulate_regret(ucl, bandit, fit, **sizes, n_jobs=1).table
    )
    played = hb.regret(
        hb.simulate(ucl, bandit, fit.params, **sizes, seed=1), ucl.task, bandit, by="pace"
    )
    ours, theirs = projected.summary(), played.summary()
    errors = np.hypot(ours["expected_se"], theirs["expected_se"])
    assert ((ours["expected"] - theirs["expected"]).abs() <= 4 * errors).all()
    projected.save(tmp_path / "regret.nc")
    assert repr(hb.load(tmp_path / "regret.nc")) == repr(projected)
    labels = [text.get_text() for text in projected.plot().get_legend().get_texts()]
    assert labels == ["calm", "rushed", "Lai–Robbins rate"]
    plt.close("all")


def test_the_command_measures_a_log_or_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials = hb.simulate(hb.UCL(TWO), BANDIT, FLAT, subjects=2, blocks=3, trials=50, seed=0)
    trials.assign(left=1, right=0).to_csv("log.csv", index=False)
    expected = (trials["choice"] == 2).groupby(trials["subject"]).sum() / 3
    for means in ("left,right", "1,0", "2=0,1=1"):
        main(["regret", "log.csv", "--arms", "1,2", "--means", means, "-o", "real"])
        assert_allclose(pd.read_csv("real/regret.csv")["expected"], expected)
    words = "regret --arms 1,2 --noise-sd 1 --means 1,0 --model deterministic_ucl --trials 500"
    main([*words.split(), "--params", "mu0=0,var0=inf", "-o", "model"])
    same = hb.simulate_regret(hb.UCL(TWO), BANDIT, FLAT, trials=500)
    pd.testing.assert_frame_equal(hb.load("model/regret.nc").table, same.table)
    assert (tmp_path / "model/regret.png").exists()


def test_curves_on_one_axis_keep_their_own_labels_and_bounds():
    runs = [
        hb.simulate_regret(hb.UCL(TWO), hb.GaussianBandit([best, 0]), FLAT, trials=20, blocks=3)
        for best in (1, 1, 0.5)
    ]
    ax = None
    for run in runs:
        ax = run.plot(ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        *("UCL", "Lai–Robbins rate", "UCL bound", "UCL (2)"),
        *("UCL (3)", "Lai–Robbins rate (2)", "UCL bound (2)"),
    ]
    ax = runs[1].plot(runs[0].plot(kind="hindsight"))
    assert_allclose(ax.lines[-1].get_ydata(), runs[1].curve("hindsight")["mean"])
    assert runs[0].plot(ax, "expected").get_ylabel() == "regret (points)"
    plt.close("all")


def test_conditions_keep_a_label_and_may_not_take_a_columns_name():
    trials = hb.simulate(hb.UCL(TWO), BANDIT, FLAT, blocks=2, trials=5, means=True, seed=0)
    found = hb.regret(trials.assign(day=trials["block"]), TWO, by="day")
    assert [line.get_label() for line in found.plot(label="old").lines] == ["old, 1", "old, 2"]
    plt.close("all")
    for name in {x for table in found.tables().values() for x in table} - {"day", *trials}:
        with pytest.raises(hb.InputError, match="Rename that condition"):
            hb.regret(trials.assign(**{name: trials["block"]}), TWO, by=name)


def test_the_command_projects_a_saved_fit_with_its_own_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = hb.SoftmaxUCL(TWO, fixed={"c": 3, "mu0": 0, "var0": 4}, cooling="constant")
    fit = hb.fit_mle(model, hb.simulate(model, BANDIT, {"eta": 2}, blocks=3, trials=20, seed=0))
    fit.save("fit.nc")
    words = "regret --arms 1,2 --noise-sd 1 --means 1,0 --trials 50 --params fit.nc -o out"
    main(words.split())
    same = hb.simulate_regret(model, BANDIT, fit, trials=50)
    pd.testing.assert_frame_equal(hb.load("out/regret.nc").table, same.table)
