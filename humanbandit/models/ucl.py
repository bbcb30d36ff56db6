"""UCL: a choice, noisy or not, of the arm with the highest upper credible limit."""

import math
from dataclasses import replace
from typing import Any, Literal

from humanbandit.arguments import one_of
from humanbandit.engine.dual import normal_quantile
from humanbandit.engine.loop import Integers, Trial, highest, value_of
from humanbandit.models.gaussian import gaussian_learner
from humanbandit.models.model import Model, checked_task
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import Number, Rule, State
from humanbandit.task import Task

#     Q_i = μ_i + sqrt(Σ_ii)·Φ⁻¹(1 − 1/(K·t))        K = sqrt(2πe)·(ln T)^c
#     P(i) ∝ exp(η_t·Q_i)                            η_t = gamma·ln t

_ALMOST_ZERO = 1e-300  # as η, it keeps the infinite limit of an uninformative prior infinite


def tabulate_quantile(state: Any, p: Any, trial: Trial) -> None:
    # 1/K, so that a huge c underflows. Flooring ln T at 1 keeps K·t above 1 in short blocks.
    inverse_k = max(math.log(trial.horizon), 1.0) ** -p.c / math.sqrt(2 * math.pi * math.e)
    state.quantile[trial.t] = -normal_quantile(max(inverse_k / trial.t, 1e-300))


def tabulate(state: Any, p: Any, trial: Trial) -> None:
    tabulate_quantile(state, p, trial)
    state.eta[trial.t] = p.gamma * math.log(trial.t) + _ALMOST_ZERO


def bonus(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return state.sd[arm] * state.quantile[trial.t]


def limit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return state.value[arm] + bonus(state, p, trial, arm)


def logit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return state.eta[trial.t] * limit(state, p, trial, arm)


def constant_logit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return (p.eta + _ALMOST_ZERO) * limit(state, p, trial, arm)


def smallest_gap(values: Any, n: int, ordered: Any) -> float:
    """By a Shell sort into `ordered`, since compiled steps cannot call numpy's."""
    for i in range(n):
        ordered[i] = value_of(values[i])
    step, gap = n, math.inf
    while step > 1:
        step = (step + 1) // 3
        for i in range(step, n):
            while i >= step and ordered[i - step] > ordered[i]:
                ordered[i - step], ordered[i] = ordered[i], ordered[i - step]
                i -= step
    for i in range(1, n):
        gap = min(gap, value_of(ordered[i] - ordered[i - 1]))
    return gap


def cool(state: Any, p: Any, trial: Trial, offered: Integers) -> None:
    """Feedback cooling: η_t = 2·ln t/ΔQ_min, which is greedy where two limits tie."""
    q, n = state.logits, len(offered)
    top = highest(q, n)
    if top < math.inf:
        gap = smallest_gap(q, n, state.weights)
        for i in range(n):
            if gap > 0:
                q[i] = (q[i] - top) / gap * 2 * math.log(trial.t)
            elif q[i] == top:
                q[i] = math.inf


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

ETA = replace(GAMMA, name="eta", meaning="choice precision", typical=20)

_QUANTILES = {"quantile": State(["c"], lambda arms, trials: (trials + 1,))}
_LIMITS = Rule((C,), limit, bonus, tabulate_quantile, _QUANTILES)
_COOLING = {
    "logarithmic": Rule(
        parameters=(GAMMA, C),
        state=_QUANTILES | {"eta": State(["gamma"], lambda arms, trials: (trials + 1,))},
        tabulate=tabulate,
        bonus=bonus,
        logit=logit,
    ),
    "constant": replace(_LIMITS, parameters=(ETA, C), logit=constant_logit),
    "feedback": replace(_LIMITS, adjust=cool, fittable=False),
}


class SoftmaxUCL(Model):
    """The softmax upper-credible-limit model of Reverdy, Srivastava and Leonard (2014).

    Its parameters are `mu0`, `var0`, `gamma` and, on arms with coordinates, `lam`. The horizon
    exponent `c` is 0, and `noise_sd` is the task's, unless they are in `free` or `fixed`.

    Parameters
    ----------
    kernel
        "exponential", "matern32", "matern52" or "squared_exponential".
    cooling
        How precision grows: as gamma·ln t; not at all, from `eta`; or by the feedback rule of the
        regret theorem, which is for simulation only.
    **options
        As for `Model`.

    References
    ----------
    Reverdy, Srivastava and Leonard (2014). Modeling human decision making in generalized Gaussian
    multiarmed bandits. Proceedings of the IEEE 102, 544–571.
    """

    listed_first = ("mu0", "var0", "gamma", "eta", "lam")

    def __init__(
        self,
        task: Task,
        *,
        kernel: str = "exponential",
        cooling: Literal["logarithmic", "constant", "feedback"] = "logarithmic",
        **options: Any,
    ) -> None:
        self._vary(kernel=kernel, cooling=cooling)
        rule = _COOLING[one_of(cooling, _COOLING, "cooling")]
        super().__init__(task, gaussian_learner(checked_task(task), kernel), rule, **options)


class UCL(Model):
    """Deterministic UCL: always the highest limit, with ties broken at random.

    It has the learner and the options of `SoftmaxUCL`, and `var0` = ∞ is the uninformative prior.
    It can be simulated and evaluated, but not fitted.
    """

    def __init__(self, task: Task, *, kernel: str = "exponential", **options: Any) -> None:
        self._vary(kernel=kernel)
        learner = gaussian_learner(checked_task(task), kernel)
        super().__init__(task, learner, replace(_LIMITS, greedy=True), **options)
