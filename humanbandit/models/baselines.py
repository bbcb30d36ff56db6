"""The textbook algorithms that UCL's regret is compared with."""

import math
from dataclasses import replace
from typing import Any

from humanbandit.engine.loop import Trial
from humanbandit.models.gaussian import INDEPENDENT_ARMS
from humanbandit.models.heuristics import EPSILON, mostly_greedy, refuse_logit_terms
from humanbandit.models.model import Model
from humanbandit.models.parts import Learner, Number, Rule, State
from humanbandit.task import Task


def reset(state: Any, p: Any) -> None:
    for arm in range(len(state.value)):
        state.value[arm], state.pulls[arm] = 0.0, 0.0


def average(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    state.pulls[arm] += 1
    state.value[arm] += (reward - state.value[arm]) / state.pulls[arm]


SAMPLE_MEANS = Learner((), reset, average, {"value": State(), "pulls": State()})


def mean_or_untried(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return state.value[arm] if state.pulls[arm] > 0 else math.inf


def tabulate_width(state: Any, p: Any, trial: Trial) -> None:
    state.width[trial.t] = trial.reward_span * math.sqrt(2 * math.log(max(trial.t - 1, 1)))


def confidence(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return state.width[trial.t] / math.sqrt(state.pulls[arm]) if state.pulls[arm] > 0 else math.inf


def upper_bound(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return state.value[arm] + confidence(state, p, trial, arm)


def posterior_draw(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    sd = state.sd[arm]
    return math.inf if math.isinf(sd) else state.value[arm] + sd * trial.normal[arm]


class UCB1(Model):
    """Each arm once, then the highest mean + w·sqrt(2·ln n/n_i), after n trials with n_i on arm i.

    w is the width of the reward scale. It has no parameters.

    References
    ----------
    Auer, Cesa-Bianchi and Fischer (2002). Finite-time analysis of the multiarmed bandit problem.
    Machine Learning 47, 235–256.
    """

    def __init__(self, task: Task, **options: Any) -> None:
        widths = {"width": State(shape=lambda arms, trials: (trials + 1,))}
        rule = Rule((), upper_bound, confidence, tabulate_width, widths, greedy=True)
        super().__init__(task, SAMPLE_MEANS, rule, **options)


class EpsilonGreedy(Model):
    """An untried arm, or else the highest mean, but a share `epsilon` of choices is random."""

    def __init__(self, task: Task, **options: Any) -> None:
        refuse_logit_terms(options)
        rule = Rule((replace(EPSILON, typical=0.1),), mean_or_untried, adjust=mostly_greedy)
        super().__init__(task, SAMPLE_MEANS, rule, **options)


class ThompsonSampling(Model):
    """The arm whose draw from its own posterior is highest, from the prior `mu0` and `var0`.

    It can only be simulated. On two arms, `Probit` with strategy="thompson" can be fitted.
    """

    def __init__(self, task: Task, **options: Any) -> None:
        rule = Rule((), posterior_draw, greedy=True, samples=True)
        super().__init__(task, INDEPENDENT_ARMS, rule, **options)
