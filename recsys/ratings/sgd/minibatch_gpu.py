"""Mini-batch SGD in Triton: one kernel sums a batch's gradients, and another applies them.

The gradients are summed as fixed-point integers, so that the order of the atomic additions cannot change the result.
"""

from itertools import pairwise

import numpy as np
import torch
import triton
import triton.language as tl

from recsys.ratings.sgd.batches import Batches

TILE_SIZE = 1024  # floats per program
FIXED_POINT_SCALE = tl.constexpr(2.0**23)
MAX_GRADIENT = tl.constexpr(255.0)  # the mean of larger ones could overflow int32, and they only occur in divergence


class EpochRunner:
    """Launches the kernels of an epoch, which a CUDA graph replays from the second epoch on.

    Args:
        batches: The ratings, on the device.
        parameters: The users' rows followed by the items', updated in place.
        user_count: The number of users' rows.
        penalties: Of shape (2, width), for a user's and an item's row.
        factors: The number of latent factors.
    """

    def __init__(
        self, batches: Batches, parameters: torch.Tensor, user_count: int, penalties: torch.Tensor, factors: int
    ) -> None:
        self.batches = batches
        self.parameters = parameters
        self.user_count = user_count
        self.penalties = penalties
        column_count = triton.next_power_of_2(parameters.shape[1])
        self.rows_per_program = max(1, TILE_SIZE // column_count)
        self.launch_options = {
            "STRIDE": parameters.shape[1],
            "WIDTH": 2 + factors,
            "COLUMNS": column_count,
            "ROWS": self.rows_per_program,
            "enable_fp_fusion": True,
        }
        batch_sizes = np.diff(batches.rating_offsets)
        self.gradients = torch.zeros_like(parameters, dtype=torch.int32)
        self.losses = parameters.new_zeros(len(batch_sizes), self._count_programs(int(batch_sizes.max())))
        self.rate = parameters.new_zeros(1)
        self.graph: torch.cuda.CUDAGraph | None = None

    def run_epochs(self, rates: np.ndarray) -> torch.Tensor:
        """Run one epoch per learning rate, and return the last epoch's sum of squared errors."""
        for rate in rates.tolist():
            self.rate.fill_(rate)
            if self.graph:
                self.graph.replay()
                continue
            self._launch_epoch()
            if self.parameters.is_cuda:
                self.graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self.graph, capture_error_mode="thread_local"):
                    self._launch_epoch()
        return self.losses.sum()

    def _count_programs(self, row_count: int) -> int:
        return triton.cdiv(row_count, self.rows_per_program)

    def _launch_epoch(self) -> None:
        batches = self.batches
        tables = (self.parameters, self.gradients)
        ratings = (batches.rating_rows, batches.rating_weights, batches.targets, len(batches.targets))
        changes = (batches.changed_rows, batches.changed_counts, self.penalties, self.rate, self.user_count)
        bounds = zip(pairwise(batches.rating_offsets.tolist()), pairwise(batches.changed_offsets.tolist()))
        for losses, ((start, stop), (changed_start, changed_stop)) in zip(self.losses, bounds):
            sum_gradients_kernel[(self._count_programs(stop - start),)](
                *tables, *ratings, losses, start, stop, **self.launch_options
            )
            apply_gradients_kernel[(self._count_programs(changed_stop - changed_start),)](
                *tables, *changes, changed_start, changed_stop, **self.launch_options
            )


@triton.jit(do_not_specialize=["rating_count", "start", "stop"], do_not_specialize_on_alignment=["losses"])
def sum_gradients_kernel(
    parameters: tl.tensor,
    gradients: tl.tensor,
    rating_rows: tl.tensor,
    rating_weights: tl.tensor,
    targets: tl.tensor,
    rating_count: int,
    losses: tl.tensor,
    start: int,
    stop: int,
    STRIDE: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Add the weighted gradients of `ROWS` ratings to their rows, and store their loss, infinite on overflow."""
    rating = start + tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, COLUMNS)[None, :]
    is_rating = rating < stop
    is_active = is_rating & (column < WIDTH)
    user = tl.load(rating_rows + rating, is_rating, 0).to(tl.int64) * STRIDE + column
    item = tl.load(rating_rows + rating_count + rating, is_rating, 0).to(tl.int64) * STRIDE + column
    user_weight = FIXED_POINT_SCALE * tl.load(rating_weights + rating, is_rating, 0.0)
    item_weight = FIXED_POINT_SCALE * tl.load(rating_weights + rating_count + rating, is_rating, 0.0)
    x = tl.load(parameters + user, is_active, 0.0)
    y = tl.load(parameters + item, is_active, 0.0)
    error = tl.load(targets + rating, is_rating, 0.0) - tl.sum(x * y, 1, keep_dims=True)
    tl.atomic_add(gradients + user, (user_weight * error * y).to(tl.int32), is_active, sem="relaxed")
    tl.atomic_add(gradients + item, (item_weight * error * x).to(tl.int32), is_active, sem="relaxed")
    is_in_range = tl.abs(error) * tl.maximum(tl.abs(x), tl.abs(y)) < MAX_GRADIENT
    loss = tl.where(is_in_range, tl.where(column == 0, error * error, 0.0), float("inf"))
    tl.store(losses + tl.program_id(0), tl.sum(loss))


@triton.jit(do_not_specialize=["user_count", "start", "stop"])
def apply_gradients_kernel(
    parameters: tl.tensor,
    gradients: tl.tensor,
    changed_rows: tl.tensor,
    changed_counts: tl.tensor,
    penalties: tl.tensor,
    rate: tl.tensor,
    user_count: int,
    start: int,
    stop: int,
    STRIDE: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Update `ROWS` parameter rows from their mean gradients, and reset those to zero."""
    index = start + tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, COLUMNS)[None, :]
    row = tl.load(changed_rows + index, index < stop, 0)
    side = (row >= user_count).to(tl.int32)
    is_active = (index < stop) & (column < WIDTH)
    address = row.to(tl.int64) * STRIDE + column
    value = tl.load(parameters + address, is_active, 0.0)
    gradient = tl.load(gradients + address, is_active, 0).to(tl.float32) / FIXED_POINT_SCALE
    penalty = tl.load(penalties + side * STRIDE + column, is_active, 0.0)
    exponent = tl.load(rate) * tl.load(changed_counts + index, index < stop, 0.0)
    # 1 − exp(−exponent) loses its precision near zero, where two terms of its series are exact enough.
    step = tl.where(exponent < 0.01, exponent * (1 - exponent / 2), 1 - tl.exp(-exponent))
    updated = tl.where(column == 1 - side, value, value + step * (gradient - penalty * value))
    tl.store(parameters + address, updated, is_active)
    tl.debug_barrier()  # another thread may still be reading the gradient
    tl.store(gradients + address, 0, is_active)
