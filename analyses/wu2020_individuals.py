"""Softmax-UCL for each participant of Wu et al. 2020, in both contexts."""

import humanbandit as hb

trials, task, _, _ = hb.datasets.load("wu2020")
trials = trials.query("scored")  # round 10 is a bonus round

fit = hb.fit_mle(hb.SoftmaxUCL(task), trials, by="context")
print(fit)
print("\nMedians by context")
print(fit.params.join(fit.stats["pseudo_r2"]).groupby("context").median().round(3))
