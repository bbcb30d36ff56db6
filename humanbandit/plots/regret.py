"""Regret curves, with their bounds."""

from typing import Any

import numpy as np
import pandas as pd

from humanbandit.labels import as_list, as_text
from humanbandit.plots.style import COLOURS, legend, panels, short, tidy_log_ticks, whole_ticks

_LABELS = {"expected": "expected regret", "hindsight": "regret against the best arm in hindsight"}


def kinds_on(ax: Any) -> list[Any]:
    """The kind of each curve that is already there."""
    return [line.get_gid() for line in getattr(ax, "lines", ()) if line.get_gid() in _LABELS]


def regret_curves(
    curve: pd.DataFrame, bounds: pd.DataFrame, kind: str, label: str | None, ax: Any
) -> Any:
    """Long blocks get a logarithmic axis of trials, on which logarithmic regret is straight."""
    (ax,) = panels(ax, 1, (6.2, 4))
    conditions, is_mixed = list(curve.index.names[:-1]), bool(set(kinds_on(ax)) - {kind})
    colour = COLOURS[0]
    for key, rows in curve.groupby(conditions) if conditions else [((), curve)]:
        trial, mean, margin = rows.index.get_level_values("trial"), rows["mean"], 1.96 * rows["se"]
        colour = COLOURS[len(kinds_on(ax)) % len(COLOURS)]
        name = ", ".join(map(as_text, [*as_list(label), *key, *[kind] * is_mixed]))
        ax.plot(trial, mean, color=colour, gid=kind, label=_unused(name, ax))
        ax.fill_between(trial, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0)
    for bound, rows in bounds.groupby("bound", sort=False):
        points = rows[["trial", "regret"]].to_numpy(float)
        if not any(np.array_equal(points, line.get_xydata()) for line in ax.lines):
            name, is_rate = _unused(bound, ax), "rate" in str(bound)
            style = {"color": "black" if is_rate and name == bound else colour}
            style |= (
                {"marker": "v", "ls": ""} if len(rows) == 1 else {"ls": ":" if is_rate else "--"}
            )
            ax.plot(*points.T, label=name, linewidth=1, **style)
    if ax.get_xscale() == "log" or curve.index.get_level_values("trial").max() >= 1000:
        ax.set_xscale("log")
        tidy_log_ticks(ax)
    else:
        whole_ticks(ax.xaxis)
    ax.set(xlabel="trial", ylabel=f"{'regret' if is_mixed else _LABELS[kind]} (points)")
    legend(ax, {x.get_label(): x for x in ax.lines if not x.get_label().startswith("_child")})
    return ax


def _unused(label: object, ax: Any) -> str:
    """Lines with one label would share an entry in the legend."""
    name, taken = short(label, 40), [line.get_label() for line in ax.lines]
    numbered = (f"{name} ({k})" for k in range(2, len(taken) + 2))
    return next(x for x in (name, *numbered) if x not in taken)
