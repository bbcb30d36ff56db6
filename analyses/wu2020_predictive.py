"""What does softmax-UCL miss in Wu et al. 2020's spatial search, with and without the extras?

The model plays each participant's own landscapes by itself. Figures go in out/.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import public

import humanbandit as hb

task = hb.Task(public.GRID, noise_sd=2)
trials = public.wu_trials().query("context == 'spatial'")
trials["landscape"] = trials["environment"] + " " + trials["landscape"].astype(str)
means = pd.concat({kind: public.wu_landscapes(kind) for kind in ("rough", "smooth")})
bandit = hb.GaussianBandit(means.set_axis([f"{kind} {k}" for kind, k in means.index]), noise_sd=2)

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
