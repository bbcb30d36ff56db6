"""Floating-point arithmetic that writes LLVM instructions instead of computing."""

from __future__ import annotations

import math
from dataclasses import dataclass

from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import get_cython_function_address

DOUBLE = ir.DoubleType()
INT64 = ir.IntType(64)

# Fusing and reordering sums lets loops vectorise. Flags that assume away NaN and inf stay off.
_PRODUCT = ("contract",)
_SUM = ("contract", "reassoc")

# Cached machine code can call a named symbol; it cannot hold an address.
_NDTRI = "humanbandit_ndtri"
binding.add_symbol(_NDTRI, get_cython_function_address("scipy.special.cython_special", "ndtri"))


@dataclass
class Scalar:
    """A double in the function that `builder` is writing."""

    builder: ir.IRBuilder
    llvm: ir.Value

    def lift(self, other: Scalar | float) -> Scalar:
        return other if isinstance(other, Scalar) else Scalar(self.builder, DOUBLE(other))

    def _apply(self, opcode: str, other: Scalar | float, flags: tuple[str, ...] = ()) -> Scalar:
        emit = getattr(self.builder, opcode)
        return Scalar(self.builder, emit(self.llvm, self.lift(other).llvm, flags=flags))

    def __add__(self, other: Scalar | float) -> Scalar:
        return self._apply("fadd", other, _SUM)

    def __sub__(self, other: Scalar | float) -> Scalar:
        return self._apply("fsub", other, _PRODUCT)

    def __mul__(self, other: Scalar | float) -> Scalar:
        return self._apply("fmul", other, _PRODUCT)

    def __truediv__(self, other: Scalar | float) -> Scalar:
        return self._apply("fdiv", other)

    def __rtruediv__(self, other: float) -> Scalar:
        return self.lift(other) / self

    def __neg__(self) -> Scalar:
        return Scalar(self.builder, self.builder.fneg(self.llvm))

    def compare(self, symbol: str, other: Scalar | float) -> ir.Value:
        """Compare as Python does: with NaN, only != holds."""
        emit = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        return emit(symbol, self.llvm, self.lift(other).llvm)

    def unless(self, condition: ir.Value, other: Scalar | float) -> Scalar:
        """This number, or `other` where the condition holds."""
        return Scalar(
            self.builder, self.builder.select(condition, self.lift(other).llvm, self.llvm)
        )

    def call(self, name: str, *others: Scalar) -> Scalar:
        """Call a C function or an LLVM intrinsic on doubles."""
        return self._call(name, [self.llvm, *(other.llvm for other in others)])

    def _call(self, name: str, arguments: list[ir.Value]) -> Scalar:
        signature = ir.FunctionType(DOUBLE, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return Scalar(self.builder, self.builder.call(function, arguments))

    def normal_quantile(self) -> Scalar:
        return self._call(_NDTRI, [self.llvm, ir.IntType(32)(0)])  # Cython's skip_dispatch flag

    def exp(self) -> Scalar:
        """e^x as 2^k·e^r with a series for e^r, since a call to libm stops a loop vectorising.

        It is within 1e-15 of the truth, relatively. It is 0 below -708 and infinite above 709.
        """
        builder = self.builder
        # Adding 1.5·2^52 rounds to a whole number, which lands in the mantissa's low bits.
        rounder = 1.5 * 2.0**52
        shifted = (self * (1 / math.log(2)))._apply("fadd", rounder, _PRODUCT)
        k = shifted - rounder
        ln2_high, ln2_low = 0.693145751953125, 1.4286068203094173e-06
        r = self - k * ln2_high - k * ln2_low
        square = r * r
        series = self.lift(1 / math.factorial(12))
        for power in range(10, -1, -2):  # two terms a step halves the chain of dependent steps
            pair = r * (1 / math.factorial(power + 1)) - -1 / math.factorial(power)
            series = (series * square)._apply("fadd", pair, _PRODUCT)
        exponent = builder.add(builder.bitcast(shifted.llvm, INT64), INT64(1023))
        two_to_k = Scalar(builder, builder.bitcast(builder.shl(exponent, INT64(52)), DOUBLE))
        result = (series * two_to_k).unless(self.compare("<", -708.0), 0.0)
        return result.unless(self.compare(">", 709.0), math.inf)
