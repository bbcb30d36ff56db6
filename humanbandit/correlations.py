"""Kernels: the correlation of two arms that are r length scales apart.

Each works on arrays, and on numbers in compiled steps.
"""

import math
from typing import Any

import numpy as np

from humanbandit.arguments import one_of
from humanbandit.errors import InputError
from humanbandit.task import Task


def exponential(r: Any) -> Any:
    return np.exp(-r)


def matern32(r: Any) -> Any:
    s = math.sqrt(3) * r
    return (1 + s) * np.exp(-s)


def matern52(r: Any) -> Any:
    s = math.sqrt(5) * r
    return (1 + s + s * s / 3) * np.exp(-s)


def squared_exponential(r: Any) -> Any:
    return np.exp(-r * r / 2)


KERNELS = {f.__name__: f for f in (exponential, matern32, matern52, squared_exponential)}


def kernel_named(name: Any) -> Any:
    return KERNELS[one_of(name, KERNELS, "kernel")]


def require_valid(kernel: str, task: Task) -> None:
    """Refuse distances on which the kernel would give some lam negative variances.

    By Schoenberg's theorem, the smooth kernels need distances between points of a Euclidean space,
    and the exponential one needs their square roots to be such distances.
    """
    if task.own_distance.size:
        squared = task.distance ** (1 if kernel == "exponential" else 2)
        centred = squared - squared.mean(axis=0)
        values = np.linalg.eigvalsh(centred - centred.mean(axis=1, keepdims=True))
        if values[-1] > -1e-9 * values[0]:
            other = "" if kernel == "exponential" else 'try kernel="exponential", '
            raise InputError(
                f"On the task's distances, the {kernel} kernel is not a valid correlation for "
                f"every lam. Give them unrounded, {other}use a graph's resistance distances, or "
                "give the task a correlation matrix."
            )
