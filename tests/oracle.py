"""Slow, plain versions of the models, which share no code with the package."""

import math

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm


def distances(task):
    points = task.arms.to_numpy(float)
    return np.linalg.norm(points[:, None] - points, axis=2)


def posterior(task, p, history):
    """Condition the prior on all of a block's rewards at once."""
    n = len(task.arms)
    mean, sd = np.full(n, p["mu0"], float), np.full(n, p["var0"]) ** 0.5
    prior = np.outer(sd, sd) * (np.exp(-distances(task) / p["lam"]) if "lam" in p else np.eye(n))
    if not history:
        return mean, np.diag(prior)
    arms, rewards, sds = map(np.array, zip(*history, strict=True))
    noise = np.diag(np.broadcast_to(p.get("noise_sd", sds), len(arms)) ** 2)
    gain = np.linalg.solve(prior[np.ix_(arms, arms)] + noise, prior[arms]).T
    return mean + gain @ (rewards - mean[arms]), np.diag(prior - gain @ prior[arms])


def ucl(task, p, history, t, horizon):
    mean, variance = posterior(task, p, history)
    k = math.sqrt(2 * math.pi * math.e) * max(math.log(horizon), 1) ** p.get("c", 0)
    bonus = np.sqrt(variance) * norm.ppf(1 - 1 / (k * t))
    return mean, p["gamma"] * math.log(t) * (mean + bonus)


def delta(task, p, history, t, horizon):
    value = np.full(len(task.arms), float(p["v0"]))
    for arm, reward, _ in history:
        value *= p.get("retention", 1) ** (np.arange(len(value)) != arm)
        value[arm] += p["alpha"] * (reward - value[arm])
    return value, p["beta"] * value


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
            if previous is not None:
                logits[previous] += p.get("stickiness", 0)
                logits -= p.get("distance_cost", 0) * distances(task)[previous]
            offered = np.isin(labels, row.get("offered", labels))
            chance, lapse = offered / offered.sum(), p.get("lapse", 0)
            chances = (1 - lapse) * softmax(np.where(offered, logits, -np.inf)) + lapse * chance
            probabilities.loc[index], values.loc[index] = chances, value
            if pd.isna(row["choice"]):
                continue
            previous = labels.index(row["choice"])
            if not row.get("forced", False) and row.get("scored", True):
                log_likelihood[index] = math.log(chances[previous])
            if not pd.isna(row["reward"]):
                sd = task.noise_by_arm[previous]
                history.append((previous, row["reward"], row[sd] if isinstance(sd, str) else sd))
    return log_likelihood, probabilities, values
