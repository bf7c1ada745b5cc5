"""Runs a compiled function on every thread.

`prange` would too, but it compiles all that its body calls three more times, which for these kernels takes minutes.
So one small `prange` serves them all, and calls each by its address.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import get_num_threads, njit, prange, types
from numba.core import cgutils, event
from numba.extending import intrinsic

_I64 = ir.IntType(64)
_TASK = ir.FunctionType(_I64, [_I64, _I64])
"""From the address of the arguments and a thread's number, to whether it failed."""


class _PoolStarter(event.Listener):
    """Starts numba's thread pool before any kernel is compiled or loaded.

    A kernel that links a cached parallel function is itself cached without the hook that would start the pool,
    and crashes if a process loads it first.
    """

    def on_start(self, _: event.Event) -> None:
        get_num_threads()

    def on_end(self, _: event.Event) -> None:
        pass


POOL_STARTER = ("numba:compiler_lock", _PoolStarter())
event.register(*POOL_STARTER)


@intrinsic
def _call(_: Any, task: Any, arguments: Any, thread: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.call(builder.inttoptr(args[0], _TASK.as_pointer()), args[1:])

    return types.int64(types.int64, types.int64, types.int64), emit


@njit(parallel=True, cache=True)
def _spread(task: int, arguments: int, threads: int) -> None:
    failures = 0
    for thread in prange(threads):
        failures += _call(task, arguments, np.int64(thread))
    if failures:
        raise MemoryError("A kernel's thread could not allocate its buffers.")


def _compiled(dispatcher: Any, kinds: tuple[Any, ...]) -> Any:
    dispatcher.compile(kinds)
    return dispatcher.overloads[kinds]


@intrinsic
def each_thread(_: Any, function: Any, arguments: Any, threads: Any) -> Any:
    """function(*arguments, thread, threads) for every thread at once."""
    work = _compiled(function.dispatcher, (*map(types.unliteral, arguments), types.int64, types.int64))
    spread = _compiled(_spread, (types.int64,) * 3)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        context.add_linking_libs([work.library, spread.library])
        held = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, args[1:]))
        task = ir.Function(builder.module, _TASK, builder.module.get_unique_name("task"))
        task.linkage, inside = "internal", ir.IRBuilder(task.append_basic_block())
        both = inside.load(inside.inttoptr(task.args[0], held.type))
        given = cgutils.unpack_tuple(inside, inside.extract_value(both, 0), len(arguments))
        given += [task.args[1], inside.extract_value(both, 1)]
        status, _ = context.call_internal_no_propagate(inside, work.fndesc, work.signature, given)
        inside.ret(inside.zext(status.is_error, _I64))
        addresses = [builder.ptrtoint(each, _I64) for each in (task, held)]
        context.call_internal(builder, spread.fndesc, spread.signature, [*addresses, args[2]])

    return types.void(function, arguments, types.int64), emit
