"""Assemble the hierarchical model: its design matrices and priors, as labelled arrays."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from humanbandit.arguments import require_free
from humanbandit.engine.loop import Floats, Integers
from humanbandit.errors import InputError
from humanbandit.hierarchical.covariance import Covariance
from humanbandit.hierarchical.covariates import Covariates, Participants, gather
from humanbandit.hierarchical.design import Column, Design
from humanbandit.hierarchical.formula import Formulas, Term, formula_by_parameter, terms_of
from humanbandit.hierarchical.priors import GroupPriors, Link, links_in, prior_table
from humanbandit.labels import as_list
from humanbandit.models.model import Bounds, Model
from humanbandit.models.parameters import UNITS
from humanbandit.trials.pack import PackedTrials, pack_trials

MAX_COEFFICIENTS = 200
MAX_OWN_EFFECTS = 60


class Coefficient(NamedTuple):
    """One parameter's intercept, or its slope on one column."""

    parameter: int
    name: str
    column: Column
    mean: float  # of the column
    unit: float  # of the fitters' number for it, on the parameter's unconstrained scale

    @property
    def is_intercept(self) -> bool:
        return not self.column.label

    @property
    def label(self) -> str:
        return self.name if self.is_intercept else f"{self.name}: {self.column.label}"


@dataclass(frozen=True)
class Hierarchy:
    """Fitters work on z = (unconstrained value − centre)/spread, with every column centred and
    scaled, so that their numbers are near 1 whatever the data's units.
    """

    model: Model
    covariates: Covariates
    priors: pd.DataFrame
    links: list[Link]
    centre: Floats  # by parameter, as is spread
    spread: Floats
    coefficients: list[Coefficient]  # β
    own: Integers  # the coefficients from which each participant deviates, by b
    family: Integers  # for each of those; a family's deviations are correlated
    fixed: Floats  # X: unit × parameter × coefficient
    prior_mean: Floats  # by coefficient, as is prior_sd
    prior_sd: Floats
    covariance: Covariance
    reward_range: Floats
    options: dict[str, Any]  # as JSON values

    @property
    def packed(self) -> PackedTrials:
        return self.covariates.packed

    @property
    def random(self) -> Floats:
        """Z: unit × parameter × own effect."""
        return self.fixed[..., self.own]

    @property
    def is_intercept(self) -> Any:
        return np.array([coefficient.is_intercept for coefficient in self.coefficients])

    @property
    def units(self) -> Floats:
        return np.array([coefficient.unit for coefficient in self.coefficients])

    @property
    def labels(self) -> Any:
        return np.array([coefficient.label for coefficient in self.coefficients])

    def natural(self, z: Floats) -> Floats:
        return self._by_link(Link.natural, self.centre + self.spread * z)

    def stretch(self, z: Floats) -> Floats:
        """d(natural)/dz."""
        return self.spread * self._by_link(Link.slope, self.centre + self.spread * z)

    def standard(self, natural: Floats) -> Floats:
        return (self._by_link(Link.unconstrained, natural.copy()) - self.centre) / self.spread

    def from_prior(self, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """One β, θ and z."""
        beta, theta = rng.normal(self.prior_mean, self.prior_sd), self.covariance.from_prior(rng)
        subject, factor = self.covariates.subject, self.covariance.at(theta[None]).factor[0]
        effects = rng.standard_normal((subject.max() + 1, len(self.own))) @ factor.T
        return beta, theta, self.fixed @ beta + np.matvec(self.random, effects[subject])

    def _by_link(self, method: Any, values: Floats) -> Floats:
        for k, link in enumerate(self.links):
            values[..., k] = method(link, values[..., k])
        return values


def build(
    model: Model,
    trials: pd.DataFrame,
    *,
    formula: Formulas = "1",
    participants: Participants = None,
    reference: Mapping[str, Any] | None = None,
    shared: str | Sequence[str] = (),
    random_slopes: bool = True,
    correlated: bool = False,
    fixed: Mapping[str, float] | None = None,
    bounds: Bounds | None = None,
    priors: GroupPriors = None,
) -> Hierarchy:
    """The arguments are those of `fit_hierarchical`."""
    if not isinstance(model, Model):
        raise InputError("The first argument is the model, such as SoftmaxUCL(task).")
    model = model.constrained(fixed, bounds)
    model.require_fittable()
    if not isinstance(reference, Mapping | None):
        raise InputError('reference is a dict, such as {"group": "control"}.')
    if not {random_slopes, correlated} <= {True, False}:
        raise InputError("random_slopes and correlated are each True or False.")
    names, shared = model.parameter_names, as_list(shared)
    require_free(shared, names, "shared names")
    if set(shared) == set(names):
        raise InputError("No parameter is left to differ between participants. Free one.")
    formulas = formula_by_parameter(formula, names)
    terms = {text: terms_of(text) for text in formulas.values()}
    named = [factor.column for found in terms.values() for term in found for factor in term]
    if unknown := [name for name in reference or {} if name not in named]:
        raise InputError(f"reference names {unknown[0]!r}, which no formula uses. Leave it out.")
    covariates = gather(trials, model.task, dict.fromkeys(named), participants)
    design = Design(covariates, reference or {})
    columns = {text: design.columns(found) for text, found in terms.items()}
    for name in names:
        if random_slopes and name not in shared:
            _require_slopes(terms[formulas[name]], covariates.within)

    reward_range = _pooled_range(model, covariates.packed)
    table = prior_table(model, reward_range, priors)
    defaults = prior_table(model, reward_range, priors, defaults_only=True)
    centre, spread = defaults["mean"].to_numpy(), defaults["mean_sd"].to_numpy()
    coefficients = [
        Coefficient(k, name, column, design.mean(column.values), spread[k] / column.size)
        for k, name in enumerate(names)
        for column in columns[formulas[name]]
    ]
    varies = [
        c.name not in shared and (c.is_intercept or (random_slopes and c.column.within))
        for c in coefficients
    ]
    own = np.flatnonzero(varies)
    if len(coefficients) > MAX_COEFFICIENTS or len(own) > MAX_OWN_EFFECTS:
        raise InputError(
            f"The formulas make {len(coefficients):,} coefficients, {len(own):,} of them for each "
            f"participant; the limits are {MAX_COEFFICIENTS} and {MAX_OWN_EFFECTS}. Merge levels, "
            "or give terms to fewer parameters."
        )

    matrix = np.zeros((len(covariates.subject), len(names), len(coefficients)))
    for j, c in enumerate(coefficients):
        centred = (c.column.values - c.mean) / c.column.size
        matrix[:, c.parameter, j] = 1 if c.is_intercept else centred
    parameter = np.array([c.parameter for c in coefficients])
    is_intercept, rows = [c.is_intercept for c in coefficients], table.iloc[parameter]
    prior_mean, prior_sd, sd_scale = (
        np.where(is_intercept, *pair) / spread[parameter]
        for pair in (
            (rows["mean"] - centre[parameter], 0),
            (rows["mean_sd"], rows["effect"]),
            (rows["sd"], rows["slope_sd"]),
        )
    )
    family = parameter[own] * (not correlated)
    return Hierarchy(
        model=model,
        covariates=covariates,
        priors=table,
        links=list(links_in(table).values()),
        centre=centre,
        spread=spread,
        coefficients=coefficients,
        own=own,
        family=family,
        fixed=matrix,
        prior_mean=prior_mean,
        prior_sd=prior_sd,
        covariance=Covariance.of(sd_scale[own], family, table["correlation"].iloc[0]),
        reward_range=reward_range,
        options={
            "formula": formulas,
            "reference": {name: str(level) for name, level in (reference or {}).items()},
            "shared": shared,
            "random_slopes": bool(random_slopes),
            "correlated": bool(correlated),
        },
    )


STRUCTURE = tuple(inspect.signature(build).parameters)[2:]


def _require_slopes(terms: list[Term], within: list[str]) -> None:
    """In group:visit, the random slope is that of visit. Without it, intervals are too narrow."""
    present = [set(term) for term in terms]
    for term in terms:
        if set(part := [factor for factor in term if factor.column in within]) not in present:
            whole, missing = (":".join(map(str, factors)) for factors in (term, part))
            raise InputError(
                f"The formula has {whole} but not {missing}, so participants would get no slopes "
                "of their own for it. Write interactions as a * b, or turn random_slopes off."
            )


def group_priors(model: Model, trials: pd.DataFrame, priors: GroupPriors = None) -> pd.DataFrame:
    """The priors that `fit_hierarchical` would use, with a row for each free parameter.

    `link`, from `low` to `high` if it is bounded, gives the unconstrained scale. On it the group
    mean is N(`mean`, `mean_sd`), an effect is N(0, `effect`), `sd` and `slope_sd` are the scales
    of half-normals, and `correlation` is the LKJ shape.
    """
    return prior_table(model, _pooled_range(model, pack_trials(trials, model.task)), priors)


def _pooled_range(model: Model, packed: PackedTrials) -> Floats:
    if not packed.n_choices.any():
        raise InputError("The trials have no scored choice. Check the forced and scored columns.")
    low, high = np.fmin.reduce(packed.reward_range[:, 0]), np.fmax.reduce(packed.reward_range[:, 1])
    if not high > low and any(UNITS[p.unit].reward_power for p in model.parameters):
        raise InputError(
            "The rewards never vary. Give the task a reward_range to scale the priors."
        )
    return np.array([low, high])
