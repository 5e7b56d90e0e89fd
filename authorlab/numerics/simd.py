"""SIMD vectors of sixteen float32 lanes for Numba kernels.

They are generic LLVM vectors, so each becomes one AVX-512 register, two of AVX2 or four of NEON. They support `+`, `-`,
`*` and `/` with each other or with a scalar. `memory` is a contiguous array or the result of `get_pointer`, and is
addressed by flat position without a bounds check. A wide vector has 64 lanes, which hides the latency of long sums.
"""

import operator
from collections.abc import Callable
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANE_COUNT = 16
WIDE_LANE_COUNT = 4 * LANE_COUNT
CACHE_LINE = 64
_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes{count}")

    @property
    def vector(self) -> ir.VectorType:
        return ir.VectorType(ir.FloatType(), self.count)


_lanes = _Lanes(LANE_COUNT)
register_model(_Lanes)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, numba_type.vector))


def pad_to_lanes(count: int) -> int:
    """Round `count` up to a multiple of `LANE_COUNT`."""
    return -(-count // LANE_COUNT) * LANE_COUNT


def allocate_aligned(shape: int | tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Return an array of zeros whose data starts on a cache line."""
    size = (prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def to_wide_blocks(rows: np.ndarray, fill_value: float = 0) -> np.ndarray:
    """Reshape `rows` to (blocks, columns, `WIDE_LANE_COUNT`), padded with `fill_value`, so a column is one load."""
    padded = np.pad(rows, ((0, -len(rows) % WIDE_LANE_COUNT), (0, 0)), constant_values=fill_value)
    blocks = allocate_aligned((len(padded) // WIDE_LANE_COUNT, rows.shape[1], WIDE_LANE_COUNT))
    blocks[:] = padded.reshape(len(blocks), WIDE_LANE_COUNT, rows.shape[1]).transpose(0, 2, 1)
    return blocks


def _get_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit the address of the element `arguments[1]` of the array or pointer `arguments[0]`."""
    numba_type, memory = signature.args[0], arguments[0]
    start = (
        memory
        if isinstance(numba_type, types.CPointer)
        else context.make_array(numba_type)(context, builder, memory).data
    )
    return builder.gep(start, [arguments[1]], inbounds=True)


def _shuffle(builder: Any, first: Any, second: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(indices)), indices))


def _broadcast_value(builder: Any, value: Any, numba_type: _Lanes = _lanes) -> Any:
    if value.type == numba_type.vector:
        return value
    single = builder.insert_element(numba_type.vector(ir.Undefined), value, _INDEX(0))
    return _shuffle(builder, single, single, [0] * numba_type.count)


def _load(numba_type: _Lanes, memory: Any, *others: Any) -> Any:
    """Return the signature and code generator of an intrinsic that loads a `numba_type` from float32 `memory`."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(
            builder.bitcast(_get_address(context, builder, *call), numba_type.vector.as_pointer()), align=4
        )

    return (numba_type(memory, types.intp, *others), emit) if memory.dtype == types.float32 else None


def _define_constructors(numba_type: _Lanes) -> tuple[Any, Any]:
    """Return the intrinsics that load a vector of `numba_type` from memory, and that broadcast a scalar to one."""

    @intrinsic
    def load(_: Any, memory: Any, position: Any) -> Any:
        return _load(numba_type, memory)

    @intrinsic
    def broadcast_scalar(_: Any, scalar: Any) -> Any:
        return numba_type(types.float32), lambda context, builder, _, arguments: _broadcast_value(
            builder, arguments[0], numba_type
        )

    return load, broadcast_scalar


load, broadcast = _define_constructors(_lanes)
load_wide, broadcast_wide = _define_constructors(_Lanes(WIDE_LANE_COUNT))


@intrinsic
def load_block(_: Any, memory: Any, position: Any, vectors: Any) -> Any:
    """Load as many consecutive vectors as the tuple `vectors` has elements, which is known at compile time."""
    return _load(_Lanes(LANE_COUNT * len(vectors)), memory, vectors)


@intrinsic
def load_counts(_: Any, memory: Any, position: Any) -> Any:
    """Load `LANE_COUNT` non-negative integers of at most 32 bits, and convert them to floats."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        vector = ir.VectorType(ir.IntType(memory.dtype.bitwidth), LANE_COUNT)
        counts = builder.load(builder.bitcast(_get_address(context, builder, *call), vector.as_pointer()), align=1)
        return builder.sitofp(builder.zext(counts, ir.VectorType(_INDEX, LANE_COUNT)), _lanes.vector)

    return (_lanes(memory, types.intp), emit) if isinstance(memory.dtype, types.Integer) else None


@intrinsic
def load_doubles(_: Any, memory: Any, position: Any) -> Any:
    """Load `LANE_COUNT` float64 values, and round them to float32."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), LANE_COUNT)
        values = builder.load(builder.bitcast(_get_address(context, builder, *call), vector.as_pointer()), align=8)
        return builder.fptrunc(values, _lanes.vector)

    return (_lanes(memory, types.intp), emit) if memory.dtype == types.float64 else None


@intrinsic
def gather(_: Any, memory: Any, indices: Any) -> Any:
    """Load the values of `memory` at the `LANE_COUNT` unsigned positions to which the pointer `indices` points."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _lanes.vector(ir.Undefined)
        for lane in map(_INDEX, range(LANE_COUNT)):
            position = builder.zext(builder.load(builder.gep(arguments[1], [lane])), ir.IntType(64))
            address = _get_address(context, builder, signature, [arguments[0], position])
            values = builder.insert_element(values, builder.load(address), lane)
        return values

    return (_lanes(memory, indices), emit) if memory.dtype == types.float32 else None


@intrinsic
def get_pointer(_: Any, memory: Any, position: Any) -> Any:
    """Return a pointer to `position`. It skips negative-index handling, and does not keep the array alive."""
    return types.CPointer(memory.dtype)(memory, types.intp), _get_address


@intrinsic
def store(_: Any, memory: Any, position: Any, values: Any) -> Any:
    """Write the lanes to memory, from `position` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = builder.bitcast(_get_address(context, builder, signature, arguments), values.vector.as_pointer())
        builder.store(arguments[2], target, align=4)

    return (types.void(memory, types.intp, values), emit) if memory.dtype == types.float32 else None


@intrinsic
def prefetch(_: Any, memory: Any, position: Any) -> Any:
    """Start loading the cache line at `position`, which may be out of bounds."""

    def emit(context: Any, builder: Any, *call: Any) -> None:
        line = builder.bitcast(_get_address(context, builder, *call), cgutils.voidptr_t)
        numba_type = ir.FunctionType(ir.VoidType(), [line.type, _INDEX, _INDEX, _INDEX])
        to_read = _INDEX(0)
        keep_close = _INDEX(3)
        is_data = _INDEX(1)
        function = cgutils.get_or_insert_function(builder.module, numba_type, "llvm.prefetch.p0")
        builder.call(function, [line, to_read, keep_close, is_data])

    return types.void(memory, types.intp), emit


@intrinsic
def select(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Return one of two integers by a conditional move. LLVM would otherwise branch on an unpredictable `condition`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        selected = builder.select(*arguments)
        selected.set_metadata("unpredictable", builder.module.add_metadata([]))
        return selected

    return types.int64(types.boolean, types.int64, types.int64), emit


@intrinsic
def take_maximum(_: Any, left: Any, right: Any) -> Any:
    """Return the lane-wise maximum."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return left(left, right), emit


@intrinsic
def sum_lanes(_: Any, values: Any) -> Any:
    """Return the sum of the lanes, added in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        while (half := sums.type.count // 2) > 0:
            halves = (_shuffle(builder, sums, sums, list(range(start, start + half))) for start in (0, half))
            sums = builder.fadd(*halves)
        return builder.extract_element(sums, _INDEX(0))

    return types.float32(_lanes), emit


@intrinsic
def sample_lane(_: Any, weights: Any, uniform: Any) -> Any:
    """Draw a lane index in proportion to `weights`, by inverse transform of `uniform` in (0, 1).

    The lanes are summed as a 4 × 4 table, column by column, which needs few shuffles on any instruction set.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def extract_row(vector: Any, index: int) -> Any:
            return _shuffle(builder, vector, vector, list(range(4 * index, 4 * index + 4)))

        def shift_lanes(sums: Any, distance: int) -> Any:
            return _shuffle(
                builder, sums, sums.type([0.0] * 4), [lane - distance if lane >= distance else 4 for lane in range(4)]
            )

        column_sums = list(accumulate((extract_row(arguments[0], index) for index in range(4)), builder.fadd))
        totals = builder.fadd(column_sums[3], shift_lanes(column_sums[3], 1))
        totals = builder.fadd(totals, shift_lanes(totals, 2))
        target = builder.fmul(
            extract_row(_broadcast_value(builder, arguments[1]), 0), _shuffle(builder, totals, totals, [3] * 4)
        )
        remainder = builder.fsub(target, shift_lanes(totals, 1))
        below = [builder.fcmp_ordered("<", sums, remainder) for sums in column_sums]
        upper, lower = (_shuffle(builder, below[first], below[first + 1], list(range(8))) for first in (0, 2))
        mask = builder.bitcast(_shuffle(builder, upper, lower, list(range(LANE_COUNT))), ir.IntType(LANE_COUNT))
        count_below = builder.ctpop(builder.zext(mask, ir.IntType(64)))
        rows = builder.shl(builder.and_(count_below, count_below.type(3)), count_below.type(2))
        return builder.add(rows, builder.lshr(count_below, count_below.type(2)))

    return types.int64(_lanes, types.float32), emit


def _define_operator(instruction: str, *operators: Callable[..., Any]) -> None:
    """Overload the Python `operators` for vectors, and for a vector and a scalar, with the LLVM `instruction`."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        numba_type = left if isinstance(left, _Lanes) else right

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = (_broadcast_value(builder, operand, numba_type) for operand in arguments)
            return getattr(builder, instruction)(*operands, flags=["contract"])

        return numba_type(
            *(numba_type if isinstance(operand, _Lanes) else types.float32 for operand in (left, right))
        ), emit

    def select_overload(left, right):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's
        return (lambda left, right: apply(left, right)) if _Lanes in (type(left), type(right)) else None

    for function in operators:
        overload(function, jit_options={"forceinline": True})(select_overload)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv, operator.itruediv)
