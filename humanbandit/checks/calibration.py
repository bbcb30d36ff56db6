"""Simulation-based calibration (Talts et al. 2018; Modrák et al. 2023).

When the truth is drawn from the prior, its rank among draws from the right posterior is uniform.
"""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import stats

from humanbandit.arguments import whole_number
from humanbandit.checks.pieces import Workers, check_count, seed_for
from humanbandit.checks.plans import plans
from humanbandit.checks.refit import checked_options, refit
from humanbandit.checks.study import Study, study_settings
from humanbandit.environments import Environment
from humanbandit.errors import InputError, listing
from humanbandit.files import PathLike
from humanbandit.fitting.space import Scale
from humanbandit.game import check_players, range_of
from humanbandit.hierarchical.hierarchy import STRUCTURE, Hierarchy, build
from humanbandit.hierarchical.laplace import Draws
from humanbandit.hierarchical.posterior import GROUP, group_draws
from humanbandit.models.model import Model
from humanbandit.simulation import simulate
from humanbandit.trials.pack import pack_trials

N_DRAWS = 99  # so that there are 100 ranks
_FALSE_ALARMS = 0.01  # the chance that a calibrated fitter fails the check


class Calibration(Study):
    """Ranks of true values among posterior draws.

    Attributes
    ----------
    table
        A row for each repetition and `quantity`, with its `rank` from 0 to 99.
    """

    def counts(self) -> pd.DataFrame:
        """How many ranks fell in each of some equal bins: quantity × the bin's lowest rank."""
        width = next((w for w in (10, 20, 25) if self.settings["repetitions"] * w >= 1000), 50)
        bins = pd.crosstab(self.table["quantity"], self.table["rank"] // width * width)
        order = self.table["quantity"].unique()
        return bins.reindex(index=order, columns=range(0, N_DRAWS + 1, width), fill_value=0)

    def summary(self) -> pd.DataFrame:
        """A χ² test of each quantity's ranks, at 1% over all of them together."""
        counts = self.counts()
        p_value = pd.Series(stats.chisquare(counts.to_numpy(), axis=1).pvalue, counts.index)
        return pd.DataFrame({"p_value": p_value, "uniform": p_value > _FALSE_ALARMS / len(counts)})

    @property
    def passed(self) -> bool:
        return bool(self.summary()["uniform"].all())

    def plot(self, axes: Any = None) -> Any:
        """A histogram of ranks on one of `axes` for each quantity. Returns the axes."""
        from humanbandit.plots.studies import rank_histograms

        return rank_histograms(self.counts(), axes)

    def __repr__(self) -> str:
        summary, n = self.summary(), self.settings["repetitions"]
        verdict = f"FAILED: not uniform for {listing(summary.index[~summary['uniform']])}."
        unfinished = self.table.loc[~self.table["converged"], "repetition"].nunique()
        lines = [
            f"Calibration over {n:,} simulated groups ({self.settings['method']})",
            self.settings["model"],
            "Passed: the ranks are consistent with uniform." if self.passed else verdict,
            f"Fits that did not converge, whose ranks count too: {unfinished:,}.",
        ]
        return "\n".join([*lines, "", summary.to_string(float_format="{:.2g}".format)])


def calibrate(
    model: Model,
    environment: Environment,
    *,
    design: pd.DataFrame | Mapping[str, Any],
    player: Model | None = None,
    repetitions: int = 200,
    method: Literal["mcmc", "laplace"] = "mcmc",
    seed: int = 0,
    n_jobs: int = -1,
    client: Any = None,
    folder: PathLike | None = None,
    progress: bool = True,
    **options: Any,
) -> Calibration:
    """Check that hierarchical fits have the right uncertainty, on groups drawn from their prior.

    Parameters
    ----------
    design
        A table from `design`, real trials, or a dict of the arguments of `design`.
    player
        A model with the same parameters to simulate from, in place of the one that is fitted.
    repetitions
        Groups to simulate and fit; at least 20.

    Notes
    -----
    The other arguments are those of `recover`. The quantities are all of the group's numbers, the
    first participant's parameters, and the log-likelihood. Without a `reward_range`, the priors
    follow the bandit's, since they must not depend on the data.
    """
    check_players(model, environment)
    check_players(player := player or model, environment)
    if method == "mle":
        raise InputError('Calibration is of a hierarchical fit. Give method="mcmc" or "laplace".')
    options = {"max_thin": 4} | checked_options(method, dict(options))
    limits = options.pop("fixed", None), options.pop("bounds", None)
    model, player = model.constrained(*limits), player.constrained(*limits)
    if player.parameter_names != model.parameter_names:
        raise InputError(f"The player needs the parameters {listing(model.parameter_names)}.")
    seed = whole_number(seed, "seed", least=0)
    repetitions = whole_number(repetitions, "repetitions", 20)
    check_count(repetitions)
    if options.get("draws", N_DRAWS) < N_DRAWS:
        raise InputError(f"Ranks are among {N_DRAWS} draws. Ask for at least that many.")
    plan, *others = plans(model.task, design, {}, as_tables=True)
    if others:
        raise InputError("Calibration takes one design. Give one number for each of its sizes.")
    model.task = copy.copy(model.task)
    model.task.reward_range = range_of(model.task, environment)

    scale = Scale.of(model, np.array([model.task.reward_range]))
    typical = scale.natural(np.array([p.typical for p in model.parameters]))[0]
    theta = dict(zip(model.parameter_names, typical, strict=True))
    example = simulate(model, environment, theta, design=plan.table, seed=0)
    hierarchy = build(model, example, **{k: options[k] for k in STRUCTURE if k in options})
    run = partial(_ranks, hierarchy, player, environment, plan.table, method, options)
    pieces = [partial(run, k + 1, seed_for(seed, k)) for k in range(repetitions)]
    study = "calibration", model, player, environment, plan, method, options, repetitions, seed
    table = Workers(n_jobs, client, folder, progress).run(pieces, study)
    settings = study_settings(model, environment, [plan], method, options, seed) | {
        "player": repr(player),
        "repetitions": repetitions,
    }
    return Calibration(model, model.task, table, settings)


def _ranks(
    hierarchy: Hierarchy,
    player: Model,
    environment: Environment,
    design: pd.DataFrame,
    method: str,
    options: dict[str, Any],
    repetition: int,
    seed: int,
) -> pd.DataFrame:
    model, units, rng = hierarchy.model, hierarchy.packed.units, np.random.default_rng(seed)
    truth = Draws._make(x[None, None] for x in hierarchy.from_prior(rng))
    group, natural = group_draws(hierarchy, truth), hierarchy.natural(truth.z[0, 0])
    params = pd.DataFrame(natural, units, model.parameter_names)
    trials = simulate(player, environment, params, design=design, seed=seed_for(seed, 0))
    fit = refit(model, trials, method, options, seed_for(seed, 1))

    draws = fit.draws()
    kept = np.arange(N_DRAWS) * len(draws) // N_DRAWS
    pairs = {}
    for variable, name in fit.group[["variable", "name"]].to_numpy():
        true, found = (
            x[variable].sel({GROUP[variable]: name}) for x in (group, fit.idata["posterior"])
        )
        pairs[f"{variable} of {name}"] = np.r_[true.item(), found.to_numpy().ravel()[kept]]
    values = np.concatenate([natural[None], draws[kept]])
    pairs |= {f"first participant's {name}": values[:, 0, k] for k, name in enumerate(params)}
    kernel = model.kernel(pack_trials(trials, model.task, units.names[1:]).arrays)
    pairs["log-likelihood"] = np.array(
        [kernel.log_likelihood(np.arange(len(x)), x).sum() for x in values]
    )
    ranks = [(x[1:] < x[0]).sum() + rng.integers((x == x[0]).sum() or 1) for x in pairs.values()]
    columns = {"repetition": repetition, "quantity": list(pairs), "rank": ranks}
    return pd.DataFrame(columns | {"converged": fit.converged})
