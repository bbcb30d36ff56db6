"""Read a choice log into the trials table."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from humanbandit.arguments import whole_number
from humanbandit.errors import InputError, listing
from humanbandit.labels import as_list, as_text
from humanbandit.logs import names, reshape
from humanbandit.logs.formats import Notes
from humanbandit.logs.sources import Source, named_in_files, open_source
from humanbandit.task import arm_table
from humanbandit.trials.blocks import places_in_runs
from humanbandit.trials.cells import ROWS_IN_A_FILE, Cells, combine
from humanbandit.trials.describe import facts
from humanbandit.trials.parse import ROLES, ParsedTrials, parse_trials
from humanbandit.trials.settings import named_means
from humanbandit.trials.table import trials_table

Names = str | Sequence[str] | None

_CHOICE, _REWARD = "the chosen arm", "the net reward"  # derived columns, as errors name them

logger = logging.getLogger("humanbandit")


def read_trials(
    source: Source,
    *,
    subject: str | None = None,
    block: Names = None,
    trial: str | None = None,
    choice: Names = None,
    reward: Names = None,
    forced: str | int | None = None,
    scored: str | None = None,
    horizon: str | None = None,
    offered: Names = None,
    arms: Any = None,
    missed: Any = None,
    sides: Mapping[Any, str] | None = None,
    recode: Mapping[Any, Any] | None = None,
    keys: Literal["first", "last"] | None = None,
    means: Sequence[str] | Mapping[Any, str] | None = None,
    where: Mapping[str, Any] | None = None,
    table: str | None = None,
    subject_pattern: str | None = None,
) -> pd.DataFrame:
    """Read and check a choice log.

    Each argument from `subject` to `offered` names a column. Left out, it takes the column of its
    own name, or else the only one with a usual name for it. Rows that are not trials are left out,
    and the logger "humanbandit" says which.

    Parameters
    ----------
    source
        A file, folder, glob or list of files: CSV or TSV, perhaps compressed, Excel, Parquet, JSON
        or MATLAB. Or a DataFrame, which is left unchanged.
    subject
        The participant's ID, kept as text. Several files with no such column give their names.
    block
        One or more columns that together name a bandit problem, or [] for one block each.
    trial
        A number that orders a block's trials. Without it, they count in the order of the rows.
    choice
        The chosen arm's label, or a column for each of its coordinates. Empty on a missed trial.
    reward
        Empty where there was no feedback. Two columns are a gain and a loss.
    forced
        True where the choice was instructed: it is learned from, but not scored. Or a number, of
        forced trials at the start of every block.
    scored
        False where a free choice is to be learned from, but left out of the likelihood.
    horizon
        The block's announced number of trials. Without it, the block's length.
    offered
        The arms on offer: several columns with an arm in each, or one with lists such as '1;3'.
    arms
        The task's arms, to check the choices against. Needed for choices given as coordinates.
    missed
        The code, or codes, that `choice` holds on a missed trial. Its reward is then ignored.
    sides
        If `choice` names a side: the column with the arm on each, as in {0: "left", 1: "right"}.
    recode
        The arm for each key, as in {"f": 1, "j": 2}.
    keys
        Which key counts, where `choice` is a list of several.
    means
        A column with each arm's true mean, in the order of the arms or by arm.
    where
        Read only some rows, as in {"trial_type": "choice", "round": "1..9"}.
    table
        The sheet, MATLAB variable or JSON list that holds the trials, if a file has several.
    subject_pattern
        A regular expression whose first group finds the ID in each file's name.

    Returns
    -------
    DataFrame
        The trials in the log's order: `subject`, `block`, `trial`, `choice`, `reward` and `forced`,
        then any `scored`, `horizon` and `offered`, the log's own columns, and any `mean_<arm>`.
    """
    log = read_log(**locals())
    for note in log.notes:
        logger.warning("%s: %s", log.cells.name, note)
    return log.trials


@dataclass(frozen=True)
class Log:
    cells: Cells
    parsed: ParsedTrials
    trials: pd.DataFrame
    roles: dict[str, str]  # what each was taken from, in words
    used: list[Any]  # the columns behind them
    notes: Notes  # on what was left out, reshaped or passed over

    def facts(self) -> dict[str, str]:
        """What was read, and what each column was taken for, by label."""
        cells, files = self.cells, self.cells.files
        unused = (name or "(unnamed)" for name in cells.frame if name not in [*self.used, "file"])
        return {
            **(
                {"Files": f"{len(files):,} ({listing((x.name for x in files), 4)})"}
                if files
                else {}
            ),
            **facts(cells, self.parsed),
            "Columns": "; ".join(f"{role}: {text}" for role, text in self.roles.items()),
            "  not used": listing(unused, 30) or "none",
            "Notes": " ".join(self.notes) or "none",
        }


def read_log(source: Source, arms: Any = None, **options: Any) -> Log:
    """`options` are those of `read_trials`."""
    get = options.get
    notes: Notes = []
    given: dict[str, Any] = {role: get(role) for role in ROLES}
    n_forced = 0
    if not isinstance(given["forced"], str | None):
        n_forced, given["forced"] = whole_number(given["forced"] or 0, "forced", least=0), []
    if not isinstance(get("sides"), Mapping | None):
        raise InputError(
            'sides is a dict from responses to columns, such as {0: "left", 1: "right"}.'
        )

    cells, roles, words, is_wide = _opened(source, given, options, notes)
    decimal = [x for x in roles["block"] if cells.files and _has_fractions(cells.frame[x])]
    if decimal:  # read as numbers, the blocks 1.1 and 1.10 would be one
        cells, roles, words, is_wide = _opened(source, given, options, notes, as_text=decimal)
    if get("where"):
        cells = _filtered(cells, reshape.matching(cells, get("where")), roles, notes)
    rows = reshape.not_trials(cells, roles, filtered=bool(get("where")))
    cells = reshape.without(cells, rows, "with no place among the trials and no reward", notes)

    used = [column for group in roles.values() for column in group]
    words = {role: listing(group) for role, group in roles.items() if group} | words
    used += _derive(
        cells := replace(cells, frame=cells.frame.copy(deep=False)), roles, words, options
    )
    parsed = parse_trials(cells, None if arms is None else arm_table(arms), roles, get("missed"))
    if n_forced:
        parsed.forced[parsed.order] = places_in_runs(parsed.block_starts) < n_forced
        words["forced"] = f"the first {n_forced}"
    _check_passed_over(cells, parsed, given, used, notes)

    trials = trials_table(cells, parsed).drop(columns=[_CHOICE, _REWARD], errors="ignore")
    if get("sides") is None and len(roles["choice"]) == 1 and not roles["offered"]:
        names.check_sides(cells, trials["choice"])
    if (means := get("means")) is not None:
        columns = named_means(cells, means, parsed.arms.index.tolist())
        trials = trials.assign(**{k: cells.numbers(name) for k, name in columns.items()})
        used, words["means"] = [*used, *columns.values()], listing(columns.values())
    if cells.files or is_wide:
        trials = trials.reset_index(drop=True)
    return Log(cells, parsed, trials, words, [*used, _CHOICE, _REWARD], list(dict.fromkeys(notes)))


def _opened(
    source: Source, given: dict[str, Any], options: Any, notes: Notes, as_text: Sequence[Any] = ()
) -> tuple[Cells, dict[str, list[Any]], dict[str, str], bool]:
    """The cells, the columns in each role, words for any that files gave, and if it was wide."""
    cells, headers = open_source(source, _label_test(given, as_text), options.get("table"), notes)
    cells, words = _with_file_names(cells, given, options.get("subject_pattern"))
    long = reshape.lengthened(cells, as_list(given["choice"]), notes)
    roles = _roles(long, given)
    _check_files(long, headers, roles)
    if given["reward"] is None and names.plain(roles["reward"][0]) == "feedback":
        notes.append("Took feedback as the reward. If it is only a flag, name the reward's column.")
    return long, roles, words, long is not cells


def _has_fractions(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and bool((column % 1 > 0).any())


def _label_test(given: dict[str, Any], others: Sequence[Any]) -> Any:
    """IDs and arms stay as they are written, so that 007 is not 7."""
    wanted = set(map(names.plain, others))
    for role in ("subject", "choice", "offered"):
        named = as_list(given[role])
        if role != "choice" or len(named) < 2:  # coordinates are numbers
            wanted |= set(map(names.plain, named)) or names.USUAL.get(role, {role})
    return lambda name: names.plain(name) in wanted


def _with_file_names(
    cells: Cells, given: dict[str, Any], pattern: str | None
) -> tuple[Cells, dict[str, str]]:
    if pattern is not None and (not cells.files or given["subject"] is not None):
        raise InputError(
            "subject_pattern takes the ID from files' names. Give files, and no subject."
        )
    if not cells.files:
        return cells, {}
    taken = [column for role in ROLES for column in as_list(given[role])]
    needed = pattern is not None
    if given["subject"] is None and not needed:
        needed = names.usual_column(cells, "subject", taken) is None
    found = named_in_files(cells, pattern, needed)
    columns = {k: x for k, x in found.items() if k != "subject" and cells.find(k) is None}
    if needed and "subject" not in found:
        cells.check_header(*names.USUAL["subject"])
        raise InputError(
            f"{cells.name} has no column of participants' IDs among {listing(cells.frame, 30)}. "
            "Name it as subject, or take the ID from the file's name with subject_pattern."
        )
    if needed:
        columns["subject"] = found["subject"]
    if len(cells.files) > 1 and cells.find("file") is None:
        columns["file"] = list(map(cells.file_name, range(len(cells.files))))
    frame = cells.frame
    if "subject" in columns and (old := cells.find("subject")) is not None:
        frame = frame.rename(columns={old: "source_subject"})
    if columns:
        file = frame.index // ROWS_IN_A_FILE
        frame = frame.assign(**{k: pd.array(x, dtype=str).take(file) for k, x in columns.items()})
    words = {"subject": "the file's name"} if needed else {}
    return replace(cells, frame=frame), words


def _roles(cells: Cells, given: dict[str, Any]) -> dict[str, list[Any]]:
    roles = {k: [cells.require(name, k) for name in as_list(x)] for k, x in given.items()}
    taken = [column for group in roles.values() for column in group]
    pair = [cells.find(name) for name in ("gain", "loss")]
    for role in (role for role in ROLES if given[role] is None):
        cells.refuse_in_index(role)
        if (column := names.usual_column(cells, role, taken)) is not None:
            roles[role] = [column]
        elif role == "reward" and None not in pair:
            roles[role] = pair
    for role in ("subject", "choice", "reward"):
        if not roles[role] and cells.find(role) is None:
            # No near name is suggested: that of choice is often choice_onset, or the like.
            cells.check_header(role)
            raise InputError(
                f"{cells.name} has no column with a usual name for the {role}. Its columns are "
                f"{listing(cells.frame.columns, 150)}. Name the right one as {role}."
            )
        roles[role] = roles[role] or [cells.require(role, role)]
    return roles


def _check_files(cells: Cells, headers: list[list[str]], roles: dict[str, list[Any]]) -> None:
    """A file without one of these columns would otherwise read as empty cells."""
    needed = {column for group in roles.values() for column in group} & {
        x for h in headers for x in h
    }
    for k, header in enumerate(headers if len(headers) > 1 else []):
        if lacking := sorted(needed.difference(header)):
            raise InputError(
                f"{cells.file_name(k)} has no column {lacking[0]}, unlike other files. Add it, or "
                "choose the logs with a pattern such as data/*.csv."
            )


def _filtered(cells: Cells, keep: Any, roles: dict[str, list[Any]], notes: Notes) -> Cells:
    if keep.all():
        return cells
    notes.append(f"where keeps {keep.sum():,} of {len(keep):,} rows.")
    trials = keep | ~reshape.blanks(cells, roles["reward"])
    blocks = combine(
        [cells.distinct(name)[0][trials] for name in roles["subject"] + roles["block"]]
    )
    if (np.diff(keep[trials]) & (np.diff(blocks) == 0)).any():
        notes.append(
            "It drops rows from within blocks. If they are trials, that changes the beliefs and t: "
            "to leave them out of the likelihood alone, use scored (--scored)."
        )
    return replace(cells, frame=cells.frame[keep])


def _derive(
    cells: Cells, roles: dict[str, list[Any]], words: dict[str, str], options: Any
) -> list[Any]:
    """Add columns for a choice or reward that the log gives indirectly, and point `roles` there."""
    frame, sides = cells.frame, options.get("sides")
    if (ids := reshape.whole_ids(cells, roles["subject"][0])) is not None:
        frame[roles["subject"][0]] = ids
    if len(roles["reward"]) == 2:
        frame[_REWARD], words["reward"] = reshape.net_reward(cells, *roles["reward"])
        if cells.find("gain") is None and cells.find("loss") is None:  # some models need both
            frame["gain"], frame["loss"] = (frame[column] for column in roles["reward"])
        roles["reward"] = [_REWARD]
    if len(roles["choice"]) > 1:
        if sides or options.get("recode"):
            raise InputError("sides and recode need one choice column, not coordinates.")
        return []
    keys = reshape.responses(cells, roles["choice"][0], options.get("keys"), options.get("recode"))
    if keys is not None:
        frame[_CHOICE], roles["choice"] = keys, [_CHOICE]
    if not sides:
        return []
    frame[_CHOICE] = reshape.arms_on_sides(cells, roles["choice"][0], sides, options.get("missed"))
    shown = list(dict.fromkeys(cells.require(name, "sides") for name in sides.values()))
    words["choice"] = f"the arm on the side that {words['choice']} names"
    roles["choice"], roles["offered"] = [_CHOICE], roles["offered"] or shown
    words.setdefault("offered", listing(shown))
    return shown


def _check_passed_over(
    cells: Cells, parsed: ParsedTrials, given: dict[str, Any], used: list[Any], notes: Notes
) -> None:
    """A likely block or forced flag is an error, unless the caller has chosen."""
    blocks, (subject,) = parsed.columns["block"], parsed.columns["subject"]
    is_guess = given["subject"] is None and names.plain(subject) == "id"
    if is_guess and len(parsed.subjects) == len(parsed.subject) > 1:
        raise InputError(
            f"{subject} differs in every row of {cells.name}, so it may just number them. "
            "Name the column of participants' IDs as subject."
        )
    if given["reward"] is None and cells.find("gain") is None:
        notes += [
            f'{name} was not taken off the reward. To do so, pass reward=["{gain}", "{name}"].'
            for gain in parsed.columns["reward"]
            for name in cells.frame
            if names.plain(name) in names.LOSSES and name not in used
        ]
    for name in names.maybe_blocks(cells, used, parsed.block, files=len(cells.files) > 1):
        if given["block"] is not None:
            notes.append(f"{name} changes within blocks, and beliefs do not reset when it does.")
            continue
        both, same = (
            listing(f'"{as_text(x)}"' for x in found) for found in ([name, *blocks], blocks)
        )
        raise InputError(
            f"{name} changes within a block of {cells.name}. If each {name} is a new bandit, pass "
            f"block=[{both}]. If beliefs carry on, pass block=[{same}]."
        )
    for name in names.maybe_forced(cells, used):
        if given["forced"] is None and not parsed.columns["forced"]:
            raise InputError(
                f'{name} looks like a flag for forced trials in {cells.name}. Pass forced="{name}" '
                "if it is true on those, or forced=0 if no trial is forced."
            )
        notes.append(f"{name} was not taken as the flag for forced trials.")
