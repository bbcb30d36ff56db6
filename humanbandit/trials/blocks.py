"""Put trials in order within their blocks, and refuse numbering that starts again."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from humanbandit.labels import as_text, plain_spelling
from humanbandit.trials.cells import Cells, Codes, combine, first_rows, ranked


def run_starts(codes: Codes) -> Codes:
    """Where each run of equal codes starts, and then where the last one ends."""
    return np.flatnonzero(np.r_[True, codes[1:] != codes[:-1], True])


def places_in_runs(starts: Codes) -> Codes:
    """Each row's position in its run, from 0, given `run_starts`."""
    return np.arange(starts[-1]) - starts[:-1].repeat(np.diff(starts))


def block_codes(cells: Cells, column: Any, subjects: Codes) -> Codes:
    """Codes for a column of block labels. A slip of typing in one would split its block."""
    codes, labels = cells.labels(column)
    plain, spellings = pd.factorize(labels.map(plain_spelling))
    if len(spellings) < len(labels):
        groups = combine([subjects, plain[codes]])
        usual = codes[first_rows(groups)][groups]
        cells.refuse(
            codes != usual,
            lambda row: (
                f"{column} is {labels[codes[row]]!r} here, but {labels[usual[row]]!r} earlier for "
                "this participant. Spell them alike, or name them clearly apart."
            ),
        )
    return codes


@dataclass(frozen=True)
class Numbering:
    """The columns that say where each trial belongs."""

    cells: Cells
    subject: Any
    block: list[Any]
    trial: Any
    outcomes: list[Any]  # columns that can never tell blocks apart

    def order(self, subjects: Codes, blocks: Codes, numbers: NDArray[Any] | None) -> Codes:
        """The rows sorted by block, then by trial number or else as they stand."""
        if numbers is None:
            self._check_unbroken(np.argsort(subjects, kind="stable"), blocks)
            return np.argsort(blocks, kind="stable")
        is_small = numbers.dtype.kind == "i" and 0 <= numbers.min() <= numbers.max() < len(numbers)
        ranks: Any = numbers if is_small else ranked(numbers)
        n_ranks = ranks.max() + 1
        slots, order = blocks * n_ranks, np.arange(len(ranks))
        slots += ranks
        if not (slots[1:] > slots[:-1]).all():
            order = np.argsort(slots, kind="stable")
            if (repeats := np.flatnonzero(np.diff(slots[order]) == 0)).size:
                earliest = repeats[order[repeats + 1].argmin()]
                self._refuse_repeat(order[earliest], order[earliest + 1], blocks, slots)
        # Trial numbers that never repeat within a participant also put the blocks in order.
        restarting = np.bincount(subjects) > n_ranks
        if self.block and not restarting.all():
            moments = subjects * n_ranks + ranks
            timeline = np.argsort(moments, kind="stable")
            restarting[subjects[timeline[1:][np.diff(moments[timeline]) == 0]]] = True
            self._check_unbroken(timeline[~restarting[subjects[timeline]]], blocks)
        return order

    def _where(self, row: int) -> str:
        columns = [self.subject, *self.block]
        return ", ".join(f"{column} {self.cells.cell(column, row)}" for column in columns)

    def _refuse_repeat(self, first: int, again: int, blocks: Codes, slots: Codes) -> NoReturn:
        remedy = "If the row is a copy, delete it. If the numbers start again, "
        remedy += "add a column that tells the runs apart to block."
        if (column := self._separating_column(blocks, slots)) is not None:
            remedy = f"The numbers start again with each {column}, so pass {self._with(column)}."
        self.cells.fail(
            again,
            f"{self.trial} {self.cells.cell(self.trial, again)} of {self._where(again)} is "
            f"repeated from {self.cells.row_name(first)}. {remedy}",
        )

    def _check_unbroken(self, timeline: Codes, blocks: Codes) -> None:
        if not timeline.size:
            return
        starts = run_starts(blocks[timeline])[:-1]
        returns = pd.Index(blocks[timeline[starts]]).duplicated()
        if not returns.any():
            return
        runs = np.searchsorted(starts, np.arange(len(timeline)), side="right")
        row = timeline[starts[returns.argmax()]]
        remedy = "Add a column that tells the runs apart to block."
        if (column := self._column_between(timeline, blocks[timeline], runs)) is not None:
            remedy = f"To keep each {column} apart, pass {self._with(column)}."
        self.cells.fail(
            row,
            f"{self._where(row)} starts again after other blocks. {remedy} If blocks really are "
            "interleaved, give a trial column that counts from the start of each block.",
        )

    def _with(self, column: Any) -> str:
        names = [f'"{as_text(name)}"' for name in (column, *self.block)]
        return f"block=[{', '.join(names)}]" if self.block else f"block={names[0]}"

    def _candidates(self) -> list[tuple[Any, Codes]]:
        """The unused columns as codes, coarsest first."""
        frame = self.cells.frame
        used = [self.subject, *self.block, self.trial, *self.outcomes]
        unused = [c for c in frame.columns[~frame.columns.duplicated(False)] if c not in used]
        coded = [(column, pd.factorize(frame[column].astype(str))[0] + 1) for column in unused]
        return sorted(coded, key=lambda pair: pair[1].max())

    def _separating_column(self, blocks: Codes, slots: Codes) -> Any:
        """A column that leaves no trial repeated, without cutting blocks into scraps."""
        fewest_blocks, best = len(blocks) // 2 + 1, None
        for column, codes in self._candidates():
            n_blocks = int(combine([blocks, codes]).max()) + 1
            if n_blocks < fewest_blocks and combine([slots, codes]).max() + 1 == len(slots):
                fewest_blocks, best = n_blocks, column
        return best

    def _column_between(self, timeline: Codes, blocks: Codes, runs: Codes) -> Any:
        """A column that is constant within each run of a block, and differs between its runs."""
        for column, codes in self._candidates():
            counts = {combine([part, codes[timeline]]).max() + 1 for part in (blocks, runs)}
            if counts == {runs.max()}:
                return column
        return None


def announced_horizons(cells: Cells, column: Any, order: Codes, starts: Codes) -> Any:
    """Each block's horizon: the one in `column`, or else the block's length."""
    lengths = np.diff(starts)
    if column is None:
        return lengths.astype(float)
    given = cells.numbers(column, "to use the block's length")[order]
    lowest, highest = (pick.reduceat(given, starts[:-1]) for pick in (np.fmin, np.fmax))
    if (varies := lowest < highest).any():
        block = varies.argmax()
        cells.fail(
            order[starts[block]],
            f"{column} is both {lowest[block]:g} and {highest[block]:g} in the block that starts "
            "here. Give the block's announced number of trials in all of its rows.",
        )
    if (short := lowest < lengths).any():
        block = short.argmax()
        cells.fail(
            order[starts[block]],
            f"{column} is {lowest[block]:g}, but the block that starts here has {lengths[block]} "
            "trials. A horizon counts them all, forced ones too: correct or rename the column.",
        )
    return np.where(np.isnan(lowest), lengths, lowest)
