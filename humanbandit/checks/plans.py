"""The designs that a study compares."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from humanbandit.arguments import whole_number
from humanbandit.designs import as_trials, design
from humanbandit.errors import InputError, listing
from humanbandit.labels import as_list
from humanbandit.task import Task
from humanbandit.trials.cells import Cells
from humanbandit.trials.table import standardised

SIZES = ["subjects", "blocks", "trials"]


class Plan(NamedTuple):
    """One design: a table, or else just its sizes, which cost nothing to hold."""

    sizes: dict[str, Any]
    table: pd.DataFrame | None


def plans(task: Task, given: Any, sizes: Mapping[str, Any], as_tables: bool = False) -> list[Plan]:
    """`given` is a table, the arguments of `design`, or None. Lists of sizes are crossed."""
    sizes = {name: value for name, value in sizes.items() if value is not None}
    if given is not None and not isinstance(given, Mapping):
        if sizes:
            raise InputError(f"The design already sets {listing(sizes)}. Leave one of them out.")
        table = standardised(as_trials(given), task)
        blank = [name for name in ("choice", "reward") if Cells(given, "").find(name) is None]
        return [Plan({}, table.drop(columns=[x for x in blank if table[x].isna().all()]))]

    rest = dict(given or {})
    if unknown := set(rest) - {*SIZES, "between", "within", "covariates", "seed"}:
        raise InputError(f"A design has no {unknown.pop()!r}. Give the arguments of design().")
    if both := set(sizes) & set(rest):
        raise InputError(
            f"{both.pop()} is given twice. Leave it out of the design, or of the call."
        )
    sizes = {"blocks": 1, "trials": None} | sizes | {k: rest.pop(k) for k in SIZES if k in rest}
    counts = {
        name: list(dict.fromkeys(whole_number(n, name) for n in as_list(sizes[name]) or [None]))
        for name in SIZES
        if name in sizes
    }
    crossed: list[dict[str, Any]] = [
        dict(zip(counts, x, strict=True)) for x in itertools.product(*counts.values())
    ]
    if (rest or as_tables) and "subjects" not in counts:
        raise InputError("The design does not say how many participants it has. Give subjects.")
    return [Plan(x, design(**x, **rest) if rest or as_tables else None) for x in crossed]


def by_design(table: pd.DataFrame, *keys: str) -> Any:
    """Group a study's table by the sizes that it varies, then by `keys`."""
    return table.groupby([*(name for name in SIZES if name in table), *keys], sort=False)


def varied(all_plans: list[Plan], plan: Plan) -> dict[str, Any]:
    """The plan's sizes that tell it from the others."""
    return {k: v for k, v in plan.sizes.items() if any(x.sizes[k] != v for x in all_plans)}
