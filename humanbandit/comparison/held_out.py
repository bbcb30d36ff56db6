"""The result of a cross-validation."""

from html import escape
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from humanbandit.errors import counted
from humanbandit.labels import naming

_SURPRISING = 1e-4  # of the probability of a uniform choice


class HeldOut(pd.DataFrame):
    """A DataFrame with a row for each participant.

    `log_likelihood` sums their `n_choices` held-out choices, and `pseudo_r2` puts it between chance
    (0) and certainty (1). `median` and `worst` are those of single choices. `surprising` counts the
    choices that were predicted 10,000 times worse than by chance. No probability is floored.

    Attributes
    ----------
    choices
        Each held-out choice's `fold`, `log_likelihood` and `chance`, on the trials' index.
    """

    _metadata: ClassVar[list[str]] = ["choices", "fingerprints", "settings"]

    @classmethod
    def of(
        cls, choices: pd.DataFrame, unit: Any, problem: pd.Series, **described: Any
    ) -> "HeldOut":
        """`unit` gives each choice's row of `problem`."""
        groups = choices.assign(surprising=_is_surprising(choices)).groupby(unit)
        values, total = groups["log_likelihood"], groups["log_likelihood"].sum(skipna=False)
        columns = {
            "log_likelihood": total,
            "n_choices": values.size(),
            "pseudo_r2": 1 - total / groups["chance"].sum(),
            "median": values.median(),
            "worst": values.min(),
            "surprising": groups["surprising"].sum(),
        }
        table = pd.DataFrame(columns).reindex(range(len(problem))).set_axis(problem.index)
        counts = table[["n_choices", "surprising"]].fillna(0).astype(int)
        result = cls(table.assign(**counts, problem=problem))
        for name, value in {"choices": choices, **described}.items():
            setattr(result, name, value)
        return result

    def summary(self) -> pd.DataFrame:
        """The mean and the median over participants."""
        return self[["log_likelihood", "pseudo_r2"]].agg(["mean", "median"]).T

    def worst_choices(self, n: int = 10) -> pd.DataFrame:
        """The least expected choices, with each one's `share` of all the lost log-likelihood."""
        worst, total = self.choices.nsmallest(n, "log_likelihood"), self["log_likelihood"].sum()
        return worst.assign(share=worst["log_likelihood"] / total)

    def cautions(self) -> list[str]:
        problem, values = self["problem"], self.choices["log_likelihood"]
        said = [f"{naming(problem == why)}: {why}." for why in problem[problem != ""].unique()]
        if (rare := _is_surprising(self.choices)).any():
            with np.errstate(invalid="ignore"):
                share = np.nan_to_num(values[rare].sum() / values.sum(), nan=1)
            said.append(
                f"Near-impossible choices: {rare.sum():,} of {len(rare):,}, which make up "
                f"{share:.1%} of the lost log-likelihood. See worst_choices, and try a lapse."
            )
        return said

    def __repr__(self) -> str:
        style = {"float_format": "{:.4g}".format}
        who = counted(self.index.unique("subject").size, "participant")
        lines = [
            f"Held-out likelihood of {counted(len(self.choices), 'choice')} by {who} "
            f"({self.settings['fitter']})",
            self.settings["model"],
            "",
            self.summary().to_string(**style),
            "",
            *self.cautions(),
            "The least expected choices:",
            self.worst_choices(5).drop(columns="chance").to_string(index=False, **style),
        ]
        return "\n".join([*lines, "", super().__repr__()])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def _is_surprising(choices: pd.DataFrame) -> pd.Series:
    return choices["log_likelihood"] - choices["chance"] < np.log(_SURPRISING)
