"""The `humanbandit` command. Numerical libraries load only once a command runs."""

import atexit
import gc
import io
import re
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter
from cyclopts.config import Dict

from humanbandit import __version__
from humanbandit.cli import commands, comparison, regret, studies
from humanbandit.errors import InputError

app = App(
    name="humanbandit",
    help="Fit models of human exploration to choice logs from bandit experiments.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_none",
)
for _command in (
    commands.demo,
    commands.check,
    commands.fit,
    comparison.compare,
    commands.report,
    studies.simulate,
    studies.recover,
    regret.regret,
):
    app.command(_command)


@app.meta.default
def _with_config(
    *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
    config: Annotated[Path | None, Parameter(help="A TOML file of options.")] = None,
) -> None:
    options = _read_options(config) if config else {}
    if tokens[:1] == ("check",):  # so that it takes the file written for `fit`
        of_fit, own = (
            {
                name[2:]
                for argument in app[command].assemble_argument_collection()
                for name in argument.names
            }
            for command in ("fit", "check")
        )
        options = {k: v for k, v in options.items() if k.replace("_", "-") not in of_fit - own}
    app.config = config and Dict(options, source=str(config), use_commands_as_keys=False)
    app(tokens)


def _read_options(path: Path) -> dict[str, Any]:
    """A TOML file's options, with each table as a list of name=value."""
    try:
        options = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Correct it.") from None
    for option, table in options.items():
        if option.replace("_", "-") in ("forced", "carry-over"):
            options[option] = str(table)  # each is a column's name or a value
        if isinstance(table, dict):
            between = ".." if option == "bounds" else ","
            joint = " ~ " if option == "formula" else "="
            options[option] = [f"{k}{joint}{between.join(map(str, x))}" for k, x in _flat(table)]
    return options


def _flat(table: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{part}", items) for part, items in _flat(value))
        else:
            yield name, value if isinstance(value, list) else [value]


def run() -> None:
    """`main`, as a whole process.

    Python would spend a fifth of a short command searching its libraries for garbage.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    main()


def main(tokens: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ID may not fit its encoding
    try:
        app.meta(tokens)
    except InputError as error:
        sys.exit(f"Error: {_with_options(str(error))}")
    except OSError as error:
        sys.exit(f"Error: {error}. Check the path, its permissions and the free space.")


def _with_options(message: str) -> str:
    """Add the command line's spelling to advice such as block=["context", "round"]."""

    def both(match: re.Match[str]) -> str:
        value = re.sub(r"""[][{}"']""", "", match[2]).replace(", ", ",").replace(": ", "=")
        return f"{match[0]} (here, --{match[1]} {value or 'none'})"

    names = "subject|block|trial|choice|reward|forced|missed|free|sides|keys|where|table"
    return re.sub(rf"""\b({names})=(\[.*?]|{{.*?}}|".*?"|'.*?'|-?[\d.]*\d)""", both, message)
