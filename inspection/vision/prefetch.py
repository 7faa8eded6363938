"""Fetching memory ahead of a kernel. A frame is larger than the cache, and processors foresee only plain walks."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def prefetch(_context: Any, source: Any, at: Any) -> Any:
    """Ask for `source.flat[at]` to be cached. It changes no result, and is harmless outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        word, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(builder.gep(data, [values[1]]), pointer), word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.void(source, at), generate
