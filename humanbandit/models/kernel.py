"""Bind a learner, a rule and packed trials to the trial loop, and run it on arrays."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import types

from humanbandit.engine import loop
from humanbandit.engine.compiler import compile_cached
from humanbandit.engine.dual import DualType
from humanbandit.engine.loop import REGRESSORS, Floats, Integers, Outputs, World
from humanbandit.engine.state import NamesType, ViewType, lay_out, working_memory
from humanbandit.models.parts import Learner, Rule, State
from humanbandit.task import Task
from humanbandit.trials.pack import TrialArrays

_NONE = np.empty((0, 0))
_NO_OUTPUTS = Outputs(_NONE, np.empty((0, 0, 0)), _NONE, _NONE, _NONE)
_EMPTY = np.empty(0)
_NO_WORLD = World(_NONE, _EMPTY, _EMPTY, np.empty(0, dtype=np.int64), _EMPTY, _EMPTY)

LOOP_STATE = {
    "log_likelihood": State(shape=lambda arms, trials: ()),
    "logits": State(),
    "weights": State([]),
    "weight_sum": State([], lambda arms, trials: ()),
}


def _posterior_sd(state: Any, arm: int) -> Any:
    return math.sqrt(max(state.variance[arm], 0.0))


def _no_uncertainty(state: Any, arm: int) -> float:
    return math.nan


@dataclass(frozen=True)
class Kernel:
    """A model on one set of trials. This is all that a fitter sees of either.

    `theta` always has a row for each job or unit, and a column for each free parameter, in
    natural units. Methods release the GIL, and threads may share a kernel.
    """

    task: Task
    learner: Learner
    rule: Rule
    values: Mapping[str, float]  # every parameter; those in `free` are overwritten
    free: Sequence[str]
    differentiated: Sequence[str]  # sorted; at least the free ones
    arrays: TrialArrays

    def log_likelihood(self, units: Integers, theta: Floats) -> Floats:
        """The total for each job: unit `units[j]` with the parameters `theta[j]`."""
        return self._plain(units, theta).totals[:, 0]

    def with_gradient(self, units: Integers, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """The totals, their gradients, and the summed outer products of the trials' scores."""
        size = len(self.differentiated)
        out = self._differentiating(units, theta, information=np.zeros((len(units), size, size)))
        free = self._free_derivatives
        return out.totals[:, 0], out.totals[:, 1 + free], out.information[:, free[:, None], free]

    def trial_log_likelihoods(self, theta: Floats) -> Floats:
        return self._plain(self._units, theta, trials=self._by_row(1)).trials[:, 0]

    def trial_scores(self, theta: Floats) -> Floats:
        trials = self._by_row(1 + len(self.differentiated))
        self._differentiating(self._units, theta, trials=trials)
        return trials[:, 1 + self._free_derivatives]

    def probabilities(self, theta: Floats) -> Floats:
        probabilities = self._by_row(len(self.task.arms), 0.0)
        return self._tracing(self._units, theta, probabilities=probabilities).probabilities

    def regressors(self, theta: Floats) -> Floats:
        regressors = self._by_row(len(REGRESSORS))
        return self._tracing(self._units, theta, regressors=regressors).regressors

    def play(self, theta: Floats, world: World) -> None:
        """Overwrite the trials' choices and rewards with the model's own."""
        self._tracing(self._units, theta, world)

    @property
    def _units(self) -> Integers:
        return np.arange(len(self.arrays.reward_span))

    def _by_row(self, columns: int, fill: float = math.nan) -> Floats:
        return np.full((len(self.arrays.choice), columns), fill)

    @cached_property
    def _free_derivatives(self) -> Integers:
        return np.array([self.differentiated.index(name) for name in self.free], dtype=np.int64)

    @cached_property
    def _plain(self) -> Callable[..., Outputs]:
        return self._runner((), tracing=False)

    @cached_property
    def _differentiating(self) -> Callable[..., Outputs]:
        return self._runner(self.differentiated, tracing=False)

    @cached_property
    def _tracing(self) -> Callable[..., Outputs]:
        return self._runner((), tracing=True)

    def _state(self, wrt: set[str]) -> tuple[NamesType, list[tuple[int, ...]]]:
        """The type of `state` when it carries derivatives by `wrt`, and its arrays' shapes."""
        longest = int(np.diff(self.arrays.block_rows).max())
        owners = [
            (part.state, [p.name for p in part.parameters]) for part in (self.learner, self.rule)
        ]
        views, shapes = {}, []
        for arrays, own_parameters in (*owners, (LOOP_STATE, list(wrt))):
            for name, array in arrays.items():
                reached_by = own_parameters if array.depends_on is None else array.depends_on
                item = types.int64 if array.integer else DualType(wrt.intersection(reached_by))
                shapes.append(array.shape(len(self.task.arms), longest))
                views[name] = ViewType(name, len(shapes[-1]), item)
        return NamesType(views), shapes

    def _runner(self, wrt: Sequence[str], tracing: bool) -> Callable[..., Outputs]:
        state, shapes = self._state(set(wrt))
        layout, size = lay_out(state, shapes)
        parameters = NamesType({name: DualType({name}.intersection(wrt)) for name in self.values})
        bindings = {
            "STATE": state,
            "PARAMETERS": parameters,
            "TRACING": tracing,
            "reset": self.learner.reset,
            "learn": self.learner.learn,
            "uncertainty": _posterior_sd if "variance" in self.learner.state else _no_uncertainty,
            "tabulate": self.rule.tabulate,
            "logit": self.rule.logit,
            "bonus": self.rule.bonus,
        }
        compiled = compile_cached(loop.run, bindings)
        held = np.array(list(self.values.values()))
        free = [list(self.values).index(name) for name in self.free]

        def run(units: Integers, theta: Floats, world: World = _NO_WORLD, **wanted: Any) -> Outputs:
            values = held[None].repeat(len(units), axis=0)
            values[:, free] = theta
            out = _NO_OUTPUTS._replace(totals=np.zeros((len(units), 1 + len(wrt))), **wanted)
            memory = working_memory(size)
            compiled(self.arrays, self.task.distance, units, values, memory, layout, out, world)
            return out

        return run
