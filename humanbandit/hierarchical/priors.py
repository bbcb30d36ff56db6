"""Links between natural and unconstrained values, and the priors on the group."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

from humanbandit.arguments import require_free
from humanbandit.engine.loop import Floats
from humanbandit.errors import InputError
from humanbandit.fitting.space import Scale
from humanbandit.labels import is_number
from humanbandit.models.model import Model
from humanbandit.models.parameters import Parameter

LKJ_ETA = 2.0  # of the prior on correlations
_GROUP_SHARE = 0.75  # of a parameter's `spread`, as the scale of its group sd and its effects

# The link, its inverse, and the inverse's slope.
_LINKS: dict[str, tuple[Any, Any, Any]] = {
    "identity": (np.positive, np.positive, np.ones_like),
    "log": (np.log, np.exp, np.exp),
    "logit": (logit, expit, lambda z: expit(z) * expit(-z)),
    "probit": (ndtri, ndtr, lambda z: np.exp(-z * z / 2) / math.sqrt(math.tau)),
}


@dataclass(frozen=True)
class Link:
    """natural = low + (high − low)·inverse(z)."""

    name: str
    low: float = 0.0
    high: float = 1.0

    def unconstrained(self, natural: Any) -> Any:
        return _LINKS[self.name][0]((natural - self.low) / (self.high - self.low))

    def natural(self, z: Any) -> Any:
        return self.low + (self.high - self.low) * _LINKS[self.name][1](z)

    def slope(self, z: Any) -> Any:
        return (self.high - self.low) * _LINKS[self.name][2](z)


def links_in(priors: pd.DataFrame) -> dict[str, Link]:
    """Each parameter's link, from a table that `prior_table` made."""
    ends = priors[["low", "high"]].fillna({"low": 0.0, "high": 1.0})
    return {name: Link(link, *ends.loc[name]) for name, link in priors["link"].items()}


@dataclass(frozen=True, kw_only=True)
class Prior:
    """Priors for one parameter, on its unconstrained scale. What is left out keeps its default.

    Parameters
    ----------
    mean
        The centre and sd of the normal prior on the group mean.
    sd
        The scale of the half-normal prior on the sd between participants.
    effect
        The sd of the normal prior on each effect: between levels, or for one sd of a covariate.
    slope_sd
        The scale of the half-normal prior on how much an effect differs between participants.
    link
        For a parameter with bounds or with values from 0 to 1: "logit" or "probit".
    """

    mean: tuple[float, float] | None = None
    sd: float | None = None
    effect: float | None = None
    slope_sd: float | None = None
    link: Literal["logit", "probit"] | None = None

    def __post_init__(self) -> None:
        mean: Any = (0, 1) if self.mean is None else self.mean
        if np.shape(mean) != (2,) or not is_number(mean[0]) or not math.isfinite(mean[0]):
            raise InputError(f"A prior's mean is {mean!r}. Give its centre and sd, as in (50, 30).")
        _positive(mean[1], "A prior's scale")
        for scale in (self.sd, self.effect, self.slope_sd):
            if scale is not None:
                _positive(scale, "A prior's scale")
        if self.link not in (None, "logit", "probit"):
            raise InputError(f'A prior\'s link is {self.link!r}. Give "logit" or "probit".')


GroupPriors = Mapping[str, Prior | float] | None


def _positive(value: Any, what: str) -> float:
    if not is_number(value) or not 0 < value < math.inf:
        raise InputError(f"{what} is {value!r}. Give a number above 0.")
    return float(value)


def prior_table(
    model: Model, reward_range: Floats, given: GroupPriors, defaults_only: bool = False
) -> pd.DataFrame:
    """A row for each free parameter. `defaults_only` takes nothing from `given` but the links."""
    if not isinstance(given, Mapping | None):
        raise InputError('priors is a dict, such as {"lam": Prior(mean=(0.5, 1.5), sd=1)}.')
    given, names = dict(given or {}), model.parameter_names
    eta = _positive(given.pop("correlation", LKJ_ETA), "The LKJ prior on correlation")
    require_free(given, names, "There is a prior for")
    scale, rows = Scale.of(model, reward_range[None]), []
    for parameter, offset, size in zip(model.parameters, *scale.offset, *scale.size, strict=True):
        prior = given.get(parameter.name, Prior())
        if not isinstance(prior, Prior):
            raise InputError(
                f"The prior for {parameter.name} is {prior!r}. A hierarchical fit takes one on "
                "the group, such as Prior(mean=(0.5, 1.5), sd=1)."
            )
        row = _default(parameter, offset, size, model.bounds.get(parameter.name), prior.link)
        if not defaults_only:
            row |= {key: value for key, value in asdict(prior).items() if value is not None}
        row["mean"], row["mean_sd"] = row["mean"]
        rows.append(row | {"correlation": eta})
    columns = ["low", "high", "mean", "mean_sd", "sd", "effect", "slope_sd", "correlation"]
    table = pd.DataFrame(rows, pd.Index(names, name="parameter"), ["link", *columns])
    return table.astype(dict.fromkeys(columns, float))


def _default(
    parameter: Parameter, offset: float, size: float, bounds: Any, link_name: str | None
) -> dict[str, Any]:
    typical, spread = offset + size * parameter.typical, parameter.spread
    if parameter.transform == "logit":
        bounds = bounds or (0.0, 1.0)
    if bounds:
        link = Link(link_name or "logit", *bounds)
        margin = (bounds[1] - bounds[0]) * (0.001 if parameter.transform == "logit" else 0.1)
        typical = min(max(typical, bounds[0] + margin), bounds[1] - margin)
        spread = spread if parameter.transform == "logit" else 1.5
        spread /= 1.7 if link.name == "probit" else 1  # Φ(z) is close to expit(1.7·z)
    elif link_name:
        raise InputError(f"A {link_name} link needs a range. Give bounds for {parameter.name}.")
    else:
        link = Link(parameter.transform)
        spread *= size if link.name == "identity" else 1
    row: dict[str, Any] = {"link": link.name, "mean": (link.unconstrained(typical), spread)}
    row |= dict.fromkeys(["sd", "effect", "slope_sd"], _GROUP_SHARE * spread)
    return row | ({"low": link.low, "high": link.high} if bounds else {})
