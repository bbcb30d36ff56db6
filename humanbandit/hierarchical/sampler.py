"""Warm the chains up, then sample until the draws are good enough."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from humanbandit.engine.loop import Floats
from humanbandit.hierarchical.adaptation import improve, on_ridges
from humanbandit.hierarchical.chains import Chains
from humanbandit.hierarchical.hierarchy import Hierarchy
from humanbandit.hierarchical.laplace import Draws, approximate
from humanbandit.hierarchical.layout import Layout
from humanbandit.hierarchical.likelihood import Likelihood
from humanbandit.hierarchical.mixture import Mixture, Normals
from humanbandit.hierarchical.modes import Conditional, by_cell
from humanbandit.hierarchical.outline import Outline
from humanbandit.progress import Bar

# Each sweep over participants is given by the share of its steps that are short.
_SWEEP, _SWEEPS_IF_HARD, _SWEEPS_FOR_SLOWEST = (0.15,), (0.0, 0.5), (0.3, 1.0) * 12
_HARD = 0.78  # share of participants' proposals taken
_SLOW = 2.5  # 1/(1 − autocorrelation), against the median participant's
# Each warm-up window's iterations, and the points for each coordinate in the rounds of importance
# sampling that come before it.
_WINDOWS = {50: (25, 25, 50, 50), 100: (100, 150), 200: (), 400: (), 800: ()}
_TARGET_ACCEPTANCE = 0.25  # of the group's proposals
_WIDEST_ANGLE = 2.0  # past π/2, so that easy problems get draws that alternate


class Samples(NamedTuple):
    draws: Draws  # chain × draw
    stats: dict[str, Floats]
    thin: int  # iterations for each draw
    interrupted: bool


class Sampler:
    def __init__(
        self, hierarchy: Hierarchy, layout: Layout, likelihood: Likelihood, rng: np.random.Generator
    ) -> None:
        self._hierarchy = hierarchy
        self._layout = layout
        self._likelihood = likelihood
        self._rng = rng
        self._angle, self._sweeps = 1.0, list(_SWEEP)
        self._slowest = np.empty(0, dtype=np.int64)

    def warm_up(self, searched: Floats, n_chains: int, bar: Bar) -> None:
        """Tune the moves in ever longer windows, until one shows the group's outline well."""
        parts, rng = (self._layout, self._likelihood), self._rng
        approximation = approximate(self._hierarchy, *parts, searched, 0.3)
        first, _ = approximation.draw(max(100, n_chains), 100, rng)
        starts, seen = Draws._make(x[:n_chains] for x in first), Draws._make(x[None] for x in first)
        self._chains = Chains(approximation.gaussian, *parts, starts, rng)
        self._outline = Outline.of(first.beta, first.theta, len(self._hierarchy.own))
        normals = None
        for window, rounds in _WINDOWS.items():
            bar.start("Warming up", window + sum(rounds))
            if rounds:
                cells = self._under_group_prior(*map(np.concatenate, seen[:2]))
                normals = normals or on_ridges(cells, searched, rng)
                self._mixture = self._adapted(normals, cells, rounds, bar)
            seen = self._tuning_window(window, bar)
            self._learn_from(seen)
            if window > min(_WINDOWS) and _shows_outline(seen):
                break

    def _tuning_window(self, length: int, bar: Bar) -> Draws:
        states, taken = [], 0.0
        for turn in range(length):
            participants, group = self._iterate().mean(axis=1)
            change = math.exp((group - _TARGET_ACCEPTANCE) * 1.5 / (turn + 5) ** 0.6)
            self._angle, taken = min(self._angle * change, _WIDEST_ANGLE), taken + participants
            states.append(self._chains.state)
            bar.advance()
        self._sweeps = list(_SWEEPS_IF_HARD if taken < _HARD * length else _SWEEP)
        return Draws._make(np.stack(arrays, axis=1) for arrays in zip(*states[10:], strict=True))

    def sample(
        self, n_draws: int, max_thin: int, is_enough: Callable[[Draws], bool], bar: Bar
    ) -> Samples:
        """While the draws are not enough, run as long again and keep every second one.

        Ctrl-C returns the draws so far.
        """
        shapes = [array.shape for array in self._record(np.zeros((2, len(self._chains.beta))))]
        kept = [np.empty((shape[0], n_draws, *shape[1:])) for shape in shapes]
        filled, thin, interrupted = 0, 1, True
        with suppress(KeyboardInterrupt):
            while True:
                bar.start(
                    "Sampling" if thin == 1 else f"Sampling {thin}x as long", n_draws - filled
                )
                while filled < n_draws:
                    rates = np.mean([self._iterate() for _ in range(thin)], axis=0)
                    for array, new in zip(kept, self._record(rates), strict=True):
                        array[:, filled] = new
                    filled += 1
                    bar.advance()
                if 2 * thin > max_thin or is_enough(Draws(*kept[:3])):
                    break
                self._learn_from(Draws(*kept[:3]))
                filled, thin = n_draws // 2, 2 * thin
                for array in kept:
                    array[:, :filled] = array[:, n_draws % 2 + 1 :: 2]
            interrupted = False
        if not filled:
            raise KeyboardInterrupt
        kept = [array[:, :filled] for array in kept]
        names = ("total_log_likelihood", "participant_acceptance", "group_acceptance")
        return Samples(Draws(*kept[:3]), dict(zip(names, kept[3:], strict=True)), thin, interrupted)

    def _iterate(self) -> Floats:
        """Each chain's acceptance rates."""
        participants = self._chains.move_participants(self._mixture, self._sweeps)
        if self._slowest.size:
            self._chains.move_participants(self._mixture, _SWEEPS_FOR_SLOWEST, self._slowest)
        if self._layout.shape[1] > 1:
            self._chains.move_whole_participants()
        self._chains.move_group_alone()
        angle = self._angle * self._rng.uniform(0.7, 1.1)
        group = self._chains.move_group_and_participants(self._outline, angle)
        return np.array([participants, group])

    def _learn_from(self, seen: Draws) -> None:
        self._outline = self._outline.updated(*map(np.concatenate, seen[:2]))
        # One outlier on a long ridge can hold the whole group up, so the slowest get more sweeps.
        varying = self._hierarchy.random.any(axis=(0, 2))
        z = seen.z[:, -200:, :, varying]
        lag = np.square(np.diff(z, axis=1)).mean(axis=(0, 1)) / 2
        slowness = np.zeros(self._layout.shape[0])
        by_unit = (z.var(axis=(0, 1)) / lag).max(axis=1)
        np.fmax.at(slowness, self._hierarchy.covariates.subject, by_unit)
        slowness[self._slowest] *= 2  # they would be slower without the help
        worst = np.argsort(-slowness)[: 1 + len(slowness) // 25]
        self._slowest = worst[slowness[worst] > _SLOW * np.median(slowness)]

    def _record(self, rates: Floats) -> list[Floats]:
        return [*self._chains.state, self._chains.log_likelihood.sum(axis=(1, 2)), *rates]

    def _under_group_prior(self, beta: Floats, theta: Floats) -> Conditional:
        """The cells, under a prior that covers the groups drawn so far."""
        layout = self._layout
        factor = layout.mixing @ self._hierarchy.covariance.at(theta).factor
        shifts = layout.centres(beta - beta.mean(axis=0)).reshape(-1, factor.shape[-1])
        covariance = (factor @ factor.mT).mean(axis=0) + shifts.T @ shifts / len(shifts)
        return by_cell(layout, self._likelihood, beta.mean(axis=0), covariance)

    def _adapted(
        self, normals: Normals, cells: Conditional, rounds: tuple[int, ...], bar: Bar
    ) -> Mixture:
        for points in rounds:
            improve(normals, cells, points * cells.mean.shape[1], self._rng)
            bar.advance(points)
        return normals.without_prior(cells.mean, cells.precision)


def _shows_outline(seen: Draws) -> bool:
    """Whether each of the group's numbers has enough independent draws, by batch means."""
    group = np.concatenate(seen[:2], axis=-1)
    means = np.concatenate([part.mean(axis=1) for part in np.array_split(group, 4, axis=1)])
    effective = len(means) * group.var(axis=(0, 1)) / means.var(axis=0)
    return bool(effective.min() > 20 + 4 * group.shape[-1])
