"""Operations in LLVM IR. Their rounding is fully specified, so the interpreter reproduces it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from polydist._utils.blas import DOT_LANE_COUNTS


@intrinsic  # type: ignore[untyped-decorator]
def _call_fma(typing_context: Any, x: Any, y: Any, z: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fma(*values)

    return types.float64(types.float64, types.float64, types.float64), generate_code


@overload(math.fma, inline="always")
def _implement_fma(x, y, z):  # type: ignore[no-untyped-def]
    return lambda x, y, z: _call_fma(x, y, z)


@intrinsic  # type: ignore[untyped-decorator]
def call_prefetch(typing_context: Any, matrix_type: Any, row: Any, column: Any) -> Any:
    """The compiled equivalent of `prefetch_entry`."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrix = context.make_array(matrix_type)(context, builder, values[0])
        pointer = cgutils.get_item_pointer(context, builder, matrix_type, matrix, values[1:])
        options = map(cgutils.int32_t, (0, 3, 1))  # for reading, into all levels, as data
        arguments = [builder.bitcast(pointer, cgutils.voidptr_t), *options]
        call_llvm_function(builder, "llvm.prefetch.p0", ir.VoidType(), arguments)
        return context.get_dummy_value()

    return types.none(matrix_type, types.intp, types.intp), generate_code


def call_llvm_function(builder: Any, name: str, return_type: Any, arguments: list[Any]) -> Any:
    """Emit a call of the LLVM intrinsic `name`."""
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=function_type), arguments)


def select_vector_entries(builder: Any, vector: Any, indices: Sequence[int]) -> Any:
    """Emit ``vector[indices]``."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), list(indices))
    return builder.shuffle_vector(vector, vector, mask)


@dataclass
class _Lanes:
    """An LLVM vector of float64, whose operators emit instructions."""

    builder: Any
    value: Any

    def __add__(self, other: _Lanes) -> _Lanes:
        return _Lanes(self.builder, self.builder.fadd(self.value, other.value))

    def __sub__(self, other: _Lanes) -> _Lanes:
        return _Lanes(self.builder, self.builder.fsub(self.value, other.value))

    def __mul__(self, other: _Lanes) -> _Lanes:
        return _Lanes(self.builder, self.builder.fmul(self.value, other.value))

    def fold(self, lane_count: int) -> _Lanes:
        """Add the upper half to the lower half until `lane_count` lanes remain."""
        half = self.value.type.count // 2
        if half < lane_count:
            return self
        return (self._select(range(half)) + self._select(range(half, 2 * half))).fold(lane_count)

    def _select(self, indices: range) -> _Lanes:
        return _Lanes(self.builder, select_vector_entries(self.builder, self.value, indices))


def build_dot_intrinsic(get_factors: Callable[..., Any]) -> Any:
    """Return the compiled equivalent of ``define_dot(get_factors)``."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = list(
            zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
        )
        first_type, first_value = operands[0]
        length = context.make_array(first_type)(context, builder, first_value).nitems
        totals = [
            cgutils.alloca_once_value(builder, ir.Constant(_get_vector_type(count), None))
            for count in DOT_LANE_COUNTS
        ]
        start = length.type(0)
        for level, count in enumerate(DOT_LANE_COUNTS):
            stop = builder.and_(length, length.type(-count))
            with builder.if_then(builder.icmp_signed(">", stop, length.type(0))):
                with cgutils.for_range_slice(builder, start, stop, length.type(count)) as (i, _):
                    lanes = [_load_lanes(context, builder, *item, i, count) for item in operands]
                    arguments = [factor.value for factor in get_factors(*lanes)]
                    arguments.append(builder.load(totals[level]))
                    partial_sums = call_llvm_function(
                        builder, f"llvm.fma.v{count}f64", arguments[0].type, arguments
                    )
                    builder.store(partial_sums, totals[level])
                    block = builder.block
                _disable_unrolling(builder.module, block.terminator, count)
                if count > 1:
                    total = _Lanes(builder, builder.load(totals[level]))
                    builder.store(total.fold(DOT_LANE_COUNTS[level + 1]).value, totals[level + 1])
            start = stop
        return builder.extract_element(builder.load(totals[-1]), cgutils.int32_t(0))

    def resolve_types(typing_context: Any, *operands: Any) -> Any:
        return types.float64(types.StarArgTuple.from_types(operands)), generate_code

    return intrinsic(resolve_types)


def _get_vector_type(lane_count: int) -> Any:
    return ir.VectorType(ir.DoubleType(), lane_count)


def _disable_unrolling(module: Any, back_edge: Any, lane_count: int) -> None:
    """Keep a loop of at most three iterations rolled, which shortens the code and its setup."""
    if lane_count != DOT_LANE_COUNTS[0]:
        option = module.add_metadata(["llvm.loop.unroll.disable"])
        loop = ir.MDValue(module, [], name=str(len(module.metadata)))
        loop.operands = loop, option  # a loop's metadata starts with a reference to itself
        back_edge.set_metadata("llvm.loop", loop)


def _load_lanes(
    context: Any, builder: Any, operand_type: Any, operand: Any, start: Any, lane_count: int
) -> _Lanes:
    """Load ``operand[start : start + lane_count]`` as float64, or repeat a scalar operand."""
    vector_type = _get_vector_type(lane_count)

    def get_pointer(lane: int) -> Any:
        array = context.make_array(operand_type)(context, builder, operand)
        index = builder.add(start, start.type(lane))
        return cgutils.get_item_pointer(context, builder, operand_type, array, [index])

    is_array = isinstance(operand_type, types.Array)
    if is_array and operand_type.dtype == types.float64 and operand_type.is_contig:
        pointer = builder.bitcast(get_pointer(0), vector_type.as_pointer())
        return _Lanes(builder, builder.load(pointer, align=8))
    vector = ir.Constant(vector_type, None)
    for lane in range(lane_count):
        value_type = operand_type.dtype if is_array else operand_type
        value = (
            context.unpack_value(builder, value_type, get_pointer(lane)) if is_array else operand
        )
        value = context.cast(builder, value, value_type, types.float64)
        vector = builder.insert_element(vector, value, cgutils.int32_t(lane))
    return _Lanes(builder, vector)
