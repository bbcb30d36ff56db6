"""The result of a recovery study."""

from typing import Any

import numpy as np
import pandas as pd

from humanbandit.checks.plans import SIZES, by_design
from humanbandit.checks.study import Study
from humanbandit.errors import InputError, counted, listing


class Recovery(Study):
    """True and recovered parameters.

    Attributes
    ----------
    table
        A row for each participant and parameter: `true`, `estimate`, `lower`, `upper`, `at_bound`
        and any `problem` with the fit. It starts with any sizes and repetitions that vary.
    """

    def summary(self) -> pd.DataFrame:
        """A row for each design and parameter. Errors are in natural units.

        `failed` counts the `n` fits that had a problem. They lower `coverage` if they have no
        interval, and any estimates that they have count in the other columns.
        """
        groups = by_design(self.table, "parameter")
        table = groups[["true", "estimate", "lower", "upper", "at_bound", "problem"]].apply(_scores)
        return table.astype({"n": int, "failed": int})

    def tradeoffs(self, **sizes: int) -> pd.DataFrame:
        """Rank correlations between the parameters' errors, which are ratios on a log scale.

        If the study has several designs, choose one, as in `blocks=8`.
        """
        rows, names = self.rows(**sizes), self.table["parameter"].unique()
        with np.errstate(all="ignore"):
            ratio = np.log(rows["estimate"] / rows["true"])
        is_ratio = rows["parameter"].isin(self.settings["logarithmic"])
        errors = ratio.where(is_ratio, rows["estimate"] - rows["true"]).to_numpy()
        return pd.DataFrame(errors.reshape(-1, len(names)), columns=list(names)).rank().corr()

    def rows(self, **sizes: int) -> pd.DataFrame:
        """The part of `table` for one design."""
        rows, varied = self.table, [name for name in SIZES if name in self.table]
        for name, size in sizes.items():
            rows = rows[rows[name] == size] if name in varied else rows
        studied = any(sizes.items() <= design.items() for design in self.settings["designs"])
        if not studied or (rows[varied].nunique() > 1).any():
            options = (f"{name}={listing(self.table[name].unique())}" for name in varied)
            raise InputError(f"Choose one design, from: {'; '.join(options) or 'the only one'}.")
        return rows

    def plot(self, axes: Any = None, **sizes: int) -> Any:
        """Recovered against true values, on one of `axes` for each parameter. Returns the axes."""
        from humanbandit.plots.studies import true_against_recovered

        return true_against_recovered(self.rows(**sizes), self.settings, axes)

    def plot_tradeoffs(self, ax: Any = None, **sizes: int) -> Any:
        """The matrix of `tradeoffs`. Returns the axes."""
        from humanbandit.plots.studies import tradeoff_matrix

        return tradeoff_matrix(self.tradeoffs(**sizes), ax)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that the command writes, by name."""
        return {"recovered": self.table, "recovery": self.summary().reset_index()}

    def __repr__(self) -> str:
        settings, size = self.settings, self.table["parameter"].nunique()
        lines = [
            f"Recovery of {counted(len(self.table) // size, 'simulated parameter set')} "
            f"({settings['method']}, {100 * settings['level']:g}% intervals)",
            settings["model"],
            settings["environment"],
            *(
                f"Fitted with {name}={value}"
                for name, value in settings["options"].items()
                if name != "level"
            ),
            "",
            self.summary().to_string(float_format="{:.3g}".format),
        ]
        problems = self.table["problem"][::size].value_counts().drop("", errors="ignore")
        return "\n".join([*lines, *(f"Failed ({why}): {n:,}." for why, n in problems.items())])


def _scores(rows: pd.DataFrame) -> pd.Series:
    error, pairs = rows["estimate"] - rows["true"], rows[["true", "estimate"]]
    return pd.Series(
        {
            "n": len(rows),
            "failed": (rows["problem"] != "").sum(),
            "rank_correlation": pairs.corr("spearman").iloc[0, 1],
            "bias": error.mean(),
            "rmse": (error**2).mean() ** 0.5,
            "median_error": error.abs().median(),
            "coverage": rows["true"].between(rows["lower"], rows["upper"]).mean(),
            "at_bound": rows["at_bound"].mean(),
        }
    )
