"""A learner and a rule on a task, with labelled inputs and outputs."""

import copy
import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from humanbandit.engine.loop import REGRESSORS, Floats
from humanbandit.errors import InputError, did_you_mean, listing
from humanbandit.labels import as_list
from humanbandit.models.habit import with_choice_kernel
from humanbandit.models.kernel import LOOP_STATE, Kernel
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import EXTRA_NAMES, EXTRAS, Learner, Rule
from humanbandit.models.tables import (
    Theta,
    checked_value,
    indexed_by_subject,
    rows_for,
    table_values,
)
from humanbandit.task import Task
from humanbandit.trials.pack import PackedTrials, TrialArrays, pack_trials

_SET_BY_TASK = {"mu0": "prior_mean", "v0": "prior_mean", "var0": "prior_var"}

Bounds = Mapping[str, tuple[float, float]]


class Model:
    """A learner and a choice rule on a task.

    Parameters
    ----------
    task, learner, rule
        What the participant knows, how they learn and how they choose.
    fixed
        Values to hold parameters at.
    free
        Parameters to fit that are otherwise held at a default, such as `c` or `noise_sd`.
    bounds
        (low, high) in natural units, in place of a parameter's default bounds.
    extras
        Terms to add and fit: "lapse", "stickiness", "choice_kernel" and, on arms with coordinates,
        "distance_cost".

    Notes
    -----
    Methods take `theta` as a mapping from each free parameter to a value that everyone shares, or
    as a DataFrame indexed by subject, or by subject and conditions.
    """

    listed_first: ClassVar[tuple[str, ...]] = ()
    variant: Mapping[str, Any] = MappingProxyType({})  # a named model's own arguments

    def __init__(
        self,
        task: Task,
        learner: Learner,
        rule: Rule,
        *,
        fixed: Mapping[str, float] | None = None,
        free: Sequence[str] = (),
        bounds: Bounds | None = None,
        extras: Sequence[str] = (),
    ) -> None:
        task, extras = checked_task(task), as_list(extras)
        if unknown := [name for name in extras if name not in EXTRA_NAMES]:
            raise InputError(f"{unknown[0]!r} is not one of the extras {listing(EXTRA_NAMES)}.")
        if "choice_kernel" in extras:
            rule = with_choice_kernel(rule)
            self.variant = {**self.variant, "extras": ["choice_kernel"]}
        self.task, self.learner, self.rule = task, learner, rule
        parameters = [*learner.parameters, *rule.parameters, *EXTRAS]
        _check_parts(parameters, learner, rule)
        declared = {p.name: _on_scale(p, task.reward_range) for p in parameters}
        self._replaced = [
            name
            for name, setting in _SET_BY_TASK.items()
            if name in declared and task.sets_every(setting)
        ]
        # No arm uses these, but the steps still read them.
        declared |= {name: replace(declared[name], default=1.0) for name in self._replaced}
        self._declared = {n: declared[n] for n in self.listed_first if n in declared} | declared

        terms = [name for name in extras if name != "choice_kernel"]
        self._freed = {self._parameter(name).name for name in as_list(free) + terms}
        if both := [name for name in as_list(free) if name in (fixed or {})]:
            raise InputError(f"{both[0]} is both free and fixed. Choose one.")
        self.fixed: dict[str, float] = {}
        self.bounds: dict[str, tuple[float, float]] = {}
        self._constrain(fixed or {}, bounds or {})

    def constrained(
        self, fixed: Mapping[str, float] | None = None, bounds: Bounds | None = None
    ) -> Self:
        """A copy with more parameters fixed, or with other bounds."""
        model = copy.copy(self)
        model._constrain(fixed or {}, bounds or {})
        return model

    def on_scale(self, reward_range: tuple[float, float]) -> Self:
        """A copy in which whatever would follow each participant's rewards follows this range."""
        following = (_on_scale(p, reward_range) for p in self._following)
        return self.constrained({p.name: p.default for p in following if p.default is not None})

    @property
    def follows_rewards(self) -> bool:
        return bool(self._following)

    def require_fittable(self) -> None:
        if self.rule.greedy or not self.rule.fittable:
            raise InputError(
                f"This {type(self).__name__} all but always takes its best arm, so one other "
                "choice rules out any parameters. Simulate it, or fit a model with a noisy rule."
            )

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The declarations of the free parameters."""
        return tuple(p for p in self._fittable if p.name not in self.fixed)

    @property
    def parameter_names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def held(self) -> dict[str, float]:
        """The value of each parameter that is not free, whether fixed or at its default."""
        defaults = {p.name: p.default for p in self._declared.values() if p.default is not None}
        return {k: v for k, v in defaults.items() if k not in self._freed} | self.fixed

    def log_likelihood(self, trials: pd.DataFrame, theta: Theta) -> pd.Series:
        """Each trial's log-likelihood, on `trials.index`; NaN where a trial is not scored."""
        packed, kernel, values = self._prepare(trials, theta)
        by_row = packed.unpack(kernel.trial_log_likelihoods(values))
        return pd.Series(by_row, index=trials.index, name="log_likelihood")

    def score(self, trials: pd.DataFrame, theta: Theta) -> pd.DataFrame:
        """The exact gradient of `log_likelihood`: trials × free parameters, in natural units."""
        packed, kernel, values = self._prepare(trials, theta)
        by_row = packed.unpack(kernel.trial_scores(values))
        return pd.DataFrame(by_row, trials.index, self.parameter_names, copy=False)

    def probabilities(self, trials: pd.DataFrame, theta: Theta) -> pd.DataFrame:
        """The chance of a free choice of each arm, before each trial: trials × arms."""
        packed, kernel, values = self._prepare(trials, theta)
        by_row = packed.unpack(kernel.probabilities(values))
        return pd.DataFrame(by_row, trials.index, self.task.arms.index, copy=False)

    def regressors(self, trials: pd.DataFrame, theta: Theta) -> pd.DataFrame:
        """The beliefs before each choice, on `trials.index`.

        `value`, `uncertainty` (a standard deviation) and `bonus` describe the chosen arm. The
        `other_` columns describe the most valuable other arm on offer. `prediction_error` is NaN
        without feedback, and `entropy` is that of the choice probabilities, in nats.
        """
        packed, kernel, values = self._prepare(trials, theta)
        by_row = packed.unpack(kernel.regressors(values))
        table = pd.DataFrame(by_row, trials.index, REGRESSORS, copy=False)
        other = table["other_arm"].fillna(-1).to_numpy(np.int64)
        table["other_arm"] = self.task.arms.index.array.take(other, allow_fill=True)
        return table

    def beliefs(self, trials: pd.DataFrame, theta: Theta) -> dict[str, pd.DataFrame]:
        """Every arm's `value` and `uncertainty` before each trial, as trials × arms."""
        packed, kernel, values = self._prepare(trials, theta)
        parts = zip(
            ("value", "uncertainty"),
            np.hsplit(packed.unpack(kernel.beliefs(values)), 2),
            strict=True,
        )
        return {name: pd.DataFrame(x, trials.index, self.task.arms.index) for name, x in parts}

    def labelling(self) -> dict[str, Any]:
        """What a figure needs to know of the parameters, as JSON values."""
        logarithmic = [p.name for p in self.parameters if p.transform == "log"]
        return {"units": {p.name: p.unit for p in self.parameters}, "logarithmic": logarithmic}

    def kernel(self, arrays: TrialArrays) -> Kernel:
        """The compiled model on packed trials."""
        held = self.held
        if math.isnan(held.get("noise_sd", 0)) and self.task.noise_sd is None:
            raise InputError(
                f"{type(self).__name__} needs the noise that participants expect in a reward. "
                'Give the task a noise_sd, or fit it with free=["noise_sd"].'
            )
        values = {name: held.get(name, math.nan) for name in self._declared}
        scale = arrays.reward_span, arrays.reward_middle
        values |= {p.name: p.default_on(*scale) for p in self._following}
        # Fixed parameters keep their derivatives, so that fixing one compiles nothing new.
        wrt = sorted(parameter.name for parameter in self._fittable)
        return Kernel(self.task, self.learner, self.rule, values, self.parameter_names, wrt, arrays)

    def values(self, theta: Theta) -> tuple[Floats, pd.Index | None]:
        """Check `theta`, and return it as rows of free parameters, with their index if any."""
        if isinstance(theta, pd.DataFrame):
            table = indexed_by_subject(theta)
            self._check_held(table)
            return table_values(table, self.parameters), table.index
        if not isinstance(theta, Mapping | pd.Series):
            raise InputError(f"Give {listing(self.parameter_names)} as a dict or a DataFrame.")
        given = {name: checked_value(self._parameter(name), x) for name, x in theta.items()}
        self._check_held(given)
        if missing := [name for name in self.parameter_names if name not in given]:
            raise InputError(f"There is no value for {listing(missing)}. Give one, or fix it.")
        return np.array([[given[name] for name in self.parameter_names]]), None

    def options(self) -> dict[str, Any]:
        """The keyword arguments that make this model again, as plain values."""
        freed = [name for name in self.parameter_names if name in self._freed]
        limits = {"fixed": dict(self.fixed), "free": freed, "bounds": dict(self.bounds)}
        return {**self.variant, **limits}

    def __repr__(self) -> str:
        shown = [*self.fixed, *(p.name for p in self._declared.values() if p.unit == "reward")]
        in_use = {k: v for k, v in self.held.items() if k not in self._replaced}
        held = [f"{k}={v:g}" for k, v in in_use.items() if abs(v) > 0 or (v == 0 and k in shown)]
        held += [f"{p.name} from the rewards" for p in self._following]
        chosen = [f"{k}={v!r}" for k, v in self.variant.items() if k != "extras"]
        parts = [repr(self.task), *chosen, f"free: {listing(self.parameter_names) or 'none'}"]
        return f"{type(self).__name__}({'; '.join([*parts, *held])})"

    def _vary(self, **arguments: Any) -> None:
        """Record a named model's own arguments, where they differ from its defaults."""
        defaults = inspect.signature(type(self)).parameters
        self.variant = {
            k: x for k, x in arguments.items() if k not in defaults or x != defaults[k].default
        }

    @property
    def _fittable(self) -> list[Parameter]:
        return [p for p in self._declared.values() if p.default is None or p.name in self._freed]

    @property
    def _following(self) -> list[Parameter]:
        """The parameters that are held at a point of each participant's own reward scale."""
        held = (self._declared[name] for name, value in self.held.items() if math.isnan(value))
        return [parameter for parameter in held if parameter.standard_default is not None]

    def _parameter(self, name: str) -> Parameter:
        spatial = name == "distance_cost" or (name == "lam" and name not in self._declared)
        if spatial and not self.task.has_distances:
            raise InputError(
                f"There is no {name} on arms without coordinates. Leave it out, or give the "
                "task a DataFrame of coordinates, such as grid(8, 8), or a distance matrix."
            )
        if name in self._replaced:
            raise InputError(
                f"The task's {_SET_BY_TASK[name]} replaces {name} on every arm. Give just one."
            )
        if name not in self._declared:
            raise InputError(
                f"{type(self).__name__} has no parameter {name!r}."
                f"{did_you_mean(name, self._declared)} It has {listing(self._declared)}."
            )
        return self._declared[name]

    def _constrain(self, fixed: Mapping[str, float], bounds: Bounds) -> None:
        if not (isinstance(fixed, Mapping | pd.Series) and isinstance(bounds, Mapping)):
            raise InputError('fixed and bounds are dicts: {"mu0": 50} and {"lam": (0.1, 20)}.')
        self.fixed = self.fixed | {
            k: checked_value(self._parameter(k), v) for k, v in fixed.items()
        }
        self.bounds = {name: ends for name, ends in self.bounds.items() if name not in self.fixed}
        for name, ends in bounds.items():
            if self._parameter(name) not in self.parameters:
                raise InputError(f"{name} has bounds but is not free. Free it, or drop them.")
            self.bounds[name] = self._declared[name].check_bounds(ends)
        settings = set(self.task.noise_by_arm) if self.task.noise_sd is not None else {0}
        varies = len(settings) > 1 or isinstance(settings.pop(), str)
        if varies and "noise_sd" in {*self._freed, *self.fixed}:
            raise InputError(
                "The task's noise_sd differs by arm or by trial, and one noise_sd parameter would "
                "replace all of it. Leave noise_sd out of either the task or the model."
            )

    def _check_held(self, given: Any) -> None:
        """Refuse a value that the model would otherwise ignore."""
        held = self.held
        if math.isnan(held.get("noise_sd", 0)) and isinstance(self.task.noise_sd, float):
            held["noise_sd"] = self.task.noise_sd
        for name, value in held.items():
            if name in given and np.any(given[name] != value):
                raise InputError(
                    f"{name} is given, but the model holds it at "
                    f"{'its default' if math.isnan(value) else f'{value:g}'}. "
                    f'Leave it out, or make the model with free=["{name}"].'
                )

    def _prepare(self, trials: pd.DataFrame, theta: Theta) -> tuple[PackedTrials, Kernel, Floats]:
        values, index = self.values(theta)
        packed = pack_trials(trials, self.task, by=() if index is None else index.names[1:])
        rows = np.zeros(len(packed.units), int) if index is None else rows_for(packed.units, index)
        return packed, self.kernel(packed.arrays), values[rows]


def check_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise InputError("The first argument is the model, as in SoftmaxUCL(task) or fit.model.")


def checked_task(task: Any) -> Task:
    if not isinstance(task, Task):
        raise InputError("A model's first argument is a Task, as in Task(arms, noise_sd=1).")
    return task


def named_in_options(options: Mapping[str, Any]) -> set[str]:
    """The parameters that a model's options free or fix."""
    fixed: Any = options.get("fixed")
    return {*as_list(options.get("free")), *(fixed.keys() if hasattr(fixed, "keys") else ())}


def _on_scale(parameter: Parameter, reward_range: tuple[float, float] | None) -> Parameter:
    if parameter.standard_default is None:
        return parameter
    low, high = reward_range or (math.nan, math.nan)
    return replace(parameter, default=parameter.default_on(high - low, (low + high) / 2))


def _check_parts(parameters: list[Parameter], learner: Learner, rule: Rule) -> None:
    names = pd.Index([parameter.name for parameter in parameters])
    arrays = pd.Index([*learner.state, *rule.state, *LOOP_STATE])
    if taken := [*names[names.duplicated()], *arrays[arrays.duplicated()]]:
        raise InputError(f"The name {taken[0]} is already in use in this model. Choose another.")
    if "value" not in learner.state:
        raise InputError('A learner\'s state needs "value", the expected reward of each arm.')
    for name, array in {**learner.state, **rule.state}.items():
        if len(array.shape(2, 2)) > 2:
            raise InputError(f"state.{name} has over two dimensions. Flatten some of them.")
