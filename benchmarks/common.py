"""What the benchmarks share."""

import time
from collections.abc import Callable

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


def wu_spatial() -> pd.DataFrame:
    return hb.datasets.load("wu2020").trials.query("context == 'spatial' and scored")
