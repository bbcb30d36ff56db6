"""Leave-one-out estimates from a hierarchical fit, by Pareto-smoothed importance sampling.

References
----------
Vehtari, Gelman and Gabry (2017). Practical Bayesian model evaluation using leave-one-out
cross-validation and WAIC. Statistics and Computing 27, 1413–1432.
"""

import math

import numpy as np
import pandas as pd

from humanbandit.comparison.marginal import marginal_log_likelihoods
from humanbandit.engine.loop import Floats
from humanbandit.hierarchical.result import HierarchicalFit
from humanbandit.models.model import Model


def by_block(fit: HierarchicalFit, model: Model) -> pd.DataFrame:
    """For a new block of the same participant: `elpd`, and whether it is `unreliable`."""
    values = fit.with_log_likelihood("block", model)["log_likelihood"]["choice"]
    subjects = pd.Index(values["subject"].to_numpy(), name="subject", dtype=str)
    return _smoothed(np.concatenate(values.to_numpy())).set_axis(subjects)


def by_subject(fit: HierarchicalFit, model: Model, seed: int, n_jobs: int) -> pd.DataFrame:
    """For a new participant, whose own parameters are integrated out."""
    values, effective = marginal_log_likelihoods(fit, model, seed, n_jobs)
    table = _smoothed(values).set_axis(fit.params.index.unique("subject"))
    return table.assign(unreliable=table["unreliable"] | (effective < 20))


def _smoothed(log_likelihood: Floats) -> pd.DataFrame:
    """From draw × observation."""
    from arviz_stats.base import array_stats

    values = log_likelihood.T
    elpd, shape = values.mean(axis=1), np.zeros(len(values))
    if (varies := np.ptp(values, axis=1) > 1e-9).any():  # a constant has no tail to fit
        elpd[varies], shape[varies], _ = array_stats.loo(values[varies, None])
    limit = min(0.7, 1 - 1 / math.log10(values.shape[1]))
    return pd.DataFrame({"elpd": elpd, "pareto_k": shape, "unreliable": ~(shape <= limit)})
