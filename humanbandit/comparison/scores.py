"""Compare fits of several models to the same trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.arguments import one_of, whole_number, worker_count
from humanbandit.comparison.compared import CRITERIA, Comparison
from humanbandit.comparison.held_out import HeldOut
from humanbandit.comparison.identity import fingerprints
from humanbandit.errors import InputError, announce, counted, listing
from humanbandit.fitting.fitted import Fit
from humanbandit.fitting.result import MLEFit
from humanbandit.models.model import Model


def compare(
    fits: Mapping[str, Any],
    *,
    criterion: str | None = None,
    prior: float = 1.0,
    models: Mapping[str, Model] | None = None,
    seed: int = 0,
    n_jobs: int = -1,
) -> Comparison:
    """Compare models by every criterion that all their results offer.

    Parameters
    ----------
    fits
        For each model's name: a fit, the result of `cross_validate`, or a list of those.
        Maximum-likelihood fits offer "aic" and "bic", cross-validations "held_out", and
        hierarchical fits "loo_block" and "loo_subject".
    criterion
        The one that ranks the models. By default, the first on offer of "held_out",
        "loo_subject" and "bic".
    prior
        As in `random_effects`.
    models
        After `load`, the models of your own behind hierarchical fits, by name.
    seed, n_jobs
        For the integrals of "loo_subject".
    """
    if not isinstance(fits, Mapping) or len({str(name) for name in fits}) < max(len(fits), 2):
        raise InputError('Name at least two fits, as in compare({"ucl": fit, "delta": other}).')
    results = {str(name): _by_criterion(name, given) for name, given in fits.items()}
    _require_same_trials(results)
    shared = [x for x in CRITERIA if all(x in found for found in results.values())]
    if not shared:
        raise InputError(
            "These results share no criterion. Fit all the models by one method, or compare the "
            "results of cross_validate, which takes any."
        )
    criterion = one_of(criterion or shared[0], shared, "With these results, criterion")
    seed, threads = whole_number(seed, "seed", least=0), worker_count(n_jobs)

    columns, notes, described = {}, [], {}
    for name, found in results.items():
        for kind in shared:
            result, model = found[kind], (models or {}).get(name)
            if kind.startswith("loo") and not (model or result.model):
                raise InputError(
                    f"A file keeps no model of your own. Pass models={{{name!r}: model}}."
                )
            by_row, said = _score(kind, result, model, seed, threads)
            columns[kind, name] = by_row.groupby("subject", sort=False).sum(skipna=False)
            notes += [f"{name}: {sentence}" for sentence in [*result.cautions(), *said]]
            described[name] = result.settings["model"]
    wide = pd.DataFrame(columns).rename_axis(columns=["criterion", "model"])
    if (failed := wide.isna().any(axis=1)).all():
        raise InputError("No participant has a result under every model. Look at the fits.")
    if failed.any():
        notes.append(
            f"Left out, since some model has no result: subject {listing(wide.index[failed])}."
        )
        announce(notes[-1])
    scores = wide[~failed].stack(["criterion", "model"]).rename("score").reset_index()
    settings = {"criterion": criterion, "prior": prior, "models": described, "seed": seed}
    comparison = Comparison(scores, list(dict.fromkeys(notes)), settings)
    comparison.summary()  # so that a bad prior is refused now
    return comparison


def _by_criterion(name: object, given: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for result in given if isinstance(given, list | tuple) else [given]:
        if isinstance(result, HeldOut):
            kinds = ["held_out"]
        elif isinstance(result, MLEFit):
            kinds = ["bic", "aic"]
        elif isinstance(result, Fit):
            # Leaving out someone's only block leaves nothing of theirs to learn from.
            blocks = result.trials.groupby("subject")["block"].nunique()
            kinds = ["loo_subject", *["loo_block"] * bool(blocks.max() > 1)]
        else:
            raise InputError(
                f"{name} is a {type(result).__name__}. Give a fit, or the whole result of "
                "cross_validate. For a table of your own scores, use random_effects."
            )
        if kinds[0] in found:
            raise InputError(f"{name} has two results of one kind. Give each its own name.")
        found |= dict.fromkeys(kinds, result)
    return found


def _require_same_trials(results: dict[str, dict[str, Any]]) -> None:
    first: dict[str, tuple[str, pd.Series]] = {}
    for name, found in results.items():
        for result in {id(x): x for x in found.values()}.values():
            if isinstance(result, HeldOut):
                prints = dict(zip(("trials", "held-out choices"), result.fingerprints, strict=True))
            else:
                prints = {"trials": fingerprints(result.trials, result.task)}
            for what, own in prints.items():
                other, theirs = first.setdefault(what, (name, own))
                if differing := [x for x, _ in set(own.items()) ^ set(theirs.items())]:
                    raise InputError(
                        f"{other} and {name} have different {what}, for subject "
                        f"{listing(sorted(set(differing)), 5)}. Use the same participants, blocks, "
                        "choices, rewards and scored trials for every model."
                    )


def _score(
    kind: str, result: Any, model: Model | None, seed: int, threads: int
) -> tuple[pd.Series, list[str]]:
    """On the scale of a log-likelihood, indexed by subject and perhaps more; and any cautions."""
    if kind == "held_out":
        return result["log_likelihood"], []
    if kind in ("aic", "bic"):
        mapped = "AIC and BIC assume maximum likelihood, but this fit had priors."
        return result.stats[kind] / -2, [mapped] * bool(result.settings["priors"])
    from humanbandit.comparison import loo

    model = result.usable_model(model)
    by_block = kind == "loo_block"
    table = (
        loo.by_block(result, model) if by_block else loo.by_subject(result, model, seed, threads)
    )
    said = ["PSIS-LOO rests on approximate draws."] * (result.settings["method"] == "laplace")
    if count := int(np.sum(table["unreliable"])):
        said.append(
            f"{kind} is unreliable for {counted(count, 'block' if by_block else 'participant')} "
            f"of {len(table):,}. cross_validate needs no importance sampling."
        )
    return table["elpd"], said
