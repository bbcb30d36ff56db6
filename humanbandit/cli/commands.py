"""The commands. Each imports what it needs, so that --help stays quick."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from humanbandit.cli.options import Columns, Items, ModelOptions, TaskOptions
from humanbandit.errors import InputError

if TYPE_CHECKING:
    from humanbandit.fitting.result import MLEFit

Out = Annotated[Path | None, Parameter(alias="-o")]

_TABLES = ("params.csv", "stats.csv", "summary.csv")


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
    _write(result, out)


def check(log: Path, /, *, columns: Columns | None = None, task: TaskOptions | None = None) -> None:
    """Say what a log holds: participants, blocks, trials and arms.

    Parameters
    ----------
    log
        A CSV file with a row for each trial.
    """
    from humanbandit.cli import inputs
    from humanbandit.trials.describe import describe

    arms = inputs.arms_from(task or TaskOptions())
    print(describe(*inputs.read_log(log, columns or Columns(), arms)))


def fit(
    log: Path,
    /,
    *,
    columns: Columns | None = None,
    task: TaskOptions | None = None,
    model: ModelOptions | None = None,
    method: Literal["mle"] = "mle",
    by: Items = None,
    priors: Literal["default"] | None = None,
    level: float = 0.95,
    starts: int | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    out: Out = None,
) -> None:
    """Fit a model to each participant in a log.

    Parameters
    ----------
    log
        A CSV file with a row for each trial.
    method
        Maximum likelihood.
    by
        Columns whose conditions are fitted apart.
    priors
        Add the default priors, for a maximum a posteriori fit.
    level
        The intervals' confidence level.
    starts
        Local searches for each participant.
    seed
        Places the starts.
    n_jobs
        Threads to use, or -1 for every core.
    out
        A folder for the results.
    """
    from humanbandit.cli import inputs
    from humanbandit.fitting.mle import NotFittedWarning, fit_mle
    from humanbandit.trials.read import trials_table

    built = inputs.model_from(model or ModelOptions(), inputs.task_from(task or TaskOptions()))
    trials = trials_table(*inputs.read_log(log, columns or Columns(), built.task.arms))
    if out:
        _refuse_overwriting([log], [out / name for name in _TABLES])
        out.expanduser().mkdir(parents=True, exist_ok=True)  # fail now, not after the fit
    with warnings.catch_warnings(action="ignore", category=NotFittedWarning):  # printed below
        result = fit_mle(
            built,
            trials,
            by=by,
            priors=priors,
            level=level,
            starts=starts,
            seed=seed,
            n_jobs=n_jobs,
        )
    print(result)
    if result.stats["log_likelihood"].isna().all():
        raise InputError("Nobody could be fitted, for the reasons above.")
    _write(result, out)


def simulate(
    *,
    task: TaskOptions | None = None,
    model: ModelOptions | None = None,
    params: Items,
    means: Items,
    true_noise_sd: Items = None,
    subjects: int | None = None,
    blocks: int = 1,
    trials: int,
    seed: int | None = None,
    out: Annotated[Path, Parameter(alias="-o")],
) -> None:
    """Let a model play a Gaussian bandit, and write its trials.

    Parameters
    ----------
    params
        Values, as in alpha=0.3,beta=5, or a file such as a fit's params.csv.
    means
        The arms' means, or a CSV file with the arms as its header and a row for each landscape.
    true_noise_sd
        The bandit's noise, if it is not the task's --noise-sd.
    subjects
        How many participants share the values.
    blocks
        Blocks for each participant.
    trials
        Trials in each block.
    seed
        The same seed gives the same trials.
    out
        A CSV file, or a folder for trials.csv.
    """
    from humanbandit import environments, simulation
    from humanbandit.cli import inputs
    from humanbandit.files import write_csv

    built = inputs.model_from(model or ModelOptions(), inputs.task_from(task or TaskOptions()))
    noise_sd = inputs.noise_from(true_noise_sd, "--true-noise-sd") if true_noise_sd else None
    if (noise_sd := built.task.noise_sd if noise_sd is None else noise_sd) is None:
        raise InputError("Give the rewards' standard deviation with --noise-sd.")
    if not (params and means):
        raise InputError("--params and --means each need values, or a file.")
    bandit = environments.GaussianBandit(inputs.means_from(means), noise_sd)
    theta = inputs.params_from(params, built.parameter_names)
    path = out if out.suffix.lower() == ".csv" else out / "trials.csv"
    _refuse_overwriting([Path(params[0]), Path(means[0])], [path])
    table = simulation.simulate(
        built, bandit, theta, subjects=subjects, blocks=blocks, trials=trials, seed=seed
    )
    write_csv(table, path)
    print(f"Wrote {len(table):,} simulated trials to {path}")


def _refuse_overwriting(inputs: list[Path], outputs: list[Path]) -> None:
    read = {path.expanduser().resolve() for path in inputs}
    for path in outputs:
        if path.expanduser().resolve() in read:
            raise InputError(f"The results would replace the input {path}. Choose another --out.")


def _write(result: "MLEFit", out: Path | None) -> None:
    from humanbandit.files import write_csv

    if out is None:
        print("\nAdd -o FOLDER to save the results.")
        return
    result.save(out / "fit.nc")
    tables = result.params.reset_index(), result.stats.reset_index(), result.summary()
    for name, table in zip(_TABLES, tables, strict=True):
        write_csv(table, out / name)
    print(f"\nWrote {', '.join(_TABLES)} and fit.nc in {out}")
