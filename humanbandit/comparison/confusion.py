"""Model recovery: simulate each model, fit them all, and count who wins."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import pandas as pd

from humanbandit import __version__
from humanbandit.arguments import one_of, whole_number
from humanbandit.checks.batches import BATCH_WORK, Batch, batches_of, check_subjects
from humanbandit.checks.pieces import Workers, seed_for
from humanbandit.checks.plans import SIZES, plans
from humanbandit.checks.refit import checked_options, refit
from humanbandit.checks.truths import truths
from humanbandit.comparison.compared import wins
from humanbandit.comparison.validation import cross_validate
from humanbandit.environments import Environment
from humanbandit.errors import InputError, counted, listing, unannounced
from humanbandit.files import PathLike
from humanbandit.game import check_players, range_of
from humanbandit.models.model import Model
from humanbandit.storage import Result


@dataclass(frozen=True, eq=False, repr=False)
class ModelRecovery(Result):
    """Which model won for participants simulated from each.

    Attributes
    ----------
    table
        A row for each `true` model, subject and `fitted` model, with its `score` as in a
        `Comparison`. `won` is 1 for the best, shared among ties, and NaN if any fit failed.
    """

    table: pd.DataFrame
    settings: dict[str, Any]
    version: str = __version__

    def confusion(self) -> pd.DataFrame:
        """P(fitted model wins | true model). Each row is a true model, and sums to 1."""
        names = list(self.settings["models"])
        shares = self.table.groupby(["true", "fitted"])["won"].mean().unstack()
        return shares.loc[names, names]

    def inversion(self) -> pd.DataFrame:
        """P(true model | fitted model wins), if all are equally common. Each column sums to 1."""
        return self.confusion() / self.confusion().sum()

    def plot(self, axes: Any = None) -> Any:
        """Both matrices, on two axes."""
        from humanbandit.plots.comparison import confusion_panels

        return confusion_panels(self.confusion(), self.inversion(), axes)

    def __repr__(self) -> str:
        size, style = len(self.settings["models"]), {"float_format": "{:.2f}".format}
        lines = [
            f"Model recovery of {counted(len(self.table) // size, 'simulated participant')}, "
            f"by {self.settings['criterion']}",
            self.settings["environment"],
            *("", "P(fitted model wins | true model)", self.confusion().to_string(**style)),
            *("", "P(true model | fitted model wins)", self.inversion().to_string(**style)),
        ]
        failed = self.table["won"].isna().sum() // size
        return "\n".join(lines + [f"Left out, since a fit failed: {failed:,}."] * bool(failed))


def recover_models(
    models: Mapping[str, Model],
    environment: Environment,
    *,
    params: Mapping[str, Any] | None = None,
    subjects: int | None = None,
    blocks: int | None = None,
    trials: int | None = None,
    design: pd.DataFrame | Mapping[str, Any] | None = None,
    criterion: Literal["bic", "aic", "held_out"] = "bic",
    seed: int = 0,
    n_jobs: int = -1,
    client: Any = None,
    folder: PathLike | None = None,
    progress: bool = True,
    **options: Any,
) -> ModelRecovery:
    """Find out whether a design can tell models apart, with maximum-likelihood fits.

    Parameters
    ----------
    models
        By name.
    params
        For any of the names, the truth as `recover` takes it. Fits to real people give the most
        useful answer.
    criterion
        What picks each simulated participant's winner.
    **options
        For `fit_mle`. The other arguments are those of `recover`, for one design.
    """
    if not isinstance(models, Mapping) or len({str(name) for name in models}) < max(len(models), 2):
        raise InputError(
            'Name at least two models, as in {"ucl": SoftmaxUCL(task), "delta": other}.'
        )
    if not isinstance(params, Mapping | None) or set(params or {}) - set(models):
        raise InputError(f"params is a dict whose keys are among the models: {listing(models)}.")
    one_of(criterion, ("bic", "aic", "held_out"), "criterion")
    options, seed = checked_options("mle", options), whole_number(seed, "seed", least=0)
    for model in models.values():
        check_players(model, environment)
        model.require_fittable()
    scaled = {str(k): x.on_scale(range_of(x.task, environment)) for k, x in models.items()}
    sizes = dict(zip(SIZES, (subjects, blocks, trials), strict=True))

    pieces, drawn = [], []
    for number, (name, model) in enumerate(scaled.items()):
        plan, *others = plans(model.task, design, sizes)
        if others:
            raise InputError("Model recovery takes one design. Give one number for each size.")
        check_subjects(len(models) * plan.sizes.get("subjects", 0))
        given = (params or {}).get(list(models)[number])
        truth = truths(
            model, given, plan, range_of(model.task, environment), seed_for(seed, number)
        )
        contest = partial(_contest, scaled, name, environment, criterion, options)
        pieces += [partial(contest, x) for x in batches_of(model, truth, plan, (seed, number))]
        drawn.append((truth, plan))
    study = "model recovery", list(scaled.items()), environment, drawn, criterion, options, seed
    work = len(pieces) * len(models) * BATCH_WORK
    table = Workers(n_jobs, client, folder, progress).run(pieces, study, work)
    settings = {
        "models": {name: repr(model) for name, model in scaled.items()},
        "environment": repr(environment),
        "design": plan.sizes,
        "criterion": criterion,
        "options": {name: repr(value) for name, value in options.items()},
        "seed": seed,
    }
    return ModelRecovery(table, settings)


def _contest(
    models: dict[str, Model],
    true: str,
    environment: Environment,
    criterion: str,
    options: dict[str, Any],
    batch: Batch,
) -> pd.DataFrame:
    trials, columns = batch.play(models[true], environment), {}
    options = {"by": list(batch.truth.index.names[1:]), "level": None} | options
    for name, model in models.items():
        if criterion == "held_out":
            with unannounced():
                held = cross_validate(model, trials, n_jobs=1, progress=False, **options)
            score = held["log_likelihood"]
        else:
            score = refit(model, trials, "mle", options, batch.seed).stats[criterion] / -2
        columns[name] = score.groupby("subject", sort=False).sum(skipna=False)
    scores = pd.DataFrame(columns).rename_axis(columns="fitted")
    table = pd.DataFrame({"score": scores.stack(), "won": wins(scores).stack()}).reset_index()
    table.insert(0, "true", true)
    return table
