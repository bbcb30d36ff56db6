"""How fast regret grows: the exponent b in t^b, where 0 stands for ln t and 1 is linear.

The regret of trial t is taken to have a mean proportional to t^(b − 1). That is fitted by Poisson
quasi-likelihood, which needs only the mean, and its error comes from leaving out each block.
Early trials bias b upwards, so the fit starts as late as still gives it precisely.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from humanbandit.engine.loop import Floats

CLASSES = ("logarithmic", "power-law", "linear")
_EDGES = np.array([1 / 3, 0.85])  # in b, between the classes
_CONFIDENCE = 0.8
_TRIALS_FOR_EACH_ARM = 100  # in shorter blocks, the first exploration hides what follows
_FEWEST_BLOCKS = 3
_PRECISE = 0.06  # a standard error of b
_RANGE = -2.0, 3.0


def growth_of(rows: pd.DataFrame, arms: int, level: float) -> dict[str, object]:
    """From one participant's part of a regret table."""
    trial, n, total = (rows[name].to_numpy(float) for name in ("trial", "n_choices", "expected"))
    starts, longest = trial == 1, trial.max()
    since, choices, regret = (np.where(starts, 0, np.roll(x, 1)) for x in (trial, n, total))
    bins = starts.cumsum(), np.log((since + 1) * trial) / 2, total - regret, n - choices
    first = math.floor(max(longest**0.25, min(5 * arms, longest / 10)))
    windows = [start for start in longest / np.array([10, 30, 100, 300]) if start > first]
    for start in [*windows, first]:
        b, error, degrees = _fit(*(x[(since >= start) & (n > choices)] for x in bins))
        if error < _PRECISE:
            break
    chances = np.diff(np.r_[0, stdtr(max(degrees, 1), (_EDGES - b) / error), 1])
    if b == -math.inf:  # no regret at all after the first trials
        b = math.nan

    why = ""
    if longest < _TRIALS_FOR_EACH_ARM * arms:
        why, chances = (
            f"blocks are under {_TRIALS_FOR_EACH_ARM * arms:,} trials",
            chances * math.nan,
        )
    elif np.isnan(chances).any():
        why = f"fewer than {_FEWEST_BLOCKS} blocks have late choices"
    elif chances.max() < _CONFIDENCE:
        why = "the exponent is too uncertain"
    margin = error * stdtrit(max(degrees, 1), (1 + level) / 2)
    return {
        "exponent": b,
        "lower": b - margin,
        "upper": b + margin,
        "growth": "cannot tell" if why else CLASSES[chances.argmax()],
        "why": why,
        **{f"p_{x.replace('-', '_')}": p for x, p in zip(CLASSES, chances, strict=True)},
    }


def _fit(block: Floats, log_t: Floats, regret: Floats, choices: Floats) -> tuple[float, float, int]:
    """b, its standard error and that error's degrees of freedom, from each block's bins."""
    (blocks, row), (times, column) = (np.unique(x, return_inverse=True) for x in (block, log_t))
    if len(times) < 2:
        return math.nan, math.nan, 0
    tables = np.zeros((2, len(blocks), len(times)))
    tables[:, row, column] = regret, choices
    whole = tables.sum(axis=1, keepdims=True)
    b, *others = _exponents(times, *np.concatenate([whole, whole - tables], axis=1))
    degrees = len(blocks) - 1
    error = max(math.sqrt(degrees * np.var(others)), 1e-9) if regret.any() else 1.0
    error = error if len(blocks) >= _FEWEST_BLOCKS else math.nan
    return b if regret.any() else -math.inf, error, degrees


def _exponents(log_t: Floats, regret: Floats, choices: Floats) -> Floats:
    """For each row, the b at which the curve's mean ln t is the regret's own, by bisection."""
    low, high = (np.full(len(regret), end) for end in _RANGE)
    for _ in range(30):
        middle = (low + high) / 2
        curve = choices * np.exp((middle[:, None] - 1) * log_t)
        is_low = (curve @ log_t) * regret.sum(axis=1) < (regret @ log_t) * curve.sum(axis=1)
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    return (low + high) / 2
