"""Time every feature on awkward shapes: by API and command, cold and warm, at two sizes.

python -m uv run benchmarks/everything.py [api | commands | overhead | start] [SHAPE or FEATURE ...]
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
os.environ["NUMBA_CACHE_DIR"] = str(FOLDER / "cache")  # before numba is imported

from common import best_times, seconds  # noqa: E402
from shapes import SHAPES, Shape  # noqa: E402

import humanbandit as hb  # noqa: E402
from humanbandit.engine import compiler  # noqa: E402

# Lists the libraries that the package itself imports while a command runs.
WATCH = """
import builtins, sys
found, original = {}, builtins.__import__
def watch(name, globals=None, locals=None, fromlist=(), level=0):
    if (globals or {}).get("__name__", "").startswith("humanbandit") and "humanbandit" not in name:
        found[f"from {name} import {', '.join(fromlist)}" if fromlist else f"import {name}"] = True
    return original(name, globals, locals, fromlist, level)
builtins.__import__ = watch
from humanbandit.cli import main
main(sys.argv[1:])
open("imports.py", "w").write("\\n".join(x for x in found if "__future__" not in x))
"""


def features(shape: Shape) -> dict[str, Callable[..., Any]]:
    model, bandit = shape.model, hb.GaussianBandit(shape.means, 4)
    trials, params, design = cache(shape.play), shape.params, shape.design
    fit = cache(lambda: hb.fit_mle(model, trials()))
    rival = cache(lambda: hb.fit_mle(hb.WinStayLoseShift(model.task), trials()))
    # MCMC gets a set number of draws, and a tenth of the participants where there are 500 or more.
    short, crowded = {"draws": 100, "max_thin": 1}, shape.subjects >= 500
    fewer = cache(shape.tenth().play) if crowded else trials
    return {
        "simulate": lambda: hb.simulate(model, bandit, params, design=design, seed=0),
        "read": lambda: hb.read_trials(written(trials), arms=model.task),
        "score": lambda: model.score(trials(), params),
        "mle": lambda **how: hb.fit_mle(model, trials(), **how),
        "laplace": lambda **how: hb.fit_hierarchical(model, trials(), method="laplace", **how),
        "mcmc": lambda **how: hb.fit_hierarchical(model, fewer(), **short, **how),
        "cross_validate": lambda: hb.cross_validate(model, trials(), folds=3),
        "compare": lambda: hb.compare({"model": fit(), "rival": rival()}).table,
        "predictive": lambda: hb.posterior_predictive(fit(), trials(), draws=50),
        "report": lambda: hb.write_report(fit(), FOLDER / "report.html"),
        "save": lambda: (fit().save(FOLDER / "fit.nc"), hb.load(FOLDER / "fit.nc")),
        "recover": lambda: hb.recover(model, bandit, params=params, design=design),
        "regret": lambda: hb.regret(trials(), model.task, bandit).growth(),
        "project": lambda: hb.simulate_regret(
            model, bandit, params, trials=shape.trials, blocks=10
        ),
    }


@cache
def written(trials: Callable[[], Any]) -> Path:
    trials().to_csv(path := FOLDER / f"{id(trials)}.csv", index=False)
    return path


def commands(shape: Shape) -> dict[str, list[str]]:
    shape.play().to_csv(FOLDER / "log.csv", index=False)
    shape.params.rename_axis("subject").to_csv(FOLDER / "params.csv")
    shape.means.to_csv(FOLDER / "means.csv", index=False)
    arms = f"--grid {'x'.join(map(str, shape.arms))}" if len(shape.arms) > 1 else "--arms 0,1"
    task = f"{arms} --noise-sd 4 --reward-range 0,100"
    model, play = f"{task} --model {shape.model_name}", "--means means.csv --params params.csv"
    lines = {
        "check": f"check log.csv {arms}",
        "simulate": f"simulate {model} {play} --design log.csv -o played.csv",
        "fit": f"fit log.csv {model} --no-report -o fit",
        "fit, report": f"fit log.csv {model} -o fit",
        "compare": f"compare log.csv {model},wsls -o compared",
        "recover": f"recover {model} {play} --design log.csv -o recovered",
        "regret": f"regret log.csv {task} --means means.csv -o regret",
    }
    return {name: line.split() for name, line in lines.items()}


def python(*words: str, cache: str = "cache") -> Callable[[], Any]:
    environment = os.environ | {"NUMBA_CACHE_DIR": str(FOLDER / cache)}
    options = {"cwd": FOLDER, "env": environment, "check": True, "stdout": subprocess.DEVNULL}
    return partial(subprocess.run, [sys.executable, *words], **options)


def megabytes(job: Callable[[], Any]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def chosen(named: dict[str, Any]) -> dict[str, Any]:
    return {name: x for name, x in named.items() if name in sys.argv} or named


def row(name: str, *numbers: float) -> None:
    print(f"  {name:<16}", *(f"{number:9.2f}" for number in numbers), flush=True)


def time_api() -> None:
    """The first call compiles whatever no earlier one has."""
    print("Seconds: first call, warm, at ten times the size, ratio. Peak MB: the same, and ratio.")
    for name, shape in chosen(SHAPES).items():
        print(name)
        large = features(shape)
        for feature, job in chosen(features(shape.tenth())).items():
            cold, warm, memory = seconds(job), seconds(job), megabytes(job)
            if (slow := seconds(large[feature])) < 10:  # it may also have made its inputs
                slow = seconds(large[feature])
            more = megabytes(large[feature])
            row(feature, cold, warm, slow, slow / warm, memory, more, more / memory)


def time_commands() -> None:
    print("Seconds: with an empty compile cache, warm, and warm at ten times the size.")
    for name, shape in chosen(SHAPES).items():
        print(name)
        jobs = {
            k: python("-m", "humanbandit", *words, cache=f"{name} {k}")
            for k, words in chosen(commands(shape.tenth())).items()
        }
        small = {command: (seconds(job), seconds(job)) for command, job in jobs.items()}
        commands(shape)
        for command, job in jobs.items():
            row(command, *small[command], seconds(job))


def time_overhead() -> None:
    """Everything but compiled code counts as overhead, numpy's and pandas' own work included."""
    print("Large fits on one core: seconds, and the share spent outside compiled code.")
    inside, compile_once = [0.0], compiler._compile_once

    def timed(function: Any, *arguments: Any) -> None:
        start = time.perf_counter()
        function(*arguments)
        inside[0] += time.perf_counter() - start

    compiler._compile_once = lambda *what: partial(timed, compile_once(*what))
    for name, shape in chosen(SHAPES).items():
        print(name)
        small, large = features(replace(shape.tenth(), subjects=5)), features(shape)
        large["score"]()
        for feature in chosen(dict.fromkeys(["mle", "laplace", "mcmc"])):
            small[feature]()  # to compile
            inside[0] = 0
            total = seconds(partial(large[feature], n_jobs=1))
            row(feature, total, 1 - inside[0] / total)
    compiler._compile_once = compile_once


def time_start() -> None:
    print("Warm commands on a small file: seconds, those of importing their libraries, and ratio.")
    for name, words in chosen(
        commands(Shape("ucl", (2,), SHAPES["2 arms"].typical, 4, 10, 10))
    ).items():
        python("-c", WATCH, *words)()
        jobs = {"command": python("-m", "humanbandit", *words), "imports": python("imports.py")}
        command, imports = best_times(jobs, rounds=5).values()
        row(name, command, imports, command / imports)


if __name__ == "__main__":
    warnings.simplefilter("ignore", hb.FitWarning)
    parts = {
        "api": time_api,
        "commands": time_commands,
        "overhead": time_overhead,
        "start": time_start,
    }
    for part in chosen(parts).values():
        part()
