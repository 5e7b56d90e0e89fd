"""Train R-DGEA to identify the author of each text, among authors who are active in the same period."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, override

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from authorlab.core.training import Network
from authorlab.tasks.ranking import compute_true_ranks
from dgea.recurrent.histories import HistoryTable
from dgea.recurrent.module import RDGEAModule
from dgea.statistics import SufficientStatistics


@dataclass(frozen=True)
class HeldOutTexts:
    """The validation texts: their scaled `vectors`, and `authorship`, (texts, training authors)."""

    vectors: np.ndarray
    authorship: csr_array


class ContrastiveTraining(Network, RDGEAModule):
    """An `RDGEAModule` that draws its batches from a corpus's statistics, and validates by the coverage error.

    A batch holds authors who are active in one period, or in adjacent ones, so they are each other's negatives. Memory
    therefore depends on `batch_size`, and not on the number of authors.

    Args:
        statistics: The scaled training statistics.
        vectors: The scaled vectors that they summarise.
        held_out: The texts whose coverage error is `val_loss`, or None to train without validation.
        batch_size: The number of authors per batch.
        seed: The seed of the batches.
        **parameters: The other arguments of `RDGEAModule`.
    """

    def __init__(
        self,
        statistics: SufficientStatistics,
        vectors: np.ndarray,
        held_out: HeldOutTexts | None,
        batch_size: int,
        seed: int,
        **parameters: Any,
    ) -> None:
        super().__init__(vectors.shape[1], **parameters)
        self.statistics = statistics
        self.histories = HistoryTable(statistics, self.config.max_history)
        self.vectors = torch.nn.Buffer(torch.tensor(vectors, dtype=torch.float32), persistent=False)
        self.held_out = held_out
        self.batch_size = batch_size
        self.seed = seed

    @override
    def batches(self, epoch: int) -> Iterator[tuple[Tensor, ...]]:
        statistics = self.statistics
        rng = np.random.default_rng([self.seed, epoch])
        row_authors = statistics.repeat_for_rows(np.arange(len(statistics.authors)))
        target_rows = rng.permutation(np.flatnonzero(statistics.gaps))
        target_rows = target_rows[np.argsort(statistics.period[target_rows], kind="stable")]
        batches = np.array_split(target_rows, -(-len(target_rows) // self.batch_size))
        for batch_index in rng.permutation(len(batches)):
            rows = batches[batch_index]
            labels, texts = statistics.membership[rows].nonzero()
            sample = rng.permutation(len(texts))[: self.config.max_batch_texts]
            arrays = (rows - 1, row_authors[rows], texts[sample], labels[sample])
            yield tuple(torch.tensor(array, dtype=torch.long) for array in arrays)

    @override
    def training_step(self, batch: Any) -> Tensor:
        last_rows, authors, texts, labels = batch
        means, counts, gaps, variances, lengths = self.histories(last_rows)
        counts = counts * (torch.arange(counts.shape[1], device=counts.device) < lengths[:, None])
        return self.compute_loss((means, self.vectors[texts], counts, gaps, variances, authors, labels))

    @override
    def validates(self) -> bool:
        return self.held_out is not None

    @override
    def held_out_loss(self) -> float | None:
        if self.held_out is None:
            return None
        forecasts = self.histories.forecast(self.network, self.statistics.last_rows)
        vectors = torch.tensor(self.held_out.vectors, device=self.device, dtype=forecasts.mean.dtype)
        logits = self.network.compute_logits(vectors, forecasts).float().cpu().numpy()
        worst_ranks = compute_true_ranks(logits, self.held_out.authorship)[1]
        return float(100 * worst_ranks.mean() / logits.shape[1])

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        weight_decay = self.config.weight_decay
        return torch.optim.AdamW(self.parameters(), self.learning_rate, weight_decay=weight_decay, fused=self.can_fuse)
