"""Write seeded tables in every format and layout, and read them back."""

import json

import numpy as np
import pandas as pd
import pytest
from matio import save_to_mat
from pandas.testing import assert_frame_equal
from scipy.io import savemat

import humanbandit as hb
from humanbandit import files
from humanbandit.cli import main

STANDARD = ["subject", "block", "trial", "choice", "reward", "forced"]


@pytest.fixture(params=range(3))
def clean(request):
    """Ragged blocks with missed trials, and two forced trials in each."""
    rng = np.random.default_rng(request.param)
    places = [
        (subject, block, trial)
        for subject in ("007", "7", "p10")
        for block in range(1, rng.integers(3, 5))
        for trial in range(1, rng.integers(5, 9))
    ]
    table = pd.DataFrame(places, columns=STANDARD[:3])
    last = table["trial"].diff(-1).ne(-1)
    missed = (rng.random(len(table)) < 0.15) & ~last
    table["choice"] = pd.Series(rng.integers(1, 5, len(table)), dtype="Int64").mask(missed)
    table["reward"] = pd.Series(rng.normal(0, 9, len(table)).round(1)).mask(missed)
    return table.assign(forced=table["trial"] <= 2)


def same(found, clean):
    assert_frame_equal(found[STANDARD], clean)


def struct(table):
    return {
        k: x.to_numpy(object if k == "subject" else float, na_value=np.nan)
        for k, x in table.items()
    }


def struct_array(table):
    people = [struct(rows) | {"subject": name} for name, rows in table.groupby("subject")]
    return np.array([tuple(x.values()) for x in people], dtype=[(k, object) for k in table])


WRITERS = {
    "log.tsv": lambda t, path: t.to_csv(path, sep="\t", index=False),
    **{
        f"log.csv.{x}": lambda t, path: t.to_csv(path, index=False)
        for x in ("gz", "bz2", "xz", "zip")
    },
    "log.xlsx": lambda t, path: t.to_excel(path, index=False),
    "log.parquet": lambda t, path: t.set_index("subject").to_parquet(path),
    "log.json": lambda t, path: t.to_json(path, orient="records"),
    "log.jsonl": lambda t, path: t.to_json(path, orient="records", lines=True),
    "struct.mat": lambda t, path: savemat(path, {"data": struct(t), "version": 3}),
    "vectors.mat": lambda t, path: savemat(path, struct(t)),
    "array.mat": lambda t, path: savemat(path, {"data": struct_array(t)}),
    "table.mat": lambda t, path: save_to_mat(
        str(path), {"data": pd.DataFrame(struct(t)).astype({"subject": "string"})}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format(clean, tmp_path, name):
    WRITERS[name](clean, tmp_path / name)
    same(hb.read_trials(tmp_path / name), clean)


@pytest.mark.parametrize("name", ["log.csv.gz", "log.xlsx", "log.json", "log.parquet", "table.mat"])
def test_a_file_cut_short_is_refused(clean, tmp_path, name):
    WRITERS[name](clean, path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-120])
    with pytest.raises(hb.InputError, match="Cannot read"):
        hb.read_trials(path)


@pytest.mark.parametrize("source", [".", "*.csv"])
def test_a_file_for_each_participant(clean, tmp_path, source):
    for k, (name, rows) in enumerate(clean.groupby("subject")):
        rows = rows.drop(columns="subject").assign(note=[1, "text", None][k])
        rows.rename(columns=str.title if k else str).to_csv(tmp_path / f"{name}.csv", index=False)
    found = hb.read_trials(tmp_path / source).sort_values(STANDARD[:3], ignore_index=True)
    same(found, clean)
    (tmp_path / "7.csv").rename(tmp_path / "x.csv")
    (tmp_path / "x.csv").write_text("block,trial,forced,reward\n1,1,0,5\n")
    with pytest.raises(hb.InputError, match=r"x\.csv has no column choice"):
        hb.read_trials(tmp_path / source)


def test_ids_by_pattern_and_errors_by_file(tmp_path):
    for name, reward in {"bandit_s01_a": 1, "bandit_s01_b": "x"}.items():
        (tmp_path / f"{name}.csv").write_text(f"choice,reward\n1,1\n2,{reward}\n")
    with pytest.raises(hb.InputError, match=r"^bandit_s01_b\.csv row 3: reward is 'x'"):
        hb.read_trials(tmp_path)
    (tmp_path / "bandit_s01_b.csv").write_text("choice,reward\n1,1\n")
    with pytest.raises(hb.InputError, match="file changes within a block"):
        hb.read_trials(tmp_path, subject_pattern=r"_s(\d+)")
    assert set(hb.read_trials(tmp_path, subject_pattern=r"_s(\d+)", block="file")["subject"]) == {
        "01"
    }


def test_psychopy_rows_and_key_lists(clean, tmp_path, caplog):
    keys = clean["choice"].map({1: "['d']", 2: "['f', 'f']", 3: "['j', 'd']", 4: "k"}).fillna("[]")
    log = clean.assign(choice=keys, reward=clean["reward"].fillna(0), forced=clean["forced"] * 1.0)
    ends = clean.drop_duplicates(STANDARD[:2], keep="last")[STANDARD[:2]]
    log = pd.concat([log, ends]).sort_index(kind="stable")
    log.rename(columns={"subject": "participant", "choice": "resp.keys"}).to_csv(
        tmp_path / "a.csv", index=False
    )
    options = {"choice": "resp.keys", "recode": {"d": 1, "f": 2, "j": 3, "k": 4}}
    same(hb.read_trials(tmp_path / "a.csv", keys="first", **options), clean)
    assert f"Left out {len(ends)} rows with no place" in caplog.text
    with pytest.raises(hb.InputError, match="has several keys"):
        hb.read_trials(tmp_path / "a.csv", **options)


def test_jspsych_screens(clean, tmp_path):
    screens = []
    for row in json.loads(clean.rename(columns={"choice": "response"}).to_json(orient="records")):
        common = {"subject": row["subject"], "trial_type": "html-keyboard-response"}
        screens += [
            common | {"task": "fixation", "response": None},
            common | row | {"task": "choice"},
        ]
    screens.append(common | {"trial_type": "survey", "response": {"Q0": ["fine"]}})
    (tmp_path / "a.json").write_text(json.dumps({"version": 8, "trials": screens}))
    same(hb.read_trials(tmp_path / "a.json"), clean)
    unplaced = pd.DataFrame(screens).drop(columns=["block", "trial"])
    with pytest.raises(hb.InputError, match="missed trial or another screen"):
        hb.read_trials(unplaced)
    assert len(hb.read_trials(unplaced, where={"task": "choice"})) == len(clean)


def test_codes_gains_losses_and_usual_names(clean):
    log = pd.DataFrame(
        {
            "subjID": clean["subject"],
            "Game": clean["block"],
            "Response": clean["choice"].fillna(-99).astype(float),
            "gain": clean["reward"].clip(lower=0).fillna(0),
            "loss": clean["reward"].clip(upper=0).fillna(0),
        }
    )
    same(hb.read_trials(log, missed=-99, forced=2), clean)
    same(hb.read_trials(log.assign(loss=-log["loss"]), missed=-99, forced=2), clean)


def test_responses_that_name_a_side(clean):
    right = np.random.default_rng(0).random(len(clean)) < 0.5
    other = clean["choice"].fillna(1) % 4 + 1
    shown = clean["choice"].fillna(1)
    log = clean.assign(
        choice=pd.Series(right * 1.0).mask(clean["choice"].isna()),
        arm_left=shown.mask(right, other),
        arm_right=other.mask(right, shown),
    )
    found = hb.read_trials(log, sides={0: "arm_left", 1: "arm_right"})
    same(found, clean)
    assert found["offered"].tolist() == [tuple(sorted(x)) for x in zip(shown, other, strict=True)]
    with pytest.raises(hb.InputError, match=r"sides=\{'0': 'arm_left', '1': 'arm_right'\}"):
        hb.read_trials(log)


def test_a_wide_table(clean, tmp_path):
    wide = clean.pivot(index=["subject", "block"], columns="trial", values=["choice", "reward"])
    wide.set_axis([f"{name}_{k}" for name, k in wide], axis=1).to_csv(tmp_path / "wide.csv")
    same(hb.read_trials(tmp_path / "wide.csv", forced=2), clean)


@pytest.mark.parametrize(
    ("column", "message", "answer"),
    [
        ("run", r'block=\["run", "block"\]', {"block": "block"}),
        ("was_forced", 'forced="was_forced"', {"forced": 0}),
        ("free_choice", "looks like a flag", {"forced": 0}),
    ],
)
def test_a_likely_block_or_flag_is_never_passed_over(clean, column, message, answer, caplog):
    log = clean.drop(columns="forced").assign(**{column: clean["trial"] > 2})
    with pytest.raises(hb.InputError, match=message):
        hb.read_trials(log)
    hb.read_trials(log, **answer)
    assert column in caplog.text


def test_two_likely_columns_or_sheets_need_a_choice(clean, tmp_path):
    with pytest.raises(hb.InputError, match="Any of outcome, points could be the reward"):
        hb.read_trials(clean.rename(columns={"reward": "outcome"}).assign(points=1))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        clean.head(2).to_excel(book, sheet_name="practice", index=False)
        clean.to_excel(book, sheet_name="main", index=False)
    with pytest.raises(hb.InputError, match="from practice, main"):
        hb.read_trials(tmp_path / "a.xlsx")
    same(hb.read_trials(tmp_path / "a.xlsx", table="main"), clean)


def test_limits(clean, tmp_path, monkeypatch):
    with pytest.raises(hb.InputError, match="over 1,000,000 trials"):
        hb.read_trials(pd.DataFrame({"subject": 1, "choice": 1, "reward": np.zeros(1_000_001)}))
    clean.to_csv(tmp_path / "a.csv.gz")
    for limit, message in (("MAX_ROWS", "over 20 rows"), ("MAX_BYTES", "GB. Split it")):
        monkeypatch.setattr(files, limit, 20)
        with pytest.raises(hb.InputError, match=message):
            hb.read_trials(tmp_path / "a.csv.gz")


def test_regressors_go_out_as_bids_events_and_come_back(ucl, two_arms, tmp_path, capsys):
    trials = two_arms.assign(run=1 + (two_arms["pace"] == "rushed"), cue=np.arange(800) % 100 * 5.0)
    trials["shown"] = (trials["cue"] + 2).mask(trials.index == 3)
    fit = hb.fit_mle(ucl, trials)
    paths = hb.write_events(fit, trials, tmp_path, onset={"choice": "cue", "feedback": "shown"})
    assert paths[1] == tmp_path / "sub-sim1/func/sub-sim1_task-bandit_run-2_events.tsv"
    events = pd.read_csv(paths[1], sep="\t")
    assert events.columns[:3].tolist() == ["onset", "duration", "trial_type"]
    assert events["onset"].head(3).tolist() == [0, 2, 5]
    expected = ucl.regressors(trials, fit.params)["prediction_error"][100:200]
    np.testing.assert_allclose(
        events.query("trial_type == 'feedback'")["prediction_error"], expected
    )
    assert len(pd.read_csv(paths[0], sep="\t")) == 199

    same(hb.read_trials(tmp_path, where={"trial_type": "choice"}), trials[STANDARD])
    main(["check", str(tmp_path), "--where", "trial_type=choice"])
    assert "subject: the file's name" in capsys.readouterr().out
    with pytest.raises(hb.InputError, match="exists"):
        hb.write_events(fit, trials, tmp_path, onset="cue")
    with pytest.raises(hb.InputError, match="repeated within a run"):
        hb.write_events(fit, trials.drop(columns="run"), tmp_path / "new", onset="cue")


def test_ids_cannot_steer_the_names_of_events_files(ucl, two_arms, tmp_path):
    def write(names):
        trials = two_arms.assign(subject=two_arms["subject"].replace(names), onset=two_arms.index)
        return hb.write_events(hb.fit_mle(ucl, trials), trials, tmp_path / "out")

    with pytest.raises(hb.InputError, match="would share a file's name"):
        write({"sim1": "sim_2"})
    assert (
        write({"sim1": "../up"})[-1] == tmp_path / "out/sub-up/func/sub-up_task-bandit_events.tsv"
    )


def test_merged_cells_in_a_sheet_are_refused_by_row(clean, tmp_path):
    clean.set_index(STANDARD[:3]).to_excel(tmp_path / "a.xlsx", merge_cells=True)
    with pytest.raises(hb.InputError, match="row 3: subject is empty"):
        hb.read_trials(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    "name", ["blocks.thisRepN", "block_loop.thisN", "iBlock", "blk", "block_name", "BlockList"]
)
def test_other_names_for_blocks_are_not_passed_over(clean, name):
    log = clean.drop(columns="trial").rename(columns={"block": name})
    with pytest.raises(hb.InputError, match="changes within a block"):
        hb.read_trials(log)


def test_psychopy_rows_outside_the_loop_are_not_missed_trials(clean):
    log = clean.rename(columns={"trial": "trials.thisN"})
    ends = clean.drop_duplicates(STANDARD[:2], keep="last")[STANDARD[:2]]
    log = pd.concat([log, ends]).sort_index(kind="stable")
    same(hb.read_trials(log), clean)


def test_jspsych_screens_within_blocks_are_not_missed_trials(clean):
    rows = clean.drop(columns="trial").assign(trial_type="keys", screen="choice")
    log = pd.concat([rows[STANDARD[:2]].assign(trial_type="keys", screen="fixation"), rows])
    log = log.sort_index(kind="stable").assign(trial_index=range(len(log)))
    with pytest.raises(hb.InputError, match="missed trial or another screen"):
        hb.read_trials(log)
    same(hb.read_trials(log, where={"screen": "choice"}), clean)


def test_choices_are_never_left_out_as_screens():
    log = pd.DataFrame({"subject": 1, "trial_type": ["a", "b"], "choice": 1, "reward": [5, None]})
    with pytest.raises(hb.InputError, match="choice without feedback or another screen"):
        hb.read_trials(log)
    assert len(hb.read_trials(log, where={"trial_type": ["a", "b"]})) == 2
    with pytest.raises(hb.InputError, match="in separate rows"):
        hb.read_trials(log.assign(choice=[None, 1]))


def test_a_type_of_trial_that_is_forced_or_free(clean):
    log = clean.drop(columns="forced").assign(TrialType=np.where(clean["forced"], "Forced", "free"))
    with pytest.raises(hb.InputError, match='forced="TrialType"'):
        hb.read_trials(log)
    same(hb.read_trials(log, forced="TrialType"), clean)


def test_an_id_that_numbers_the_rows_is_not_the_subject(clean):
    log = clean.rename(columns={"subject": "worker"}).assign(id=clean.index)
    with pytest.raises(hb.InputError, match="id differs in every row"):
        hb.read_trials(log)
    same(hb.read_trials(log, subject="worker"), clean)


def test_unused_losses_are_mentioned(clean, caplog):
    hb.read_trials(clean.assign(loss=1))
    assert 'reward=["reward", "loss"]' in caplog.text


def test_matlab_vectors_beside_a_struct_of_settings(clean, tmp_path):
    savemat(tmp_path / "a.mat", struct(clean) | {"cfg": {"screen": 1}})
    same(hb.read_trials(tmp_path / "a.mat"), clean)


def test_a_sheet_is_read_as_its_csv_would_be(clean, tmp_path):
    clean.to_excel(path := tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    same(hb.read_trials(path).reset_index(drop=True), clean)
    clean[[*STANDARD, "reward"]].to_excel(path, index=False)
    with pytest.raises(hb.InputError, match="2 columns named 'reward'"):
        hb.read_trials(path)
    clean.assign(reward="#DIV/0!").to_excel(path, index=False)
    with pytest.raises(hb.InputError, match="row 2: reward is '#DIV/0!'"):
        hb.read_trials(path)


def test_labels_that_numbers_would_merge_stay_apart(tmp_path):
    (tmp_path / "a.csv").write_text(
        "subject,block,choice,reward\na,1.1,1,−2.5\na,1.10,1,1\n", "utf-8"
    )
    trials = hb.read_trials(tmp_path / "a.csv")
    assert trials[["block", "reward"]].to_numpy().tolist() == [["1.1", -2.5], ["1.10", 1]]
    records = [{"subject": 10**16 + k, "trial": 1, "choice": 1, "reward": 1} for k in (0, 1)]
    (tmp_path / "a.json").write_text(json.dumps([{"stimulus": "Welcome"}, *records]))
    assert hb.read_trials(tmp_path / "a.json")["subject"].nunique() == 2


def test_a_missed_trial_of_its_own_type_is_not_taken_for_a_screen():
    log = pd.DataFrame(
        {"subject": 1, "trial_type": ["go", "miss"], "choice": [1, None], "reward": [1, None]}
    )
    with pytest.raises(hb.InputError, match="missed trial or another screen"):
        hb.read_trials(log)


@pytest.mark.parametrize("odd", [{"choice": "LRL"}, {"block": [1, 2]}, {"choice": np.ones((3, 2))}])
def test_a_matlab_field_of_the_wrong_size_is_named(tmp_path, odd):
    fields = {"subject": 1, "choice": [1, 2, 1], "reward": [1, 2, 3], "rt": [1, 2, 3]} | odd
    savemat(tmp_path / "a.mat", {"data": fields})
    with pytest.raises(hb.InputError, match=f"field {next(iter(odd))} has size"):
        hb.read_trials(tmp_path / "a.mat")
