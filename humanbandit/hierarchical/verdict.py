"""Judge whether a fit converged, and say so in plain words. NaN never passes."""

from typing import NamedTuple

import pandas as pd

from humanbandit.engine.loop import Floats
from humanbandit.errors import counted, listing
from humanbandit.hierarchical import summaries
from humanbandit.hierarchical.hierarchy import Hierarchy
from humanbandit.hierarchical.laplace import Draws
from humanbandit.hierarchical.posterior import group_draws
from humanbandit.hierarchical.sampler import Samples
from humanbandit.labels import naming

MAX_GROUP_R_HAT = 1.01
MIN_GROUP_ESS = 400
MAX_PARTICIPANT_R_HAT = 1.05


class Verdict(NamedTuple):
    converged: bool
    sentences: list[str]
    group: pd.DataFrame
    r_hat: Floats | None  # unit × parameter


class Judge:
    def __init__(self, hierarchy: Hierarchy, level: float) -> None:
        self._hierarchy, self._level = hierarchy, level
        self._passed: Verdict | None = None

    def is_enough(self, draws: Draws) -> bool:
        group = self._group(draws, exact=True)
        if not _group_problems(group):
            verdict = self._judged(draws, group)
            self._passed = verdict if verdict.converged else None
        return self._passed is not None

    def of_chains(self, samples: Samples) -> Verdict:
        draws = samples.draws
        verdict = self._passed or self._judged(draws, self._group(draws, exact=True))
        if not samples.interrupted:
            return verdict
        said = f"INTERRUPTED after {counted(draws.z.shape[1], 'draw')} a chain. Do not report it."
        problems = [] if verdict.converged else verdict.sentences
        return verdict._replace(converged=False, sentences=[said, *problems])

    def of_approximation(self, draws: Draws, settled: bool) -> Verdict:
        said = 'The approximation converged. Confirm what you report with method="mcmc".'
        if not settled:
            said = 'NOT CONVERGED: the approximation kept moving. Use method="mcmc".'
        return Verdict(settled, [said], self._group(draws, exact=False), None)

    def _group(self, draws: Draws, exact: bool) -> pd.DataFrame:
        group, shared = group_draws(self._hierarchy, draws), self._hierarchy.options["shared"]
        return summaries.group_table(group, shared, self._level, exact)

    def _judged(self, draws: Draws, group: pd.DataFrame) -> Verdict:
        r_hat = summaries.r_hat(draws.z)
        worst = pd.Series(r_hat.max(axis=1), self._hierarchy.packed.units)
        if problems := _group_problems(group) + _participant_problems(worst):
            advice = "Raise draws or max_thin, simplify the model, or tighten its priors."
            return Verdict(
                False, ["NOT CONVERGED. Do not report it.", *problems, advice], group, r_hat
            )
        said = (
            f"Converged: R-hat is at most {group['r_hat'].max():.3f} for the group and "
            f"{worst.max():.3f} for participants, with at least {group['ess_bulk'].min():,.0f} "
            "effective draws for the group."
        )
        return Verdict(True, [said], group, r_hat)


def _group_problems(table: pd.DataFrame) -> list[str]:
    def named(rows: pd.Series, column: str, digits: int) -> str:
        picked = table.loc[rows, ["variable", "name", column]].to_numpy()
        return listing(
            (f"{variable} of {name} ({x:.{digits}f})" for variable, name, x in picked), 4
        )

    problems = []
    if (rows := ~(table["r_hat"] <= MAX_GROUP_R_HAT)).any():
        problems.append(
            f"The chains are not shown to agree (R-hat must be at most {MAX_GROUP_R_HAT}) on "
            f"{named(rows, 'r_hat', 3)}."
        )
    if (rows := ~(table["ess_bulk"] >= MIN_GROUP_ESS)).any():
        problems.append(
            f"The draws are worth under {MIN_GROUP_ESS} independent ones for "
            f"{named(rows, 'ess_bulk', 0)}."
        )
    return problems


def _participant_problems(worst_r_hat: pd.Series) -> list[str]:
    rows = ~(worst_r_hat <= MAX_PARTICIPANT_R_HAT)
    said = f"The chains are not shown to agree (R-hat must be at most {MAX_PARTICIPANT_R_HAT}) on"
    return [f"{said} {naming(rows)}."] if rows.any() else []
