"""The true parameters of a recovery study, from ranges, a table, a fit or a population."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.arguments import interval
from humanbandit.checks.plans import Plan
from humanbandit.checks.population import Population
from humanbandit.designs import as_trials, design, numbered
from humanbandit.errors import InputError
from humanbandit.fitting.space import Scale
from humanbandit.models.model import Model
from humanbandit.models.tables import rows_for
from humanbandit.trials.pack import pack_trials

_RANGE_WIDTH = 1.28  # a default range is the central 80% of the default prior


def truths(model: Model, given: Any, plan: Plan, reward_range: Any, seed: int) -> pd.DataFrame:
    """A checked parameter table for the plan's participants."""
    given, n = getattr(given, "params", given), plan.sizes.get("subjects")
    if isinstance(given, pd.DataFrame):
        values, index = model.values(given)
        table = pd.DataFrame(values, index, model.parameter_names)
        if plan.table is None:
            return _resized(table, n)
        if plan.sizes:  # the design's IDs are our own
            table = _resized(table, n, renumber=True)
        units = pack_trials(as_trials(plan.table), model.task, table.index.names[1:]).units
        return table.iloc[rows_for(units, table.index)].set_axis(units)
    if plan.table is None and n is None:
        raise InputError("Give subjects, or a table of true parameters as params.")
    if isinstance(given, Population):
        planned = design(subjects=n, trials=1) if plan.table is None and n else plan.table
        return given.draw(model, planned, seed)
    if not isinstance(given, Mapping | None):
        raise InputError(
            'params is a table, a fit, a Population, or ranges such as {"lam": (1, 5)}.'
        )
    subjects = numbered(n or 0) if plan.table is None else pd.Index(plan.table["subject"].unique())
    return _from_ranges(model, given or {}, subjects.rename("subject"), reward_range, seed)


def named_in(given: Any) -> list[str]:
    """The parameters that `given` has true values for."""
    given = given.typical if isinstance(given, Population) else getattr(given, "params", given)
    return list(given) if isinstance(given, Mapping | pd.DataFrame) else []


def _resized(table: pd.DataFrame, n: int | None, renumber: bool = False) -> pd.DataFrame:
    """The first n participants, going round again under new IDs if there are too few."""
    codes, subjects = pd.factorize(table.index.get_level_values("subject"))
    n = n or len(subjects)
    number = np.add.outer(np.arange(0, n, len(subjects)), codes).ravel()
    rows, number = np.resize(np.arange(len(table)), len(number))[number < n], number[number < n]
    if n <= len(subjects) and not renumber:
        return table.iloc[rows]
    names = table.index.names
    return table.iloc[rows].reset_index().assign(subject=numbered(n)[number]).set_index(names)


def _from_ranges(
    model: Model, given: Mapping[str, Any], subjects: pd.Index, reward_range: Any, seed: int
) -> pd.DataFrame:
    ranges = {
        k: interval(x, f"The range of {k}") if np.ndim(x) else (x, x) for k, x in given.items()
    }
    ends = [[p.prior_quantile(z) for p in model.parameters] for z in (-_RANGE_WIDTH, _RANGE_WIDTH)]
    defaults = Scale.of(model, np.array([reward_range])).natural(np.array(ends)).T
    for name, default in zip(model.parameter_names, defaults, strict=True):
        if name in model.bounds:
            default = np.clip(default, *model.bounds[name])
        ranges.setdefault(name, tuple(default) if default[0] < default[1] else model.bounds[name])
    low, high = (model.values({k: x[side] for k, x in ranges.items()})[0][0] for side in (0, 1))
    shares, columns = np.random.default_rng(seed).random((len(subjects), len(low))), {}
    for parameter, a, b, share in zip(model.parameters, low, high, shares.T, strict=True):
        if a == b:
            columns[parameter.name] = np.full(len(subjects), a)
        else:
            logarithmic = parameter.transform == "log" and a > 0
            columns[parameter.name] = a * (b / a) ** share if logarithmic else a + (b - a) * share
    return pd.DataFrame(columns, subjects)
