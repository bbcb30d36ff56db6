"""Simulated regret beside its bounds, and how often its growth is classed rightly."""

import numpy as np
import pandas as pd

import humanbandit as hb

FLAT = {"mu0": 0, "var0": np.inf}  # the uninformative prior
two, bandit = hb.Task([1, 2], noise_sd=1), hb.GaussianBandit([1, 0])
expert = hb.Task([1, 2], noise_sd=1, prior_mean={1: 1, 2: 0})
grid, landscapes = (
    hb.Task(hb.grid(10, 10), 1),
    hb.GaussianProcessBandit(mean=0, variance=100, lam=4),
)
switching = np.tile([-0.5, 1], (100_000, 1))
switching[:1000, 1] = -1
payoffs, bounded = hb.PayoffTable(switching), hb.Task([1, 2], 0.1, reward_range=(-1, 1))

players = {
    "UCL": (hb.UCL(two), bandit, FLAT),
    "UCL, gap 0.5": (hb.UCL(two), hb.GaussianBandit([0.5, 0]), FLAT),
    "UCL, three arms": (hb.UCL(hb.Task([1, 2, 3], 1)), hb.GaussianBandit([1, 0.5, 0]), FLAT),
    "UCL, pessimist": (hb.UCL(two), bandit, {"mu0": -10, "var0": 1}),
    "UCL, expert": (hb.UCL(expert), bandit, {"var0": 0.01}),
    "feedback cooling": (hb.SoftmaxUCL(two, cooling="feedback"), bandit, FLAT),
    "gamma 0.5": (hb.SoftmaxUCL(two), bandit, FLAT | {"gamma": 0.5}),
    "constant eta 1": (hb.SoftmaxUCL(two, cooling="constant"), bandit, FLAT | {"eta": 1}),
    "Thompson": (hb.ThompsonSampling(two), bandit, FLAT),
    "UCB1": (hb.UCB1(two), bandit, None),
    "epsilon 0.1": (hb.EpsilonGreedy(two), bandit, {"epsilon": 0.1}),
    "random": (hb.BiasedRandom(two), bandit, {"bias_2": 0}),
}
print(
    "Expected regret in 10,000 trials, over 4,500 runs; and the classes of 500 players of 9 blocks"
)
for name, player in players.items():
    runs = hb.simulate_regret(*player, trials=10_000, blocks=9, subjects=500)
    mean, se = runs.summary()["expected"].agg(["mean", "sem"])
    bounds = runs.bounds.groupby("bound")["regret"].last().round(1).to_dict()
    classes = runs.growth()["growth"].value_counts(normalize=True).to_dict()
    print(f"{name:<18}{mean:8.1f} ± {se:<5.1f}", bounds, classes)

print("\n10 × 10 landscapes, 100 trials, 10,000 runs")
for lam in (4, 0):
    theta = {"mu0": 0, "var0": 100, "lam": lam}
    runs = hb.simulate_regret(hb.UCL(grid), landscapes, theta, trials=100, blocks=10_000)
    print(f"lam {lam}:", runs.summary()[["expected", "expected_se"]].round(1).to_numpy()[0])

print("\nRegret a trial against the best arm in hindsight, when the arms switch; 200 runs")
rivals = {x: (hb.Exp3(bounded, settings=x), payoffs) for x in ("theorem", "tuned", "anytime")}
rows = {}
for name, player in ({"UCL": (hb.UCL(bounded), payoffs, FLAT)} | rivals).items():
    runs = hb.simulate_regret(*player, trials=100_000, blocks=200)
    rows[name] = {"mean": runs.summary()["hindsight"].item(), "bound": runs.bounds["regret"].max()}
print((pd.DataFrame(rows).T / 100_000).round(4))
