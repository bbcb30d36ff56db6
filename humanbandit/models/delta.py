"""The delta rule with a softmax choice."""

from dataclasses import replace
from typing import Any

from humanbandit.engine.loop import Trial
from humanbandit.errors import InputError
from humanbandit.models.model import Model
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import Learner, Number, Rule
from humanbandit.task import Task

#     V_a ← V_a + alpha·(r − V_a)        P(i) ∝ exp(beta·V_i)


def reset(state: Any, p: Any) -> None:
    for arm in range(len(state.value)):
        state.value[arm] = p.v0


def learn(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    state.value[arm] += p.alpha * (reward - state.value[arm])


def logit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return p.beta * state.value[arm]


ALPHA = Parameter("alpha", "learning rate", bounds=(0, 1), typical=0.3, transform="logit")
V0 = Parameter("v0", "initial value", bounds=(-3, 3), typical=0, spread=0.4, unit="reward")
BETA = Parameter(
    "beta", "inverse temperature", bounds=(0, 1000), typical=5, unit="1/points", transform="log"
)

SOFTMAX = Rule(parameters=(BETA,), logit=logit)


class DeltaRule(Model):
    """The delta (Rescorla–Wagner) rule, with learning rate `alpha` and inverse temperature `beta`.

    Every arm starts a block at `v0`. Unless it is given or in `free`, that is the middle of the
    task's `reward_range`, or 0 without one. It takes the options of `Model`.
    """

    listed_first = ("alpha", "beta")

    def __init__(self, task: Task, v0: float | None = None, **options: Any) -> None:
        if v0 is not None:
            fixed = options.get("fixed") or {}
            if "v0" in fixed:
                raise InputError("v0 is given both by itself and in fixed. Give it once.")
            options["fixed"] = {**fixed, "v0": v0}
        middle = sum(getattr(task, "reward_range", None) or (0, 0)) / 2
        learner = Learner((ALPHA, replace(V0, default=middle)), reset, learn)
        super().__init__(task, learner, SOFTMAX, **options)
