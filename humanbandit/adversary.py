"""A bandit that sets each trial's payoffs after seeing the choices so far."""

from collections.abc import Callable
from typing import Any

import numpy as np

from humanbandit.arguments import interval
from humanbandit.engine.compiler import Bound
from humanbandit.engine.loop import Floats, Integers
from humanbandit.environments import Deal, Environment, check_count
from humanbandit.errors import InputError
from humanbandit.labels import is_number
from humanbandit.task import Task
from humanbandit.trials.pack import TrialArrays

LOW: Any = None
HIGH: Any = None
RATE: Any = None
respond: Any = None


def punish_habits(payoffs: Floats, choices: Integers) -> None:
    for arm in range(len(payoffs) if len(choices) else 0):
        payoffs[arm] += RATE * ((LOW if arm == choices[-1] else HIGH) - payoffs[arm])


def set_payoffs(payoffs: Floats, choices: Integers, first: int, row: int) -> None:
    now = payoffs[row]
    for arm in range(len(now)):
        now[arm] = payoffs[row - 1, arm] if row > first else (LOW + HIGH) / 2
    respond(now, choices[first:row])
    for arm in range(len(now)):
        now[arm] = min(max(now[arm], LOW), HIGH)


class Adversary(Environment):
    """Payoffs that react to the block's earlier choices, and never to the current one.

    Parameters
    ----------
    react
        `react(payoffs, choices)` changes `payoffs`, which hold the last trial's, or the middle of
        the range at a block's start. `choices` are the arms so far, numbered from 0, with -1 for a
        missed trial. It is compiled, as a model's steps are. By default, the arm just chosen
        moves a share `rate` of the way to the lowest payoff, and the others to the highest.
    payoff_range
        Payoffs are clipped to it.
    """

    def __init__(
        self,
        react: Callable[[Floats, Integers], None] | None = None,
        *,
        rate: float = 0.1,
        payoff_range: tuple[float, float] = (-1, 1),
    ) -> None:
        if not (is_number(rate) and 0 <= rate <= 1):
            raise InputError(f"rate is {rate!r}. Give a number from 0 to 1.")
        if not (react is None or callable(react)):
            raise InputError("react is a function of the payoffs and the choices so far.")
        self.react, self.rate = react, float(rate)
        self.payoff_range = interval(payoff_range, "payoff_range")

    def deal(self, task: Task, trials: TrialArrays, rng: np.random.Generator, named: Any) -> Deal:
        rows, ends = len(trials.choice), dict(zip(("LOW", "HIGH"), self.payoff_range, strict=True))
        check_count(rows, task)
        own = self.react or Bound(punish_habits, RATE=self.rate, **ends)
        payoffs, step = np.empty((rows, len(task.arms))), Bound(set_payoffs, respond=own, **ends)
        return Deal(payoffs, np.arange(rows), np.zeros(len(task.arms)), react=step)

    def reward_range(self, task: Task) -> tuple[float, float]:
        return self.payoff_range

    def __repr__(self) -> str:
        how = getattr(self.react, "__name__", f"rate={self.rate:g}")
        return f"Adversary({how}, payoff_range={self.payoff_range})"
