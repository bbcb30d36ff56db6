"""Figures of predictive checks."""

from typing import Any

import pandas as pd

from humanbandit.errors import InputError
from humanbandit.labels import describe_unit
from humanbandit.plots.style import AS_TEXT, COLOURS, legend, panels, whole_ticks


def predictive_panels(table: pd.DataFrame, title: str, settings: dict[str, Any], axes: Any) -> Any:
    by, statistics = settings["by"], table.groupby("statistic", sort=False)
    keys = list(dict.fromkeys(map(tuple, table[by].to_numpy())))
    if len(keys) > len(COLOURS):
        raise InputError(
            f"A plot shows up to {len(COLOURS)} groups. "
            f"Choose some, as in plot({by[0]}={keys[0][0]!r})."
        )
    axes = panels(axes, statistics.ngroups, (3.6, 3.0), most_columns=3)
    for ax, (name, rows) in zip(axes, statistics, strict=True):
        label, x_label = settings["labels"][name]
        rows = rows.dropna(subset="x") if x_label else rows
        for k, key in enumerate(keys):
            part, colour = rows[[tuple(x) == key for x in rows[by].to_numpy()]], COLOURS[k]
            x = part["x"].fillna(k)
            if len(part) > 1:
                ax.fill_between(x, part["lower"], part["upper"], color=colour, alpha=0.3, lw=0)
                ax.plot(x, part["predicted"], color=colour, lw=1.2)
            else:
                ax.vlines(x, part["lower"], part["upper"], color=colour, alpha=0.3, lw=14)
                ax.plot(x, part["predicted"], "_", color=colour, ms=14)
            ax.plot(x, part["observed"], "o", color=colour if by else "black", ms=3.5)
        if x_label == "trial in block":
            whole_ticks(ax.xaxis)
        elif not x_label:
            ax.set(xticks=[], xlim=(-1, len(keys)))
        ax.set_title(title, fontsize="medium")
        ax.set_xlabel(x_label)
        ax.set_ylabel(label, **AS_TEXT)

    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    handles = {
        "observed": Line2D([], [], color="black", marker="o", ms=3.5, ls=""),
        f"model, {100 * settings['level']:g}% band": Patch(
            color="grey" if by else COLOURS[0], alpha=0.4, lw=0
        ),
    }
    for key, colour in zip(keys if by else [], COLOURS, strict=False):
        handles[describe_unit(by, key)] = Line2D([], [], color=colour)
    legend(axes[0], handles)
    return axes
