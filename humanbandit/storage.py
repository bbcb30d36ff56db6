"""Save and load results as NetCDF. docs/file-format.md describes the layout."""

import io
import json
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import humanbandit
from humanbandit.errors import InputError
from humanbandit.files import PathLike, replacing
from humanbandit.models.catalog import model_named, name_of
from humanbandit.task import Task

FORMAT_VERSION = 1

_KINDS = {
    "mle": "MLEFit",
    "hierarchical": "HierarchicalFit",
    "recovery": "Recovery",
    "power": "Power",
    "calibration": "Calibration",
    "predictive": "Predictive",
    "comparison": "Comparison",
    "model_recovery": "ModelRecovery",
    "regret": "Regret",
}


class Result:
    """A dataclass of tables and JSON values, and perhaps a model, a task and an ArviZ `idata`."""

    def save(self, path: PathLike) -> None:
        """Write this to a NetCDF file, which `load` reads."""
        import h5netcdf

        if Path(path).expanduser().is_dir():
            raise InputError(f"{path} is a folder. Give a file's name, such as fit.nc.")
        values = {name: value for name, value in vars(self).items() if name[0] != "_"}
        idata = values.pop("idata", None)
        tables = {k: values.pop(k) for k in list(values) if isinstance(values[k], pd.DataFrame)}
        values["kind"] = next(kind for kind, name in _KINDS.items() if name == type(self).__name__)
        if "task" in values:
            values["task"] = values["task"].to_dict()
        if model := values.get("model"):
            values["model"] = {"name": name_of(model), "options": model.options()}
        with replacing(path) as temporary:
            if idata is not None:
                idata.to_netcdf(temporary, engine="h5netcdf")
            with h5netcdf.File(temporary, "w" if idata is None else "a") as file:
                file.attrs["humanbandit_format"] = FORMAT_VERSION
                file.attrs["metadata"] = json.dumps(values)
                for name, table in tables.items():
                    # NetCDF's own variables lose missing text, nullable columns and a MultiIndex.
                    content = np.frombuffer(_storable(table).to_parquet(), dtype=np.uint8)
                    file.dimensions[f"{name}_bytes"] = len(content)
                    file.create_variable(name, (f"{name}_bytes",), data=content, fletcher32=True)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def load(path: PathLike) -> Any:
    """Read a result that `save` wrote. Nothing in the file is run as code."""
    import h5netcdf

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
            values = json.loads(file.attrs["metadata"])
            values |= {name: _table(stored) for name, stored in file.variables.items()}
            groups = list(file.groups)
        if groups:
            values["idata"] = _tree(path, groups)
        if "task" in values:
            values["task"] = Task.from_dict(values["task"])
        if model := values.get("model"):
            known = model["name"] and model_named(model["name"])
            values["model"] = known and known(values["task"], **model["options"])
        return getattr(humanbandit, _KINDS[values.pop("kind")])(**values)
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path.name} is damaged, or is not a result that humanbandit saved ({error}). "
            "Give the path of a file written by save, or by a command."
        ) from None


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Parquet cannot hold the categories that `pd.cut` makes, so they are kept as text."""
    cut = table.select_dtypes("category")
    return table.assign(
        **{
            name: column.cat.rename_categories(str)
            for name, column in cut.items()
            if isinstance(column.cat.categories, pd.IntervalIndex)
        }
    )


def _table(stored: Any) -> pd.DataFrame:
    table = pd.read_parquet(io.BytesIO(stored[...].tobytes()))
    if "offered" in table and table["offered"].dtype == object:  # Parquet returns tuples as arrays
        table["offered"] = table["offered"].map(lambda arms: tuple(arms.tolist()))
    return table


def _tree(path: Path, groups: list[str]) -> Any:
    import xarray as xr

    return xr.DataTree.from_dict(
        {group: xr.load_dataset(path, group=group, engine="h5netcdf") for group in groups}
    )
