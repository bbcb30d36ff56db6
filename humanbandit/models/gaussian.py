"""Bayesian learners with Gaussian beliefs about the arms' means.

`state.value` is μ, `state.variance` is the diagonal of Σ, and `state.sd` is its square root.
"""

import math
from collections.abc import Sequence
from typing import Any

from humanbandit.correlations import kernel_named, require_valid
from humanbandit.engine.compiler import Bound
from humanbandit.engine.loop import Trial
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import Learner, Number, State, or_else
from humanbandit.task import Task

# The least noise sd, as a share of the reward scale. Without it, a second pull of an arm that has
# no noise gives 0/0.
NOISE_FLOOR = 1e-5

MU0 = Parameter(
    "mu0", "prior mean of every arm", bounds=(-3, 3), typical=0, spread=0.4, unit="reward"
)
VAR0 = Parameter(
    "var0",
    "prior variance of every arm",
    bounds=(1e-7, 100),
    typical=0.002,
    spread=3,
    unit="points^2",
    transform="log",
    allow_zero=False,
    allow_infinity=True,  # the uninformative prior
)
LAM = Parameter(
    "lam",
    "distance over which rewards generalise",
    bounds=(0.05, 200),
    typical=2,
    spread=1.2,
    unit="distance",
    transform="log",
    allow_infinity=True,
)
NOISE_SD = Parameter(
    "noise_sd",
    "believed standard deviation of a reward",
    bounds=(1e-4, 10),
    typical=0.05,
    unit="points",
    transform="log",
    default=math.nan,  # stands for the task's
)


def noise_variance(p: Any, trial: Trial) -> Number:
    return max(or_else(p.noise_sd, trial.noise_sd), NOISE_FLOOR * trial.reward_span) ** 2


def set_variance(state: Any, p: Any, arm: int, variance: Number) -> None:
    # Rounding can leave a well-known arm's variance just below 0, and sqrt has no slope at 0.
    state.variance[arm], state.sd[arm] = variance, math.sqrt(max(variance, 1e-300))


def reset_to_prior(state: Any, p: Any) -> None:
    for i in range(len(state.value)):
        state.value[i] = p.mu0
        set_variance(state, p, i, p.var0)


def beliefs(*reached_by: str) -> dict[str, State]:
    """The three arrays, given the parameters that reach the variances."""
    return {"value": State(), "variance": State(reached_by), "sd": State(reached_by)}


def learn_one_arm(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    noise = noise_variance(p, trial)
    variance = state.variance[arm]
    gain = 1.0 if math.isinf(variance) else variance / (variance + noise)
    state.value[arm] += gain * (reward - state.value[arm])
    set_variance(state, p, arm, gain * noise)


INDEPENDENT_ARMS = Learner(
    parameters=(MU0, VAR0, NOISE_SD),
    state=beliefs("var0", "noise_sd"),
    reset=reset_to_prior,
    learn=learn_one_arm,
    set_variance=set_variance,
)


# Correlated arms. A reward from arm a, with c = Σ[:, a] and s = Σ_aa + σs², gives
#
#     μ ← μ + c·(r − μ_a)/s        Σ ← Σ − c·cᵀ/s
#
# Updating all of Σ costs N² a trial, so it is kept as Σ = base − Σ_k weight_k·column_k·column_kᵀ,
# where base starts as the prior. Observing an arm only rescales its own column of Σ: that is then
# share_k·column_k, less whatever later observations take. So a repeated choice adds no column.


kernel: Any = None


def from_distance(p: Any, trial: Trial, a: int, b: int) -> Number:
    # The floor makes lam = 0 give independent arms, not 0/0.
    return kernel(trial.distance[a, b] * (1 / max(p.lam, 1e-100)))


def from_task(p: Any, trial: Trial, a: int, b: int) -> Number:
    return trial.correlation[a, b]


correlation: Any = None  # one of those two


def reset_correlated(state: Any, p: Any) -> None:
    reset_to_prior(state, p)
    forget_columns(state)
    state.folded = False
    state.scaled = False


def scale_arm(state: Any, p: Any, arm: int, variance: float) -> None:
    """Give an arm its own prior variance, and keep its correlations."""
    for i in range(0 if state.scaled else len(state.scale)):
        state.scale[i] = 1.0
    state.scaled = True
    state.scale[arm] = math.sqrt(variance) / math.sqrt(p.var0)
    set_variance(state, p, arm, variance)


def forget_columns(state: Any) -> None:
    state.n_columns = 0
    for i in range(len(state.latest)):
        state.latest[i] = -1


def find_covariance(state: Any, p: Any, trial: Trial, arm: int) -> None:
    """Set state.c to Σ[:, arm]."""
    c, latest = state.c, state.latest[arm]
    if latest >= 0:
        for i in range(len(c)):
            c[i] = state.share[latest] * state.columns[latest, i]
    elif state.folded:
        for i in range(len(c)):
            c[i] = state.base[arm, i]
    else:
        for i in range(len(c)):
            c[i] = p.var0 * correlation(p, trial, arm, i)
        for i in range(len(c) if state.scaled else 0):
            c[i] *= state.scale[arm] * state.scale[i]
    for k in range(latest + 1, state.n_columns):
        overlap = state.weight[k] * state.columns[k, arm]
        for i in range(len(c)):
            c[i] -= overlap * state.columns[k, i]


def fold_columns(state: Any, p: Any, trial: Trial) -> None:
    """Make Σ the new base, so that a long block never needs more columns than there are arms."""
    for arm in range(len(state.c)):
        find_covariance(state, p, trial, arm)
        for i in range(len(state.c)):
            state.base[arm, i] = state.c[i]
    forget_columns(state)
    state.folded = True


def add_column(state: Any, p: Any, trial: Trial, arm: int) -> None:
    if state.n_columns == len(state.weight):
        fold_columns(state, p, trial)
    find_covariance(state, p, trial, arm)
    k = state.n_columns
    for i in range(len(state.c)):
        state.columns[k, i] = state.c[i]
    state.weight[k], state.share[k], state.latest[arm] = 0.0, 1.0, k
    state.n_columns += 1


def learn_all_arms(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    if math.isinf(p.var0):  # no finite evidence can then reach another arm
        learn_one_arm(state, p, trial, arm, reward)
        return
    if state.n_columns == 0 or state.latest[arm] != state.n_columns - 1:
        add_column(state, p, trial, arm)
    k, noise = state.n_columns - 1, noise_variance(p, trial)
    share = state.share[k]
    gain = share / (share * max(state.c[arm], 0.0) + noise)
    step, shrink = gain * (reward - state.value[arm]), gain * share
    for i in range(len(state.c)):
        state.value[i] += state.c[i] * step
        set_variance(state, p, i, state.variance[i] - state.c[i] * state.c[i] * shrink)
    state.weight[k] += shrink
    state.share[k] = gain * noise


_COVARIANCE = ("var0", "lam", "noise_sd")
_CORRELATED = {
    **beliefs(*_COVARIANCE),
    "c": State(_COVARIANCE),
    "columns": State(_COVARIANCE, lambda arms, trials: (min(arms, trials), arms)),
    "weight": State(_COVARIANCE, lambda arms, trials: (min(arms, trials),)),
    "share": State(_COVARIANCE, lambda arms, trials: (min(arms, trials),)),
    "base": State(_COVARIANCE, lambda arms, trials: (arms if trials > arms else 0, arms)),
    "latest": State(integer=True),  # each arm's latest column, or -1
    "n_columns": State(shape=lambda arms, trials: (), integer=True),
    "scale": State(["var0"]),  # each arm's prior sd over sqrt(var0), if any differs
    "scaled": State(shape=lambda arms, trials: (), integer=True),
    "folded": State(shape=lambda arms, trials: (), integer=True),
}


def gaussian_learner(task: Task, kernel: str) -> Learner:
    """Arms are correlated as the task says, or else by their distance, or else not at all."""
    function = kernel_named(kernel)
    parameters: Sequence[Parameter] = MU0, VAR0, LAM, NOISE_SD
    if task.correlation.size:
        parameters, learn = (
            INDEPENDENT_ARMS.parameters,
            Bound(learn_all_arms, correlation=from_task),
        )
    elif task.has_distances:
        require_valid(kernel, task)
        learn = Bound(learn_all_arms, correlation=Bound(from_distance, kernel=function))
    else:
        return INDEPENDENT_ARMS
    return Learner(parameters, reset_correlated, learn, _CORRELATED, scale_arm)
