"""Make and check a task's arms, and match other values to them by label."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from humanbandit.arguments import whole_number
from humanbandit.errors import InputError, listing
from humanbandit.labels import LabelFinder, as_text, is_number

MAX_ARMS = 10_000  # their distances take 800 MB


def grid(width: int, height: int) -> pd.DataFrame:
    """Arms on a grid: labels 0, 1, … as the index, x running fastest, and columns x and y."""
    width, height = whole_number(width, "A grid's width"), whole_number(height, "A grid's height")
    _check_arm_count(width * height)
    y, x = np.divmod(np.arange(width * height), width)
    return pd.DataFrame({"x": x, "y": y}).rename_axis("arm")


def checked_arms(arms: Any) -> pd.DataFrame:
    """Check arms, and return a copy indexed by label, with a column for each coordinate."""
    if not isinstance(arms, pd.DataFrame):
        if not pd.api.types.is_list_like(arms, allow_sets=False) or isinstance(arms, Mapping):
            raise InputError(
                f"arms is {arms!r}. Give a list of labels, such as [1, 2], or a DataFrame of "
                "coordinates indexed by label, such as grid(8, 8)."
            )
        arms = pd.DataFrame(index=pd.Index(list(arms), dtype=object, tupleize_cols=False))
    _check_arm_count(len(arms))
    labels = arms.index.tolist()
    if arms.index.to_series().isna().any() or not (
        all(map(is_number, labels)) or all(isinstance(label, str) for label in labels)
    ):
        raise InputError(f"Arm labels must be all numbers or all text, but are {listing(labels)}.")
    texts = pd.Index(map(as_text, labels))
    if texts.has_duplicates:
        raise InputError(f"Arm {texts[texts.duplicated()][0]} is listed twice. List each arm once.")
    table = arms.set_axis(pd.Index(labels, name="arm")).rename(columns=str)
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column) or not np.isfinite(column.astype(float)).all():
            raise InputError(
                f"The arms' column {name!r} does not give every arm a finite number. Put the "
                "labels in the index, and keep only coordinates as columns."
            )
    if len(table.columns) and table.duplicated().any():
        twin = table.index[table.duplicated()][0]
        raise InputError(f"Arm {twin} has the coordinates of an earlier arm. Give each its own.")
    return table


def labels_at(labels: pd.Index, positions: NDArray[np.int64]) -> Any:
    gaps = bool(positions.min() < 0)
    return (labels.astype("Int64") if gaps and labels.dtype.kind == "i" else labels).array.take(
        positions, allow_fill=gaps
    )


def by_arm(values: Any, labels: list[Any], what: str) -> list[Any]:
    """The values of a mapping from arms, in the order of `labels`."""
    find = LabelFinder(labels)
    placed: dict[int, Any] = {}
    for label, value in values.items():
        position = find(label)
        if position is None:
            raise InputError(f"{what} names {label!r}, not one of the arms {listing(labels)}.")
        if position in placed:
            raise InputError(f"{what} names arm {label!r} twice. Give each arm once.")
        placed[position] = value
    if missing := [label for k, label in enumerate(labels) if k not in placed]:
        raise InputError(f"{what} has nothing for arm {listing(missing)}. Give every arm.")
    return [placed[k] for k in range(len(labels))]


def checked_matrix(given: Any, labels: list[Any], what: str) -> NDArray[np.float64]:
    """A checked matrix of distances or correlations in the order of `labels`, or an empty one."""
    if given is None:
        return np.empty((0, 0))
    if isinstance(given, pd.DataFrame):
        rows, columns = (
            by_arm(pd.Series(range(len(axis)), axis), labels, f"The {what} matrix's {name}")
            for name, axis in (("index", given.index), ("header", given.columns))
        )
        given = given.iloc[rows, columns]
    try:
        given = np.asarray(given).reshape(len(labels), len(labels))
    except (TypeError, ValueError):
        raise InputError(f"{what} needs a row and a column of numbers for each arm.") from None
    # Text becomes NaN, so that the message can name its cell.
    matrix = np.asarray(pd.to_numeric(given.ravel(), errors="coerce"), float).reshape(given.shape)
    diagonal, is_distance = np.eye(len(labels), dtype=bool), what == "distance"
    faults = {
        "is not a finite number": ~np.isfinite(matrix),
        "differs from its mirror image": ~np.isclose(matrix, matrix.T, 1e-6, 1e-12),
        f"must be {int(not is_distance)}": diagonal & ~np.isclose(matrix, not is_distance),
        "must be above 0": ~diagonal & (matrix <= 0) & is_distance,
    }
    for fault, cells in faults.items():
        if cells.any():
            a, b = np.argwhere(cells)[0]
            cell = given[a, b]
            shown = f"{cell:g}" if is_number(cell) else repr(str(cell))
            raise InputError(
                f"The {what} between arms {labels[a]} and {labels[b]}, "
                f"{'an empty cell' if pd.isna(cell) else shown}, {fault}. Correct the matrix."
            )
    if not is_distance and (least := np.linalg.eigvalsh(matrix)[0]) < -1e-10:
        raise InputError(
            f"No means can have all those correlations: the matrix has the eigenvalue {least:.2g}. "
            "Give it unrounded, or make the correlations weaker."
        )
    return np.where(diagonal, float(not is_distance), (matrix + matrix.T) / 2)


def _check_arm_count(count: int) -> None:
    if not 2 <= count <= MAX_ARMS:
        raise InputError(f"A task needs from 2 to {MAX_ARMS:,} arms, but this one has {count:,}.")
