"""The command that measures regret. It imports what it needs, so that --help stays quick."""

from dataclasses import replace
from pathlib import Path

import humanbandit as hb
from humanbandit.cli import outputs
from humanbandit.cli.options import (
    BanditKind,
    BanditOptions,
    Columns,
    Items,
    ModelOptions,
    Out,
    TaskOptions,
)
from humanbandit.errors import InputError

_TABLES = ("regret", "curve")


def regret(
    log: list[Path] | None = None,
    /,
    *,
    columns: Columns | None = None,
    task: TaskOptions | None = None,
    model: ModelOptions | None = None,
    bandit: BanditKind | None = None,
    by: Items = None,
    params: Items = None,
    blocks: int | None = None,
    trials: int | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    out: Out = None,
) -> None:
    """Measure the regret of a log's participants or, without a log, of a model that plays.

    Here --means is either the log's columns of true means, or the bandit's means.

    Parameters
    ----------
    log
        Files, a folder or a pattern.
    by
        With a log: columns whose conditions are kept apart.
    params
        Without one: values, as in mu0=0,var0=inf, or a fit's params.csv or fit.nc to project.
        A fit.nc brings its own model, unless you give any option of the model.
    blocks
        Runs for each set of parameters; by default, 100.
    trials
        Trials in each run.
    seed
        The same seed gives the same result.
    n_jobs
        Threads to use, or -1 for every core.
    out
        A folder for the results.
    """
    from humanbandit.cli import inputs, playing

    task, columns = task or TaskOptions(), columns or Columns()
    setting, means = inputs.task_from(task), columns.means
    described = BanditOptions(**vars(bandit or BanditKind()), means=means)
    sources = [*task.files(), *(Path(items[0]) for items in (params, means) if items)]
    if log:
        if model or params or blocks or trials:
            raise InputError("A log has its own choices. Leave it out to let a model play.")
        environment = None
        if bandit or (means and not playing.names_columns(means)):
            if described.environment == "gaussian":  # its noise does not enter the regret
                described.true_noise_sd = ["0"]
            environment, columns = (
                playing.bandit_from(described, setting),
                replace(columns, means=None),
            )
        read = inputs.announced_log(log, columns, setting)
        if out:
            outputs.prepare(out, [*sources, *read.cells.files], _TABLES)
        result = hb.regret(read.trials, setting, environment, by=by)
    else:
        if by or columns != Columns(means=means) or trials is None:
            raise InputError("Give a log, or else a model to play with --trials and a bandit.")
        player = playing.player_from(model, setting, params)
        if out:
            outputs.prepare(out, sources, _TABLES)
        result = hb.simulate_regret(
            player,
            playing.bandit_from(described, setting),
            params and playing.params_from(params, player.parameter_names),
            trials=trials,
            blocks=100 if blocks is None else blocks,
            seed=seed,
            n_jobs=n_jobs,
        )
    print(result)
    outputs.write(result, out, "regret.nc")
    if out:
        outputs.draw(result.plot, out / "regret.png")
