"""Designs: tables of trials that have yet to be played."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.arguments import whole_number
from humanbandit.errors import InputError
from humanbandit.labels import as_list
from humanbandit.trials.cells import Cells
from humanbandit.trials.parse import ROLES

MAX_TRIALS = 20_000_000  # about 3 GB


def design(
    *,
    subjects: int,
    blocks: int = 1,
    trials: int,
    between: Mapping[str, Sequence[Any]] | None = None,
    within: Mapping[str, Sequence[Any]] | None = None,
    covariates: Sequence[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """A planned experiment, with a row for each trial.

    Parameters
    ----------
    subjects, blocks, trials
        Participants in all, blocks for each of their conditions, and trials in each block.
    between
        Groups, as in {"group": ["control", "patient"]}. Participants join them in turn.
    within
        Conditions or visits that everyone has, as in {"visit": ["first", "second"]}.
    covariates
        Names of scores, which are drawn with `seed` from a standard normal distribution.
    """
    n = whole_number(subjects, "subjects")
    rng = np.random.default_rng(whole_number(seed, "seed", 0))
    groups, conditions = _crossed(between, "between"), _crossed(within, "within")
    check_size(n * len(conditions), blocks, trials)
    names = pd.Index([*ROLES, *groups, *conditions, *as_list(covariates)])
    if names.has_duplicates:
        raise InputError(f"The name {names[names.duplicated()][0]} is in use. Choose another.")
    people = groups.take(np.arange(n) % len(groups)).reset_index(drop=True)
    people.insert(0, "subject", numbered(n).array)
    people = people.assign(**{name: rng.standard_normal(n) for name in as_list(covariates)})
    return expanded(people.merge(conditions, how="cross"), blocks, trials)


def _crossed(factors: Mapping[str, Sequence[Any]] | None, what: str) -> pd.DataFrame:
    """Every combination of levels. Text keeps the order given, so the first is the reference."""
    if not factors:
        return pd.DataFrame(index=[0])
    levels = (
        [pd.Index(as_list(x)) for x in factors.values()] if isinstance(factors, Mapping) else []
    )
    if not levels or any(len(x) < 2 or x.has_duplicates for x in levels):
        raise InputError(
            f'{what} is {factors!r}. Give distinct levels, as in {{"group": ["a", "b"]}}.'
        )
    ordered = [x if x.dtype.kind in "if" else pd.Categorical(x, x) for x in levels]
    return pd.MultiIndex.from_product(ordered, names=list(factors)).to_frame(index=False)


def numbered(n: int) -> pd.Index:
    return pd.Index(np.arange(1, n + 1), name="subject").astype(str)


def check_size(n_units: int, blocks: Any, trials: Any) -> None:
    n_rows = math.prod([n_units, whole_number(blocks, "blocks"), whole_number(trials, "trials")])
    if n_rows > MAX_TRIALS:
        raise InputError(f"That is {n_rows:,} trials. Simulate at most {MAX_TRIALS:,} at a time.")


def expanded(units: pd.DataFrame, blocks: int, trials: int) -> pd.DataFrame:
    """Blocks of trials for each row of `units`, whose other columns ride along."""
    # A participant's conditions carry on each other's block numbers, so that none repeats.
    earlier = 0 if units["subject"].is_unique else blocks * units.groupby("subject").cumcount()
    numbers = np.add.outer(np.broadcast_to(earlier, len(units)), np.arange(1, blocks + 1))
    table = units.take(np.arange(len(units)).repeat(blocks * trials)).reset_index(drop=True)
    table.insert(1, "block", numbers.repeat(trials))
    table.insert(2, "trial", np.tile(np.arange(1, trials + 1), numbers.size))
    return table


def as_trials(planned: Any) -> pd.DataFrame:
    """A design as a trials table, in which choices and rewards that it lacks are missing."""
    if not isinstance(planned, pd.DataFrame):
        raise InputError("design is a DataFrame: a trials table, or one from design().")
    cells = Cells(planned, "the design")
    return planned.assign(**{x: np.nan for x in ("choice", "reward") if cells.find(x) is None})
