"""The validation criterion of R-DGEA's likelihood loss. It is picklable, because DDP sends it to its processes."""

from dataclasses import dataclass

import numpy as np
import torch

from dgea.recurrent.batching import forecast_rows
from dgea.recurrent.network import Forecaster, compute_gaussian_loss
from dgea.statistics import SufficientStatistics


@dataclass(frozen=True)
class LikelihoodValidation:
    """The negative log-likelihood of held-out documents, per document and dimension.

    Attributes:
        history: The scaled training statistics.
        held_out: The scaled held-out statistics of the same authors.
    """

    history: SufficientStatistics
    held_out: SufficientStatistics

    def __call__(self, network: Forecaster) -> float:
        """Return the loss under each author's last forecast."""
        held_out = self.held_out
        rows = held_out.repeat_for_rows(self.history.last_rows[self.history.authors.get_indexer(held_out.authors)])
        mean, variance = forecast_rows(network, self.history, np.arange(len(self.history.authors)))
        arrays = (mean[rows], variance[rows], held_out.count, held_out.mean, held_out.scatter)
        loss = compute_gaussian_loss(*map(torch.from_numpy, arrays)).item()
        return loss / float(2 * held_out.count.sum() * mean.shape[1])
