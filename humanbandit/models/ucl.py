"""Softmax-UCL: a noisy choice of the arm with the highest upper credible limit."""

import math
from typing import Any

from humanbandit.engine.dual import normal_quantile
from humanbandit.engine.loop import Trial
from humanbandit.models.gaussian import CORRELATED_ARMS, INDEPENDENT_ARMS
from humanbandit.models.model import Model
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import Number, Rule, State
from humanbandit.task import Task

#     Q_i = μ_i + sqrt(Σ_ii)·Φ⁻¹(1 − 1/(K·t))        K = sqrt(2πe)·(ln T)^c
#     P(i) ∝ exp(η_t·Q_i)                            η_t = gamma·ln t


def tabulate(state: Any, p: Any, trial: Trial) -> None:
    t = trial.t
    # 1/K, so that a huge c underflows. Flooring ln T at 1 keeps K·t above 1 in short blocks.
    inverse_k = max(math.log(trial.horizon), 1.0) ** -p.c / math.sqrt(2 * math.pi * math.e)
    state.quantile[t] = -normal_quantile(max(inverse_k / t, 1e-300))
    state.eta[t] = p.gamma * math.log(t)


def bonus(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    # Rounding can leave a well-known arm's variance just below 0.
    return math.sqrt(max(state.variance[arm], 1e-300)) * state.quantile[trial.t]


def logit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return state.eta[trial.t] * (state.value[arm] + bonus(state, p, trial, arm))


GAMMA = Parameter(
    "gamma",
    "growth of choice precision with ln t",
    bounds=(0.01, 3000),
    typical=10,
    unit="1/points",
    transform="log",
)
C = Parameter(
    "c",
    "growth of the bonus with the horizon",
    bounds=(0, 20),
    typical=1,
    spread=1,
    transform="log",
    default=0.0,
)

CREDIBLE_LIMIT = Rule(
    parameters=(GAMMA, C),
    state={
        "quantile": State(["c"], lambda arms, trials: (trials + 1,)),
        "eta": State(["gamma"], lambda arms, trials: (trials + 1,)),
    },
    tabulate=tabulate,
    bonus=bonus,
    logit=logit,
)


class SoftmaxUCL(Model):
    """The softmax upper-credible-limit model of Reverdy, Srivastava and Leonard (2014).

    Its parameters are `mu0`, `var0`, `gamma` and, on arms with coordinates, `lam`. The horizon
    exponent `c` is 0, and `noise_sd` is the task's, unless they are in `free` or `fixed`.
    It takes the options of `Model`.

    References
    ----------
    Reverdy, Srivastava and Leonard (2014). Modeling human decision making in generalized Gaussian
    multiarmed bandits. Proceedings of the IEEE 102, 544–571.
    """

    listed_first = ("mu0", "var0", "gamma", "lam")

    def __init__(self, task: Task, **options: Any) -> None:
        correlated = isinstance(task, Task) and task.has_coordinates
        learner = CORRELATED_ARMS if correlated else INDEPENDENT_ARMS
        super().__init__(task, learner, CREDIBLE_LIMIT, **options)
