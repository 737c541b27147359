"""Short vectors of float64 that compiled code keeps in SIMD registers.

LLVM's loop vectorizer cannot keep the partial sums of an inner loop in registers, and does not
interleave a long chain of dependent operations. `Lanes` makes both explicit.

In interpreted code, `Lanes` is an array of `LANE_COUNT` entries, and the functions below are NumPy
expressions. In compiled code, `jit` substitutes the LLVM operations of `jit.lanes`, which round in
the same way. `Lanes` supports ``+``, ``-`` and ``*`` with `Lanes` or a scalar.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from polydist._utils.arrays import Vector

LANE_COUNT = 16

type Lanes = Vector

_fma = np.frompyfunc(math.fma, 3, 1)


def create_aligned_array(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Return an uninitialized array that starts at a cache line, so no load spans two lines."""
    size = math.prod(shape)
    buffer = np.empty(size + 8)
    start = -buffer.ctypes.data // 8 % 8
    return buffer[start : start + size].reshape(shape)


def fill_lanes(value: float) -> Lanes:
    """Return `value` in every lane."""
    return np.full(LANE_COUNT, value, np.float64)


def load_lanes(array: Vector, start: int) -> Lanes:
    """Return the `LANE_COUNT` entries of the contiguous `array` from `start`, which must exist."""
    return array[start : start + LANE_COUNT].reshape(LANE_COUNT).copy()


def store_lanes(array: Vector, start: int, lanes: Lanes) -> None:
    """Write `lanes` to the entries that `load_lanes` reads."""
    array[start : start + LANE_COUNT] = lanes


def load_padded_lanes(array: Vector, start: int, padding: float) -> Lanes:
    """Like `load_lanes`, with `padding` in the lanes beyond the end of `array`."""
    lanes = fill_lanes(padding)
    lanes[: len(array) - start] = array[start : start + LANE_COUNT]
    return lanes


def store_truncated_lanes(array: Vector, start: int, lanes: Lanes) -> None:
    """Like `store_lanes`, without the lanes beyond the end of `array`."""
    array[start : start + LANE_COUNT] = lanes[: len(array) - start]


def multiply_add(x: Lanes | float, y: Lanes | float, z: Lanes | float) -> Lanes:
    """Return x·y + z with one rounding. At least one operand is `Lanes`."""
    return np.asarray(_fma(x, y, z), np.float64)


def select_if_less(
    left: Lanes | float, right: Lanes | float, if_less: Lanes | float, otherwise: Lanes | float
) -> Lanes:
    """Return `if_less` in the lanes in which ``left < right``, and `otherwise` in the others."""
    return np.where(np.less(left, right), if_less, otherwise).astype(np.float64)


def shift_into_exponent(lanes: Lanes) -> Lanes:
    """Shift the bits of each lane left by 52, so that its lowest bits become the exponent field."""
    return (lanes.view(np.int64) << 52).view(np.float64)


LANE_OPERATIONS: frozenset[Callable[..., object]] = frozenset(
    {
        fill_lanes,
        load_lanes,
        store_lanes,
        load_padded_lanes,
        store_truncated_lanes,
        multiply_add,
        select_if_less,
        shift_into_exponent,
    }
)
"""The functions that `jit.lanes` implements."""
