"""The command that compares models. It imports what it needs, so that --help stays quick."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import humanbandit as hb
from humanbandit.cli import outputs
from humanbandit.cli.options import (
    Columns,
    GroupOptions,
    Items,
    MLEOptions,
    ModelOptions,
    Out,
    TaskOptions,
)
from humanbandit.errors import InputError, unannounced


def compare(
    files: list[Path],
    /,
    *,
    models: Annotated[Items, Parameter(alias="--model")] = None,
    columns: Columns | None = None,
    task: TaskOptions | None = None,
    method: Literal["mle", "mcmc", "laplace"] = "mle",
    mle: MLEOptions | None = None,
    group: GroupOptions | None = None,
    held_out: bool = False,
    criterion: Literal["aic", "bic", "held_out", "loo_block", "loo_subject"] | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    out: Out = None,
) -> None:
    """Fit several models to a log and compare them, or compare saved fits.

    Parameters
    ----------
    files
        With --models, a log. Otherwise fit.nc files, or the folders that hold them.
    models
        Each as for fit --model, as in ucl,ucl+lapse+stickiness,gpucb,delta.
    method
        The fitter for every model.
    held_out
        Also cross-validate each model.
    criterion
        What ranks the models. By default, the first there is of held_out, loo_subject and bic.
    seed
        The same seed gives the same result.
    n_jobs
        Threads to use, or -1 for every core.
    out
        A folder for the results.
    """
    from humanbandit.cli import inputs

    common: dict[str, Any] = {"seed": seed, "n_jobs": n_jobs}
    fits: dict[str, Any] = {}
    if not models:
        if columns or task or mle or group or held_out or method != "mle":
            raise InputError("To compare models on a log, name them, as in --models ucl,delta.")
        if len(set(files)) < max(len(files), 2):
            raise InputError(
                "Give two or more different saved fits, or a log with --models, as in ucl,delta."
            )
        paths = [outputs.fit_file(x) for x in files]
        names = [x.resolve().parent.name if x.name == "fit.nc" else x.stem for x in paths]
        names = names if len(set(names)) == len(names) else list(map(str, files))
        fits = dict(zip(names, map(hb.load, paths), strict=True))
    else:
        if len(set(models)) < max(len(models), 2):
            raise InputError("--models needs two or more different models, as in ucl,delta.")
        task, mle, group = task or TaskOptions(), mle or MLEOptions(), group or GroupOptions()
        if criterion not in (None, "held_out") and ("loo" in str(criterion)) == (method == "mle"):
            raise InputError(f"--method {method} gives no {criterion}. Change one of them.")
        options = inputs.fitter_arguments(method, mle, group) | common
        setting = inputs.task_from(task)
        built = {name: inputs.model_from(ModelOptions(model=name), setting) for name in models}
        read = inputs.announced_log(files, columns, setting)
        if out:
            sources = [*read.cells.files, group.participants, *task.files()]
            outputs.prepare(out, sources, ["comparison", "scores"])
        fitter: Any = hb.fit_mle if method == "mle" else hb.fit_hierarchical
        options |= {"level": None} if method == "mle" else {}
        for name, model in built.items():
            with unannounced():  # the comparison says what failed
                fits[name] = [fitter(model, read.trials, **options)]
                if held_out or criterion == "held_out":
                    fits[name].append(hb.cross_validate(model, read.trials, **options))
    with unannounced():
        result = hb.compare(fits, criterion=criterion, **common)
    print(result)
    outputs.write(result, out, "comparison.nc")
    if out:
        outputs.draw(result.plot, out / "comparison.png")
