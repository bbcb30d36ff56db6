"""How labels that users type (IDs, arms, conditions) are compared and ordered."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.errors import listing


def as_text(label: object) -> str:
    """A label as text, in which 7, 7.0 and ' 7' agree, and '007' stays as it is."""
    if type(label) is str:
        return label.strip()
    if isinstance(label, float | np.floating) and label.is_integer():
        return str(int(label))
    return str(label).strip()


def plain_spelling(label: object) -> str:
    """The same for labels that differ only as a slip of typing would."""
    return unicodedata.normalize("NFKC", as_text(label)).casefold().rstrip(".\0")


def as_number(label: Any) -> float | None:
    """The finite number that a label spells, if any."""
    if isinstance(label, str) and "_" in label:  # Python reads '1_2' as 12
        return None
    try:
        number = float(label.replace("−", "-") if isinstance(label, str) else label)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def as_labels(texts: list[str]) -> list[Any]:
    """Typed labels as numbers, if they all spell one."""
    if any(as_number(text) is None for text in texts):
        return texts
    return [int(x) if x.is_integer() else x for x in (as_number(text) or 0.0 for text in texts)]


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def natural_order(label: object) -> tuple[bool, float, str]:
    """A sort key that puts 2 before 10, and numbers before words."""
    number = as_number(label)
    return number is None, number or 0.0, as_text(label)


def as_list(items: Any) -> list[Any]:
    """One item, several or None, as a list."""
    if items is None:
        return []
    return list(items) if pd.api.types.is_list_like(items) else [items]


def describe_unit(names: Sequence[str], key: object) -> str:
    """Name a row of a parameter table, as in 'subject 7, context spatial'."""
    labels = key if isinstance(key, tuple) else (key,)
    return ", ".join(f"{name} {label}" for name, label in zip(names, labels, strict=True))


def naming(rows: pd.Series) -> str:
    """Name the rows of a parameter table that are true."""
    index = rows.index[rows]
    if index.nlevels == 1:
        return f"subject {listing(index)}"
    return listing((f"({describe_unit(index.names, key)})" for key in index), most=4)


class LabelFinder:
    """Finds a label's position by its text or, failing that, by its value: '1.0' finds 1."""

    def __init__(self, labels: Iterable[object]) -> None:
        self._by_text = {as_text(label): k for k, label in enumerate(labels)}
        self._by_value: dict[float | None, int | None] = {None: None}
        for text, position in self._by_text.items():
            value = as_number(text)
            self._by_value[value] = None if value in self._by_value else position

    def __call__(self, label: object) -> int | None:
        return self._by_text.get(as_text(label), self._by_value.get(as_number(label)))
