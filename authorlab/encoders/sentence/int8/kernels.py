"""The operations between BERT's matrix products. Each kernel reads one product, and writes the next one's input.

A quantised input is `(integers, steps, centre, scale)`, with H((x − centre) × scale) ≈ integers × step, and one step
per token. The Hadamard matrix H mixes `HADAMARD_SIZE` columns, so that one outlier does not force a coarse step.
A quantised product is `(integers, steps, weight_steps, bias)`, and stands for integers × step × weight_step + bias.
"""

from typing import Any

import numpy as np

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import LANE_COUNT, broadcast, load, store, take_maximum

type Arrays = tuple[np.ndarray, ...]

HADAMARD_SIZE = 8
f32 = np.float32
KERNEL_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
# Abramowitz and Stegun 7.1.28: 1 − erf(x) = (1 + a₁x + … + a₆x⁶)⁻¹⁶ to within 3e-7.
A1, A2, A3, A4, A5, A6 = map(f32, (0.0705230784, 0.0422820123, 0.0092705272, 0.0001520143, 0.0002765672, 0.0000430638))


@njit(inline="always")
def _load_scaled(row: np.ndarray, centre: np.ndarray, scale: np.ndarray, offset: int) -> Any:
    return (load(row, offset) - load(centre, offset)) * load(scale, offset)


@njit(inline="always")
def _store_butterfly(row: np.ndarray, sum_offset: int, difference_offset: int, left: Any, right: Any) -> None:
    store(row, sum_offset, left + right)
    store(row, difference_offset, left - right)


@njit(**KERNEL_OPTIONS)
def _quantize_row(row: np.ndarray, token: int, target: Arrays) -> None:
    """Write `row`, which is overwritten, as row `token` of the quantised input `target`."""
    integers, steps, centre, scale = target
    # A fast Walsh-Hadamard transform over vectors: the first two stages, then the third.
    for offset in range(0, len(row), 4 * LANE_COUNT):
        first = _load_scaled(row, centre, scale, offset)
        second = _load_scaled(row, centre, scale, offset + LANE_COUNT)
        third = _load_scaled(row, centre, scale, offset + 2 * LANE_COUNT)
        fourth = _load_scaled(row, centre, scale, offset + 3 * LANE_COUNT)
        _store_butterfly(row, offset, offset + 2 * LANE_COUNT, first + second, third + fourth)
        _store_butterfly(row, offset + LANE_COUNT, offset + 3 * LANE_COUNT, first - second, third - fourth)
    for block in range(0, len(row), HADAMARD_SIZE * LANE_COUNT):
        for offset in range(block, block + 4 * LANE_COUNT, LANE_COUNT):
            partner = offset + 4 * LANE_COUNT
            _store_butterfly(row, offset, partner, load(row, offset), load(row, partner))
    bits = row.view(np.int32)
    max_bits = np.int32(1 << 23)  # the smallest normal float
    for column in range(len(bits)):  # without the sign bit, floats are ordered as their bit patterns are
        max_bits = max(max_bits, np.int32(bits[column] & np.int32(0x7FFFFFFF)))
    steps[token] = np.int32(max_bits).view(np.float32) / f32(127)
    output = integers[token]
    inverse_step = f32(1) / steps[token]
    for column in range(len(row)):
        output[column] = np.int8(np.int32(np.rint(row[column] * inverse_step)))


@njit(**KERNEL_OPTIONS)
def _decode_row(product: Arrays, token: int, row: np.ndarray) -> None:
    """Dequantise row `token` of `product` into `row`."""
    integers = product[0][token]
    step = product[1][token]
    weight_steps = product[2]
    bias = product[3]
    for column in range(len(row)):
        row[column] = f32(integers[column]) * step * weight_steps[column] + bias[column]


@njit(**KERNEL_OPTIONS)
def quantize(states: np.ndarray, target: Arrays) -> None:
    """Write `states`, of shape (tokens, width), into the quantised input `target`."""
    for token in range(len(states)):
        _quantize_row(states[token].copy(), token, target)


@njit(**KERNEL_OPTIONS)
def add_and_normalise(
    product: Arrays, states: np.ndarray, gain: np.ndarray, bias: np.ndarray, epsilon: float, target: Arrays
) -> None:
    """Set `states` to LayerNorm(`states` + `product`), with `gain`, `bias` and `epsilon`, and write it to `target`."""
    row = np.empty(states.shape[1], f32)
    for token in range(len(states)):
        _decode_row(product, token, row)
        state = states[token]
        total = f32(0)
        for column in range(len(row)):
            row[column] += state[column]
            total += row[column]
        mean = total / f32(len(row))
        squared_deviation = f32(0)
        for column in range(len(row)):
            squared_deviation += (row[column] - mean) * (row[column] - mean)
        inverse_deviation = f32(1) / np.sqrt(squared_deviation / f32(len(row)) + f32(epsilon))
        for column in range(len(row)):
            state[column] = row[column] = (row[column] - mean) * inverse_deviation * gain[column] + bias[column]
        _quantize_row(row, token, target)


@njit(**KERNEL_OPTIONS)
def apply_gelu(product: Arrays, target: Arrays) -> None:
    """Write x Φ(x), for each value x of `product`, to `target`."""
    row = np.empty(product[0].shape[1], f32)
    for token in range(len(product[0])):
        _decode_row(product, token, row)
        for column in range(len(row)):
            magnitude = abs(row[column])
            x = (magnitude if magnitude < f32(8) else f32(8)) * f32(0.5**0.5)
            power = f32(1) + x * (A1 + x * (A2 + x * (A3 + x * (A4 + x * (A5 + x * A6)))))
            for _ in range(4):
                power *= power
            row[column] = f32(0.5) * (row[column] + magnitude - magnitude / power)
        _quantize_row(row, token, target)


@njit(**KERNEL_OPTIONS)
def apply_attention(product: Arrays, offsets: np.ndarray, head_size: int, target: Arrays) -> None:
    """Write softmax(QKᵀ)V, within each text and head, to `target`.

    Each SIMD lane holds one query, so that the softmax needs no reduction across lanes.

    Args:
        product: Q, K and V side by side, with Q already scaled.
        offsets: The offsets of the texts among the tokens.
        head_size: The columns per attention head.
        target: The quantised input to fill.
    """
    width = product[0].shape[1] // 3
    max_length = np.diff(offsets).max()
    rows = np.empty((max_length, 3 * width), f32)
    outputs = np.empty((LANE_COUNT, width), f32)
    queries = np.zeros((width, LANE_COUNT), f32)
    weights = np.empty((max_length + 3, LANE_COUNT), f32)
    inverse_sums = np.empty(LANE_COUNT, f32)
    for text in range(len(offsets) - 1):
        length = offsets[text + 1] - offsets[text]
        for token in range(length):
            _decode_row(product, offsets[text] + token, rows[token])
        for first_query in range(0, length, LANE_COUNT):
            query_count = min(LANE_COUNT, length - first_query)
            for query in range(query_count):  # unsigned indices skip Numba's test for negative ones
                for column in range(width):
                    queries[np.uint64(column), np.uint64(query)] = rows[
                        np.uint64(first_query + query), np.uint64(column)
                    ]
            for head_start in range(0, width, head_size):
                _compute_logits(queries, rows, length, head_start, head_size, weights)
                _apply_exponential(weights, length, inverse_sums)
                for query in range(query_count):
                    for column in range(head_start, head_start + head_size, 2 * LANE_COUNT):
                        lower = upper = broadcast(0)
                        for key in range(length):
                            weight = weights[np.uint64(key), np.uint64(query)]
                            value_offset = (3 * key + 2) * width + column
                            lower += load(rows, value_offset) * weight
                            upper += load(rows, value_offset + LANE_COUNT) * weight
                        store(outputs, query * width + column, lower * inverse_sums[query])
                        store(outputs, query * width + column + LANE_COUNT, upper * inverse_sums[query])
            for query in range(query_count):
                _quantize_row(outputs[query], offsets[text] + first_query + query, target)


@njit(inline="always")
def _compute_logits(
    queries: np.ndarray, rows: np.ndarray, length: int, head_start: int, head_size: int, logits: np.ndarray
) -> None:
    """Write QKᵀ of one head into `logits`. Interleaving four keys hides the latency of each multiply-add."""
    width = len(queries)
    for key in range(0, length, 4):
        sum_0 = sum_1 = sum_2 = sum_3 = broadcast(0)
        key_1 = np.uint64(min(key + 1, length - 1))
        key_2 = np.uint64(min(key + 2, length - 1))
        key_3 = np.uint64(min(key + 3, length - 1))
        for column in range(head_start, head_start + head_size):
            query = load(queries, column * LANE_COUNT)
            key_column = np.uint64(width + column)
            sum_0 += query * rows[np.uint64(key), key_column]
            sum_1 += query * rows[key_1, key_column]
            sum_2 += query * rows[key_2, key_column]
            sum_3 += query * rows[key_3, key_column]
        store(logits, key * LANE_COUNT, sum_0)
        store(logits, (key + 1) * LANE_COUNT, sum_1)
        store(logits, (key + 2) * LANE_COUNT, sum_2)
        store(logits, (key + 3) * LANE_COUNT, sum_3)


@njit(inline="always")
def _apply_exponential(logits: np.ndarray, length: int, inverse_sums: np.ndarray) -> None:
    """Replace `logits` with exp(x − max x), as (1 + y + y²/2 + y³/6)⁶⁴ for y = x/64, and write 1 / their sums."""
    maximum = load(logits, 0)
    total = broadcast(0)
    for key in range(length):
        maximum = take_maximum(maximum, load(logits, key * LANE_COUNT))
    for key in range(length):
        y = take_maximum(load(logits, key * LANE_COUNT) - maximum, broadcast(-30)) * f32(1 / 64)
        power = ((y * f32(1 / 6) + f32(0.5)) * y + f32(1)) * y + f32(1)
        for _ in range(6):
            power = power * power
        store(logits, key * LANE_COUNT, power)
        total += power
    store(inverse_sums, 0, broadcast(1) / total)
