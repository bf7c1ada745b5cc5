"""The time encoding in lanes: whole turns go in 64 bits, and the rest through a short series."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from harness.kernels.cpu.lanes import LANES, Lanes, address_of, call, inline, serial, spread, whole

_FLOATS, _DOUBLES = (ir.VectorType(kind, LANES) for kind in (ir.FloatType(), ir.DoubleType()))
_SINE, _COSINE = (
    [(-1) ** k * math.tau ** (2 * k + odd) / math.factorial(2 * k + odd) for k in range(6)] for odd in (1, 0)
)


@serial
def in_turns(frequency: np.ndarray, phase: np.ndarray, unit: float) -> tuple[np.ndarray, np.ndarray]:
    """A time encoding as `cosine` takes it: float64, in whole vectors."""
    rates, starts = np.zeros(whole(len(phase))), np.zeros(whole(len(phase)))
    for i in range(len(phase)):
        rates[i], starts[i] = np.float32(frequency[i] / np.float32(unit)) / math.tau, phase[i] / math.tau
    return rates, starts


@intrinsic
def cosines(_: Any, frequency: Any, phase: Any, offset: Any, ages: Any) -> Any:
    """cos(2π (frequency · age + phase)) for each of a tuple of ages, and minus the sines. Good to 5e-7.

    One of them is a long chain of dependent steps, so those of several are interleaved.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def each(name: str, *operands: list[Any]) -> list[Any]:
            kind = operands[0][0].type
            suffix = f"v{LANES}f{64 if kind == _DOUBLES else 32}"
            return [
                call(builder, f"llvm.{name}.{suffix}", kind, *given) for given in zip(*operands, strict=True)
            ]

        def every(number: float) -> list[Any]:
            return [_FLOATS([number] * LANES)] * len(ages)

        def series(terms: list[float]) -> list[Any]:
            summed = every(terms[-1])
            for term in terms[-2::-1]:
                summed = each("fmuladd", summed, squares, every(term))
            return summed

        rates, starts = (
            [builder.load(address_of(context, builder, kind, array, args[2], _DOUBLES), align=8)] * len(ages)
            for kind, array in zip(signature.args[:2], args[:2], strict=True)
        )
        turns = each(
            "fmuladd", rates, [spread(builder, age) for age in cgutils.unpack_tuple(builder, args[3])], starts
        )
        rests = [builder.fptrunc(rest, _FLOATS) for rest in [*map(builder.fsub, turns, each("rint", turns))]]
        to_quarter = [*map(builder.fsub, every(0.25), each("fabs", rests))]
        squares = [*map(builder.fmul, to_quarter, to_quarter)]
        values = [*map(builder.fmul, to_quarter, series(_SINE))]
        slopes = each("copysign", series(_COSINE), [*map(builder.fneg, rests)])
        return cgutils.pack_array(builder, [cgutils.pack_array(builder, kind) for kind in (values, slopes)])

    return types.UniTuple(types.UniTuple(Lanes, len(ages)), 2)(frequency, phase, types.intp, ages), emit


@inline
def cosine(frequency: Any, phase: Any, offset: int, age: float) -> Any:
    return cosines(frequency, phase, offset, (age,))[0][0]
