"""Write a fit's regressors as BIDS events files, for model-based fMRI."""

import json
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from humanbandit import __version__
from humanbandit.errors import InputError, counted
from humanbandit.files import PathLike, inert, replacing
from humanbandit.fitting.fitted import Fit
from humanbandit.labels import as_text, is_number
from humanbandit.models.model import Model
from humanbandit.models.tables import rows_for
from humanbandit.trials.cells import Cells
from humanbandit.trials.pack import pack_trials
from humanbandit.trials.table import standardised

_MEANINGS = {
    "value": "Expected reward of the chosen arm, before the choice",
    "uncertainty": "Standard deviation of that belief",
    "bonus": "Exploration bonus of the chosen arm",
    "other_value": "Expected reward of the most valuable other arm on offer",
    "other_uncertainty": "Standard deviation of that belief",
    "other_bonus": "Exploration bonus of that arm",
    "other_arm": "The most valuable other arm on offer",
    "prediction_error": "Reward minus value",
    "entropy": "Entropy of the choice probabilities, in nats",
}


def write_events(
    fit: Fit,
    trials: pd.DataFrame,
    folder: PathLike,
    *,
    onset: str | Mapping[str, str] = "onset",
    duration: Any = None,
    run: str | None = None,
    session: str | None = None,
    task: str = "bandit",
    overwrite: bool = False,
    model: Model | None = None,
) -> list[Path]:
    """Write an events file for each participant and run, and return their paths.

    Parameters
    ----------
    fit, trials
        The regressors are those of `fit.params` on these trials, which have the onsets.
    folder
        Gets `sub-*/func/*_events.tsv`, and a JSON file that describes the columns.
    onset
        A column of seconds from the run's start, or one for each `trial_type`, as in
        {"choice": "choice_onset", "feedback": "feedback_onset"}. A missing onset makes no event.
    duration
        Seconds, or a column. By default the column `duration`, or else 0.
    run, session
        Columns. By default those of the same names, if there are any.
    task
        The task's label in the files' names.
    overwrite
        Whether to replace files, which might be a study's raw events.
    model
        After `load`, a model of your own again.
    """
    if not isinstance(fit, Fit):
        raise InputError("The first argument is the result of fit_mle or fit_hierarchical.")
    model, trials = fit.usable_model(model), standardised(trials, fit.task).reset_index(drop=True)
    units = pack_trials(trials, fit.task, fit.params.index.names[1:]).units
    cells = Cells(trials, "the trials")
    params = fit.params.iloc[rows_for(units, fit.params.index, spare=True)]
    shared = trials[["block", "trial", "choice", "reward", "forced"]].join(
        model.regressors(trials, params)
    )
    duration = (cells.find("duration") or 0) if duration is None else duration
    if isinstance(duration, str):
        duration = cells.numbers(cells.require(duration, "duration"), "where it is unknown")
    elif not is_number(duration) or not 0 <= duration < np.inf:
        raise InputError(f"duration is {duration!r}. Give seconds, 0 or more, or a column.")
    files, parts = _file_names(cells, {"sub": "subject", "ses": session, "run": run}, task), []
    for kind, name in (onset if isinstance(onset, Mapping) else {"trial": onset}).items():
        times = cells.numbers(cells.require(name, "onset"), "for no event")
        cells.refuse(
            pd.DataFrame({"file": files, "time": times}).duplicated().to_numpy() & ~np.isnan(times),
            lambda _: "this onset is repeated within a run. Name the column of runs as run.",
        )
        front = pd.DataFrame({"onset": times, "duration": duration, "trial_type": str(kind)})
        parts.append(front.join(shared).assign(file=files)[~np.isnan(times)])
        if missing := int(np.isnan(times).sum()):
            logging.getLogger("humanbandit").warning(
                "%s had no %s.", counted(missing, "trial"), name
            )

    root, events = Path(folder).expanduser(), pd.concat(parts).sort_values("onset", kind="stable")
    tables = {root / name: rows.drop(columns="file") for name, rows in events.groupby("file")}
    sidecar = root / f"task-{_label(task)}_events.json"
    if not overwrite and (there := [path for path in (*tables, sidecar) if path.exists()]):
        raise InputError(f"{there[0]} exists. Choose another folder, or pass overwrite=True.")
    for path, table in tables.items():
        with replacing(path) as temporary:
            inert(table).to_csv(temporary, sep="\t", na_rep="n/a", index=False, lineterminator="\n")
    source = f"From {model!r}, fitted by humanbandit {__version__}"
    with replacing(sidecar) as temporary:
        described = {
            name: {"Description": f"{text}. {source}."} for name, text in _MEANINGS.items()
        }
        temporary.write_text(json.dumps(described, indent=2), "utf-8")
    return list(tables)


def _label(text: Any) -> str:
    """BIDS labels hold only letters and digits."""
    if not (label := re.sub(r"[^a-zA-Z0-9]", "", re.sub(r"^(sub|ses|run)-", "", as_text(text)))):
        raise InputError(
            f"{text!r} has no ASCII letter or digit to put in a file's name. Rename it."
        )
    return label


def _file_names(cells: Cells, columns: dict[str, Any], task: str) -> Any:
    parts = {}
    for (entity, name), usual in zip(columns.items(), ("subject", "session", "run"), strict=True):
        if (column := cells.find(usual) if name is None else cells.require(name, usual)) is None:
            continue
        codes, values = cells.labels(column)
        labels = pd.Index(map(_label, values))
        if (twins := labels.str.lower().duplicated(keep=False)).any():
            a, b = values[twins][:2]
            raise InputError(f"{column} {a!r} and {b!r} would share a file's name. Rename one.")
        if entity == "run" and not labels.str.isdigit().all():
            raise InputError(f"BIDS runs are numbers, but {column} has {values[0]!r}. Number them.")
        parts[entity] = (f"{entity}-" + labels)[codes]
    place = stem = parts["sub"]
    if "ses" in parts:
        place, stem = place + "/" + parts["ses"], stem + "_" + parts["ses"]
    ending = "_" + parts["run"] if "run" in parts else ""
    return (place + "/func/" + stem + f"_task-{_label(task)}" + ending + "_events.tsv").to_numpy()
