"""The delta rule with a softmax choice, and its variants for gains, losses and forgetting."""

import math
from dataclasses import replace
from typing import Any

from humanbandit.engine.compiler import Bound
from humanbandit.engine.loop import Trial
from humanbandit.errors import InputError
from humanbandit.models.model import Model, checked_task, named_in_options
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import Learner, Number, Rule, State, or_else
from humanbandit.task import Task

#     V_a ← V_a + alpha·(r − V_a)        P(i) ∝ exp(beta·V_i)

FICTIVE: Any = None  # whether unchosen arms fade at the learning rate


def reset(state: Any, p: Any) -> None:
    for arm in range(len(state.value)):
        state.value[arm] = p.v0


def learn(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    state.value[arm] += p.alpha * (reward - state.value[arm])


def logit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return p.beta * state.value[arm]


def fade(values: Any, chosen: int, rate: Number, towards: Number) -> None:
    for arm in range(len(values)):
        if arm != chosen:
            values[arm] += rate * (towards - values[arm])


def learn_and_forget(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    error = reward - state.value[arm]
    state.value[arm] += (or_else(p.alpha_negative, p.alpha) if error < 0 else p.alpha) * error
    fade(state.value, arm, p.alpha if FICTIVE else p.forgetting, p.v0)


# Gains and losses apart: V = G + L, and P(i) ∝ exp(beta·G_i + beta_loss·L_i).


def reset_apart(state: Any, p: Any) -> None:
    reset(state, p)
    for arm in range(len(state.value)):
        state.gains[arm], state.losses[arm] = max(p.v0, 0.0), min(p.v0, 0.0)


def learn_apart(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    gains, losses, alpha_loss = state.gains, state.losses, or_else(p.alpha_loss, p.alpha)
    gains[arm] += p.alpha * (reward - trial.loss - gains[arm])
    losses[arm] += alpha_loss * (trial.loss - losses[arm])
    fade(gains, arm, p.alpha if FICTIVE else p.forgetting, max(p.v0, 0.0))
    fade(losses, arm, alpha_loss if FICTIVE else p.forgetting, min(p.v0, 0.0))
    for i in range(len(state.value)):
        state.value[i] = gains[i] + losses[i]


def logit_apart(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return p.beta * state.gains[arm] + or_else(p.beta_loss, p.beta) * state.losses[arm]


ALPHA = Parameter("alpha", "learning rate", bounds=(0, 1), typical=0.3, transform="logit")
V0 = Parameter("v0", "initial value", bounds=(-3, 3), typical=0, spread=0.4, unit="reward")
BETA = Parameter(
    "beta", "inverse temperature", bounds=(0, 1000), typical=5, unit="1/points", transform="log"
)
FORGETTING = replace(
    ALPHA, name="forgetting", meaning="rate at which unchosen arms fade", typical=0.1, default=0.0
)
# Until they are free or fixed, these equal alpha and beta.
ALPHA_NEGATIVE = replace(
    ALPHA, name="alpha_negative", meaning="learning rate for negative errors", default=math.nan
)
ALPHA_LOSS = replace(ALPHA, name="alpha_loss", meaning="learning rate for losses", default=math.nan)
BETA_LOSS = replace(BETA, name="beta_loss", meaning="sensitivity to losses", default=math.nan)

SOFTMAX = Rule(parameters=(BETA,), logit=logit)


class DeltaRule(Model):
    """The delta (Rescorla–Wagner) rule, with learning rate `alpha` and inverse temperature `beta`.

    Name any of these in `free` or `fixed` to add them: `forgetting` of unchosen arms;
    `alpha_negative`, for negative prediction errors; or `alpha_loss` and `beta_loss`, which track
    losses apart from gains.

    Parameters
    ----------
    v0
        Every arm's value at a block's start. Unless it is given or in `free`, that is the middle
        of the task's `reward_range`, or 0 without one.
    fictive
        Whether unchosen arms fade towards `v0` at the learning rate, in place of `forgetting`.
    **options
        As for `Model`.
    """

    listed_first = ("alpha", "beta")

    def __init__(
        self, task: Task, v0: float | None = None, *, fictive: bool = False, **options: Any
    ) -> None:
        named = named_in_options(options)
        if v0 is not None:
            if "v0" in (fixed := options.get("fixed") or {}):
                raise InputError("v0 is given both by itself and in fixed. Give it once.")
            options["fixed"] = {**fixed, "v0": v0}
        if fictive not in (True, False) or (fictive and "forgetting" in named):
            raise InputError("fictive is True or False, and it replaces forgetting. Use one.")
        self._vary(fictive=bool(fictive))
        start = replace(V0, default=sum(checked_task(task).reward_range or (0, 0)) / 2)
        learner, rule = Learner((ALPHA, start), reset, learn), SOFTMAX
        if named & {"alpha_loss", "beta_loss"}:
            if "alpha_negative" in named:
                raise InputError(
                    "alpha_negative does not go with alpha_loss or beta_loss. Drop one."
                )
            if task.prior_mean is not None:
                raise InputError("Gains and losses cannot start from a prior_mean. Give v0.")
            learner = Learner(
                (ALPHA, ALPHA_LOSS, FORGETTING, start),
                reset_apart,
                Bound(learn_apart, FICTIVE=bool(fictive)),
                {"value": State(), "gains": State(), "losses": State()},
            )
            rule = Rule((BETA, BETA_LOSS), logit_apart)
        elif fictive or named & {"alpha_negative", "forgetting"}:
            step = Bound(learn_and_forget, FICTIVE=bool(fictive))
            learner = Learner((ALPHA, ALPHA_NEGATIVE, FORGETTING, start), reset, step)
        super().__init__(task, learner, rule, **options)
