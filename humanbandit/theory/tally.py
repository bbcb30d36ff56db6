"""Add up each block's regret, and keep it at a few checkpoints."""

import math
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.engine.compiler import compile_cached
from humanbandit.engine.loop import Floats, Integers
from humanbandit.environments import Deal
from humanbandit.errors import InputError
from humanbandit.trials.choices import MISSED
from humanbandit.trials.pack import TrialArrays

COLUMNS = ("trial", "n_choices", "expected", "hindsight")
MAX_ROWS = 20_000_000


def checkpoints(longest: int, n_blocks: int) -> Integers:
    """Every trial to the 25th, and then twenty for each factor of ten."""
    spaced = (10 ** (np.arange(28, 20 * math.log10(longest)) / 20)).round()
    points = np.unique(np.r_[1 : min(longest, 25) + 1, spaced, longest].astype(np.int64))
    if len(points) * n_blocks > MAX_ROWS:
        raise InputError(f"Use at most {MAX_ROWS // len(points):,} such blocks at a time.")
    return points


def tally(arrays: TrialArrays, counted: Any, deal: Deal, points: Integers) -> Floats:
    """Block × checkpoint × COLUMNS. A block ends with a record of its own length, and then NaN."""
    records = np.full((len(arrays.horizon), len(points), len(COLUMNS)), np.nan)
    means = np.ascontiguousarray(deal.expected(deal.means))
    totals = np.empty(means.shape[1])
    compile_cached(_tally)(arrays, counted, means, deal.landscape, points, totals, records)
    return records


def as_table(blocks: pd.DataFrame, records: Floats) -> pd.DataFrame:
    """With the labels that `blocks` has for each block."""
    block, point = np.nonzero(~np.isnan(records[..., 0]))
    values = pd.DataFrame(records[block, point], columns=COLUMNS)
    values = values.astype({"trial": int, "n_choices": int})
    return blocks.take(block).reset_index(drop=True).join(values)


def _tally(
    data: TrialArrays,
    counted: Any,
    means: Floats,
    landscapes: Integers,
    points: Integers,
    totals: Floats,
    records: Floats,
) -> None:
    for block in range(len(data.horizon)):
        first, stop = data.block_rows[block], data.block_rows[block + 1]
        for arm in range(len(totals)):
            totals[arm] = 0.0
        # The arms are looked at only when the landscape or the menu changes.
        landscape, menu, best, repeats = 0, -1, 0.0, 0
        n, expected, received, k = 0, 0.0, 0.0, 0
        for row in range(first, stop):
            if counted[row] and data.choice[row] != MISSED:
                if landscapes[row] != landscape or data.menu[row] != menu:
                    _add(totals, means[landscape], repeats)
                    landscape, menu, best, repeats = landscapes[row], data.menu[row], -math.inf, 0
                    offered = data.menu_arms[data.menu_starts[menu] : data.menu_starts[menu + 1]]
                    for arm in offered:
                        best = max(best, means[landscape, arm])
                    if len(offered) < len(totals):  # no single arm could always be chosen
                        received = math.nan
                mean = means[landscape, data.choice[row]]
                n, repeats, expected = n + 1, repeats + 1, expected + (best - mean)
                received += mean if math.isnan(data.reward[row]) else data.reward[row]
            if row - first + 1 == points[k] or row + 1 == stop:
                hindsight = _add(totals, means[landscape], repeats) - received
                record, repeats, k = records[block, k], 0, k + 1
                record[0], record[1], record[2], record[3] = row - first + 1, n, expected, hindsight


def _add(totals: Floats, means: Floats, repeats: int) -> float:
    """Returns the highest total."""
    top = -math.inf
    for arm in range(len(totals)):
        totals[arm] += repeats * means[arm] if repeats else 0.0
        top = max(top, totals[arm])
    return top
