"""Exp3: exponential weights on importance-weighted payoffs, for adversarial bandits."""

import math
from dataclasses import replace
from typing import Any, Literal

from humanbandit.arguments import one_of
from humanbandit.engine.compiler import Bound
from humanbandit.engine.loop import Integers, Trial, highest
from humanbandit.models.habit import ALPHA_C, BETA_C
from humanbandit.models.model import Model
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import EXTRAS, Learner, Number, Rule, State
from humanbandit.task import Task

#     x_i = δ/n + (1 − δ)·softmax(ε·P)_i        after choosing d:  P_d ← P_d + (r − origin)/x_d

settings: Any = None  # gives δ and ε


def fitted(p: Any, trial: Trial, n: int) -> tuple[Number, Number]:
    return p.delta, p.epsilon


def theorem(p: Any, trial: Trial, n: int) -> tuple[Number, Number]:
    delta = min(1.0, math.sqrt(n) / trial.horizon**0.25)
    return delta, delta / (trial.reward_span * n) * math.sqrt(math.log(n) / trial.horizon)


def tuned(p: Any, trial: Trial, n: int) -> tuple[Number, Number]:
    return 0.0, math.sqrt(2 * math.log(n) / (n * trial.horizon)) / trial.reward_span


def anytime(p: Any, trial: Trial, n: int) -> tuple[Number, Number]:
    return 0.0, math.sqrt(math.log(n) / (n * trial.t)) / trial.reward_span


def reset(state: Any, p: Any) -> None:
    for arm in range(len(state.value)):
        state.value[arm], state.total[arm] = math.nan, 0.0


def learn(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    state.total[arm] += (reward - p.origin) / max(state.chance[arm], 1e-100)


def logit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return settings(p, trial, len(state.total))[1] * state.total[arm]


def mix(state: Any, p: Any, trial: Trial, offered: Integers) -> None:
    logits, n, weight_sum = state.logits, len(offered), 0.0
    top, delta = highest(logits, n), settings(p, trial, len(state.total))[0]
    for k in range(n):
        logits[k] = math.exp(logits[k] - top)
        weight_sum += logits[k]
    for k in range(n):
        state.chance[offered[k]] = delta / n + (1 - delta) * logits[k] / weight_sum
        logits[k] = math.log(state.chance[offered[k]])


DELTA = Parameter("delta", "share of choices made at random", (1e-3, 1), 0.2, transform="logit")
EPSILON = Parameter(
    "epsilon", "learning rate", bounds=(0, 300), typical=1, unit="1/points", transform="log"
)
ORIGIN = Parameter(
    "origin", "reward that counts as 0", (-3, 3), 0, spread=0.4, unit="reward", standard_default=0
)

_EVERYTHING = [x.name for x in (DELTA, EPSILON, ORIGIN, ALPHA_C, BETA_C, *EXTRAS)]
_LOSSES = replace(ORIGIN, standard_default=0.5)  # measured from the best payoff
_SETTINGS = {
    "fitted": (fitted, (DELTA, EPSILON, ORIGIN)),
    "theorem": (theorem, (ORIGIN,)),
    "tuned": (tuned, (_LOSSES,)),
    "anytime": (anytime, (_LOSSES,)),
}


class Exp3(Model):
    """Exp3, with payoffs measured from the middle of the reward scale, whose width is 2M.

    Parameters
    ----------
    settings
        "fitted" has the parameters `delta` and `epsilon`. The others have none: "theorem" sets
        both from the horizon, "tuned" works on losses with no mixing, and "anytime" does so
        without knowing the horizon.
    **options
        As for `Model`.

    References
    ----------
    Auer, Cesa-Bianchi, Freund and Schapire (2002). The nonstochastic multiarmed bandit problem.
    SIAM Journal on Computing 32, 48–77.
    """

    def __init__(
        self,
        task: Task,
        *,
        settings: Literal["fitted", "theorem", "tuned", "anytime"] = "fitted",
        **options: Any,
    ) -> None:
        self._vary(settings=settings)
        function, parameters = _SETTINGS[one_of(settings, _SETTINGS, "settings")]
        # What is learned depends on the chance of the choice, and so on any extras too.
        state = {"value": State([]), "total": State(_EVERYTHING), "chance": State(_EVERYTHING)}
        rule = Rule((), Bound(logit, settings=function), adjust=Bound(mix, settings=function))
        super().__init__(task, Learner(parameters, reset, learn, state), rule, **options)
