"""The space that a search moves in, which looks the same whatever the data's units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from humanbandit.engine.loop import Floats, Integers
from humanbandit.models.model import Model
from humanbandit.models.parameters import UNITS, Parameter
from humanbandit.trials.pack import reward_scale

_START_WIDTH = 2.5  # starts cover this many sds of the default prior, on each side


@dataclass(frozen=True)
class Scale:
    """natural = offset + size·standard, for each unit and parameter."""

    offset: Floats
    size: Floats

    @classmethod
    def of(cls, model: Model, reward_range: Floats) -> Self:
        """The scale of the model's free parameters, for each (low, high) row of rewards."""
        units = [UNITS[parameter.unit] for parameter in model.parameters]
        reward_power, distance_power, is_level = np.reshape(units, (-1, 3)).T
        span, middle = (column[:, None] for column in reward_scale(reward_range).values())
        return cls(middle * is_level, span**reward_power * model.task.spacing**distance_power)

    def natural(self, standard: Floats, units: Integers | slice = slice(None)) -> Floats:
        return self.offset[units] + self.size[units] * standard

    def standard(self, natural: Floats, units: Integers | slice = slice(None)) -> Floats:
        return (natural - self.offset[units]) / self.size[units]


def _knee(parameter: Parameter) -> float:
    return parameter.spread if parameter.transform == "identity" else parameter.prior_quantile(-3)


@dataclass(frozen=True)
class Space:
    """Search coordinates u = asinh(standard value / knee), in a box for each unit.

    Above the knee u is a logarithm, which suits variances and temperatures. Below it u is linear,
    so a bound of 0 can be reached and left again.
    """

    parameters: tuple[Parameter, ...]
    scale: Scale
    knee: Floats  # by parameter
    bounds: Floats  # (lower, upper) × unit × parameter, in natural units

    @classmethod
    def of(cls, model: Model, reward_range: Floats) -> Self:
        parameters, scale = model.parameters, Scale.of(model, reward_range)
        defaults = np.reshape([parameter.bounds for parameter in parameters], (-1, 2))
        bounds = scale.natural(defaults.T[:, None])
        for k, parameter in enumerate(parameters):
            if parameter.name in model.bounds:
                bounds[0, :, k], bounds[1, :, k] = model.bounds[parameter.name]
        return cls(parameters, scale, np.array([_knee(p) for p in parameters]), bounds)

    def within(self, limits: Floats) -> Self:
        """The part of the space inside (lower, upper) × parameter, in natural units."""
        return replace(self, bounds=np.clip(self.bounds, *limits))

    def box(self, units: Integers) -> Floats:
        """(lower, upper) × job × parameter."""
        return self.coordinates(units, self.bounds[:, units])

    def coordinates(self, units: Integers, natural: Floats) -> Floats:
        return np.arcsinh(self.scale.standard(natural, units) / self.knee)

    def natural(self, units: Integers, u: Floats) -> Floats:
        """Values in natural units, which rounding never takes out of bounds."""
        unbounded = self.scale.natural(self.knee * np.sinh(u), units)
        return np.minimum(np.maximum(unbounded, self.bounds[0, units]), self.bounds[1, units])

    def stretch(self, units: Integers, u: Floats) -> Floats:
        """d(natural)/du."""
        return self.scale.size[units] * self.knee * np.cosh(u)

    def starts(self, units: Integers, shares: Floats) -> Floats:
        """Points of the unit cube, spread over each unit's plausible values: unit × point × u."""
        sides = (-_START_WIDTH, _START_WIDTH)
        plausible = np.array([[p.prior_quantile(z) for p in self.parameters] for z in sides])
        plausible, box = np.arcsinh(plausible / self.knee), self.box(units)
        # Bounds that cut off one side of the plausible range push it along, and do not shrink it.
        width = np.minimum(plausible[1] - plausible[0], box[1] - box[0])
        low = np.clip(plausible[0], box[0], box[1] - width)
        return low[:, None] + width[:, None] * shares
