"""Check the plain arguments that many functions take."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import pandas as pd

from humanbandit.errors import InputError, did_you_mean, listing
from humanbandit.labels import is_number


def interval(ends: Any, what: str) -> tuple[float, float]:
    """Check a (low, high) pair."""
    pair = list(ends) if pd.api.types.is_list_like(ends) else []
    if (
        len(pair) != 2
        or not all(map(is_number, pair))
        or not -math.inf < pair[0] < pair[1] < math.inf
    ):
        raise InputError(f"{what} is {ends!r}. Give two finite numbers, the lower one first.")
    return float(pair[0]), float(pair[1])


def whole_number(value: Any, what: str, least: int = 1) -> int:
    """Check a count or a seed."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} is {value!r}. Give a whole number, {least} or more.")
    return int(value)


def finite_number(value: Any, what: str, least: float = -math.inf) -> float:
    if not is_number(value) or not math.isfinite(value) or value < least:
        raise InputError(f"{what} is {value!r}. Give a number{', 0 or more' * (least == 0)}.")
    return float(value)


def confidence_level(level: Any) -> float:
    if not (is_number(level) and 0 < level < 1):
        raise InputError(f"level is {level!r}. Give a number between 0 and 1, such as 0.95.")
    return float(level)


def one_of(value: Any, known: Iterable[Any], what: str) -> Any:
    if value not in list(known):
        raise InputError(f"{what} is {value!r}. Give one of {listing(known, 30)}.")
    return value


def worker_count(n_jobs: Any) -> int:
    from joblib import effective_n_jobs  # slow to import, and reading a log needs none

    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of cores, or -1 for all of them.")
    return int(effective_n_jobs(n_jobs))


def require_free(given: Iterable[object], names: list[str], where: str) -> None:
    """Check that everything `given` is among the free parameters' `names`."""
    for name in given:
        if name not in names:
            raise InputError(
                f"{where} {name!r}, but the free parameters are {listing(names)}."
                f"{did_you_mean(name, names)}"
            )
