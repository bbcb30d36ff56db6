"""The result of a comparison."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from humanbandit import __version__
from humanbandit.arguments import one_of
from humanbandit.comparison.selection import random_effects
from humanbandit.errors import counted
from humanbandit.storage import Result

# In order of preference, with what each score is.
CRITERIA = {
    "held_out": "held-out log-likelihood",
    "loo_subject": "PSIS-LOO by participant",
    "loo_block": "PSIS-LOO by block",
    "bic": "−BIC/2",
    "aic": "−AIC/2",
}


def wins(scores: pd.DataFrame) -> pd.DataFrame:
    """1 for each row's best score, shared among ties. A row with a missing score is all NaN."""
    best = scores.ge(scores.max(axis=1, skipna=False) - 1e-9, axis=0)
    return best.div(best.sum(axis=1).replace(0, np.nan), axis=0)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Several models' scores on the same trials.

    Attributes
    ----------
    scores
        A row for each subject, criterion and model. Every `score` is on the scale of a
        log-likelihood, so higher is better, and those of AIC and BIC are −AIC/2 and −BIC/2.
    notes
        What a reader must know, in sentences.
    """

    scores: pd.DataFrame
    notes: list[str]
    settings: dict[str, Any]
    version: str = __version__

    @property
    def criteria(self) -> list[str]:
        return [name for name in CRITERIA if (self.scores["criterion"] == name).any()]

    @property
    def table(self) -> pd.DataFrame:
        """Each model's total by every criterion, with AIC and BIC as usual, and then `summary`."""
        scale = {"aic": -2, "bic": -2}
        totals = {x: self.by_subject(x).sum() * scale.get(x, 1) for x in self.criteria}
        summary = self.summary().drop(columns="total")
        return pd.DataFrame(totals).loc[summary.index].join(summary)

    def by_subject(self, criterion: str | None = None) -> pd.DataFrame:
        """Scores as participants × models."""
        criterion = one_of(criterion or self.settings["criterion"], self.criteria, "criterion")
        rows = self.scores[self.scores["criterion"] == criterion]
        wide = rows.pivot(index="subject", columns="model", values="score")
        return wide.loc[rows["subject"].unique(), list(self.settings["models"])]

    def summary(self, criterion: str | None = None) -> pd.DataFrame:
        """A row for each model, with the best `total` first.

        `difference` is from that model's total, with its standard error `se` over participants.
        `median_difference` is a typical participant's. `n_best` counts those for whom the model
        is best, and shares out ties. The other columns are those of `random_effects`.
        """
        scores = self.by_subject(criterion)
        gaps = scores.sub(scores[scores.sum().idxmax()], axis=0)
        with np.errstate(invalid="ignore"):  # a model may give a choice no chance at all
            columns = {
                "total": scores.sum(),
                "difference": gaps.sum(),
                "se": gaps.std() * len(gaps) ** 0.5,
                "median_difference": gaps.median(),
                "n_best": wins(scores).sum(),
            }
        table = pd.DataFrame(columns).join(random_effects(scores, self.settings["prior"]))
        return table.sort_values("total", ascending=False, kind="stable")

    def plot(self, axes: Any = None, criterion: str | None = None) -> Any:
        """On two axes: differences from the best model, and the models' frequencies."""
        from humanbandit.plots.comparison import comparison_panels

        scores = self.by_subject(criterion)
        label = CRITERIA[criterion or self.settings["criterion"]]
        return comparison_panels(scores, self.summary(criterion), label, axes)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that the command writes, by name."""
        return {"comparison": self.table.reset_index(), "scores": self.scores}

    def __repr__(self) -> str:
        table = self.table.rename(
            columns={"median_difference": "median", "protected_exceedance": "pxp"}
        )
        shown = table[[*self.criteria, "difference", "se", "median", "n_best", "frequency", "pxp"]]
        formats = dict.fromkeys(("frequency", "pxp"), "{:.3f}".format) | {"n_best": "{:.4g}".format}
        lines = [
            f"{len(table)} models on {counted(self.scores['subject'].nunique(), 'participant')}, "
            f"ranked by {CRITERIA[self.settings['criterion']]}",
            "",
            shown.rename_axis(None).to_string(float_format="{:.1f}".format, formatters=formats),
            "",
            "pxp is the protected probability that a model is the most common.",
        ]
        return "\n".join([*lines, *self.notes])
