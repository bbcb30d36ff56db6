"""The result of a predictive check."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from humanbandit import __version__
from humanbandit.engine.loop import Floats
from humanbandit.errors import InputError, listing
from humanbandit.labels import LabelFinder, as_list
from humanbandit.models.model import Model
from humanbandit.storage import Result
from humanbandit.task import Task

_MISFIT = 0.025  # in either tail


def compared(
    keys: pd.DataFrame, name: str, x: Floats, observed: Floats, simulated: Floats, level: float
) -> pd.DataFrame:
    """A row for each group and bin that the real trials have. Bin 0 is the overall value."""
    group, place = np.nonzero(~np.isnan(observed) & ~np.isnan(simulated).all(axis=0))
    real, draws = observed[group, place], np.sort(simulated[:, group, place], axis=0)
    n = (~np.isnan(draws)).sum(axis=0)  # a simulated bin can be empty, and those sort last
    tied = np.isclose(draws, real, rtol=1e-12, atol=0)

    def quantile(share: float) -> Floats:
        rank = np.clip(share * (n + 1) - 1, 0, n - 1)  # a new draw falls below it with that chance
        below, above = (draws[f(rank).astype(int), np.arange(len(n))] for f in (np.floor, np.ceil))
        return below + (above - below) * (rank % 1)

    columns = {
        "statistic": name,
        "x": np.r_[np.nan, x][place],
        "observed": real,
        "predicted": np.nansum(draws, axis=0) / n,
        "lower": quantile((1 - level) / 2),
        "upper": quantile((1 + level) / 2),
        "p_value": (((draws > real) & ~tied).sum(axis=0) + (tied.sum(axis=0) + 1) / 2) / (n + 1),
    }
    if taken := [column for column in keys if column in (*columns, "misfit")]:
        raise InputError(f"The check has its own {taken[0]} column. Rename the one in by.")
    return keys.take(group).reset_index(drop=True).assign(**columns)


@dataclass(frozen=True, eq=False, repr=False)
class Predictive(Result):
    """Statistics of the real choices, beside those of simulated ones.

    Attributes
    ----------
    table
        A row for each group, `statistic` and bin `x`, and one with no `x` for all bins together.
        `predicted` is the mean over simulated data sets, and `lower` to `upper` their central band.
        `p_value` is the share of them above `observed`, so both ends mean misfit.
    """

    model: Model | None
    task: Task
    table: pd.DataFrame
    notes: list[str]
    settings: dict[str, Any]
    version: str = __version__

    def summary(self) -> pd.DataFrame:
        """Each statistic over all its bins. `misfit` marks a p-value under 0.025 or over 0.975."""
        rows = self.table[self.table["x"].isna()].drop(columns="x")
        rows["misfit"] = ~rows["p_value"].between(_MISFIT, 1 - _MISFIT)
        return rows.set_index([*self.settings["by"], "statistic"])

    @property
    def title(self) -> str:
        source = {"estimates": "Estimates"}.get(
            self.settings["source"], self.settings["source"].title()
        )
        return f"{source}, {self.settings['mode']}"

    def plot(self, axes: Any = None, statistics: Any = None, **groups: Any) -> Any:
        """One of `axes` for each statistic, or for those named. Returns the axes.

        After `by`, choose up to six groups, as in `subject="7"` or `subject=["7", "8"]`.
        """
        from humanbandit.plots.predictive import predictive_panels

        rows, chosen = self.table, groups | ({"statistic": statistics} if statistics else {})
        for column, wanted in chosen.items():
            if column not in ["statistic", *self.settings["by"]]:
                raise InputError(
                    f"The check was not made with by={column!r}. Make it again with that."
                )
            find = LabelFinder(labels := self.table[column].unique())
            places = [find(label) for label in as_list(wanted)]
            if None in places:
                raise InputError(f"There is no {column} {wanted!r}. Choose from {listing(labels)}.")
            rows = rows[rows[column].isin(labels[places])]
        if rows.empty:
            raise InputError("No scored trial counts towards those statistics. Choose others.")
        return predictive_panels(rows, self.title, self.settings, axes)

    def __repr__(self) -> str:
        settings = self.settings
        lines = [
            f"Predictive check. {self.title}; {settings['draws']:,} simulated data sets; "
            f"{100 * settings['level']:g}% bands",
            *filter(None, [settings["model"], settings["environment"]]),
            *self.notes,
        ]
        return "\n".join(
            [*lines, "", self.summary().to_string(float_format="{:.4g}".format, max_rows=40)]
        )
