"""Save and load fits as NetCDF. docs/file-format.md describes the layout."""

import io
import json
from pathlib import Path
from typing import Any

import h5netcdf
import numpy as np
import pandas as pd

from humanbandit.errors import InputError
from humanbandit.files import PathLike, replacing
from humanbandit.fitting.result import MLEFit
from humanbandit.models.catalog import model_named, name_of
from humanbandit.task import Task

FORMAT_VERSION = 1

_TABLES = ("params", "stats", "estimates", "trials")


def save(fit: MLEFit, path: PathLike) -> None:
    model = fit.model and {"name": name_of(fit.model), "options": fit.model.options()}
    metadata = {
        "kind": "mle",
        "version": fit.version,
        "model": model,
        "task": fit.task.to_dict(),
        "settings": fit.settings,
    }
    with replacing(path) as temporary, h5netcdf.File(temporary, "w") as file:
        file.attrs["humanbandit_format"] = FORMAT_VERSION
        file.attrs["metadata"] = json.dumps(metadata)
        for name in _TABLES:
            # NetCDF's own variables lose missing text, nullable columns and a MultiIndex.
            content = np.frombuffer(getattr(fit, name).to_parquet(), dtype=np.uint8)
            file.dimensions[f"{name}_bytes"] = len(content)
            file.create_variable(name, (f"{name}_bytes",), data=content, fletcher32=True)


def load(path: PathLike) -> MLEFit:
    """Read a fit that `save` wrote. Nothing in the file is run as code."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    try:
        with h5netcdf.File(path, "r") as file:
            if (found := int(file.attrs["humanbandit_format"])) > FORMAT_VERSION:
                raise InputError(
                    f"{path.name} has format {found}, and this humanbandit reads up to "
                    f"{FORMAT_VERSION}. Upgrade humanbandit."
                )
            return _read(file)
    except InputError:
        raise
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{path.name} is damaged, or is not a fit that humanbandit saved ({error}). "
            "Give the path of a file written by save, or by the fit command."
        ) from None


def _read(file: Any) -> MLEFit:
    metadata = json.loads(file.attrs["metadata"])
    tables = {name: pd.read_parquet(io.BytesIO(file[name][...].tobytes())) for name in _TABLES}
    if "offered" in tables["trials"]:  # Parquet returns tuples as arrays
        tables["trials"]["offered"] = tables["trials"]["offered"].map(lambda x: tuple(x.tolist()))
    task, stored, model = Task.from_dict(metadata["task"]), metadata["model"], None
    if stored and stored["name"]:
        model = model_named(stored["name"])(task, **stored["options"])
    return MLEFit(model, task, settings=metadata["settings"], version=metadata["version"], **tables)
