"""Tell whether two results are about the same trials."""

import numpy as np
import pandas as pd

from humanbandit.labels import as_text
from humanbandit.task import Task
from humanbandit.trials.pack import pack_trials
from humanbandit.trials.table import standardised


def fingerprints(trials: pd.DataFrame, task: Task) -> pd.Series:
    """A number for each participant, from their choices, rewards and what is scored."""
    table = standardised(trials, task)
    packed = pack_trials(table, task)
    rows = {"scored": packed.unpack(packed.arrays.scored), "reward": table["reward"].to_numpy()}
    rows["position"] = packed.unpack(packed.arrays.position_in_block)
    for name in ("block", "choice"):  # as text, so that 1 and 1.0 agree
        codes, labels = pd.factorize(table[name], use_na_sentinel=False)
        rows[name] = pd.util.hash_array(np.array([as_text(x) for x in labels], dtype=object))[codes]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(rows), index=False).to_numpy()[packed.order]
    return pd.Series(np.add.reduceat(hashes, packed.arrays.unit_rows[:-1]), packed.units)
