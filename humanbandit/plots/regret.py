"""Regret curves, with their bounds."""

from typing import Any

import pandas as pd

from humanbandit.labels import as_list, as_text
from humanbandit.plots.style import COLOURS, legend, panels, short, tidy_log_ticks, whole_ticks

_LABELS = {"expected": "expected regret", "hindsight": "regret against the best arm in hindsight"}


def regret_curves(curve: pd.DataFrame, bounds: pd.DataFrame, kind: str, label: str, ax: Any) -> Any:
    """Long blocks get a logarithmic axis of trials, on which logarithmic regret is straight."""
    (ax,) = panels(ax, 1, (6.2, 4))
    conditions = list(curve.index.names[:-1])
    parts = curve.groupby(conditions) if conditions else [(label, curve)]
    colour = COLOURS[0]
    for key, rows in parts:
        trial, mean, margin = rows.index.get_level_values("trial"), rows["mean"], 1.96 * rows["se"]
        colour = COLOURS[sum(line.get_gid() == "curve" for line in ax.lines) % len(COLOURS)]
        ax.plot(trial, mean, color=colour, gid="curve", label=", ".join(map(as_text, as_list(key))))
        ax.fill_between(trial, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0)
    for name, rows in bounds.groupby("bound", sort=False):
        if name not in [line.get_label() for line in ax.lines]:
            style = (
                {"color": "black", "ls": ":"} if "rate" in name else {"color": colour, "ls": "--"}
            )
            style |= {"marker": "v", "ls": ""} if len(rows) == 1 else {}
            ax.plot(rows["trial"], rows["regret"], label=name, linewidth=1, **style)
    if ax.get_xscale() == "log" or curve.index.get_level_values("trial").max() >= 1000:
        ax.set_xscale("log")
        tidy_log_ticks(ax)
    else:
        whole_ticks(ax.xaxis)
    ax.set(xlabel="trial", ylabel=f"{_LABELS[kind]} (points)")
    legend(ax, {short(x.get_label(), 40): x for x in ax.lines if "_child" not in x.get_label()})
    return ax
