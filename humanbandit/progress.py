"""A progress bar that shows only where a person is watching."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


class Bar:
    def __init__(self, display: Progress, label: str, total: int | None) -> None:
        self._display, self._task = display, display.add_task(label, total=total)

    def start(self, label: str, total: int) -> None:
        """Begin another stage."""
        self._display.reset(self._task, description=label, total=total)

    def advance(self, steps: int = 1) -> None:
        self._display.advance(self._task, steps)


@contextmanager
def progress_bar(label: str, total: int | None, show: bool) -> Iterator[Bar]:
    console = Console(stderr=True)
    hidden = not (show and (console.is_terminal or console.is_jupyter))
    with Progress(console=console, transient=True, disable=hidden) as display:
        yield Bar(display, label, total)
