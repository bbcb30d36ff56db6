"""Parameter recovery: simulate known parameters, fit them, and compare."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

import humanbandit as hb
from humanbandit.arguments import confidence_level, whole_number
from humanbandit.checks.batches import BATCH_WORK, Batch, batches_of, check_subjects
from humanbandit.checks.pieces import Workers, check_count, seed_for
from humanbandit.checks.plans import SIZES, plans, varied
from humanbandit.checks.recovered import Recovery
from humanbandit.checks.refit import checked_options, player_for, refit
from humanbandit.checks.study import study_settings
from humanbandit.checks.truths import named_in, truths
from humanbandit.environments import Environment
from humanbandit.errors import InputError
from humanbandit.files import PathLike
from humanbandit.game import check_players, range_of
from humanbandit.models.model import Model
from humanbandit.models.tables import long_table

Sizes = int | Sequence[int] | None


def recover(
    model: Model,
    environment: Environment,
    *,
    params: Any = None,
    subjects: Sizes = None,
    blocks: Sizes = None,
    trials: Sizes = None,
    design: pd.DataFrame | Mapping[str, Any] | None = None,
    method: Literal["mle", "laplace", "mcmc"] = "mle",
    repetitions: int = 1,
    level: float = 0.95,
    seed: int = 0,
    n_jobs: int = -1,
    client: Any = None,
    folder: PathLike | None = None,
    progress: bool = True,
    **options: Any,
) -> Recovery:
    """Simulate participants with known parameters, and fit them.

    Parameters
    ----------
    model, environment
        Who plays, and what.
    params
        The truth: a parameter table, a fit, a `Population`, or a dict of (low, high) ranges and
        single values. A parameter that the dict leaves out gets a default range.
    subjects, blocks, trials
        As in `simulate`. A table's participants are used in turn to make up `subjects`. With
        lists, every combination is studied.
    design
        A table as in `simulate`, or a dict of the arguments of `design`.
    method
        The fitter. The same seed simulates the same trials for each.
    repetitions
        How many times to run each design.
    level
        The intervals' level.
    seed
        With the arguments above and `options`, this alone decides the result.
    n_jobs, client
        Cores to use, or -1 for all of them; or a Dask client to run on.
    folder
        Where to keep each finished piece. The same call then resumes from them.
    progress
        Whether to show a progress bar in a terminal or a notebook.
    **options
        For `fit_mle` or `fit_hierarchical`, such as `priors` or `formula`. `fixed` and `bounds`
        also apply to the truth of a parameter that `params` leaves out.
    """
    check_players(model, environment)
    options = checked_options(method, options) | {"level": confidence_level(level)}
    reward_range = range_of(model.task, environment)
    model = player_for(model, options, named_in(params)).on_scale(reward_range)
    # Default ranges keep inside the fitter's bounds. A population's scales do not follow them.
    bounds = None if isinstance(params, hb.Population) else options.get("bounds")
    source = model.constrained(bounds=bounds)
    seed = whole_number(seed, "seed", least=0)
    repetitions = whole_number(repetitions, "repetitions")
    designs = plans(model.task, design, dict(zip(SIZES, (subjects, blocks, trials), strict=True)))
    check_count(repetitions * len(designs))
    check_subjects(repetitions * sum(plan.sizes.get("subjects", 0) for plan in designs))
    if isinstance(params, hb.Population) and method != "mle":
        options.setdefault("formula", params.formula)

    pieces, drawn, work = [], [], 0.0
    for repetition in range(repetitions):
        for number, plan in enumerate(designs):
            # Designs share their truths, so that their differences are not those of the samples.
            truth = truths(source, params, plan, reward_range, seed_for(seed, repetition))
            if taken := {*SIZES, "repetition", "true", "problem"}.intersection(truth.index.names):
                raise InputError(f"The study has its own {taken.pop()}. Rename that condition.")
            batches = batches_of(model, truth, plan, (seed, repetition, number))
            labels = varied(designs, plan) | (
                {"repetition": repetition + 1} if repetitions > 1 else {}
            )
            for group in [[batch] for batch in batches] if method == "mle" else [batches]:
                pieces.append(
                    partial(_recovered, model, environment, group, method, options, labels)
                )
            drawn.append(truth)
            work += len(batches) * BATCH_WORK * (1 if method == "mle" else 40)
    study = "recovery", model, environment, drawn, designs, method, options, seed
    table = Workers(n_jobs, client, folder, progress).run(pieces, study, work)
    settings = study_settings(model, environment, designs, method, options, seed) | {
        "level": options["level"],
        **model.labelling(),
    }
    return Recovery(model, model.task, table, settings)


def _recovered(
    model: Model,
    environment: Environment,
    batches: list[Batch],
    method: str,
    options: dict[str, Any],
    labels: dict[str, int],
) -> pd.DataFrame:
    played = [batch.play(model, environment) for batch in batches]
    truth = pd.concat([batch.truth for batch in batches])
    conditions = list(truth.index.names[1:])
    if conditions:
        by_condition = {"formula": " * ".join(f"C(`{name}`)" for name in conditions)}
        options = ({"by": conditions} if method == "mle" else by_condition) | options
    fit = refit(model, pd.concat(played, ignore_index=True), method, options, batches[0].seed)
    table = fit.estimates.drop(columns=["mean", "sd", "r_hat"], errors="ignore")

    units, names = fit.params.index, list(fit.params)
    if not set(conditions) <= set(units.names):
        raise InputError(f"The truth differs by {conditions[0]}, so the formula needs that term.")
    keys = units.droplevel([name for name in units.names if name not in truth.index.names])
    true = truth[names].to_numpy()[truth.index.get_indexer(keys)]
    if method == "mle":
        unfinished = (fit.stats["problem"] == "") & ~fit.stats["converged"]
        problem = fit.stats["problem"].mask(unfinished, "did not converge").to_numpy()
    else:
        table["at_bound"] = False
        problem = np.full(len(units), "" if fit.converged else "did not converge")
    front = long_table(units, names, {"true": true})
    table = front.join(table.drop(columns=front.columns[:-1]))
    table["problem"] = pd.array(problem.repeat(len(names)), dtype=str)
    return pd.DataFrame(labels, table.index).join(table)
