"""The loop of `dgea.kalman.cpu` in Triton, with one program per author and block of dimensions."""

import torch
import triton
import triton.language as tl

BLOCK_WIDTH = 128


def run_em(
    offsets: torch.Tensor,
    gaps: torch.Tensor,
    counts: torch.Tensor,
    observations: torch.Tensor,
    scatter: torch.Tensor,
    prior_variances: torch.Tensor,
    parameters: torch.Tensor,
    means: torch.Tensor,
    variances: torch.Tensor,
    deviances: torch.Tensor,
    floor: float,
    prior_count: float,
    iteration_count: int,
) -> None:
    """Launch `em_kernel`, with the arguments of `dgea.kalman.cpu.run_em` as tensors."""
    author_count, width = scatter.shape
    column_deviances = torch.empty_like(scatter)
    inputs = (offsets, gaps, counts, observations, scatter, prior_variances)
    outputs = (parameters, means, variances, column_deviances)
    grid = (author_count, triton.cdiv(width, BLOCK_WIDTH))
    em_kernel[grid](*inputs, *outputs, floor, prior_count, iteration_count, width, BLOCK_WIDTH, enable_fp_fusion=True)
    torch.sum(column_deviances, dim=1, dtype=deviances.dtype, out=deviances)


@triton.jit(do_not_specialize=["iteration_count"])
def em_kernel(
    offsets: tl.tensor,
    gaps: tl.tensor,
    counts: tl.tensor,
    observations: tl.tensor,
    scatter: tl.tensor,
    prior_variances: tl.tensor,
    parameters: tl.tensor,
    means: tl.tensor,
    variances: tl.tensor,
    deviances: tl.tensor,
    floor: tl.float32,
    prior_count: tl.float32,
    iteration_count: tl.int32,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Filter, smooth and update one author's block of dimensions, and write its deviance per dimension."""
    author = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask = columns < WIDTH
    first = tl.load(offsets + author)
    last = tl.load(offsets + author + 1) - 1
    author_parameters = parameters + author * 4 * WIDTH + columns
    initial_mean = tl.load(author_parameters, mask, 0.0)
    initial_variance = tl.load(author_parameters + WIDTH, mask, 1.0)
    process_variance = tl.load(author_parameters + 2 * WIDTH, mask, 1.0)
    observation_variance = tl.load(author_parameters + 3 * WIDTH, mask, 1.0)
    author_scatter = tl.load(scatter + author * WIDTH + columns, mask, 0.0)
    prior_step_squares = prior_count * tl.load(prior_variances + columns, mask, 1.0)
    prior_residual_squares = prior_count * tl.load(prior_variances + WIDTH + columns, mask, 1.0)
    deviance = author_scatter
    for iteration in range(iteration_count + 1):
        mean, variance = initial_mean, initial_variance
        document_count = 0.0
        deviance = author_scatter / observation_variance
        for row in range(first, last + 1):
            count = tl.load(counts + row)
            innovation = tl.load(observations + row * WIDTH + columns, mask, 0.0) - mean
            predicted_variance = variance + tl.load(gaps + row) * process_variance
            noise = observation_variance / count
            gain = predicted_variance / (predicted_variance + noise)
            if iteration == iteration_count:
                deviance += (
                    count * tl.log(6.283185307179586 * observation_variance)
                    + tl.log(1 + predicted_variance / noise)
                    + innovation * innovation / (predicted_variance + noise)
                )
            mean = mean + gain * innovation
            variance = gain * noise
            document_count += count
            tl.store(means + row * WIDTH + columns, mean, mask)
            tl.store(variances + row * WIDTH + columns, variance, mask)
        tl.debug_barrier()
        residual = tl.load(observations + last * WIDTH + columns, mask, 0.0) - mean
        step_squares = tl.zeros_like(mean)
        residual_squares = author_scatter + tl.load(counts + last) * (residual * residual + variance)
        for distance in range(last - first):
            smoothed_row = last - 1 - distance
            gap = tl.load(gaps + smoothed_row + 1)
            filtered_mean = tl.load(means + smoothed_row * WIDTH + columns, mask, 0.0)
            filtered_variance = tl.load(variances + smoothed_row * WIDTH + columns, mask, 1.0)
            complement = gap * process_variance / (filtered_variance + gap * process_variance)
            difference = mean - filtered_mean
            conditional_variance = complement * filtered_variance
            step_squares += (
                complement * complement * (difference * difference + variance) + conditional_variance
            ) / gap
            mean = filtered_mean + (1 - complement) * difference
            variance = conditional_variance + (1 - complement) * (1 - complement) * variance
            residual = tl.load(observations + smoothed_row * WIDTH + columns, mask, 0.0) - mean
            residual_squares += tl.load(counts + smoothed_row) * (residual * residual + variance)
            if iteration == iteration_count:
                tl.store(means + smoothed_row * WIDTH + columns, mean, mask)
                tl.store(variances + smoothed_row * WIDTH + columns, variance, mask)
        tl.debug_barrier()
        if iteration < iteration_count:
            if prior_count == 0:
                initial_mean = mean
                initial_variance = tl.maximum(variance, floor)
            step_count = tl.maximum((last - first).to(tl.float32) + prior_count, 1.0)
            process_variance = tl.maximum((step_squares + prior_step_squares) / step_count, floor)
            observation_variance = tl.maximum(
                (residual_squares + prior_residual_squares) / (document_count + prior_count), floor
            )
    tl.store(author_parameters, initial_mean, mask)
    tl.store(author_parameters + WIDTH, initial_variance, mask)
    tl.store(author_parameters + 2 * WIDTH, process_variance, mask)
    tl.store(author_parameters + 3 * WIDTH, observation_variance, mask)
    tl.store(deviances + author * WIDTH + columns, deviance, mask)
