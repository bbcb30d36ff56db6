"""Fit models of human exploration to choice logs from multi-armed bandit experiments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from humanbandit.engine.dual import normal_quantile as normal_quantile
    from humanbandit.environments import GaussianBandit as GaussianBandit
    from humanbandit.errors import FitWarning as FitWarning
    from humanbandit.errors import InputError as InputError
    from humanbandit.fitting.mle import fit_mle as fit_mle
    from humanbandit.fitting.result import MLEFit as MLEFit
    from humanbandit.hierarchical.fit import fit_hierarchical as fit_hierarchical
    from humanbandit.hierarchical.hierarchy import group_priors as group_priors
    from humanbandit.hierarchical.priors import Prior as Prior
    from humanbandit.hierarchical.pymc import pymc_model as pymc_model
    from humanbandit.hierarchical.result import HierarchicalFit as HierarchicalFit
    from humanbandit.models.delta import SOFTMAX as SOFTMAX
    from humanbandit.models.delta import DeltaRule as DeltaRule
    from humanbandit.models.model import Model as Model
    from humanbandit.models.parameters import Parameter as Parameter
    from humanbandit.models.parts import Learner as Learner
    from humanbandit.models.parts import Rule as Rule
    from humanbandit.models.parts import State as State
    from humanbandit.models.ucl import SoftmaxUCL as SoftmaxUCL
    from humanbandit.simulation import simulate as simulate
    from humanbandit.storage import load as load
    from humanbandit.task import Task as Task
    from humanbandit.task import grid as grid
    from humanbandit.trials.read import read_trials as read_trials

# Names load on first use, so that `humanbandit --help` waits for no numerical library.
_HOMES = {
    "DeltaRule": "models.delta",
    "FitWarning": "errors",
    "GaussianBandit": "environments",
    "HierarchicalFit": "hierarchical.result",
    "InputError": "errors",
    "Learner": "models.parts",
    "MLEFit": "fitting.result",
    "Model": "models.model",
    "Parameter": "models.parameters",
    "Prior": "hierarchical.priors",
    "Rule": "models.parts",
    "SOFTMAX": "models.delta",
    "SoftmaxUCL": "models.ucl",
    "State": "models.parts",
    "Task": "task",
    "fit_hierarchical": "hierarchical.fit",
    "fit_mle": "fitting.mle",
    "grid": "task",
    "group_priors": "hierarchical.hierarchy",
    "load": "storage",
    "normal_quantile": "engine.dual",
    "pymc_model": "hierarchical.pymc",
    "read_trials": "trials.read",
    "simulate": "simulation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'humanbandit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"humanbandit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
