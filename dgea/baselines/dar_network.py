"""DAR's networks and their training."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil
from typing import Any, override

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import dropout

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.training import Network
from dgea.baselines.config import DARConfig
from dgea.baselines.cross_entropy import (
    compute_inclusion_probabilities,
    compute_linear_cross_entropy,
    sample_vocabulary,
)
from dgea.statistics import get_periods


class AuthorDynamics(nn.Module):
    """h₀ = MLP₀(h), and hₜ = hₜ₋₁ + MLP₁([hₜ₋₁; h]) / periods.

    Without the division, the steps of a long corpus sum to inputs that saturate the LSTM.
    """

    def __init__(self, config: DARConfig, author_count: int, period_count: int) -> None:
        super().__init__()
        self.period_count = period_count
        self.static = nn.Embedding(author_count, config.static_width)
        self.initial = _build_mlp(config.static_width, config.dynamic_width, config)
        self.transition = _build_mlp(config.static_width + config.dynamic_width, config.dynamic_width, config)
        nn.init.normal_(self.static.weight, std=config.static_init_std)

    def forward(self, authors: Tensor, periods: Tensor) -> tuple[Tensor, Tensor]:
        """Return the static and the dynamic vector for each pair of an author index and a zero-based period."""
        static = self.static(authors)
        states = [self.initial(static)]
        for _ in range(int(periods.max())):
            states.append(states[-1] + self.transition(torch.cat([states[-1], static], dim=1)) / self.period_count)
        return static, torch.stack(states)[periods, torch.arange(len(authors), device=authors.device)]


class LanguageModel(nn.Module):
    """A two-layer LSTM whose output weights are tied to its word embedding."""

    def __init__(self, config: DARConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.config = config
        self.condition = nn.Linear(config.static_width + config.dynamic_width, config.width)
        self.embedding = nn.Embedding(vocabulary_size, config.width)
        self.bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.lstm = nn.LSTM(config.width, config.width, num_layers=2, dropout=config.layer_dropout)
        # With smaller initial weights, the penalties drive the author vectors to zero before the LSTM uses them.
        nn.init.normal_(self.embedding.weight, std=config.embedding_init_norm / config.width**0.5)
        nn.init.normal_(self.condition.weight, std=config.condition_init_std)
        for name in ("bias_hh_l0", "bias_hh_l1"):  # open forget gates carry the author through the text
            nn.init.constant_(self.lstm.get_parameter(name)[config.width : 2 * config.width], config.forget_gate_bias)

    def forward(
        self, author_vectors: Tensor, tokens: Tensor, positions: Tensor, words: Tensor, logit_offsets: Tensor
    ) -> Tensor:
        """Return the summed cross-entropy of `tokens`, (steps, texts), at the flat `positions` that are not padding.

        The softmax is over `words`, which with `logit_offsets` are the result of `sample_vocabulary`.
        """
        inputs = self._apply_variational_dropout(self.embedding(tokens[:-1]), self.config.input_dropout)
        recurrent_weights = {
            name: dropout(self.lstm.get_parameter(name), self.config.weight_dropout, self.training)
            for name in ("weight_hh_l0", "weight_hh_l1")
        }
        inputs = torch.cat([self.condition(author_vectors)[None], inputs])
        states = functional_call(self.lstm, recurrent_weights, inputs)[0]
        states = self._apply_variational_dropout(states, self.config.output_dropout).flatten(0, 1)[positions]
        targets = torch.searchsorted(words, tokens.flatten()[positions])
        return compute_linear_cross_entropy(states, self.embedding(words), self.bias[words] + logit_offsets, targets)

    def _apply_variational_dropout(self, values: Tensor, rate: float) -> Tensor:
        """Apply one dropout mask to all steps."""
        return values * dropout(values.new_ones(values.shape[1:]), rate, self.training)


class DARModule(Network):
    """Trains both networks, with one example per pair of a text and an author."""

    def __init__(self, config: DARConfig, data: Corpus, context: Context) -> None:
        super().__init__()
        self.config = config
        self.context = context
        tokens = data.features
        end_token = len(tokens.words)
        self.token_ids = np.append(tokens.ids, end_token)
        self.token_offsets = tokens.starts[data.link_rows]
        self.lengths = np.diff(tokens.starts)[data.link_rows]
        self.authors = data.link_authors.astype(np.int64)
        periods = get_periods(data)[data.link_rows]
        self.periods = (periods - periods.min()).astype(np.int64)
        self.dynamics = AuthorDynamics(config, len(data.authors), int(self.periods.max()) + 1)
        self.language_model = LanguageModel(config, end_token + 1)
        # The output bias starts at the unigram distribution, which the first epochs then need not learn.
        counts = np.append(np.bincount(tokens.ids, minlength=end_token), len(tokens)) + 1
        self.language_model.bias.data.copy_(torch.tensor(np.log(counts / counts.mean())))
        self.inclusion_probabilities = compute_inclusion_probabilities(
            counts, config.negative_count, config.noise_exponent
        )

    @override
    def batches(self, epoch: int) -> Iterator[tuple[Tensor, ...]]:
        rng = self.context.rng(epoch)
        step_counts = np.minimum(self.lengths + 1, self.config.max_tokens)
        order = np.argsort(step_counts + rng.uniform(-1, 1, len(step_counts)))  # bucketing by length limits padding
        for start in rng.permutation(np.arange(0, len(order), self.config.batch_size)):
            rows = order[start : start + self.config.batch_size]
            steps = np.arange(step_counts[rows].max())[:, None]
            tokens = self.token_ids[np.where(steps < self.lengths[rows], self.token_offsets[rows] + steps, -1)]
            positions = np.flatnonzero(steps < step_counts[rows])
            words, logit_offsets = sample_vocabulary(tokens.ravel()[positions], self.inclusion_probabilities, rng)
            arrays = (self.authors[rows], self.periods[rows], tokens, positions, words)
            yield *(torch.tensor(array, dtype=torch.int64) for array in arrays), torch.from_numpy(logit_offsets)

    @override
    def training_step(self, batch: tuple[Tensor, ...]) -> Tensor:
        authors, periods, *text_tensors = batch
        static, dynamic = self.dynamics(authors, periods)
        loss = self.language_model(torch.cat([static, dynamic], dim=1), *text_tensors)
        return (loss + self.config.author_penalty * static.square().sum()) / self.config.batch_size

    @override
    def configure_optimizers(self) -> Any:
        static = self.dynamics.static.weight
        shared = [parameter for parameter in self.parameters() if parameter is not static]
        groups: list[dict[str, Any]] = [
            {"params": shared, "weight_decay": self.config.weight_decay},
            {"params": [static]},
        ]
        optimizer = torch.optim.Adam(groups, self.config.learning_rate, fused=self.can_fuse)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, self._compute_rate_factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    @torch.no_grad()
    def compute_author_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each author's static vector, and their dynamic vector in their last training period."""
        last_periods = np.zeros(self.dynamics.static.num_embeddings, np.int64)
        np.maximum.at(last_periods, self.authors, self.periods)
        static, dynamic = self.dynamics(torch.arange(len(last_periods)), torch.from_numpy(last_periods))
        return static.numpy(), dynamic.numpy()

    def _compute_rate_factor(self, step: int) -> float:
        batch_count = ceil(len(self.authors) / self.config.batch_size / self.trainer.world_size)  # per process
        step_count = (self.trainer.max_epochs or 1) * ceil(batch_count / self.trainer.accumulate_grad_batches)
        return min(1, max(step_count - step, 0) / max(self.config.annealing * step_count, 1))


def _build_mlp(input_size: int, output_size: int, config: DARConfig) -> nn.Sequential:
    layers: list[nn.Module] = []
    for sizes in pairwise([input_size, *[config.mlp_width] * (config.mlp_layers - 1), output_size]):
        layers += [nn.Linear(*sizes), nn.ReLU()]
    return nn.Sequential(*layers[:-1])
