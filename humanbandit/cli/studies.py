"""The commands that simulate. Each imports what it needs, so that --help stays quick."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import humanbandit as hb
from humanbandit.cli import outputs
from humanbandit.cli.options import BanditOptions, Design, Items, ModelOptions, Out, TaskOptions


def simulate(
    *,
    task: TaskOptions | None = None,
    model: ModelOptions | None = None,
    bandit: BanditOptions | None = None,
    params: Items = None,
    subjects: int | None = None,
    blocks: int | None = None,
    trials: int | None = None,
    design: Design = None,
    seed: int | None = None,
    out: Annotated[Path, Parameter(alias="-o")],
) -> None:
    """Let a model play a bandit, and write its trials.

    Parameters
    ----------
    params
        Values, as in alpha=0.3,beta=5, or a file such as a fit's params.csv or fit.nc.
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
    from humanbandit.files import write_csv

    built, environment, given, files = _players(task, model, bandit, params, design)
    given["params"] = {} if given["params"] is None else given["params"]
    path = out if out.suffix.lower() == ".csv" else out / "trials.csv"
    outputs.refuse_overwriting(files, [path])
    sizes: dict[str, Any] = {"subjects": subjects, "blocks": blocks, "trials": trials}
    write_csv(table := hb.simulate(built, environment, seed=seed, **given, **sizes), path)
    print(f"Wrote {len(table):,} simulated trials to {path}")


def recover(
    *,
    task: TaskOptions | None = None,
    model: ModelOptions | None = None,
    bandit: BanditOptions | None = None,
    params: Items = None,
    subjects: Items = None,
    blocks: Items = None,
    trials: Items = None,
    design: Design = None,
    method: Literal["mle", "laplace", "mcmc"] = "mle",
    repetitions: int = 1,
    level: float = 0.95,
    seed: int = 0,
    n_jobs: int = -1,
    out: Out = None,
) -> None:
    """Simulate participants with known parameters, fit them, and compare.

    Parameters
    ----------
    params
        The truth: ranges, as in lam=0.5..5,mu0=50, or a fit's params.csv or fit.nc.
    subjects
        Participants. With several values here or in the next two, every combination is studied.
    blocks
        Blocks for each participant.
    trials
        Trials in each block.
    method
        The fitter.
    repetitions
        How many times to run each design.
    level
        The intervals' level.
    seed
        The same seed gives the same result.
    n_jobs
        Cores to use, or -1 for all of them.
    out
        A folder for the results. If the command is stopped, running it again resumes from there.
    """
    from humanbandit.checks.pieces import piece_files
    from humanbandit.labels import as_labels

    built, environment, given, files = _players(task, model, bandit, params, design)
    sizes = {"subjects": subjects, "blocks": blocks, "trials": trials}
    given |= {name: as_labels(items) for name, items in sizes.items() if items}
    if folder := out and out.expanduser() / "pieces":
        outputs.prepare(folder.parent, files, ["recovered", "recovery"])
    options: dict[str, Any] = {"repetitions": repetitions, "level": level, "seed": seed}
    study = hb.recover(
        built, environment, method=method, n_jobs=n_jobs, folder=folder, **given, **options
    )
    print(study)
    outputs.write(study, out, "recovery.nc")
    if folder:
        outputs.draw_recovery(study, folder.parent)
        for path in piece_files(folder).values():  # recovery.nc now holds them
            path.unlink()
        if not any(folder.iterdir()):
            folder.rmdir()


def _players(
    task: TaskOptions | None,
    model: ModelOptions | None,
    bandit: BanditOptions | None,
    params: Items,
    design: Design,
) -> tuple[Any, Any, dict[str, Any], list[Any]]:
    """The model, the bandit, the arguments `params` and `design`, and the files that they read."""
    from humanbandit.cli import inputs, playing

    task, bandit = task or TaskOptions(), bandit or BanditOptions()
    built = playing.player_from(model, inputs.task_from(task), params)
    given = {
        "params": playing.params_from(params, built.parameter_names) if params else None,
        "design": design and hb.read_trials(design, arms=built.task.arms),
    }
    files = [Path(items[0]) for items in (params, bandit.means) if items]
    return (
        built,
        playing.bandit_from(bandit, built.task),
        given,
        [*files, design, *task.files()],
    )
