"""Label the fitters' draws, in the units that users read."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from humanbandit.engine.loop import Floats
from humanbandit.errors import InputError
from humanbandit.hierarchical.hierarchy import Hierarchy
from humanbandit.hierarchical.laplace import Draws
from humanbandit.labels import as_text

SAMPLE = ("chain", "draw")
# The group's variables, and the dimension that each lies along.
GROUP = {
    "group_mean": "parameter",
    "group_sd": "parameter",
    "effect": "term",
    "slope_sd": "slope",
    "correlation": "pair",
    "reliability": "retest",
}
_TAKEN = {*SAMPLE, *GROUP, *GROUP.values(), "subject", "unit"}
MOST_VISITS = 6


def group_draws(hierarchy: Hierarchy, draws: Draws) -> xr.Dataset:
    """The group's variables, on the unconstrained scale. A shared parameter's sd is 0."""
    names, own, structure = hierarchy.model.parameter_names, hierarchy.own, hierarchy.covariance
    if clash := _TAKEN.intersection(names):
        raise InputError(f"The posterior has its own {clash.pop()}. Rename that parameter.")
    labels, first, q = hierarchy.labels, hierarchy.is_intercept, len(own)
    factor = structure.at(np.concatenate(draws.theta)).factor.reshape(*draws.theta.shape[:2], q, q)
    beta, sd = draws.beta * hierarchy.units, np.zeros_like(draws.beta)
    sd[..., own] = draws.theta[..., :q] * hierarchy.units[own]
    slopes, eye = own[~first[own]], np.eye(q)
    pairs = zip(structure.column[q:], structure.row[q:], strict=True)
    pairs_of_effects = ((f"{labels[own[a]]}, {labels[own[b]]}", eye[a], eye[b]) for a, b in pairs)
    variables = {
        "group_mean": (names, hierarchy.centre + beta[..., first]),
        "group_sd": (names, sd[..., first]),
        "effect": (labels[~first], beta[..., ~first]),
        "slope_sd": (labels[slopes], sd[..., slopes]),
        "correlation": _correlations(factor, pairs_of_effects),
        "reliability": _correlations(factor, _pairs_of_conditions(hierarchy)),
    }
    return xr.Dataset(
        {
            name: xr.DataArray(values, {GROUP[name]: np.array(along)}, (*SAMPLE, GROUP[name]))
            for name, (along, values) in variables.items()
            if len(along)
        },
        coords=dict(zip(SAMPLE, map(np.arange, beta.shape), strict=False)),
    )


def _correlations(
    factor: Floats, pairs: Iterator[tuple[str, Floats, Floats]]
) -> tuple[list[str], Floats]:
    """Across participants, between pairs of weighted sums of their own effects."""
    found = {}
    for label, *weights in pairs:
        a, b = (np.vecmat(weight, factor) for weight in weights)
        found[label] = np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
    return list(found), np.stack([factor[..., 0, 0], *found.values()], axis=-1)[..., 1:]


def _pairs_of_conditions(hierarchy: Hierarchy) -> Iterator[tuple[str, Floats, Floats]]:
    units, random = hierarchy.packed.units, hierarchy.random
    for (k, name), column in itertools.product(
        enumerate(hierarchy.model.parameter_names), units.names[1:]
    ):
        own = [hierarchy.coefficients[j] for j in hierarchy.own]
        moves = np.array([str(column).lower() in map(str.lower, c.column.sources) for c in own])
        # Other columns stay at their overall means, however they are mixed in each condition.
        weights = random[:, k] * (moves | hierarchy.is_intercept[hierarchy.own])
        means = pd.DataFrame(weights).groupby(units.get_level_values(column)).mean()
        if weights[:, moves].any() and len(means) <= MOST_VISITS:
            for a, b in itertools.combinations(means.index, 2):
                yield (
                    f"{name}: {column}[{a}, {b}]",
                    means.loc[a].to_numpy(),
                    means.loc[b].to_numpy(),
                )


def participant_draws(natural: Floats, units: pd.Index, names: list[str]) -> xr.Dataset:
    """Along subject and each condition if everyone has every one, and otherwise along `unit`."""
    keys = units.to_frame(index=False)
    levels: dict[Any, Any] = {name: np.array(keys[name].unique().tolist()) for name in keys}
    usable = all(str(n).isidentifier() and n not in (*_TAKEN, *names) for n in units.names[1:])
    if usable and np.prod([len(level) for level in levels.values()]) == len(units):
        dims, coords = list(levels), levels
        natural = natural.reshape(*natural.shape[:2], *map(len, levels.values()), -1)
    else:
        # One label, since az.summary fails on coordinates that only some variables have.
        dims, coords = ["unit"], {"unit": np.array(unit_labels(units))}
    return xr.Dataset({x: ((*SAMPLE, *dims), natural[..., k]) for k, x in enumerate(names)}, coords)


def unit_labels(units: pd.Index) -> list[str]:
    """Each participant's ID and conditions, as in '7, spatial'."""
    return [", ".join(map(as_text, key)) for key in units.to_frame().astype(object).to_numpy()]
