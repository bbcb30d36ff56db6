"""Does the exponent c capture the horizon task's effect, or do the parameters differ by horizon?"""

import humanbandit as hb

trials, task, bandit, _ = hb.datasets.load("horizon")
plain, with_c = hb.SoftmaxUCL(task), hb.SoftmaxUCL(task, free=["c"])
entries = {"plain": (plain, None), "c": (with_c, None), "by horizon": (plain, "horizon")}
fits = {name: hb.fit_mle(model, trials, by=by) for name, (model, by) in entries.items()}
held = {
    name: hb.cross_validate(model, trials, by=by, priors=None)
    for name, (model, by) in entries.items()
}

totals = {name: fit.stats["log_likelihood"].sum() for name, fit in fits.items()}
print("Nats gained:", {name: round(float(x - totals["plain"]), 1) for name, x in totals.items()})
c = fits["c"].params["c"]
print(f"c is 0 for {(c == 0).sum()} of {len(c)} participants, with median {c.median():.3g}")
for name, (model, rows) in {
    "mu0 held at 50": (plain.constrained({"mu0": 50}), trials),
    "first free choices only": (plain, trials.assign(scored=trials["trial"] == 4)),
}.items():
    apart, joint = (
        hb.fit_mle(model, rows, by=by).stats["log_likelihood"].sum() for by in ("horizon", None)
    )
    print(f"Gain from fitting horizons apart, {name}: {apart - joint:.1f}")
print(fits["by horizon"].params.groupby("horizon").median().round(3))
print(hb.compare({name: [fits[name], held[name]] for name in entries}))

truths = {
    "c, as fitted": (with_c, fits["c"].params),
    "c = 2": (with_c, fits["plain"].params.assign(c=2.0)),
    "by horizon": (plain, fits["by horizon"].params),
}
for name, (model, truth) in truths.items():
    study = hb.recover(model, bandit, params=truth, design=trials, repetitions=3)
    print(f"\nRecovery: {name}", study.summary().round(2).to_string(), sep="\n")
