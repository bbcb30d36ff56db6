"""Does generalisation (lam) in Wu et al. 2020 differ by context, and by kind of landscape?

Context varies within participants, and rough or smooth landscapes between them. Every parameter
gets both terms and their interaction, so that lam does not absorb differences in the others.
"""

import numpy as np

import humanbandit as hb

trials, task, _, _ = hb.datasets.load("wu2020")
trials = trials.query("scored")  # round 10 is a bonus round

post = hb.fit_hierarchical(hb.SoftmaxUCL(task), trials, formula="1 + context * environment")
print(post)

effect = post.idata.posterior["effect"]
context, landscape, both = (
    effect.sel(term=f"lam: {term}")
    for term in ("context[spatial]", "environment[smooth]", "context[spatial]:environment[smooth]")
)
print("\nRatios of lam, with 95% intervals")
for name, draws in {
    "spatial / conceptual, over both landscapes": context + both / 2,
    "smooth / rough, over both contexts": landscape + both / 2,
    "their interaction": both,
}.items():
    middle, low, high = np.exp(np.quantile(draws, [0.5, 0.025, 0.975]))
    print(f"  {name:<44}{middle:.2f} ({low:.2f} to {high:.2f})")
print("\nReliability between contexts")
print(post.reliability()[["estimate", "lower", "upper"]].round(2))
