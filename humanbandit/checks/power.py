"""How often a design would detect an effect, and how often it would report one that is absent."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from humanbandit.arguments import confidence_level, whole_number
from humanbandit.checks.pieces import Workers, check_count, seed_for
from humanbandit.checks.plans import by_design, plans, varied
from humanbandit.checks.population import Cohort, as_population
from humanbandit.checks.refit import checked_options, player_for, refit
from humanbandit.checks.study import Study, study_settings
from humanbandit.checks.truths import named_in
from humanbandit.environments import Environment
from humanbandit.errors import InputError
from humanbandit.files import PathLike
from humanbandit.game import check_players, range_of
from humanbandit.hierarchical.formula import Formulas
from humanbandit.hierarchical.priors import Link, Prior
from humanbandit.models.model import Model
from humanbandit.simulation import simulate

_FITS_IN_A_PIECE = {"laplace": 5, "mcmc": 1}


class Power(Study):
    """Simulated experiments, with the effects and without.

    Attributes
    ----------
    table
        A row for each experiment and term. `planted` says whether the experiment had the effects.
    """

    def summary(self) -> pd.DataFrame:
        """A row for each design and term. Each `error` is a Monte Carlo standard error.

        `power` is the share of experiments with the effects whose interval left out 0 on the
        effect's side; for a term whose `effect` is 0, on either side. `false_positive_rate` is the
        share without any effects whose interval left out 0. A `failed` fit detects nothing.
        """
        return by_design(self.table, "parameter", "term").apply(_rates).astype({"failed": int})

    def __repr__(self) -> str:
        settings = self.settings
        lines = [
            f"Power from {settings['repetitions']:,} simulated experiments with the effects, and "
            f"as many without ({settings['method']})",
            settings["model"],
            settings["environment"],
            f"An effect is detected when its {100 * settings['level']:g}% posterior interval "
            "leaves out 0, on the right side.",
            *settings["scales"],
        ]
        return "\n".join([*lines, "", self.summary().to_string(float_format="{:.3g}".format)])


def _rates(rows: pd.DataFrame) -> pd.Series:
    right_side = rows["true"] * rows["estimate"] >= 0
    detected = rows["credible"] & rows["converged"] & right_side
    columns: dict[str, float] = {}
    for name, planted in (("power", True), ("false_positive_rate", False)):
        found = detected[rows["planted"] == planted]
        # Adding one of each outcome keeps the error above 0 when all experiments agree.
        share = (found.sum() + 1) / (len(found) + 2)
        error = np.sqrt(share * (1 - share) / len(found))
        columns |= {name: found.mean(), f"{name.removesuffix('_rate')}_error": error}
    effect = rows.loc[rows["planted"], "true"].iloc[0]
    return pd.Series({"effect": effect, **columns, "failed": (~rows["converged"]).sum()})


def power(
    model: Model,
    environment: Environment,
    *,
    design: pd.DataFrame | Mapping[str, Any],
    population: Any,
    formula: Formulas | None = None,
    effects: Mapping[str, Any] | None = None,
    repetitions: int = 200,
    method: Literal["laplace", "mcmc"] = "laplace",
    level: float = 0.95,
    seed: int = 0,
    n_jobs: int = -1,
    client: Any = None,
    folder: PathLike | None = None,
    progress: bool = True,
    **options: Any,
) -> Power:
    """Simulate experiments, fit each hierarchically, and count how often the effects show.

    Parameters
    ----------
    design
        A table from `design`, real trials, or a dict of the arguments of `design`, in which lists
        of `subjects`, `blocks` and `trials` are crossed.
    population
        A `Population`, or a hierarchical fit to take one from.
    formula, effects
        As in `Population`, and in place of its own. The same formula is fitted.
    repetitions
        Experiments with the effects, and as many again without.

    Notes
    -----
    The other arguments are those of `recover`.
    """
    check_players(model, environment)
    if method == "mle":
        raise InputError('Power is that of a hierarchical fit. Give method="laplace" or "mcmc".')
    if "reference" in options:
        raise InputError(
            "Effects are measured from a design's first levels. Reorder those instead."
        )
    present = as_population(population, formula=formula, effects=effects)
    options = checked_options(method, options) | {"level": confidence_level(level)}
    seed = whole_number(seed, "seed", least=0)
    repetitions = whole_number(repetitions, "repetitions")
    model = player_for(model, options, named_in(present))
    model = model.on_scale(range_of(model.task, environment))
    free = model.constrained(options.get("fixed")).parameter_names
    links = {name: link for name, link in (present.links or {}).items() if name in free}
    options = _on_same_scale(options | {"formula": present.formula}, links)
    designs = plans(model.task, design, {}, as_tables=True)
    pieces = []
    step = _FITS_IN_A_PIECE[method]
    check_count(2 * repetitions * len(designs))
    for number, plan in enumerate(designs):
        for planted, source in ((True, present), (False, replace(present, effects={}))):
            cohort = source.on(model, plan.table)
            labels = varied(designs, plan) | {"planted": planted}
            if planted and not any(x for (name, _), x in cohort.effects.items() if name in free):
                raise InputError(
                    "There is no effect to detect. Give one on a free parameter, as in "
                    'effects={"lam": 0.3}.'
                )
            run = partial(
                _experiments, model, environment, plan.table, cohort, method, options, labels
            )
            seeds = [(k + 1, seed_for(seed, number, planted, k)) for k in range(repetitions)]
            pieces += [partial(run, seeds[k : k + step]) for k in range(0, repetitions, step)]
    study = "power", model, environment, present, designs, method, options, repetitions, seed
    table = Workers(n_jobs, client, folder, progress).run(pieces, study)
    settings = study_settings(model, environment, designs, method, options, seed) | {
        "population": repr(present),
        "level": options["level"],
        "repetitions": repetitions,
        "scales": _scales(present.on(model, designs[0].table), present.typical),
    }
    return Power(model, model.task, table, settings)


def _on_same_scale(options: dict[str, Any], links: Mapping[str, Link]) -> dict[str, Any]:
    """Fit on the population's links, so that an estimate and its effect are in the same units."""
    bounded = {name: link for name, link in links.items() if link.name in ("logit", "probit")}
    given = options.get("priors") or {}
    if not isinstance(given, Mapping):
        raise InputError('priors is a dict, such as {"lam": Prior(mean=(0.5, 1.5), sd=1)}.')
    priors = dict(given)
    for name, link in bounded.items():
        if link.name == "probit" and isinstance(prior := priors.get(name, Prior()), Prior):
            priors[name] = replace(prior, link=prior.link or "probit")
    bounds = {name: (link.low, link.high) for name, link in bounded.items()}
    return options | {"bounds": bounds | dict(options.get("bounds") or {}), "priors": priors}


def _scales(cohort: Cohort, typical: Mapping[str, float]) -> list[str]:
    sentences = []
    for (name, term), size in cohort.effects.items():
        link = cohort.links[list(cohort.centres).index(name)]
        if size:
            moved = link.natural(link.unconstrained(typical[name]) + size)
            scale = "in its own units" if link.name == "identity" else f"on the {link.name} scale"
            said = (
                f"{term} adds {size:g} to {name} {scale}: {typical[name]:.3g} becomes {moved:.3g}."
            )
            sentences.append(said)
    return sentences + [
        f"Participants' {name} is taken to correlate at {r:.2g} between conditions."
        for name, r in cohort.reliability.items()
        if r < 1
    ]


def _experiments(
    model: Model,
    environment: Environment,
    design: pd.DataFrame,
    cohort: Cohort,
    method: str,
    options: dict[str, Any],
    labels: dict[str, Any],
    seeds: list[tuple[int, int]],
) -> pd.DataFrame:
    tables = []
    for repetition, seed in seeds:
        params = cohort.draw(seed_for(seed, 0))
        trials = simulate(model, environment, params, design=design, seed=seed_for(seed, 1))
        fit = refit(model, trials, method, options, seed)
        table = fit.effects()[["parameter", "term", "estimate", "lower", "upper", "credible"]]
        table.insert(
            2, "true", [cohort.effects[key] for key in table.iloc[:, :2].itertuples(False)]
        )
        front = pd.DataFrame(labels | {"repetition": repetition}, table.index)
        tables.append(front.join(table).assign(converged=fit.converged))
    return pd.concat(tables, ignore_index=True)
