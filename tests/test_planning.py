"""Populations, power and calibration."""

import dataclasses

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.special import logit

import humanbandit as hb

MODEL = hb.DeltaRule(hb.Task([1, 2]))
BANDIT = hb.GaussianProcessBandit(mean=0, variance=1)
POPULATION = hb.Population({"alpha": 0.3, "beta": 2}, {"alpha": 0.5, "beta": 0.4})
FACTORS = {
    "between": {"group": ["well", "ill"]},
    "within": {"visit": [1, 2]},
    "covariates": ["age"],
}


def test_a_population_has_its_effects_and_correlations():
    design = hb.design(subjects=20_000, trials=1, **FACTORS)
    population = dataclasses.replace(
        POPULATION,
        formula={"beta": "group + C(visit) + age"},
        effects={"beta": {"group[ill]": 0.3, "visit[2]": -0.2, "age": 0.1}},
        reliability={"beta": 0.6},
        correlations={("alpha", "beta"): 0.5},
    )
    drawn = design.join(population.draw(MODEL, design, seed=0), on=["subject", "visit"])
    x = np.c_[
        np.ones(len(drawn)), (drawn["group"] == "ill") - 0.5, drawn["visit"] - 1.5, drawn["age"]
    ]
    coefficients = np.linalg.lstsq(x, np.log(drawn["beta"]))[0]
    assert_allclose(coefficients, [np.log(2), 0.3, -0.2, 0.1], atol=0.015)
    own = (np.log(drawn["beta"].to_numpy()) - x @ coefficients).reshape(-1, 2)
    alpha = logit(drawn["alpha"].to_numpy()).reshape(-1, 2)
    assert np.array_equal(alpha[:, 0], alpha[:, 1])
    assert_allclose([own.std(), alpha.std(), np.corrcoef(own.T)[0, 1]], [0.4, 0.5, 0.6], atol=0.015)
    assert np.corrcoef(own[:, 0], alpha[:, 0])[0, 1] == pytest.approx(0.5, abs=0.02)


def test_a_population_like_a_fit_is_the_one_that_was_simulated():
    design = hb.design(subjects=200, blocks=10, trials=20, within={"visit": ["a", "b"]})
    source = dataclasses.replace(POPULATION, formula={"beta": "visit"}, reliability={"beta": 0.5})
    trials = hb.simulate(MODEL, BANDIT, source.draw(MODEL, design, 0), design=design, seed=0)
    like = hb.Population.like(
        hb.fit_hierarchical(MODEL, trials, formula=source.formula, method="laplace")
    )
    assert like.typical == pytest.approx(source.typical, rel=0.1)
    assert like.sd == pytest.approx(source.sd, rel=0.15)
    assert like.reliability == pytest.approx({"beta": 0.5}, abs=0.15)


def test_power_is_a_t_test_s_when_everyone_is_measured_well(tmp_path):
    model = MODEL.constrained({"alpha": 0.3})
    design = {"subjects": 20, "blocks": 60, "trials": 20, "between": FACTORS["between"]}
    population = hb.Population({"beta": 2}, {"beta": 0.4})
    options = {"design": design, "population": population, "formula": "1 + group"}
    study = hb.power(model, BANDIT, **options, effects={"beta": 0.4}, repetitions=100)
    row = study.summary().iloc[0]
    exact = stats.nct.sf(stats.t.isf(0.025, 18), 18, 1 / np.sqrt(2 / 10))
    assert row["power"] == pytest.approx(exact, abs=2.5 * row["power_error"])
    assert row["power_error"] == pytest.approx(0.05, abs=0.003)
    assert row["false_positive_rate"] < 0.11
    assert "group[ill] adds 0.4 to beta on the log scale: 2 becomes 2.98." in repr(study)
    study.save(tmp_path / "power.nc")
    assert repr(hb.load(tmp_path / "power.nc")) == repr(study)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effects": None}, "no effect to detect"),
        ({"formula": "group + age"}, r"group\[ill\], age"),
        ({"fixed": {"beta": 2}}, "no effect to detect"),
        ({"effects": {"lam": 1}}, "names 'lam'"),
        ({"formula": "grop"}, "Did you mean 'group'"),
        ({"population": {"beta": 2}}, "population is a Population"),
        ({"design": {"trials": 5}}, "how many participants"),
    ],
)
def test_bad_plans_are_refused(options, message):
    plan = {"design": {"subjects": 6, "trials": 5} | FACTORS, "population": POPULATION}
    with pytest.raises(hb.InputError, match=message):
        hb.power(MODEL, BANDIT, **plan | {"formula": "group", "effects": {"beta": 1}} | options)


def learn_wrongly(state, p, trial, arm, reward):
    state.value[arm] += p.alpha * (reward - state.value[1 - arm])


CALIBRATION = {"design": {"subjects": 4, "blocks": 3, "trials": 15}, "draws": 150, "max_thin": 1}


def test_calibration_passes(tmp_path):
    study = hb.calibrate(MODEL, BANDIT, **CALIBRATION, repetitions=100)
    assert study.passed
    assert study.counts().sum(axis=1).tolist() == [100] * 7
    study.save(tmp_path / "ranks.nc")
    assert_frame_equal(hb.load(tmp_path / "ranks.nc").table, study.table)
    axes = study.plot()
    assert [bar.get_height() for bar in axes[0].containers[0]] == study.counts().iloc[0].tolist()
    plt.close(axes[0].figure)


def test_calibration_fails_when_the_likelihood_is_broken():
    broken = hb.Model(
        MODEL.task, dataclasses.replace(MODEL.learner, learn=learn_wrongly), MODEL.rule
    )
    study = hb.calibrate(broken, BANDIT, player=MODEL, **CALIBRATION, repetitions=40)
    assert not study.passed
    assert "FAILED" in repr(study)


@pytest.mark.parametrize("fixed", [None, {"alpha": 0.3}])
def test_power_can_fix_a_parameter_whether_or_not_the_pilot_fit_did(fixed):
    design = hb.design(subjects=6, blocks=2, trials=15, between=FACTORS["between"])
    trials = hb.simulate(MODEL, BANDIT, POPULATION.draw(MODEL, design, 0), design=design, seed=0)
    pilot = hb.fit_hierarchical(MODEL, trials, fixed=fixed, method="laplace")
    plan = {"design": design, "population": pilot, "formula": "group", "effects": {"beta": 1}}
    study = hb.power(MODEL, BANDIT, **plan, fixed={"alpha": 0.3}, repetitions=1)
    assert set(study.table["parameter"]) == {"beta"}


def test_other_priors_and_bounds_leave_power_on_the_population_s_scale():
    design = hb.design(subjects=6, blocks=2, trials=15, between=FACTORS["between"])
    trials = hb.simulate(MODEL, BANDIT, POPULATION.draw(MODEL, design, 0), design=design, seed=0)
    scale = {"bounds": {"beta": (0, 9)}, "priors": {"beta": hb.Prior(link="probit")}}
    pilot = hb.fit_hierarchical(MODEL, trials, method="laplace", **scale)
    plan = {"design": design, "population": pilot, "formula": "group", "effects": {"beta": 1}}
    idle = {"bounds": {"alpha": (0, 1)}, "priors": {"beta": hb.Prior()}}
    plain, other = (hb.power(MODEL, BANDIT, **plan, **x, repetitions=1).table for x in ({}, idle))
    pd.testing.assert_frame_equal(plain, other)
