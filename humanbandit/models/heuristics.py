"""Models that learn no expected rewards, from Wilson and Collins (2019).

References
----------
Wilson and Collins (2019). Ten simple rules for the computational modeling of behavioral data.
eLife 8, e49547.
"""

import math
from dataclasses import replace
from typing import Any

from humanbandit.engine.loop import Integers, Trial, highest, value_of
from humanbandit.engine.state import nth
from humanbandit.errors import InputError
from humanbandit.labels import as_list, as_text
from humanbandit.models.habit import with_choice_kernel
from humanbandit.models.model import Model, checked_task
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import Learner, Number, Rule, State
from humanbandit.task import Task
from humanbandit.trials.choices import MISSED

MAX_BIASED_ARMS = 12


def no_values(state: Any, p: Any) -> None:
    for arm in range(len(state.value)):
        state.value[arm] = math.nan


def learn_nothing(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    pass


NO_LEARNING = Learner((), no_values, learn_nothing)


def indifferent(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return 0.0


def bias(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return nth(p, arm - 1) if arm > 0 else 0.0


def forget_outcome(state: Any, p: Any) -> None:
    state.outcome = 0


def judge_outcome(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    if arm != MISSED:
        state.outcome = 0 if math.isnan(reward) else 1 if reward > p.threshold else -1


def stay_or_shift(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return 1.0 * state.outcome if arm == trial.previous else 0.0


def mostly_greedy(state: Any, p: Any, trial: Trial, offered: Integers) -> None:
    """The highest logit, except for a share `epsilon` of choices made at random."""
    logits, n, ties = state.logits, len(offered), 0
    top = highest(logits, n)
    for k in range(n):
        ties += value_of(logits[k]) == top
    other = math.log(p.epsilon / n) if p.epsilon > 0 else -math.inf
    best = math.log(p.epsilon / n + (1 - p.epsilon) / ties)
    for k in range(n):
        logits[k] = best if value_of(logits[k]) == top else other


def refuse_logit_terms(options: dict[str, Any]) -> None:
    """Under `mostly_greedy` only the logits' order counts, so such terms have no gradient."""
    named = {*as_list(options.get("extras")), *as_list(options.get("free"))}
    if found := sorted(named & {"stickiness", "distance_cost", "choice_kernel", "threshold"}):
        raise InputError(f"This rule only ranks the arms, so {found[0]} cannot be fitted. Drop it.")


EPSILON = Parameter(
    "epsilon", "share of choices made at random", (1e-6, 1), typical=0.2, transform="logit"
)
THRESHOLD = Parameter(
    "threshold", "reward that a win exceeds", (-3, 3), 0, unit="reward", standard_default=0
)
INDIFFERENT = Rule((), indifferent)


class WinStayLoseShift(Model):
    """Stay after a reward above `threshold`, and otherwise move to any other arm.

    A share `epsilon` of choices is random. `threshold` is the middle of the reward scale unless it
    is in `fixed`. It takes the options of `Model`.
    """

    def __init__(self, task: Task, **options: Any) -> None:
        refuse_logit_terms(options)
        rule = Rule(
            (EPSILON, THRESHOLD),
            stay_or_shift,
            state={"outcome": State(shape=lambda arms, trials: (), integer=True)},
            reset=forget_outcome,
            after=judge_outcome,
            adjust=mostly_greedy,
        )
        super().__init__(task, NO_LEARNING, rule, **options)


class ChoiceKernel(Model):
    """Habit alone, with `alpha_c` and `beta_c`. Other models can add it as an extra."""

    def __init__(self, task: Task, **options: Any) -> None:
        super().__init__(task, NO_LEARNING, with_choice_kernel(INDIFFERENT), **options)


class BiasedRandom(Model):
    """Fixed probabilities. `bias_<arm>` is each later arm's log odds against the first."""

    def __init__(self, task: Task, **options: Any) -> None:
        labels = checked_task(task).labels
        if len(labels) > MAX_BIASED_ARMS:
            raise InputError(
                f"BiasedRandom fits each arm's bias, so it takes at most {MAX_BIASED_ARMS} arms. "
                "Every fit's pseudo_r2 already compares it with uniform choices."
            )
        names = [f"bias_{as_text(label)}" for label in labels[1:]]
        if not all(map(str.isidentifier, names)):
            names = [f"bias_{k}" for k in range(2, len(labels) + 1)]
        biases = [Parameter(name, "log odds against the first arm", (-15, 15), 0) for name in names]
        super().__init__(
            task, NO_LEARNING, replace(INDIFFERENT, parameters=biases, logit=bias), **options
        )
