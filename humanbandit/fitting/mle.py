"""Fit each participant by maximum likelihood."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import chdtrc, ndtri

from humanbandit.arguments import confidence_level, whole_number, worker_count
from humanbandit.engine.loop import Floats, Integers
from humanbandit.errors import InputError, announce
from humanbandit.fitting.estimates import Estimates, estimate
from humanbandit.fitting.objective import Objective
from humanbandit.fitting.priors import Priors, PriorSpec
from humanbandit.fitting.result import MLEFit
from humanbandit.fitting.search import default_starts, draw_candidates
from humanbandit.fitting.space import Space
from humanbandit.labels import as_list
from humanbandit.models.model import Bounds, Model
from humanbandit.models.parameters import UNITS
from humanbandit.models.tables import check_conditions, long_table
from humanbandit.progress import progress_bar
from humanbandit.trials.pack import PackedTrials, pack_trials
from humanbandit.trials.table import used_trials

MAX_STARTS = 10_000
_STATS = ("log_likelihood", "n_choices", "aic", "bic", "pseudo_r2", "converged", "problem")

# Work is trials × Task.work × starts. A batch is then a second or two: long enough to spread the
# cost of Python, and short enough for the progress bar and for Ctrl-C.
_BATCH_WORK = 16_000_000
_BATCH_CLIMBS = 8_000
_WORTH_A_THREAD = 1_500_000


def fit_mle(
    model: Model,
    trials: pd.DataFrame,
    *,
    by: str | Sequence[str] | None = None,
    fixed: Mapping[str, float] | None = None,
    bounds: Bounds | None = None,
    priors: PriorSpec = None,
    level: float | None = 0.95,
    starts: int | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool = True,
) -> MLEFit:
    """Find each participant's most likely parameters, with profile-likelihood intervals.

    Parameters
    ----------
    model, trials
        What to fit, and to what.
    by
        Columns whose conditions are fitted apart.
    fixed, bounds
        As in `Model`, and on top of the model's own.
    priors
        For a maximum a posteriori fit: "default", or a mapping from parameters to "default" or to
        a scipy.stats distribution in natural units.
    level
        The intervals' confidence level, or None for no intervals.
    starts
        Local searches for each participant. By default two for each parameter, and at least 8.
    seed
        Places the starts.
    n_jobs
        Threads to use, or -1 for every core. The result does not depend on it.
    progress
        Whether to show a progress bar in a terminal or a notebook.
    """
    if not isinstance(model, Model):
        raise InputError("fit_mle takes the model first, as in fit_mle(SoftmaxUCL(task), trials).")
    model = model.constrained(fixed, bounds)
    model.require_fittable()
    size, seed = len(model.parameters), whole_number(seed, "seed", least=0)
    starts = whole_number(default_starts(size) if starts is None else starts, "starts")
    if starts > MAX_STARTS:
        raise InputError(f"starts is {starts:,}. Give at most {MAX_STARTS:,}.")
    level, threads = None if level is None else confidence_level(level), worker_count(n_jobs)

    packed = pack_trials(trials, model.task, as_list(by))
    check_conditions(packed.units, [*_STATS, *model.parameter_names])
    space = Space.of(model, packed.reward_range)
    objective = Objective(model.kernel(packed.arrays), Priors(priors, space))
    problems = _problems(model, packed)
    units = np.flatnonzero(problems == "")
    work = np.diff(packed.arrays.unit_rows)[units] * model.task.work * starts
    work = np.maximum(work, starts * _BATCH_WORK // _BATCH_CLIMBS)
    z = None if level is None else float(ndtri((1 + level) / 2))
    found = Estimates.blank(len(packed.units), size)

    def fit_batch(batch: Integers) -> int:
        found.put(batch, estimate(objective, batch, draw_candidates(starts, size, seed), z))
        return len(batch)

    threads = int(np.clip(work.sum() // _WORTH_A_THREAD, 1, threads))
    pool = Parallel(threads, require="sharedmem", return_as="generator_unordered")
    with progress_bar("Fitting", len(units), progress) as bar:
        for done in pool(map(delayed(fit_batch), _batches(units, work, threads))):
            bar.advance(done)
    problems[(problems == "") & np.isnan(found.log_likelihood)] = "no finite likelihood in bounds"

    stats = _stats(packed, found, size, problems)
    kept = (
        ["estimate", "lower", "upper", "at_bound", "identified"] if z else ["estimate", "at_bound"]
    )
    fit = MLEFit(
        model=model,
        task=model.task,
        trials=used_trials(trials, packed.columns, model.task),
        params=pd.DataFrame(found.estimate, packed.units, model.parameter_names),
        stats=stats.assign(log_prior=found.log_prior) if objective.priors else stats,
        estimates=long_table(
            packed.units, model.parameter_names, {k: getattr(found, k) for k in kept}
        ),
        settings={
            "model": repr(model),
            **model.labelling(),
            "seed": seed,
            "starts": starts,
            "level": level,
            "priors": objective.priors.describe(),
            "reward_scale": "task" if model.task.reward_range else "participant",
        },
    )
    for failure in fit.failures():
        announce(failure)
    return fit


def _problems(model: Model, packed: PackedTrials) -> Any:
    """Why each unit cannot be fitted, or ''."""
    problems = np.full(len(packed.units), "", dtype=object)
    if any(UNITS[parameter.unit].reward_power for parameter in model.parameters):
        no_scale = ~(packed.reward_range[:, 1] > packed.reward_range[:, 0])
        problems[no_scale] = "rewards never vary, so the task needs a reward_range"
    problems[packed.n_choices == 0] = "no scored choices"
    return problems


def _batches(units: Integers, work: Integers, threads: int) -> list[Integers]:
    """Runs of units with about equal work, as many for each thread."""
    if not units.size:
        return []
    count = threads * -(-work.sum() // (_BATCH_WORK * threads))
    batch = (work.cumsum() - work / 2) * count // work.sum()
    return np.split(units, np.flatnonzero(np.diff(batch)) + 1)


def _stats(packed: PackedTrials, found: Estimates, size: int, problems: Any) -> pd.DataFrame:
    log_likelihood, n_choices = found.log_likelihood, packed.n_choices
    chance: Floats = np.where(
        packed.chance_log_likelihood < 0, packed.chance_log_likelihood, np.nan
    )
    gain = log_likelihood - chance
    columns = {
        "log_likelihood": log_likelihood,
        "n_choices": n_choices,
        "aic": 2 * size - 2 * log_likelihood,
        "bic": size * np.log(np.maximum(n_choices, 1)) - 2 * log_likelihood,
        "pseudo_r2": gain / -chance,
        "converged": found.converged,
        "above_chance": chdtrc(max(size, 1), np.maximum(2 * gain, 0)) < 0.05,
        "problem": pd.array(problems, dtype=str),
        "reward_low": packed.reward_range[:, 0],
        "reward_high": packed.reward_range[:, 1],
    }
    return pd.DataFrame(columns, packed.units)
