"""Kernel ridge regression on each kind of n-gram separately, so that no kind suppresses the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import override

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from scipy.sparse import csr_array, hstack
lazy from scipy.linalg import inv

from authorlab.core.corpus import Corpus
from authorlab.encoders.ngram_kinds import NGRAM_KINDS
from authorlab.numerics.linear_scorer import LinearScorer, prune_weights
from authorlab.numerics.sparse import compute_gram_matrix
from authorlab.splits.groups import get_group_ids
from authorlab.utils.errors import UserError
from stylometry.attribution.linear import Grid, NgramAttributor
from stylometry.chunks import build_pooling, get_first_indices, sample_balanced

AUTHOR_BLOCK_SIZE = 64  # bounds the memory of the dense primal weights


@dataclass
class StyleRidge(NgramAttributor):
    """A weighted mean over kinds of n-gram of w = Xᵀ(XXᵀ + 1 + λI)⁻¹Y, for unit rows X and centred indicators Y.

    Attributes:
        penalties: The candidates for λ.
        weights: The weight of each kind.
        max_text_count: Beyond this many rows, the most prolific authors' texts are subsampled.
        max_weight_count: Beyond this many weights, only those of the largest magnitude are stored.
        max_size_exponent: The limit on the power of an author's number of texts by which their scores are divided.
    """

    penalties: Grid
    weights: dict[str, NonNegativeFloat]
    max_text_count: PositiveInt
    max_weight_count: PositiveInt
    max_size_exponent: NonNegativeFloat

    def __post_init__(self) -> None:
        if self.weights.keys() != set(NGRAM_KINDS):
            raise UserError(f"model.weights={self.weights} must have a number for each of {', '.join(NGRAM_KINDS)}")

    @override
    def get_grid(self) -> Sequence[float]:
        return self.penalties

    @override
    def fit_scorer(self, data: Corpus, regularization: float, seed: int) -> LinearScorer:
        kind_columns = self.ngram_encoder.get_kind_columns()
        kind_count, author_count = len(kind_columns), len(data.authors)
        total_weight = sum(self.weights[kind] for kind in kind_columns)
        if not total_weight:
            raise UserError(f"model.weights is 0 for every kind that the encoder counts: {', '.join(kind_columns)}")
        rows = sample_balanced(get_first_indices(data.authorship), self.max_text_count, seed)
        labels = data.authorship[rows].toarray().astype(np.float32)
        features = data.features[rows].tocsr()
        files = build_pooling(get_group_ids(data)[rows])
        kind_features = [features[:, columns] for columns in kind_columns.values()]
        kind_duals = []
        intercept = np.zeros(author_count)
        for kind, block in zip(kind_columns, kind_features):
            kernel = kind_count * compute_gram_matrix(block)  # each kind has the squared norm 1 / kind_count
            duals, kind_intercept = fit_kernel_ridge(kernel, labels, files, regularization, self.max_size_exponent)
            kind_duals.append(duals * np.float32(kind_count * self.weights[kind] / total_weight))
            intercept += kind_intercept * self.weights[kind] / total_weight
        weight_blocks = []
        for start in range(0, author_count, AUTHOR_BLOCK_SIZE):
            authors = slice(start, start + AUTHOR_BLOCK_SIZE)
            weights = np.vstack([block.T @ duals[:, authors] for block, duals in zip(kind_features, kind_duals)])
            weight_blocks.append(prune_weights(weights, self.max_weight_count * weights.shape[1] // author_count))
        return LinearScorer(hstack(weight_blocks, format="csr"), intercept)


def fit_kernel_ridge(
    kernel: np.ndarray, labels: np.ndarray, files: csr_array, penalty: float, max_size_exponent: float
) -> tuple[np.ndarray, np.ndarray]:
    """Fit kernel ridge regression, and remove its bias toward prolific authors.

    Each author's leave-one-file-out scores, which have a closed form, are centred with equal weight on every author,
    and rescaled by a fitted power of the author's number of texts.

    Args:
        kernel: The Gram matrix, (texts, texts).
        labels: The author indicators, (texts, authors).
        files: The pooling matrix, (files, texts).
        penalty: The ridge penalty.
        max_size_exponent: The limit on that power.

    Returns:
        The dual coefficients α, (texts, authors), and the intercepts b, for the scores kα + b.
    """
    author_count = labels.shape[1]
    identity = np.eye(len(kernel), dtype=np.float32)
    inverse = inv(kernel + np.float32(1) + np.float32(penalty) * identity, assume_a="pos")
    targets = labels - np.float32(1 / author_count)
    duals = inverse @ targets
    held_out_scores = targets - duals / inverse.diagonal()[:, None]
    for file in np.flatnonzero(np.diff(files.indptr) > 1):
        rows = files.indices[files.indptr[file] : files.indptr[file + 1]]
        held_out_scores[rows] = targets[rows] - np.linalg.solve(inverse[np.ix_(rows, rows)], duals[rows])
    text_weights = labels @ (1 / labels.sum(axis=0).clip(1)) / author_count
    scales = _fit_size_scales(held_out_scores, labels, max_size_exponent)
    return duals * scales, (duals.sum(axis=0) - text_weights @ held_out_scores) * scales


def _fit_size_scales(held_out_scores: np.ndarray, labels: np.ndarray, max_exponent: float) -> np.ndarray:
    """Return a factor per author that removes the power-law trend of their held-out margin in their size."""
    text_counts = labels.sum(axis=0).clip(1)
    positive_sums = (held_out_scores * labels).sum(axis=0)
    negative_sums = held_out_scores.sum(axis=0) - positive_sums
    margins = positive_sums / text_counts - negative_sums / (len(labels) - text_counts).clip(1)
    log_sizes = np.log(text_counts) - np.log(text_counts).mean()
    mask = margins > 0
    centered = log_sizes[mask] - log_sizes[mask].sum() / max(mask.sum(), 1)
    exponent = centered @ np.log(margins[mask]) / (centered @ centered + 1)
    return np.exp(-log_sizes * np.clip(exponent, 0, max_exponent)).astype(np.float32)
