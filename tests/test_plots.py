"""Figures and the report: what they show, and that users' words stay words."""

import base64
import io
import re
import shutil

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

import humanbandit as hb
from humanbandit import demo
from humanbandit.cli import main

IDS = ["<script>", "$x^$", "=1+1", "../up"]


@pytest.fixture(autouse=True)
def unchanged_style():
    before = dict(plt.rcParams)
    yield
    plt.close("all")
    assert dict(plt.rcParams) == before


@pytest.fixture(scope="module")
def trials(two_arms):
    names = dict(zip(two_arms["subject"].unique(), IDS, strict=True))
    paces = two_arms["pace"].map({"calm": "_$a^$", "rushed": "<b>"})
    return two_arms.assign(subject=two_arms["subject"].map(names), pace=paces)[
        ["subject", "block", "trial", "choice", "reward", "pace"]
    ]


@pytest.fixture(scope="module")
def post(ucl, trials):
    return hb.fit_hierarchical(ucl, trials, formula="pace", method="laplace")


@pytest.fixture(scope="module")
def on_grid():
    return demo.fit_demo()


def words(axes):
    figure = np.ravel(axes)[0].figure
    figure.canvas.draw()
    return " ".join(text.get_text() for text in figure.findobj(Text))


def test_ids_stay_text_in_every_plot(post):
    who, check = ("$x^$", "_$a^$"), hb.posterior_predictive(post, by="subject", draws=20)
    for axes in (
        post.plot(),
        post.plot_profiles(who),
        post.plot_surface(who, "mu0", "gamma"),
        post.plot_beliefs(who),
        check.plot(),
    ):
        assert "$x^$" in words(axes)
    assert "pace[_$a^$]" in words(post.plot_effects())
    assert "one step ahead" in words(check.plot(statistics="switch_rate", subject="=1+1"))


def test_estimates_are_drawn_on_the_callers_axes(on_grid):
    _, axes = plt.subplots(2, 2)
    assert list(on_grid.plot(axes)) == list(axes.flat)
    assert plt.get_fignums() == [1]
    rows = on_grid.summary().query("parameter == 'var0'")
    intervals, dots, _ = axes[0, 1].collections
    assert_allclose(np.array(intervals.get_segments())[..., 0], rows[["lower", "upper"]])
    assert_allclose(dots.get_offsets()[:, 0], rows["estimate"])
    assert axes[0, 1].get_xlabel() == "var0 (points²)"


def test_a_profile_crosses_the_limit_at_the_intervals_ends(on_grid):
    row = on_grid.summary().query("subject == 'sim2' and parameter == 'lam'").iloc[0]
    table, peak = on_grid.profile("sim2", "lam"), on_grid.stats.loc["sim2", "log_likelihood"]
    heights = np.interp(row[["lower", "estimate", "upper"]].astype(float), *table.to_numpy().T)
    assert_allclose(heights - peak, [-1.92, 0, -1.92], atol=0.03)
    point = on_grid.profile("sim2", "var0", "lam").iloc[30]
    held = hb.fit_mle(on_grid.model, on_grid.trials, fixed=point[["var0", "lam"]].to_dict())
    assert point["log_likelihood"] == pytest.approx(
        held.stats.loc["sim2", "log_likelihood"], abs=0.01
    )


def test_belief_maps_show_that_trial_with_x_across(on_grid):
    axes = on_grid.plot_beliefs("sim3", block=2, trials=[4, 9])
    row = on_grid.trials.query("subject == 'sim3' and block == 2 and trial == 9").index[0]
    beliefs = on_grid.model.regressors(on_grid.trials, on_grid.params).loc[row]
    y, x = divmod(on_grid.trials.loc[row, "choice"], 8)
    shown = [ax.collections[0].get_array()[y, x] for ax in axes[:, 1]]
    chance = np.exp(on_grid.model.log_likelihood(on_grid.trials, on_grid.params)[row])
    assert_allclose(shown, [beliefs["value"], beliefs["uncertainty"], chance])
    assert axes[0, 1].collections[2].get_offsets().tolist() == [[x, y]]


def test_a_report_of_a_failed_fit_says_so_at_the_top(ucl, trials, tmp_path):
    with pytest.warns(hb.FitWarning):
        hb.write_report(hb.fit_hierarchical(ucl, trials, draws=20, max_thin=1), tmp_path / "r.html")
    assert "NOT CONVERGED" in (tmp_path / "r.html").read_text("utf-8").partition("<h2>")[0]


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
@pytest.mark.parametrize("method", ["mle --by pace", "laplace --formula pace"])
def test_the_report_in_a_browser(trials, tmp_path, method):
    from playwright.sync_api import sync_playwright

    trials.to_csv(tmp_path / "log.csv", index=False)
    options = f"--arms left,right --noise-sd 3 --method {method}".split()
    main(["fit", str(tmp_path / "log.csv"), *options, "-o", str(tmp_path / "out")])
    assert {path.name for path in tmp_path.iterdir()} == {"log.csv", "out"}
    assert "'=1+1" in set(pd.read_csv(tmp_path / "out/params.csv")["subject"])
    address, problems, requests = (tmp_path / "out/report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("console", problems.append)
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        for summary in page.locator("summary").all():
            summary.click()
        assert all(name in page.inner_text("body") for name in IDS)
        assert page.locator("script, b").count() == 0
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") >= 7
        page.set_viewport_size({"width": 720, "height": 800})
        split = page.evaluate(
            "[...document.querySelectorAll('th, td')].filter(cell => {"
            " const range = document.createRange(); range.selectNodeContents(cell);"
            " return /^(-?[\\d.]+|[a-z]+)$/.test(cell.innerText) &&"
            " range.getClientRects().length > 1 }).map(cell => cell.innerText)"
        )
        assert split == []
        assert page.locator("th:text-is('as numbers')").count() == 0
        for width in (1366, 360):
            page.set_viewport_size({"width": width, "height": 800})
            too_wide = page.evaluate(
                "[...document.querySelectorAll('html, body *')].filter(element =>"
                " element.getBoundingClientRect().right > innerWidth ||"
                " element.scrollWidth > element.clientWidth + 1 && element.clientWidth"
                ").map(element => element.tagName)"
            )
            assert too_wide == []
    assert problems == []
    assert [url for url in requests if not url.startswith("data:")] == [address]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"scored": lambda table: ~table.duplicated(["subject", "block"])}, {}),
        ({"reward": np.nan}, {}),
        ({}, {"fixed": {"alpha": 0.3, "beta": 1}}),
    ],
    ids=["first trials", "no feedback", "nothing free"],
)
def test_unusual_fits_have_reports(trials, tmp_path, columns, options):
    model = hb.DeltaRule(hb.Task(["left", "right"], reward_range=(-30, 30)))
    hb.write_report(hb.fit_mle(model, trials.assign(**columns), **options), tmp_path / "r.html")
    assert "Observed and predicted distinct arms" in (tmp_path / "r.html").read_text("utf-8")


def test_a_reported_misfit_has_the_digits_of_its_table(trials, tmp_path):
    model = hb.DeltaRule(hb.Task(["left", "right"]), fixed={"alpha": 0.3, "beta": 0.001})
    hb.write_report(hb.fit_mle(model, trials), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    misses = re.findall(r"(\S+) observed, against (\S+) to (\S+) from", page)
    assert misses
    assert all(f">{number}</td>" in page for miss in misses for number in miss)


def test_a_grid_of_one_row_is_drawn_over_trials():
    model = hb.DeltaRule(hb.Task(hb.grid(8, 1)))
    bandit, theta = hb.GaussianBandit(np.arange(8)), {"alpha": 0.3, "beta": 1}
    fit = hb.fit_mle(model, hb.simulate(model, bandit, theta, trials=20, seed=0))
    assert fit.plot_beliefs("1")[0].collections[0].get_array().shape == (8, 20)


@pytest.mark.parametrize("pattern", ["参加者{}", "experiment-{}-first-session"])
def test_rows_are_numbered_when_their_ids_cannot_be_read(ucl, two_arms, pattern):
    fit = hb.fit_mle(ucl, two_arms.assign(subject=two_arms["subject"].map(pattern.format)))
    axes = fit.plot()
    assert "row of the table" in words(axes)
    assert [text.get_text() for text in axes[0].get_yticklabels()] == ["1", "2", "3", "4"]


def test_a_fit_with_nothing_free_claims_no_estimates(trials, tmp_path):
    model = hb.DeltaRule(hb.Task(["left", "right"]), fixed={"alpha": 0.3, "beta": 1})
    hb.write_report(fit := hb.fit_mle(model, trials), tmp_path / "r.html")
    assert "we maximised" not in (tmp_path / "r.html").read_text("utf-8")
    with pytest.raises(hb.InputError, match="no free parameters"):
        fit.plot()


def test_a_long_label_stays_inside_the_reports_figure(two_arms, tmp_path):
    task = hb.Task(pd.DataFrame({"x": [0, 1]}, index=["left", "right"]))
    model = hb.DeltaRule(task, extras=["distance_cost"])
    trials = two_arms.assign(time_pressure=two_arms["pace"] + " deadline")
    formula = {"distance_cost": "time_pressure"}
    fit = hb.fit_hierarchical(model, trials, formula=formula, method="laplace")
    hb.write_report(fit, tmp_path / "r.html")
    images = re.findall(r'base64,([^"]+)', (tmp_path / "r.html").read_text("utf-8"))
    assert images
    for text in images:
        image = plt.imread(io.BytesIO(base64.b64decode(text)))
        assert image[[0, -1]].min() == image[:, [0, -1]].min() == 1
