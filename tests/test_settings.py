"""Noise and priors by arm and by block, and beliefs that carry over."""

import numpy as np
import oracle
import pandas as pd
import pytest
from cases import LABELLED, PLACED, awkward_trials
from numpy.testing import assert_allclose

import humanbandit as hb

THETA = {"mu0": 2.0, "var0": 12.0, "gamma": 0.25, "lam": 1.5}


def settings(labels):
    first, second = labels[:2]
    rest = dict.fromkeys(labels)
    return [
        {"prior_mean": rest | {first: -4, second: "level"}},
        {"prior_mean": "level", "prior_var": rest | {first: 0, second: "spread"}},
        {"prior_var": "spread", "carry_over": "same"},
        {"carry_over": True},
    ]


@pytest.mark.parametrize("arms", [LABELLED, PLACED], ids=["independent", "correlated"])
@pytest.mark.parametrize("which", range(4))
def test_likelihood_and_gradient_agree_with_the_oracle(arms, which):
    labels = arms.index.tolist()
    task = hb.Task(
        arms, dict.fromkeys(labels, 2) | {labels[-1]: "spread"}, **settings(labels)[which]
    )
    trials = awkward_trials(labels, which).eval(
        "level = 3 * block - 1\nspread = 5 + block\nsame = block != 1"
    )
    model = hb.SoftmaxUCL(task)
    theta = {name: THETA[name] for name in model.parameter_names}

    def slow(**changes):
        return oracle.run(oracle.ucl, task, trials, theta | changes)[0]

    assert_allclose(model.log_likelihood(trials, theta), slow(), atol=1e-8)
    for name, found in model.score(trials, theta).sum().items():
        high, low = (slow(**{name: theta[name] + step}).sum() for step in (1e-5, -1e-5))
        assert found == pytest.approx((high - low) / 2e-5, rel=1e-5, abs=1e-6)
    assert hb.Task.from_dict(task.to_dict()) == task


def test_a_prior_for_every_arm_replaces_the_parameter():
    task = hb.Task([1, 2], 1, prior_mean={1: 5, 2: 0}, prior_var=4)
    assert hb.SoftmaxUCL(task).parameter_names == ["gamma"]
    with pytest.raises(hb.InputError, match="prior_mean replaces mu0"):
        hb.SoftmaxUCL(task, fixed={"mu0": 3})


def test_simulation_uses_a_designs_settings():
    design = hb.design(subjects=50, blocks=2, trials=20).eval(
        "sd = (block - 1) * 3\nhint = 4 - block"
    )
    task = hb.Task([1, 2], noise_sd={1: "sd", 2: 1}, prior_mean={1: "hint", 2: None})
    model, theta = hb.SoftmaxUCL(task), {"mu0": 0, "var0": 4, "gamma": 0.4}
    noise = pd.DataFrame({1: [0, 3], 2: 1}, pd.Index([1, 2], name="block"))
    bandit = hb.GaussianBandit(noise * 0 + 1, noise)
    trials = hb.simulate(model, bandit, theta, design=design, seed=0)
    assert_allclose(trials.query("choice == 1").groupby("block")["reward"].std(), [0, 3], atol=0.25)
    score = model.score(trials, theta)  # has mean 0 only if the player is the model
    assert (score.sum().abs() < 3.5 * np.sqrt((score**2).sum())).all()


def test_named_blocks_carry_over_in_the_order_of_the_log():
    log = pd.DataFrame({"subject": "a", "block": ["z", "z", "b"], "choice": 1, "reward": [4, 8, 0]})
    model = hb.DeltaRule(hb.Task([1, 2], carry_over=True))
    assert model.regressors(log, {"alpha": 0.5, "beta": 1})["value"].tolist() == [0, 2, 5]
    with pytest.raises(hb.InputError, match="into a condition with other parameters"):
        hb.fit_mle(model, log.assign(part=log["block"]), by="part")


def test_a_prior_that_changes_within_a_block_is_refused(two_arms):
    model = hb.SoftmaxUCL(hb.Task(["left", "right"], 1, prior_mean="trial"))
    with pytest.raises(hb.InputError, match="row 1: trial changes within a block"):
        hb.fit_mle(model, two_arms)
