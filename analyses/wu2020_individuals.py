"""Softmax-UCL for each participant of Wu et al. 2020, in both contexts."""

import public

import humanbandit as hb

task = hb.Task(public.GRID, noise_sd=2)  # repeated pulls of a tile have sd 2.03
trials = public.wu_trials()

fit = hb.fit_mle(hb.SoftmaxUCL(task), trials, by="context")
print(fit)
print("\nMedians by context")
print(fit.params.join(fit.stats["pseudo_r2"]).groupby("context").median().round(3))
