"""Deal a bandit's set landscapes to blocks: as a design names them, or else at random."""

from typing import Any

import numpy as np
import pandas as pd

from humanbandit.errors import InputError, listing
from humanbandit.labels import as_text
from humanbandit.trials.cells import Codes
from humanbandit.trials.pack import TrialArrays


def naming_columns(names: pd.Index, named: Any) -> list[Any]:
    """The design's columns that name landscapes: those of the bandit's index, or `landscape`."""
    if named is None or len(names) < 2:
        return []
    options = [list(names.names)] + [["landscape"]] * (names.nlevels == 1)
    if (columns := next((x for x in options if set(x) <= set(named)), [])) and names.has_duplicates:
        raise InputError("Two of the bandit's landscapes have the same name. Give each its own.")
    return columns


def deal_landscapes(
    names: pd.Index, trials: TrialArrays, rng: np.random.Generator, named: Any
) -> tuple[Codes, Any]:
    """Each row's landscape, and each block's name for it. None repeats until all are seen."""
    counts, columns = np.diff(trials.unit_blocks), naming_columns(names, named)
    if columns:
        dealt = _as_texts(names.to_flat_index() if len(columns) == 1 else names).get_indexer(
            _as_texts(named.set_index(columns).index)
        )
        if (dealt < 0).any():
            raise InputError(
                f"The design names the landscape {listing(named[columns].iloc[dealt.argmin()])}, "
                f"but the bandit has {listing(names)}. "
                f"Drop its {columns[-1]} column to deal at random."
            )
        return dealt.repeat(np.diff(trials.block_rows)), None
    if len(names) > 50 * counts.max():  # shuffling whole decks would cost more than the play
        dealt = np.concatenate([rng.choice(len(names), n, replace=False) for n in counts])
    else:
        n_decks = -(-counts // len(names))
        decks = rng.permuted(np.tile(np.arange(len(names)), (n_decks.sum(), 1)), axis=1)
        skipped = len(names) * (n_decks.cumsum() - n_decks) - trials.unit_blocks[:-1]
        dealt = decks.ravel()[np.arange(counts.sum()) + skipped.repeat(counts)]
    return dealt.repeat(np.diff(trials.block_rows)), names.to_flat_index().array.take(dealt)


def _as_texts(index: pd.Index) -> pd.Index:
    levels = (index.get_level_values(k).tolist() for k in range(index.nlevels))
    return pd.Index(["\0".join(map(as_text, key)) for key in zip(*levels, strict=True)])
