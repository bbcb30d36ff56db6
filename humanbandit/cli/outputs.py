"""Write results to a folder."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from humanbandit.errors import InputError

FIT_TABLES = ("params", "stats", "summary", "group", "effects")


def refuse_overwriting(inputs: Iterable[Any], outputs: list[Path]) -> None:
    read = {path.expanduser().resolve() for path in inputs if path}
    for path in outputs:
        if path.expanduser().resolve() in read:
            raise InputError(f"The results would replace the input {path}. Choose another --out.")


def prepare(out: Path, inputs: Iterable[Any], tables: Iterable[str] = FIT_TABLES) -> None:
    """Fail now, and not after a long fit."""
    refuse_overwriting(inputs, [out / f"{name}.csv" for name in tables])
    out.expanduser().mkdir(parents=True, exist_ok=True)


def write(result: Any, out: Path | None, name: str = "fit.nc") -> None:
    from humanbandit.files import write_csv

    if out is None:
        print("\nAdd -o FOLDER to save the results.")
        return
    result.save(out / name)
    tables = {f"{stem}.csv": table for stem, table in result.tables().items()}
    for file, table in tables.items():
        write_csv(table, out / file)
    print(f"\nWrote {', '.join(tables)} and {name} in {out}")


def fit_file(path: Path) -> Path:
    """A saved fit, given as itself or as the folder that `write` put it in."""
    return path / "fit.nc" if path.expanduser().is_dir() else path


def write_report(fit: Any, out: Path, **options: Any) -> None:
    import humanbandit as hb

    is_file = out.suffix.lower() == ".html" and not out.expanduser().is_dir()
    path = out if is_file else out / "report.html"
    hb.write_report(fit, path, **options)
    print(f"Wrote {path}")


def draw(plot: Callable[[], Any], path: Path) -> None:
    """Save the figure that `plot` makes. It needs no display."""
    import matplotlib.pyplot as plt
    import numpy as np

    plt.switch_backend("agg")
    figure = np.ravel(plot())[0].figure
    figure.savefig(path.expanduser(), dpi=150)
    plt.close(figure)
    print(f"Drew {path}")


def draw_recovery(study: Any, out: Path) -> None:
    for sizes in study.settings["designs"]:
        ending = "".join(f"-{n}-{name}" for name, n in sizes.items() if name in study.table)
        draw(partial(study.plot, **sizes), out / f"recovery{ending}.png")
        draw(partial(study.plot_tradeoffs, **sizes), out / f"tradeoffs{ending}.png")
