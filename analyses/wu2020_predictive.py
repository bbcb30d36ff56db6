"""What does softmax-UCL miss in Wu et al. 2020's spatial search, with and without the extras?

The model plays each participant's own landscapes by itself. Figures go in out/.
"""

from pathlib import Path

import matplotlib.pyplot as plt

import humanbandit as hb

trials, task, bandit, _ = hb.datasets.load("wu2020")
trials = trials.query("context == 'spatial' and scored")

Path("out").mkdir(exist_ok=True)
for name, extras in {"plain": [], "extras": ["lapse", "stickiness", "distance_cost"]}.items():
    fit = hb.fit_mle(hb.SoftmaxUCL(task, extras=extras), trials)
    for mode, options in {"ahead": {"means": bandit}, "playing": {"environment": bandit}}.items():
        check = hb.posterior_predictive(fit, trials, **options)
        print(check, end="\n\n")
        check.plot()[0].figure.savefig(f"out/wu2020_{name}_{mode}.png", dpi=150)
        plt.close()
    rows = check.table.query("statistic == 'reward' and x in [5, 20]")
    print(rows[["statistic", "x", "observed", "predicted"]].round(1), end="\n\n")
