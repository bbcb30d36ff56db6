"""Fit a group and its participants together."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from humanbandit.arguments import confidence_level, whole_number, worker_count
from humanbandit.errors import InputError, announce, counted
from humanbandit.hierarchical.covariates import Participants
from humanbandit.hierarchical.effects import effect_table
from humanbandit.hierarchical.formula import Formulas
from humanbandit.hierarchical.hierarchy import Hierarchy, build
from humanbandit.hierarchical.laplace import Draws, approximate
from humanbandit.hierarchical.layout import Layout
from humanbandit.hierarchical.likelihood import Likelihood
from humanbandit.hierarchical.modes import search_each_unit
from humanbandit.hierarchical.posterior import SAMPLE, group_draws, participant_draws
from humanbandit.hierarchical.priors import GroupPriors
from humanbandit.hierarchical.result import MAX_NUMBERS, HierarchicalFit
from humanbandit.hierarchical.sampler import Sampler, Samples
from humanbandit.hierarchical.summaries import describe_draws
from humanbandit.hierarchical.verdict import MAX_PARTICIPANT_R_HAT, Judge, Verdict
from humanbandit.labels import naming
from humanbandit.models.model import Bounds, Model
from humanbandit.models.tables import check_conditions, long_table
from humanbandit.progress import progress_bar
from humanbandit.threads import threads
from humanbandit.trials.table import used_trials

_LAPLACE_PROPOSALS = 400
_FEW_PARTICIPANTS = 5
_COLUMNS = (
    *("parameter", "estimate", "lower", "upper", "mean", "sd"),
    *("n_choices", "r_hat", "converged"),
)


def fit_hierarchical(
    model: Model,
    trials: pd.DataFrame,
    *,
    formula: Formulas = "1",
    participants: Participants = None,
    reference: Mapping[str, Any] | None = None,
    shared: str | Sequence[str] = (),
    random_slopes: bool = True,
    correlated: bool = False,
    fixed: Mapping[str, float] | None = None,
    bounds: Bounds | None = None,
    priors: GroupPriors = None,
    method: Literal["mcmc", "laplace"] = "mcmc",
    chains: int = 4,
    draws: int = 1000,
    max_thin: int = 32,
    level: float = 0.95,
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool = True,
) -> HierarchicalFit:
    """Find the posterior of a group, the effects on it, and each of its participants.

    Parameters
    ----------
    model, trials
        What to fit, and to what.
    formula
        The terms that parameters depend on, as in "1 + group * anxiety". For just some
        parameters: {"lam": "1 + context"}, or ["lam ~ context", "gamma ~ group"].
    participants
        A CSV file or DataFrame with a row for each participant, whose columns formulas can name.
    reference
        The level that each column's effects are measured from; by default, its first.
    shared
        Parameters that do not differ between participants.
    random_slopes
        Whether the effect of a term that varies within participants differs between them.
    correlated
        Whether different parameters are correlated across participants.
    fixed, bounds
        As in `Model`, and on top of the model's own. Only bounds that you give limit this fit.
    priors
        A `Prior` for any parameter, and an LKJ shape for "correlation". See `group_priors`.
    method
        "mcmc" draws from the exact posterior. "laplace" approximates it, and the evidence.
    chains, draws
        The number of Markov chains, and of draws to keep from each. Laplace has one chain.
    max_thin
        Until the chains converge they run twice as long, and keep every second draw, up to this
        many iterations for each draw.
    level
        The probability in each central interval.
    seed
        The same seed gives the same draws.
    n_jobs
        Threads to use, or -1 for every core. The result does not depend on it.
    progress
        Whether to show a progress bar in a terminal or a notebook.

    Notes
    -----
    Ctrl-C during sampling returns the draws so far, marked as interrupted.
    """
    if method not in ("mcmc", "laplace"):
        raise InputError(f'method is {method!r}. Give "mcmc" or "laplace".')
    chains = whole_number(chains, "chains", least=2) if method == "mcmc" else 1
    draws, max_thin = whole_number(draws, "draws", least=10), whole_number(max_thin, "max_thin")
    seed, level = whole_number(seed, "seed", least=0), confidence_level(level)
    cores, rng = worker_count(n_jobs), np.random.default_rng(seed)
    hierarchy = build(
        model,
        trials,
        formula=formula,
        participants=participants,
        reference=reference,
        shared=shared,
        random_slopes=random_slopes,
        correlated=correlated,
        fixed=fixed,
        bounds=bounds,
        priors=priors,
    )
    check_conditions(hierarchy.packed.units, [*_COLUMNS, *hierarchy.model.parameter_names])
    if chains * draws * (hierarchy.fixed[..., 0].size + len(hierarchy.own) ** 2) > MAX_NUMBERS:
        raise InputError(f"{chains * draws:,} draws would take over 2 GB. Ask for fewer draws.")

    with (
        np.errstate(all="ignore"),  # a proposal that overflows is just refused
        threads(n_jobs) as pool,
        progress_bar("Searching", None, progress) as bar,
    ):
        layout, likelihood = Layout.of(hierarchy), Likelihood(hierarchy, pool, cores)
        searched, judge = search_each_unit(hierarchy, likelihood, seed), Judge(hierarchy, level)
        if method == "mcmc":
            sampler = Sampler(hierarchy, layout, likelihood, rng)
            sampler.warm_up(searched, chains, bar)
            samples, log_evidence = sampler.sample(draws, max_thin, judge.is_enough, bar), None
            verdict = judge.of_chains(samples)
        else:
            approximation = approximate(hierarchy, layout, likelihood, searched, 0.02)
            found, log_evidence = approximation.draw(draws, _LAPLACE_PROPOSALS, rng)
            samples = Samples(Draws._make(array[None] for array in found), {}, 1, False)
            settled = approximation.converged and bool(np.isfinite(log_evidence))
            verdict = judge.of_approximation(samples.draws, settled)
        settings = {"method": method, "seed": seed, "level": level, "chains": chains}
        fit = _labelled(hierarchy, trials, samples, verdict, log_evidence, settings)
    if not fit.converged:
        announce(" ".join(fit.diagnostics))
    return fit


def _labelled(
    hierarchy: Hierarchy,
    trials: pd.DataFrame,
    samples: Samples,
    verdict: Verdict,
    log_evidence: float | None,
    settings: dict[str, Any],
) -> HierarchicalFit:
    model, units, draws = hierarchy.model, hierarchy.packed.units, samples.draws
    names, natural, level = model.parameter_names, hierarchy.natural(draws.z), settings["level"]
    posterior = group_draws(hierarchy, draws).merge(participant_draws(natural, units, names))
    groups = {"posterior": posterior}
    columns = describe_draws(natural.reshape(*natural.shape[:2], -1), level)
    stats = pd.DataFrame({"n_choices": hierarchy.packed.n_choices}, units)
    if verdict.r_hat is not None:
        sample_stats = {name: (SAMPLE, values) for name, values in samples.stats.items()}
        groups["sample_stats"] = xr.Dataset(sample_stats, {x: posterior[x] for x in SAMPLE})
        columns["r_hat"], stats["r_hat"] = verdict.r_hat.ravel(), verdict.r_hat.max(axis=1)
        stats["converged"] = stats["r_hat"] <= MAX_PARTICIPANT_R_HAT

    notes = []
    if (empty := stats["n_choices"] == 0).any():
        notes.append(
            f"With no scored choices, {naming(empty)} can only be predicted from the rest."
        )
    if (n := units.unique("subject").size) < _FEW_PARTICIPANTS:
        notes.append(f"With {counted(n, 'participant')}, the group's sds are mostly their priors.")
    posterior.attrs.update(
        converged=int(verdict.converged), diagnostics=" ".join(verdict.sentences)
    )
    return HierarchicalFit(
        model=model,
        task=model.task,
        trials=used_trials(trials, hierarchy.covariates.trial_columns, model.task),
        participants=hierarchy.covariates.participants,
        idata=xr.DataTree.from_dict(groups),
        params=pd.DataFrame(columns["estimate"].reshape(len(units), -1), units, names),
        stats=stats,
        group=verdict.group,
        estimates=long_table(units, names, columns),
        effect_table=effect_table(hierarchy, draws.beta, level),
        priors=hierarchy.priors,
        converged=verdict.converged,
        diagnostics=verdict.sentences + notes,
        log_evidence=log_evidence,
        settings={
            "model": repr(model),
            **model.labelling(),
            **hierarchy.options,
            **settings,
            "draws": draws.z.shape[1],
            "thin": samples.thin,
            "interrupted": samples.interrupted,
            "reward_scale": "task" if model.task.reward_range else "everyone",
            "reward_range": hierarchy.reward_range.tolist(),
        },
    )
