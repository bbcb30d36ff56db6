"""One participant's profile likelihood on a grid."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from humanbandit.errors import InputError, listing
from humanbandit.fitting.ascent import ascend
from humanbandit.fitting.objective import Objective
from humanbandit.fitting.priors import Priors
from humanbandit.fitting.search import climb, default_starts, draw_candidates
from humanbandit.fitting.space import Space
from humanbandit.models.model import Model
from humanbandit.trials.pack import pack_trials

_POINTS = {1: 61, 2: 25}  # along each axis
_MARGIN = 0.4  # of the interval's width, on each side


@np.errstate(all="ignore")
def profile_table(
    model: Model, trials: pd.DataFrame, summary: pd.DataFrame, names: Sequence[str]
) -> pd.DataFrame:
    """`summary` has the unit's row for each parameter. The grid overshoots its intervals."""
    known = model.parameter_names
    if len(set(names)) != len(names) or len(names) not in _POINTS or not set(names) <= set(known):
        raise InputError(f"Name one or two of the free parameters: {listing(known)}.")
    packed, unit = pack_trials(trials, model.task), np.zeros(1, dtype=np.int64)
    space = Space.of(model, packed.reward_range)
    objective, box = Objective(model.kernel(packed.arrays), Priors(None, space)), space.box(unit)
    given = summary.reindex(columns=["estimate", "lower", "upper"]).to_numpy().T[:, None]
    estimate, *ends = np.clip(space.coordinates(unit, given), *box)
    low, high = np.where(np.isnan(ends), estimate + np.array([[[-1]], [[1]]]), ends)
    margin = _MARGIN * (high - low) + 1e-3
    low, high = np.clip([low - margin, high + margin], *box)[:, 0]

    columns = [known.index(name) for name in names]
    lines = np.linspace(low[columns], high[columns], _POINTS[len(names)]).T
    grid = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(names))
    hills = climb(objective, unit, draw_candidates(default_starts(len(known)), len(known), 0))
    starts = np.r_[estimate, hills.u[np.argsort(-hills.height)[::3]]]
    u, pinned = starts.repeat(len(grid), axis=0), np.isin(range(len(known)), columns)
    u[:, columns] = np.tile(grid, (len(starts), 1))
    units, limits = unit.repeat(len(u)), np.where(pinned, u, box)
    heights = ascend(objective, objective(units, u), limits, 1e-4).height.reshape(len(starts), -1)
    table = pd.DataFrame(space.natural(units, u)[: len(grid), columns], columns=list(names))
    return table.assign(log_likelihood=heights.max(axis=0))
