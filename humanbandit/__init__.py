"""Fit models of human exploration to choice logs from multi-armed bandit experiments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from humanbandit import datasets as datasets
    from humanbandit.adversary import Adversary as Adversary
    from humanbandit.arms import grid as grid
    from humanbandit.checks.calibration import Calibration as Calibration
    from humanbandit.checks.calibration import calibrate as calibrate
    from humanbandit.checks.population import Population as Population
    from humanbandit.checks.power import Power as Power
    from humanbandit.checks.power import power as power
    from humanbandit.checks.predicted import Predictive as Predictive
    from humanbandit.checks.predictive import posterior_predictive as posterior_predictive
    from humanbandit.checks.predictive import prior_predictive as prior_predictive
    from humanbandit.checks.recovered import Recovery as Recovery
    from humanbandit.checks.recovery import recover as recover
    from humanbandit.comparison.compared import Comparison as Comparison
    from humanbandit.comparison.confusion import ModelRecovery as ModelRecovery
    from humanbandit.comparison.confusion import recover_models as recover_models
    from humanbandit.comparison.held_out import HeldOut as HeldOut
    from humanbandit.comparison.scores import compare as compare
    from humanbandit.comparison.selection import random_effects as random_effects
    from humanbandit.comparison.validation import cross_validate as cross_validate
    from humanbandit.designs import design as design
    from humanbandit.engine.dual import normal_quantile as normal_quantile
    from humanbandit.environments import BernoulliBandit as BernoulliBandit
    from humanbandit.environments import GaussianBandit as GaussianBandit
    from humanbandit.environments import GaussianProcessBandit as GaussianProcessBandit
    from humanbandit.environments import PayoffTable as PayoffTable
    from humanbandit.environments import RestlessBandit as RestlessBandit
    from humanbandit.errors import FitWarning as FitWarning
    from humanbandit.errors import InputError as InputError
    from humanbandit.events import write_events as write_events
    from humanbandit.fitting.mle import fit_mle as fit_mle
    from humanbandit.fitting.result import MLEFit as MLEFit
    from humanbandit.hierarchical.fit import fit_hierarchical as fit_hierarchical
    from humanbandit.hierarchical.hierarchy import group_priors as group_priors
    from humanbandit.hierarchical.priors import Prior as Prior
    from humanbandit.hierarchical.pymc import pymc_model as pymc_model
    from humanbandit.hierarchical.result import HierarchicalFit as HierarchicalFit
    from humanbandit.logs.read import read_trials as read_trials
    from humanbandit.models.baselines import UCB1 as UCB1
    from humanbandit.models.baselines import EpsilonGreedy as EpsilonGreedy
    from humanbandit.models.baselines import ThompsonSampling as ThompsonSampling
    from humanbandit.models.delta import SOFTMAX as SOFTMAX
    from humanbandit.models.delta import DeltaRule as DeltaRule
    from humanbandit.models.exp3 import Exp3 as Exp3
    from humanbandit.models.heuristics import BiasedRandom as BiasedRandom
    from humanbandit.models.heuristics import ChoiceKernel as ChoiceKernel
    from humanbandit.models.heuristics import WinStayLoseShift as WinStayLoseShift
    from humanbandit.models.model import Model as Model
    from humanbandit.models.parameters import Parameter as Parameter
    from humanbandit.models.parts import Learner as Learner
    from humanbandit.models.parts import Rule as Rule
    from humanbandit.models.parts import State as State
    from humanbandit.models.probit import Probit as Probit
    from humanbandit.models.restless import RestlessKalman as RestlessKalman
    from humanbandit.models.ucb import GPUCB as GPUCB
    from humanbandit.models.ucb import MeanTracker as MeanTracker
    from humanbandit.models.ucl import UCL as UCL
    from humanbandit.models.ucl import SoftmaxUCL as SoftmaxUCL
    from humanbandit.report.page import write_report as write_report
    from humanbandit.simulation import simulate as simulate
    from humanbandit.storage import load as load
    from humanbandit.task import Task as Task
    from humanbandit.theory import bounds as bounds
    from humanbandit.theory.observed import regret as regret
    from humanbandit.theory.result import Regret as Regret
    from humanbandit.theory.simulated import simulate_regret as simulate_regret

# Names load on first use, so that `humanbandit --help` waits for no numerical library.
_HOMES = {
    "Adversary": "adversary",
    "BernoulliBandit": "environments",
    "BiasedRandom": "models.heuristics",
    "Calibration": "checks.calibration",
    "ChoiceKernel": "models.heuristics",
    "Comparison": "comparison.compared",
    "DeltaRule": "models.delta",
    "EpsilonGreedy": "models.baselines",
    "Exp3": "models.exp3",
    "FitWarning": "errors",
    "GPUCB": "models.ucb",
    "GaussianBandit": "environments",
    "GaussianProcessBandit": "environments",
    "HeldOut": "comparison.held_out",
    "HierarchicalFit": "hierarchical.result",
    "InputError": "errors",
    "Learner": "models.parts",
    "MLEFit": "fitting.result",
    "MeanTracker": "models.ucb",
    "Model": "models.model",
    "ModelRecovery": "comparison.confusion",
    "Parameter": "models.parameters",
    "PayoffTable": "environments",
    "Population": "checks.population",
    "Power": "checks.power",
    "Predictive": "checks.predicted",
    "Prior": "hierarchical.priors",
    "Probit": "models.probit",
    "Recovery": "checks.recovered",
    "Regret": "theory.result",
    "RestlessBandit": "environments",
    "RestlessKalman": "models.restless",
    "Rule": "models.parts",
    "SOFTMAX": "models.delta",
    "SoftmaxUCL": "models.ucl",
    "State": "models.parts",
    "Task": "task",
    "ThompsonSampling": "models.baselines",
    "UCB1": "models.baselines",
    "UCL": "models.ucl",
    "WinStayLoseShift": "models.heuristics",
    "calibrate": "checks.calibration",
    "compare": "comparison.scores",
    "cross_validate": "comparison.validation",
    "design": "designs",
    "fit_hierarchical": "hierarchical.fit",
    "fit_mle": "fitting.mle",
    "grid": "arms",
    "group_priors": "hierarchical.hierarchy",
    "load": "storage",
    "normal_quantile": "engine.dual",
    "posterior_predictive": "checks.predictive",
    "power": "checks.power",
    "prior_predictive": "checks.predictive",
    "pymc_model": "hierarchical.pymc",
    "random_effects": "comparison.selection",
    "read_trials": "logs.read",
    "recover": "checks.recovery",
    "recover_models": "comparison.confusion",
    "regret": "theory.observed",
    "simulate": "simulation",
    "simulate_regret": "theory.simulated",
    "write_events": "events",
    "write_report": "report.page",
}
_MODULES = {"bounds": "theory.bounds", "datasets": "datasets"}
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"humanbandit.{_MODULES[name]}")
    if name not in _HOMES:
        raise AttributeError(f"module 'humanbandit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"humanbandit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
