"""The compiled equivalents of `polydist._utils.simd`, as operations on an LLVM vector."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from polydist._utils import simd
from polydist._utils.jit.intrinsics import call_llvm_function, select_vector_entries
from polydist._utils.simd import LANE_COUNT

_DOUBLES = ir.VectorType(ir.DoubleType(), LANE_COUNT)
_INTEGERS = ir.VectorType(ir.IntType(64), LANE_COUNT)
_ALIGNMENT = 8


class _LanesType(types.Type):  # type: ignore[misc]
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


_LANES = _LanesType("Lanes")

LANE_INTRINSICS: dict[Callable[..., Any], Any] = {}
"""The replacement for each of `simd.LANE_OPERATIONS`."""


def _broadcast(builder: Any, scalar: Any) -> Any:
    vector = ir.Constant(ir.VectorType(scalar.type, LANE_COUNT), None)
    vector = builder.insert_element(vector, scalar, cgutils.int32_t(0))
    return select_vector_entries(builder, vector, [0] * LANE_COUNT)


def _lower_operation(
    emit: Callable[..., Any], context: Any, builder: Any, signature: Any, values: Any
) -> Any:
    """Call ``emit(builder, *operands)``, and return its result.

    Each scalar becomes a vector. An array and the index after it become the pointer to that entry,
    and the number of entries from there.
    """
    operands = []
    arguments = zip(signature.args, values, strict=True)
    for numba_type, value in arguments:
        if isinstance(numba_type, types.Array):
            assert (numba_type.dtype, numba_type.layout) == (types.float64, "C")
            array = context.make_array(numba_type)(context, builder, value)
            index_type, index = next(arguments)
            start = context.cast(builder, index, index_type, types.intp)
            pointer = builder.bitcast(builder.gep(array.data, [start]), _DOUBLES.as_pointer())
            operands += [pointer, builder.sub(array.nitems, start)]
        elif numba_type == _LANES:
            operands.append(value)
        else:
            scalar = context.cast(builder, value, numba_type, types.float64)
            operands.append(_broadcast(builder, scalar))
    result = emit(builder, *operands)
    return context.get_dummy_value() if result is None else result


def _implement[F: Callable[..., Any]](
    operation: Callable[..., Any], return_type: Any = _LANES
) -> Callable[[F], F]:
    """Register the decorated function as the `emit` of `_lower_operation` for `operation`."""

    def register_emitter(emit: F) -> F:
        def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = cgutils.unpack_tuple(builder, values[0])
            return _lower_operation(
                emit, context, builder, types.none(*signature.args[0]), operands
            )

        def resolve_types(typing_context: Any, *operands: Any) -> Any:
            return return_type(types.StarArgTuple.from_types(operands)), generate_code

        LANE_INTRINSICS[operation] = intrinsic(resolve_types)
        return emit

    return register_emitter


def _resolve_operator_type(left: Any, right: Any) -> Any:
    return _LANES if _LANES in (left, right) else None


for _operator, _emit in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
):
    type_callable(_operator)(lambda typing_context: _resolve_operator_type)
    for _types in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(_operator, *_types)(partial(_lower_operation, _emit))


@_implement(simd.fill_lanes)
def _emit_fill(builder: Any, value: Any) -> Any:
    return value


@_implement(simd.load_lanes)
def _emit_load(builder: Any, pointer: Any, count: Any) -> Any:
    return builder.load(pointer, align=_ALIGNMENT)


@_implement(simd.store_lanes, types.none)
def _emit_store(builder: Any, pointer: Any, count: Any, lanes: Any) -> None:
    builder.store(lanes, pointer, align=_ALIGNMENT)


# Both copy the last entries through the stack: masked instructions are slow on some processors.


@_implement(simd.load_padded_lanes)
def _emit_padded_load(builder: Any, pointer: Any, count: Any, padding: Any) -> Any:
    buffer = cgutils.alloca_once(builder, _DOUBLES)
    is_partial = builder.icmp_signed("<", count, count.type(LANE_COUNT))
    with builder.if_then(is_partial, likely=False):
        builder.store(padding, buffer)
        cgutils.raw_memcpy(builder, buffer, pointer, count, 8)
    return _emit_load(builder, builder.select(is_partial, buffer, pointer), count)


@_implement(simd.store_truncated_lanes, types.none)
def _emit_truncated_store(builder: Any, pointer: Any, count: Any, lanes: Any) -> None:
    buffer = cgutils.alloca_once(builder, _DOUBLES)
    is_partial = builder.icmp_signed("<", count, count.type(LANE_COUNT))
    _emit_store(builder, builder.select(is_partial, buffer, pointer), count, lanes)
    with builder.if_then(is_partial, likely=False):
        cgutils.raw_memcpy(builder, pointer, buffer, count, 8)


@_implement(simd.multiply_add)
def _emit_multiply_add(builder: Any, *operands: Any) -> Any:
    return call_llvm_function(builder, f"llvm.fma.v{LANE_COUNT}f64", _DOUBLES, list(operands))


@_implement(simd.select_if_less)
def _emit_select(builder: Any, left: Any, right: Any, if_less: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), if_less, otherwise)


@_implement(simd.shift_into_exponent)
def _emit_shift(builder: Any, lanes: Any) -> Any:
    bits = builder.shl(builder.bitcast(lanes, _INTEGERS), ir.Constant(_INTEGERS, [52] * LANE_COUNT))
    return builder.bitcast(bits, _DOUBLES)
