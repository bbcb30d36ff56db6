"""The choice kernel: a delta rule on the choices themselves, which any rule can add."""

from dataclasses import replace
from typing import Any

from humanbandit.engine.compiler import Bound
from humanbandit.engine.loop import Trial
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import Number, Rule, State
from humanbandit.trials.choices import MISSED

#     C_i ← C_i + alpha_c·([i is chosen] − C_i)        logit_i += beta_c·C_i

own: Any = None  # the other rule's version of each step


def reset(state: Any, p: Any) -> None:
    own(state, p)
    for i in range(len(state.habit)):
        state.habit[i] = 0.0


def after(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    own(state, p, trial, arm, reward)
    if arm != MISSED:
        for i in range(len(state.habit)):
            state.habit[i] += p.alpha_c * ((i == arm) - state.habit[i])


def logit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return own(state, p, trial, arm) + p.beta_c * state.habit[arm]


ALPHA_C = Parameter("alpha_c", "learning rate of habits", (0, 1), typical=0.3, transform="logit")
BETA_C = Parameter("beta_c", "logit added by a full habit", (-30, 30), typical=0.5, spread=2)


def with_choice_kernel(rule: Rule) -> Rule:
    mine = [parameter.name for parameter in rule.parameters]
    arrays = {
        name: replace(array, depends_on=mine) if array.depends_on is None else array
        for name, array in rule.state.items()
    }
    return replace(
        rule,
        parameters=(*rule.parameters, ALPHA_C, BETA_C),
        state=arrays | {"habit": State(["alpha_c"])},
        reset=Bound(reset, own=rule.reset),
        after=Bound(after, own=rule.after),
        logit=Bound(logit, own=rule.logit),
    )
