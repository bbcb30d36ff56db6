"""Choose which trials each fit of a cross-validation may not see."""

from itertools import pairwise

import numpy as np

from humanbandit.engine.loop import Integers
from humanbandit.trials.pack import TrialArrays

NEVER = -1


def assign_folds(arrays: TrialArrays, folds: int, tail: float, seed: int) -> Integers:
    """Each packed row's fold, or NEVER. A unit's folds do not depend on the other units.

    Blocks that share beliefs stay together, or a fit to the later ones would see the earlier
    ones' outcomes. A unit with one such run has its last `tail` of scored choices held out.
    """
    run_rows = arrays.block_rows[~arrays.carries_on]
    choices = np.add.reduceat(arrays.scored, run_rows[:-1], dtype=np.int64)
    unit_runs, fold = run_rows.searchsorted(arrays.unit_rows), np.full(len(arrays.scored), NEVER)
    for first, stop in pairwise(unit_runs):
        runs = first + np.flatnonzero(choices[first:stop])
        if len(runs) > 1:
            dealt = np.random.default_rng(seed).permutation(len(runs)) % folds
            for run, k in zip(runs, dealt, strict=True):
                fold[run_rows[run] : run_rows[run + 1]] = k
        elif len(runs) and (n := choices[runs[0]]) > 1:
            start, end = run_rows[runs[0] : runs[0] + 2]
            held = int(np.clip(round(tail * n), 1, n - 1))
            fold[start + np.flatnonzero(arrays.scored[start:end])[-held] : end] = 0
    return fold
