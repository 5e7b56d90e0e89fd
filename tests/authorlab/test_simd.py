import numpy as np
from numba import njit

from authorlab.numerics.simd import (
    LANE_COUNT,
    allocate_aligned,
    broadcast,
    get_pointer,
    load,
    prefetch,
    sample_lane,
    store,
    sum_lanes,
)


@njit
def apply_operations(values, out):
    prefetch(values, 1 << 30)
    first = load(values, 0)
    second = load(get_pointer(values, LANE_COUNT), 0)
    mixed = (first * second - 2) / (broadcast(3) + second)
    mixed += 0.5 * first
    store(out, 0, mixed)
    return sum_lanes(first), [sample_lane(first, (step + 0.5) / 10_000) for step in range(10_000)]


def test_lanes_agree_with_numpy():
    values = np.random.default_rng(0).random((2, LANE_COUNT), np.float32)
    out = allocate_aligned(LANE_COUNT)
    first, second = values
    first[[0, 7, 15]] = 0
    summed, lanes = apply_operations(values, out)
    np.testing.assert_allclose(summed, first.sum(), rtol=1e-6)
    np.testing.assert_allclose(out, (first * second - 2) / (3 + second) + first / 2, atol=1e-6)
    np.testing.assert_allclose(np.bincount(lanes, minlength=LANE_COUNT), 10_000 * first / first.sum(), atol=1)
    assert out.ctypes.data % 64 == 0
