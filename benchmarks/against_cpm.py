"""Time maximum-likelihood fits of the delta rule: built in, written by a user, and in cpm.

python -m uv run --group benchmarks benchmarks/against_cpm.py
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import best_times
from cpm.applications.reinforcement_learning import RLRW
from cpm.datasets import load_bandit_data
from cpm.optimisation import FminBound
from cpm.optimisation.minimise import LogLikelihood

import humanbandit as hb


def reset(state: Any, p: Any) -> None:
    for arm in range(len(state.value)):
        state.value[arm] = 0.25


def learn(state: Any, p: Any, trial: Any, arm: int, reward: float) -> None:
    state.value[arm] = (1 - p.alpha) * state.value[arm] + p.alpha * reward


def with_cpm(log: pd.DataFrame, starts: int) -> pd.Series:
    """In its fastest form: compiled by numba, in one process, with the cheaper Hessian."""
    np.random.seed(0)  # noqa: NPY002 (cpm draws its starts from the global state)
    fit = FminBound(
        RLRW(log[log["ppt"] == 1], 4, [[0.5, 0, 1], [5, 0, 10]]),
        log.groupby("ppt"),
        number_of_starts=starts,
        minimisation=LogLikelihood.bernoulli,
        approx_grad=True,
        hessian="finite_differences",
    )
    fit.optimise(display=False)
    return -fit.export().set_index("ppt")["fun"]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    log = load_bandit_data().eval("observed = response")
    trials, task, _, _ = hb.datasets.load("cpm")
    alpha = hb.Parameter("alpha", "learning rate", (0, 1), 0.3, transform="logit")
    models = {
        "built in": hb.DeltaRule(task, v0=0.25),
        "a user's": hb.Model(task, hb.Learner([alpha], reset, learn), hb.SOFTMAX),
    }
    options = {"bounds": {"beta": (0, 10)}, "level": None, "n_jobs": 1}
    jobs = {name: partial(hb.fit_mle, model, trials, **options) for name, model in models.items()}
    best = jobs["built in"]().stats["log_likelihood"].to_numpy()
    jobs["built in, with intervals"] = partial(jobs["built in"], level=0.95)
    jobs |= {f"cpm, starts={n}": partial(with_cpm, log, n) for n in (1, 2, 4, 8)}
    times = best_times(jobs, rounds=3)
    print(f"{'seconds':>38}{'ratio':>8}{'worse':>7}{'better':>7}  by 0.01 nats")
    for name, job in jobs.items():
        gaps = np.asarray(job() if "cpm" in name else job().stats["log_likelihood"]) - best
        ratio, counts = times[name] / times["built in"], [(x * gaps > 0.01).sum() for x in (-1, 1)]
        print(f"{name:<30}{times[name]:8.3f}{ratio:8.1f}{counts[0]:7}{counts[1]:7}")
