import h5netcdf
import pandas as pd
import pytest
from cases import CASES, awkward_trials
from conftest import ROOT

import humanbandit as hb
from humanbandit.storage import _KINDS, FORMAT_VERSION

SAVED = sorted((ROOT / "tests/saved").glob("*.nc"))


@pytest.fixture(scope="module")
def fit():
    task = hb.Task([3, 5, 8], noise_sd={3: 1, 5: "sd", 8: 2}, reward_range=(-9, 15))
    trials = awkward_trials(task.labels, 0).assign(sd=2.5, email="someone@example.org")
    trials["visit"] = pd.Categorical(trials["block"].map({0: "é", 1: "=b", 2: "=b"}))
    model = hb.SoftmaxUCL(task, fixed={"mu0": 1}, bounds={"gamma": (0, 3)})
    return hb.fit_mle(model, trials, by="visit", seed=4, priors={"var0": "default"})


def test_a_fit_comes_back_whole(fit, tmp_path):
    fit.save(tmp_path / "new" / "fit.nc")
    loaded = hb.load(tmp_path / "new" / "fit.nc")
    for name in ("params", "stats", "estimates", "trials"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fit, name), check_exact=True)
    assert (loaded.task, loaded.settings, repr(loaded)) == (fit.task, fit.settings, repr(fit))
    assert (loaded.version, loaded.settings["seed"]) == (hb.__version__, 4)
    assert loaded.model.options() == fit.model.options()
    total = loaded.model.log_likelihood(loaded.trials, loaded.params).sum()
    assert total == pytest.approx(fit.stats["log_likelihood"].sum())


def test_unused_columns_are_not_stored(fit):
    assert "email" not in fit.trials
    assert {"sd", "visit"} <= set(fit.trials)


def test_a_fit_of_a_users_own_model_loads_without_its_code(tmp_path):
    case = CASES["a user's own"]
    fit = hb.fit_mle(case.model(), case.simulate(blocks=5, trials=10))
    fit.save(tmp_path / "fit.nc")
    loaded = hb.load(tmp_path / "fit.nc")
    assert loaded.model is None
    assert repr(loaded) == repr(fit)


def test_a_failed_save_leaves_the_old_file(fit, tmp_path, monkeypatch):
    (tmp_path / "fit.nc").write_text("old")
    monkeypatch.setattr(pd.DataFrame, "to_parquet", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fit.save(tmp_path / "fit.nc")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_other_files_are_refused(fit, tmp_path):
    path = tmp_path / "fit.nc"
    with pytest.raises(hb.InputError, match="no file"):
        hb.load(path)
    fit.save(path)
    with h5netcdf.File(path, "a") as file:
        file.attrs["humanbandit_format"] = 99
    with pytest.raises(hb.InputError, match=r"format 99.*Upgrade"):
        hb.load(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(hb.InputError, match="damaged"):
        hb.load(path)


def test_every_kind_of_result_has_a_saved_example():
    assert {f"{kind}-{FORMAT_VERSION}.nc" for kind in _KINDS} <= {path.name for path in SAVED}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_files_saved_by_earlier_releases_open_whole(path):
    result = hb.load(path)
    assert repr(result) == path.with_suffix(".txt").read_text("utf-8")
    if path.name.startswith("mle"):
        total = result.model.log_likelihood(result.trials, result.params).sum()
        assert total == pytest.approx(result.stats["log_likelihood"].sum())
