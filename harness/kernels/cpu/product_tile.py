"""The innermost loops of a matrix product: a tile of the result held in registers, and a transposed block."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from harness.kernels.cpu.lanes import AVX512, LANES, call, load_first, spread, store_first

VECTOR, ROWS, COLUMNS = (16, 6, 64) if AVX512 else (8, 6, 16)
"""Three quarters of the registers hold sums, with AVX-512, AVX2 or NEON."""
_I32, _I64, _FLOAT = ir.IntType(32), ir.IntType(64), ir.FloatType()
_PAIR, _TRIPLE = types.UniTuple(types.int64, 2), types.UniTuple(types.int64, 3)


class _Emitter:
    def __init__(self, builder: Any, lanes: int) -> None:
        self.builder, self.kind = builder, ir.VectorType(_FLOAT, lanes)

    def moved(self, address: Any, steps: Any, stride: Any) -> Any:
        return self.builder.add(address, self.builder.mul(steps, stride))

    def vector(self, address: Any, index: int = 0) -> Any:
        address = self.builder.add(address, _I64(4 * self.kind.count * index))
        return self.builder.inttoptr(address, self.kind.as_pointer())

    def clamped(self, index: int, count: Any) -> Any:
        inside = self.builder.icmp_signed("<", _I64(index), count)
        return self.builder.select(inside, _I64(index), self.builder.sub(count, _I64(1)))

    def load(self, source: Any, count: Any = None) -> Any:
        return (
            self.builder.load(source, align=4) if count is None else load_first(self.builder, source, count)
        )

    def store(self, value: Any, target: Any, count: Any = None) -> None:
        if count is None:
            self.builder.store(value, target, align=4)
        else:
            store_first(self.builder, value, target, count)


@intrinsic
def tile(_: Any, left: Any, right: Any, plus: Any, out: Any, sizes: Any, soon: Any, also: Any) -> Any:
    """out = plus + left @ right, for sizes (rows, depth, columns) of at most ROWS and COLUMNS.

    `left` is (address, row stride, column stride), and the next three are (address, row stride), in bytes.
    The rows of `right` are padded to whole vectors. `soon` and `also` are (address, stride) of memory to prefetch
    meanwhile, one stride for each step in depth.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        parts = [cgutils.unpack_tuple(builder, each) for each in args]
        done = builder.append_basic_block()
        by_width = builder.switch(
            builder.sdiv(builder.add(parts[4][2], _I64(VECTOR - 1)), _I64(VECTOR)), done
        )
        for vectors in range(1, COLUMNS // VECTOR + 1):
            case = builder.append_basic_block()
            by_width.add_case(_I64(vectors), case)
            builder.position_at_end(case)
            _emit_tile(_Emitter(builder, VECTOR), vectors, *parts)
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(_TRIPLE, _PAIR, _PAIR, _PAIR, _TRIPLE, _PAIR, _PAIR), emit


def _emit_tile(e: _Emitter, vectors: int, *parts: Any) -> None:
    builder, (left, right, plus, out, (rows, depth, columns), *ahead) = e.builder, parts
    counts = [None] * (vectors - 1) + [builder.sub(columns, _I64(VECTOR * (vectors - 1)))]
    # Rows past the end repeat the last one, and so store the same values again.
    at = [e.clamped(r, rows) for r in range(ROWS)]
    sums = {
        (r, v): cgutils.alloca_once_value(builder, e.load(e.vector(e.moved(plus[0], row, plus[1]), v), count))
        for r, row in enumerate(at)
        for v, count in enumerate(counts)
    }
    starts = [e.moved(left[0], row, left[1]) for row in at]
    with cgutils.for_range(builder, depth) as loop:
        for address, stride in ahead if AVX512 else ():
            wanted = e.vector(e.moved(address, loop.index, stride))
            call(builder, "llvm.prefetch.p0", ir.VoidType(), wanted, _I32(0), _I32(2), _I32(1))
        line = e.moved(right[0], loop.index, right[1])
        loaded = [e.load(e.vector(line, v)) for v in range(vectors)]
        for r, start in enumerate(starts):
            factor = builder.load(builder.inttoptr(e.moved(start, loop.index, left[2]), _FLOAT.as_pointer()))
            for v in range(vectors):
                operands = (spread(builder, factor, VECTOR), loaded[v], builder.load(sums[r, v]))
                builder.store(call(builder, f"llvm.fmuladd.v{VECTOR}f32", e.kind, *operands), sums[r, v])
    for (r, v), held in sums.items():
        e.store(builder.load(held), e.vector(e.moved(out[0], at[r], out[1]), v), counts[v])


@intrinsic
def transpose(_: Any, source: Any, sizes: Any, target: Any) -> Any:
    """Write a block of (rows, columns), each at most LANES, as `columns` whole vectors.

    `source` and `target` are (address, row stride), in bytes.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        given, (rows, columns), out = (cgutils.unpack_tuple(builder, each) for each in args)
        e, half = _Emitter(builder, LANES), LANES // 2
        held = [
            e.load(e.vector(e.moved(given[0], e.clamped(r, rows), given[1])), columns) for r in range(LANES)
        ]
        zips = [[start + i // 2 + i % 2 * LANES for i in range(LANES)] for start in (0, half)]
        for _round in range(LANES.bit_length() - 1):
            held = [
                builder.shuffle_vector(held[r], held[r + half], ir.VectorType(_I32, LANES)(order))
                for r in range(half)
                for order in zips
            ]
        for r in reversed(range(LANES)):  # the last real one overwrites those past the end
            e.store(held[r], e.vector(e.moved(out[0], e.clamped(r, columns), out[1])))

    return types.void(_PAIR, _PAIR, _PAIR), emit
