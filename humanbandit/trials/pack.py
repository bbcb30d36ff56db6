"""Pack a trials table into the flat arrays that compiled code reads. Nothing is padded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from humanbandit.errors import InputError
from humanbandit.task import Task
from humanbandit.trials.blocks import places_in_runs, run_starts
from humanbandit.trials.cells import Cells, Codes, combine, first_rows
from humanbandit.trials.parse import ParsedTrials, parse_trials
from humanbandit.trials.settings import (
    block_priors,
    carrying_on,
    chosen_noise,
    losses,
    mean_columns,
)

Floats = NDArray[np.float64]


class TrialArrays(NamedTuple):
    """Trials sorted by unit, block and trial. A unit is whatever has one set of parameters."""

    unit_blocks: Codes  # where each unit's blocks start
    reward_span: Floats  # by unit
    reward_middle: Floats
    block_rows: Codes  # where each block's rows start
    horizon: Floats  # by block
    carries_on: NDArray[np.bool_]  # by block, and False after the last: it keeps the beliefs
    priors: Floats  # (mean, variance) × arm, for no block, for all at once, or for each; or NaN
    menu_starts: Codes  # where each menu starts in menu_arms
    menu_arms: Codes
    menu: Codes  # by row, as are the rest
    choice: Codes  # an arm, or MISSED
    position: Codes  # of the choice in its menu
    reward: Floats  # NaN without feedback
    loss: Floats  # the part of it that was lost; empty unless the trials give gains and losses
    noise_sd: Floats  # of the chosen arm
    scored: NDArray[np.bool_]

    @property
    def unit_rows(self) -> Codes:
        """Where each unit's rows start, and then where the last one's end."""
        return self.block_rows[self.unit_blocks]

    @property
    def unit_of_row(self) -> Codes:
        return np.arange(len(self.reward_span)).repeat(np.diff(self.unit_rows))

    @property
    def position_in_block(self) -> Codes:
        """Of each row, from 0."""
        return places_in_runs(self.block_rows)

    @property
    def chance(self) -> Floats:
        """Each row's log-likelihood under a uniform choice among the arms on offer."""
        return -np.log(np.diff(self.menu_starts))[self.menu]

    @property
    def longest_run(self) -> int:
        """The most trials between one reset of the beliefs and the next."""
        return int(np.diff(self.block_rows[~self.carries_on]).max())

    def of_units(self, start: int, stop: int) -> "TrialArrays":
        first, last = self.unit_blocks[[start, stop]]
        rows = slice(*self.block_rows[[first, last]])
        by_row = ("menu", "choice", "position", "reward", "loss", "noise_sd", "scored")
        return self._replace(
            unit_blocks=self.unit_blocks[start : stop + 1] - first,
            reward_span=self.reward_span[start:stop],
            reward_middle=self.reward_middle[start:stop],
            block_rows=self.block_rows[first : last + 1] - rows.start,
            horizon=self.horizon[first:last],
            carries_on=self.carries_on[first : last + 1],
            priors=self.priors[first:last] if len(self.priors) > 1 else self.priors,
            **{name: getattr(self, name)[rows] for name in by_row},
        )


@dataclass(frozen=True)
class PackedTrials:
    """The arrays, with what it takes to label results again."""

    arrays: TrialArrays
    units: pd.Index  # subject, or (subject, condition, …)
    order: Codes  # the table's row behind each packed row
    reward_range: Floats  # unit × (low, high); NaN without rewards
    columns: list[Any]  # those of the table that were used

    @property
    def n_choices(self) -> Codes:
        return np.add.reduceat(self.arrays.scored, self.arrays.unit_rows[:-1], dtype=np.int64)

    @property
    def chance_log_likelihood(self) -> Floats:
        """By unit, of choosing uniformly among the arms on offer."""
        arrays = self.arrays
        return np.add.reduceat(arrays.chance * arrays.scored, arrays.unit_rows[:-1])

    def unpack(self, by_row: NDArray[Any]) -> NDArray[Any]:
        """Put packed rows back in the table's order."""
        restored = np.empty_like(by_row)
        restored[self.order] = by_row
        return restored


def reward_scale(reward_range: Floats) -> dict[str, Any]:
    """The width and middle of each (low, high) row, which are 1 and 0 where rewards give none."""
    span, middle = reward_range[:, 1] - reward_range[:, 0], reward_range.mean(axis=1)
    return {"reward_span": np.where(span > 0, span, 1.0), "reward_middle": np.nan_to_num(middle)}


def reward_ranges(task: Task, reward: Floats, starts: Codes) -> Floats:
    """(low, high) for each run of packed rewards: the task's, or else their own."""
    if task.reward_range:
        return np.tile(task.reward_range, (len(starts), 1))
    return np.column_stack([pick.reduceat(reward, starts) for pick in (np.fmin, np.fmax)])


def pack_trials(trials: pd.DataFrame, task: Task, by: Sequence[Any] = ()) -> PackedTrials:
    """Check and pack trials, with a unit for each participant and each condition in `by`."""
    if not isinstance(trials, pd.DataFrame):
        raise InputError(
            f"trials must be a DataFrame, not a {type(trials).__name__}. Get one from read_trials."
        )
    cells = Cells(trials, "the trials")
    parsed = parse_trials(cells, task.arms)
    conditions = [cells.require(name, "by") for name in by]
    units, unit_of_block = _units(cells, parsed, conditions)

    order = _in_time(cells, parsed) if task.carry_over else parsed.order
    carried, carry_columns = carrying_on(cells, task, parsed.subject, parsed.block, order)
    if conditions:
        _check_carrying(cells, carried, unit_of_block[parsed.block], order)
        order = order[np.argsort(unit_of_block[parsed.block[order]], kind="stable")]
    block_rows = run_starts(parsed.block[order])
    blocks = parsed.block[order[block_rows[:-1]]]
    unit_blocks = run_starts(unit_of_block[blocks])

    reward = parsed.reward
    if task.reward_range:
        _check_range(task.reward_range, reward[~np.isnan(reward)])
    reward_range = reward_ranges(task, reward[order], block_rows[unit_blocks[:-1]])
    loss, loss_columns = losses(cells, reward)
    priors, prior_columns = block_priors(cells, task, order, block_rows)
    noise_sd, noise_columns = chosen_noise(cells, task, parsed.choice, ~np.isnan(reward))

    arrays = TrialArrays(
        unit_blocks=unit_blocks,
        **reward_scale(reward_range),
        block_rows=block_rows,
        horizon=parsed.horizon[blocks],
        carries_on=np.r_[carried[order[block_rows[:-1]]], False],
        priors=priors,
        menu_starts=np.cumsum([0, *map(len, parsed.menus)]),
        menu_arms=np.concatenate(parsed.menus),
        menu=parsed.menu[order],
        choice=parsed.choice[order],
        position=parsed.position[order],
        reward=reward[order],
        loss=loss[order] if loss_columns else loss,
        noise_sd=noise_sd[order],
        scored=parsed.scored[order],
    )
    roles = [column for group in parsed.columns.values() for column in group]
    settings = [*noise_columns, *prior_columns, *carry_columns, *mean_columns(trials, task.labels)]
    settings += [*loss_columns, *["landscape"] * ("landscape" in trials)]
    used = list(dict.fromkeys([*roles, *conditions, *settings]))
    return PackedTrials(arrays, units, order, reward_range, used)


def _check_range(reward_range: tuple[float, float], rewards: Floats) -> None:
    """Noise may take some rewards past the range, but not far past it."""
    low, high = reward_range
    if 10 * (np.abs(rewards - (low + high) / 2) > 2.5 * (high - low)).sum() > len(rewards):
        raise InputError(
            f"The task's reward_range is {low:g} to {high:g}, but the rewards run from "
            f"{rewards.min():g} to {rewards.max():g}. Correct it, or leave it out."
        )


def _units(cells: Cells, parsed: ParsedTrials, conditions: list[Any]) -> tuple[pd.Index, Codes]:
    """The units' labels, and each block's unit."""
    if parsed.columns["subject"][0] in conditions or len(set(conditions)) < len(conditions):
        raise InputError("by names the subject, or one column twice. Name each condition once.")
    block_firsts = parsed.order[parsed.block_starts[:-1]]
    levels = [(parsed.subject, parsed.subjects), *map(cells.labels, conditions)]
    for column, (codes, _) in zip(conditions, levels[1:], strict=True):
        if (changes := codes != codes[block_firsts][parsed.block]).any():
            cells.fail(
                int(changes.argmax()),
                f"{column} changes within a block, but a block has one set of parameters. "
                f"If each {column} starts afresh, add it to block when you read the trials.",
            )
    unit_of_block = combine([codes[block_firsts] for codes, _ in levels])
    if not conditions:
        return parsed.subjects, unit_of_block
    rows = block_firsts[first_rows(unit_of_block)]
    keys = [labels.take(codes[rows]) for codes, labels in levels]
    return pd.MultiIndex.from_arrays(keys, names=["subject", *conditions]), unit_of_block


def _in_time(cells: Cells, parsed: ParsedTrials) -> Codes:
    """The rows in order, with blocks by their numbers or else as they first appear."""
    numbered = all(cells.labels(name)[1].dtype.kind in "if" for name in parsed.columns["block"])
    if numbered:
        return parsed.order
    appears = first_rows(parsed.block)[parsed.block[parsed.order]]
    return parsed.order[np.lexsort((appears, parsed.subject[parsed.order]))]


def _check_carrying(cells: Cells, carried: Any, units: Codes, order: Codes) -> None:
    if (crosses := carried[order[1:]] & (np.diff(units[order]) != 0)).any():
        cells.fail(
            int(order[1:][crosses.argmax()]),
            "beliefs carry over into a condition with other parameters here, which no model can "
            "do. Give carry_over a column that is false where a condition starts.",
        )
