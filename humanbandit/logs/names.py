"""Recognise columns by their usual names. Where a guess could be wrong, ask."""

import re
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.errors import InputError, listing
from humanbandit.labels import as_number, as_text
from humanbandit.trials.cells import Cells, Codes, combine

# In plain form, with no case or punctuation. A role's own name always wins over these.
_NUMBERED = ("", "id", "n", "no", "nr", "num", "number", "index")
USUAL = {
    "subject": {
        a + b for a in ("subject", "subj", "sub", "participant", "ppt", "user") for b in _NUMBERED
    }
    | {"id", "pid"},
    "block": {a + b for a in ("block", "round", "game", "episode", "problem") for b in _NUMBERED},
    "trial": {"trial" + ending for ending in _NUMBERED}
    - {"trialindex"},  # jsPsych's counts screens
    "choice": {"choice", "response", "action", "arm", "chosenarm", "key"},
    "reward": {"reward", "outcome", "feedback", "payoff", "points"},
    "forced": {"forced", "forcedchoice", "forcedtrial", "isforced", "instructed"},
}
LOSSES = ("loss", "losses", "punishment", "penalty")
_MAYBE_BLOCK = re.compile(
    r"(block|round|game|episode|problem|run|session|sess|visit|day|task)s?"
    r"(thisn|id|n|no|nr|num|number|index|idx|count)?|element"
    r"|(i|n|cur|curr|current|this)?(block|blk|round|game|run|session)s?(loop)?"
    r"(this(rep|trial)?n|nb|name|label|type|list|counter)?"
)
_MAYBE_FORCED = re.compile(r".*(forced|instructed).*|(is)?free(choice|trial)?")
_TYPES = ("trialtype", "choicetype", "type")
_ARM = "(arm|bandit|option|stim|stimulus)"
_SIDE = re.compile(f"{_ARM}(left|right)|(left|right){_ARM}")


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def usual_column(cells: Cells, role: str, taken: list[Any]) -> Any:
    """The one column that plainly has this role, or None."""
    if (namesake := cells.find(role)) is not None:
        return None if namesake in taken else namesake
    frame = cells.frame
    found = [name for name in frame if plain(name) in USUAL.get(role, ()) and name not in taken]
    if role == "block":  # in jsPsych, task names the kind of screen
        found += [
            x for x in frame if plain(x) == "task" and pd.api.types.is_numeric_dtype(frame[x])
        ]
    if len(found) > 1:
        both = f', or block=["{found[0]}", "{found[1]}"] for both' if role == "block" else ""
        raise InputError(
            f"Any of {listing(found)} could be the {role} in {cells.name}. "
            f'Name the right one, as in {role}="{found[0]}"{both}.'
        )
    return found[0] if found else None


def maybe_blocks(cells: Cells, used: list[Any], blocks: Codes, files: bool) -> list[Any]:
    """Unused columns with a block's kind of name, which change within a block."""
    return [
        name
        for name in cells.frame.columns.unique()
        if name not in used
        and (_MAYBE_BLOCK.fullmatch(plain(name)) or (files and name == "file"))
        and combine([blocks, cells.distinct(cells.require(name, "block"))[0]]).max() > blocks.max()
    ]


def maybe_forced(cells: Cells, used: list[Any]) -> list[Any]:
    """Unused columns with a flag's kind of name, or with 'forced' as a type of trial."""

    def has_forced(name: Any) -> bool:
        return "forced" in map(plain, cells.distinct(cells.require(name, "forced"))[1])

    return [
        x
        for x in cells.frame
        if x not in used
        and (_MAYBE_FORCED.fullmatch(plain(x)) or (plain(x) in _TYPES and has_forced(x)))
    ]


def check_sides(cells: Cells, chosen: pd.Series) -> None:
    """Refuse responses that are not the arms which the log shows on each side."""
    pair = [name for name in cells.frame if _SIDE.fullmatch(plain(name))]
    if len(pair) != 2:
        return

    def texts(column: pd.Series) -> Any:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        return np.array([as_text(x if as_number(x) is None else as_number(x)) for x in values])[
            codes
        ]

    on_a_side = np.logical_or(*(texts(cells.frame[name]) == texts(chosen) for name in pair))
    if not (on_a_side | chosen.isna()).all():
        responses = [*sorted(set(texts(chosen.dropna()).tolist())), "left", "right"]
        pair.sort(key=lambda name: "right" in plain(name))
        raise InputError(
            f"The choices in {cells.name} are not the arms in {pair[0]} and {pair[1]}. "
            f"If they name a side, say which, as in sides={{{responses[0]!r}: {pair[0]!r}, "
            f"{responses[1]!r}: "
            f"{pair[1]!r}}}. If those columns are not arms, pass sides={{}}."
        )
