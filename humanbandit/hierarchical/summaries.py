"""Summaries of draws: medians, intervals, R-hat and effective sizes."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri
from scipy.stats import rankdata

from humanbandit.engine.loop import Floats
from humanbandit.hierarchical.posterior import GROUP

_BATCH_NUMBERS = 1_000_000


def r_hat(draws: Floats) -> Floats:
    """The rank-normalised split R-hat (Vehtari et al. 2021) of chain × draw × ….

    ArviZ gives the same numbers one at a time, which takes longer than sampling a large group.
    """
    chains, n, *shape = draws.shape
    found, half = np.full(int(np.prod(shape)), np.nan), n // 2
    flat, step = draws.reshape(chains, n, -1), max(1, _BATCH_NUMBERS // (chains * n))
    for start in range(0, len(found) if chains > 1 and half > 1 else 0, step):
        part = np.moveaxis(flat[..., start : start + step], -1, 0)
        split = np.concatenate([part[..., :half], part[..., -half:]], axis=1).reshape(len(part), -1)
        both = np.stack([split, np.abs(split - np.median(split, axis=1, keepdims=True))])
        scores = ndtri((rankdata(both, axis=-1) - 3 / 8) / (split.shape[1] + 1 / 4))
        scores = scores.reshape(2, len(part), -1, half)
        ratio = scores.mean(axis=3).var(axis=2, ddof=1) / scores.var(axis=3, ddof=1).mean(axis=2)
        found[start : start + step] = np.sqrt(ratio.max(axis=0) + (half - 1) / half)
    return found.reshape(shape)


def describe_draws(draws: Floats, level: float) -> dict[str, Floats]:
    """Columns that summarise chain × draw × quantity. `estimate` is the median."""
    shares, columns = [0.5, (1 - level) / 2, (1 + level) / 2], ("estimate", "lower", "upper")
    step = max(1, _BATCH_NUMBERS // (draws.shape[0] * draws.shape[1]))
    parts = []
    for start in range(0, draws.shape[-1], step):
        part = np.sort(np.concatenate(draws[..., start : start + step]).T.copy())
        parts.append([*np.quantile(part, shares, axis=1), part.mean(axis=1), part.std(axis=1)])
    return dict(zip((*columns, "mean", "sd"), np.concatenate(parts, axis=1), strict=True))


def group_table(group: xr.Dataset, shared: list[str], level: float, exact: bool) -> pd.DataFrame:
    """A row for each number of the group's, with diagnostics if the draws are Markov chains."""
    parts = []
    for variable, draws in group.data_vars.items():
        along = GROUP[str(variable)]
        draws = draws.drop_sel({along: shared}) if variable == "group_sd" else draws
        columns = {"variable": variable, "name": draws[along].to_numpy()}
        columns |= describe_draws(draws.to_numpy(), level)
        if exact:
            from arviz_stats.base import array_stats

            ess = array_stats.ess(draws.to_numpy(), chain_axis=0, draw_axis=1)
            columns |= {"r_hat": r_hat(draws.to_numpy()), "ess_bulk": ess}
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
