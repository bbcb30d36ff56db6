"""Turn options into what a simulation needs: a player, its parameters and a bandit."""

import inspect
from typing import Any

import humanbandit as hb
from humanbandit.cli.inputs import model_from
from humanbandit.cli.options import (
    BanditOptions,
    ModelOptions,
)
from humanbandit.cli.values import number, numbers_by_name, pairs, setting_from, span
from humanbandit.errors import InputError, listing
from humanbandit.files import read_csv
from humanbandit.labels import as_number
from humanbandit.task import Task
from humanbandit.trials.cells import Cells


def player_from(options: ModelOptions | None, task: Task, params: list[str] | None) -> Any:
    """The model that the options name, or else that of a saved fit in --params, on this task."""
    if options is None and params and _is_saved(params):
        saved = _saved_fit(params[0]).model
        if saved is None:
            raise InputError(f"{params[0]} is a fit of a model of your own. Play it from Python.")
        return type(saved)(task, **saved.options())
    return model_from(options or ModelOptions(), task)


def params_from(items: list[str], names: list[str]) -> Any:
    """Values and ranges, a saved fit, or a table whose index is the columns before the values."""
    if not _is_file(items):
        texts = pairs(items, "--params")
        return {k: (span if ".." in x else number)(x, "--params") for k, x in texts.items()}
    if _is_saved(items):
        return _saved_fit(items[0])
    cells = Cells(read_csv(items[0], ["subject"]), items[0])
    subject = cells.require("subject", "the participant's ID")
    places = [cells.frame.columns.get_loc(cells.require(name, "a parameter")) for name in names]
    first = min(places, default=len(cells.frame.columns))
    conditions = [column for column in cells.frame.columns[:first] if column != subject]
    return cells.frame.rename(columns={subject: "subject"}).set_index(["subject", *conditions])


def _is_saved(items: list[str]) -> bool:
    return _is_file(items) and items[0].lower().endswith(".nc")


def _saved_fit(path: str) -> Any:
    if not hasattr(fit := hb.load(path), "params"):
        raise InputError(f"{path} is a study, not a fit. Give a file that fit wrote.")
    return fit


def bandit_from(options: BanditOptions, task: Task) -> Any:
    kind, texts = options.environment, pairs(options.settings, "--settings")
    settings: dict[str, Any] = {
        k: x if as_number(x) is None else float(x) for k, x in texts.items()
    }
    kinds = {
        "gp": hb.GaussianProcessBandit,
        "restless": hb.RestlessBandit,
        "adversary": hb.Adversary,
    }
    drawn: Any = kinds.get(kind)
    others = ("noise_sd", "react", "payoff_range")
    known = [x for x in inspect.signature(drawn).parameters if x not in others] if drawn else []
    if unknown := [name for name in settings if name not in known]:
        raise InputError(
            f"--settings has {unknown[0]}, but {kind} takes {listing(known) or 'none'}."
        )
    if bool(drawn) == bool(options.means):
        raise InputError(f"--environment {kind} {'takes no' if drawn else 'needs'} --means.")
    if kind in ("bernoulli", "payoffs", "adversary"):
        if options.true_noise_sd:
            raise InputError(f"--environment {kind} adds no noise. Leave out --true-noise-sd.")
        if drawn:
            return drawn(**settings, payoff_range=task.reward_range or (-1, 1))
        return (hb.PayoffTable if kind == "payoffs" else hb.BernoulliBandit)(_means(options.means))
    noise_sd = setting_from(options.true_noise_sd, "--true-noise-sd")
    if (noise_sd := task.noise_sd if noise_sd is None else noise_sd) is None:
        raise InputError("Give the rewards' standard deviation with --noise-sd.")
    if drawn:
        return drawn(**settings, noise_sd=noise_sd)
    return hb.GaussianBandit(_means(options.means), noise_sd)


def _means(items: Any) -> Any:
    """Numbers, or a file with the arms as its header and a row for each landscape."""
    if _is_file(items):
        return read_csv(items[0]).reset_index(drop=True)
    if "=" in items[0]:
        return numbers_by_name(items, "--means")
    return [number(item, "--means") for item in items]


def names_columns(items: list[str]) -> bool:
    """Whether --means has the names of columns, and not numbers or a file."""
    return not _is_file(items) and all(as_number(x.rpartition("=")[2]) is None for x in items)


def _is_file(items: list[str]) -> bool:
    return len(items) == 1 and "=" not in items[0] and as_number(items[0]) is None
