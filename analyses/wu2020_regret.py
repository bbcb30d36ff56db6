"""What do the strategies in Wu et al. (2020) cost, and what would they cost in a longer search?"""

import humanbandit as hb

trials, task, bandit, _ = hb.datasets.load("wu2020")
trials = trials.query("scored and context == 'spatial'")

real = hb.regret(trials, task, bandit)
growth = real.growth()
print(real, end="\n\n")
print(
    growth.assign(width=growth["upper"] - growth["lower"])[["exponent", "width"]]
    .describe()
    .round(2)
)
print(f"Intervals below 1: {(growth['upper'] < 1).sum()}; above 0: {(growth['lower'] > 0).sum()}\n")

fit = hb.fit_mle(hb.SoftmaxUCL(task), trials, priors="default")
for horizon in (20, 200, 2000):
    projected = hb.simulate_regret(fit.model, bandit, fit, trials=horizon, blocks=80).summary()
    print(f"{horizon} trials:", projected["expected"].describe().round().to_dict())
    if horizon == 20:
        agreement = projected["expected"].corr(real.summary()["expected"], "spearman")
        print(f"  Rank correlation with people's own regret: {agreement:.2f}")
