"""The commands. Each imports what it needs, so that --help stays quick."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import humanbandit as hb
from humanbandit.cli import outputs
from humanbandit.cli.options import (
    BanditOptions,
    Columns,
    GroupOptions,
    MLEOptions,
    ModelOptions,
    Out,
    TaskOptions,
)
from humanbandit.errors import InputError, unannounced


def demo(*, out: Out = None) -> None:
    """Fit a simulated log, and print the estimates beside the true values.

    Parameters
    ----------
    out
        A folder for the results.
    """
    from humanbandit.demo import bandit, beside_truth, fit_demo, trials

    print("Fitting softmax-UCL to simulated participants. The first run also compiles the model.\n")
    result = fit_demo()
    print(beside_truth(result))
    outputs.write(result, out)
    if out:
        title = "Demo: softmax-UCL fitted to simulated participants"
        outputs.write_report(result, out, trials=trials(), environment=bandit(), title=title)


def check(
    log: list[Path], /, *, columns: Columns | None = None, task: TaskOptions | None = None
) -> None:
    """Say what a log holds: participants, blocks, trials and arms.

    Parameters
    ----------
    log
        Files, a folder or a pattern: CSV, TSV, Excel, Parquet, JSON or MATLAB.
    """
    from humanbandit.cli import inputs
    from humanbandit.trials.pack import pack_trials

    task = task or TaskOptions()
    arms = inputs.arms_from(task)
    read = inputs.log_from(log, columns or Columns(), arms)
    if arms is not None and task != TaskOptions(arms=task.arms, grid=task.grid):
        pack_trials(read.trials, inputs.task_from(task))  # refuses what a fit would
    for label, text in read.facts().items():
        print(f"{label:<16}{text}")


def fit(
    log: list[Path],
    /,
    *,
    columns: Columns | None = None,
    task: TaskOptions | None = None,
    model: ModelOptions | None = None,
    method: Literal["mle", "mcmc", "laplace"] = "mle",
    mle: MLEOptions | None = None,
    group: GroupOptions | None = None,
    level: float = 0.95,
    seed: int = 0,
    n_jobs: int = -1,
    report: Annotated[bool, Parameter(negative="--no-report")] = True,
    out: Out = None,
) -> None:
    """Fit a model to a log. The exit status is 3 if a hierarchical fit does not converge.

    Parameters
    ----------
    log
        Files, a folder or a pattern: CSV, TSV, Excel, Parquet, JSON or MATLAB.
    method
        Maximum likelihood for each participant, or a hierarchical fit, exact or approximate.
    level
        The intervals' level.
    seed
        The same seed gives the same result.
    n_jobs
        Threads to use, or -1 for every core.
    report
        Whether to write report.html with the results.
    out
        A folder for the results.
    """
    from humanbandit.cli import inputs

    task, mle, group = task or TaskOptions(), mle or MLEOptions(), group or GroupOptions()
    options = inputs.fitter_arguments(method, mle, group)
    built = inputs.model_from(model or ModelOptions(), inputs.task_from(task))
    read = inputs.announced_log(log, columns, built.task)
    if out:
        outputs.prepare(out, [*read.cells.files, group.participants, *task.files()])
    fitter: Any = hb.fit_mle if method == "mle" else hb.fit_hierarchical
    with unannounced():  # printed below
        result = fitter(built, read.trials, level=level, seed=seed, n_jobs=n_jobs, **options)
    print(result)
    if result.params.size and result.params.isna().all(axis=None):
        raise InputError("Nobody could be fitted, for the reasons above.")
    outputs.write(result, out)
    if out and report:
        outputs.write_report(result, out, read=read.facts(), n_jobs=n_jobs)
    if method != "mle" and not result.converged:
        sys.exit(3)


def report(
    saved: Path,
    /,
    *,
    bandit: BanditOptions | None = None,
    title: str | None = None,
    out: Out = None,
) -> None:
    """Write the HTML report of a saved fit. Give a bandit, and the model also plays it by itself.

    Parameters
    ----------
    saved
        A fit.nc, or the folder that holds it.
    title
        The page's heading.
    out
        An HTML file, or a folder for report.html; by default, the fit's folder.
    """
    from humanbandit.cli import playing

    saved = outputs.fit_file(saved)
    result = hb.load(saved)
    if not hasattr(result, "params"):
        raise InputError(
            f"That is a {type(result).__name__}, not a fit. Give a file that fit wrote."
        )
    if result.model is None:
        raise InputError("That is a model of your own. Call write_report with it, from Python.")
    environment = bandit and playing.bandit_from(bandit, result.task)
    outputs.write_report(result, out or saved.parent, environment=environment, title=title)
