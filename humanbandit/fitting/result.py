"""The result of a maximum-likelihood fit."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from humanbandit import __version__
from humanbandit.errors import counted, listing
from humanbandit.fitting.fitted import Fit
from humanbandit.labels import naming
from humanbandit.models.model import Model
from humanbandit.task import Task


@dataclass(frozen=True, eq=False, repr=False)
class MLEFit(Fit):
    """Each participant's best parameters.

    Attributes
    ----------
    params
        A row for each participant, or participant and condition, and a column for each free
        parameter. A row that could not be fitted is NaN.
    stats
        On the same index: `log_likelihood`, `n_choices`, `aic`, `bic`, `pseudo_r2`, `converged`,
        `above_chance`, any `problem`, and the reward scale from `reward_low` to `reward_high`.
    model, task, trials
        What was fitted, with only the columns that were used. A saved fit holds no code, so after
        `load` a model of your own is None.
    settings
        The model in words, the seed, the number of starts, the intervals' level, the priors, and
        whether the reward scale was the task's or each participant's.
    version
        The version of humanbandit that made the fit.
    """

    model: Model | None
    task: Task
    trials: pd.DataFrame
    params: pd.DataFrame
    stats: pd.DataFrame
    estimates: pd.DataFrame
    settings: dict[str, Any]
    version: str = __version__

    def summary(self) -> pd.DataFrame:
        """A row for each participant and parameter.

        `lower` and `upper` are the profile-likelihood interval around `estimate`. `at_bound` marks
        an estimate on a bound. `identified` is false where a bound cuts the interval short.
        """
        return self.estimates.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that the command writes, by name."""
        params, stats = self.params.reset_index(), self.stats.reset_index()
        return {"params": params, "stats": stats, "summary": self.summary()}

    def failures(self) -> list[str]:
        """A sentence for each reason that some participants could not be fitted."""
        problem = self.stats["problem"]
        return [
            f"Not fitted ({reason}): {naming(problem == reason)}."
            for reason in problem[problem != ""].unique()
        ]

    def cautions(self) -> list[str]:
        rows = (self.stats["problem"] == "") & ~self.stats["converged"]
        return [f"Did not converge: {naming(rows)}."] if rows.any() else []

    @property
    def diagnostics(self) -> list[str]:
        """How well the model fits and whom it does not, in sentences."""
        stats, fitted = self.stats, self.stats["problem"] == ""
        said = (
            [
                f"Log-likelihood {stats['log_likelihood'].sum():,.1f} over "
                f"{counted(stats['n_choices'][fitted].sum(), 'choice')}; "
                f"median pseudo-R² {stats['pseudo_r2'][fitted].median():.3f} "
                "(0 is chance, 1 perfect).",
                *(self.cautions() or ["Every search converged."]),
            ]
            if fitted.any()
            else []
        )
        if (rows := fitted & ~stats["above_chance"]).any():
            said.append(f"No better than chance: {naming(rows)}.")
        return said + self.failures()

    def overview(self) -> pd.DataFrame:
        """Each parameter's quartiles, and how many estimates are flagged."""
        table = self.params.quantile([0.5, 0.25, 0.75]).T
        table.columns = ["median", "25%", "75%"]
        rows = self.estimates.dropna(subset="estimate")
        flags = {"on a bound": rows["at_bound"]}
        if "identified" in rows:
            flags["not identified"] = ~rows["identified"]
        counts = pd.DataFrame(flags).groupby(rows["parameter"]).sum()
        return table.join(counts.reindex(table.index, fill_value=0))

    def __repr__(self) -> str:
        stats, fitted = self.stats, self.stats["problem"] == ""
        method = "Maximum a posteriori" if self.settings["priors"] else "Maximum-likelihood"
        conditions = f", by {listing(stats.index.names[1:])}" if stats.index.nlevels > 1 else ""
        lines = [f"{method} fit to {self.who}{conditions}", self.settings["model"]]
        if fitted.any() and self.params.columns.size:
            lines += ["", self.overview().to_string(float_format="{:.4g}".format), ""]
        return "\n".join([*lines, *self.diagnostics])
