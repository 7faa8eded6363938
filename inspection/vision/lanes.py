"""Vectors of int16 as plain values in kernels, for the few loops that are too short or too irregular to vectorise.

LLVM maps them to whatever registers the processor has. Nothing checks bounds. numba's cache does not see edits to
this file, so delete the cached kernels after one.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32

_SHORTS, _WORDS = (ir.VectorType(ir.IntType(bits), LANES) for bits in (16, 32))


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _SHORTS))


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    """Of the first argument's flat element at the second."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), kind.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_SHORTS(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _WORDS([0] * LANES))


def _pairwise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_context: Any, one: Any, other: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda _context, builder, _signature, values: operation(builder, *values)

    return intrinsic(typed)


def _high_product(builder: Any, one: Any, other: Any) -> Any:
    product = builder.mul(builder.sext(one, _WORDS), builder.sext(other, _WORDS))
    return builder.trunc(builder.lshr(product, _WORDS([16] * LANES)), _SHORTS)


add = _pairwise(lambda builder, one, other: builder.add(one, other))
subtract = _pairwise(lambda builder, one, other: builder.sub(one, other))
lesser = _pairwise(lambda builder, one, other: _call(builder, f"smin.v{LANES}i16", _SHORTS, one, other))
greater = _pairwise(lambda builder, one, other: _call(builder, f"smax.v{LANES}i16", _SHORTS, one, other))

high_product = _pairwise(_high_product)
"""The upper 16 bits of each product."""


@intrinsic
def repeat(_context: Any, _value: Any) -> Any:
    """One value in every lane."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _repeated(builder, values[0])

    return _lanes(types.int16), generate


@intrinsic
def greatest(_context: Any, _vector: Any, _count: Any) -> Any:
    """The greatest of the first `count` lanes."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        wanted = builder.icmp_signed("<", _SHORTS(list(range(LANES))), _repeated(builder, values[1]))
        kept = builder.select(wanted, values[0], _SHORTS([-32768] * LANES))
        return _call(builder, f"vector.reduce.smax.v{LANES}i16", ir.IntType(16), kept)

    return types.int16(_lanes, types.int16), generate


@intrinsic
def load(_context: Any, array: Any, at: Any) -> Any:
    """`array.flat[at : at + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, _SHORTS), align=2)

    return _lanes(array, at), generate


@intrinsic
def store(_context: Any, array: Any, at: Any, _vector: Any) -> Any:
    """`array.flat[at : at + LANES] = vector`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values, _SHORTS), align=2)
        return context.get_dummy_value()

    return types.void(array, at, _lanes), generate


@intrinsic
def prefetch(_context: Any, array: Any, at: Any) -> Any:
    """Ask for `array.flat[at]` to be cached, which is harmless outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, word = _address(context, builder, signature, values, ir.IntType(8)), ir.IntType(32)
        _call(builder, "prefetch.p0", ir.VoidType(), address, word(0), word(3), word(1))
        return context.get_dummy_value()

    return types.void(array, at), generate
