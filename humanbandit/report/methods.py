"""A fit's methods paragraph and references."""

import platform
from importlib.metadata import version
from typing import Any

from humanbandit.errors import listing
from humanbandit.models.catalog import name_of

_MODELS = {
    "ucl": "the softmax upper-credible-limit model (Reverdy et al., 2014)",
    "delta": "the delta rule with a softmax choice (Rescorla & Wagner, 1972)",
    "gpucb": "the GP-UCB model (Wu et al., 2018)",
    "mean_tracker": "a Bayesian mean tracker with an uncertainty bonus (Wu et al., 2018)",
    "kalman": "a Kalman filter with a softmax choice (Daw et al., 2006)",
    "probit": "a probit model of directed and random exploration (Gershman, 2018)",
    "choice_kernel": "the choice-kernel model (Wilson & Collins, 2019)",
    "wsls": "noisy win-stay lose-shift (Wilson & Collins, 2019)",
    "random": "biased random choice (Wilson & Collins, 2019)",
    "exp3": "Exp3 (Auer et al., 2002)",
    "epsilon_greedy": "an epsilon-greedy choice among sample means",
}
_REFERENCES = {
    "Auer et al., 2002": "Auer, P., Cesa-Bianchi, N., Freund, Y., & Schapire, R. E. (2002). The "
    "nonstochastic multiarmed bandit problem. SIAM Journal on Computing, 32, 48–77.",
    "Daw et al., 2006": "Daw, N. D., O'Doherty, J. P., Dayan, P., Seymour, B., & Dolan, R. J. "
    "(2006). Cortical substrates for exploratory decisions in humans. Nature, 441, 876–879.",
    "Gershman, 2018": "Gershman, S. J. (2018). Deconstructing the human algorithms for "
    "exploration. Cognition, 173, 34–42.",
    "Rescorla & Wagner, 1972": "Rescorla, R. A., & Wagner, A. R. (1972). A theory of Pavlovian "
    "conditioning. In Classical conditioning II (pp. 64–99). Appleton-Century-Crofts.",
    "Reverdy et al., 2014": "Reverdy, P., Srivastava, V., & Leonard, N. E. (2014). Modeling human "
    "decision making in generalized Gaussian multiarmed bandits. Proceedings of the IEEE, "
    "102, 544–571.",
    "Vehtari et al., 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. "
    "(2021). Rank-normalization, folding, and localization: An improved R-hat for assessing "
    "convergence of MCMC. Bayesian Analysis, 16, 667–718.",
    "Virtanen et al., 2020": "Virtanen, P., et al. (2020). SciPy 1.0: Fundamental algorithms for "
    "scientific computing in Python. Nature Methods, 17, 261–272.",
    "Wilson & Collins, 2019": "Wilson, R. C., & Collins, A. G. E. (2019). Ten simple rules for the "
    "computational modeling of behavioral data. eLife, 8, e49547.",
    "Wu et al., 2018": "Wu, C. M., et al. (2018). "
    "Generalization guides human exploration in vast decision spaces. Nature Human Behaviour, 2, "
    "915–924.",
}


def methods(fit: Any, model: Any, checks: list[Any]) -> tuple[str, list[str]]:
    settings, name = fit.settings, _MODELS.get(name_of(model) or "", "a model of our own")
    sentences = [
        f"We fitted {name} to the choices of {fit.who}, with humanbandit {fit.version} and seed "
        f"{settings['seed']}. The model was {settings['model']}.",
        *(f"{k} was bounded by {low:g} and {high:g}." for k, (low, high) in model.bounds.items()),
        *(_hierarchical(fit) if "method" in settings else _individual(fit)),
    ]
    for check in checks:
        how = "on each participant's real history"
        if environment := check.settings["environment"]:
            how = f"in {environment}"
        sentences.append(
            f"For a predictive check, we simulated {check.settings['draws']} data sets from the "
            f"{check.settings['source']}, with the model {check.settings['mode']} {how}."
        )
    paragraph = " ".join(sentences)
    return paragraph, [text for key, text in _REFERENCES.items() if key in paragraph]


def versions() -> str:
    libraries = ("humanbandit", "numpy", "scipy", "numba", "pandas", "matplotlib")
    return listing(
        [f"Python {platform.python_version()}", *(f"{x} {version(x)}" for x in libraries)]
    )


def _individual(fit: Any) -> list[str]:
    if fit.params.columns.empty:
        return ["No parameter was free, so we only evaluated the likelihood."]
    settings, conditions = fit.settings, fit.params.index.names[1:]
    priors = listing((f"{name}: {prior}" for name, prior in settings["priors"].items()), 99)
    aim = f"posterior density (priors: {priors})" if priors else "likelihood"
    apart = f" and each {listing(conditions)}" if conditions else ""
    scale = "the task's" if settings["reward_scale"] == "task" else "each participant's"
    sentences = [
        f"For each participant{apart} we maximised the {aim} from {settings['starts']} starts, "
        "finishing with L-BFGS-B (Virtanen et al., 2020).",
        f"Default bounds{' and priors' * bool(priors)} followed {scale} range of rewards.",
    ]
    if settings["level"]:
        kind = "posterior" if priors else "likelihood"
        sentences.append(f"Intervals are {100 * settings['level']:g}% profile-{kind} intervals.")
    return sentences


def _hierarchical(fit: Any) -> list[str]:
    settings, posterior = fit.settings, fit.idata["posterior"]
    sentences = [
        "Participants' parameters were normal around the group's, on unconstrained scales."
    ]
    for name, prior in fit.priors.iterrows():
        scale = {"identity": "untransformed"}.get(prior["link"], f"{prior['link']} scale")
        parts = [f"group mean N({prior['mean']:.3g}, sd {prior['mean_sd']:.3g})"]
        shared, formula = name in settings["shared"], settings["formula"][name]
        parts.append("shared by everyone" if shared else f"sd half-N({prior['sd']:.3g})")
        if formula != "1":
            parts.append(f"terms {formula}, with effects N(0, sd {prior['effect']:.3g})")
        if any(
            str(x).startswith(f"{name}:") for x in getattr(posterior.get("slope"), "values", [])
        ):
            parts.append(f"random slopes with sds half-N({prior['slope_sd']:.3g})")
        sentences.append(f"Priors for {name} ({scale}): {'; '.join(parts)}.")
    if "correlation" in posterior:
        where = (
            "all random effects" if settings["correlated"] else "each parameter's random effects"
        )
        sentences.append(
            f"Correlations of {where} had an LKJ({fit.priors['correlation'].iloc[0]:g}) prior."
        )
    if settings["method"] == "mcmc":
        sentences.append(
            f"We ran {settings['chains']} Metropolis-within-Gibbs chains, kept "
            f"{settings['draws']:,} draws from each with thinning {settings['thin']}, and judged "
            "convergence by R-hat and the bulk effective sample size (Vehtari et al., 2021)."
        )
    else:
        sentences.append("We approximated the posterior by Laplace's method.")
    level = f"{100 * settings['level']:g}%"
    return [*sentences, f"Estimates are posterior medians, with central {level} intervals."]
