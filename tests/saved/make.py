"""Save a small result of each kind, from simulated trials, for later releases to open.

Run it once for each new format or kind. It never replaces a file.
"""

from pathlib import Path

import humanbandit as hb
from humanbandit.storage import FORMAT_VERSION

task, bandit = hb.Task(["a", "b"], noise_sd=1), hb.GaussianBandit([0, 1])
model, theta = hb.DeltaRule(task, bounds={"beta": (0, 20)}), {"alpha": 0.3, "beta": 2}
sizes = {"subjects": 6, "blocks": 2, "trials": 15}
trials = hb.simulate(model, bandit, theta, **sizes, seed=0)
fit, groups = hb.fit_mle(model, trials), sizes | {"between": {"group": ["x", "y"]}}
rival = hb.WinStayLoseShift(task)
few = {"method": "laplace", "repetitions": 20, "draws": 100}
results = {
    "mle": lambda: fit,
    "hierarchical": lambda: hb.fit_hierarchical(model, trials, method="laplace", draws=20),
    "recovery": lambda: hb.recover(model, bandit, **sizes),
    "power": lambda: hb.power(
        model,
        bandit,
        design=groups,
        population=hb.Population(theta, {"alpha": 0.5}),
        formula={"alpha": "group"},
        effects={"alpha": 1},
        **few,
    ),
    "calibration": lambda: hb.calibrate(model, bandit, design=sizes, **few),
    "predictive": lambda: hb.posterior_predictive(fit, trials, draws=20),
    "comparison": lambda: hb.compare({"delta": fit, "wsls": hb.fit_mle(rival, trials)}),
    "model_recovery": lambda: hb.recover_models({"delta": model, "wsls": rival}, bandit, **sizes),
    "regret": lambda: hb.simulate_regret(model, bandit, theta, **sizes),
}
for kind, make in results.items():
    if not (path := Path(__file__).with_name(f"{kind}-{FORMAT_VERSION}.nc")).exists():
        make().save(path)
        path.with_suffix(".txt").write_text(repr(hb.load(path)), "utf-8")
