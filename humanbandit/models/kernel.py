"""Bind a learner, a rule and packed trials to the trial loop, and run it on arrays."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import NumbaError

from humanbandit.engine import loop
from humanbandit.engine.compiler import compile_cached
from humanbandit.engine.dual import DualType
from humanbandit.engine.loop import REGRESSORS, Arms, Floats, Integers, Outputs, World
from humanbandit.engine.state import NamesType, ViewType, lay_out, working_memory
from humanbandit.errors import InputError
from humanbandit.models.parts import Learner, Rule, State
from humanbandit.task import Task
from humanbandit.trials.pack import TrialArrays

_NONE = np.empty((0, 0))
_NO_OUTPUTS = Outputs(
    _NONE, np.empty((0, 0, 0)), _NONE, _NONE, _NONE, _NONE, np.empty(0, dtype=np.int64)
)
_EMPTY = np.empty(0)
NO_WORLD = World(_NONE, _NONE, _NONE, _EMPTY, np.empty(0, dtype=np.int64), _EMPTY, _EMPTY, _NONE)

LOOP_STATE = {
    "log_likelihood": State(shape=lambda arms, trials: ()),
    "arrears": State([], lambda arms, trials: ()),  # see loop.log_in_arrears
    "logits": State(),
    "foregone": State(shape=lambda arms, trials: (), integer=True),  # a certain draw, or -1
    "weights": State([]),
    "weight_sum": State([], lambda arms, trials: ()),
}


def _posterior_sd(state: Any, arm: int) -> Any:
    return math.sqrt(max(state.variance[arm], 0.0))


def _no_uncertainty(state: Any, arm: int) -> float:
    return math.nan


def _no_reaction(payoffs: Floats, choices: Integers, first: int, row: int) -> None:
    pass


@dataclass(frozen=True)
class Program:
    """One compiled copy of the trial loop, with the arguments that never change."""

    run: Any
    arrays: TrialArrays
    arms: Arms
    held: Floats  # unit × parameter
    free: Integers  # the positions that `theta` overwrites
    layout: Integers
    memory: int
    n_derivatives: int

    def __call__(
        self, units: Integers, theta: Floats, world: World = NO_WORLD, **wanted: Any
    ) -> Outputs:
        values, memory = self.held[units], working_memory(self.memory)
        values[:, self.free] = theta
        out = _NO_OUTPUTS._replace(totals=np.zeros((len(units), 1 + self.n_derivatives)), **wanted)
        try:
            self.run(self.arrays, self.arms, units, values, memory, self.layout, out, world)
        except NumbaError as error:
            raise InputError(_why_not_compiled(str(error))) from error
        except IndexError as error:
            raise InputError(
                f"In one of your steps, {error}. Arms count from 0, and trial.previous and a "
                "missed trial's arm are -1."
            ) from None
        return out


def _why_not_compiled(report: str) -> str:
    """numba's first complaint and the line that it is about, out of its pages of them."""
    lines = [line.strip() for line in re.sub(r"\x1b\[\d+m", "", report).splitlines()]
    ours = [line.removeprefix("TypingError: ") for line in lines if "TypingError: state." in line]
    reason = next(x for x in [*ours, *lines] if x and not x.startswith("Failed in")).rstrip(".:")
    place = next((f" {line.rstrip(':')}." for line in lines if line.startswith("File ")), "")
    return f"The model's steps do not compile: {reason[:200]}.{place} See docs/own-model.md."


@dataclass(frozen=True)
class Kernel:
    """A model on one set of trials. This is all that a fitter sees of either.

    `theta` always has a row for each job or unit, and a column for each free parameter, in
    natural units. Methods release the GIL, and threads may share a kernel.
    """

    task: Task
    learner: Learner
    rule: Rule
    values: Mapping[str, Any]  # a number, or one by unit; those in `free` are overwritten
    free: Sequence[str]
    differentiated: Sequence[str]  # sorted; at least the free ones
    arrays: TrialArrays

    def log_likelihood(self, units: Integers, theta: Floats) -> Floats:
        """The total for each job: unit `units[j]` with the parameters `theta[j]`."""
        return self._plain(units, theta).totals[:, 0]

    def with_gradient(self, units: Integers, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """The totals, their gradients, and the summed outer products of the trials' scores."""
        size = len(self.differentiated)
        out = self.differentiating(units, theta, information=np.zeros((len(units), size, size)))
        free = self.free_derivatives
        return out.totals[:, 0], out.totals[:, 1 + free], out.information[:, free[:, None], free]

    def trial_log_likelihoods(self, theta: Floats) -> Floats:
        return self._plain(self._units, theta, trials=self._by_row(1)).trials[:, 0]

    def trial_scores(self, theta: Floats) -> Floats:
        trials = self._by_row(1 + len(self.differentiated))
        self.differentiating(self._units, theta, trials=trials)
        return trials[:, 1 + self.free_derivatives]

    def probabilities(self, theta: Floats) -> Floats:
        probabilities = self._by_row(len(self.task.arms), 0.0)
        return self._tracing(self._units, theta, probabilities=probabilities).probabilities

    def regressors(self, theta: Floats) -> Floats:
        regressors = self._by_row(len(REGRESSORS))
        return self._tracing(self._units, theta, regressors=regressors).regressors

    def beliefs(self, theta: Floats) -> Floats:
        return self._tracing(
            self._units, theta, beliefs=self._by_row(2 * len(self.task.arms))
        ).beliefs

    def guesses(self, theta: Floats, uniform: Floats) -> Integers:
        """A choice for each scored trial, after its real history. The other trials keep theirs."""
        world, guesses = NO_WORLD._replace(uniform=uniform), np.empty_like(self.arrays.choice)
        self._tracing(self._units, theta, world, guesses=guesses)
        return np.where(self.arrays.scored, guesses, self.arrays.choice)

    def play(self, theta: Floats, world: World, react: Any = None) -> None:
        """Overwrite the trials' choices and rewards with the model's own."""
        program = self._program((), tracing=True, react=react) if react else self._playing
        program(self._units, theta, world)

    @property
    def _units(self) -> Integers:
        return np.arange(len(self.arrays.reward_span))

    def _by_row(self, columns: int, fill: float = math.nan) -> Floats:
        return np.full((len(self.arrays.choice), columns), fill)

    @cached_property
    def free_derivatives(self) -> Integers:
        return np.array([self.differentiated.index(name) for name in self.free], dtype=np.int64)

    @cached_property
    def _plain(self) -> Program:
        return self._program((), tracing=False)

    @cached_property
    def differentiating(self) -> Program:
        return self._program(self.differentiated, tracing=False)

    @cached_property
    def _playing(self) -> Program:
        return self._program((), tracing=True)

    @property
    def _tracing(self) -> Program:
        self._require_likelihood()
        return self._playing

    def _require_likelihood(self) -> None:
        if self.rule.samples:
            raise InputError("This model chooses by sampling and has no likelihood. Simulate it.")

    def _state(self, wrt: set[str]) -> tuple[NamesType, list[tuple[int, ...]]]:
        """The type of `state` when it carries derivatives by `wrt`, and its arrays' shapes."""
        longest = self.arrays.longest_run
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

    def _program(self, wrt: Sequence[str], tracing: bool, react: Any = _no_reaction) -> Program:
        if not tracing:
            self._require_likelihood()
        state, shapes = self._state(set(wrt))
        layout, size = lay_out(state, shapes)
        parameters = NamesType({name: DualType({name}.intersection(wrt)) for name in self.values})
        bindings = {
            "STATE": state,
            "PARAMETERS": parameters,
            "TRACING": tracing,
            "GREEDY": self.rule.greedy,
            "ADJUSTS": self.rule.adjust is not Rule.adjust,
            "react": react,
            "reset": self.learner.reset,
            "reset_rule": self.rule.reset,
            "after": self.learner.after,
            "after_rule": self.rule.after,
            "adjust": self.rule.adjust,
            "set_variance": self.learner.set_variance,
            "learn": self.learner.learn,
            "uncertainty": _posterior_sd if "variance" in self.learner.state else _no_uncertainty,
            "tabulate": self.rule.tabulate,
            "logit": self.rule.logit,
            "bonus": self.rule.bonus,
        }
        held = np.column_stack([np.broadcast_to(x, len(self._units)) for x in self.values.values()])
        free = np.array([list(self.values).index(name) for name in self.free], dtype=np.int64)
        inputs = self.arrays, Arms(self.task.distance, self.task.correlation)
        return Program(
            compile_cached(loop.run, bindings), *inputs, held, free, layout, size, len(wrt)
        )

    def __getstate__(self) -> dict[str, Any]:
        """Without the compiled code, which another process finds in the cache."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
