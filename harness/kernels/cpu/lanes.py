"""Sixteen float32 lanes as one numba value.

Rows here are a few hundred floats long. At that length a loop that the compiler vectorises spends most
of its time on its checks and its remainder, so the kernels say their vector operations outright.
LLVM maps them to whatever the CPU has: one AVX-512 register, two of AVX2, four of NEON.

Arrays must be C-contiguous. They are addressed by flat offset, with no bounds check.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import carray, config, njit, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_jitable, register_model
from torch import Tensor

LANES = 16
AVX512 = "+avx512f" in (config.CPU_FEATURES or codegen.get_host_cpu_features())
_I32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_FUSE = ("contract",)

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
inline = njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True, _nrt=False)
inner = njit(**_OPTIONS, no_cpython_wrapper=True)
"""These two are for compiled callers alone, whose cache holds them."""
serial = njit(**_OPTIONS, cache=True)
threaded = njit(**_OPTIONS, parallel=True, cache=True)
summing = njit(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy", parallel=True, cache=True)
"""Sums may be reordered so that they vectorise; NaN and infinity keep their meaning."""


class _LanesType(types.Type):
    pass


Lanes = _LanesType("float32x16")


@register_model(_LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


@register_jitable
def whole(width: int) -> int:
    """`width`, rounded up to whole vectors."""
    return -(-width // LANES) * LANES


def call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def spread(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes)(None))


def address_of(context: Any, builder: Any, kind: Any, array: Any, offset: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return value if kind == Lanes else spread(builder, context.cast(builder, value, kind, types.float32))


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return Lanes(scalar), lambda context, builder, _, args: _as_lanes(context, builder, scalar, args[0])


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(address_of(context, builder, array, args[0], args[1], _FLOATS), align=4)

    return Lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], address_of(context, builder, array, args[0], args[1], _FLOATS), align=4)

    return types.void(array, types.intp, value), emit


def _first(builder: Any, count: Any, lanes: int = LANES) -> Any:
    numbers = ir.VectorType(_I32, lanes)(list(range(lanes)))
    return builder.icmp_signed("<", numbers, spread(builder, builder.trunc(count, _I32), lanes))


def _whole_or_part(
    builder: Any, count: Any, lanes: int, whole: Callable[[], Any], part: Callable[[], Any]
) -> None:
    """Only AVX-512 masks for free. Elsewhere a branch costs less than a mask that hides nothing."""
    if AVX512:
        part()
        return
    with builder.if_else(builder.icmp_signed(">=", count, count.type(lanes)), likely=True) as branches:
        for branch, emit in zip(branches, (whole, part), strict=True):
            with branch:
                emit()


def load_first(builder: Any, source: Any, count: Any) -> Any:
    kind = source.type.pointee
    found, mask = cgutils.alloca_once(builder, kind), _first(builder, count, kind.count)
    masked = (f"llvm.masked.load.v{kind.count}f32.p0", kind, source, _I32(4), mask, kind(None))
    _whole_or_part(
        builder,
        count,
        kind.count,
        lambda: builder.store(builder.load(source, align=4), found),
        lambda: builder.store(call(builder, *masked), found),
    )
    return builder.load(found)


def store_first(builder: Any, value: Any, target: Any, count: Any) -> None:
    lanes = value.type.count
    masked = (f"llvm.masked.store.v{lanes}f32.p0", ir.VoidType(), value, target, _I32(4))
    _whole_or_part(
        builder,
        count,
        lanes,
        lambda: builder.store(value, target, align=4),
        lambda: call(builder, *masked, _first(builder, count, lanes)),
    )


@intrinsic
def _load_at(_: Any, address: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return load_first(builder, builder.inttoptr(args[0], _FLOATS.as_pointer()), args[1])

    return Lanes(types.int64, types.int64), emit


@intrinsic
def _store_at(_: Any, address: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[1], builder.inttoptr(args[0], _FLOATS.as_pointer()), align=4)

    return types.void(types.int64, value), emit


@intrinsic
def load_part(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """At most `count` floats, then zeros."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return load_first(builder, address_of(context, builder, array, args[0], args[1], _FLOATS), args[2])

    return Lanes(array, types.intp, types.int64), emit


@intrinsic
def store_part(_: Any, array: Any, offset: Any, count: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        store_first(builder, args[3], address_of(context, builder, array, args[0], args[1], _FLOATS), args[2])

    return types.void(array, types.intp, types.int64, value), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = address_of(context, builder, array, args[0], args[1], _FLOATS)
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
def totals(_: Any, values: Any) -> Any:
    """The totals of up to eight vectors, in the first lanes. That takes fewer shuffles than each by itself."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        halves = [ir.VectorType(_I32, LANES)(list(range(start, 2 * LANES, 2))) for start in (0, 1)]
        held = cgutils.unpack_tuple(builder, args[0])
        for _round in range(LANES.bit_length() - 1):
            held = [
                builder.fadd(*(builder.shuffle_vector(pair[0], pair[-1], half) for half in halves))
                for pair in (held[start : start + 2] for start in range(0, len(held), 2))
            ]
        return held[0]

    return Lanes(values), emit


@intrinsic
def first_only(_: Any, value: Any, count: Any) -> Any:
    """Zeros from lane `count` on."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(_first(builder, args[1]), args[0], _FLOATS(None))

    return Lanes(value, types.int64), emit


@intrinsic
def where_positive(_: Any, value: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, a, b = (_as_lanes(context, builder, *pair) for pair in zip(signature.args, args, strict=True))
        return builder.select(builder.fcmp_ordered(">", x, _FLOATS(None)), a, b)

    return Lanes(value, chosen, otherwise), emit


@intrinsic
def root(_: Any, value: Any) -> Any:
    return Lanes(value), lambda _, builder, __, args: call(builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, *args)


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

    return Lanes(value), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = (_as_lanes(context, builder, *pair) for pair in zip(signature.args, args, strict=True))
            return getattr(builder, instruction)(*operands, flags=_FUSE)

        return Lanes(a, b), emit

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if Lanes in (a, b) else None)


for _symbol, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define(_symbol, _instruction)


@inline
def copy_row(table: np.ndarray, row: int, out: np.ndarray, start: int) -> None:
    """To a flat offset of `out`, touching nothing beyond the row on either side."""
    width = table.shape[1]
    if width < LANES:
        if width:
            store_part(out, start, width, load_part(table, row * width, width))
        return
    for i in range(0, width - LANES, LANES):
        store(out, start + i, load(table, row * width + i))
    store(out, start + width - LANES, load(table, (row + 1) * width - LANES))


@inline
def prefetch_row(table: np.ndarray, row: int) -> None:
    for i in range(row * table.shape[1], (row + 1) * table.shape[1] + LANES - 1, LANES):
        prefetch(table, i)


@inline
def copy_floats(address: int, count: int, target: int) -> None:
    """With zeros up to a whole vector."""
    for i in range(0, count, LANES):
        _store_at(target + 4 * i, _load_at(address + 4 * i, count - i))


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    kind = types.CPointer(types.float32)
    return kind(types.int64), lambda context, builder, _, args: builder.inttoptr(
        *args, context.get_value_type(kind)
    )


@inner
def at_address(address: int, count: int) -> np.ndarray:
    return carray(_pointer(address), count)


@inline
def clear(array: np.ndarray) -> None:
    for i in range(0, array.size, LANES):
        store_part(array, i, min(array.size - i, LANES), splat(0))


@inline
def add_row(row: np.ndarray, sums: np.ndarray) -> None:
    for i in range(0, len(sums), LANES):
        left = len(sums) - i
        store_part(sums, i, left, load_part(sums, i, left) + load_part(row, i, left))


def as_array(tensor: Tensor) -> np.ndarray:
    array = (tensor.data if tensor.requires_grad else tensor).numpy()
    return array if array.flags.c_contiguous else array.copy()


def as_tensors(*arrays: np.ndarray | None) -> tuple[Tensor | None, ...]:
    return tuple(None if array is None else torch.from_numpy(array) for array in arrays)


def weights_of(modules: Iterable[Any]) -> list[Tensor]:
    return [each for module in modules for each in (module.weight, module.bias)]
