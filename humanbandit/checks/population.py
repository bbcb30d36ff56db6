"""Populations to draw simulated participants from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from humanbandit.arguments import require_free
from humanbandit.designs import as_trials
from humanbandit.errors import InputError, listing
from humanbandit.hierarchical.covariates import gather
from humanbandit.hierarchical.design import Column, Design
from humanbandit.hierarchical.formula import Formulas, formula_by_parameter, terms_of
from humanbandit.hierarchical.priors import Link, links_in, prior_table
from humanbandit.labels import is_number
from humanbandit.models.model import Model

if TYPE_CHECKING:
    from humanbandit.hierarchical.result import HierarchicalFit

DEFAULT_RELIABILITY = 0.7


@dataclass(frozen=True)
class Population:
    """Participants whose parameters are normal on the unconstrained scale of a hierarchical fit.

    Parameters
    ----------
    typical
        Each parameter's median over all groups and conditions, in natural units.
    sd
        Its sd between participants in one condition, on the unconstrained scale; by default 0.
    formula
        The terms that each parameter depends on, as in `fit_hierarchical`.
    effects
        On the unconstrained scale: {"lam": 0.3} where lam's formula has one term, or else
        {"lam": {"group[patient]": 0.3}}. The rest are 0.
    reliability
        For a parameter with a term within participants, the correlation between their values in
        two conditions; by default 0.7.
    correlations
        Between parameters, as in {("mu0", "var0"): 0.5}.
    links
        In place of the model's own.
    """

    typical: Mapping[str, float]
    sd: Mapping[str, float] = field(default_factory=dict)
    formula: Formulas = "1"
    effects: Mapping[str, Any] = field(default_factory=dict)
    reliability: Mapping[str, float] = field(default_factory=dict)
    correlations: Mapping[tuple[str, str], float] = field(default_factory=dict)
    links: Mapping[str, Link] | None = None

    @classmethod
    def like(cls, fit: "HierarchicalFit") -> "Population":
        """The medians of a hierarchical fit's posterior, without its effects."""
        links, group = links_in(fit.priors), fit.group.set_index(["variable", "name"])["estimate"]
        # A participant's values in one condition vary by their own slopes as well as their mean.
        reliability = {
            name: float(np.clip(np.mean(found), 0.05, 1))
            for name in links
            if (
                found := [
                    x
                    for (v, k), x in group.items()
                    if v == "reliability" and k.startswith(f"{name}:")
                ]
            )
        }
        n = len(fit.params) / fit.params.index.unique("subject").size
        shares = {name: r + (1 - r) / n for name, r in reliability.items()}
        return cls(
            typical={
                name: float(link.natural(group["group_mean", name])) for name, link in links.items()
            },
            sd={
                name: group.get(("group_sd", name), 0.0) / math.sqrt(shares.get(name, 1))
                for name in links
            },
            reliability=reliability,
            correlations={
                (a, b): group[key]
                for a in links
                for b in links
                if (key := ("correlation", f"{a}, {b}")) in group
            },
            links=links,
        )

    def on(self, model: Model, design: pd.DataFrame) -> "Cohort":
        """Check this against a model and a design, and lay it out for drawing."""
        names = model.parameter_names
        paired = {name: 0 for pair in self.correlations for name in pair}
        for what in (self.typical, self.sd, self.effects, self.reliability, paired):
            if not isinstance(what, Mapping):
                raise InputError(f"The population has {what!r}. Give a dict by parameter.")
            require_free(what, names, "The population names")
        links = links_in(prior_table(model, np.array([0.0, 1.0]), None)) | dict(self.links or {})
        terms = {k: terms_of(text) for k, text in formula_by_parameter(self.formula, names).items()}
        named = [factor.column for found in terms.values() for term in found for factor in term]
        covariates = gather(as_trials(design), model.task, dict.fromkeys(named), None)
        planned, centres, reliability, effects = Design(covariates, {}), [], [], {}
        for name, typical in zip(names, model.values(dict(self.typical))[0][0], strict=True):
            with np.errstate(all="ignore"):
                centre = np.full(len(covariates.subject), links[name].unconstrained(typical))
            if not np.isfinite(centre).all():
                raise InputError(f"The typical {name} is {typical:g}. Move it inside its range.")
            columns = planned.columns(terms[name])[1:]
            for column, size in zip(columns, self._effects(name, columns), strict=True):
                centre += size * (column.values - planned.mean(column.values))
                effects[name, column.label] = size
            centres.append(centre)
            within = any(column.within for column in columns)
            reliability.append(self.reliability.get(name, DEFAULT_RELIABILITY) if within else 1.0)
        sd = [self.sd.get(name, 0.0) for name in names]
        if not all(is_number(x) and 0 <= x < math.inf for x in sd):
            raise InputError(f"The population's sd is {self.sd}. Give numbers, 0 or more.")
        if not all(is_number(x) and 0 <= x <= 1 for x in reliability):
            raise InputError(f"The reliability is {self.reliability}. Give numbers from 0 to 1.")
        return Cohort(
            pd.DataFrame(np.transpose(centres), covariates.packed.units, names),
            covariates.subject,
            self._root(names, np.array(reliability)) * np.array(sd)[:, None],
            pd.Series(reliability, names),
            [links[name] for name in names],
            effects,
        )

    def draw(self, model: Model, design: pd.DataFrame, seed: int | None = None) -> pd.DataFrame:
        """A parameter table for the design's participants, for `simulate` or `recover`."""
        return self.on(model, design).draw(seed)

    def _effects(self, name: str, columns: list[Column]) -> list[float]:
        given, labels = self.effects.get(name, {}), [column.label for column in columns]
        if not isinstance(given, Mapping) and len(labels) == 1:
            given = {labels[0]: given}
        if not isinstance(given, Mapping) or not all(
            term in labels and is_number(size) and math.isfinite(size)
            for term, size in given.items()
        ):
            raise InputError(
                f"The effect on {name} is {given!r}, and its formula has the terms: "
                f"{listing(labels) or 'none'}. Give a dict with a number for any of them."
            )
        return [float(given.get(label, 0)) for label in labels]

    def _root(self, names: list[str], reliability: Any) -> Any:
        matrix = np.eye(len(names))
        for (a, b), value in self.correlations.items():
            pair = [names.index(a), names.index(b)]
            # What is left of a correlation, once lasting and passing parts are mixed.
            kept = np.sqrt(reliability[pair].prod()) + np.sqrt((1 - reliability[pair]).prod())
            matrix[pair, pair[::-1]] = value / max(kept, 1e-9)
        if (
            not np.linalg.eigvalsh(np.nan_to_num(matrix, nan=2)).min() > 0
            or (matrix.diagonal() != 1).any()
        ):
            raise InputError("No population can have all those correlations. Make them weaker.")
        return np.linalg.cholesky(matrix)


@dataclass(frozen=True)
class Cohort:
    """A population on a design."""

    centres: pd.DataFrame  # unit × parameter, on the unconstrained scale
    subject: Any
    root: Any
    reliability: pd.Series
    links: list[Link]
    effects: dict[tuple[str, str], float]  # by parameter and term

    def draw(self, seed: int | None) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        shape = self.centres.shape
        stable = self.reliability.to_numpy()
        lasting, passing = rng.standard_normal((2, *shape)) @ self.root.T
        z = self.centres + np.sqrt(stable) * lasting[self.subject] + np.sqrt(1 - stable) * passing
        return pd.DataFrame(
            {name: link.natural(z[name]) for name, link in zip(z, self.links, strict=True)}
        )


def as_population(given: Any, **changes: Any) -> Population:
    """A population, or one like a hierarchical fit, with the changes that are not None."""
    if hasattr(given, "idata"):
        given = Population.like(given)
    if not isinstance(given, Population):
        raise InputError("population is a Population, or the result of fit_hierarchical.")
    return replace(given, **{name: value for name, value in changes.items() if value is not None})
