"""Compare models of a restless bandit over all 965 participants of Bahrami and Navajas (2020).

Each played one block, so its last quarter is held out.
"""

import pandas as pd

import humanbandit as hb

trials, task, _, _ = hb.datasets.load("bahrami2020")
models = {
    "win-stay lose-shift": hb.WinStayLoseShift(task),
    "delta": hb.DeltaRule(task),
    "delta, forgetting": hb.DeltaRule(task, free=["forgetting", "v0"]),
    "delta, forgetting, sticky": hb.DeltaRule(
        task, free=["forgetting", "v0"], extras=["stickiness"]
    ),
    "delta, choice kernel": hb.DeltaRule(task, extras=["choice_kernel"]),
    "Kalman": hb.RestlessKalman(task),
    "Kalman, bonus": hb.RestlessKalman(task, free=["phi"]),
    "Kalman, bonus, sticky": hb.RestlessKalman(task, free=["phi"], extras=["stickiness"]),
}
print(hb.compare({name: hb.fit_mle(model, trials, level=None) for name, model in models.items()}))
for priors in (None, "default"):
    held = {name: hb.cross_validate(model, trials, priors=priors) for name, model in models.items()}
    table = pd.DataFrame({name: x.summary().loc["pseudo_r2"] for name, x in held.items()}).T
    table["surprising"] = [x["surprising"].sum() for x in held.values()]
    print(f"\nHeld-out R², with priors={priors}", table.round(3), sep="\n")
print(*repr(hb.compare(held)).splitlines()[:12], sep="\n")
