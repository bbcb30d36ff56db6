"""What the figures share."""

import math
from typing import Any

import numpy as np

from humanbandit.errors import InputError

# From Okabe and Ito's colour-blind-safe palette.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, VERMILION = COLOURS[:2]

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' words are never formulas

_UNITS = {
    "reward": "points",
    "points^2": "points²",
    "1/points": "per point",
    "1/distance": "per unit of distance",
}


def axis_label(name: str, settings: dict[str, Any]) -> str:
    unit = settings["units"][name]
    return f"{name} ({_UNITS.get(unit, unit)})" if unit else name


def short(label: object, most: int = 16) -> str:
    """Cut out of its middle, since long IDs often start or end alike."""
    text = " ".join(str(label).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def has_glyphs(text: str) -> bool:
    """Whether the current fonts can draw it. Matplotlib's own have no Chinese, for example."""
    from matplotlib import font_manager, rcParams

    families = (font_manager.FontProperties(family=[x]) for x in rcParams["font.family"])
    fonts = [font_manager.get_font(font_manager.findfont(family)) for family in families]
    return all(any(font.get_char_index(ord(letter)) for font in fonts) for letter in set(text))


def legend(ax: Any, handles: dict[str, Any], **options: Any) -> None:
    if handles:
        box = ax.legend(
            handles.values(),
            [""] * len(handles),
            fontsize="small",
            title_fontsize="small",
            **options,
        )
        for text, label in zip(box.get_texts(), handles, strict=True):
            text.set(
                text=label, **AS_TEXT
            )  # given directly, one that starts with _ would be hidden
        box.get_title().set(**AS_TEXT)


def tidy_log_ticks(ax: Any) -> None:
    """Over a decade or two, matplotlib labels minor ticks so densely that they collide."""
    from matplotlib import ticker

    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_scale() == "log":
            axis.set_minor_formatter(ticker.NullFormatter())
            if np.ptp(np.log10(axis.get_view_interval())) < 2.2:
                axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
                axis.set_major_formatter("{x:g}")


def whole_ticks(axis: Any) -> None:
    axis.get_major_locator().set_params(integer=True)


def numbered_matrix(ax: Any, matrix: Any, **colours: Any) -> Any:
    """Draw a DataFrame of numbers no larger than 1, and return the image."""
    image, places = ax.imshow(matrix, **colours), range(len(matrix))
    for (row, column), value in np.ndenumerate(matrix.to_numpy()):
        if not np.isnan(value):
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
    labels = [short(name, 60) for name in matrix.index]
    ax.set_xticks(places, labels, rotation=30, ha="right", rotation_mode="anchor", **AS_TEXT)
    ax.set_yticks(places, labels, **AS_TEXT)
    return image


def panels(axes: Any, count: int, size: tuple[float, float], most_columns: int = 4) -> Any:
    """The caller's axes as a flat array, or new ones of that size in inches."""
    if axes is None:
        import matplotlib.pyplot as plt

        rows = math.ceil(count / most_columns)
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
