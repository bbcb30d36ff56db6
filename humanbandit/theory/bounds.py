"""Bounds on the expected cumulative regret after T `trials`, which may be an array.

For the regret of an average trial, divide by T.
"""

import math
from typing import Any

import numpy as np

from humanbandit.arguments import finite_number, whole_number
from humanbandit.errors import InputError

__all__ = ["adversarial", "anytime_exp3", "feedback_ucl", "lai_robbins", "tuned_exp3", "ucl"]


def lai_robbins(means: Any, noise_sd: float, trials: Any) -> Any:
    """Σ 2σs²/Δ_i·ln T: the least for a policy that does well on every Gaussian bandit.

    It is asymptotic, so a finite run may lie below it.
    """
    variance = finite_number(noise_sd, "noise_sd", least=0) ** 2
    return (2 * variance / _gaps(means)).sum() * np.log(_trials(trials, 1))


def ucl(means: Any, noise_sd: float, trials: Any) -> Any:
    """The most for deterministic UCL, with the uninformative prior and c = 0.

    Σ Δ_i·((8σs²/Δ_i² + 2)·ln T + (4σs²/Δ_i²)·(1 − ln 2 − ln ln T) + 2), over the worse arms.
    """
    gaps, log = _gaps(means), np.log(_trials(trials, 2))[..., None]
    ratio = 4 * finite_number(noise_sd, "noise_sd", least=0) ** 2 / gaps**2
    return ((2 * ratio + 2) * log + ratio * (1 - math.log(2) - np.log(log)) + 2) @ gaps


def feedback_ucl(means: Any, noise_sd: float, trials: Any) -> Any:
    """The most for softmax-UCL with feedback cooling: that of `ucl`, and (π²/6)·Σ Δ_i."""
    return ucl(means, noise_sd, trials) + math.pi**2 / 6 * _gaps(means).sum()


def adversarial(arms: int, trials: Any, largest: float = 1.0) -> Any:
    """6M·sqrt(n·ln n)·T^¾, for Exp3 with the theorem's settings and payoffs within ±M = `largest`.

    It exceeds the trivial 2M·T until T > 81·(n·ln n)².
    """
    return 6 * _scale(arms, largest) * _trials(trials, 1) ** 0.75


def tuned_exp3(arms: int, trials: Any, largest: float = 1.0) -> Any:
    """2M·sqrt(2·n·ln n·T), for Exp3 tuned to that horizon."""
    return 2 * _scale(arms, largest) * np.sqrt(2 * _trials(trials, 1))


def anytime_exp3(arms: int, trials: Any, largest: float = 1.0) -> Any:
    """4M·sqrt(n·ln n·T), for Exp3 that does not know the horizon (Bubeck and Cesa-Bianchi 2012)."""
    return 4 * _scale(arms, largest) * np.sqrt(_trials(trials, 1))


def _gaps(means: Any) -> Any:
    values = np.array(list(means.values()) if isinstance(means, dict) else means)
    if values.ndim != 1 or values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        raise InputError("means is one finite number for each arm.")
    gaps = np.max(values.astype(float), initial=-math.inf) - values
    return gaps[gaps > 0]


def _trials(trials: Any, least: int) -> Any:
    values = np.asarray(trials)
    if values.dtype.kind not in "iuf" or not (values >= least).all():
        raise InputError(f"This bound needs {least} or more trials.")
    return values.astype(float)


def _scale(arms: int, largest: float) -> float:
    n = whole_number(arms, "The number of arms", least=2)
    return finite_number(largest, "largest", least=0) * math.sqrt(n * math.log(n))
