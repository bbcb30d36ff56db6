"""Say in words what was read from a log."""

from collections import defaultdict

import numpy as np

from humanbandit.errors import counted, listing
from humanbandit.labels import as_text, plain_spelling
from humanbandit.trials.cells import Cells, Codes
from humanbandit.trials.choices import MISSED
from humanbandit.trials.parse import ParsedTrials


def facts(cells: Cells, parsed: ParsedTrials, rows: bool = True) -> dict[str, str]:
    """`rows` says whether these cells are the log itself, whose rows can be named."""
    chose, firsts = parsed.choice != MISSED, parsed.order[parsed.block_starts[:-1]]
    rewards = parsed.reward[chose & ~np.isnan(parsed.reward)]
    labels = parsed.arms.index
    unchosen = labels[np.bincount(parsed.choice[chose], minlength=len(labels)) == 0]
    lines = {
        "Participants": f"{len(parsed.subjects):,} ({listing(parsed.subjects, 6)})",
        "Blocks": f"{len(firsts):,} ({_range(np.bincount(parsed.subject[firsts]))} each)",
        "Trials": f"{len(chose):,} ({_range(np.diff(parsed.block_starts))} a block)",
        "  scored": f"{parsed.scored.sum():,}",
        "  missed": f"{(~chose).sum():,}",
        "  forced": f"{(chose & parsed.forced).sum():,}",
        "  excluded": f"{(chose & ~parsed.forced & ~parsed.included).sum():,}",
        "  no feedback": f"{chose.sum() - len(rewards):,}",
        "Arms": f"{len(labels):,} ({listing(labels, 8)})",
        "  never chosen": listing(unchosen) or "none",
        "Rewards": f"{rewards.min():g} to {rewards.max():g}" if len(rewards) else "none",
        "Gaps": _gaps(cells, parsed) or ("unknown" if parsed.trial is None else "none"),
        "Look-alikes": listing(_look_alikes(cells, parsed), 6) or "none among IDs and blocks",
    }
    if not rows:
        lines["Gaps"] = lines["Gaps"].partition(", just before")[0]
    return lines


def doubts(cells: Cells, parsed: ParsedTrials) -> list[str]:
    """A sentence for each thing that may be a slip in the log."""
    found = [f"Kept apart: {text}." for text in _look_alikes(cells, parsed)[:6]]
    gaps = _gaps(cells, parsed)
    return [*found, f"Found {gaps}. A deleted row changes the beliefs and t."] if gaps else found


def _range(counts: Codes) -> str:
    low, high = counts.min(), counts.max()
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _look_alikes(cells: Cells, parsed: ParsedTrials) -> list[str]:
    """Labels that are kept apart, but differ only as a slip of typing would."""
    spellings = defaultdict(list)
    for column in [*parsed.columns["subject"], *parsed.columns["block"]]:
        for text in map(as_text, cells.labels(column)[1]):
            spellings[column, plain_spelling(text)].append(repr(text))
    return [f"{key[0]} {' and '.join(texts)}" for key, texts in spellings.items() if len(texts) > 1]


def _gaps(cells: Cells, parsed: ParsedTrials) -> str:
    """Where trial numbers jump. A deleted row changes the beliefs and t."""
    if parsed.trial is None:
        return ""
    numbers, starts = parsed.trial[parsed.order], parsed.block_starts[:-1]
    before = np.r_[np.nan, numbers[:-1]]
    # A block starts from the log's lowest number, unless it carries on from the block before.
    carries_on = numbers[starts] == before[starts] + 1
    before[starts] = np.where(carries_on, before[starts], numbers.min() - 1)
    rows = np.sort(parsed.order[numbers - before > 1])
    if not rows.size:
        return ""
    places = cells.naming(np.isin(np.arange(len(numbers)), rows))
    return f"{counted(len(rows), 'jump')} in the trial numbers, just before {places}"
