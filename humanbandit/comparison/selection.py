"""Random-effects model selection, in which participants may follow different models."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import digamma, gammainc, gammaincinv, gammaln, logsumexp, softmax, xlogy

from humanbandit.engine.loop import Floats
from humanbandit.errors import InputError
from humanbandit.labels import is_number

_MOST_STEPS = 100_000
_QUANTILES = 4000


def random_effects(log_evidence: pd.DataFrame, prior: float = 1.0) -> pd.DataFrame:
    """How common each model is, from a table of participants × models.

    Parameters
    ----------
    log_evidence
        Log marginal likelihoods, or a stand-in such as −BIC/2.
    prior
        Each model's count in the Dirichlet prior on their frequencies.

    Returns
    -------
    DataFrame
        For each model: its posterior count `alpha`, its expected `frequency`, the `exceedance`
        probability that it is the most common, and the `protected_exceedance`, which allows for
        the `omnibus_risk` that all are equally common.

    References
    ----------
    Stephan, Penny, Daunizeau, Moran and Friston (2009). Bayesian model selection for group
    studies. NeuroImage 46, 1004–1017.
    Rigoux, Stephan, Friston and Daunizeau (2014). Bayesian model selection for group studies,
    revisited. NeuroImage 84, 971–985.
    """
    if not (is_number(prior) and 0 < prior < math.inf):
        raise InputError(f"prior is {prior!r}. Give a number above 0, such as 1.")
    table = pd.DataFrame(log_evidence)
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if not len(values) or values.shape[1] < 2:
        raise InputError(
            "Give a row for each participant, and a column for each of several models."
        )
    if (bad := ~np.isfinite(values.max(axis=1))).any():
        raise InputError(
            f"The log evidence in row {table.index[bad][0]} has a gap, or is infinite for every "
            "model. Correct it, or leave the row out."
        )
    values = values - values.max(axis=1, keepdims=True)
    start = alpha = np.full(values.shape[1], float(prior))
    for _ in range(_MOST_STEPS):
        belongs = softmax(values + digamma(alpha), axis=1)
        alpha, earlier = start + belongs.sum(axis=0), alpha
        if np.abs(alpha - earlier).max() < 1e-9:
            break
    # The variational bound on the evidence for differing frequencies, against that for equal ones.
    free = (belongs * np.where(belongs > 0, values, 0) - xlogy(belongs, belongs)).sum()
    free += _log_beta(alpha) - _log_beta(start)
    equal = (logsumexp(values, axis=1) - math.log(len(alpha))).sum()
    risk, exceedance = softmax([equal, free])[0], _exceedance(alpha)
    columns = {
        "alpha": alpha,
        "frequency": alpha / alpha.sum(),
        "exceedance": exceedance,
        "protected_exceedance": (1 - risk) * exceedance + risk / len(alpha),
        "omnibus_risk": risk,
    }
    return pd.DataFrame(columns, pd.Index(table.columns, name="model"))


def _log_beta(alpha: Floats) -> Any:
    return gammaln(alpha).sum() - gammaln(alpha.sum())


def _exceedance(alpha: Floats) -> Floats:
    """A Dirichlet is independent gammas over their sum, so this is one integral for each model."""
    own = gammaincinv(alpha[:, None], (np.arange(_QUANTILES) + 0.5) / _QUANTILES)
    beats = [gammainc(np.delete(alpha, k)[:, None], x).prod(axis=0) for k, x in enumerate(own)]
    found = np.mean(beats, axis=1)
    return np.asarray(found / found.sum())
