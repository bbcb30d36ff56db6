"""The one trial loop, behind the likelihood, its gradient, the regressors and the simulator.

Each model compiles its own copy, with its steps and types bound to the names just below. The same
lines give the gradient when the parameters carry derivatives.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from humanbandit.engine.dual import components, larger
from humanbandit.engine.state import bind_parameters, bind_state
from humanbandit.trials.choices import MISSED
from humanbandit.trials.pack import TrialArrays

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

STATE: Any = None
PARAMETERS: Any = None
TRACING: Any = None  # whether this copy can simulate, and record probabilities and regressors
GREEDY: Any = None  # whether the rule takes the highest logit
ADJUSTS: Any = None  # whether the rule has an `adjust` step, which may keep what it sees
reset: Any = None
reset_rule: Any = None
set_variance: Any = None
learn: Any = None
after: Any = None
after_rule: Any = None
adjust: Any = None
react: Any = None  # an adversary's step
uncertainty: Any = None
tabulate: Any = None
logit: Any = None
bonus: Any = None

REGRESSORS = (
    *("value", "uncertainty", "bonus"),
    *("other_value", "other_uncertainty", "other_bonus"),
    *("other_arm", "prediction_error", "entropy"),
)
_CHOSEN, _OTHER, _OTHER_ARM, _PREDICTION_ERROR, _ENTROPY = 0, 3, 6, 7, 8


class Trial(NamedTuple):
    """What a step may know about the current trial. Arms are numbered from 0."""

    t: int  # position in the block, from 1
    horizon: float  # T
    previous: int  # the block's latest choice, or -1
    noise_sd: float  # the task's, for the chosen arm; NaN until there is one
    reward_span: float  # the width of the reward scale
    loss: float  # the part of the reward that was lost, 0 or less; NaN until there is one
    distance: Floats  # between arms; empty if the task has none
    correlation: Floats  # the task's, between arms; or empty
    normal: Floats  # a standard normal draw for each arm, if the rule `samples`


class Arms(NamedTuple):
    distance: Floats
    correlation: Floats


class Outputs(NamedTuple):
    """Where results go. An array with no rows is not wanted."""

    totals: Floats  # job × (log-likelihood, derivatives)
    information: Floats  # job × parameter × parameter: summed outer products of the scores
    trials: Floats  # row × (log-likelihood, derivatives)
    probabilities: Floats  # row × arm
    regressors: Floats  # row × REGRESSORS
    beliefs: Floats  # row × (each arm's value, then each arm's uncertainty)
    guesses: Integers  # by row: a choice drawn after the real history, in place of playing


class World(NamedTuple):
    """The bandit and the random numbers of a simulation. It has no rows for real trials."""

    means: Floats  # landscape × arm
    noise_sd: Floats  # landscape × arm, or one row for all
    told_noise_sd: Floats  # the task's, which the player believes: row × arm, or one row for all
    outcomes: Floats  # if any: what is paid in place of a draw below 0, and above
    landscape: Integers  # by row, as are the rest
    uniform: Floats  # NaN where the row keeps its choice
    normal: Floats  # NaN where there is no feedback
    draws: Floats  # row × arm, for a rule that samples


def run(
    data: TrialArrays,
    arms: Arms,
    units: Integers,
    values: Floats,
    memory: Floats,
    layout: Integers,
    out: Outputs,
    world: World,
) -> None:
    """Play through the trials of `units[job]` with the parameters `values[job]`, for each job."""
    state = bind_state(STATE, memory, layout)
    for job in range(len(units)):
        unit, p = units[job], bind_parameters(PARAMETERS, values[job])
        span, state.log_likelihood, state.arrears = data.reward_span[unit], 0.0, 1.0
        tabulated, tabulated_horizon = 0, 0.0
        just_drawing = TRACING and len(world.uniform) > 0 and p.lapse == 0
        for block in range(data.unit_blocks[unit], data.unit_blocks[unit + 1]):
            first, stop = data.block_rows[block], data.block_rows[block + 1]
            horizon, previous = data.horizon[block], MISSED
            if horizon != tabulated_horizon:
                tabulated, tabulated_horizon = 0, horizon
            if not data.carries_on[block]:
                reset(state, p)
                reset_rule(state, p)
                if len(data.priors):
                    give_priors(state, p, data.priors[min(block, len(data.priors) - 1)])
            for row in range(first, stop):
                t = row - first + 1
                known = arms.distance, arms.correlation, world.draws[row]
                trial = Trial(t, horizon, previous, math.nan, span, math.nan, *known)
                if t > tabulated:
                    tabulate(state, p, trial)
                    tabulated = t

                if TRACING or ADJUSTS or data.scored[row]:
                    menu = data.menu[row]
                    offered = data.menu_arms[data.menu_starts[menu] : data.menu_starts[menu + 1]]
                    top, total = weigh_arms(state, p, trial, offered, just_drawing)
                    if TRACING:
                        if len(world.uniform) and not len(out.guesses):
                            react(world.means, data.choice, first, row)
                        trace(state, p, trial, offered, data, row, out, world)
                    elif data.scored[row]:
                        log_p = state.logits[data.position[row]] - top
                        if len(out.trials) or in_play(p.lapse):
                            log_p = with_lapses(log_p - math.log(total), p.lapse, len(offered))
                        else:
                            log_p -= log_in_arrears(state, total)
                        state.log_likelihood += log_p
                        record_likelihood(components(log_p), job, row, out)

                arm, reward = data.choice[row], data.reward[row]
                if row + 1 < stop or data.carries_on[block + 1]:
                    loss = data.loss[row] if len(data.loss) else min(reward, 0.0)
                    seen = Trial(t, horizon, previous, data.noise_sd[row], span, loss, *known)
                    if arm != MISSED and not math.isnan(reward):
                        learn(state, p, seen, arm, reward)
                    after(state, p, seen, arm, reward)
                    after_rule(state, p, seen, arm, reward)
                if arm != MISSED:
                    previous = arm
        for k, part in enumerate(components(state.log_likelihood - math.log(state.arrears))):
            out.totals[job, k] = part


def give_priors(state: Any, p: Any, priors: Floats) -> None:
    for arm in range(len(state.value)):
        if not math.isnan(priors[0, arm]):
            state.value[arm] = priors[0, arm]
        if not math.isnan(priors[1, arm]):
            set_variance(state, p, arm, priors[1, arm])


def value_of(number: Any) -> float:
    return components(number)[0]


def in_play(extra: Any) -> bool:
    """Whether an optional term changes the likelihood, or its derivative is wanted."""
    return len(components(extra)) > 1 or extra != 0


def weigh_arms(state: Any, p: Any, trial: Trial, offered: Integers, just_drawing: bool) -> Any:
    """Fill `logits` and `weights` for the arms on offer, in order.

    Returns the top logit, and the total of the weights exp(logit − top).
    """
    logits = state.logits
    for arm in range(len(logits)):
        logits[arm] = logit(state, p, trial, arm)
    if trial.previous != MISSED:
        if in_play(p.stickiness):
            logits[trial.previous] += p.stickiness
        if in_play(p.distance_cost):
            for arm in range(len(logits)):
                logits[arm] -= p.distance_cost * trial.distance[trial.previous, arm]
    if len(offered) < len(logits):
        for k in range(len(offered)):
            logits[k] = logits[offered[k]]  # safe in place, because menus are sorted
    adjust(state, p, trial, offered)

    top, state.foregone = math.inf if GREEDY else highest(logits, len(offered)), -1
    if top == math.inf:
        return 0.0, keep_highest(state, len(offered), just_drawing)
    weight_sum = 0.0
    for k in range(len(offered)):
        weight = math.exp(logits[k] - top)
        state.weights[k] = value_of(weight)
        weight_sum += weight
    state.weight_sum = value_of(weight_sum)
    return top, weight_sum


def highest(logits: Any, n: int) -> float:
    top = -math.inf
    for k in range(n):
        top = larger(top, value_of(logits[k]))
    return top


def keep_highest(state: Any, n: int, just_drawing: bool) -> float:
    """The softmax's limit: the arms that tie for the highest logit share all the weight.

    If only a draw is wanted and nothing ties, `state.foregone` is the winner's place on the menu,
    and the weights are left stale. Otherwise it is -1.
    """
    top, ties = -math.inf, 0
    for k in range(n):
        if state.logits[k] >= top:
            ties = ties + 1 if state.logits[k] == top else 1
            top, state.foregone = value_of(state.logits[k]), k
    if just_drawing and ties == 1:  # skipping the weights halves the time of a greedy player
        return 1.0
    state.foregone = -1
    for k in range(n):
        is_top = state.logits[k] == top
        state.weights[k], state.logits[k] = is_top, 0.0 if is_top else -math.inf
    state.weight_sum = ties
    return float(ties)


def log_in_arrears(state: Any, total: Any) -> Any:
    """The derivatives of ln(total). Its value is taken off the log-likelihood later.

    The totals are multiplied up in `state.arrears`: one logarithm of their product saves a fifth
    of the time on few arms. Each is from 1 to the number of arms, so the product only grows.
    """
    state.arrears *= value_of(total)
    if state.arrears > 1e290:
        state.log_likelihood -= math.log(value_of(state.arrears))
        state.arrears = 1.0
    return (total - value_of(total)) * (1 / value_of(total))


def with_lapses(log_p: Any, lapse: Any, n_offered: int) -> Any:
    """ln((1 − lapse)·p + lapse/n), which stays finite where p underflows."""
    if not in_play(lapse):
        return log_p
    shift = max(value_of(log_p), math.log(value_of(lapse) / n_offered))
    guess = lapse / n_offered * math.exp(min(-shift, 700.0))
    return shift + math.log((1 - lapse) * math.exp(log_p - shift) + guess)


def record_likelihood(parts: tuple[float, ...], job: int, row: int, out: Outputs) -> None:
    if len(out.trials):
        for k in range(len(parts)):
            out.trials[row, k] = parts[k]
    if len(out.information):
        for j in range(1, len(parts)):
            for k in range(1, len(parts)):
                out.information[job, j - 1, k - 1] += parts[j] * parts[k]


def trace(
    state: Any,
    p: Any,
    trial: Trial,
    offered: Integers,
    data: TrialArrays,
    row: int,
    out: Outputs,
    world: World,
) -> None:
    """Turn the weights into probabilities, and do with them whatever was asked for."""
    if state.foregone < 0:
        share, floor = (1 - p.lapse) / state.weight_sum, p.lapse / len(offered)
        for k in range(len(offered)):
            state.weights[k] = share * state.weights[k] + floor
    if len(out.guesses):
        out.guesses[row] = offered[draw(state, len(offered), world.uniform[row])]
    elif len(world.uniform):
        play(state, offered, data, row, world)
    if len(out.probabilities):
        for k in range(len(offered)):
            out.probabilities[row, offered[k]] = value_of(state.weights[k])
    if len(out.beliefs):
        for arm in range(len(state.value)):
            out.beliefs[row, arm] = value_of(state.value[arm])
            out.beliefs[row, len(state.value) + arm] = value_of(uncertainty(state, arm))
    if len(out.regressors):
        chosen, reward = data.choice[row], data.reward[row]
        record_regressors(state, p, trial, offered, chosen, reward, out.regressors[row])


def draw(state: Any, n: int, uniform: float) -> int:
    if state.foregone >= 0:
        return state.foregone
    k, cumulative = 0, state.weights[0]
    while cumulative <= uniform and k + 1 < n:
        k += 1
        cumulative += state.weights[k]
    return k


def play(state: Any, offered: Integers, data: TrialArrays, row: int, world: World) -> None:
    """Draw a choice and its reward, and write them into the trials."""
    if not math.isnan(world.uniform[row]):
        k = draw(state, len(offered), world.uniform[row])
        data.position[row], data.choice[row] = k, offered[k]
    arm = data.choice[row]
    if arm != MISSED:
        landscape = world.landscape[row]
        noise_sd = world.noise_sd[min(landscape, len(world.noise_sd) - 1), arm]
        reward = world.means[landscape, arm] + noise_sd * world.normal[row]
        if len(world.outcomes) and not math.isnan(reward):
            reward = world.outcomes[1 if reward > 0 else 0]
        data.reward[row] = reward
        data.noise_sd[row] = world.told_noise_sd[min(row, len(world.told_noise_sd) - 1), arm]


def record_regressors(
    state: Any, p: Any, trial: Trial, offered: Integers, chosen: int, reward: float, into: Floats
) -> None:
    entropy, other, best_value, best_bonus = 0.0, MISSED, -math.inf, -math.inf
    for k in range(len(offered)):
        arm, probability = offered[k], value_of(state.weights[k])
        if probability > 0:
            entropy -= probability * math.log(probability)
        value, extra = value_of(state.value[arm]), value_of(bonus(state, p, trial, arm))
        if arm != chosen and (value > best_value or (value == best_value and extra > best_bonus)):
            other, best_value, best_bonus = arm, value, extra
    into[_ENTROPY] = entropy
    if chosen == MISSED:
        return
    into[_PREDICTION_ERROR] = value_of(reward - state.value[chosen])
    record_beliefs(state, p, trial, chosen, into[_CHOSEN:])
    if other != MISSED:
        into[_OTHER_ARM] = other
        record_beliefs(state, p, trial, other, into[_OTHER:])


def record_beliefs(state: Any, p: Any, trial: Trial, arm: int, into: Floats) -> None:
    into[0] = value_of(state.value[arm])
    into[1] = value_of(uncertainty(state, arm))
    into[2] = value_of(bonus(state, p, trial, arm))
