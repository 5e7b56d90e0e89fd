"""Train R-DGEA under the likelihood loss of the paper."""

from collections.abc import Callable, Iterator
from typing import override

import torch
from torch import Tensor

from authorlab.core.context import Context
from authorlab.core.training import Network
from dgea.recurrent.batching import iter_author_batches
from dgea.recurrent.network import Forecaster, compute_gaussian_loss
from dgea.statistics import SufficientStatistics


class LikelihoodTraining(Network):
    """Maximises the likelihood of each period's documents, given the author's earlier periods.

    Args:
        network: The network to train.
        statistics: The scaled training statistics.
        batch_size: The number of authors per batch.
        learning_rate: Adam's learning rate.
        context: The source of random numbers.
        validation_fn: Returns a network's validation loss, or None to train without validation.
    """

    count: Tensor
    mean: Tensor
    scatter: Tensor

    def __init__(
        self,
        network: Forecaster,
        statistics: SufficientStatistics,
        batch_size: int,
        learning_rate: float,
        context: Context,
        validation_fn: Callable[[Forecaster], float] | None,
    ) -> None:
        super().__init__()
        self.network = network
        self.statistics = statistics
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.context = context
        self.validation_fn = validation_fn
        for name, values in {"count": statistics.count, "mean": statistics.mean, "scatter": statistics.scatter}.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)
        # All batches share one normaliser, or a document would have less weight in a batch of prolific authors.
        target_count = statistics.count.sum() - statistics.count[statistics.first_rows].sum()
        batch_fraction = min(1, batch_size / (statistics.lengths > 1).sum())
        self.loss_normalizer = float(2 * target_count * batch_fraction * statistics.mean.shape[1])

    @override
    def batches(self, epoch: int) -> Iterator[tuple[Tensor, ...]]:
        input_lengths = self.statistics.lengths - 1
        for batch in iter_author_batches(self.statistics, input_lengths, self.batch_size, self.context.rng(epoch)):
            yield tuple(map(torch.from_numpy, (batch.authors, batch.padded_rows, batch.positions)))

    @override
    def training_step(self, batch: tuple[Tensor, ...]) -> Tensor:
        authors, rows, positions = batch
        sample_variances = self.scatter[rows] / self.count[rows, None]
        mean, variance = self.network(self.mean[rows], sample_variances, self.count[rows], authors, positions)
        targets = rows.flatten()[positions] + 1
        loss = compute_gaussian_loss(mean, variance, self.count[targets], self.mean[targets], self.scatter[targets])
        return loss / self.loss_normalizer

    @override
    def validates(self) -> bool:
        return self.validation_fn is not None

    @override
    def held_out_loss(self) -> float | None:
        return self.validation_fn(self.network) if self.validation_fn else None

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate, fused=self.can_fuse)
