"""What the benchmarks share."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import humanbandit as hb


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def best_times(jobs: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's shortest time. They take turns, so that a busy spell slows them all alike."""
    times = [{name: seconds(job) for name, job in jobs.items()} for _ in range(rounds)]
    return {name: min(row[name] for row in times) for name in jobs}


def public_data() -> Path:
    return Path(os.environ["HUMANBANDIT_DATA"])


def wu_spatial() -> pd.DataFrame:
    trials = hb.read_trials(
        public_data() / "wu2020/choices.csv",
        subject="id",
        block=["context", "round"],
        choice=["x", "y"],
        reward="z",
        arms=hb.grid(8, 8),
    )
    return trials.query("context == 'spatial' and round <= 9")
