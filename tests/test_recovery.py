"""Recovery studies, and the machinery that runs any study in pieces."""

import dataclasses
import subprocess
import sys
import threading
import time

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import psutil
import pytest
from cases import CASES
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import humanbandit as hb

MODEL = hb.DeltaRule(hb.Task([1, 2]))
BANDIT = hb.GaussianProcessBandit(mean=0, variance=1)
RANGES = {"alpha": (0.1, 0.8), "beta": (0.5, 5)}
STUDY = {"params": RANGES, "subjects": 30, "blocks": [2, 12], "trials": 15, "repetitions": 3}


@pytest.fixture(scope="module")
def study():
    return hb.recover(MODEL, BANDIT, **STUDY, n_jobs=1)


def test_the_summary_describes_the_table(study):
    rows = study.table.query("blocks == 12 and parameter == 'beta'")
    true, estimate = rows["true"].to_numpy(), rows["estimate"].to_numpy()
    expected = {
        "n": 90,
        "rank_correlation": stats.spearmanr(true, estimate).statistic,
        "bias": np.mean(estimate - true),
        "rmse": np.sqrt(np.mean((estimate - true) ** 2)),
        "coverage": np.mean((rows["lower"] <= true) & (true <= rows["upper"])),
    }
    assert_allclose(study.summary().loc[(12, "beta"), list(expected)], list(expected.values()))
    assert stats.kstest(true, stats.loguniform(0.5, 5).cdf).pvalue > 0.01


def test_more_blocks_recover_the_same_truths_better(study):
    assert np.array_equal(study.rows(blocks=2)["true"], study.rows(blocks=12)["true"])
    correlation = study.summary()["rank_correlation"]
    assert (correlation[12] > correlation[2] + 0.1).all()
    assert study.tradeoffs(blocks=12).loc["alpha", "beta"] < -0.2  # their product is better known
    with pytest.raises(hb.InputError, match="blocks=2, 12"):
        study.tradeoffs()


@pytest.mark.parametrize("method", ["laplace", "mcmc"])
def test_pooling_lowers_the_error_on_the_same_group(method):
    design = {"params": RANGES, "subjects": 40, "blocks": 4, "trials": 15}
    alone, pooled = (hb.recover(MODEL, BANDIT, **design, method=x) for x in ("mle", method))
    assert alone.table["true"].equals(pooled.table["true"])
    assert (pooled.summary()["rmse"] < alone.summary()["rmse"]).all()


def test_failed_fits_are_counted():
    study = hb.recover(MODEL, hb.BernoulliBandit([0.9, 0.9]), subjects=40, trials=8)
    missing = study.table.query("parameter == 'alpha'")["estimate"].isna().sum()
    assert 0 < missing < 40
    assert study.summary()[["n", "failed"]].to_numpy().tolist() == [[40, missing]] * 2
    assert (study.summary()["coverage"] <= 1 - missing / 40).all()
    assert f"Failed (rewards never vary, so the task needs a reward_range): {missing}" in repr(
        study
    )


@pytest.mark.parametrize("method", ["mle", "laplace"])
def test_a_fit_and_its_real_design_as_the_truth(ucl, two_arms, method):
    fit = hb.fit_mle(ucl, two_arms, by="pace", priors="default")
    bandit = hb.GaussianProcessBandit(mean=0, variance=64, noise_sd=3)
    table = hb.recover(ucl, bandit, params=fit, design=two_arms, method=method).table
    assert_frame_equal(
        table.pivot(index=["subject", "pace"], columns="parameter", values="true")[
            list(fit.params)
        ],
        fit.params,
        check_names=False,
    )
    more = hb.recover(ucl, bandit, params=fit, subjects=6, trials=30, method=method).table
    assert_allclose(more.query("subject == '6'")["true"], fit.params.loc["sim2"].stack())


def test_the_workers_do_not_change_the_result(study):
    assert_frame_equal(
        hb.recover(MODEL, BANDIT, **STUDY, n_jobs=2).table, study.table, check_exact=True
    )
    with joblib.parallel_config("loky"):
        table = hb.recover(MODEL, BANDIT, **STUDY, n_jobs=2).table
    assert_frame_equal(table, study.table, check_exact=True)
    assert not hb.recover(MODEL, BANDIT, **STUDY, seed=1).table.equals(table)


def test_a_killed_study_resumes(tmp_path):
    options = STUDY | {"repetitions": 20, "n_jobs": 1}
    script = f"""import humanbandit as hb
hb.recover(hb.DeltaRule(hb.Task([1, 2])), hb.{BANDIT}, **{options}, folder={str(tmp_path)!r})"""
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while process.poll() is None and len(list(tmp_path.glob("piece-*"))) < 3:
            time.sleep(0.005)
        process.kill()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("piece-*")}
    assert 3 <= len(kept) < 40
    resumed = hb.recover(MODEL, BANDIT, **options, folder=tmp_path)
    assert_frame_equal(resumed.table, hb.recover(MODEL, BANDIT, **options).table, check_exact=True)
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def learn_slowly(state, p, trial, arm, reward):
    state.value[arm] += p.alpha / 2 * (reward - state.value[arm])


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"trials": 11},
        {"params": RANGES},
        {"priors": {"beta": stats.gamma(3)}},
        {"environment": hb.GaussianBandit([0, 2])},
        {
            "model": hb.Model(
                MODEL.task, dataclasses.replace(MODEL.learner, learn=learn_slowly), MODEL.rule
            )
        },
    ],
    ids=lambda change: next(iter(change)),
)
def test_pieces_of_another_study_are_refused(tmp_path, change):
    first = {"model": hb.Model(MODEL.task, MODEL.learner, MODEL.rule), "folder": tmp_path}
    first |= {"environment": hb.GaussianBandit([0, 1]), "subjects": 3, "trials": 10}
    hb.recover(**first, priors={"beta": stats.gamma(2)})
    hb.recover(**first, priors={"beta": stats.gamma(2)})
    with pytest.raises(hb.InputError, match="belongs to a different study"):
        hb.recover(**first | {"priors": {"beta": stats.gamma(2)}} | change)


def test_a_dask_cluster_survives_a_killed_worker(tmp_path):
    from distributed import Client, LocalCluster

    options, killed = STUDY | {"repetitions": 20}, []
    model = CASES["a user's own"].model()
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        victim = psutil.Process(cluster.workers[0].pid)

        def kill_once_under_way():
            while len(list(tmp_path.glob("piece-*"))) < 3 and client.status == "running":
                time.sleep(0.005)
            victim.kill()
            killed.append(len(list(tmp_path.glob("piece-*"))))

        killer = threading.Thread(target=kill_once_under_way)
        killer.start()
        table = hb.recover(model, BANDIT, **options, client=client, folder=tmp_path).table
        killer.join()
    assert killed[0] < 40
    assert not victim.is_running()
    assert_frame_equal(table, hb.recover(model, BANDIT, **options).table, check_exact=True)


def test_a_study_is_saved_and_plotted(study, tmp_path):
    study.save(tmp_path / "study.nc")
    loaded, style = hb.load(tmp_path / "study.nc"), dict(plt.rcParams)
    assert_frame_equal(loaded.table, study.table, check_exact=True)
    assert repr(loaded) == repr(study)
    figure, axes = plt.subplots(1, 3)
    assert list(loaded.plot(axes[:2], blocks=12)) == list(axes[:2])
    points = np.concatenate([dots.get_offsets() for dots in axes[1].collections])
    rows = study.rows(blocks=12).query("parameter == 'beta'")
    assert_allclose(np.sort(points, axis=0), np.sort(rows[["true", "estimate"]], axis=0))
    assert axes[1].get_xlabel() == "true beta (per point)"
    assert loaded.plot_tradeoffs(axes[2], blocks=2) is axes[2]
    figure.savefig(tmp_path / "figure.png")
    plt.close(figure)
    assert dict(plt.rcParams) == style


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subjects": None}, "Give subjects"),
        ({"trials": None}, "trials is None"),
        ({"params": {"alpha": (0.5, 2)}}, "between 0 and 1"),
        ({"params": {"alfa": (0, 1)}}, "Did you mean 'alpha'"),
        ({"method": "map"}, "method is 'map'"),
        ({"formula": "group"}, "nor fit_mle takes 'formula'"),
        ({"design": pd.DataFrame()}, "already sets subjects"),
        ({"subjects": 10**9}, "Ask for fewer"),
        ({"fixed": {"alpha": 0.3, "beta": 1}}, "nothing to estimate"),
        ({"client": "cluster"}, "dask.distributed.Client"),
    ],
)
def test_bad_studies_are_refused(options, message):
    with pytest.raises(hb.InputError, match=message):
        hb.recover(MODEL, BANDIT, **{"subjects": 2, "trials": 5} | options)


def test_the_fitter_s_limits_apply_to_truths_that_are_left_out():
    sizes, fixed = {"subjects": 8, "blocks": 2, "trials": 15}, {"alpha": 0.3}
    held = hb.recover(MODEL.constrained(fixed), BANDIT, **sizes).table
    assert_frame_equal(hb.recover(MODEL, BANDIT, fixed=fixed, **sizes).table, held)
    wrong = hb.recover(MODEL, BANDIT, params={"alpha": 0.9}, fixed=fixed, **sizes)
    right = hb.recover(MODEL, BANDIT, params=fixed, fixed=fixed, **sizes)
    assert not np.allclose(wrong.table["estimate"], right.table["estimate"])
    assert "Fitted with fixed={'alpha': 0.3}" in repr(wrong)
    bounded = hb.recover(MODEL, BANDIT, bounds={"alpha": (0.5, 0.6)}, **sizes).table
    assert bounded.query("parameter == 'alpha'")["true"].between(0.5, 0.6).all()


def test_a_size_that_was_not_studied_is_refused(study):
    assert len(study.rows(blocks=2, trials=15)) == len(study.table) / 2
    with pytest.raises(hb.InputError, match="Choose one design"):
        study.rows(blocks=2, trials=99)
