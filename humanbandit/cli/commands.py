"""The commands. Each imports what it needs, so that --help stays quick."""

import sys
from pathlib import Path
from typing import Any, Literal

import humanbandit as hb
from humanbandit.cli import outputs
from humanbandit.cli.options import (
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
    from humanbandit.demo import beside_truth, fit_demo

    print("Fitting softmax-UCL to simulated participants. The first run also compiles the model.\n")
    result = fit_demo()
    print(beside_truth(result))
    outputs.write(result, out)


def check(log: Path, /, *, columns: Columns | None = None, task: TaskOptions | None = None) -> None:
    """Say what a log holds: participants, blocks, trials and arms.

    Parameters
    ----------
    log
        A CSV file with a row for each trial.
    """
    from humanbandit.cli import inputs
    from humanbandit.trials.describe import describe
    from humanbandit.trials.pack import pack_trials
    from humanbandit.trials.read import trials_table

    task = task or TaskOptions()
    arms = inputs.arms_from(task)
    read = inputs.read_log(log, columns or Columns(), arms)
    if arms is not None and (task.noise_sd or task.reward_range):
        pack_trials(trials_table(*read), inputs.task_from(task))  # refuses what a fit would
    print(describe(*read))


def fit(
    log: Path,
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
    out: Out = None,
) -> None:
    """Fit a model to a log. The exit status is 3 if a hierarchical fit does not converge.

    Parameters
    ----------
    log
        A CSV file with a row for each trial.
    method
        Maximum likelihood for each participant, or a hierarchical fit, exact or approximate.
    level
        The intervals' level.
    seed
        The same seed gives the same result.
    n_jobs
        Threads to use, or -1 for every core.
    out
        A folder for the results.
    """
    from humanbandit.cli import inputs
    from humanbandit.trials.describe import doubts
    from humanbandit.trials.read import trials_table

    mle, group = mle or MLEOptions(), group or GroupOptions()
    inputs.refuse_unused(group if method == "mle" else mle, method)
    built = inputs.model_from(model or ModelOptions(), inputs.task_from(task or TaskOptions()))
    read = inputs.read_log(log, columns or Columns(), built.task.arms)
    for doubt in doubts(*read):
        print(f"Warning: {doubt}")
    if out:
        outputs.prepare(out, [log, group.participants, task and task.coordinates])
    common: dict[str, Any] = {"level": level, "seed": seed, "n_jobs": n_jobs}
    with unannounced():  # printed below
        if method == "mle":
            result: Any = hb.fit_mle(built, trials_table(*read), **vars(mle), **common)
        else:
            options = inputs.group_arguments(group) | common
            result = hb.fit_hierarchical(built, trials_table(*read), method=method, **options)
    print(result)
    if result.params.size and result.params.isna().all(axis=None):
        raise InputError("Nobody could be fitted, for the reasons above.")
    outputs.write(result, out)
    if method != "mle" and not result.converged:
        sys.exit(3)
