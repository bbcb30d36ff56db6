"""The memory of a predictive check, and the time and size of reports:

python -m uv run benchmarks/checks.py
"""

import resource
import tempfile
from functools import partial
from pathlib import Path

from common import seconds, wu_spatial

import humanbandit as hb

trials, grid = wu_spatial(), hb.SoftmaxUCL(hb.Task(hb.grid(8, 8), noise_sd=1))
post, bandit = hb.fit_hierarchical(grid, trials, method="laplace"), hb.GaussianProcessBandit()
for mode, options in {"one step ahead": {}, "playing": {"environment": bandit}}.items():
    check = partial(hb.posterior_predictive, post, trials, draws=200, **options)
    check(draws=20)
    print(f"200 draws for Wu et al. 2020, {mode}: {seconds(check):.1f} s")
print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")

for model, theta in [
    (grid, {"mu0": 50, "var0": 25, "gamma": 0.2, "lam": 3}),
    (hb.DeltaRule(hb.Task([1, 2]), v0=50), {"alpha": 0.3, "beta": 0.2}),
]:
    trials = hb.simulate(model, bandit, theta, subjects=1000, blocks=9, trials=20, seed=0)
    fit = hb.fit_mle(model, trials)
    fitting = seconds(partial(hb.fit_mle, model, trials))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        writing, size = seconds(partial(hb.write_report, fit, path)), path.stat().st_size / 1e6
    print(
        f"1,000 participants, {model}: fit {fitting:.1f} s, report {writing:.1f} s, {size:.2f} MB"
    )
