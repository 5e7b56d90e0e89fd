"""Aut2Vec's network and its training."""

from collections.abc import Iterator
from math import ceil
from typing import override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, softplus

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus, build_authorship_matrix
from authorlab.core.training import Network
from authorlab.splits.inner import sample_validation_links
from dgea.baselines.config import Aut2VecConfig


class ContentInfoModule(Network):
    """Classifies pairs of a text and an author as true or randomly drawn.

    Texts are initialised with their encoder vectors, and authors with the mean of their training texts.
    """

    def __init__(self, config: Aut2VecConfig, data: Corpus, context: Context) -> None:
        super().__init__()
        self.config = config
        self.context = context
        self.authorship = data.authorship
        links = np.stack([data.link_rows, data.link_authors])
        is_validation = sample_validation_links(data)
        self.train_links, self.validation_links = links[:, ~is_validation], links[:, is_validation]
        author_texts = build_authorship_matrix(self.train_links[1], self.train_links[0], (len(data.authors), len(data)))
        author_means = author_texts @ data.features / author_texts.sum(axis=1)[:, None]
        self.text_embedding, self.author_embedding = (
            nn.Embedding.from_pretrained(torch.tensor(vectors, dtype=torch.float32), freeze=False)
            for vectors in (data.features, author_means)
        )
        self.shared_layer = nn.Sequential(nn.Linear(data.features.shape[1], config.width), nn.Tanh())
        self.product_layer = nn.Linear(config.width, config.width)
        self.distance_layer = nn.Linear(config.width, config.width, bias=False)
        self.output_layer = nn.Linear(config.width, 1)
        nn.init.constant_(self.output_layer.bias, -np.log(config.negatives))

    @override
    def batches(self, epoch: int) -> Iterator[tuple[Tensor, ...]]:
        return self._iter_batches(self.train_links, self.context.rng(epoch))

    @override
    def training_step(self, batch: tuple[Tensor, ...]) -> Tensor:
        texts, distinct_authors, candidates, labels = batch
        text_states = self.shared_layer(self.text_embedding(texts))[:, None]
        author_states = embedding(candidates, self.shared_layer(self.author_embedding(distinct_authors)))
        hidden = self.product_layer(author_states * text_states) + self.distance_layer(
            (author_states - text_states).abs()
        )
        logits = self.output_layer(torch.tanh(hidden))[..., 0]
        return (softplus(-labels * logits) * labels.abs()).mean()

    @override
    def validates(self) -> bool:
        return bool(self.validation_links.size)

    @override
    def held_out_loss(self) -> float:
        batches = self._iter_batches(self.validation_links, self.context.rng())
        return torch.stack([self.training_step(batch) for batch in batches]).mean().item()

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.config.learning_rate, fused=self.can_fuse)

    def _iter_batches(self, links: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[Tensor, ...]]:
        """Yield texts, the distinct authors, each text's candidates among those, and labels: 1, −1, or 0 to ignore."""
        link_count = links.shape[1]
        for indices in np.array_split(rng.permutation(link_count), ceil(link_count / self.config.batch_size)):
            texts, positives = links[:, indices]
            negatives = rng.integers(self.author_embedding.num_embeddings, size=(len(indices), self.config.negatives))
            is_coauthor = self.authorship[np.repeat(texts, negatives.shape[1]), negatives.ravel()].reshape(
                negatives.shape
            )
            labels = np.column_stack([np.ones(len(indices)), is_coauthor - 1.0]).astype(np.float32)
            distinct_authors, candidates = np.unique(np.column_stack([positives, negatives]), return_inverse=True)
            arrays = (texts, distinct_authors, candidates.reshape(labels.shape), labels)
            yield tuple(torch.tensor(array, device=self.device) for array in arrays)
