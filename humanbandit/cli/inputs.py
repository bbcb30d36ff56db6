"""Turn the text of options into tasks, models, fitters' arguments and trials."""

import inspect
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from humanbandit.arms import grid
from humanbandit.cli.options import (
    Columns,
    GroupOptions,
    MLEOptions,
    ModelOptions,
    TaskOptions,
)
from humanbandit.cli.values import number, numbers_by_name, pairs, setting_from, span
from humanbandit.errors import InputError, listing
from humanbandit.files import read_csv
from humanbandit.labels import as_labels
from humanbandit.logs.read import Log, read_log
from humanbandit.task import Task, arm_table
from humanbandit.trials.describe import doubts


def arms_from(options: TaskOptions) -> pd.DataFrame | None:
    if sum(x is not None for x in (options.arms, options.grid, options.coordinates)) > 1:
        raise InputError("Give just one of --arms, --grid and --coordinates.")
    if options.grid is not None:
        if not (size := re.fullmatch(r"(\d+) *[xX×] *(\d+)", options.grid.strip())):
            raise InputError(f"--grid is {options.grid!r}. Give the width and height, as in 8x8.")
        return grid(int(size[1]), int(size[2]))
    if options.coordinates:
        table = read_csv(options.coordinates)
        if len(table.columns) < 2 or str(table.columns[0]).lower() == "x":
            raise InputError(f"{options.coordinates} needs a column of labels, then coordinates.")
        return arm_table(table.set_index(table.columns[0]))
    return None if options.arms is None else arm_table(as_labels(options.arms))


def task_from(options: TaskOptions) -> Task:
    if (arms := arms_from(options)) is None:
        # Taking them from the log would lose unchosen arms, and make an arm of a code for missed.
        raise InputError("Name every arm with --arms 1,2, --grid 8x8 or --coordinates arms.csv.")
    ends: Any = options.reward_range and [number(x, "--reward-range") for x in options.reward_range]
    carry_over = options.carry_over or "false"
    return Task(
        arms,
        setting_from(options.noise_sd, "--noise-sd"),
        ends,
        prior_mean=setting_from(options.prior_mean, "--prior-mean"),
        prior_var=setting_from(options.prior_var, "--prior-var"),
        carry_over={"true": True, "false": False}.get(carry_over.lower(), carry_over),
        distance=options.distance and _labelled_rows(options.distance, len(arms)),
        correlation=options.correlation and _labelled_rows(options.correlation, len(arms)),
    )


def _labelled_rows(path: Path, arms: int) -> pd.DataFrame:
    table = read_csv(path)
    if table.shape != (arms, arms + 1):
        raise InputError(
            f"{path.name} has {len(table):,} rows under its header and {len(table.columns):,} "
            f"columns, where {arms:,} arms need {arms:,} and {arms + 1:,}. Put their labels in "
            "the header and in the first column, and nothing else around the matrix."
        )
    return table.set_index(table.columns[0])


def model_from(options: ModelOptions, task: Task) -> Any:
    """After the name, +word adds an extra or frees a parameter; +name=value sets or fixes one."""
    from humanbandit.models.catalog import model_named  # `check` needs no compiler
    from humanbandit.models.parts import EXTRA_NAMES

    name, *words = (word.strip() for word in options.model.split("+"))
    kind, added = model_named(name), [word for word in words if "=" not in word]
    given = pairs([word for word in words if "=" in word], "--model")
    own = set(inspect.signature(kind).parameters) - {"task", "options", "v0"}
    if options.kernel and ("kernel" in given or "kernel" not in own):
        raise InputError(f"{options.model} takes no further kernel. Leave out --kernel.")
    given |= {"kernel": options.kernel} if options.kernel else {}
    given |= {word: "true" for word in added if word in own}
    fixed = [*(options.fixed or ()), *(f"{k}={x}" for k, x in given.items() if k not in own)]
    return kind(
        task,
        **{k: {"true": True, "false": False}.get(x, x) for k, x in given.items() if k in own},
        fixed=numbers_by_name(fixed, "--fixed"),
        free=[*(options.free or ()), *(x for x in added if x not in {*EXTRA_NAMES, *own})],
        bounds={k: span(v, "--bounds") for k, v in pairs(options.bounds, "--bounds").items()},
        extras=[*(options.extras or ()), *(x for x in added if x in EXTRA_NAMES)],
    )


def fitter_arguments(method: str, mle: MLEOptions, group: GroupOptions) -> dict[str, Any]:
    """The keyword arguments of `fit_mle` or of `fit_hierarchical`."""
    _refuse_unused(group if method == "mle" else mle, method)
    if method != "mle":
        return _group_arguments(group) | {"method": method}
    given = {name: value for name, value in vars(mle).items() if value is not None}
    return given | ({"priors": None} if mle.priors == "none" else {})


def _refuse_unused(options: Any, method: str) -> None:
    for name, default in vars(type(options)()).items():
        if getattr(options, name) != default:
            raise InputError(
                f"--{name.replace('_', '-')} does not go with --method {method}. "
                "Leave it out, or choose another method."
            )


def _group_arguments(options: GroupOptions) -> dict[str, Any]:
    from humanbandit.hierarchical.priors import Prior

    priors: dict[str, Any] = {}
    for key, text in pairs(options.prior, "--prior").items():
        name, _, part = key.partition(".")
        if key != "correlation" and part not in (parts := vars(Prior())):
            raise InputError(f"--prior has {key!r}. Write NAME.PART, with one of {listing(parts)}.")
        values = [text] if part == "link" else [number(x, "--prior") for x in text.split(",")]
        value: Any = values[0] if len(values) == 1 else tuple(values)
        priors[name] = replace(priors.get(name, Prior()), **{part: value}) if part else value
    return {name: value for name, value in vars(options).items() if name != "prior"} | {
        "formula": options.formula or "1",
        "reference": pairs(options.reference, "--reference"),
        "priors": priors,
    }


def log_from(paths: list[Path], columns: Columns, arms: pd.DataFrame | None) -> Log:
    def none(items: Any) -> bool:
        return items in (["none"], [])

    options: dict[str, Any] = asdict(columns) | {
        "block": [] if none(columns.block) else columns.block,
        "sides": {} if none(columns.sides) else pairs(columns.sides, "--sides") or None,
        "recode": pairs(columns.recode, "--recode"),
        "where": {k: x.split(",") for k, x in pairs(columns.where, "--where").items()},
    }
    if (columns.forced or "").isdecimal():
        options["forced"] = int(options["forced"])
    if columns.means and "=" in columns.means[0]:
        options["means"] = pairs(columns.means, "--means")
    return read_log(paths, arms, **options)


def announced_log(paths: list[Path], columns: Columns | None, task: Task) -> Log:
    """The log, once anything doubtful about it is printed."""
    read = log_from(paths, columns or Columns(), task.arms)
    for doubt in [*read.notes, *doubts(read.cells, read.parsed)]:
        print(f"Warning: {doubt}")
    return read
