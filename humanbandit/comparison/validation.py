"""Cross-validation: fit to some blocks, and predict the others."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from humanbandit.arguments import whole_number
from humanbandit.checks.refit import checked_options, refit
from humanbandit.comparison.folds import NEVER, assign_folds
from humanbandit.comparison.held_out import HeldOut
from humanbandit.comparison.identity import fingerprints
from humanbandit.engine.loop import Floats
from humanbandit.errors import InputError, announce
from humanbandit.labels import as_list, is_number, naming
from humanbandit.models.model import Model, check_model
from humanbandit.models.tables import check_conditions, rows_for
from humanbandit.progress import progress_bar
from humanbandit.trials.pack import pack_trials, reward_ranges, reward_scale
from humanbandit.trials.table import standardised

_MOST_DRAWS = 200
_UNCONVERGED = "a fit did not converge"
_COLUMNS = ("log_likelihood", "n_choices", "pseudo_r2", "median", "worst", "surprising", "problem")


def cross_validate(
    model: Model,
    trials: pd.DataFrame,
    *,
    by: str | Sequence[str] | None = None,
    method: Literal["mle", "laplace", "mcmc"] = "mle",
    folds: int = 10,
    tail: float = 0.25,
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool = True,
    **options: Any,
) -> HeldOut:
    """Each participant's log-likelihood for choices that their fit never saw.

    Parameters
    ----------
    model, trials
        What to fit, and to what.
    by
        Columns whose conditions are held out and reported apart. Maximum likelihood also fits them
        apart; a hierarchical fit follows its formula.
    method
        The fitter. A hierarchical fit predicts each choice by its mean over the posterior. "mle"
        has the default priors here, since without them one fold's extreme estimate can decide a
        comparison. Pass `priors=None` for plain maximum likelihood.
    folds
        The most fits for each participant. With no more blocks than this, each is left out in
        turn. More blocks are dealt into folds at random.
    tail
        For a participant with a single block, the share of choices at its end to hold out.
    seed
        Deals the folds, and seeds the fits.
    n_jobs, progress, **options
        For `fit_mle` or `fit_hierarchical`, such as `priors` or `formula`.
    """
    check_model(model)
    if not (is_number(tail) and 0 < tail < 1):
        raise InputError(f"tail is {tail!r}. Give a share between 0 and 1, such as 0.25.")
    folds, seed = whole_number(folds, "folds", least=2), whole_number(seed, "seed", least=0)
    checked_options(method, {k: x for k, x in options.items() if k != "participants"})
    if method == "mle":
        options = {"by": by, "level": None, "priors": "default"} | options
    table = standardised(trials, model.task).reset_index(drop=True)
    packed = pack_trials(table, model.task, as_list(by))
    check_conditions(packed.units, _COLUMNS)
    arrays, unit = packed.arrays, packed.unpack(packed.arrays.unit_of_row)
    fold = packed.unpack(assign_folds(arrays, folds, tail, seed))
    if not (is_held := packed.unpack(arrays.scored) & (fold != NEVER)).any():
        raise InputError("Nobody has two scored choices. Check the forced and scored columns.")

    problem = pd.Series("too few choices to hold any out", packed.units, dtype=str)
    problem.iloc[np.unique(unit[is_held])] = ""
    log_likelihood = np.full(len(table), np.nan)
    with progress_bar("Cross-validating", int(fold.max()) + 1, progress) as bar:
        for k in range(fold.max() + 1):
            # Maximum likelihood has no need of participants with nothing in this fold.
            rows = np.isin(unit, unit[fold == k]) | (method != "mle")
            hidden = fold[rows] == k
            fit = refit(model, _without(table[rows], hidden), method, options, seed, n_jobs)
            log_likelihood[fold == k] = _predicted(fit, table[rows], hidden)[hidden]
            if method == "mle":
                troubled = rows_for(fit.stats.index, packed.units, True)[~fit.stats["converged"]]
                problem.iloc[troubled] = _UNCONVERGED
            elif not fit.converged:
                problem[problem == ""] = _UNCONVERGED
            bar.advance()
    if len(failed := np.unique(unit[is_held & np.isnan(log_likelihood)])):
        problem.iloc[failed] = "the remaining trials could not be fitted"
    if (unpredicted := (problem != "") & (problem != _UNCONVERGED)).any():
        announce(f"No held-out likelihood for {naming(unpredicted)}. See the problem column.")

    choices = table[["subject", "block", "trial", "choice"]].assign(
        fold=fold + 1, log_likelihood=log_likelihood, chance=packed.unpack(arrays.chance)
    )
    return HeldOut.of(
        choices.set_axis(trials.index)[is_held],
        unit[is_held],
        problem,
        fingerprints=[fingerprints(x, model.task) for x in (table, table.assign(scored=is_held))],
        settings={"model": repr(fit.model), "fitter": _in_words(fit), "folds": folds, "seed": seed},
    )


def _in_words(fit: Any) -> str:
    if "method" in fit.settings:
        return f"hierarchical, {fit.settings['method']}"
    return "maximum a posteriori" if fit.settings["priors"] else "maximum likelihood"


def _without(table: pd.DataFrame, hidden: Any) -> pd.DataFrame:
    """The hidden trials as missed ones, so that not even the reward scale learns from them."""
    blank = {name: table[name].mask(hidden) for name in ("choice", "reward")}
    return table.assign(**blank, forced=table["forced"] & ~hidden)


def _predicted(fit: Any, table: pd.DataFrame, hidden: Any) -> Floats:
    """Each row's log probability, after its real history, averaged over the fit's draws."""
    packed = pack_trials(table, fit.task, fit.params.index.names[1:])
    arrays, hidden = packed.arrays, hidden[packed.order]
    seen = reward_ranges(fit.task, np.where(hidden, np.nan, arrays.reward), arrays.unit_rows[:-1])
    kernel = fit.model.kernel(arrays._replace(scored=arrays.scored & hidden, **reward_scale(seen)))
    rows, draws = rows_for(packed.units, fit.params.index), fit.draws()
    draws, total = draws[:: -(-len(draws) // _MOST_DRAWS), rows], np.full(len(table), -np.inf)
    with np.errstate(invalid="ignore"):
        for theta in draws:
            total = np.logaddexp(total, kernel.trial_log_likelihoods(theta))
    if "problem" in fit.stats:
        total[(fit.stats["problem"].to_numpy()[rows] != "")[arrays.unit_of_row]] = np.nan
    return packed.unpack(total - math.log(len(draws)))
