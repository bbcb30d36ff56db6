"""The built-in models, by the names that commands and saved fits call them."""

from collections.abc import Callable

from humanbandit.errors import InputError, did_you_mean, listing
from humanbandit.models.delta import DeltaRule
from humanbandit.models.model import Model
from humanbandit.models.ucl import SoftmaxUCL

MODELS: dict[str, Callable[..., Model]] = {"ucl": SoftmaxUCL, "delta": DeltaRule}


def model_named(name: str) -> Callable[..., Model]:
    if name not in MODELS:
        raise InputError(
            f"No model is called {name!r}.{did_you_mean(name, MODELS)} "
            f"Use one of {listing(MODELS)}."
        )
    return MODELS[name]


def name_of(model: Model) -> str | None:
    """None for a user's own model, even one that extends a built-in."""
    return next((name for name, kind in MODELS.items() if type(model) is kind), None)
