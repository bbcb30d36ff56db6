"""Split a study's participants into batches.

A batch is simulated from one seed, whatever the method and the workers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from humanbandit.checks.pieces import seed_for
from humanbandit.checks.plans import Plan
from humanbandit.designs import check_size
from humanbandit.environments import Environment
from humanbandit.errors import InputError
from humanbandit.models.model import Model
from humanbandit.simulation import simulate

MAX_SUBJECTS = 1_000_000
BATCH_WORK = 1_200_000
_LARGEST_BATCH = 500


@dataclass(frozen=True)
class Batch:
    truth: pd.DataFrame
    design: dict[str, Any]  # for `simulate`
    seed: int

    def play(self, model: Model, environment: Environment) -> pd.DataFrame:
        return simulate(model, environment, self.truth, seed=self.seed, **self.design)


def check_subjects(count: int) -> None:
    if count > MAX_SUBJECTS:
        raise InputError(f"That is over {MAX_SUBJECTS:,} simulated participants. Ask for fewer.")


def batches_of(
    model: Model, truth: pd.DataFrame, plan: Plan, place: tuple[int, ...]
) -> list[Batch]:
    codes, subjects = pd.factorize(truth.index.get_level_values("subject"))
    sizes = {name: plan.sizes.get(name) for name in ("blocks", "trials")}
    if plan.table is None:
        check_size(1, **sizes)
    n_trials = len(truth) * np.prod([*sizes.values()]) if plan.table is None else len(plan.table)
    count = max(n_trials * model.task.work / BATCH_WORK, len(subjects) / _LARGEST_BATCH)
    count = min(int(np.ceil(count)), len(subjects))
    count += count > 1 and count % 2 and count < len(subjects)  # so that two cores end together
    designs = [sizes] * count
    if plan.table is not None:
        batch = subjects.get_indexer(plan.table["subject"]) * count // len(subjects)
        designs = [{"design": rows} for _, rows in plan.table.groupby(batch)]
    parts = truth.groupby(codes * count // len(subjects))
    return [Batch(rows, designs[k], seed_for(*place, k)) for k, rows in parts]
