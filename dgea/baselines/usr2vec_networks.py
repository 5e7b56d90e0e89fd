"""Usr2Vec's two training stages. Each ranks observed pairs above pairs with a random word."""

from collections.abc import Iterator
from math import ceil
from typing import override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import relu, softplus

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.training import Network
from authorlab.encoders.tokenizer import Tokens
from authorlab.splits.inner import sample_validation_links
from dgea.baselines.config import Usr2VecConfig


class NegativeSamplingModule(Network):
    """Scores a pair of an input, which is a word or an author, and an output word by their dot product."""

    input_embedding: nn.Embedding
    output_embedding: nn.Embedding

    def __init__(self, config: Usr2VecConfig, tokens: Tokens, context: Context, learning_rate: float) -> None:
        super().__init__()
        self.config = config
        self.context = context
        self.learning_rate = learning_rate
        self.word_counts = np.bincount(tokens.ids, minlength=len(tokens.words))
        self.cumulative_noise = np.cumsum(self.word_counts**config.noise_exponent)

    def plan_batches(self, pair_count: int) -> tuple[int, int]:
        """Return the number and the size of the batches in an epoch of `pair_count` pairs."""
        batch_count = max(ceil(pair_count / self.config.batch_size), self.config.min_batch_count)
        return batch_count, self.config.group_size * ceil(pair_count / batch_count / self.config.group_size)

    def build_batch(self, inputs: np.ndarray, outputs: np.ndarray, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Return `inputs` and `outputs` as (groups, pairs), and each group's random words, (groups, negatives)."""
        group_size = self.config.group_size
        draws = rng.uniform(0, self.cumulative_noise[-1], (len(inputs) // group_size, self.config.negatives))
        negatives = np.searchsorted(self.cumulative_noise, draws)
        arrays = (inputs.reshape(-1, group_size), outputs.reshape(-1, group_size), negatives)
        return tuple(torch.tensor(array, dtype=torch.int64, device=self.device) for array in arrays)

    def score_batch(self, batch: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        """Return the scores of the positives, (groups, pairs, 1), and of the negatives, (groups, pairs, negatives)."""
        inputs, outputs, negatives = batch
        vectors = self.input_embedding(inputs)
        positive_scores = (vectors * self.output_embedding(outputs)).sum(dim=2, keepdim=True)
        return positive_scores, vectors @ self.output_embedding(negatives).mT

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        trainable = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return torch.optim.Adam(trainable, self.learning_rate, fused=self.can_fuse)


class SkipGramModule(NegativeSamplingModule):
    """The first stage: skip-gram with negative sampling."""

    def __init__(self, config: Usr2VecConfig, tokens: Tokens, context: Context) -> None:
        super().__init__(config, tokens, context, config.word_learning_rate)
        self.input_embedding = nn.Embedding(len(tokens.words), config.width)
        self.output_embedding = nn.Embedding(len(tokens.words), config.width)
        nn.init.normal_(self.input_embedding.weight, std=config.word_init_norm / config.width**0.5)
        nn.init.zeros_(self.output_embedding.weight)
        self.token_ids = tokens.ids
        self.text_indices = np.repeat(np.arange(len(tokens)), np.diff(tokens.starts))
        threshold_count = config.subsampling_threshold * len(tokens.ids)
        self.keep_probabilities = np.sqrt(threshold_count / self.word_counts.clip(1)).clip(max=1)

    @override
    def batches(self, epoch: int) -> Iterator[tuple[Tensor, ...]]:
        rng = self.context.rng(epoch)
        window = self.config.window
        mask = rng.random(len(self.token_ids)) < self.keep_probabilities[self.token_ids]
        if not (np.diff(self.text_indices[mask]) == 0).any():  # subsampling left no pair
            mask[:] = True
        token_ids, texts = self.token_ids[mask], self.text_indices[mask]
        positions = np.arange(len(token_ids))
        left_counts = positions - np.searchsorted(texts, texts)
        right_counts = np.searchsorted(texts, texts, "right") - 1 - positions
        positions = positions[left_counts + right_counts > 0]
        batch_count, batch_size = self.plan_batches(ceil(self.word_counts @ self.keep_probabilities * (window + 1)))
        for _ in range(batch_count):
            centers = rng.choice(positions, batch_size)
            radii = rng.integers(1, window + 1, batch_size)
            offsets = rng.integers(-np.minimum(left_counts[centers], radii), np.minimum(right_counts[centers], radii))
            offsets[offsets >= 0] += 1  # skips the centre itself
            yield self.build_batch(token_ids[centers], token_ids[centers + offsets], rng)

    @override
    def training_step(self, batch: tuple[Tensor, ...]) -> Tensor:
        positive_scores, negative_scores = self.score_batch(batch)
        return softplus(-positive_scores).mean() + softplus(negative_scores).sum(dim=2).mean()


class AuthorWordModule(NegativeSamplingModule):
    """The second stage: author vectors under a hinge loss, against frozen word vectors."""

    def __init__(self, config: Usr2VecConfig, data: Corpus, word_vectors: Tensor, context: Context) -> None:
        super().__init__(config, data.features, context, config.learning_rate)
        self.input_embedding = nn.Embedding.from_pretrained(torch.zeros(len(data.authors), config.width), freeze=False)
        self.output_embedding = nn.Embedding.from_pretrained(word_vectors)
        tokens = data.features[data.link_rows]
        lengths = np.diff(tokens.starts)
        pairs = np.stack([np.repeat(data.link_authors, lengths), tokens.ids])
        is_validation = np.repeat(sample_validation_links(data), lengths)
        if is_validation.all():
            is_validation[:] = False
        self.train_pairs, self.validation_pairs = pairs[:, ~is_validation], pairs[:, is_validation]

    @override
    def batches(self, epoch: int) -> Iterator[tuple[Tensor, ...]]:
        return self._iter_batches(self.train_pairs, self.context.rng(epoch))

    @override
    def training_step(self, batch: tuple[Tensor, ...]) -> Tensor:
        positive_scores, negative_scores = self.score_batch(batch)
        return relu(self.config.margin - positive_scores + negative_scores).mean()

    @override
    def validates(self) -> bool:
        return bool(self.validation_pairs.size)

    @override
    def held_out_loss(self) -> float:
        batches = self._iter_batches(self.validation_pairs, self.context.rng())
        return torch.stack([self.training_step(batch) for batch in batches]).mean().item()

    def _iter_batches(self, pairs: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[Tensor, ...]]:
        for indices in np.resize(rng.permutation(pairs.shape[1]), self.plan_batches(pairs.shape[1])):
            yield self.build_batch(pairs[0, indices], pairs[1, indices], rng)
