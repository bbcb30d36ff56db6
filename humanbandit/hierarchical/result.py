"""The result of a hierarchical fit."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from humanbandit import __version__
from humanbandit.engine.loop import Floats
from humanbandit.errors import InputError, counted, listing
from humanbandit.fitting.fitted import Fit
from humanbandit.hierarchical.posterior import MOST_VISITS, SAMPLE
from humanbandit.hierarchical.priors import links_in
from humanbandit.models.model import Model
from humanbandit.task import Task
from humanbandit.trials.pack import pack_trials

MAX_NUMBERS = 250_000_000  # in one array of draws: 2 GB


@dataclass(frozen=True, eq=False, repr=False)
class HierarchicalFit(Fit):
    """The posterior of a group and its participants.

    Attributes
    ----------
    idata
        An ArviZ DataTree. Its posterior has each parameter in natural units, and on the
        unconstrained scale `group_mean`, `group_sd` and any `effect`, `slope_sd`, `correlation`
        and `reliability`.
    params
        Posterior medians, with a row for each participant, or participant and condition.
    stats
        On the same index: `n_choices` and, after MCMC, the highest `r_hat` and `converged`.
    converged, diagnostics
        Whether the fit can be relied on, and why, in sentences.
    log_evidence
        The Laplace method's approximation to the log marginal likelihood; None after MCMC.
    priors
        As from `group_priors`.
    model, task, trials, participants
        What was fitted, with only the columns that were used. A saved fit holds no code, so after
        `load` a model of your own is None.
    """

    model: Model | None
    task: Task
    trials: pd.DataFrame
    participants: pd.DataFrame
    idata: xr.DataTree
    params: pd.DataFrame
    stats: pd.DataFrame
    group: pd.DataFrame
    estimates: pd.DataFrame
    effect_table: pd.DataFrame
    priors: pd.DataFrame
    converged: bool
    diagnostics: list[str]
    log_evidence: float | None
    settings: dict[str, Any]
    version: str = __version__

    def summary(self, of: Literal["group", "participants"] = "group") -> pd.DataFrame:
        """The median (`estimate`), central interval, mean and sd of each number.

        The group's are on the unconstrained scale, and the participants' in natural units.
        """
        if of not in ("group", "participants"):
            raise InputError(f'There is no summary of {of!r}. Ask for "group" or "participants".')
        return (self.group if of == "group" else self.estimates).copy()

    def effects(self) -> pd.DataFrame:
        """A row for each parameter and term of its formula.

        `estimate`, `lower` and `upper` are on the unconstrained scale: the difference from
        `reference`, or for one unit of the columns in `as_numbers`. `credible` says that the
        interval leaves out 0. In natural units, the term moves a typical participant at the
        reference levels from `baseline` by `change`.
        """
        return self.effect_table.copy()

    def reliability(self) -> pd.DataFrame:
        """The correlation of participants' true values between visits, or other conditions."""
        rows = self.group[self.group["variable"] == "reliability"]
        if rows.empty:
            raise InputError(
                'Reliability needs a term within participants, as in "1 + visit", with random '
                f"slopes and at most {MOST_VISITS} levels."
            )
        return rows.drop(columns="variable").set_index("name")

    def cautions(self) -> list[str]:
        return [] if self.converged else self.diagnostics[:1]

    def plot_effects(self, axes: Any = None) -> Any:
        """The changes in `effects`, on one of `axes` for each parameter that has terms."""
        from humanbandit.plots.estimates import effect_panels

        return effect_panels(self.effect_table, self.settings, axes)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that the command writes, by name."""
        return {
            "params": self.params.reset_index(),
            "stats": self.stats.reset_index(),
            "summary": self.summary("participants"),
            "group": self.summary(),
            "effects": self.effects(),
        }

    def draws(self) -> Floats:
        """Draw × row of `params` × parameter, in natural units, with the chains in turn."""
        posterior = self.idata["posterior"]
        stacked = np.stack([posterior[name].to_numpy() for name in self.params], axis=-1)
        return stacked.reshape(-1, *self.params.shape)

    def with_log_likelihood(
        self, by: Literal["trial", "block", "subject"] = "trial", model: Model | None = None
    ) -> xr.DataTree:
        """A copy of `idata` with the log-likelihood of each scored trial, block or participant.

        After `load`, pass a `model` of your own again.
        """
        model = self.usable_model(model)
        if by not in (keys := ["subject", "block", "trial"]):
            raise InputError(f"by is {by!r}. Give one of {listing(keys)}.")
        packed = pack_trials(self.trials, self.task, self.params.index.names[1:])
        scored, draws = np.flatnonzero(packed.arrays.scored), self.draws()
        labels = self.trials[keys[: keys.index(by) + 1]].iloc[packed.order[scored]]
        starts = np.flatnonzero(~labels.duplicated())
        if len(draws) * len(starts) > MAX_NUMBERS:
            raise InputError(
                f"{len(draws):,} draws of {counted(len(starts), by)} would take over 2 GB. "
                'Sum them with by="block" or by="subject", or fit with fewer draws.'
            )
        kernel, values = model.kernel(packed.arrays), np.empty((len(draws), len(starts)))
        for k, theta in enumerate(draws):  # one at a time, so that only the sums are kept
            values[k] = np.add.reduceat(kernel.trial_log_likelihoods(theta)[scored], starts)
        tree = self.idata.copy()
        coords = {name: tree["posterior"][name] for name in SAMPLE}
        values = values.reshape(*map(len, coords.values()), -1)
        coords |= {k: ("observation", np.array(x.tolist())) for k, x in labels.iloc[starts].items()}
        tree["log_likelihood"] = xr.Dataset({"choice": ((*SAMPLE, "observation"), values)}, coords)
        return tree

    def overview(self) -> pd.DataFrame:
        """The typical participant, its interval, and one sd to each side, in natural units."""
        group = self.group.set_index(["variable", "name"])
        rows = {}
        for name, link in links_in(self.priors).items():
            mean = group.loc[("group_mean", name), ["estimate", "lower", "upper"]].to_numpy(float)
            sd = group["estimate"].get(("group_sd", name), 0.0)
            rows[name] = link.natural(np.r_[mean, mean[0] - sd, mean[0] + sd])
        return pd.DataFrame(rows, ["typical", "lower", "upper", "-1 sd", "+1 sd"]).T

    def __repr__(self) -> str:
        method = {"mcmc": "MCMC", "laplace": "Laplace approximation"}[self.settings["method"]]
        style = {"float_format": "{:.4g}".format}
        lines = [
            f"Hierarchical fit to {self.who} ({method})",
            self.settings["model"],
            *self.diagnostics,
        ]
        lines += ["", self.overview().to_string(**style)]
        if len(effects := self.effect_table):
            shown = ["parameter", "term", "baseline", "change", "change_lower", "change_upper"]
            lines += ["", effects[[*shown, "credible"]].to_string(index=False, **style)]
            for words, column in (("Measured from", "reference"), ("As numbers", "as_numbers")):
                single = effects.loc[~effects["term"].str.contains(":"), column]
                if items := list(filter(None, single.unique())):
                    lines.append(f"{words}: {'; '.join(items)}.")
        if self.log_evidence is not None:
            lines += ["", f"Log evidence {self.log_evidence:,.1f}"]
        return "\n".join(lines)
