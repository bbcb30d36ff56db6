"""Gather a fit's tables and figures into the page."""

import base64
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from humanbandit.checks.predictive import posterior_predictive
from humanbandit.environments import Environment
from humanbandit.errors import InputError
from humanbandit.files import PathLike, replacing
from humanbandit.fitting.fitted import Fit
from humanbandit.models.model import Model
from humanbandit.plots.estimates import effect_panels, estimate_panels
from humanbandit.report.methods import methods, versions
from humanbandit.trials.cells import Cells
from humanbandit.trials.describe import facts
from humanbandit.trials.parse import parse_trials

_DRAWS = 100
_MOST_ROWS = 2000  # of participants' estimates


def write_report(
    fit: Fit,
    path: PathLike,
    *,
    trials: pd.DataFrame | None = None,
    environment: Environment | None = None,
    means: Any = None,
    model: Model | None = None,
    title: str | None = None,
    read: dict[str, str] | None = None,
    n_jobs: int = -1,
) -> None:
    """Write one HTML file with what was read, estimates, diagnostics, checks and methods.

    It needs no network. It shows participants' IDs, but none of their trials.

    Parameters
    ----------
    fit, trials, means, model, n_jobs
        As in `posterior_predictive`.
    environment
        A bandit, for a second check in which the model plays by itself.
    title
        The page's heading.
    read
        Facts about the log by label, in place of those about the fitted trials.
    """
    if not isinstance(fit, Fit):
        raise InputError("A report is about the result of fit_mle or fit_hierarchical.")
    if Path(path).expanduser().is_dir():
        raise InputError(f"{path} is a folder. Give a file's name, such as report.html.")
    model = fit.usable_model(model)
    result: Any = fit  # either kind has an overview, a summary and diagnostics
    options = {"model": model, "draws": _DRAWS, "means": means, "n_jobs": n_jobs}
    bandits = [None, environment] if environment else [None]
    checks = [posterior_predictive(fit, trials, environment=x, **options) for x in bandits]
    effects = getattr(fit, "effect_table", pd.DataFrame())
    paragraph, references = methods(fit, model, checks)
    cells = Cells(fit.trials, "")
    content = {
        "title": title or f"{type(model).__name__} fitted to {fit.who}",
        "model": fit.settings["model"],
        "cautions": fit.cautions(),
        "read": read or facts(cells, parse_trials(cells, fit.task.arms), rows=False),
        "diagnostics": result.diagnostics,
        "hierarchical": "method" in fit.settings,
        "overview": _table(result.overview().rename_axis("parameter").reset_index()),
        "estimate_figures": [
            _figure(
                f"Estimates of {name}",
                _height(fit),
                estimate_panels,
                rows,
                fit.params.index,
                fit.settings,
            )
            for name, rows in fit.estimates.groupby("parameter", sort=False)
        ],
        "group": _table(result.summary().drop(columns=["mean", "sd"]))
        if "method" in fit.settings
        else None,
        "effects": _table(_in_natural_units(effects)) if len(effects) else None,
        "effect_figures": [
            _figure(f"Effects on {name}", 1.3 + 0.4 * len(rows), effect_panels, rows, fit.settings)
            for name, rows in (effects.groupby("parameter", sort=False) if len(effects) else [])
        ],
        "participants": _table(_by_participant(fit)),
        "left_out": max(0, len(fit.params) - _MOST_ROWS),
        "checks": [_section(check) for check in checks],
        "methods": paragraph,
        "references": references,
        "versions": versions(),
    }
    loader = jinja2.PackageLoader("humanbandit", "report")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    with replacing(path) as temporary:
        temporary.write_text(templates.get_template("page.html").render(content), "utf-8")


def _height(fit: Fit) -> float:
    return max(2.4, 1 + 0.15 * len(fit.params)) if len(fit.params) <= 24 else 2.8


def _in_natural_units(effects: pd.DataFrame) -> pd.DataFrame:
    """The unconstrained estimates are in the group's table."""
    numbers = ["as_numbers"] if effects["as_numbers"].ne("").any() else []
    change = ["baseline", "change", "change_lower", "change_upper"]
    return effects[["parameter", "term", "reference", *numbers, *change, "credible"]]


def _section(check: Any) -> dict[str, Any]:
    summary, labels = check.summary(), check.settings["labels"]
    misses = [
        f"{labels[name][0]}: {_text(row['observed'])} observed, against {_text(row['lower'])} to "
        f"{_text(row['upper'])} from the model"
        for name, row in summary[summary["misfit"]].iterrows()
    ]
    return {
        "mode": check.settings["mode"],
        "notes": check.notes,
        "misses": misses,
        "table": _table(summary.reset_index()),
        "figures": [
            _figure(
                f"Observed and predicted {label}", 3, lambda ax, name=name: check.plot(ax, name)
            )
            for name, (label, _) in labels.items()
            if name in summary.index  # blocks of one trial have no switches, for example
        ],
    }


def _by_participant(fit: Fit) -> pd.DataFrame:
    rows = fit.estimates.iloc[: _MOST_ROWS * len(fit.params.columns)]
    text = rows["estimate"].map(_text)
    if "lower" in rows and len(rows):
        text += (" (" + rows["lower"].map(_text) + " to " + rows["upper"].map(_text) + ")").where(
            text != "", ""
        )
    params = fit.params.iloc[:_MOST_ROWS]
    return pd.DataFrame(
        text.to_numpy().reshape(params.shape), params.index, params.columns
    ).reset_index()


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return (
            ""
            if pd.isna(value)
            else f"{value:,.0f}"
            if 1000 <= abs(value) < 1e7
            else f"{value:.4g}"
        )
    return str(value)


def _table(table: pd.DataFrame) -> dict[str, Any]:
    rows = [list(map(_text, row)) for row in table.astype(object).to_numpy().tolist()]
    return {"header": [str(name).replace("_", " ") for name in table], "rows": rows}


def _figure(
    description: str, height: float, draw: Callable[..., Any], *arguments: Any
) -> dict[str, str]:
    """Each panel is its own image, so that the page can stack them on a phone."""
    figure, image = Figure((3.8, height), dpi=160, layout="none"), io.BytesIO()
    FigureCanvasAgg(figure)  # so that laying out and drawing share their measurements of text
    ax = figure.subplots()
    ax.spines[["top", "right"]].set_visible(False)
    draw(*arguments, ax)
    # Laid out once here, since a figure that lays itself out is drawn several times over.
    TightLayoutEngine(pad=0.4).execute(figure)
    # Long tick labels narrow the axes, and the layout ignores the width of the label below them.
    if ax.xaxis.label.get_window_extent().width > ax.bbox.width:
        ax.xaxis.label.set(x=1, horizontalalignment="right")
    figure.savefig(image, format="png", dpi=160, facecolor="white")
    return {"description": description, "png": base64.b64encode(image.getvalue()).decode()}
