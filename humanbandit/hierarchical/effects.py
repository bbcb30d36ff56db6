"""The table of effects, on the unconstrained scale and in natural units."""

import numpy as np
import pandas as pd

from humanbandit.engine.loop import Floats
from humanbandit.hierarchical.hierarchy import Hierarchy
from humanbandit.hierarchical.summaries import describe_draws

_COLUMNS = [
    *("parameter", "term", "reference", "as_numbers", "estimate", "lower", "upper"),
    *("p_positive", "credible", "baseline", "change", "change_lower", "change_upper"),
]


def effect_table(hierarchy: Hierarchy, beta: Floats, level: float) -> pd.DataFrame:
    """`beta` is chain × draw × coefficient, as the fitters have it."""
    effects, rows = beta * hierarchy.units, []
    for j, coefficient in enumerate(hierarchy.coefficients):
        if coefficient.is_intercept:
            continue
        k, column, effect = coefficient.parameter, coefficient.column, effects[..., j]
        at_reference = [
            (1 if other.is_intercept else -other.mean) * (other.parameter == k)
            for other in hierarchy.coefficients
        ]
        start, natural = hierarchy.centre[k] + effects @ at_reference, hierarchy.links[k].natural
        parts = [effect, natural(start), natural(start + effect) - natural(start)]
        found = describe_draws(np.stack(parts, axis=-1), level)
        unconstrained, baseline, change = np.c_[found["estimate"], found["lower"], found["upper"]]
        words = column.label, ", ".join(column.reference), ", ".join(column.numeric)
        evidence = (effect > 0).mean(), unconstrained[1] > 0 or unconstrained[2] < 0
        rows.append([coefficient.name, *words, *unconstrained, *evidence, baseline[0], *change])
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[:4], str))
