import numpy as np
import pandas as pd
import pytest

import humanbandit as hb
from humanbandit.files import read_csv, write_csv

HEADER = "subject,block,trial,choice,reward\n"
CLEAN = HEADER + "007,1,1,1,5\n007,1,2,2,6.5\n007,1,3,,\n7,1,1,2,\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "log.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return hb.read_trials(tmp_path / "log.csv", **options)

    return read


def test_a_clean_log(read):
    expected = {
        "subject": ["007", "007", "007", "7"],
        "block": 1,
        "trial": [1, 2, 3, 1],
        "choice": pd.array([1, 2, None, 2], "Int64"),
        "reward": [5, 6.5, np.nan, np.nan],
        "forced": False,
    }
    pd.testing.assert_frame_equal(read(CLEAN), pd.DataFrame(expected))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\n,,\n" + text,
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.replace("\n7,", "\n7.0,"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: text.replace("\n", ",\n"),
        lambda text: text + "\n,,,,\n",
        lambda text: text.replace(",2,6.5", ",2.0,6.5"),
        lambda text: text.replace(",,", ",NA,NA"),
    ],
)
def test_a_resaved_log_reads_the_same(read, resave):
    pd.testing.assert_frame_equal(read(resave(CLEAN)), read(CLEAN))


def test_blocks_and_trials_are_optional_and_other_columns_ride_along(read):
    trials = read(
        "Who,Key,Pts,rt\na,f,1,.3\nb,j,2,.4\na,j,3,.5\n", subject="who", choice="key", reward="pts"
    )
    assert trials["trial"].tolist() == [1, 1, 2]
    assert trials["block"].tolist() == [1, 1, 1]
    assert trials["rt"].tolist() == [0.3, 0.4, 0.5]


def test_coordinates_offers_and_missed_codes(read):
    trials = read(
        "subject,y,x,reward,a,b\n1,1,0,5,3,0\n1,-1,-1,0,1,2\n1,0,2,5,2,5\n",
        choice=["y", "x"],
        offered=["a", "b"],
        arms=hb.grid(3, 2),
        missed=-1,
    )
    assert trials["choice"].tolist() == [3, pd.NA, 2]
    assert trials["offered"].tolist() == [(0, 3), (1, 2), (2, 5)]


def test_a_dataframe_keeps_its_index_and_is_left_unchanged():
    source = pd.DataFrame({"id": [7, 7], "choice": [1.0, 2.0], "reward": ["1", "2"]}, [10, 5])
    before = source.copy()
    trials = hb.read_trials(source, subject="id")
    pd.testing.assert_frame_equal(source, before)
    assert trials.loc[5, ["subject", "choice", "reward"]].tolist() == ["7", 2, 2.0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "log.csv is empty"),
        ("My study,,,,\n" + CLEAN, {}, "row 2: this looks like the header"),
        ("My study\n" + CLEAN, {}, "Delete any title"),
        (HEADER, {}, "has no trials"),
        (CLEAN, {"reward": "rewards"}, "no column 'rewards'. Did you mean 'reward'"),
        (CLEAN, {"arms": [1, 3]}, "row 3: choice 2 is not one of the arms 1, 3.*missed=2"),
        (CLEAN, {"arms": ["a", "b"]}, "No choice in log.csv is one of the arms a, b: .* are 1, 2"),
        (CLEAN.replace("6.5", "six"), {}, "row 3: reward is 'six'"),
        (CLEAN.replace("6.5", "inf"), {}, "row 3: reward is 'inf'"),
        (CLEAN.replace("6.5", '"6,500"'), {}, "row 3: .*decimal point"),
        (CLEAN + "7,1,1,2,\n", {}, "row 6: trial 1 of subject 7, block 1 is repeated from row 5"),
        (CLEAN + ",1,2,2,3\n", {}, "row 6: subject is empty"),
        (CLEAN + "7,1\n", {}, "Row #6"),
        (CLEAN.encode("utf-16"), {}, "not UTF-8"),
        ("subject,choice,reward,horizon\n1,1,1,1\n1,2,1,1\n", {}, "row 2: horizon is 1"),
        ("subject,choice,reward,forced\n1,1,1,maybe\n", {}, "row 2: forced is 'maybe'"),
        ("subject,choice,reward,offered\n1,1,1,2;3\n", {}, "row 2: .*not among the arms on offer"),
    ],
)
def test_bad_logs_are_refused_with_the_place(read, text, options, message):
    with pytest.raises(hb.InputError, match=message):
        read(text, **options)


def test_a_wide_log_without_a_usual_name_for_the_choice_lists_its_columns():
    names = ["subject", "reward", "choiceDuration", *(f"x{k}" for k in range(60)), "resp.keys"]
    with pytest.raises(hb.InputError, match=r"for the choice\. Its columns .*x59, resp\.keys\."):
        hb.read_trials(pd.DataFrame(1, range(2), names))


@pytest.mark.parametrize("without", [[], ["trial"]])
def test_numbers_that_start_again_are_never_merged(without):
    design = [["a"], ["spatial", "conceptual"], [1, 2], [1, 2, 3]]
    index = pd.MultiIndex.from_product(design, names=["subject", "context", "round", "trial"])
    log = index.to_frame(index=False).assign(choice=1, reward=range(12)).drop(columns=without)
    with pytest.raises(hb.InputError, match=r'block=\["context", "round"\]'):
        hb.read_trials(log, block="round")
    assert hb.read_trials(log, block=["context", "round"])["block"].nunique() == 4


def test_text_written_for_a_spreadsheet_stays_text_and_reads_back(tmp_path):
    table = pd.DataFrame({"subject": ["=1+1", "@x", "-3", "a"], "mu0": [-1.5, 2, 3, 4]})
    write_csv(table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1:4] == [
        "'=1+1,-1.5",
        "'@x,2.0",
        "-3,3.0",
    ]
    pd.testing.assert_frame_equal(read_csv(tmp_path / "out.csv").reset_index(drop=True), table)


@pytest.mark.parametrize("later", ["fine", '"again'])
def test_an_open_quotation_mark_never_swallows_rows(read, later):
    log = f'subject,choice,reward,note\na,1,1,"two\nlines"\na,2,2,"oops\na,1,3,{later}\n'
    with pytest.raises(hb.InputError, match=r"row 3: .*quotation mark"):
        read(log)
    assert len(read(log.replace('"oops', "oops").replace('"again', "again"))) == 3


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("name", ['"two\nlines"', "rt (s, raw)"])
def test_an_awkward_column_name_changes_nothing_else(read, separator, name):
    name = f'"{name}"' if separator in name else name
    rows = [[name, "subject", "choice", "reward"], ["1", "007", "2", "3"]]
    trials = read("".join(separator.join(row) + "\n" for row in rows))
    assert trials.loc[0, ["subject", "choice", "reward"]].tolist() == ["007", 2, 3]


def test_a_line_of_spaces_is_skipped_but_counted(read):
    spaced = CLEAN.replace("007,1,2", "   \n007,1,2")
    pd.testing.assert_frame_equal(read(spaced), read(CLEAN))
    with pytest.raises(hb.InputError, match="row 4: reward is 'six'"):
        read(spaced.replace("6.5", "six"))


def test_labels_with_underscores_are_not_numbers(read):
    assert read(HEADER + "a,1,1,1_11,5\na,1,2,11_1,5\n")["choice"].tolist() == ["1_11", "11_1"]
    with pytest.raises(hb.InputError, match="choice 1_2 is not one of the arms"):
        read(HEADER + "a,1,1,1_2,5\n", arms=hb.grid(4, 4))


def test_a_block_in_the_index_is_not_ignored():
    log = pd.DataFrame({"subject": "a", "block": [1, 2], "choice": 1, "reward": 0})
    with pytest.raises(hb.InputError, match=r"block in its index.*reset_index"):
        hb.read_trials(log.set_index("block"))
    assert hb.read_trials(log.set_index("block", drop=False))["block"].tolist() == [1, 2]


def test_a_renamed_column_never_takes_a_name_in_use(read):
    trials = hb.read_trials(read(CLEAN, block=["trial", "block"]), block=["trial", "block"])
    assert trials.columns.is_unique
    assert trials["source_block"].tolist() == [1, 1, 1, 1]
