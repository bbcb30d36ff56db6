"""The four features of human choice that UCL is meant to capture, in simulated players."""

import numpy as np
import pandas as pd

import humanbandit as hb

task, theta = hb.Task([1, 2], noise_sd=8), {"mu0": 50, "var0": 400, "gamma": 0.15}


def first_free_choice(
    model: hb.Model, values: dict, forced: list, means: list, horizon: int
) -> float:
    """The share of 20,000 players who take arm 2 after the forced trials."""
    plan = hb.design(subjects=20_000, trials=len(forced) + 1).assign(horizon=horizon)
    plan["choice"] = np.tile([*forced, 1], 20_000)
    plan["forced"] = plan["trial"] <= len(forced)
    trials = hb.simulate(model, hb.GaussianBandit(means, 8), values, design=plan, seed=0)
    return float((trials.loc[~trials["forced"], "choice"] == 2).mean())


model, uneven, even = hb.SoftmaxUCL(task), [1, 1, 1, 2], [1, 2, 1, 2]
print("Ambiguity bonus: choices of arm 2, with equal means")
for name, forced in {"seen as often": even, "seen once, against three times": uneven}.items():
    print(f"  {name}: {first_free_choice(model, theta, forced, [50, 50], 10):.2f}")

print("Decision noise: choices of an arm that is 10 points worse, and seen as often")
for gamma in (0.02, 0.15, 2):
    share = first_free_choice(model, theta | {"gamma": gamma}, even, [55, 45], 10)
    print(f"  gamma {gamma}: {share:.2f}")

print("Horizon: choices of the less seen arm, at horizons of 5, 10 and 100")
for c in (0, 3):
    player = hb.SoftmaxUCL(task, fixed={"c": c})
    shares = [
        first_free_choice(player, theta, uneven, [50, 50], horizon) for horizon in (5, 10, 100)
    ]
    print(f"  c {c}:", *(f"{share:.2f}" for share in shares))

grid = hb.Task(hb.grid(10, 10), noise_sd=1)
landscapes = hb.GaussianProcessBandit(mean=0, variance=100, lam=4)
priors = {
    "matched": {"mu0": 0, "var0": 100, "lam": 4},
    "independent arms": {"mu0": 0, "var0": 100, "lam": 0},
    "optimistic": {"mu0": 30, "var0": 100, "lam": 4},
    "pessimistic": {"mu0": -30, "var0": 100, "lam": 4},
    "overconfident": {"mu0": 0, "var0": 10, "lam": 4},
}
table = pd.DataFrame(index=list(priors))
for name, prior in priors.items():
    trials = hb.simulate(hb.UCL(grid), landscapes, prior, blocks=1000, trials=100, seed=0)
    table.loc[name, "arms tried"] = trials.groupby("block")["choice"].nunique().mean()
    for c in (0, 1, 2, 4, 8, 16):
        player = hb.UCL(grid, fixed={"c": c})
        runs = hb.simulate_regret(player, landscapes, prior, trials=100, blocks=4000)
        table.loc[name, f"c={c}"] = runs.summary()["expected"].item()
print("Priors: arms tried at c = 0, and regret, in 100 trials on 10 × 10 landscapes")
print(table.round().astype(int))
