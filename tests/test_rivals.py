"""Kernels, matrices, reward scales and options. The contract covers each model's equations."""

import numpy as np
import oracle
import pandas as pd
import pytest
from cases import PLACED, UCL, awkward_trials
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import circulant

import humanbandit as hb
from humanbandit.cli.inputs import task_from
from humanbandit.cli.options import TaskOptions


def assert_matches(model, reference, trials, theta, **held):
    expected, _, _ = oracle.run(reference, model.task, trials, theta | held)
    assert_allclose(model.log_likelihood(trials, theta), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(("kernel", "smoothness"), [("matern32", 1.5), ("matern52", 2.5)])
def test_matern_kernels_agree_with_the_general_form(kernel, smoothness):
    model, trials = hb.SoftmaxUCL(hb.Task(PLACED, 2), kernel=kernel), awkward_trials(range(6), 0)
    assert_matches(model, oracle.ucl, trials, UCL | {"lam": 1.5}, smoothness=smoothness)
    for lam in (0, np.inf):
        assert np.isfinite(model.log_likelihood(trials, UCL | {"lam": lam}).sum(skipna=True))


def test_a_correlation_matrix_is_matched_by_label_and_saved(tmp_path):
    labels, matrix = ["a", "b", "c"], np.array([[1, 0.6, -0.3], [0.6, 1, 0], [-0.3, 0, 1]])
    table = pd.DataFrame(matrix, labels, labels).loc[["c", "a", "b"], ["b", "c", "a"]]
    model, trials = hb.SoftmaxUCL(hb.Task(labels, 2, correlation=table)), awkward_trials(labels, 1)
    assert_allclose(model.task.correlation, matrix)
    assert model.parameter_names == ["mu0", "var0", "gamma"]
    assert_matches(model, oracle.ucl, trials, UCL)
    hb.fit_mle(model, trials).save(tmp_path / "fit.nc")
    assert_allclose(hb.load(tmp_path / "fit.nc").model.task.correlation, matrix)


@pytest.mark.parametrize(
    ("matrices", "message"),
    [
        ({"distance": [[0, 1], [1, 0]]}, "a row and a column"),
        ({"distance": [[0, 1, 2], [1, 0, 1], [3, 1, 0]]}, "arms 0 and 2, 2, differs"),
        ({"distance": circulant([1, 1, 1])}, "must be 0"),
        ({"distance": circulant([0, np.inf, np.inf])}, "not a finite"),
        ({"distance": np.zeros((3, 3))}, "above 0"),
        ({"distance": [[0, "1,5", 1], ["1,5", 0, 1], [1, 1, 0]]}, "0 and 1, '1,5', is not"),
        ({"distance": [[0, None, None], [1, 0, None], [1, 1, 0]]}, "0 and 1, an empty cell"),
        ({"correlation": circulant([1, -0.9, -0.9])}, "eigenvalue -0.8"),
        ({"correlation": pd.DataFrame(np.eye(3), [1, 2, 3], [1, 2, 3])}, "names 3"),
    ],
)
def test_bad_matrices_are_refused(matrices, message):
    with pytest.raises(hb.InputError, match=message):
        hb.Task(range(3), **matrices)


def test_a_kernel_that_would_give_negative_variances_is_refused():
    ring = circulant([0, 1, 2, 1])
    assert np.linalg.eigvalsh(np.exp(-((ring / 3) ** 2) / 2))[0] < 0
    task = hb.Task(range(4), 1, distance=ring)
    assert "lam" in hb.GPUCB(task, kernel="exponential").parameter_names
    with pytest.raises(hb.InputError, match="not a valid correlation"):
        hb.GPUCB(task)


def test_without_a_range_held_priors_follow_each_participants_rewards():
    model, theta = hb.GPUCB(hb.Task(PLACED, 2)), {"lam": 0.8, "beta": 0.3, "tau": 2.0}
    trials = awkward_trials(range(6), 2)
    together = model.log_likelihood(trials, theta)
    for _, rows in trials.groupby("subject"):
        rewards = rows.loc[rows["choice"].notna(), "reward"]
        held = {"mu0": (rewards.min() + rewards.max()) / 2, "var0": np.ptp(rewards.dropna()) ** 2}
        expected, _, _ = oracle.run(
            oracle.ucb, model.task, rows, theta | held | {"smoothness": np.inf}
        )
        assert_allclose(together[rows.index], expected, atol=1e-8)


def test_a_gain_and_a_loss_on_one_trial_stay_apart(tmp_path):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.integers(2, size=(60, 3)), columns=["choice", "won", "fine"])
    log.assign(subject="a").to_csv(tmp_path / "log.csv", index=False)
    trials = hb.read_trials(tmp_path / "log.csv", reward=["won", "fine"])
    model = hb.DeltaRule(hb.Task([0, 1]), fictive=True, free=["alpha_loss", "beta_loss"])
    theta = {"alpha": 0.4, "beta": 2, "alpha_loss": 0.1, "beta_loss": 5}
    assert_matches(model, oracle.gains_and_losses, trials.assign(loss=-log["fine"]), theta)
    apart = model.log_likelihood(trials, theta)
    assert_allclose(apart, model.log_likelihood(trials.assign(loss=-log["fine"]), theta))
    assert abs(apart.sum() - model.log_likelihood(trials.drop(columns="loss"), theta).sum()) > 0.5
    played = hb.simulate(model, hb.GaussianBandit([0, 1]), theta, design=trials, seed=0)
    assert "loss" not in played


def test_equal_rates_and_sensitivities_give_the_plain_delta_rule():
    task, trials, theta = hb.Task(range(3)), awkward_trials(range(3), 0), {"alpha": 0.3, "beta": 1}
    apart = hb.DeltaRule(task, -2, fixed={"alpha_loss": 0.3, "forgetting": 0.2})
    assert_matches(apart, oracle.delta, trials, theta, v0=-2, forgetting=0.2)


def test_the_probit_is_exact_far_into_its_tail():
    task = hb.Task([0, 1], 1, prior_mean={0: 0, 1: 1}, prior_var=1)
    z = pd.DataFrame({"w1": [1, 29.9, 30.1, 45, 2000]}).rename_axis("subject")
    trials = pd.DataFrame({"subject": z.index, "block": 1, "trial": 1, "choice": 0, "reward": 0})
    found = hb.Probit(task, strategy="value").log_likelihood(trials, z)
    assert_allclose(found, stats.norm.logcdf(-z["w1"]), rtol=1e-12)


def forget(state, p):
    for arm in range(len(state.since)):
        state.since[arm] = 0.0


def count_waits(state, p, trial, arm, reward):
    for i in range(len(state.since)):
        state.since[i] = 0.0 if i == arm else state.since[i] + 1


def restless_logit(state, p, trial, arm):
    return p.itch * state.since[arm]


def test_a_users_rule_can_remember():
    itch = hb.Parameter("itch", "logit for each trial unchosen", (-3, 3), 0)
    rule = hb.Rule(
        [itch], restless_logit, state={"since": hb.State()}, reset=forget, after=count_waits
    )
    task = hb.Task(range(3))
    model = hb.Model(task, hb.ChoiceKernel(task).learner, rule)

    def reference(task, p, history, t, horizon):
        chosen = [x.arm for x in reversed(history)]
        waits = [chosen.index(k) if k in chosen else len(chosen) for k in range(3)]
        return oracle.no_values(task), p["itch"] * np.array(waits, float)

    assert_matches(model, reference, awkward_trials(range(3), 0), {"itch": 0.3})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda task: hb.Probit(task), "two arms"),
        (lambda task: hb.GPUCB(task, kernel="matern"), "matern32"),
        (lambda task: hb.DeltaRule(task, fictive=True, free=["forgetting"]), "replaces"),
        (lambda task: hb.DeltaRule(task, free=["alpha_loss", "alpha_negative"]), "does not go"),
        (lambda task: hb.WinStayLoseShift(task, extras=["stickiness"]), "only ranks"),
        (lambda task: hb.BiasedRandom(hb.Task(range(13))), "at most 12"),
    ],
)
def test_bad_options_are_refused(build, message):
    with pytest.raises(hb.InputError, match=message):
        build(hb.Task(range(3), 1))


def test_a_file_of_distances_needs_its_labels(tmp_path):
    options = TaskOptions(arms=["0", "1", "2"], distance=tmp_path / "steps.csv")
    options.distance.write_text(",2,1,0\n0,2,1,0\n1,1,0,1\n2,0,1,2\n")
    assert_allclose(task_from(options).distance, [[0, 1, 2], [1, 0, 1], [2, 1, 0]])
    for header in ("", "0,1,2\n"):
        options.distance.write_text(header + "0,1,3\n1,0,2\n3,2,0\n")
        with pytest.raises(hb.InputError, match=r"steps\.csv"):
            task_from(options)


def test_a_simulated_fit_keeps_each_participants_own_threshold():
    model, bandit = hb.WinStayLoseShift(hb.Task([0, 1])), hb.GaussianBandit([4, 6], 0.1)
    low = hb.simulate(model, hb.GaussianBandit([0, 0]), {"epsilon": 0.05}, trials=200, seed=0)
    high = low.assign(subject="2", reward=low["reward"] + 10)
    fit = hb.fit_mle(model, pd.concat([low, high]))
    played = hb.simulate(model, bandit, fit, trials=500, seed=0).groupby("subject")["choice"]
    switches = played.apply(lambda choices: choices.diff().abs().mean())
    assert (
        switches["1"] < 0.2 < 0.8 < switches["2"]
    )  # all rewards are wins to one, and not the other
    regret = hb.simulate_regret(model, bandit, fit, trials=100, blocks=400).summary()
    assert_allclose(regret["expected"], 100, rtol=0.1)
