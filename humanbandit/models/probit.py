"""Gershman's probit models of directed and random exploration on two arms."""

import math
from dataclasses import replace
from typing import Any, Literal

from humanbandit.arguments import one_of
from humanbandit.engine.loop import Trial
from humanbandit.errors import InputError
from humanbandit.models.gaussian import INDEPENDENT_ARMS, MU0, NOISE_SD, VAR0
from humanbandit.models.model import Model, checked_task
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import Number, Rule
from humanbandit.task import Task

#     P(1) = Φ(w1·V + w2·RU + w3·V/TU)
#     V = μ_1 − μ_2        RU = sd_1 − sd_2        TU = sqrt(sd_1² + sd_2²)


def log_normal_cdf(z: Number) -> Number:
    if z > -30:
        return math.log(math.erfc(-z / math.sqrt(2)) / 2)
    x = 1 / (z * z)  # Φ underflows further out, where its series is exact to 1e-12
    series = 1 - x * (1 - 3 * x * (1 - 5 * x * (1 - 7 * x)))
    return -z * z / 2 + math.log(series / (-z * math.sqrt(math.tau)))


def logit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    own, other = state.sd[arm], state.sd[1 - arm]
    v, tu = state.value[arm] - state.value[1 - arm], math.sqrt(own * own + other * other)
    # With two known arms TU is 0, as it is in the limit of no noise.
    tu = max(tu, 1e-9 * trial.reward_span)
    return log_normal_cdf(p.w1 * v + p.w2 * (own - other) + p.w3 * v / tu)


W1 = Parameter("w1", "weight of V", (-1000, 1000), typical=4, spread=8, unit="1/points")
W2 = replace(W1, name="w2", meaning="weight of RU: directed exploration", typical=2)
W3 = Parameter("w3", "weight of V/TU: random exploration", (-100, 100), typical=0.5, spread=1)

_STRATEGIES = {
    "hybrid": (W2, W3),
    "ucb": (W1, W2),
    "thompson": (W3,),
    "value": (W1,),
    "full": (W1, W2, W3),
}
_LEARNER = replace(
    INDEPENDENT_ARMS, parameters=(MU0, replace(VAR0, allow_infinity=False), NOISE_SD)
)


class Probit(Model):
    """A Bayesian learner on two arms, with a probit choice on value and uncertainty.

    `mu0` and `var0` are fitted unless the task has a `prior_mean` and `prior_var`.

    Parameters
    ----------
    strategy
        The weights that are fitted: "hybrid" has `w2` and `w3`, "ucb" `w1` and `w2`, "thompson"
        `w3`, "value" `w1`, and "full" all three. The others are 0.
    **options
        As for `Model`.

    References
    ----------
    Gershman (2018). Deconstructing the human algorithms for exploration. Cognition 173, 34–42.
    """

    listed_first = ("w1", "w2", "w3")

    def __init__(
        self,
        task: Task,
        *,
        strategy: Literal["hybrid", "ucb", "thompson", "value", "full"] = "hybrid",
        **options: Any,
    ) -> None:
        if (n := len(checked_task(task).arms)) != 2:
            raise InputError(f"Probit is for two arms, and the task has {n}. Try SoftmaxUCL.")
        self._vary(strategy=strategy)
        fitted = _STRATEGIES[one_of(strategy, _STRATEGIES, "strategy")]
        weights = [w if w in fitted else replace(w, default=0.0) for w in (W1, W2, W3)]
        super().__init__(task, _LEARNER, Rule(weights, logit), **options)
