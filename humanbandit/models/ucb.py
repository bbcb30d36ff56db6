"""Softmax over upper confidence bounds, as in Wu et al. (2018): GP-UCB and the mean tracker."""

from dataclasses import replace
from typing import Any

from humanbandit.engine.loop import Trial
from humanbandit.models.gaussian import (
    INDEPENDENT_ARMS,
    MU0,
    NOISE_SD,
    VAR0,
    gaussian_learner,
)
from humanbandit.models.model import Model, checked_task
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import Learner, Number, Rule
from humanbandit.task import Task

#     P(i) ∝ exp((μ_i + beta·sd_i)/tau)


def bonus(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return p.beta * state.sd[arm]


def logit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return (state.value[arm] + bonus(state, p, trial, arm)) * (1 / p.tau)


BETA = Parameter(
    "beta", "points of bonus for each point of sd", (0, 150), typical=0.2, transform="log"
)
TAU = Parameter(
    "tau",
    "temperature",
    bounds=(1e-4, 150),
    typical=0.05,
    unit="points",
    transform="log",
    allow_zero=False,
)
CONFIDENCE_BOUND = Rule((BETA, TAU), logit, bonus)

# The prior is centred on the reward scale, and its sd is the scale's width.
_WIDE_PRIOR = replace(MU0, standard_default=0), replace(VAR0, standard_default=1)


def _with(learner: Learner, *changed: Parameter) -> Learner:
    declared = {parameter.name: parameter for parameter in (*learner.parameters, *changed)}
    return replace(learner, parameters=tuple(declared.values()))


class GPUCB(Model):
    """Gaussian-process generalisation with a softmax over upper confidence bounds.

    Its parameters are `lam`, `beta` and `tau`. Unless they are in `free` or `fixed`, `mu0` is the
    middle of the reward scale and `var0` is the square of its width. It takes `kernel` as
    `SoftmaxUCL` does, and the options of `Model`.

    References
    ----------
    Wu, Schulz, Speekenbrink, Nelson and Meder (2018). Generalization guides human exploration in
    vast decision spaces. Nature Human Behaviour 2, 915–924.
    """

    listed_first = ("lam", "beta", "tau")

    def __init__(self, task: Task, *, kernel: str = "squared_exponential", **options: Any) -> None:
        self._vary(kernel=kernel)
        learner = _with(gaussian_learner(checked_task(task), kernel), *_WIDE_PRIOR)
        super().__init__(task, learner, CONFIDENCE_BOUND, **options)


class MeanTracker(Model):
    """`GPUCB` without generalisation. It fits `noise_sd`, the root of the error variance."""

    listed_first = ("noise_sd", "beta", "tau")

    def __init__(self, task: Task, **options: Any) -> None:
        noise_sd = replace(NOISE_SD, bounds=(1e-3, 30), typical=0.3, default=None)
        learner = _with(INDEPENDENT_ARMS, *_WIDE_PRIOR, noise_sd)
        super().__init__(task, learner, CONFIDENCE_BOUND, **options)
