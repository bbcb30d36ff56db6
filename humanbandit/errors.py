"""The error for input that the user can put right, and helpers for wording it."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


class FitWarning(UserWarning):
    """Some or all of a result should not be relied on. Printing the result says why."""


_announcing = ContextVar("announcing", default=True)


def announce(failure: str) -> None:
    """Warn the caller of the function that calls this."""
    if _announcing.get():
        warnings.warn(failure, FitWarning, stacklevel=3)


@contextmanager
def unannounced() -> Iterator[None]:
    """For callers that report failures themselves. Unlike a warnings filter, it suits threads."""
    token = _announcing.set(False)
    try:
        yield
    finally:
        _announcing.reset(token)


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items with commas, cutting a long list short."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(number: int, noun: str) -> str:
    """Write '1 block' or '1,200 blocks'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """Suggest the nearest known name, as a sentence with a leading space, if one is near."""
    near = get_close_matches(str(name), [str(item) for item in known], n=1)
    return f" Did you mean {near[0]!r}?" if near else ""
