"""The public data that the analyses share. Needs HUMANBANDIT_DATA; see data/README.md."""

import os
from pathlib import Path

import pandas as pd

import humanbandit as hb

GRID = hb.grid(8, 8)


def path(name: str) -> Path:
    return Path(os.environ["HUMANBANDIT_DATA"]) / name


def wu_trials() -> pd.DataFrame:
    """Wu et al. 2020, without round 10, which is a bonus round."""
    columns = {"subject": "id", "block": ["context", "round"], "choice": ["x", "y"], "reward": "z"}
    return hb.read_trials(path("wu2020/choices.csv"), **columns, arms=GRID).query("round <= 9")


def wu_landscapes(kind: str) -> pd.DataFrame:
    """The mean rewards of the 40 "rough" or "smooth" landscapes: landscape × arm."""
    tiles = pd.read_json(path(f"wu2020/{kind}Environment.json"))
    arms = [tile["x1"] + 8 * tile["x2"] for tile in tiles.iloc[:, 0]]
    return tiles.map(lambda tile: 100 * tile["y"]).set_axis(arms).T
