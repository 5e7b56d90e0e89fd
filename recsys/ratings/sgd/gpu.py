"""Algorithm 7.1 in Triton, with one program per model and the memory layout of `cpu`.

Ratings are processed in rounds in which no user or item repeats, so a parallel round equals sequential updates.
"""

import numpy as np
import torch
import triton
import triton.language as tl

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import pad_to_lanes

TILE_SIZE = 4096  # floats of each side that a round holds in registers
WARP_COUNT = 16


def get_round_size(width: int) -> int:
    """Return the number of ratings that a program processes at once, for rows of `width` floats."""
    return max(1, TILE_SIZE // triton.next_power_of_2(width))


def order_ratings(
    user_indices: np.ndarray, item_indices: np.ndarray, width: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a random order of the ratings and the offsets of its rounds, for the arguments of `cpu.order_ratings`."""
    return _partition_into_rounds(
        user_indices, item_indices, rng.permutation(len(user_indices)).astype(np.int32), get_round_size(width)
    )


@njit(nogil=True)
def _partition_into_rounds(
    user_indices: np.ndarray, item_indices: np.ndarray, order: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Reorder `order` in place. A rating that conflicts with the current round is deferred to the next."""
    user_round = np.zeros(user_indices.max() + 1, np.int32)
    item_round = np.zeros(item_indices.max() + 1, np.int32)
    offsets, scheduled_count = [0], 0
    while scheduled_count < len(order):
        # A bounded lookahead keeps the work linear when one item has most of the ratings.
        for index in range(scheduled_count, min(scheduled_count + 8 * size, len(order))):
            rating = order[index]
            if user_round[user_indices[rating]] < len(offsets) and item_round[item_indices[rating]] < len(offsets):
                user_round[user_indices[rating]] = item_round[item_indices[rating]] = len(offsets)
                order[index], order[scheduled_count] = order[scheduled_count], rating
                scheduled_count += 1
                if scheduled_count - offsets[-1] == size:
                    break
        offsets.append(scheduled_count)
    return order, np.array(offsets)


def run_epochs(
    user_indices: torch.Tensor,
    item_indices: torch.Tensor,
    targets: torch.Tensor,
    round_offsets: torch.Tensor,
    first_rounds: torch.Tensor,
    users: torch.Tensor,
    items: torch.Tensor,
    penalties: torch.Tensor,
    rates: torch.Tensor,
    losses: torch.Tensor,
    factors: int,
) -> None:
    """Launch the kernel, with the arguments of `cpu.run_epochs` as tensors."""
    width = pad_to_lanes(2 + factors)
    shape = {"WIDTH": width, "COLUMNS": triton.next_power_of_2(width), "ROUND": get_round_size(width)}
    arrays = (user_indices, item_indices, targets, round_offsets, first_rounds, users, items, penalties, rates, losses)
    run_epochs_kernel[(len(losses),)](*arrays, len(rates), **shape, num_warps=WARP_COUNT, enable_fp_fusion=True)


@triton.jit
def run_epochs_kernel(
    user_indices: tl.tensor,
    item_indices: tl.tensor,
    targets: tl.tensor,
    round_offsets: tl.tensor,
    first_rounds: tl.tensor,
    users: tl.tensor,
    items: tl.tensor,
    penalties: tl.tensor,
    rates: tl.tensor,
    losses: tl.tensor,
    epochs: int,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    ROUND: tl.constexpr,
) -> None:
    """Run all epochs of one model, one round at a time."""
    model = tl.program_id(0)
    slot = tl.arange(0, ROUND)[:, None]
    column = tl.arange(0, COLUMNS)[None, :]
    is_column = column < WIDTH
    user_penalty = tl.load(penalties + 2 * model * WIDTH + column, is_column, 0.0)
    item_penalty = tl.load(penalties + (2 * model + 1) * WIDTH + column, is_column, 0.0)
    first_round = tl.load(first_rounds + model)
    stop_round = tl.load(first_rounds + model + 1)
    for epoch in range(epochs):
        rate = tl.load(rates + epoch)
        loss = tl.zeros((ROUND, 1), tl.float32)
        index = tl.load(round_offsets + first_round) + slot
        end = tl.load(round_offsets + first_round + 1)
        next_end = tl.load(round_offsets + tl.minimum(first_round + 2, stop_round))
        user = tl.load(user_indices + index, index < end, -1)
        item = tl.load(item_indices + index, index < end, 0)
        next_target = tl.load(targets + index, index < end, 0.0)
        for round_index in range(stop_round - first_round):
            is_active, target = (user >= 0) & is_column, next_target
            user_row = users + user.to(tl.int64) * WIDTH + column
            item_row = items + item.to(tl.int64) * WIDTH + column
            x = tl.load(user_row, is_active, 0.0)
            y = tl.load(item_row, is_active, 0.0)
            # The next round's ratings come from memory while this round's rows come from the cache.
            index, end = end + slot, next_end
            next_end = tl.load(round_offsets + tl.minimum(first_round + round_index + 3, stop_round))
            user = tl.load(user_indices + index, index < end, -1)
            item = tl.load(item_indices + index, index < end, 0)
            next_target = tl.load(targets + index, index < end, 0.0)
            error = target - tl.sum(x * y, 1, keep_dims=True)
            tl.store(user_row, tl.where(column == 1, x, x + rate * (error * y - user_penalty * x)), is_active)
            tl.store(item_row, tl.where(column == 0, y, y + rate * (error * x - item_penalty * y)), is_active)
            loss += error * error
            tl.debug_barrier()
        tl.store(losses + model, tl.sum(loss))
