"""The public data sets, and their download from a server on loopback."""

import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import humanbandit as hb
from humanbandit.datasets import download, studies

CONTENT = b"subjID\ttrial\tchoice\toutcome\n1\t1\t2\t-1\n1\t2\t1\t1\n"
SIZES = {
    "wu2020": (129, 51_600),
    "gershman2018/data1": (45, 9000),
    "gershman2018/data2": (44, 8800),
    "gershman2019": (46, 13_800),
    "tomov2020": (31, 9880),
    "horizon": (31, 74_400),
    "bahrami2020": (965, 144_750),
    "hbayesdm/bandit2arm": (20, 2000),
    "hbayesdm/bandit4arm": (10, 2000),
    "hbayesdm/bandit4arm2": (10, 3000),
    "cpm": (200, 14_399),
}


@pytest.mark.parametrize("name", hb.datasets.names())
def test_each_loads_fits_and_replays(public_data, name):
    trials, task, environment, citation = hb.datasets.load(name)
    assert (trials["subject"].nunique(), len(trials)) == SIZES[name]
    assert citation
    model = hb.DeltaRule(task) if task.noise_sd is None else hb.SoftmaxUCL(task)
    fit = hb.fit_mle(model, trials, level=None)
    assert (fit.stats["problem"] == "").all()
    assert fit.stats["pseudo_r2"].median() > 0
    if environment:  # replaying the real choices pays the real rewards, up to the noise
        again = hb.simulate(
            model, environment, fit.params, design=trials.assign(forced=True), seed=0
        )
        assert again["reward"].corr(trials["reward"]) > (0.5 if "data1" in name else 0.7)
        assert again["reward"].std() == pytest.approx(trials["reward"].std(), rel=0.05)


def test_safe_arms_have_no_noise_and_time_outs_no_reward(public_data):
    for name in ("gershman2019", "tomov2020"):
        trials = hb.datasets.load(name).trials
        chose = trials.dropna(subset="choice")
        first = chose["choice"] == 1
        error = chose["reward"] - chose["mean_1"].where(first, chose["mean_2"])
        spread = error.groupby(chose["sd1"].where(first, chose["sd2"])).std()
        np.testing.assert_allclose(spread, spread.index, rtol=0.05)
    assert trials["reward"].isna().sum() == 161


def test_raw_psychopy_output_gives_the_published_trials(public_data):
    raw = hb.read_trials(
        public_data / "tomov2020/psychopy_raw.csv",
        subject="participant",
        block=["runId", "blockId"],
        choice="responseKey.keys",
        means=["mu1", "mu2"],
    )
    published = hb.datasets.load("tomov2020").trials.head(160)
    columns = ["trial", "choice", "reward", "mean_1", "mean_2"]
    assert_frame_equal(raw[columns], published[columns], check_dtype=False)
    assert np.array_equal(pd.factorize(raw["block"])[0] + 1, published["block"])


def test_wus_json_cells_give_the_long_table(public_data):
    expected = pd.read_csv(public_data / "wu2020/choices.csv")
    trials = hb.datasets.load("wu2020").trials
    assert_frame_equal(trials[expected.columns], expected)
    assert set(trials) - set(expected) == {
        "subject",
        "block",
        "choice",
        "reward",
        "forced",
        "scored",
    }


def test_the_checksums_are_those_of_the_published_files(public_data):
    for name, (_, sha256) in studies.FILES.items():
        if name != "wu2020/full.csv":  # a local copy has its personal details removed
            assert hashlib.sha256((public_data / name).read_bytes()).hexdigest() == sha256


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(served.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.body, served.paths = CONTENT, []
        threading.Thread(target=served.serve_forever, args=[0.01]).start()
        monkeypatch.delenv("HUMANBANDIT_DATA", raising=False)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{served.server_port}")
        monkeypatch.setattr(download.pooch, "os_cache", lambda _: tmp_path)
        entry = "lab/commit", hashlib.sha256(CONTENT).hexdigest()
        monkeypatch.setitem(studies.FILES, "hbayesdm/bandit2arm_exampleData.txt", entry)
        yield served
        served.shutdown()


def test_a_file_is_downloaded_once(server):
    for _ in range(2):
        assert hb.datasets.load("hbayesdm").trials["reward"].tolist() == [-1, 1]
    assert server.paths == ["/lab/commit/bandit2arm_exampleData.txt"]


@pytest.mark.parametrize("fault", ["wrong checksum", "cut", "no network"])
def test_a_failed_download_leaves_nothing(server, tmp_path, monkeypatch, fault):
    server.body = {"wrong checksum": CONTENT.replace(b"-", b"+"), "cut": CONTENT[:9]}.get(fault)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if fault == "no network":
            monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(hb.InputError, match=fault if "sum" in fault else "Could not download"):
            hb.datasets.load("hbayesdm")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
