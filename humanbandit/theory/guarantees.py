"""Which bounds apply to a player on a bandit."""

import numpy as np
import pandas as pd

from humanbandit.adversary import Adversary
from humanbandit.engine.loop import Floats, Integers
from humanbandit.environments import Environment, GaussianBandit
from humanbandit.models.exp3 import Exp3
from humanbandit.models.model import Model
from humanbandit.models.parts import EXTRA_NAMES
from humanbandit.models.ucl import UCL, SoftmaxUCL
from humanbandit.theory import bounds

NO_BOUNDS = pd.DataFrame(
    {"bound": "", "kind": "", "trial": np.empty(0, int), "regret": np.empty(0)}
)
_FOR_EXP3 = {
    "theorem": bounds.adversarial,
    "tuned": bounds.tuned_exp3,
    "anytime": bounds.anytime_exp3,
}


def bounds_for(model: Model, theta: Floats, bandit: Environment, points: Integers) -> pd.DataFrame:
    """Only those whose theorem's conditions hold."""
    task, late, found = model.task, points[points > 1], []
    values = model.held | dict(zip(model.parameter_names, theta.T, strict=True))
    is_plain = not (task.carry_over or "extras" in model.variant)
    is_plain &= not any(np.any(values.get(name, 0)) for name in (*EXTRA_NAMES, "c"))
    if isinstance(bandit, GaussianBandit) and (arms := bandit.single(task)) and late.size:
        if not task.carry_over:  # or later blocks would start with the answer
            found.append(("Lai–Robbins rate", "expected", late, bounds.lai_robbins(*arms, late)))
        believed = np.nan_to_num(values.get("noise_sd", np.nan), nan=-1)
        knows_noise = np.all(believed == -1) and set(task.noise_by_arm) == {arms[1]}
        is_uninformed = np.all(values.get("var0") == np.inf) and task.prior_var is None
        if is_plain and is_uninformed and (knows_noise or np.all(believed == arms[1])):
            if type(model) is UCL:
                found.append(("UCL bound", "expected", late, bounds.ucl(*arms, late)))
            elif type(model) is SoftmaxUCL and model.variant.get("cooling") == "feedback":
                found.append(("Feedback bound", "expected", late, bounds.feedback_ucl(*arms, late)))
    settings = model.variant.get("settings") if type(model) is Exp3 and not model.fixed else None
    # Without mixing, an adversary that reacts can make Exp3's estimates too noisy for its bound.
    is_plain &= settings == "theorem" or not isinstance(bandit, Adversary)
    if is_plain and settings in _FOR_EXP3 and not model.parameters and bandit.is_bounded():
        low, high = bandit.reward_range(task)
        lowest, highest = task.reward_range or (low, high)
        if lowest <= low and high <= highest:
            at = points if settings == "anytime" else points[-1:]  # the others are tuned to T
            most = _FOR_EXP3[settings](len(task.arms), at, (highest - lowest) / 2)
            found.append((f"Exp3 bound ({settings})", "hindsight", at, most))
    tables = (pd.DataFrame(dict(zip(NO_BOUNDS, x, strict=True))) for x in found)
    return pd.concat([NO_BOUNDS, *tables], ignore_index=True)
