import io
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT

import humanbandit as hb
from humanbandit.cli import main

COLUMNS = "--subject id --block pace,game --choice key --reward points"
FIT = f"fit log.csv {COLUMNS} --arms left,right --noise-sd 3"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "data/simulated_two_arms.csv", "log.csv")

    def run(command):
        main(shlex.split(command))
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("command", [[], ["fit"]])
def test_help_imports_no_numerical_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "humanbandit", *command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {"numpy", "pandas", "scipy", "numba", "pyarrow"}


def test_the_demo_recovers_the_truth(run):
    output = run("demo -o out")
    assert "playing by itself" in Path("out/report.html").read_text("utf-8")
    assert int(output.split(" of these 20")[0].split()[-1]) >= 17
    assert hb.load("out/fit.nc").params.shape == (5, 4)


def test_fit_matches_the_api_from_options_and_from_a_file(run, tmp_path, ucl, two_arms):
    trials = two_arms.query("game <= 8 and id != 'sim2'")
    options = {"fixed": {"mu0": -1}, "bounds": {"gamma": (0.15, 5)}}
    expected = hb.fit_mle(ucl, trials, by="pace", **options).params
    run(
        f"{FIT} --by pace --fixed mu0=-1 --bounds gamma=0.15..5 "
        "--where game=1..8 --where id=sim1,sim3,sim4 -o a"
    )
    (tmp_path / "fit.toml").write_text(
        'by = "pace"\nnoise_sd = 99\nfixed = {mu0 = -1}\nbounds = {gamma = [0.15, 5]}\n'
        'where = {game = "1..8", id = ["sim1", "sim3", "sim4"]}\n'
    )
    run(f"{FIT} --config fit.toml -o b")
    for folder in "ab":
        pd.testing.assert_frame_equal(hb.load(f"{folder}/fit.nc").params, expected)
        pd.testing.assert_frame_equal(
            pd.read_csv(f"{folder}/params.csv", index_col=[0, 1]), expected
        )


def test_simulate_plays_a_fits_parameters(run, ucl):
    run(f"{FIT} --by pace -o out")
    run(
        "simulate --arms left,right --noise-sd 3 --params out/params.csv --means -1,4 "
        "--blocks 2 --trials 5 --seed 1 -o out"
    )
    params, bandit = hb.load("out/fit.nc").params, hb.GaussianBandit([-1, 4], 3)
    expected = hb.simulate(ucl, bandit, params, blocks=2, trials=5, seed=1)
    pd.testing.assert_frame_equal(pd.read_csv("out/trials.csv"), expected)


def test_check_counts_each_kind_of_trial_and_finds_gaps(run, tmp_path):
    (tmp_path / "log.csv").write_text(
        "subject,trial,choice,reward,forced,rt\n"
        "a,1,1,5,yes,1\na,2,0,0,no,1\na,4,2,,no,1\nb,1,2,9,no,1\n"
    )
    lines = {
        " ".join(line.split()) for line in run("check log.csv --arms 1,2,3 --missed 0").split("\n")
    }
    assert lines >= {
        *("Participants 2 (a, b)", "Trials 4 (1 to 3 a block)", "Rewards 5 to 9"),
        *("scored 2", "missed 1", "forced 1", "no feedback 1", "never chosen 3", "not used rt"),
        "Gaps 1 jump in the trial numbers, just before row 4",
    }


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (FIT.replace("pace,game", "game"), "--block pace,game"),
        (FIT.replace("log.csv", "gone.csv"), "Cannot read gone.csv"),
        (f"fit log.csv {COLUMNS}", "Name every arm"),
        (f"{FIT} --model delt", "Did you mean 'delta'"),
        (f"{FIT} --fixed mu0", "name=value"),
        (f"{FIT} --where pace=slow", "Choose from calm, rushed"),
        (f"{FIT} -o log.csv", "Check the path"),
        (f"{FIT} --config log.csv", "not TOML"),
    ],
)
def test_bad_input_exits_with_a_message(run, command, message):
    with pytest.raises(SystemExit, match=message):
        run(command)


def test_results_never_replace_the_log(run):
    shutil.copy("log.csv", "summary.csv")
    with pytest.raises(SystemExit, match="would replace the input"):
        run(FIT.replace("log.csv", "summary.csv") + " -o .")


@pytest.mark.parametrize("slip", ["Calm", "calm.", "\uff43alm"])
def test_check_points_out_labels_that_look_alike(run, tmp_path, slip):
    assert "none among IDs and blocks" in run(f"check log.csv {COLUMNS}")
    log = tmp_path / "log.csv"
    clean = log.read_text()
    log.write_text(clean.replace("sim2,calm", f"sim2,{slip}"), "utf-8")
    for command in (f"check log.csv {COLUMNS}", FIT):
        assert f"{slip!r} and 'calm'" in (said := run(command)) or f"'calm' and {slip!r}" in said
    log.write_text(clean.replace("calm", slip, 1), "utf-8")
    with pytest.raises(SystemExit, match="Spell them alike"):
        run(FIT)


def test_where_warns_when_it_cuts_into_blocks(run):
    assert "--scored" in run(f"check log.csv {COLUMNS} --where trial=2..10")
    assert "--scored" not in run(f"check log.csv {COLUMNS} --where game=2..10")


def test_simulate_ignores_no_parameter_in_a_file(run, tmp_path):
    command = "simulate --arms 1,2 --noise-sd 1 --model delta --means 0,1 --trials 5 -o out"
    (tmp_path / "p.csv").write_text("subject,v0,alpha,beta\na,9,0.5,1\n")
    with pytest.raises(SystemExit, match="--free v0"):
        run(f"{command} --params p.csv")
    (tmp_path / "p.csv").write_text("subject,group\na,x\nb,y\n")
    assert "Wrote 10" in run(f"{command} --params p.csv --fixed alpha=0.5,beta=1")


def test_output_that_the_terminal_cannot_show_loses_no_fit(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
        run(f"{FIT} -o out")
    assert (tmp_path / "out/params.csv").exists()


def test_a_hierarchical_fit_from_a_file_of_options(run, tmp_path):
    (tmp_path / "people.csv").write_text("ID,group\nsim1,a\nsim2,a\nsim3,b\nsim4,b\n")
    (tmp_path / "study.toml").write_text(
        'method = "laplace"\nparticipants = "people.csv"\nshared = ["mu0"]\n'
        '[formula]\ngamma = "pace + group"\n[prior.gamma]\nmean = [-2, 1]\nsd = 0.5\n'
    )
    assert "group = b" in run(f"{FIT} --config study.toml --reference group=b -o out")
    assert pd.read_csv("out/effects.csv")["term"].tolist() == ["pace[rushed]", "group[a]"]
    assert hb.load("out/fit.nc").priors.loc["gamma", ["mean", "sd"]].tolist() == [-2, 0.5]
    assert "Participants" in run(f"check log.csv {COLUMNS} --config study.toml")


def test_a_fit_that_does_not_converge_is_saved_and_fails(run):
    with pytest.raises(SystemExit) as stop:
        run(f"{FIT} --method mcmc --draws 20 --max-thin 1 -o out")
    assert stop.value.code == 3
    assert "NOT CONVERGED" in repr(hb.load("out/fit.nc"))


@pytest.mark.parametrize("options", ["--formula pace", "--method mcmc --by pace"])
def test_an_option_of_another_method_is_refused(run, options):
    with pytest.raises(SystemExit, match="does not go with --method"):
        run(f"{FIT} {options}")


def test_check_refuses_what_fit_would(run, tmp_path):
    with pytest.raises(SystemExit, match="no column 'sd'"):
        run(f"check log.csv {COLUMNS} --arms left,right --noise-sd sd")
    with pytest.raises(SystemExit, match="rewards run from"):
        run(f"check log.csv {COLUMNS} --arms left,right --reward-range 0,1")
    (tmp_path / "study.toml").write_text('forcd = "x"')
    with pytest.raises(SystemExit):
        run(f"check log.csv {COLUMNS} --config study.toml")


def test_recover_writes_tables_and_figures(run, tmp_path):
    options = "--arms 1,2 --model delta --environment restless --settings decay=0.9 --noise-sd 4"
    said = run(f"recover {options} --params beta=0.1..1 --subjects 8 --trials 50,100 -o out")
    assert "16 simulated parameter sets" in said
    bandit, model = hb.RestlessBandit(decay=0.9), hb.DeltaRule(hb.Task([1, 2], 4))
    study = hb.recover(model, bandit, params={"beta": (0.1, 1)}, subjects=8, trials=[50, 100])
    pd.testing.assert_frame_equal(hb.load("out/recovery.nc").table, study.table)
    figures = {f"{name}-{n}-trials.png" for name in ("recovery", "tradeoffs") for n in (50, 100)}
    tables = {"recovery.nc", "recovery.csv", "recovered.csv"}
    assert {path.name for path in (tmp_path / "out").iterdir()} == figures | tables
