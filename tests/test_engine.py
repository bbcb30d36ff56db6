import dataclasses
import math
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import humanbandit as hb

TRIALS = pd.DataFrame({"subject": 1, "block": 1, "trial": [1, 2], "choice": 0, "reward": 0.8})
X = hb.Parameter("x", "a number", bounds=(-1000, 1000), typical=0)


def reset(state, p):
    state.value[0], state.value[1] = 0.0, 0.0


def model_of(learn, **state):
    learner = hb.Learner([X], reset, learn, {"value": hb.State(**state)})
    return hb.Model(hb.Task([0, 1]), learner, hb.SOFTMAX, fixed={"beta": 1})


def every_operation(x, r):
    powers = abs(-x) ** r + r**x + x**2 + math.sqrt(x) / (r + x)
    curves = math.tanh(x) * math.erf(x) - math.log(x) * math.log1p(x) + math.exp(-x)
    return (powers - curves + hb.normal_quantile(x) + max(x, r) - min(x, 2 * x - r)) / 5


def learn_by_every_operation(state, p, trial, arm, reward):
    state.value[arm] = every_operation(p.x, reward)


@pytest.mark.parametrize("x", [0.1, 0.5, 0.9])
def test_dual_numbers_follow_plain_python(x):
    def expected(x):
        return -math.log1p(math.exp(-every_operation(x, 0.8)))

    model = model_of(learn_by_every_operation)
    assert model.log_likelihood(TRIALS, {"x": x})[1] == pytest.approx(expected(x), abs=1e-13)
    slope = (expected(x + 1e-6) - expected(x - 1e-6)) / 2e-6
    assert model.score(TRIALS, {"x": x})["x"][1] == pytest.approx(slope, rel=1e-7)


def learn_exp(state, p, trial, arm, reward):
    state.value[arm] = math.exp(p.x)


def test_the_vectorised_exp_is_accurate():
    theta = pd.DataFrame({"x": np.random.default_rng(0).uniform(-700, 700, 2000)})
    trials = TRIALS.drop(columns="subject").merge(pd.Series(theta.index, name="subject"), "cross")
    values = model_of(learn_exp).regressors(trials, theta)["value"][trials["trial"] == 2]
    assert_allclose(values, np.exp(theta["x"]), rtol=1e-15)


def test_a_derivative_is_never_lost_in_silence():
    with pytest.raises(hb.InputError, match="add that to its depends_on"):
        model_of(learn_exp, depends_on=[]).score(TRIALS, {"x": 1})


LEARNER = """
from helpers import rate

def reset(state, p):
    state.value[0], state.value[1] = 0.0, 0.0

def learn(state, p, trial, arm, reward):
    state.value[arm] = {} * rate() * reward
"""
SCRIPT = """
import pandas as pd
from numba.core import event
import humanbandit as hb
import learner

model = hb.Model(hb.Task([0, 1]), hb.Learner([], learner.reset, learner.learn), hb.SOFTMAX)
trials = pd.DataFrame({"subject": 1, "block": 1, "trial": [1, 2], "choice": 0, "reward": 1.0})
with event.install_recorder("numba:compile") as compilations:
    print(model.log_likelihood(trials, {"beta": 1})[1], bool(compilations.buffer))
"""


def test_a_second_process_compiles_nothing_but_an_edited_learner_is_compiled_again(tmp_path):
    def run(factor, rate):
        (tmp_path / "learner.py").write_text(LEARNER.format(factor))
        (tmp_path / "helpers.py").write_text(f"def rate():\n    return {rate}\n")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", SCRIPT]
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        value, compiled = output.split()
        assert float(value) == pytest.approx(-math.log1p(math.exp(-factor * rate)))
        return compiled == "True"

    assert [run(1, 1), run(1, 1), run(2, 1), run(2, 3)] == [True, False, True, True]


def test_a_slip_in_a_step_is_named():
    def learn(state, p, trial, arm, reward):
        state.value[arm] += p.alfa

    model = hb.DeltaRule(hb.Task([1, 2]))
    model = hb.Model(model.task, dataclasses.replace(model.learner, learn=learn), model.rule)
    with pytest.raises(hb.InputError, match=r"alfa.*test_engine\.py\", line \d+"):
        hb.simulate(model, hb.GaussianBandit([0, 1]), {"alpha": 0.5, "beta": 1}, trials=5)


@pytest.mark.parametrize("shift", [-1, 2])
def test_an_index_outside_the_state_is_an_error(shift):
    def learn(state, p, trial, arm, reward):
        state.value[arm + shift] = p.x

    with pytest.raises(hb.InputError, match=r"an index is outside state\.value"):
        model_of(learn).log_likelihood(TRIALS.assign(choice=0), {"x": 1})
