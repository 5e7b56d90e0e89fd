"""The `LightningModule` that trains SASRec."""

import math
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple, override

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from authorlab.core.training import Network
from authorlab.core.training.config import TrainingConfig
from recsys.sequential.config import NetworkConfig, OptimizationConfig
from recsys.sequential.network import MASKED_LOGIT, Transformer
from recsys.sequential.ordering import build_latest_windows, sort_entries
from recsys.sparse import count_column_entries, get_row_indices, replace_values

VALIDATION_BLOCK_SIZE = 128  # users whose scores for the full catalogue are held at once
MALLOC_THRESHOLD_BYTES = 31 << 20  # just under the largest threshold that glibc adopts
VALIDATION_STREAM, BATCH_STREAM = 1, 2  # the keys of the random streams


class Batch(NamedTuple):
    """Packed rows of transitions from an item to the next.

    Attributes:
        items: The input items, of shape (rows, length).
        segments: The index of each input's user within the batch, of the same shape.
        targets: The next items, of shape (rows × length,).
        target_ranks: Each target's position from the end of its user's history, counted from 1.
        negatives: The items of the softmax's denominator, of shape (negatives,).
        log_expected_counts: The logarithm of each negative's expected number of draws.
        negative_ranks: Each negative's position from the end of each history, or 0, of shape (users, negatives).
    """

    items: Tensor
    segments: Tensor
    targets: Tensor
    target_ranks: Tensor
    negatives: Tensor
    log_expected_counts: Tensor
    negative_ranks: Tensor


class SASRecModule(Network):
    """Minimises the cross-entropy of each next item among the items that its user has not yet interacted with.

    Args:
        positives: The interaction matrix, without negative entries.
        network: The parameters of the transformer.
        optimization: The parameters of training.
        context: The source of the random streams.
        initial_embeddings: Unit-variance vectors of shape (items, dimensions), which replace the random ones where
            they are not zero.

    Attributes:
        transformer: The network that the optimiser updates.
        average: The moving average of its weights, which is validated.
    """

    def __init__(
        self,
        positives: csr_array,
        network: NetworkConfig,
        optimization: OptimizationConfig,
        context: TrainingConfig,
        initial_embeddings: np.ndarray | None = None,
    ) -> None:
        super().__init__()
        self.optimization = optimization
        self.context = context
        self.max_length = network.max_length
        self.positives, self.validation_users, self.validation_items = _hold_out_last_items(
            positives, optimization.validation_users, context.rng(VALIDATION_STREAM)
        )
        counts = count_column_entries(self.positives).astype(float) + 1
        self.sampling_probabilities = counts**optimization.sampling_exponent
        self.sampling_probabilities /= self.sampling_probabilities.sum()

        transition_count = int((np.diff(self.positives.indptr) - 1).clip(0).sum())
        self.row_count = math.ceil(transition_count / self.max_length)
        rows_per_batch = math.ceil(optimization.batch_size / self.max_length)
        self.rows_per_batch = max(1, min(rows_per_batch, self.row_count // optimization.min_steps))
        self.averaging_steps = optimization.averaging_epochs * self.row_count / self.rows_per_batch

        self.transformer = Transformer(positives.shape[1], network)
        with torch.no_grad():
            self.transformer.item_biases.copy_(torch.from_numpy(np.log(counts / counts.mean())))
            if initial_embeddings is not None:
                has_vector = initial_embeddings.any(axis=0) & initial_embeddings.any(axis=1, keepdims=True)
                vectors = torch.from_numpy(initial_embeddings * network.initial_std).float()
                embeddings = self.transformer.item_embeddings
                embeddings.copy_(torch.where(torch.from_numpy(has_vector), vectors, embeddings))
        self.average = deepcopy(self.transformer).requires_grad_(False)

    @override
    def on_train_start(self) -> None:
        # Freeing one large block raises glibc's thresholds for returning memory to the system. Otherwise each step
        # maps its activations anew, and page faults take a third of the time.
        np.empty(MALLOC_THRESHOLD_BYTES, np.uint8)

    @override
    def batches(self, epoch: int) -> Iterator[Batch]:
        rng = self.context.rng(BATCH_STREAM, epoch)
        users = self.positives[rng.permutation(self.positives.shape[0])]
        order = sort_entries(users, rng)
        items = users.indices[order].astype(np.int64)
        entry_users = get_row_indices(users)
        ranks = (users.indptr[1:][entry_users] - np.arange(users.nnz)).astype(np.float32)
        rank_matrix = csr_array((ranks, items, users.indptr), users.shape)
        # `resize` fills the last row with the first transitions.
        rows = np.resize(np.flatnonzero(ranks > 1), (self.row_count, self.max_length))
        rows = rows[rng.permutation(self.row_count)]
        for start in range(0, self.row_count, self.rows_per_batch):
            entries = rows[start : start + self.rows_per_batch]
            batch_users, segments = np.unique(entry_users[entries], return_inverse=True)
            negatives, log_expected_counts = self._sample_negatives(rng)
            target_entries = entries.ravel() + 1
            arrays = (items[entries], segments, items[target_entries], ranks[target_entries])
            negative_ranks = rank_matrix[batch_users][:, negatives].toarray()
            yield Batch(*map(torch.from_numpy, (*arrays, negatives, log_expected_counts, negative_ranks)))

    def _sample_negatives(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return a systematic sample of items, or all of a small catalogue, and their log expected counts."""
        probabilities = self.sampling_probabilities
        count = self.optimization.negatives
        if count is None or count >= len(probabilities):
            return np.arange(len(probabilities)), np.zeros(len(probabilities), np.float32)
        negatives = np.searchsorted(probabilities.cumsum()[:-1], (np.arange(count) + rng.random()) / count)
        return negatives, np.log(count * probabilities[negatives]).astype(np.float32)

    @override
    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        network = self.transformer
        states = network(batch.items, batch.segments).flatten(0, 1)
        items = torch.cat([batch.targets, batch.negatives])
        sizes = [len(batch.targets), len(batch.negatives)]
        target_vectors, negative_vectors = functional.embedding(items, network.item_embeddings).split(sizes)
        target_biases, negative_biases = network.item_biases.index_select(0, items).split(sizes)
        target_logits = (states * target_vectors).sum(1) + target_biases
        logits = torch.addmm(negative_biases - batch.log_expected_counts, states, negative_vectors.T)
        with torch.no_grad():
            # This masks the target and all earlier items. It adds a constant, so the gradient needs no record of it.
            negative_ranks = batch.negative_ranks.index_select(0, batch.segments.flatten())
            is_seen = negative_ranks.sub_(batch.target_ranks[:, None] - 1).clamp_(0, 1)  # faster than a comparison
            logits.add_(is_seen, alpha=MASKED_LOGIT)
        return functional.softplus(_LogSumExp.apply(logits) - target_logits).mean()

    @override
    def on_train_batch_end(self, *args: Any) -> None:
        # The first steps are averaged over a shorter time, so that the initial weights do not linger.
        weight = 1 / max(1, min(self.averaging_steps, self.global_step / 8))
        with torch.no_grad():
            for average, current in zip(self.average.parameters(), self.transformer.parameters()):
                average.lerp_(current, weight)

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        parameters = dict(self.transformer.named_parameters())
        decayed = [name for name, value in parameters.items() if value.ndim > 1 and not name.endswith("biases")]
        groups: list[dict[str, Any]] = [
            {"params": [parameters.pop(name) for name in decayed], "weight_decay": self.optimization.weight_decay},
            {"params": list(parameters.values()), "weight_decay": 0.0},
        ]
        return torch.optim.AdamW(groups, self.optimization.learning_rate, fused=self.can_fuse)

    @override
    def validates(self) -> bool:
        return len(self.validation_users) > 0

    @override
    def held_out_loss(self) -> float:
        """Return one minus the nDCG of the held-out items, over the full ranking."""
        network = self.average
        gains = []
        for start in range(0, len(self.validation_users), VALIDATION_BLOCK_SIZE):
            block = slice(start, start + VALIDATION_BLOCK_SIZE)
            seen = self.positives[self.validation_users[block]]
            windows = torch.from_numpy(build_latest_windows(seen, self.max_length)).to(self.device)
            states = network(windows.clamp(0), windows >= 0)[:, -1]
            scores = torch.addmm(network.item_biases, states, network.item_embeddings.T).float().cpu().numpy()
            scores[get_row_indices(seen), seen.indices] = -np.inf
            target_scores = np.take_along_axis(scores, self.validation_items[block, None], axis=1)
            gains.append(1 / np.log2(2 + (scores > target_scores).sum(axis=1)))
        return 1 - float(np.concatenate(gains).mean())


class _LogSumExp(torch.autograd.Function):
    """`logsumexp` over each row, which keeps the softmax for its gradient and so exponentiates only once."""

    @staticmethod
    @override
    def forward(context: Any, logits: Tensor) -> Tensor:
        probabilities = logits.softmax(1)
        context.save_for_backward(probabilities)
        return logits.amax(1).float() - probabilities.amax(1).float().log()

    @staticmethod
    @override
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        (probabilities,) = context.saved_tensors
        return probabilities.mul_(gradients[0][:, None].to(probabilities.dtype))


def _hold_out_last_items(
    positives: csr_array, max_user_count: int, rng: np.random.Generator
) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """Return `positives` without the last item of some users with three or more, those users, and those items."""
    eligible = np.flatnonzero(np.diff(positives.indptr) > 2)
    users = np.sort(rng.permutation(eligible)[: min(max_user_count, len(eligible) // 2)])
    entries = sort_entries(positives, rng)[positives.indptr[users + 1] - 1]
    remaining = replace_values(positives, positives.data).copy()
    remaining.data[entries] = 0
    remaining.eliminate_zeros()
    return remaining, users, positives.indices[entries]
