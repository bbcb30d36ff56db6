import os
from pathlib import Path

import matplotlib
import pytest

import humanbandit as hb

ROOT = Path(__file__).parents[1]

matplotlib.use("agg")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("HUMANBANDIT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("HUMANBANDIT_DATA does not name the folder of public data")
    return Path(folder)


@pytest.fixture(scope="session")
def wu(public_data):
    """Wu et al. 2020: the spatial context, without the bonus round."""
    trials = hb.datasets.load("wu2020").trials
    return trials.query("context == 'spatial' and round <= 9")


@pytest.fixture(scope="session")
def two_arms():
    return hb.read_trials(
        ROOT / "data/simulated_two_arms.csv",
        subject="id",
        block=["pace", "game"],
        choice="key",
        reward="points",
    )


@pytest.fixture(scope="session")
def ucl():
    return hb.SoftmaxUCL(hb.Task(["left", "right"], noise_sd=3))
