"""Formulas, the table of participants, and priors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import humanbandit as hb
from humanbandit.hierarchical.hierarchy import build

PEOPLE = pd.DataFrame(
    {
        "subject": ["sim3", "sim1", "sim4", "sim2"],
        "group": ["b", "a", "b", "a"],
        "test score": [7, 1, 0, 4],
    }
)


def labels(hierarchy):
    return hierarchy.labels.tolist(), hierarchy.labels[hierarchy.own].tolist()


def test_only_terms_within_participants_get_random_slopes(ucl, two_arms):
    options = {"formula": ["gamma ~ group * pace"], "participants": PEOPLE, "shared": "mu0"}
    every, own = labels(build(ucl, two_arms, **options))
    assert every[3:] == ["gamma: group[b]", "gamma: pace[rushed]", "gamma: group[b]:pace[rushed]"]
    assert own == ["var0", "gamma", "gamma: pace[rushed]"]
    assert labels(build(ucl, two_arms, random_slopes=False, **options))[1] == ["var0", "gamma"]


def test_covariates_are_joined_by_id_and_centred_over_participants(ucl, two_arms, tmp_path):
    PEOPLE.to_csv(tmp_path / "people.csv", index=False, sep=";")
    uneven = two_arms.query("subject != 'sim3' or pace == 'calm'")
    formula = {"mu0": "`test score` + pace"}
    column = build(ucl, uneven, formula=formula, participants=tmp_path / "people.csv").coefficients[
        1
    ]
    assert_allclose(column.column.values, [-2, -2, 1, 1, 4, -3, -3])


def test_reference_levels_and_numbers_as_levels(ucl, two_arms):
    def terms(trials=two_arms, **options):
        return build(ucl, trials, **options).labels[1:-2].tolist()

    assert terms(formula={"mu0": "pace"}, reference={"pace": "rushed"}) == ["mu0: pace[calm]"]
    ordered = two_arms.assign(pace=pd.Categorical(two_arms["pace"], ["unused", "rushed", "calm"]))
    assert terms(ordered, formula={"mu0": "pace"}) == ["mu0: pace[calm]"]
    assert terms(formula={"mu0": "game"}) == ["mu0: game"]
    assert len(terms(formula={"mu0": "C(game)"})) == 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "grup"}, "Did you mean 'group'"),
        ({"formula": "pace + (1 | subject)"}, r"has a \|"),
        ({"formula": "0 + pace"}, "no intercept"),
        ({"formula": "pace +"}, "Cannot read the formula"),
        ({"formula": "{open('made', 'w')}"}, "cannot hold"),
        ({"formula": "log(open('made', 'w'))"}, "cannot hold"),
        ({"formula": "log(`test score`)"}, "is 0, so it has no log"),
        ({"formula": "group + C(`test score`)"}, "cannot be told apart"),
        ({"formula": "trial"}, "changes within a block"),
        ({"formula": {"lam": "pace"}}, "free parameters are mu0"),
        ({"formula": "pace", "reference": {"pace": "slow"}}, "never 'slow'"),
        ({"shared": ["mu0", "var0", "gamma"]}, "No parameter is left"),
        ({"participants": PEOPLE[1:]}, "no row for subject sim3"),
        ({"participants": PEOPLE.iloc[[0, 1, 2, 3, 1]]}, "subject sim1 is repeated"),
        (
            {"participants": pd.concat([PEOPLE, PEOPLE[:1].assign(subject="x")])},
            "subject x has no trials",
        ),
        (
            {"formula": "group", "participants": PEOPLE.assign(group=["a", None] * 2)},
            "for subject sim1",
        ),
        ({"formula": "group", "participants": PEOPLE.assign(group=[*"abAb"])}, "several ways"),
        (
            {"formula": "group", "participants": PEOPLE.assign(group=[*"12?3"])},
            "not a finite number",
        ),
        ({"formula": "group", "participants": PEOPLE.assign(group=1)}, "same for everyone"),
        ({"priors": {"gamma": hb.Prior(link="probit")}}, "needs a range"),
        ({"priors": {"gama": hb.Prior()}}, "Did you mean 'gamma'"),
        ({"participants": PEOPLE["group"]}, "is a Series"),
        ({"formula": "group", "participants": PEOPLE.assign(group=["a", "a "] * 2)}, "is the same"),
        ({"random_slopes": "no"}, "True or False"),
        ({"draws": 10**9}, "over 2 GB"),
    ],
)
def test_bad_input_is_named(ucl, two_arms, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(hb.InputError, match=message):
        hb.fit_hierarchical(ucl, two_arms, **{"participants": PEOPLE} | options)
    assert not list(tmp_path.iterdir())


def test_priors_follow_the_rewards_and_can_be_overridden(ucl, two_arms):
    before = hb.group_priors(ucl, two_arms)
    after = hb.group_priors(
        ucl, two_arms.eval("reward = 10 * reward + 5"), {"gamma": hb.Prior(sd=7)}
    )
    mu0, var0, gamma = before["mean"]
    assert_allclose(after["mean"], [10 * mu0 + 5, var0 + np.log(100), gamma - np.log(10)])
    assert_allclose(after["sd"], [10 * before["sd"]["mu0"], before["sd"]["var0"], 7])


def test_bounds_hold_every_draw(ucl, two_arms):
    post = hb.fit_hierarchical(ucl, two_arms, bounds={"gamma": (0.2, 0.5)}, method="laplace")
    assert 0.2 <= post.idata.posterior["gamma"].min() < post.idata.posterior["gamma"].max() <= 0.5


def test_ids_are_never_taken_from_the_wrong_place(ucl, two_arms):
    trials = two_arms.assign(subject=two_arms["subject"].str[-1].astype(int) - 1)
    people = pd.DataFrame({"subject": [3, 2, 1, 0], "age": [50, 40, 30, 20]})

    def ages(table):
        return build(ucl, trials, formula="age", participants=table).covariates.participants["age"]

    assert_allclose(ages(people.set_index("subject").assign(id=range(4))), [20, 30, 40, 50])
    assert_allclose(ages(people.assign(site=1).set_index(["site", "subject"])), [20, 30, 40, 50])
    with pytest.raises(hb.InputError, match="column PID looks like their IDs"):
        ages(people.rename(columns={"subject": "PID"}))


def test_a_nested_term_does_not_lose_its_random_slope_in_silence(ucl, two_arms):
    options = {"formula": {"gamma": "group / pace"}, "participants": PEOPLE}
    with pytest.raises(hb.InputError, match="has group:pace but not pace"):
        build(ucl, two_arms, **options)
    for without in ({"random_slopes": False}, {"shared": "gamma"}):
        assert "gamma: group[a]:pace[rushed]" in build(ucl, two_arms, **options, **without).labels


def test_a_prior_s_mean_needs_its_sd():
    with pytest.raises(hb.InputError, match="scale is None"):
        hb.Prior(mean=(0, None))


@pytest.mark.parametrize("name", ["gamma", "n_choices", "mean"])
def test_a_condition_cannot_take_the_name_of_a_result(ucl, two_arms, name, monkeypatch):
    monkeypatch.delattr("humanbandit.hierarchical.fit.search_each_unit")
    with pytest.raises(hb.InputError, match=f"their own {name} column"):
        hb.fit_hierarchical(ucl, two_arms.rename(columns={"pace": name}), formula=name)


def test_reliability_says_what_it_lacks(ucl, two_arms):
    post = hb.fit_hierarchical(ucl, two_arms, formula="pace", random_slopes=False, method="laplace")
    with pytest.raises(hb.InputError, match="with random slopes and at most 6 levels"):
        post.reliability()


def test_many_texts_are_not_taken_for_levels(ucl, two_arms):
    with pytest.raises(hb.InputError, match=r"'1%'\. Write scores as plain numbers"):
        build(ucl, two_arms.assign(share=two_arms["game"].astype(str) + "%"), formula="share")


def test_levels_from_cut_are_saved(ucl, two_arms, tmp_path):
    trials = two_arms.assign(half=pd.cut(two_arms["game"], [0, 5, 10]))
    post = hb.fit_hierarchical(ucl, trials, formula={"gamma": "half"}, method="laplace")
    post.save(tmp_path / "fit.nc")
    assert repr(hb.load(tmp_path / "fit.nc")) == repr(post)
