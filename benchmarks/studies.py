"""Simulation against the gradient, and how recovery studies scale. Needs two cores:

python -m uv run benchmarks/studies.py
"""

import resource
from functools import partial

from common import best_times, seconds

import humanbandit as hb
from humanbandit.trials.pack import pack_trials

UCL = {"mu0": 50, "var0": 25, "gamma": 0.2}
grid = hb.SoftmaxUCL(hb.Task(hb.grid(8, 8), 1))
bandit = hb.GaussianProcessBandit()

print("Simulating 2,000 × 9 × 20 trials, against the likelihood with its gradient")
for model, theta in [
    (grid, UCL | {"lam": 3}),
    (hb.SoftmaxUCL(hb.Task([1, 2], 1)), UCL),
    (hb.DeltaRule(hb.Task([1, 2, 3, 4])), {"alpha": 0.3, "beta": 0.1}),
]:
    play = partial(hb.simulate, model, bandit, theta, subjects=2000, blocks=9, trials=20, seed=0)
    trials = play()
    packed = pack_trials(trials, model.task)
    kernel, values = model.kernel(packed.arrays), model.values(theta)[0].repeat(2000, axis=0)
    jobs = {
        "simulate": play,
        "score": partial(model.score, trials, theta),
        "bare gradient": partial(kernel.with_gradient, packed.arrays.unit_blocks[:-1] // 9, values),
    }
    times = best_times(jobs, rounds=7)
    shown = ", ".join(f"{name} {1000 * time:.0f} ms" for name, time in times.items())
    print(f"  {type(model).__name__}, {len(model.task.arms)} arms: {shown}")

study = partial(hb.recover, grid, bandit, blocks=9, trials=20, progress=False)
study(subjects=2)
jobs = {f"{n} cores": partial(study, subjects=4000, n_jobs=n) for n in (1, 2)}
one, two = best_times(jobs, rounds=2).values()
print(f"Recovering 4,000: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f}x")
small = min(seconds(partial(study, subjects=400, n_jobs=1, seed=seed)) for seed in (0, 1))
print(f"Ten times the participants, on one core: {one / small:.1f}x the time")
print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
