"""The hierarchy as a PyMC model, with the compiled likelihood as a PyTensor Op."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from humanbandit.engine.loop import Floats, Outputs
from humanbandit.hierarchical.hierarchy import Hierarchy, build
from humanbandit.hierarchical.posterior import unit_labels
from humanbandit.hierarchical.priors import Link
from humanbandit.models.kernel import NO_WORLD, Kernel
from humanbandit.models.model import Model

_INVERSES: dict[str, Any] = {
    "identity": pt.identity,
    "log": pt.exp,
    "logit": pt.sigmoid,
    "probit": lambda z: pt.erfc(-z / np.sqrt(2)) / 2,
}


class LogLikelihood(Op):
    """From unit × parameter in natural units, to each unit's log-likelihood and its gradient."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.n_units = kernel, len(kernel.arrays.reward_span)

    def make_node(self, theta: Any) -> Apply:
        shape = self.n_units, len(self.kernel.free)
        theta = pt.specify_shape(pt.as_tensor_variable(theta).astype("float64"), shape)
        return Apply(self, [theta], [pt.dvector(shape=shape[:1]), pt.dmatrix(shape=shape)])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0], outputs[1][0], _ = self.kernel.with_gradient(
            np.arange(self.n_units), *inputs
        )

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        if not isinstance(cotangents[1].type, DisconnectedType):
            return [grad_not_implemented(self, 0, inputs[0], "There are no second derivatives.")]
        return [cotangents[0][:, None] * outputs[1]]


@numba_funcify.register(LogLikelihood)
def _in_numba(op: LogLikelihood, **_: Any) -> Any:
    program, n, columns = op.kernel.differentiating, op.n_units, 1 + op.kernel.free_derivatives
    run, arrays, arms, held, free, layout, memory, n_derivatives = vars(program).values()

    @numba.njit
    def log_likelihood(theta: Floats) -> tuple[Floats, Floats]:
        values, totals = held.copy(), np.zeros((n, 1 + n_derivatives))
        for unit in range(n):
            for k in range(len(free)):
                values[unit, free[k]] = theta[unit, k]
        none = np.empty((0, 0))
        out = Outputs(totals, np.empty((0, 0, 0)), none, none, none, none, np.empty(0, np.int64))
        run(arrays, arms, np.arange(n), values, np.zeros(memory), layout, out, NO_WORLD)
        return totals[:, 0].copy(), totals[:, columns]

    return log_likelihood


def pymc_model(model: Model, trials: pd.DataFrame, **options: Any) -> pm.Model:
    """The posterior that `fit_hierarchical` draws from, as a non-centred model to extend.

    It takes that function's options from `formula` to `priors`. Its free variables are
    `group_mean`, `group_sd`, `offset` and any `effect`, `slope_sd` and `correlation_factor_*`.
    Each parameter is there in natural units along `unit`, as is `log_likelihood`.
    """
    hierarchy = build(model, trials, **options)
    model, own, first = hierarchy.model, hierarchy.own, hierarchy.is_intercept
    labels, units = hierarchy.labels, hierarchy.units
    coords = {
        "parameter": model.parameter_names,
        "subject": hierarchy.packed.units.unique("subject").tolist(),
        "unit": unit_labels(hierarchy.packed.units),
        "own_effect": labels[own].tolist(),
    }
    with pm.Model(coords=coords) as built:
        mean, sd = hierarchy.prior_mean * units, hierarchy.prior_sd * units
        group_mean = pm.Normal(
            "group_mean", hierarchy.centre + mean[first], sd[first], dims="parameter"
        )
        beta = pt.zeros(len(labels))[np.flatnonzero(first)].set(group_mean - hierarchy.centre)
        if not first.all():
            built.add_coord("term", labels[~first].tolist())
            beta = beta[np.flatnonzero(~first)].set(pm.Normal("effect", 0, sd[~first], dims="term"))
        effects = _own_effects(hierarchy, built)[hierarchy.covariates.subject]
        design = hierarchy.fixed * units**-1 * hierarchy.spread[:, None]
        z = (
            hierarchy.centre
            + (design * beta).sum(-1)
            + (design[..., own] * effects[:, None]).sum(-1)
        )
        natural = [
            pm.Deterministic(name, _natural(link, z[:, k]), dims="unit")
            for k, (name, link) in enumerate(zip(coords["parameter"], hierarchy.links, strict=True))
        ]
        by_unit, _ = LogLikelihood(model.kernel(hierarchy.packed.arrays))(pt.stack(natural, axis=1))
        pm.Potential("choices", pm.Deterministic("log_likelihood", by_unit, dims="unit").sum())
    return built


def _own_effects(hierarchy: Hierarchy, built: pm.Model) -> Any:
    """b, as participant × effect on the unconstrained scale."""
    own, labels = hierarchy.own, hierarchy.labels[hierarchy.own]
    first, scale = hierarchy.is_intercept[own], hierarchy.covariance.scale * hierarchy.units[own]
    sd, varying = pt.zeros(len(own)), "varying" if hierarchy.options["shared"] else "parameter"
    for name, dim, rows in (("group_sd", varying, first), ("slope_sd", "slope", ~first)):
        if rows.any():
            built.add_coord(dim, labels[rows].tolist())
            sd = sd[np.flatnonzero(rows)].set(pm.HalfNormal(name, scale[rows], dims=dim))
    offset = pm.Normal("offset", dims=("subject", "own_effect"))
    eta = hierarchy.priors["correlation"]
    for family in np.unique(hierarchy.family):
        if len(members := np.flatnonzero(hierarchy.family == family)) > 1:
            name = "all" if hierarchy.options["correlated"] else labels[members[0]]
            factor = pm.LKJCorr(f"correlation_factor_{name}", n=len(members), eta=eta.iloc[0])
            offset = offset[:, members].set((offset[:, None, members] * factor).sum(-1))
    return offset * sd


def _natural(link: Link, z: Any) -> Any:
    return link.low + (link.high - link.low) * _INVERSES[link.name](z)
