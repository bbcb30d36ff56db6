"""Figures of model comparison and model recovery."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from humanbandit.plots.style import AS_TEXT, BLUE, VERMILION, legend, numbered_matrix, panels, short


def comparison_panels(scores: pd.DataFrame, summary: pd.DataFrame, label: str, axes: Any) -> Any:
    names = [short(name, 60) for name in summary.index]  # variants often differ only in the middle
    axes = panels(axes, 2, (4.4 + 0.04 * max(map(len, names)), 1.7 + 0.42 * len(names)))
    (left, right), places = axes, np.arange(len(summary))
    gaps = scores[summary.index].sub(scores[summary.index[0]], axis=0)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, (len(gaps), 1))
    alpha = np.clip(6 / len(gaps) ** 0.5, 0.08, 0.7)
    dots = left.scatter(gaps.iloc[:, 1:], places[1:] + jitter, 10, BLUE, alpha=alpha, linewidths=0)
    (means,) = left.plot(gaps.mean(), places, "D", color=VERMILION, markersize=5)
    (medians,) = left.plot(gaps.median(), places, "|", color="black", markersize=18, mew=2)
    left.axvline(0, color="black", linewidth=0.6)
    sizes = np.abs(gaps.to_numpy()[:, 1:])
    sizes = np.r_[sizes[np.isfinite(sizes)], 1.0]
    if sizes.max() > 20 * (typical := max(np.median(sizes), 1)):  # a few would hide the rest
        left.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(typical)))
        left.xaxis.set_major_formatter("{x:g}")
        left.tick_params(axis="x", labelrotation=45)
        left.autoscale_view()  # or the margins of the linear scale would cut off the outliers
    left.set_xlabel(f"{label}, less that of the top model")
    handles = {"participant": dots, "median": medians, "mean": means}
    if len(lost := places[np.isneginf(gaps).any()]):
        edge = {"transform": left.get_yaxis_transform(), "clip_on": False}
        (handles["−∞"],) = left.plot(0 * lost, lost, "<", color=BLUE, **edge)
    legend(left, handles, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)

    counts, frequency = summary["alpha"].to_numpy(), summary["frequency"].to_numpy()
    ends = betaincinv(counts, counts.sum() - counts, [[0.025], [0.975]])
    right.barh(places, frequency, 0.6, color=BLUE)
    right.hlines(places, *ends, color="black", linewidth=1)
    right.set(xlim=(0, 1), xlabel="share of participants, with 95% interval")
    protected = right.secondary_yaxis("right")
    protected.set_yticks(places, summary["protected_exceedance"].map("{:.3f}".format))
    protected.set_ylabel("protected exceedance")
    for ax, labels in zip(axes, (names, []), strict=True):
        ax.set_yticks(places, labels, **AS_TEXT)
        ax.set_ylim(len(places) - 0.5, -0.5)
    return axes


def confusion_panels(confusion: pd.DataFrame, inversion: pd.DataFrame, axes: Any) -> Any:
    side = 2 + 0.45 * len(confusion) + 0.07 * min(max(map(len, confusion.index)), 60)
    axes = panels(axes, 2, (side, side))
    titles = "P(wins | true)", "P(true | wins)"
    for ax, matrix, title in zip(axes, (confusion, inversion), titles, strict=True):
        numbered_matrix(ax, matrix, cmap="Blues", vmin=0, vmax=1)
        ax.set(xlabel="fitted model", ylabel="true model", title=title)
    return axes
