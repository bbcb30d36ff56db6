"""The built-in models, by the names that commands and saved fits call them."""

from collections.abc import Callable

from humanbandit.errors import InputError, did_you_mean, listing
from humanbandit.models.baselines import UCB1, EpsilonGreedy, ThompsonSampling
from humanbandit.models.delta import DeltaRule
from humanbandit.models.exp3 import Exp3
from humanbandit.models.heuristics import BiasedRandom, ChoiceKernel, WinStayLoseShift
from humanbandit.models.model import Model
from humanbandit.models.probit import Probit
from humanbandit.models.restless import RestlessKalman
from humanbandit.models.ucb import GPUCB, MeanTracker
from humanbandit.models.ucl import UCL, SoftmaxUCL

MODELS: dict[str, Callable[..., Model]] = {
    "ucl": SoftmaxUCL,
    "gpucb": GPUCB,
    "mean_tracker": MeanTracker,
    "kalman": RestlessKalman,
    "delta": DeltaRule,
    "probit": Probit,
    "choice_kernel": ChoiceKernel,
    "wsls": WinStayLoseShift,
    "random": BiasedRandom,
    "exp3": Exp3,
    "epsilon_greedy": EpsilonGreedy,
    "deterministic_ucl": UCL,
    "ucb1": UCB1,
    "thompson": ThompsonSampling,
}


def model_named(name: str) -> Callable[..., Model]:
    if name not in MODELS:
        raise InputError(
            f"No model is called {name!r}.{did_you_mean(name, MODELS)} "
            f"Use one of {listing(MODELS, 30)}."
        )
    return MODELS[name]


def name_of(model: Model) -> str | None:
    """None for a user's own model, even one that extends a built-in."""
    return next((name for name, kind in MODELS.items() if type(model) is kind), None)
