"""The Kalman filter for arms whose means drift."""

from dataclasses import replace
from typing import Any

from humanbandit.engine.loop import Trial
from humanbandit.models.delta import BETA
from humanbandit.models.gaussian import INDEPENDENT_ARMS, MU0, NOISE_SD, VAR0, beliefs, set_variance
from humanbandit.models.model import Model
from humanbandit.models.parameters import Parameter
from humanbandit.models.parts import Number, Rule
from humanbandit.task import Task

#     μ ← decay·μ + (1 − decay)·centre        v ← decay²·v + diffusion²
#     P(i) ∝ exp(beta·(μ_i + phi·sqrt(v_i)))


def drift(state: Any, p: Any, trial: Trial, arm: int, reward: float) -> None:
    for i in range(len(state.value)):
        state.value[i] = p.decay * state.value[i] + (1 - p.decay) * p.centre
        set_variance(state, p, i, p.decay * p.decay * state.variance[i] + p.diffusion * p.diffusion)


def bonus(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return p.phi * state.sd[arm]


def logit(state: Any, p: Any, trial: Trial, arm: int) -> Number:
    return p.beta * (state.value[arm] + bonus(state, p, trial, arm))


DECAY = Parameter("decay", "share of a belief kept each trial", (0, 1), 0.9, transform="logit")
CENTRE = replace(MU0, name="centre", meaning="level that beliefs decay towards")
DIFFUSION = Parameter(
    "diffusion", "sd of a mean's step", (1e-4, 10), typical=0.04, unit="points", transform="log"
)
PHI = Parameter("phi", "points of bonus for each point of sd", (-50, 50), 0, spread=1, default=0.0)

DRIFTING_ARMS = replace(
    INDEPENDENT_ARMS,
    parameters=(MU0, replace(VAR0, allow_infinity=False), DECAY, CENTRE, DIFFUSION, NOISE_SD),
    state=beliefs("var0", "decay", "diffusion", "noise_sd"),
    after=drift,
)


class RestlessKalman(Model):
    """The Kalman filter of Daw et al. (2006), with a softmax choice.

    Its parameters are `mu0`, `var0`, `decay`, `centre`, `diffusion` and `beta`. The exploration
    bonus `phi` is 0 unless it is in `free` or `fixed`. It takes the options of `Model`.

    References
    ----------
    Daw, O'Doherty, Dayan, Seymour and Dolan (2006). Cortical substrates for exploratory decisions
    in humans. Nature 441, 876–879.
    """

    def __init__(self, task: Task, **options: Any) -> None:
        super().__init__(task, DRIFTING_ARMS, Rule((BETA, PHI), logit, bonus), **options)
