"""A progress bar that shows only where a person is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(label: str, total: int, show: bool) -> Iterator[Callable[[int], None]]:
    """Give a function that advances the bar."""
    console = Console(stderr=True)
    hidden = not (show and (console.is_terminal or console.is_jupyter))
    with Progress(console=console, transient=True, disable=hidden) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))
