"""The interface for learners and choice rules, built in or a user's own.

Steps are plain Python functions, compiled by numba. They read the parameters from `p`, keep what
they must remember in `state`, and never write a derivative.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from humanbandit.engine.loop import Trial
from humanbandit.models.parameters import Parameter

Number = Any  # a float that may carry derivatives


@dataclass(frozen=True)
class State:
    """An array that steps keep between trials. Unless told otherwise, a number for each arm.

    Parameters
    ----------
    depends_on
        The parameters that reach it; by default, all those of its learner or rule. Naming fewer
        makes gradients faster, and naming too few is an error when the model compiles.
    shape
        Its shape, in at most two dimensions, given the number of arms and the most trials between
        resets. With the shape (), it is read and assigned as a plain attribute.
    integer
        Whether it holds whole numbers, for counting and indexing.
    """

    depends_on: Sequence[str] | None = None
    shape: Callable[[int, int], tuple[int, ...]] = lambda arms, trials: (arms,)
    integer: bool = False


def _no_variance(state: Any, p: Any, arm: int, variance: float) -> None:
    pass


def _nothing_after(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    pass


@dataclass(frozen=True)
class Learner:
    """Turns outcomes into beliefs.

    Parameters
    ----------
    parameters
        Its parameters.
    reset
        `reset(state, p)` sets all the beliefs at the start of a block.
    learn
        `learn(state, p, trial, arm, reward)` updates them after a choice with feedback.
    state
        Its arrays by name. `value` holds each arm's expected reward, and `variance`, if it is
        there, the variance of that belief.
    set_variance
        `set_variance(state, p, arm, variance)` gives an arm the task's `prior_var`, after a reset.
    after
        `after(state, p, trial, arm, reward)` runs at the end of every trial. `arm` is -1 if the
        trial was missed, and `reward` is NaN without feedback.
    """

    parameters: Sequence[Parameter]
    reset: Callable[[Any, Any], None]
    learn: Callable[[Any, Any, Trial, int, float], None]
    state: Mapping[str, State] = field(default_factory=lambda: {"value": State()})
    set_variance: Callable[[Any, Any, int, float], None] = _no_variance
    after: Callable[[Any, Any, Trial, int, float], None] = _nothing_after


def _nothing_to_tabulate(state: Any, p: Any, trial: Trial) -> None:
    pass


def _nothing_to_reset(state: Any, p: Any) -> None:
    pass


def _nothing_to_adjust(state: Any, p: Any, trial: Trial, offered: Any) -> None:
    pass


def _no_bonus(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return 0.0


@dataclass(frozen=True)
class Rule:
    """Turns beliefs into probabilities, which are proportional to exp(logit).

    Parameters
    ----------
    parameters
        Its parameters.
    logit
        `logit(state, p, trial, arm)` returns the arm's logit.
    bonus
        `bonus(state, p, trial, arm)` returns the arm's exploration bonus, for the regressors.
    tabulate
        `tabulate(state, p, trial)` stores, at index `trial.t`, values that depend only on the
        parameters, t and the horizon. Blocks with the same horizon share one call.
    state
        Its own arrays by name.
    reset, after
        As for a learner, if the rule remembers something.
    adjust
        `adjust(state, p, trial, offered)` may rewrite `state.logits[k]`, the logit of the arm
        `offered[k]` with any extras, when it must see all the arms on offer at once.
    greedy
        Whether it takes the highest logit, and breaks ties at random. So does any rule at a trial
        where some logit is infinite.
    samples
        Whether it reads the draws in `trial.normal`. It can then only be simulated.
    fittable
        False if its likelihood is too rough to fit, as that of a greedy rule always is.
    """

    parameters: Sequence[Parameter]
    logit: Callable[[Any, Any, Trial, int], Number]
    bonus: Callable[[Any, Any, Trial, int], Number] = _no_bonus
    tabulate: Callable[[Any, Any, Trial], None] = _nothing_to_tabulate
    state: Mapping[str, State] = field(default_factory=dict)
    reset: Callable[[Any, Any], None] = _nothing_to_reset
    after: Callable[[Any, Any, Trial, int, float], None] = _nothing_after
    adjust: Callable[[Any, Any, Trial, Any], None] = _nothing_to_adjust
    greedy: bool = False
    samples: bool = False
    fittable: bool = True


def or_else(value: Number, otherwise: Number) -> Number:
    """For a parameter whose default, NaN, stands for some other number."""
    return otherwise if math.isnan(value) else value


# Any model can add these terms. The trial loop applies them.
EXTRAS = (
    Parameter(
        "lapse",
        "share of choices made at random",
        bounds=(0, 0.99),
        typical=0.03,
        transform="logit",
        default=0.0,
    ),
    Parameter(
        "stickiness",
        "logit added to the previous choice",
        bounds=(-15, 15),
        typical=0,
        default=0.0,
    ),
    Parameter(
        "distance_cost",
        "logit lost for each unit of distance from the previous choice",
        bounds=(-10, 10),
        typical=0,
        spread=0.75,
        unit="1/distance",
        default=0.0,
    ),
)
EXTRA_NAMES = (*(extra.name for extra in EXTRAS), "choice_kernel")
