"""The result of a maximum-likelihood fit."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from humanbandit import __version__
from humanbandit.errors import counted, listing
from humanbandit.labels import naming
from humanbandit.models.model import Model
from humanbandit.storage import Result
from humanbandit.task import Task


@dataclass(frozen=True, eq=False, repr=False)
class MLEFit(Result):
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

    def _overview(self) -> pd.DataFrame:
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
        who = counted(stats.index.unique("subject").size, "participant")
        conditions = f", by {listing(stats.index.names[1:])}" if stats.index.nlevels > 1 else ""
        lines = [f"{method} fit to {who}{conditions}", self.settings["model"]]
        if fitted.any():
            lines += [
                f"Log-likelihood {stats['log_likelihood'].sum():,.1f} over "
                f"{counted(stats['n_choices'][fitted].sum(), 'choice')}; "
                f"median pseudo-R² {stats['pseudo_r2'].median():.3f}",
            ]
            if self.params.columns.size:
                lines += ["", self._overview().to_string(float_format="{:.4g}".format), ""]
        warnings = {"No better than chance": "above_chance", "Did not converge": "converged"}
        for words, column in warnings.items():
            if (rows := fitted & ~stats[column]).any():
                lines.append(f"{words}: {naming(rows)}.")
        return "\n".join([*lines, *self.failures()]).rstrip()
