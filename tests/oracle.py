"""Slow, plain versions of the models, which share no code with the package."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import kv, softmax
from scipy.stats import norm, rankdata


def distances(task):
    points = task.arms.to_numpy(float)
    given = task.to_dict().get("distance")
    return np.array(given) if given else np.linalg.norm(points[:, None] - points, axis=2)


def correlation(task, p):
    if task.correlation.size:
        return task.correlation
    if "lam" not in p:
        return np.eye(len(task.arms))
    r, nu = distances(task) / p["lam"], p.get("smoothness", 0.5)
    if nu == math.inf:
        return np.exp(-(r**2) / 2)
    x = np.maximum(math.sqrt(2 * nu) * r, 1e-30)
    return 2 ** (1 - nu) / math.gamma(nu) * x**nu * kv(nu, x)  # Matérn's general form


def outcomes(history):
    return [event for event in history if event.arm is not None and not pd.isna(event.reward)]


def posterior(task, p, history):
    """Condition the prior on all of a block's rewards at once."""
    n = len(task.arms)
    mean, sd = np.full(n, p["mu0"], float), np.full(n, p["var0"]) ** 0.5
    prior = np.outer(sd, sd) * correlation(task, p)
    if not outcomes(history):
        return mean, np.diag(prior)
    arms, rewards, sds = map(
        np.array, zip(*((x.arm, x.reward, x.sd) for x in outcomes(history)), strict=True)
    )
    noise = np.diag(np.broadcast_to(p.get("noise_sd", sds), len(arms)) ** 2)
    gain = np.linalg.solve(prior[np.ix_(arms, arms)] + noise, prior[arms]).T
    return mean + gain @ (rewards - mean[arms]), np.diag(prior - gain @ prior[arms])


def ucl(task, p, history, t, horizon):
    mean, variance = posterior(task, p, history)
    k = math.sqrt(2 * math.pi * math.e) * max(math.log(horizon), 1) ** p.get("c", 0)
    bonus = np.sqrt(variance) * norm.ppf(1 - 1 / (k * t))
    return mean, (p["eta"] if "eta" in p else p["gamma"] * math.log(t)) * (mean + bonus)


def ucb(task, p, history, t, horizon):
    mean, variance = posterior(task, p, history)
    return mean, (mean + p["beta"] * np.sqrt(variance)) / p["tau"]


def probit(task, p, history, t, horizon):
    mean, variance = posterior(task, p, history)
    v, ru, tu = mean[0] - mean[1], -np.diff(np.sqrt(variance))[0], math.sqrt(variance.sum())
    z = p.get("w1", 0) * v + p.get("w2", 0) * ru + p.get("w3", 0) * v / tu
    return mean, norm.logcdf([z, -z])


def kalman(task, p, history, t, horizon):
    mean, variance = (np.full(len(task.arms), p[name], float) for name in ("mu0", "var0"))
    for x in history:
        if outcomes([x]):
            precision = 1 / variance[x.arm] + 1 / x.sd**2
            mean[x.arm] = (mean[x.arm] / variance[x.arm] + x.reward / x.sd**2) / precision
            variance[x.arm] = 1 / precision
        mean = p["centre"] + p["decay"] * (mean - p["centre"])
        variance = p["decay"] ** 2 * variance + p["diffusion"] ** 2
    return mean, p["beta"] * (mean + p.get("phi", 0) * np.sqrt(variance))


def delta(task, p, history, t, horizon):
    value = np.full(len(task.arms), float(p["v0"]))
    for x in outcomes(history):
        kept = p.get("retention", 1 - p.get("forgetting", 0)) ** (np.arange(len(value)) != x.arm)
        value = kept * value + (1 - kept) * p["v0"]
        error = x.reward - value[x.arm]
        value[x.arm] += p.get("alpha_negative" if error < 0 else "alpha", p["alpha"]) * error
    return value, p["beta"] * value


def gains_and_losses(task, p, history, t, horizon):
    """With the sensitivities on the outcomes, and unchosen arms taken to have paid 0."""
    tracks = np.zeros((2, len(task.arms)))
    rates, weights = np.array([[p["alpha"], p["alpha_loss"]], [p["beta"], p["beta_loss"]]])
    for x in outcomes(history):
        paid = np.zeros_like(tracks)
        paid[:, x.arm] = weights * [x.reward - x.loss, x.loss]
        tracks += rates[:, None] * (paid - tracks)
    return (tracks / weights[:, None]).sum(axis=0), tracks.sum(axis=0)


def no_values(task):
    return np.full(len(task.arms), np.nan)


def biased(task, p, history, t, horizon):
    return no_values(task), np.array([p.get(f"bias_{arm}", 0.0) for arm in task.labels])


def win_stay(task, p, history, t, horizon):
    logits, chosen = np.zeros(len(task.arms)), [x for x in history if x.arm is not None]
    if t > 1 and outcomes(chosen[-1:]):
        logits[chosen[-1].arm] = 1000 if chosen[-1].reward > p["threshold"] else -1000
    return no_values(task), logits


def epsilon_greedy(task, p, history, t, horizon):
    paid = [[x.reward for x in outcomes(history) if x.arm == k] for k in range(len(task.arms))]
    value = np.array([np.mean(x or [0]) for x in paid])
    return value, 1000.0 * rankdata(np.where(list(map(len, paid)), value, np.inf))


def exp3(task, p, history, t, horizon):
    total = np.zeros(len(task.arms))
    for x in outcomes(history):
        total[x.arm] += (x.reward - p["origin"]) / x.chance
    return no_values(task), p["epsilon"] * total


def habits(task, p, history):
    strength = np.zeros(len(task.arms))
    for k, x in enumerate(reversed([x for x in history if x.arm is not None])):
        strength[x.arm] += p["alpha_c"] * (1 - p["alpha_c"]) ** k
    return p["beta_c"] * strength


def known_priors(task, p, row):
    """mu0 and var0 by arm, where the task gives them."""
    found = {}
    for name, setting in {"mu0": task.prior_mean, "var0": task.prior_var}.items():
        if setting is not None:
            each = setting.values() if isinstance(setting, dict) else [setting] * len(task.arms)
            found[name] = [p[name] if x is None else row.get(x, x) for x in each]
    return found


def run(model, task, trials, p):
    """Each trial's log-likelihood, and the probabilities and values of the arms before it."""
    labels, given, subject = task.labels, p, None
    log_likelihood = pd.Series(np.nan, trials.index)
    probabilities, values = (pd.DataFrame(0.0, trials.index, labels) for _ in range(2))
    for _, block in trials.sort_values("trial").groupby(["subject", "block"]):
        first, previous = block.iloc[0], None
        carries = first[task.carry_over] if isinstance(task.carry_over, str) else task.carry_over
        if not carries or first["subject"] != subject:
            history, p = [], given | known_priors(task, given, first)
        subject = first["subject"]
        for t, (index, row) in enumerate(block.iterrows(), start=1):
            value, logits = model(task, p, history, t, row.get("horizon", len(block)))
            if "beta_c" in p:
                logits = logits + habits(task, p, history)
            if previous is not None:
                logits[previous] += p.get("stickiness", 0)
                logits -= p.get("distance_cost", 0) * distances(task)[previous]
            offered = np.isin(labels, row.get("offered", labels))
            chance = offered / offered.sum()
            lapse = p.get("lapse", p.get("delta", p.get("epsilon", 0)))
            chances = (1 - lapse) * softmax(np.where(offered, logits, -np.inf)) + lapse * chance
            probabilities.loc[index], values.loc[index] = chances, value
            history.append(event := SimpleNamespace(arm=None, reward=row["reward"]))
            if pd.isna(row["choice"]):
                continue
            event.arm = previous = labels.index(row["choice"])
            if not row.get("forced", False) and row.get("scored", True):
                log_likelihood[index] = math.log(chances[previous])
            sd = task.noise_by_arm[previous]
            event.sd, event.chance = row[sd] if isinstance(sd, str) else sd, chances[previous]
            event.loss = row.get("loss", min(row["reward"], 0))
    return log_likelihood, probabilities, values
