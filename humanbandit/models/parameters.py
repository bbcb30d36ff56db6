"""Parameters, declared as data."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from humanbandit.arguments import interval
from humanbandit.errors import InputError


class Unit(NamedTuple):
    """How a parameter moves when rewards or coordinates are rescaled."""

    reward_power: int = 0
    distance_power: int = 0
    is_level: bool = False  # it also moves with the rewards' offset


UNITS = {
    "": Unit(),
    "reward": Unit(reward_power=1, is_level=True),
    "points": Unit(reward_power=1),
    "points^2": Unit(reward_power=2),
    "1/points": Unit(reward_power=-1),
    "distance": Unit(distance_power=1),
    "1/distance": Unit(distance_power=-1),
}

# For each transform: the domain, the map to the real line, and its inverse.
_TRANSFORMS: dict[str, tuple[tuple[float, float], Any, Any]] = {
    "identity": ((-math.inf, math.inf), np.positive, np.positive),
    "log": ((0.0, math.inf), np.log, np.exp),
    "logit": ((0.0, 1.0), logit, expit),
}


@dataclass(frozen=True)
class Parameter:
    """A parameter of a learner or a choice rule.

    `bounds` and `typical` are in standard units, where rewards run from -0.5 to 0.5 and
    neighbouring arms are 1 apart, so they suit data on any scale.

    Parameters
    ----------
    name, meaning
        The name that steps read from `p`, and a few words for people.
    bounds
        The default limits of a fit.
    typical, spread
        The default prior, which also places the starting points: after the transform it is
        normal, with its median at `typical` and standard deviation `spread`.
    unit
        "reward" for a level of reward, such as a prior mean; "points" for a difference between
        rewards; "points^2", "1/points", "distance", "1/distance", or "" for none.
    transform
        "identity" for any number, "log" for 0 or more, "logit" for 0 to 1.
    default
        If given, the parameter is held at this value, in natural units, unless it is set free.
    standard_default
        In place of `default`: a value in standard units, which follows the reward scale.
    allow_zero, allow_infinity
        Whether the model can be evaluated at those ends of the domain.
    """

    name: str
    meaning: str
    bounds: tuple[float, float]
    typical: float
    spread: float = 1.5
    unit: str = ""
    transform: Literal["identity", "log", "logit"] = "identity"
    default: float | None = None
    allow_zero: bool = True
    allow_infinity: bool = False
    standard_default: float | None = None

    def __post_init__(self) -> None:
        if not self.name.isidentifier():
            raise InputError(f"A parameter's name must be a Python name, unlike {self.name!r}.")
        for field, known in (("unit", UNITS), ("transform", _TRANSFORMS)):
            if getattr(self, field) not in known:
                raise InputError(f"The {field} of {self.name} must be one of {list(known)}.")
        self.check_bounds(self.bounds)
        if not (self.domain[0] < self.typical < self.domain[1] and self.spread > 0):
            raise InputError(f"{self.name} needs typical inside {self.domain} and spread above 0.")

    @property
    def domain(self) -> tuple[float, float]:
        return _TRANSFORMS[self.transform][0]

    def default_on(self, reward_span: Any, reward_middle: Any) -> Any:
        """`standard_default` in natural units."""
        unit = UNITS[self.unit]
        return (
            reward_middle * unit.is_level + reward_span**unit.reward_power * self.standard_default
        )

    def unconstrained(self, standard: Any) -> Any:
        return _TRANSFORMS[self.transform][1](standard)

    def prior_quantile(self, z: float) -> float:
        """The value that lies `z` standard deviations into the default prior."""
        constrain = _TRANSFORMS[self.transform][2]
        return float(constrain(self.unconstrained(self.typical) + z * self.spread))

    def prior_log_density(self, standard: Any) -> Any:
        """The default prior's, as a density over the transformed value."""
        z = (self.unconstrained(standard) - self.unconstrained(self.typical)) / self.spread
        return -z * z / 2 - math.log(self.spread * math.sqrt(math.tau))

    def admits(self, values: Any) -> Any:
        """Which values lie in the domain."""
        inside = (values >= self.domain[0]) & (values <= self.domain[1])
        finite = np.isfinite(values) | self.allow_infinity
        return inside & finite & ((values != 0) | self.allow_zero)

    def check(self, value: float, where: str = "") -> None:
        if not self.admits(value):
            needed = {
                "identity": "a finite number",
                "log": f"{'' if self.allow_infinity else 'finite and '}"
                + ("0 or more" if self.allow_zero else "above 0"),
                "logit": "between 0 and 1",
            }[self.transform]
            raise InputError(f"{self.name} is {value:g}{where}, but must be {needed}.")

    def check_bounds(self, bounds: Any) -> tuple[float, float]:
        ends = interval(bounds, f"The pair of bounds for {self.name}")
        for end in ends:
            self.check(end, " at one of its bounds")
        return ends
