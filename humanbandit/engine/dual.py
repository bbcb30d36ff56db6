"""Dual numbers for numba: a value with its derivatives, carried through ordinary arithmetic.

A dual's type names the parameters that it depends on, so it carries those derivatives and no
others, and one that depends on none costs what a float does. Operations are written straight to
LLVM: they compile quickly, and loops over arms vectorise.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

from humanbandit.engine.scalars import DOUBLE, Scalar


class DualType(types.Type):
    """A number with its derivatives with respect to the parameters in `wrt`."""

    def __init__(self, wrt: Iterable[str] = ()) -> None:
        self.wrt = tuple(sorted(set(wrt)))
        super().__init__(name=f"Dual({', '.join(self.wrt)})")

    def unify(self, context: Any, other: types.Type) -> DualType | None:
        return joint_type(self, other) if isinstance(other, NUMBERS) else None

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if self.unify(context, other) == self else None


NUMBERS = (DualType, types.Float, types.Integer, types.Boolean)


def joint_type(*operands: types.Type) -> DualType:
    """The type of a result that depends on all the operands."""
    return DualType(name for operand in operands for name in getattr(operand, "wrt", ()))


@register_model(DualType)
class _DualModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: DualType) -> None:
        super().__init__(manager, kind, ir.ArrayType(DOUBLE, 1 + len(kind.wrt)))


@dataclass
class Dual:
    """A dual number taken apart while code is being written."""

    value: Scalar
    tangents: dict[str, Scalar]

    @classmethod
    def unpack(cls, context: Any, builder: ir.IRBuilder, kind: types.Type, llvm: ir.Value) -> Dual:
        if not isinstance(kind, DualType):
            return cls(Scalar(builder, context.cast(builder, llvm, kind, types.float64)), {})
        value, *tangents = (
            Scalar(builder, builder.extract_value(llvm, k)) for k in range(1 + len(kind.wrt))
        )
        return cls(value, dict(zip(kind.wrt, tangents, strict=True)))

    def parts(self, kind: DualType) -> list[Scalar]:
        """The value, then a derivative for each of the type's parameters."""
        return [self.value, *(self.tangents.get(name, self.value.lift(0.0)) for name in kind.wrt)]

    def pack(self, kind: DualType) -> ir.Value:
        return cgutils.pack_array(self.value.builder, [part.llvm for part in self.parts(kind)])


def _widen(context: Any, builder: ir.IRBuilder, source: Any, target: Any, llvm: Any) -> ir.Value:
    return Dual.unpack(context, builder, source, llvm).pack(target)


for _source in (*NUMBERS, types.IntegerLiteral, types.BooleanLiteral):
    lower_cast(_source, DualType)(_widen)


def normal_quantile(probability: float) -> float:
    """Φ⁻¹, the inverse of the standard normal distribution function."""
    return NormalDist().inv_cdf(probability)


def _define(
    function: Any, arity: int, emit: Callable[..., Any], returns: types.Type | None = None
) -> None:
    """Teach numba `function` on duals. `emit` maps duals to a dual, or to a `returns`."""
    # numba has its own versions for plain numbers, except of functions that are defined here.
    plain_too = function is normal_quantile

    def result_type(*operands: types.Type) -> types.Type | None:
        ours = plain_too or any(isinstance(operand, DualType) for operand in operands)
        if ours and all(isinstance(operand, NUMBERS) for operand in operands):
            return returns or joint_type(*operands)
        return None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        pairs = zip(signature.args, arguments, strict=True)
        result = emit(*(Dual.unpack(context, builder, *pair) for pair in pairs))
        return result if returns else result.pack(signature.return_type)

    typer = (lambda x: result_type(x)) if arity == 1 else (lambda x, y: result_type(x, y))
    type_callable(function)(lambda context: typer)
    for kinds in itertools.product(NUMBERS, repeat=arity):
        if plain_too or DualType in kinds:
            lower_builtin(function, *kinds)(lower)


def _chain_rule(rule: Callable[..., tuple[Any, ...]]) -> Callable[..., Dual]:
    def emit(*operands: Dual) -> Dual:
        value, *slopes = rule(*(operand.value for operand in operands))
        tangents: dict[str, Scalar] = {}
        for operand, slope in zip(operands, slopes, strict=True):
            for name, tangent in operand.tangents.items():
                term = tangent * slope
                tangents[name] = tangents[name] + term if name in tangents else term
        return Dual(value, tangents)

    return emit


def _power(x: Scalar, y: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    power = x.call("llvm.pow.f64", y)
    by_x = (y * x.call("llvm.pow.f64", y - 1.0)).unless(y.compare("==", 0.0), 0.0)
    by_y = (power * x.call("llvm.log.f64")).unless(x.compare("==", 0.0), 0.0)
    return power, by_x, by_y


# Each rule gives the result, then its derivative by each operand. LLVM drops the unused ones.
_UNARY: dict[tuple[Any, ...], Callable[..., tuple[Any, ...]]] = {
    (operator.neg,): lambda x: (-x, -1.0),
    (abs, np.abs): lambda x: (x.call("llvm.fabs.f64"), x.lift(1.0).call("llvm.copysign.f64", x)),
    (math.exp, np.exp): lambda x: (y := x.exp(), y),
    (math.log, np.log): lambda x: (x.call("llvm.log.f64"), 1.0 / x),
    (math.log1p, np.log1p): lambda x: (x.call("log1p"), 1.0 / (x + 1.0)),
    (math.sqrt, np.sqrt): lambda x: (y := x.call("llvm.sqrt.f64"), 0.5 / y),
    (math.tanh, np.tanh): lambda x: (y := x.call("tanh"), -(y * y) + 1.0),
    (math.erf,): lambda x: (x.call("erf"), (-x * x).exp() * (2 / math.sqrt(math.pi))),
    (math.erfc,): lambda x: (x.call("erfc"), (-x * x).exp() * (-2 / math.sqrt(math.pi))),
    (normal_quantile,): lambda x: (
        y := x.normal_quantile(),
        (y * y * 0.5).exp() * math.sqrt(math.tau),
    ),
}
_BINARY: dict[tuple[Any, ...], Callable[..., tuple[Any, ...]]] = {
    (operator.add, operator.iadd): lambda x, y: (x + y, 1.0, 1.0),
    (operator.sub, operator.isub): lambda x, y: (x - y, 1.0, -1.0),
    (operator.mul, operator.imul): lambda x, y: (x * y, y, x),
    (operator.truediv, operator.itruediv): lambda x, y: (q := x / y, r := 1.0 / y, -q * r),
    (operator.pow, operator.ipow): _power,
}
_COMPARISONS = {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
    operator.ne: "!=",
}


def _comparison(symbol: str) -> Callable[[Dual, Dual], ir.Value]:
    return lambda x, y: x.value.compare(symbol, y.value)


def _first_unless(symbol: str) -> Callable[[Dual, Dual], Dual]:
    def emit(x: Dual, y: Dual) -> Dual:
        kind = DualType([*x.tangents, *y.tangents])
        second_wins = y.value.compare(symbol, x.value)
        pairs = zip(x.parts(kind), y.parts(kind), strict=True)
        value, *tangents = (first.unless(second_wins, second) for first, second in pairs)
        return Dual(value, dict(zip(kind.wrt, tangents, strict=True)))

    return emit


for _arity, _rules in ((1, _UNARY), (2, _BINARY)):
    for _functions, _rule in _rules.items():
        for _function in _functions:
            _define(_function, _arity, _chain_rule(_rule))
for _function, _symbol in _COMPARISONS.items():
    _define(_function, 2, _comparison(_symbol), types.boolean)
_define(max, 2, _first_unless(">"))
_define(min, 2, _first_unless("<"))
_define(
    math.isinf, 1, lambda x: x.value.call("llvm.fabs.f64").compare("==", math.inf), types.boolean
)
_define(math.isnan, 1, lambda x: x.value.compare("!=", x.value), types.boolean)


@intrinsic
def components(typing: Any, number: types.Type) -> Any:
    """A number as a tuple of floats: its value, then its derivatives in the order of `wrt`."""
    kind = joint_type(number)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return Dual.unpack(context, builder, number, arguments[0]).pack(kind)

    return types.UniTuple(types.float64, 1 + len(kind.wrt))(number), lower


@intrinsic
def larger(typing: Any, x: types.Float, y: types.Float) -> Any:
    """The larger of two floats, in the form whose running maximum LLVM vectorises."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        first, second = (Scalar(builder, argument) for argument in arguments)
        return first.call("llvm.maximumnum.f64", second).llvm

    return types.float64(types.float64, types.float64), lower
