"""Run the manual's examples, page by page, and follow its links."""

import re
import shlex
import shutil

import matplotlib.pyplot as plt
import pytest
from conftest import ROOT

import humanbandit as hb
from humanbandit.cli import main

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("*/*.md"))]
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]
FENCE = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    """(language, code) for each Python block, TOML file and humanbandit command."""
    for language, code in FENCE.findall(page.read_text("utf-8")):
        if language != "sh":
            yield language, code
        else:
            lines = code.replace("\\\n", "").splitlines()
            yield from ((language, line) for line in lines if line.startswith("humanbandit "))


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":
            (tmp_path / "study.toml").write_text(code)
        else:
            main(shlex.split(code)[1:])
        plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_reference_lists_every_public_name():
    listed = re.findall(
        r":: humanbandit\.(?:theory\.)?(\w+)", (ROOT / "docs/api.md").read_text("utf-8")
    )
    assert set(listed) == set(hb.__all__)
