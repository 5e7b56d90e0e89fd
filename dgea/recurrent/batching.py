"""Run R-DGEA's network over padded batches of authors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from dgea.recurrent.network import Forecaster
from dgea.statistics import SufficientStatistics

INFERENCE_BATCH_SIZE = 128


@dataclass(frozen=True)
class AuthorBatch:
    """Several authors' sequences of statistics rows.

    Attributes:
        authors: The author indices, (batch,).
        padded_rows: The row indices, (steps, batch). A short sequence repeats its last row.
        positions: The indices into the flattened `padded_rows` that are not padding.
    """

    authors: np.ndarray
    padded_rows: np.ndarray
    positions: np.ndarray


def iter_author_batches(
    statistics: SufficientStatistics, lengths: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
) -> Iterator[AuthorBatch]:
    """Yield each author's first `lengths` rows, bucketed by length to limit padding, and shuffled if `rng` is given."""
    authors = np.flatnonzero(lengths)
    jitter = 0 if rng is None else rng.uniform(-1, 1, len(authors))
    authors = authors[np.argsort(lengths[authors] + jitter, kind="stable")]
    starts = np.arange(0, len(authors), batch_size)
    for start in starts if rng is None else rng.permutation(starts):
        batch = authors[start : start + batch_size]
        steps = np.arange(lengths[batch].max())[:, None]
        padded_rows = statistics.offsets[batch] + np.minimum(steps, lengths[batch] - 1)
        yield AuthorBatch(batch, padded_rows, np.flatnonzero(steps < lengths[batch]))


@torch.no_grad()
def forecast_rows(
    network: Forecaster, statistics: SufficientStatistics, training_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Forecast the period after each row.

    Args:
        network: The network.
        statistics: The authors' scaled statistics.
        training_indices: Each author's index in training, or −1.

    Returns:
        The means and the variances, each (rows, dimensions).
    """
    device = next(network.parameters()).device
    means, variances = np.empty((2, *statistics.mean.shape), np.float32)
    for batch in iter_author_batches(statistics, statistics.lengths, INFERENCE_BATCH_SIZE):
        counts = statistics.count[batch.padded_rows]
        sample_variances = statistics.scatter[batch.padded_rows] / counts[..., None]
        inputs = (
            statistics.mean[batch.padded_rows],
            sample_variances,
            counts,
            training_indices[batch.authors],
            batch.positions,
        )
        outputs = network(*(torch.tensor(array, device=device) for array in inputs))
        rows = batch.padded_rows.ravel()[batch.positions]
        means[rows], variances[rows] = (output.float().cpu().numpy() for output in outputs)
    return means, variances
