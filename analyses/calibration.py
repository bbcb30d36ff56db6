"""Are hierarchical fits calibrated, and do they flag absent effects at the nominal rate?

Everything here is simulated.
"""

import humanbandit as hb

bandit = hb.GaussianProcessBandit(mean=0, variance=1)
task = hb.Task([1, 2], noise_sd=1)
factors = {"between": {"group": ["a", "b"]}, "within": {"visit": ["first", "second"]}}

design = {"subjects": 8, "blocks": 4, "trials": 10}
print(hb.calibrate(hb.SoftmaxUCL(task), bandit, design=design, draws=300))
model, formula = hb.DeltaRule(task), {"beta": "group + visit"}
print(hb.calibrate(model, bandit, design=design | factors, formula=formula, draws=300))

population = hb.Population({"alpha": 0.3, "beta": 2}, {"alpha": 0.5, "beta": 0.4}, formula)
plan = {
    "design": {"subjects": 30, "blocks": 4, "trials": 20} | factors,
    "population": population,
    "effects": {"beta": {"group[b]": 0.4, "visit[second]": 0.2}},
}
print(hb.power(model, bandit, **plan, repetitions=500))
print(hb.power(model, bandit, **plan, repetitions=100, method="mcmc", draws=500))
