"""Fit one piece of a study quietly, since the study counts its failures."""

import inspect
from collections.abc import Container
from typing import Any

import pandas as pd

import humanbandit as hb
from humanbandit.errors import InputError, did_you_mean, unannounced
from humanbandit.models.model import Model


def checked_options(method: str, options: dict[str, Any]) -> dict[str, Any]:
    if method not in ("mle", "laplace", "mcmc"):
        raise InputError(f'method is {method!r}. Give "mle", "laplace" or "mcmc".')
    fitter = hb.fit_mle if method == "mle" else hb.fit_hierarchical
    known = list(inspect.signature(fitter).parameters)[2:]
    if unknown := [name for name in options if name not in known]:
        raise InputError(
            f"Neither this function nor {fitter.__name__} takes {unknown[0]!r}."
            f"{did_you_mean(unknown[0], known)} Leave it out, or choose another method."
        )
    if "participants" in options:
        raise InputError("Put the participants' columns in the design, in place of participants.")
    return options


def player_for(model: Model, options: dict[str, Any], given: Container[str]) -> Model:
    """The model to simulate. It holds what the fitter holds, unless that is `given` a truth."""
    fitted = model.constrained(options.get("fixed"), options.get("bounds"))
    if not fitted.parameters:
        raise InputError("Every parameter is fixed, so there is nothing to estimate. Free one.")
    return model.constrained({k: x for k, x in fitted.fixed.items() if k not in given})


def refit(
    model: Model,
    trials: pd.DataFrame,
    method: Any,
    options: dict[str, Any],
    seed: int,
    n_jobs: int = 1,
) -> Any:
    options = options | {"seed": seed, "n_jobs": n_jobs, "progress": False}
    with unannounced():
        if method == "mle":
            return hb.fit_mle(model, trials, **options)
        fit = hb.fit_hierarchical(model, trials, method=method, **options)
    if fit.settings["interrupted"]:  # or the study would keep this piece and go on
        raise KeyboardInterrupt
    return fit
