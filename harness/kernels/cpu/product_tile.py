"""The innermost loop of a matrix product: a tile of the result, held in AVX-512 registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from harness.kernels.cpu.lanes import LANES, call, spread

ROWS, COLUMNS = 6, 64
"""24 of the 32 registers hold sums."""
HALF = LANES // 2
_I32, _I64, _FLOAT = ir.IntType(32), ir.IntType(64), ir.FloatType()


@intrinsic
def tile(_: Any, left: Any, panel: Any, plus: Any, out: Any, sizes: Any) -> Any:
    """out = plus + left @ panel, for sizes (rows, depth, columns) of at most ROWS and COLUMNS.

    `left` is (address, row stride, column stride), and `plus` and `out` are (address, row stride), in bytes.
    `panel` is the address of contiguous rows, each padded to a multiple of HALF.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        a, start, result, size = (cgutils.unpack_tuple(builder, args[i]) for i in (0, 2, 3, 4))
        done = builder.append_basic_block()
        by_width = builder.switch(builder.sdiv(builder.add(size[2], _I64(HALF - 1)), _I64(HALF)), done)
        for halves in range(1, COLUMNS // HALF + 1):
            case = builder.append_basic_block()
            by_width.add_case(_I64(halves), case)
            builder.position_at_end(case)
            _emit_tile(
                builder, [LANES] * (halves // 2) + [HALF] * (halves % 2), a, args[1], start, result, size
            )
            builder.branch(done)
        builder.position_at_end(done)

    two, three = types.UniTuple(types.int64, 2), types.UniTuple(types.int64, 3)
    return types.void(three, types.int64, two, two, three), emit


def _emit_tile(
    builder: Any, widths: list[int], left: Any, panel: Any, plus: Any, out: Any, sizes: Any
) -> None:
    rows, depth, columns = sizes
    kinds, last = [ir.VectorType(_FLOAT, width) for width in widths], len(widths) - 1
    numbers = ir.VectorType(_I32, widths[last])([last * LANES + lane for lane in range(widths[last])])
    inside = builder.icmp_signed("<", numbers, spread(builder, builder.trunc(columns, _I32), widths[last]))

    def moved(address: Any, steps: Any, stride: Any) -> Any:
        return builder.add(address, builder.mul(steps, stride))

    def vector(address: Any, v: int) -> Any:
        return builder.inttoptr(builder.add(address, _I64(4 * LANES * v)), kinds[v].as_pointer())

    # Rows past the end repeat the last one, and so store the same values again.
    at = [
        builder.select(builder.icmp_signed("<", _I64(r), rows), _I64(r), builder.sub(rows, _I64(1)))
        for r in range(ROWS)
    ]
    sums = {}
    for r, row in enumerate(at):
        for v, kind in enumerate(kinds):
            source = vector(moved(plus[0], row, plus[1]), v)
            first = (
                call(
                    builder,
                    f"llvm.masked.load.v{kind.count}f32.p0",
                    kind,
                    source,
                    _I32(4),
                    inside,
                    kind(None),
                )
                if v == last
                else builder.load(source, align=4)
            )
            sums[r, v] = cgutils.alloca_once_value(builder, first)
    starts = [moved(left[0], row, left[1]) for row in at]
    with cgutils.for_range(builder, depth) as loop:
        line = moved(panel, loop.index, _I64(4 * sum(widths)))
        right = [builder.load(vector(line, v), align=4) for v in range(len(widths))]
        for r, start in enumerate(starts):
            factor = builder.load(builder.inttoptr(moved(start, loop.index, left[2]), _FLOAT.as_pointer()))
            for v, kind in enumerate(kinds):
                operands = (spread(builder, factor, kind.count), right[v], builder.load(sums[r, v]))
                builder.store(call(builder, f"llvm.fmuladd.v{kind.count}f32", kind, *operands), sums[r, v])
    for (r, v), held in sums.items():
        value, target = builder.load(held), vector(moved(out[0], at[r], out[1]), v)
        if v == last:
            call(
                builder,
                f"llvm.masked.store.v{widths[v]}f32.p0",
                ir.VoidType(),
                value,
                target,
                _I32(4),
                inside,
            )
        else:
            builder.store(value, target, align=4)
