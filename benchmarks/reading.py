"""Reading and checking simulated logs, against pandas alone:

python -m uv run benchmarks/reading.py
"""

import tempfile
from pathlib import Path

import pandas as pd
from common import best_times

import humanbandit as hb

DTYPES = {"subject": str, "block": int, "trial": int, "choice": int, "reward": float}

model, bandit = hb.DeltaRule(hb.Task([1, 2, 3, 4])), hb.GaussianProcessBandit(mean=0)
theta = {"alpha": 0.3, "beta": 0.2}


def log(subjects: int) -> pd.DataFrame:
    trials = hb.simulate(model, bandit, theta, subjects=subjects, blocks=10, trials=20, seed=0)
    return trials[list(DTYPES)].round(2)


def compare(name: str, source: Path, paths: list[Path]) -> None:
    jobs = {
        "humanbandit": lambda: hb.read_trials(source),
        "pandas": lambda: pd.concat([pd.read_csv(path, dtype=DTYPES) for path in paths]),
    }
    ours, theirs = best_times(jobs, rounds=5).values()
    print(f"{name}: {ours:.2f} s, pandas {theirs:.2f} s, {ours / theirs:.2f} times as long")


with tempfile.TemporaryDirectory() as name:
    big, folder = Path(name) / "log.csv", Path(name) / "logs"
    log(50_000).to_csv(big, index=False)
    compare("10 million rows", big, [big])
    folder.mkdir()
    for subject, rows in log(2000).groupby("subject"):
        rows.to_csv(folder / f"{subject}.csv", index=False)
    compare("2,000 files", folder, list(folder.iterdir()))
