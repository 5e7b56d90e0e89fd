"""The classifier of `task=drift`."""

from collections.abc import Iterator
from math import ceil
from typing import override

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from authorlab.core.context import Context
from authorlab.core.training import Network

PREDICTION_BATCH_SIZE = 4096


class AuthorClassifier(Network):
    """A two-layer MLP from a text's vector to its author, trained on each link of `authorship`."""

    def __init__(
        self,
        vectors: np.ndarray,
        authorship: csr_array,
        context: Context,
        width: int,
        batch_size: int,
        dropout: float,
        learning_rate: float,
    ) -> None:
        super().__init__()
        self.context = context
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.links = np.stack(authorship.nonzero()).astype(np.int64)
        self.mean = vectors.mean(axis=0)
        self.scale = float((vectors - self.mean).std()) or 1.0
        self.vectors = self._standardise(vectors)
        self.layers = nn.Sequential(
            nn.Linear(vectors.shape[1], width), nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, authorship.shape[1])
        )

    @override
    def batches(self, epoch: int) -> Iterator[tuple[Tensor, Tensor]]:
        order = self.context.rng(epoch).permutation(self.links.shape[1])
        for link_indices in np.array_split(order, ceil(len(order) / self.batch_size)):
            rows, authors = torch.from_numpy(self.links[:, link_indices])
            yield self.vectors[rows], authors

    @override
    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        vectors, authors = batch
        return nn.functional.cross_entropy(self.layers(vectors), authors)

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate, fused=self.can_fuse)

    @torch.no_grad()
    def predict(self, vectors: np.ndarray) -> np.ndarray:
        """Return the most probable author index for each row of `vectors`."""
        batches = self._standardise(vectors).split(PREDICTION_BATCH_SIZE)
        return np.concatenate([self.layers(batch).argmax(dim=1) for batch in batches])

    def _standardise(self, vectors: np.ndarray) -> Tensor:
        return torch.tensor((vectors - self.mean) / self.scale, dtype=torch.float32)
