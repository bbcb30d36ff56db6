"""What the figures share."""

import math
from typing import Any

import numpy as np

from humanbandit.errors import InputError

# From Okabe and Ito's colour-blind-safe palette.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#999999"

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' words are never formulas

_UNITS = {
    "reward": "points",
    "points^2": "points²",
    "1/points": "per point",
    "1/distance": "per unit of distance",
}


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({_UNITS.get(unit, unit)})" if unit else name


def panels(axes: Any, count: int, size: tuple[float, float]) -> Any:
    """The caller's axes as a flat array, or new ones of that size in inches."""
    if axes is None:
        import matplotlib.pyplot as plt

        rows = math.ceil(count / 4)
        columns = math.ceil(count / rows)
        figure = plt.figure(figsize=(columns * size[0], rows * size[1]), layout="constrained")
        axes = [figure.add_subplot(rows, columns, k + 1) for k in range(count)]
        for ax in axes:
            ax.spines[["top", "right"]].set_visible(False)
    if len(axes := np.ravel(axes)) < count:
        raise InputError(
            f"This plot has {count} panels, but got {len(axes)} axes. Give one for each."
        )
    return axes[:count]
