"""Algorithm 7.1 on the CPU.

A user's row is (bias, 1, factors) and an item's is (1, bias, factors), so that their dot product is the prediction.
Both are padded with zeros to a multiple of the SIMD width.
"""

from collections.abc import Iterable
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import LANE_COUNT, get_pointer, pad_to_lanes, prefetch
from authorlab.utils.threads import map_in_threads

USER_FLOATS_IN_CACHE = 1 << 12  # floats
ITEM_FLOATS_PER_GROUP = 1 << 12
ITEM_ROWS_IN_CACHE = 1 << 13  # rows of one vector
FLOATS_IN_REGISTERS = 80  # floats of a user's row; AVX2 has room for 128 in all
INDEX = ir.IntType(32)
PREFETCH_DISTANCE = 8  # ratings between fetching an item's row and using it


def order_ratings(
    user_indices: np.ndarray, item_indices: np.ndarray, width: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffle the ratings within blocks of users whose rows stay in the cache.

    Where rows are wider than one vector, a block visits its items in random groups, whose rows stay there too.

    Args:
        user_indices: The user of each rating, in ascending order.
        item_indices: The item of each rating.
        width: The padded length of a parameter row.
        rng: The generator of the order.

    Returns:
        The order, and the offsets of its single round.
    """
    order = np.arange(len(user_indices), dtype=np.int32)
    block_starts = np.arange(0, user_indices[-1] + 1, max(16, USER_FLOATS_IN_CACHE // width), dtype=user_indices.dtype)
    blocks = np.split(order, np.searchsorted(user_indices, block_starts[1:]))
    for block in blocks:
        block[:] = block[rng.permutation(len(block))]
    if width > LANE_COUNT:
        # NumPy sorts 16-bit keys in linear time. Groups that wrap around merge, which only costs locality.
        item_groups = (rng.permutation(item_indices.max() + 1) * width // ITEM_FLOATS_PER_GROUP).astype(np.uint16)
        for block in blocks:
            block[:] = block[np.argsort(item_groups[item_indices[block]], kind="stable")]
    return order, np.array([0, len(user_indices)])


def run_epochs(
    user_indices: np.ndarray,
    item_indices: np.ndarray,
    targets: np.ndarray,
    round_offsets: np.ndarray,
    first_rounds: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    penalties: np.ndarray,
    rates: np.ndarray,
    losses: np.ndarray,
    factors: int,
) -> None:
    """Run one epoch per learning rate for each model, with one thread per model.

    Args:
        user_indices: The row of `users` of each rating.
        item_indices: The row of `items` of each rating.
        targets: The centred ratings.
        round_offsets: The bounds of the rounds among the ratings.
        first_rounds: The bounds of the models among the rounds.
        users: The user parameters, updated in place.
        items: The item parameters, updated in place.
        penalties: Of shape (models, 2, width), for a user's and an item's row.
        rates: The learning rate of each epoch.
        losses: Receives each model's sum of squared errors in the last epoch.
        factors: The number of latent factors.
    """
    quads = (0,) * ((2 + factors + 3) // 4)

    def train(model: int) -> None:
        entries = slice(round_offsets[first_rounds[model]], round_offsets[first_rounds[model + 1]])
        for rate in rates:
            decay_factors = 1 - rate * penalties[model]
            losses[model] = _run_epoch(
                user_indices[entries], item_indices[entries], targets[entries], users, items, decay_factors, rate, quads
            )

    map_in_threads(train, range(len(losses)))


@njit(nogil=True, fastmath={"contract"})
def _run_epoch(
    user_indices: np.ndarray,
    item_indices: np.ndarray,
    targets: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    decay_factors: np.ndarray,
    rate: float,
    quads: tuple[int, ...],
) -> float:
    """Update the rows once per rating, and return the sum of squared errors.

    `quads` has one element per four floats of a row. Its length is part of its type, so each gets unrolled code.
    """
    width = (4 * len(quads) + LANE_COUNT - 1) // LANE_COUNT * LANE_COUNT
    loss = np.float32(0)
    for rating in range(len(user_indices)):
        if width > LANE_COUNT or len(items) > ITEM_ROWS_IN_CACHE:
            upcoming_row = get_pointer(
                items, item_indices[min(rating + PREFETCH_DISTANCE, len(item_indices) - 1)] * width
            )
            for offset in range(0, width, 2 * LANE_COUNT):  # the hardware fetches the line beside each
                prefetch(upcoming_row, offset)
        user_row = get_pointer(users, user_indices[rating] * width)
        item_row = get_pointer(items, item_indices[rating] * width)
        error = _update_rows(user_row, item_row, get_pointer(decay_factors, 0), targets[rating], rate, quads)
        user_row[1] = item_row[0] = 1
        loss += error * error
    return float(loss)


@intrinsic
def _update_rows(_: Any, user_row: Any, item_row: Any, decay_factors: Any, target: Any, rate: Any, quads: Any) -> Any:
    """Compute e = target − x·y, set x ← decay·x + rate·e·y and likewise y, and return e.

    Loads and stores limit this step, so it skips the padding and keeps the user's row in registers.
    """
    full_count, remainder = divmod(4 * len(quads), LANE_COUNT)
    sizes = [LANE_COUNT] * full_count + [size for size in (8, 4) if remainder & size]
    blocks = list(zip(accumulate([0, *sizes]), sizes))
    width = pad_to_lanes(4 * len(quads))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        user_pointer, item_pointer, decay_pointer, target_value, step_size, _ = arguments
        add = partial(builder.fadd, flags=["contract"])
        multiply = partial(builder.fmul, flags=["contract"])

        def get_address(row: Any, start: int, size: int) -> Any:
            return builder.bitcast(builder.gep(row, [INDEX(start)]), ir.VectorType(ir.FloatType(), size).as_pointer())

        def load_vector(row: Any, start: int, size: int) -> Any:
            return builder.load(get_address(row, start, size), align=4)

        def shuffle(vector: Any, lanes: Iterable[int]) -> Any:
            mask = list(lanes)
            return builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, len(mask))(mask))

        def fold_to_size(vector: Any, size: int) -> Any:
            while (half := vector.type.count // 2) >= size:
                vector = add(shuffle(vector, range(half)), shuffle(vector, range(half, 2 * half)))
            return vector

        def add_folded(left: Any, right: Any) -> Any:
            return add(fold_to_size(left, right.type.count), fold_to_size(right, left.type.count))

        user_blocks = [load_vector(user_pointer, *block) for block in blocks]
        products = [multiply(x, load_vector(item_pointer, *block)) for x, block in zip(user_blocks, blocks)]
        chains = [
            reduce(add_folded, products[first::2]) for first in range(min(2, len(products)))
        ]  # two halve the latency
        error = builder.fsub(
            target_value, builder.extract_element(fold_to_size(reduce(add_folded, chains), 1), INDEX(0))
        )
        step = builder.insert_element(ir.VectorType(ir.FloatType(), 1)(None), multiply(error, step_size), INDEX(0))
        factor_decays = [load_vector(decay_pointer, side + 2, 1) for side in (0, width)]
        for x, (start, size) in zip(user_blocks, blocks):
            if start >= FLOATS_IN_REGISTERS:
                x = load_vector(user_pointer, start, size)
            y = load_vector(item_pointer, start, size)
            for row, current, partner, side in ((user_pointer, x, y, 0), (item_pointer, y, x, 1)):
                # Only the first block has a bias, with its own penalty.
                decay = (
                    shuffle(factor_decays[side], [0] * size)
                    if start
                    else load_vector(decay_pointer, side * width, size)
                )
                builder.store(
                    add(multiply(current, decay), multiply(partner, shuffle(step, [0] * size))),
                    get_address(row, start, size),
                    align=4,
                )
        return error

    return types.float32(user_row, item_row, decay_factors, types.float32, types.float32, quads), emit
