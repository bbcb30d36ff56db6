"""Figures of what a participant believed through one block."""

from typing import Any

import numpy as np
import pandas as pd

from humanbandit.errors import InputError, listing
from humanbandit.plots.style import AS_TEXT, COLOURS, VERMILION, legend, panels, short, whole_ticks
from humanbandit.task import Task

_KINDS = {
    "value": ("expected reward\n(points)", "viridis"),
    "uncertainty": ("sd of the belief\n(points)", "cividis"),
    "probability": ("choice\nprobability", "Blues"),
}
_MOST_TRIALS = 12


def belief_panels(
    block: pd.DataFrame,
    maps: dict[str, pd.DataFrame],
    task: Task,
    wanted: list[Any],
    title: str,
    axes: Any,
) -> Any:
    """A learner that keeps no uncertainty gets no panels for it."""
    maps = {kind: table for kind, table in maps.items() if table.notna().any(axis=None)}
    chosen, numbers = task.arms.index.get_indexer(block["choice"]), pd.Index(block["trial"])
    rows = numbers.get_indexer(wanted)
    if (rows < 0).any() or len(rows) > _MOST_TRIALS:
        raise InputError(f"Choose up to {_MOST_TRIALS} of the block's trials: {listing(numbers)}.")
    if len(task.arms.columns) == 2 and (task.arms.nunique() > 1).all():
        rows = (
            rows
            if wanted
            else np.unique(np.linspace(min(1, len(block) - 1), len(block) - 1, 5).round())
        )
        return _over_space(maps, task.arms, chosen, numbers, rows.astype(int), title, axes)
    rows = np.sort(rows) if wanted else np.arange(len(block))
    maps = {kind: table.iloc[rows] for kind, table in maps.items()}
    return _over_trials(maps, chosen[rows], numbers[rows], title, axes)


def _over_space(
    maps: Any, arms: pd.DataFrame, chosen: Any, numbers: Any, rows: Any, title: str, axes: Any
) -> Any:
    size = 1.7 + 1.4 / len(rows), 1.9
    axes = panels(axes, len(maps) * len(rows), size, len(rows)).reshape(len(maps), -1)
    (x, y), (x_name, y_name) = arms.to_numpy(float).T, arms.columns
    (across, column), (up, line) = (np.unique(v, return_inverse=True) for v in (x, y))
    is_grid = len(across) * len(up) <= 2 * len(arms)
    for (kind, table), strip in zip(maps.items(), axes, strict=True):
        values, (label, colours) = table.to_numpy()[rows], _KINDS[kind]
        style = {"cmap": colours, "vmin": values.min() * (kind == "value"), "vmax": values.max()}
        for ax, row, shown in zip(strip, rows, values, strict=True):
            if is_grid:
                tiles = np.full((len(up), len(across)), np.nan)
                tiles[line, column] = shown
                image = ax.pcolormesh(across, up, tiles, rasterized=True, **style)
            else:
                image = ax.scatter(x, y, 90, shown, edgecolors="grey", **style)
                ax.margins(0.12)
            earlier = chosen[:row][chosen[:row] >= 0]
            now = chosen[row : row + 1][chosen[[row]] >= 0]
            past = ax.scatter(x[earlier], y[earlier], 12, "white", edgecolors="black", lw=0.5)
            choice = ax.scatter(
                x[now], y[now], 60, "none", marker="s", edgecolors=VERMILION, lw=1.6
            )
            ax.set_aspect("equal")
            ax.tick_params(
                labelsize="small", labelleft=ax is strip[0], labelbottom=kind == "probability"
            )
            if kind == "value":
                ax.set_title(f"before trial {numbers[row]}", fontsize="medium")
            if kind == "probability":
                ax.set_xlabel(x_name, **AS_TEXT)
        strip[0].set_ylabel(y_name, **AS_TEXT)
        ax.figure.colorbar(image, ax=list(strip), label=label, shrink=0.9, aspect=12, pad=0.02)
    handles = {"earlier choices": past, "this choice": choice}
    legend(
        axes[0, 0],
        handles,
        title=short(title, 60),
        loc="lower left",
        bbox_to_anchor=(0, 1.2),
        ncols=2,
    )
    axes[0, 0].get_legend().set_in_layout(False)
    axes[0, 0].set_title(
        f"\n\n\n{axes[0, 0].get_title()}", fontsize="medium"
    )  # room for the legend
    return axes


def _over_trials(maps: Any, chosen: Any, numbers: Any, title: str, axes: Any) -> Any:
    axes, chose = panels(axes, len(maps), (6.5, 1.9), most_columns=1), chosen >= 0
    for ax, (kind, table) in zip(axes, maps.items(), strict=True):
        (label, colours), values, handles = _KINDS[kind], table.to_numpy(), {}
        if len(table.columns) <= len(COLOURS):
            for arm, line, colour in zip(table.columns, values.T, COLOURS, strict=False):
                handles[f"arm {short(arm)}"] = ax.plot(numbers, line, color=colour)[0]
            heights = values[np.arange(len(values)), chosen]
            ax.set_ylabel(label)
        else:
            image = ax.pcolormesh(
                numbers, range(values.shape[1]), values.T, cmap=colours, rasterized=True
            )
            ax.figure.colorbar(image, ax=ax, label=label, aspect=12)
            step, heights = -(-values.shape[1] // 8), chosen
            ticks = range(0, values.shape[1], step)
            ax.set_yticks(ticks, map(short, table.columns[::step]), **AS_TEXT)
            ax.set_ylabel("arm")
        handles["chosen"] = ax.scatter(
            numbers[chose], heights[chose], 14, "white", edgecolors="black", zorder=3
        )
        whole_ticks(ax.xaxis)
        legend(ax, handles if ax is axes[0] else {}, ncols=4)
    axes[0].set_title(short(title, 70), fontsize="medium", **AS_TEXT)
    axes[-1].set_xlabel("trial")
    return axes
