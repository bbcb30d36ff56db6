"""Reproduce the model comparison of Gershman (2018)."""

import humanbandit as hb

for study, variances in {"data1": {1: 10, 2: 0}, "data2": {1: 100, 2: 100}}.items():
    # The author deletes slow trials, so that nothing is learned from them either.
    trials = hb.datasets.load(f"gershman2018/{study}").trials.query("RT < 20000")
    task = hb.Task([1, 2], noise_sd=10**0.5, prior_mean=0, prior_var=variances)
    strategies = ["ucb", "thompson", "hybrid", "value"]
    fits = {name: hb.fit_mle(hb.Probit(task, strategy=name), trials) for name in strategies}
    table = hb.compare(fits).table.loc[strategies, ["bic", "alpha", "protected_exceedance"]]
    print(study, table.round(4), sep="\n")
