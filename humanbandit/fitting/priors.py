"""Priors on single participants' parameters, which turn a maximum-likelihood fit into MAP."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from humanbandit.arguments import require_free
from humanbandit.engine.loop import Floats, Integers
from humanbandit.errors import InputError, listing
from humanbandit.fitting.space import Space

PriorSpec = Mapping[str, Any] | Literal["default"] | None

_DIFFERENCE = 1e-4  # the step in search coordinates, for a prior's slope and curvature


class Priors:
    """Independent priors for some of the parameters, and the space that they leave to search."""

    def __init__(self, given: PriorSpec, space: Space) -> None:
        names = [parameter.name for parameter in space.parameters]
        given = dict.fromkeys(names, "default") if _is_default(given) else given
        if not isinstance(given, Mapping | None):
            raise InputError('priors is "default", or a dict such as {"lam": stats.lognorm(1)}.')
        self._priors: dict[int, Any] = {}
        support = np.repeat([[-math.inf], [math.inf]], len(names), axis=1)
        for name, prior in (given or {}).items():
            require_free([name], names, "There is a prior for")
            self._priors[names.index(name)] = prior
            support[:, names.index(name)] = _support(name, prior, space)
        self.space = space.within(support)
        if self._priors and (empty := np.equal(*self.space.bounds).any(axis=0)).any():
            name = names[empty.argmax()]
            raise InputError(f"The prior for {name} lies outside its bounds. Widen the bounds.")

    def __bool__(self) -> bool:
        return bool(self._priors)

    def describe(self) -> dict[str, str]:
        """Each prior in words, by its parameter's name."""
        return {self.space.parameters[k].name: _in_words(p) for k, p in self._priors.items()}

    def log_densities(self, units: Integers, u: Floats) -> Floats:
        """… × job × parameter, with 0 where there is no prior."""
        natural = self.space.natural(units, u)
        densities = np.zeros_like(natural)
        for k, prior in self._priors.items():
            if _is_default(prior):
                parameter = self.space.parameters[k]
                standard = self.space.scale.standard(natural, units)[..., k]
                densities[..., k] = parameter.prior_log_density(standard)
            else:
                densities[..., k] = prior.logpdf(natural[..., k])
        return densities

    def with_derivatives(self, units: Integers, u: Floats) -> tuple[Floats, Floats, Floats]:
        """The joint log density, its gradient, and its downward curvature along each axis."""
        lower, upper = self.space.box(units)
        step = np.minimum(_DIFFERENCE, (upper - lower) / 2)
        centre = np.clip(u, lower + step, upper - step)
        points = np.stack([u, centre - step, centre, centre + step])
        here, left, middle, right = self.log_densities(units, points)
        curvature = np.maximum(2 * middle - left - right, 0) / step**2
        return here.sum(axis=1), (right - left) / (2 * step), curvature


def _is_default(prior: object) -> bool:
    return isinstance(prior, str) and prior == "default"


def _support(name: str, prior: Any, space: Space) -> tuple[float, float]:
    """Where the prior lives, short of any end at which its density is 0 or infinite."""
    if _is_default(prior):
        low, high = next(p.domain for p in space.parameters if p.name == name)
        return low + 1e-100, high - 1e-12
    try:
        ends = np.array(prior.support(), dtype=float)
        inner = (prior.icdf if hasattr(prior, "icdf") else prior.ppf)([0.25, 0.75])
        open_ends = ~np.isfinite(prior.logpdf(np.where(np.isinf(ends), inner, ends)))
    except (AttributeError, TypeError):
        raise InputError(
            f'The prior for {name} is {prior!r}. Give "default", or a continuous scipy.stats '
            "distribution with its parameters, such as stats.norm(50, 20)."
        ) from None
    if not np.isfinite(inner).all():
        raise InputError(f"The prior for {name}, {_in_words(prior)}, has invalid parameters.")
    ends[open_ends] += 1e-9 * (inner - ends)[open_ends]
    return ends[0], ends[1]


def _in_words(prior: Any) -> str:
    if not hasattr(prior, "dist"):
        return str(prior)
    arguments = [*prior.args, *(f"{key}={value}" for key, value in prior.kwds.items())]
    return f"{prior.dist.name}({listing(arguments)})"
