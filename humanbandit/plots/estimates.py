"""Figures of a fit's estimates and effects."""

from typing import Any

import numpy as np
import pandas as pd

from humanbandit.errors import InputError
from humanbandit.labels import as_list
from humanbandit.plots.style import (
    AS_TEXT,
    BLUE,
    COLOURS,
    VERMILION,
    axis_label,
    has_glyphs,
    legend,
    panels,
    short,
    tidy_log_ticks,
)

_MOST_NAMED = 24
_LONGEST_NAME = 34
_LOG_RATIO = 20  # between the ends of the intervals, beyond which a positive axis is logarithmic


def estimate_panels(
    table: pd.DataFrame, units: pd.Index, settings: dict[str, Any], axes: Any
) -> Any:
    """A few rows are named and keep their order. Many are ranked by their estimates."""
    if table.empty:
        raise InputError("The model has no free parameters, so there are no estimates to plot.")
    named, groups = len(units) <= _MOST_NAMED, table.groupby("parameter", sort=False)
    axes = panels(axes, groups.ngroups, (3.2, max(2.2, 1 + 0.18 * len(units)) if named else 3.2))
    conditions: Any = (
        pd.factorize(units.droplevel(0)) if units.nlevels > 1 else (np.zeros(len(units), int), [])
    )
    coloured = 1 < len(conditions[1]) <= len(COLOURS)
    colours = np.array(COLOURS)[conditions[0] * coloured]
    names, y_label = _row_names(units) if named else ([], "rank of the estimate")
    for ax, (name, rows) in zip(axes, groups, strict=True):
        rows = rows.reindex(columns=["estimate", "lower", "upper", "at_bound"])
        x, bound = rows["estimate"].to_numpy(), rows["at_bound"].eq(True).to_numpy()
        y = np.arange(len(x)) if named else rows["estimate"].rank(method="first").to_numpy()
        dense = {"rasterized": len(x) > 500}
        width = float(np.clip(100 / len(x), 0.4, 1.5))
        ax.hlines(
            y, rows["lower"], rows["upper"], colors=list(colours), alpha=0.45, lw=width, **dense
        )
        ax.scatter(
            x[~bound], y[~bound], 18 if named else 5, list(colours[~bound]), lw=0, zorder=3, **dense
        )
        handles = {}
        ax.scatter(x[bound], y[bound], 18, "black", marker="x", lw=0.8, zorder=4)
        if coloured and not named and ax is axes[0]:
            for label, colour in zip(conditions[1], COLOURS, strict=False):
                handles[_joined(label)] = ax.plot([], [], "o", color=colour, ms=4)[0]
        _scale(ax, rows[["estimate", "lower", "upper"]].to_numpy(), name in settings["logarithmic"])
        if named:
            ax.set_yticks(y, names, fontsize="small", **AS_TEXT)
            ax.set_ylim(len(y) - 0.5, -0.5)
        ax.set_ylabel(y_label, **AS_TEXT)
        ax.set_xlabel(axis_label(name, settings), **AS_TEXT)
        title = f"{100 * settings['level']:g}% intervals" if settings["level"] else "Estimates"
        ax.set_title(f"{title}\n× on a bound" if bound.any() else title, fontsize="medium")
        legend(ax, handles, title=_joined(units.names[1:]), loc="upper left", bbox_to_anchor=(1, 1))
    return axes


def _row_names(units: pd.Index) -> tuple[list[str], str]:
    """Their IDs and the axis's label, or numbers where IDs would not tell the rows apart."""
    names, label = [_joined(key) for key in units], ", ".join(map(str, units.names))
    distinct, fit = len(set(names)) == len(names), max(map(len, names)) <= _LONGEST_NAME
    if distinct and fit and has_glyphs("".join([label, *names])):
        return names, label
    return [str(k + 1) for k in range(len(units))], "row of the table"


def _scale(ax: Any, values: Any, logarithmic: bool) -> None:
    positive = values[values > 0]
    if logarithmic and positive.size and positive.max() > _LOG_RATIO * positive.min():
        if (values == 0).any():
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(np.quantile(positive, 0.05))))
            ax.set_xlim(left=0)
            ax.xaxis.get_major_locator().set_params(numticks=6)
        else:
            ax.set_xscale("log")
            tidy_log_ticks(ax)


def _joined(key: Any) -> str:
    return ", ".join(map(short, as_list(key)))


def effect_panels(table: pd.DataFrame, settings: dict[str, Any], axes: Any) -> Any:
    if table.empty:
        raise InputError('The fit has no effects. Give it a formula, such as "1 + group".')
    groups = table.groupby("parameter", sort=False)
    axes = panels(axes, groups.ngroups, (4.4, 1.3 + 0.4 * groups.size().max()), most_columns=2)
    for ax, (name, rows) in zip(axes, groups, strict=True):
        y, colours = np.arange(len(rows)), list(np.where(rows["credible"], VERMILION, BLUE))
        ax.axvline(0, color="black", lw=0.8)
        ax.hlines(y, rows["change_lower"], rows["change_upper"], colors=colours)
        ax.scatter(rows["change"], y, 24, colours, zorder=3)
        terms = [
            ":\n".join(
                short(part, 48).replace("[", "\n[" if len(part) > 24 else "[")
                for part in term.split(":")
            )
            for term in rows["term"]
        ]
        ax.set_yticks(y, terms, fontsize="small", **AS_TEXT)
        ax.set_ylim(len(y) - 0.5, -0.5)
        ax.set_xlabel(f"change in {axis_label(name, settings)}", **AS_TEXT)
        title = f"From {rows['baseline'].iloc[0]:.3g}; {100 * settings['level']:g}% intervals"
        ax.set_title(title, fontsize="medium")
    return axes
