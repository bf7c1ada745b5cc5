"""Sixteen float32 lanes as one numba value.

Rows here are a few hundred floats long. At that length a loop that the compiler vectorises spends most
of its time on its checks and its remainder, so the kernels say their vector operations outright.
LLVM maps them to whatever the CPU has: one AVX-512 register, two of AVX2, four of NEON.

Arrays must be C-contiguous. They are addressed by flat offset, with no bounds check.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from torch import Tensor

LANES = 16
_I32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_FUSE = ("contract",)

inline = njit(error_model="numpy", forceinline=True, cache=True, _nrt=False)
threaded = njit(error_model="numpy", parallel=True, cache=True)
summing = njit(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy", parallel=True, cache=True)
"""Sums may be reordered so that they vectorise; NaN and infinity keep their meaning."""


class _Lanes(types.Type):
    pass


_lanes = _Lanes("float32x16")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def whole(width: int) -> int:
    """`width`, rounded up to whole vectors."""
    return -(-width // LANES) * LANES


def call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def spread(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes)(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return value if kind == _lanes else spread(builder, context.cast(builder, value, kind, types.float32))


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return _lanes(scalar), lambda context, builder, _, args: _as_lanes(context, builder, scalar, args[0])


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], _FLOATS), align=4)

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], _FLOATS), align=4)

    return types.void(array, types.intp, value), emit


def _first(builder: Any, count: Any) -> Any:
    numbers = ir.VectorType(_I32, LANES)(list(range(LANES)))
    return builder.icmp_signed("<", numbers, spread(builder, builder.trunc(count, _I32)))


def _masked_load(builder: Any, source: Any, count: Any) -> Any:
    name = f"llvm.masked.load.v{LANES}f32.p0"
    return call(builder, name, _FLOATS, source, _I32(4), _first(builder, count), _FLOATS(None))


@intrinsic
def _load_at(_: Any, address: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _masked_load(builder, builder.inttoptr(args[0], _FLOATS.as_pointer()), args[1])

    return _lanes(types.int64, types.int64), emit


@intrinsic
def load_part(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """At most `count` floats, then zeros."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _masked_load(builder, _address(context, builder, array, args[0], args[1], _FLOATS), args[2])

    return _lanes(array, types.intp, types.int64), emit


@intrinsic
def store_part(_: Any, array: Any, offset: Any, count: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        target, name = _address(context, builder, array, args[0], args[1], _FLOATS), "llvm.masked.store"
        call(
            builder,
            f"{name}.v{LANES}f32.p0",
            ir.VoidType(),
            args[3],
            target,
            _I32(4),
            _first(builder, args[2]),
        )

    return types.void(array, types.intp, types.int64, value), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], _FLOATS)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(2), _I32(1))

    return types.void(array, types.intp), emit


@intrinsic
def total(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        folded, half = args[0], LANES // 2
        while half:
            turned = ir.VectorType(_I32, LANES)([(lane + half) % LANES for lane in range(LANES)])
            folded, half = builder.fadd(folded, builder.shuffle_vector(folded, folded, turned)), half // 2
        return builder.extract_element(folded, _I32(0))

    return types.float32(value), emit


@intrinsic
def _from_nearest_turn(_: Any, frequency: Any, phase: Any, offset: Any, age: Any) -> Any:
    """|x - round(x)| for x = frequency · age + phase, worked out in 64 bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rate, start = (
            builder.load(_address(context, builder, signature.args[i], args[i], args[2], _DOUBLES), align=8)
            for i in (0, 1)
        )
        turns = builder.fadd(builder.fmul(rate, spread(builder, args[3]), flags=_FUSE), start, flags=_FUSE)
        rest = builder.fsub(turns, call(builder, f"llvm.rint.v{LANES}f64", _DOUBLES, turns))
        return call(builder, f"llvm.fabs.v{LANES}f32", _FLOATS, builder.fptrunc(rest, _FLOATS))

    return _lanes(frequency, phase, types.intp, types.float64), emit


@intrinsic
def exp(_: Any, value: Any) -> Any:
    """Good to 2e-7 of the result. Arguments beyond ±80 count as ±80, and NaN stays NaN."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def every(number: float) -> Any:
            return _FLOATS([number] * LANES)

        def fused(a: Any, b: Any, c: Any) -> Any:
            return call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, a, b, c)

        x, words = args[0], ir.VectorType(_I32, LANES)
        for beyond, limit in ((">", every(80.0)), ("<", every(-80.0))):
            x = builder.select(builder.fcmp_ordered(beyond, x, limit), limit, x)
        # Adding this rounds to an integer, and leaves it in the low bits as a biased exponent.
        rounder = every(1.5 * 2**23 + 127)
        rounded = fused(x, every(1 / math.log(2)), rounder)
        doublings = builder.fsub(rounded, rounder)
        for part in (355 / 512, math.log(2) - 355 / 512):
            x = fused(doublings, every(-part), x)
        series = every(1 / math.factorial(7))
        for power in reversed(range(7)):
            series = fused(series, x, every(1 / math.factorial(power)))
        scale = builder.shl(builder.bitcast(rounded, words), words([23] * LANES))
        return builder.fmul(series, builder.bitcast(scale, _FLOATS))

    return _lanes(value), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = (_as_lanes(context, builder, *pair) for pair in zip(signature.args, args, strict=True))
            return getattr(builder, instruction)(*operands, flags=_FUSE)

        return _lanes(a, b), emit

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _lanes in (a, b) else None)


for _symbol, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define(_symbol, _instruction)

_SINE = tuple((-1) ** k * math.tau ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(6))


@inline
def cosine(frequency: Any, phase: Any, offset: int, age: float) -> Any:
    """cos(2π (frequency · age + phase)) from float64 arrays, by a sine series that is good to 2e-7."""
    x = 0.25 - _from_nearest_turn(frequency, phase, offset, age)
    y = x * x
    return x * (_SINE[0] + y * (_SINE[1] + y * (_SINE[2] + y * (_SINE[3] + y * (_SINE[4] + y * _SINE[5])))))


@inline
def copy_row(table: np.ndarray, row: int, out: np.ndarray, start: int) -> None:
    """Into the one-dimensional `out`, touching nothing beyond the row on either side."""
    width = table.shape[1]
    if width < LANES:
        for i in range(width):
            out[start + i] = table[row, i]
        return
    for i in range(0, width - LANES, LANES):
        store(out, start + i, load(table, row * width + i))
    store(out, start + width - LANES, load(table, (row + 1) * width - LANES))


@inline
def copy_floats(address: int, count: int, out: np.ndarray, start: int) -> None:
    """Into `out`, with zeros up to a whole vector."""
    for i in range(0, count, LANES):
        store(out, start + i, _load_at(address + 4 * i, count - i))


def as_array(tensor: Tensor) -> np.ndarray:
    array = (tensor.data if tensor.requires_grad else tensor).numpy()
    return array if array.flags.c_contiguous else array.copy()


def as_tensors(*arrays: np.ndarray | None) -> tuple[Tensor | None, ...]:
    return tuple(None if array is None else torch.from_numpy(array) for array in arrays)


def in_turns(frequency: Tensor, phase: Tensor) -> np.ndarray:
    """A time encoding as `cosine` takes it: float64 [(frequency, phase), width in whole vectors]."""
    turns = np.zeros((2, whole(len(phase))))
    turns[:, : len(phase)] = as_array(frequency), as_array(phase)
    return turns / math.tau
