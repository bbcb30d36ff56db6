"""Check a table of trials and parse it into arrays. Every way in goes through here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from humanbandit.errors import InputError, listing
from humanbandit.files import MAX_ROWS
from humanbandit.labels import as_list, as_text
from humanbandit.trials.blocks import Numbering, announced_horizons, block_codes, run_starts
from humanbandit.trials.cells import Cells, Codes, combine
from humanbandit.trials.choices import MISSED, arms_in, chosen_arms, offered_arms

MAX_BLOCK = 1_000_000

ROLES = ("subject", "block", "trial", "choice", "reward", "forced", "scored", "horizon", "offered")
_REQUIRED = ("subject", "choice", "reward")
_SEVERAL_ALLOWED = ("block", "choice", "offered")


@dataclass(frozen=True)
class ParsedTrials:
    """A checked table. Arrays are in the table's own order unless they say otherwise."""

    columns: dict[str, list[Any]]  # the table's columns in each role
    arms: pd.DataFrame
    subjects: pd.Index
    subject: Codes
    block: Codes  # numbered across participants
    order: Codes  # the rows, sorted by block and trial
    block_starts: Codes  # positions in `order`
    horizon: NDArray[np.float64]  # by block
    trial: NDArray[Any] | None
    choice: Codes
    reward: NDArray[np.float64]  # NaN on a missed trial, whatever was logged
    forced: NDArray[np.bool_]
    included: NDArray[np.bool_]  # the analyst's `scored` flag
    menu: Codes
    menus: list[list[int]]
    position: Codes  # of the choice in its menu

    @property
    def scored(self) -> NDArray[np.bool_]:
        """The trials that count in the likelihood."""
        return (self.choice != MISSED) & ~self.forced & self.included


def _columns_by_role(cells: Cells, named: Mapping[str, Any]) -> dict[str, list[Any]]:
    columns = {}
    for role in ROLES:
        if named.get(role) is None:
            cells.refuse_in_index(role)
        wanted = as_list(named.get(role)) or ([role] if role in _REQUIRED else [])
        if len(wanted) > 1 and role not in _SEVERAL_ALLOWED:
            raise InputError(f"{role} names the columns {listing(wanted)}. Name just one.")
        columns[role] = [cells.require(name, role) for name in wanted]
    taken = [column for group in columns.values() for column in group]
    for role in ROLES:
        if (
            named.get(role) is None
            and not columns[role]
            and (namesake := cells.find(role)) not in [None, *taken]
        ):
            columns[role] = [namesake]
    return columns


def parse_trials(
    cells: Cells,
    arms: pd.DataFrame | None,
    named: Mapping[str, Any] | None = None,
    missed: Any = None,
) -> ParsedTrials:
    """Parse the columns that `named` gives for each role, or else the role's namesake."""
    columns = _columns_by_role(cells, named or {})
    if cells.frame.empty:
        raise InputError(f"{cells.name} has no trials: it is empty below the header.")
    if len(cells.frame) > MAX_ROWS:
        raise InputError(f"{cells.name} has over {MAX_ROWS:,} trials. Use fewer at a time.")
    single = {role: group[0] if group else None for role, group in columns.items()}

    subject, labels = cells.labels(single["subject"])
    subjects = pd.Index(list(map(as_text, labels.to_numpy(object))), name="subject")
    block = combine([subject, *(block_codes(cells, name, subject) for name in columns["block"])])
    trial = cells.counts(single["trial"]) if columns["trial"] else None
    outcomes = [*columns["choice"], single["reward"]]
    numbering = Numbering(cells, single["subject"], columns["block"], single["trial"], outcomes)
    order = numbering.order(subject, block, trial)
    block_starts = run_starts(block[order])
    if (lengths := np.diff(block_starts)).max() > MAX_BLOCK:
        cells.fail(
            order[block_starts[lengths.argmax()]],
            f"the block that starts here has over {MAX_BLOCK:,} trials. Check subject and block.",
        )

    if arms is None:
        arms = arms_in(cells, columns["choice"], columns["offered"], as_list(missed))
    choice = chosen_arms(cells, columns["choice"], arms, as_list(missed))
    menu, menus, position = offered_arms(cells, columns["offered"], arms, choice)

    reward = cells.numbers(single["reward"], "for a choice without feedback")
    reward[choice == MISSED] = np.nan

    def flags(role: str, default: bool, **words: bool) -> NDArray[np.bool_]:
        if not columns[role]:
            return np.full(len(choice), default)
        return cells.flags(single[role], **words)

    return ParsedTrials(
        columns=columns,
        arms=arms,
        subjects=subjects,
        subject=subject,
        block=block,
        order=order,
        block_starts=block_starts,
        horizon=announced_horizons(cells, single["horizon"], order, block_starts),
        trial=trial,
        choice=choice,
        reward=reward,
        forced=flags("forced", False, forced=True, free=False),
        included=flags("scored", True),
        menu=menu,
        menus=menus,
        position=position,
    )
