"""The PyMC model is the posterior that the default sampler draws from."""

import arviz as az
import cloudpickle
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose

import humanbandit as hb
from humanbandit.hierarchical.pymc import LogLikelihood
from humanbandit.trials.pack import pack_trials


@pytest.mark.parametrize("mode", ["NUMBA", "FAST_COMPILE"])
def test_the_op_gives_the_likelihood_and_its_gradient(ucl, two_arms, mode):
    model = ucl.constrained({"var0": 20})
    op = LogLikelihood(model.kernel(pack_trials(two_arms, model.task).arrays))
    theta, subjects = pt.dmatrix(), two_arms["subject"]
    table = pd.DataFrame({"mu0": [0, 1, 2, 3], "gamma": 0.2}, subjects.unique())
    op.kernel.with_gradient(np.arange(4), table.to_numpy())
    by_unit = cloudpickle.loads(cloudpickle.dumps(op))(theta)[0]  # as it reaches a spawned process
    both = pytensor.function([theta], [by_unit, pt.grad(2 * by_unit.sum(), theta)], mode=mode)
    value, gradient = both(table.to_numpy())
    assert_allclose(value, model.log_likelihood(two_arms, table).groupby(subjects).sum())
    assert_allclose(gradient, 2 * model.score(two_arms, table).groupby(subjects).sum())


@pytest.mark.filterwarnings("ignore:PyTensor could not link to a BLAS")  # from pm.LKJCorr
def test_nuts_and_the_default_sampler_agree(ucl, two_arms):
    options = {
        "formula": {"gamma": "pace + score", "mu0": "pace"},
        "participants": pd.DataFrame({"score": [3, 10, 5, 20]}, two_arms["subject"].unique()),
        "shared": "mu0",
        "correlated": True,
        "bounds": {"var0": (1, 200)},
        "priors": {
            "var0": hb.Prior(link="probit", sd=0.4),
            "gamma": hb.Prior(sd=0.3, slope_sd=0.3),
        },
    }
    trials = two_arms.query("game <= 5")
    ours = hb.fit_hierarchical(ucl, trials, **options).idata.posterior
    with hb.pymc_model(ucl, trials, **options):
        nuts = pm.sample(
            1000,
            tune=500,
            chains=2,
            cores=1,
            random_seed=0,
            quiet=True,
            nuts_sampler="pymc",
            compute_convergence_checks=False,
        ).posterior
    factor = nuts["correlation_factor_all"].to_numpy()
    pairs = {
        "group_sd": (ours["group_sd"][..., 1:], nuts["group_sd"]),
        "correlation": (ours["correlation"], (factor @ factor.mT)[..., *np.tril_indices(3, -1)]),
    }
    pairs |= {
        name: (ours[name], nuts[name]) for name in ("group_mean", "effect", "slope_sd", "gamma")
    }
    for name, pair in pairs.items():
        a, b = (np.reshape(np.asarray(x), (*x.shape[:2], -1)) for x in pair)
        error = np.hypot(*(az.mcse(x, chain_axis=0, draw_axis=1) for x in (a, b)))
        assert (np.abs(a.mean(axis=(0, 1)) - b.mean(axis=(0, 1))) < 4 * error).all(), name
        assert_allclose(a.std(axis=(0, 1)), b.std(axis=(0, 1)), rtol=0.15, err_msg=name)
