"""What the results of recovery, power and calibration studies share."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from humanbandit import __version__
from humanbandit.checks.plans import Plan
from humanbandit.environments import Environment
from humanbandit.models.model import Model
from humanbandit.storage import Result
from humanbandit.task import Task


@dataclass(frozen=True, eq=False, repr=False)
class Study(Result):
    model: Model | None
    task: Task
    table: pd.DataFrame
    settings: dict[str, Any]
    version: str = __version__


def study_settings(
    model: Model,
    environment: Environment,
    designs: list[Plan],
    method: str,
    options: dict[str, Any],
    seed: int,
) -> dict[str, Any]:
    """The settings that every study records, as JSON values."""
    return {
        "model": repr(model),
        "environment": repr(environment),
        "designs": [plan.sizes for plan in designs],
        "method": method,
        "options": {name: repr(value) for name, value in options.items()},
        "seed": seed,
    }
