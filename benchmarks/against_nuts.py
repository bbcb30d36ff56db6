"""The hierarchical fit of Wu et al. 2020 against plain non-centred NUTS on the same Op:

python -m uv run --group benchmarks benchmarks/against_nuts.py
"""

import resource
import time

import arviz as az
import nutpie
from common import wu_spatial

import humanbandit as hb

PRIORS = {
    "mu0": hb.Prior(mean=(50, 30), sd=30),
    "var0": hb.Prior(mean=(2, 3), sd=1.5),
    "gamma": hb.Prior(mean=(-2, 1.5), sd=1),
    "lam": hb.Prior(mean=(0.5, 1.5), sd=1),
}


def report(name: str, idata: object, seconds: float) -> float:
    table = az.summary(idata, var_names=["group_mean", "group_sd"], round_to=3)
    ess = table["ess_bulk"].min()
    print(f"{name}: {seconds:.1f} s, smallest group ESS {ess:.0f}, {ess / seconds:.3g} a second")
    print(table[["mean", "sd", "ess_bulk", "r_hat"]], flush=True)
    return ess / seconds


trials, model = wu_spatial(), hb.SoftmaxUCL(hb.Task(hb.grid(8, 8), noise_sd=1))
hb.fit_hierarchical(model, trials.query("subject in ['1', '4'] and round == 1"))  # compiles

start = time.perf_counter()
post = hb.fit_hierarchical(model, trials, priors=PRIORS)
ours = report("humanbandit", post.idata, time.perf_counter() - start)
print(*post.diagnostics)
print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB\n")

compiled = nutpie.compile_pymc_model(hb.pymc_model(model, trials, priors=PRIORS))
start = time.perf_counter()
trace = nutpie.sample(compiled, chains=4, tune=400, draws=500, seed=0, progress_bar=False)
theirs = report("NUTS under nutpie, compiled beforehand", trace, time.perf_counter() - start)
print(f"Ratio of ESS a second: {ours / theirs:.0f}")
