"""Look up the padded history that ends at any row of the period statistics."""

import numpy as np
import torch
from torch import Tensor, nn

from dgea.recurrent.contrastive_network import ContrastiveForecaster, Forecasts, Histories
from dgea.statistics import SufficientStatistics

INFERENCE_BATCH_SIZE = 512


class HistoryTable(nn.Module):
    """The scaled `statistics` as buffers, which follow their parent module to its device.

    Args:
        statistics: The scaled statistics.
        max_history: The maximum number of rows in a history.
    """

    def __init__(self, statistics: SufficientStatistics, max_history: int) -> None:
        super().__init__()
        row_indices = np.arange(len(statistics.count))
        lengths = np.minimum(row_indices - statistics.repeat_for_rows(statistics.first_rows) + 1, max_history)
        self.lengths = nn.Buffer(torch.tensor(lengths), persistent=False)
        self.means = nn.Buffer(torch.tensor(statistics.mean, dtype=torch.float32), persistent=False)
        self.counts = nn.Buffer(torch.tensor(statistics.count), persistent=False)
        self.gaps = nn.Buffer(torch.tensor(statistics.gaps), persistent=False)
        variances = statistics.scatter.mean(axis=1) / statistics.count
        self.variances = nn.Buffer(torch.tensor(variances, dtype=torch.float32), persistent=False)

    def forward(self, last_rows: Tensor) -> Histories:
        """Return the history that ends at each of `last_rows`. Padding repeats the last row."""
        lengths = self.lengths[last_rows]
        steps = torch.arange(int(lengths.max()) if len(lengths) else 1, device=lengths.device)
        rows = last_rows[:, None] + (steps + 1 - lengths[:, None]).clamp(max=0)
        return Histories(self.means[rows], self.counts[rows], self.gaps[rows], self.variances[rows], lengths)

    @torch.no_grad()
    def forecast(self, network: ContrastiveForecaster, last_rows: np.ndarray) -> Forecasts:
        """Run `network` on the history that ends at each of `last_rows`, in batches."""
        batches = torch.tensor(last_rows, device=self.means.device).split(INFERENCE_BATCH_SIZE)
        return Forecasts(*map(torch.cat, zip(*(network(self(rows)) for rows in batches))))
