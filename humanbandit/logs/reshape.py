"""Bring a log's rows and cells into the shape of trials."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from humanbandit.errors import InputError, counted, listing
from humanbandit.labels import LabelFinder, as_list, as_number, as_text
from humanbandit.logs.formats import Notes
from humanbandit.logs.names import USUAL, plain
from humanbandit.trials.cells import Cells, is_blank

Rows = NDArray[np.bool_]

_MISSED_TYPE = re.compile("miss|timeout|noresp|tooslow")


def blanks(cells: Cells, columns: list[Any]) -> Rows:
    """The rows in which all those columns are empty."""
    found = np.ones(len(cells.frame), dtype=bool)
    for column in columns:
        if pd.api.types.is_numeric_dtype(cells.frame[column]):
            found &= cells.frame[column].isna().to_numpy()
        else:
            codes, values = cells.distinct(column)
            found &= np.array([is_blank(value) for value in values], dtype=bool)[codes]
    return found


def without(cells: Cells, rows: Rows, why: str, notes: Notes) -> Cells:
    if not rows.any():
        return cells
    notes.append(f"Left out {counted(int(rows.sum()), 'row')} {why}: {cells.naming(rows)}.")
    return replace(cells, frame=cells.frame[~rows])


def matching(cells: Cells, where: Any) -> Rows:
    """The rows whose cells are among the values given for each column. '1..9' is a range."""
    if not isinstance(where, Mapping):
        raise InputError('where is a dict, such as {"trial_type": "bandit"}.')
    keep = np.ones(len(cells.frame), dtype=bool)
    for name, wanted in where.items():
        codes, values = cells.distinct(column := cells.require(name, "where"))
        numbers = np.array([as_number(value) for value in values], dtype=float)
        matches = np.zeros(len(values), dtype=bool)
        for item in map(as_text, as_list(wanted)):
            low, high = map(as_number, item.partition("..")[::2])
            if low is not None and high is not None:
                found = (low <= numbers) & (numbers <= high)
            else:
                find = LabelFinder([item.casefold()])
                found = np.array([find(as_text(value).casefold()) == 0 for value in values], bool)
            if not found.any():
                raise InputError(f"No row has {column} {item!r}. Choose from {listing(values)}.")
            matches |= found
        keep &= matches[codes]
    if not keep.any():
        raise InputError(f"No row of {cells.name} meets every condition of where. Loosen one.")
    return keep


def lengthened(cells: Cells, choice: list[Any], notes: Notes) -> Cells:
    """A wide table, with columns such as choice_1 and choice_2, as a row for each number."""
    frame = cells.frame
    stubs: dict[str, Any] = {}
    for name in frame:
        if match := re.fullmatch(r"(.*?[^\W\d_])[ _.-]?(\d+)", str(name)):
            stubs.setdefault(match[1], []).append((int(match[2]), name))
    wanted = {plain(choice[0])} if choice else USUAL["choice"]
    leader = next((x for stub, x in stubs.items() if plain(stub) in wanted and len(x) > 1), None)
    if (
        leader is None
        or any(plain(name) in wanted for name in frame)
        or frame.columns.has_duplicates
    ):
        return cells
    numbers = sorted(number for number, _ in leader)
    stubs = {
        k: [name for _, name in sorted(x)]
        for k, x in stubs.items()
        if sorted(n for n, _ in x) == numbers
    }
    if len(stubs) < 2:  # choice1 and choice2 alone are not trials
        return cells
    if taken := [name for name in ["trial", *stubs] if cells.find(name) is not None]:
        raise InputError(f"{cells.name} is wide, but also has a column {taken[0]}. Rename it.")
    rest = frame.drop(columns=[name for names in stubs.values() for name in names])
    long = rest.take(np.arange(len(rest)).repeat(len(numbers))).assign(
        trial=np.tile(numbers, len(rest)),
        **{k: frame[names].to_numpy(object).ravel() for k, names in stubs.items()},
    )
    notes.append(
        f"Read as a wide table, with {listing(stubs)} for each of {len(numbers):,} trials."
    )
    cells = replace(cells, frame=long.infer_objects())
    empty = blanks(cells, list(stubs)).reshape(len(rest), -1)
    past_the_end = np.logical_and.accumulate(empty[:, ::-1], axis=1)[:, ::-1].ravel()
    if past_the_end.any():
        notes.append(
            f"Left out {counted(int(past_the_end.sum()), 'empty trial')} at the ends of rows."
        )
    return replace(cells, frame=cells.frame[~past_the_end])


def not_trials(cells: Cells, roles: dict[str, list[Any]], filtered: bool) -> Rows:
    """Rows for instructions, fixations and loops' ends, as PsychoPy, jsPsych and BIDS have."""
    places, kind = roles["trial"] or roles["block"], cells.find("trial_type")
    if kind is None:
        unplaced = blanks(cells, places) & bool(places)
        if not roles["trial"]:
            unplaced |= _outside_loops(cells, roles["reward"])
        return (
            unplaced & blanks(cells, roles["reward"] + roles["choice"])
            if unplaced.any()
            else unplaced
        )
    unpaid, (codes, kinds) = blanks(cells, roles["reward"]), cells.distinct(kind)
    unplaced = blanks(cells, places) & unpaid & bool(places)
    # In jsPsych, a block's number is often on its fixations and feedback too.
    if filtered or roles["trial"] or (places and cells.find("trial_index") is None):
        return unplaced
    never_paid = (np.bincount(codes[~unpaid], minlength=len(kinds)) == 0)[codes]
    never_paid &= ~np.array([bool(_MISSED_TYPE.search(plain(x))) for x in kinds])[codes]
    cells.refuse(
        unpaid & ~never_paid & ~unplaced,
        lambda _: (
            "there is no reward, so this may be a missed trial or another screen. Name a trial "
            "column that only trials fill in, or pick their rows, as in "
            'where={"task": "choice"}.'
        ),
    )
    if len(roles["choice"]) == 1 and not unpaid.all():
        _check_screens(cells, roles["choice"][0], kind, never_paid & ~unplaced, ~unpaid)
    return never_paid | unplaced


def _check_screens(cells: Cells, choice: Any, kind: Any, screens: Rows, paid: Rows) -> None:
    """Refuse to leave out rows that seem to hold choices."""
    codes, chose = cells.distinct(choice)[0], ~blanks(cells, [choice])
    cells.refuse(
        screens & chose & (not (paid & chose).any()),
        lambda _: "choices and their rewards are in separate rows. Give each trial one row.",
    )
    cells.refuse(
        screens & chose & np.isin(codes, codes[paid]),
        lambda row: (
            f"{kind} {cells.cell(kind, row)} never has a reward, so this may be a choice without "
            "feedback or another screen. List the types that are trials, as in "
            f'where={{"{kind}": ["{cells.cell(kind, int(paid.argmax()))}"]}}.'
        ),
    )


def _outside_loops(cells: Cells, reward: list[Any]) -> Rows:
    """The rows outside a PsychoPy loop that holds every reward."""
    outside = np.zeros(len(cells.frame), dtype=bool)
    for name in cells.frame:
        if str(name).casefold().endswith(".thisn"):
            empty = blanks(cells, [cells.require(name, "trial")])
            if not empty.all() and blanks(cells, reward)[empty].all():
                outside |= empty
    return outside


def whole_ids(cells: Cells, column: Any) -> pd.Series | None:
    """IDs that were saved as 1.0, as 1; or None if there are none, or others such as 1.1."""
    codes, values = cells.distinct(column)
    dotted = [x.strip() for x in values if isinstance(x, str) and "." in x]
    if not dotted or not all(re.fullmatch(r"\d+\.0", text) for text in dotted):
        return None
    texts = [as_text(value).removesuffix(".0") for value in values]
    return pd.Series(pd.array(texts, dtype=str).take(codes), cells.frame.index)


def responses(cells: Cells, column: Any, keys: str | None, recode: Any) -> pd.Series | None:
    """The column with lists of keys unwrapped and keys recoded, if that changes anything."""
    if keys not in (None, "first", "last") or not isinstance(recode, Mapping | None):
        raise InputError(
            'keys is "first" or "last", and recode is a dict such as {"f": 1, "j": 2}.'
        )
    codes, values = cells.distinct(column)
    pressed = [_keys_in(value) for value in values]
    if not recode and all(found is None for found in pressed):
        return None
    cells.refuse(
        np.array([keys is None and len(set(found or ())) > 1 for found in pressed])[codes],
        lambda _: f'{column} has several keys. Say which counts: keys="first" or keys="last".',
    )
    for k, found in enumerate(pressed):
        if found is not None:
            values[k] = found[-1 if keys == "last" else 0] if found else ""
    find, arms = LabelFinder(recode or ()), list((recode or {}).values())
    values = [value if (key := find(value)) is None else arms[key] for value in values]
    return pd.Series(np.array(values, dtype=object)[codes], cells.frame.index)


def _keys_in(cell: Any) -> list[str] | None:
    if isinstance(cell, tuple):
        return list(map(as_text, cell))
    if isinstance(cell, str) and (match := re.fullmatch(r"\[(.*)]", cell.strip())):
        return [
            re.sub(r"""^u?['"]|['"]$""", "", x.strip()) for x in match[1].split(",") if x.strip()
        ]
    return None


def arms_on_sides(cells: Cells, column: Any, sides: Any, missed: Any) -> pd.Series:
    """The arm that each response picked, from the column that `sides` gives for that response."""
    codes, values = cells.distinct(column)
    find = LabelFinder(sides)
    absent = LabelFinder(as_list(missed))
    places = [find(value) for value in values]
    known = [
        k is not None or is_blank(x) or absent(x) is not None
        for k, x in zip(places, values, strict=True)
    ]
    cells.refuse(
        ~np.array(known)[codes],
        lambda row: (
            f"{column} is {cells.cell(column, row)!r}, not one of the sides {listing(sides)}. "
            "Add it to sides, or to missed if it marks a missed trial."
        ),
    )
    side = np.array([-1 if k is None else k for k in places])[codes]
    arms = np.full(len(codes), "", object)
    for k, name in enumerate(sides.values()):
        shown = cells.require(name, "sides")
        cells.refuse(
            blanks(cells, [shown]) & (side == k),
            lambda _: "the chosen side has no arm. Fill it in.",
        )
        arms[side == k] = cells.frame[shown].to_numpy(object)[side == k]
    return pd.Series(arms, cells.frame.index)


def net_reward(cells: Cells, gain: Any, loss: Any) -> tuple[pd.Series, str]:
    """Losses may be logged as negative numbers or as their sizes. Returns the sum in words too."""
    gains, losses = (cells.numbers(name, "for a choice without feedback") for name in (gain, loss))
    if (losses < 0).any():
        cells.refuse(
            losses > 0, lambda _: f"{loss} is positive here but negative elsewhere. Use one sign."
        )
    net = np.where(
        np.isnan(gains) & np.isnan(losses),
        np.nan,
        np.nan_to_num(gains) - np.abs(np.nan_to_num(losses)),
    )
    return pd.Series(net, cells.frame.index), f"{gain} {'−' if (losses > 0).any() else '+'} {loss}"
