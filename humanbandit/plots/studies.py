"""Figures of recovery and calibration studies."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from humanbandit.plots.style import (
    AS_TEXT,
    BLUE,
    VERMILION,
    axis_label,
    numbered_matrix,
    panels,
    tidy_log_ticks,
)


def true_against_recovered(table: pd.DataFrame, settings: dict[str, Any], axes: Any) -> Any:
    groups = table.groupby("parameter", sort=False)
    axes = panels(axes, groups.ngroups, (3.0, 3.1))
    for ax, (name, rows) in zip(axes, groups, strict=True):
        fitted = rows[np.isfinite(rows["true"]) & rows["estimate"].notna()]
        true, estimate = fitted["true"], fitted["estimate"]
        if name in settings["logarithmic"] and len(true) and (true > 0).all():
            # An estimate of 0 has no place on a log scale, so it is drawn at the edge.
            estimate = estimate.where(estimate > 0, min(true.min(), *estimate[estimate > 0]) / 3)
            ax.set(xscale="log", yscale="log")
        dots = {
            "s": 12,
            "alpha": np.clip(12 / (len(rows) ** 0.5), 0.1, 0.7),
            "rasterized": len(rows) > 5000,
        }
        bound = fitted["at_bound"]
        ax.scatter(true[~bound], estimate[~bound], color=BLUE, linewidths=0, **dots)
        if bound.any():
            label = f"{bound.sum():,} on a bound"
            ax.scatter(
                true[bound], estimate[bound], color=VERMILION, marker="x", label=label, **dots
            )
            ax.legend(fontsize="small", handletextpad=0)
        ends = [true.min(), true.max()]
        ax.plot(ends, ends, color="black", linewidth=0.8)
        tidy_log_ticks(ax)
        title = f"rank correlation {fitted[['true', 'estimate']].corr('spearman').iloc[0, 1]:.2f}"
        failed = (rows["problem"] != "").sum()
        ax.set_title(f"{title}, {failed:,} failed" if failed else title, fontsize="medium")
        ax.set_xlabel(f"true {axis_label(name, settings)}", **AS_TEXT)
        ax.set_ylabel(f"recovered {axis_label(name, settings)}", **AS_TEXT)
    return axes


def tradeoff_matrix(matrix: pd.DataFrame, ax: Any) -> Any:
    side = 2.2 + 0.45 * len(matrix)
    (ax,) = panels(ax, 1, (side + 1, side))
    off_diagonal = matrix.mask(np.eye(len(matrix), dtype=bool))
    image = numbered_matrix(ax, off_diagonal, cmap="RdBu_r", vmin=-1, vmax=1)
    ax.figure.colorbar(image, ax=ax, label="rank correlation of errors", shrink=0.8)
    return ax


def rank_histograms(counts: pd.DataFrame, axes: Any) -> Any:
    """99% of bars would end between the dashed lines if the ranks were uniform."""
    axes, width = panels(axes, len(counts), (2.8, 2.2)), counts.columns[1]
    for ax, (name, row) in zip(axes, counts.iterrows(), strict=True):
        for limit in stats.binom.interval(0.99, row.sum(), 1 / len(row)):
            ax.axhline(limit, color="black", lw=0.8, ls="--")
        ax.bar(row.index, row, width, align="edge", color=BLUE, edgecolor="white")
        ax.set_title(name, fontsize="medium", **AS_TEXT)
        ax.set(xlabel="rank of the true value", ylabel="simulated groups")
    return axes
