"""Figures of one participant's profile likelihood."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from humanbandit.plots.style import AS_TEXT, BLUE, axis_label, legend, panels, short, tidy_log_ticks

_DEEPEST = 10.0  # nats below the peak


def profile_panels(
    tables: list[pd.DataFrame], title: str, settings: dict[str, Any], axes: Any
) -> Any:
    axes, level = panels(axes, len(tables), (3.0, 2.8)), settings["level"] or 0.95
    peak = max(table["log_likelihood"].max() for table in tables)
    for ax, table in zip(axes, tables, strict=True):
        name, fall = table.columns[0], table["log_likelihood"] - peak
        ax.plot(table[name], fall, color=BLUE)
        line = ax.axhline(-chdtri(1, 1 - level) / 2, color="black", lw=0.8, ls="--")
        ax.set(
            xscale=_scale(table[name], settings), ylim=(max(min(fall.min(), -3), -_DEEPEST), 0.3)
        )
        tidy_log_ticks(ax)
        ax.set_ylabel("log-likelihood − peak (nats)")
        ax.set_xlabel(axis_label(name, settings), **AS_TEXT)
        ax.set_title(short(title, 36), fontsize="medium", **AS_TEXT)
        legend(ax, {f"{100 * level:g}% limit": line} if ax is axes[0] else {})
    return axes


def surface(table: pd.DataFrame, title: str, settings: dict[str, Any], ax: Any) -> Any:
    (ax,), level, (x, y, _) = panels(ax, 1, (4.6, 3.6)), settings["level"] or 0.95, table.columns
    side = round(len(table) ** 0.5)
    across, up, height = table.to_numpy().T.reshape(3, side, side)
    fall = np.maximum(height - height.max(), -2 * _DEEPEST)
    filled = ax.contourf(
        across, up, fall, np.linspace(-_DEEPEST, 0, 11), cmap="viridis", extend="min"
    )
    edge = ax.contour(across, up, fall, [-chdtri(2, 1 - level) / 2], colors="white")
    ax.clabel(edge, fmt=lambda _: f"{100 * level:g}%", fontsize="small")
    ax.set(xscale=_scale(table[x], settings), yscale=_scale(table[y], settings))
    tidy_log_ticks(ax)
    ax.set_xlabel(axis_label(x, settings), **AS_TEXT)
    ax.set_ylabel(axis_label(y, settings), **AS_TEXT)
    ax.set_title(short(title, 40), fontsize="medium", **AS_TEXT)
    ax.figure.colorbar(filled, ax=ax, label="log-likelihood − peak (nats)")
    return ax


def _scale(values: pd.Series, settings: dict[str, Any]) -> str:
    wide = 0 < 10 * values.min() < values.max()
    return "log" if wide and values.name in settings["logarithmic"] else "linear"
