"""Multinomial naive Bayes on n-gram weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import override

import numpy as np
from pydantic import PositiveInt
from scipy.sparse import csr_array, vstack

from authorlab.core.corpus import Corpus
from authorlab.numerics.jit import njit
from authorlab.numerics.linear_scorer import LinearScorer
from authorlab.numerics.sparse import select_entries
from authorlab.numerics.streaming import SparseRows, iter_blocks, iter_class_sums, map_rows
from stylometry.attribution.linear import Grid, NgramAttributor

# A divergence is quantised to the leading bits of its float32: the exponent, and three bits of the mantissa.
LEVEL_SHIFT = 20
LEVEL_COUNT = 1 << (31 - LEVEL_SHIFT)
ROUNDING_TOLERANCE = 1e-5  # relative, between two sums of the same counts


@dataclass
class NaiveBayes(NgramAttributor):
    """score(text, a) = Σ x log(θₐ / p), for the text's feature weights x, normalised to sum to 1.

    p is the distribution of features over all authors, and θₐ = (cₐ + μp) / (Σcₐ + μ) is the Dirichlet-smoothed
    distribution of author a's summed weights cₐ.

    Beyond `max_weight_count` pairs of an author and a feature, the model is pruned by relative entropy (Stolcke, 1998):
    where θₐ diverges least from p, it backs off to βₐp, with the βₐ under which it still sums to 1.

    Attributes:
        smoothing: The candidates for μ, in average texts.
        max_weight_count: The limit on stored weights.
    """

    smoothing: Grid
    max_weight_count: PositiveInt

    @override
    def get_grid(self) -> Sequence[float]:
        return self.smoothing

    @override
    def get_inputs(self, data: Corpus) -> SparseRows:
        return map_rows(data.features, _normalize_rows)

    @override
    def fit_scorer(self, data: Corpus, regularization: float, seed: int) -> LinearScorer:
        link_counts = np.diff(data.authorship.indptr).astype(np.float32)
        feature_totals = np.zeros(data.features.shape[1])
        for rows, block in iter_blocks(data.features):
            feature_totals += link_counts[rows] @ block
        prior_mass = regularization * feature_totals.sum() / len(data)
        background = (feature_totals / feature_totals.sum()).astype(np.float32)
        blocks, author_totals = self._select_counts(data, background, prior_mass)
        intercepts = [
            _convert_to_weights(block.indptr, block.indices, block.data, totals, background, prior_mass)
            for block, totals in zip(blocks, author_totals)
        ]
        weights = vstack(blocks, format="csr")
        blocks.clear()  # frees one copy before the transposition makes another
        return LinearScorer(weights.T.tocsr(), np.concatenate(intercepts))

    def _select_counts(
        self, data: Corpus, background: np.ndarray, prior_mass: float
    ) -> tuple[list[csr_array], list[np.ndarray]]:
        """Return, by blocks of authors, the entries of c with the largest divergences, and the sums Σcₐ of all."""
        blocks: list[csr_array] = []
        block_levels: list[np.ndarray] = []
        author_totals = []
        histogram = np.zeros(LEVEL_COUNT, np.int64)

        def prune_blocks() -> None:
            min_level = np.count_nonzero(histogram[::-1].cumsum() > self.max_weight_count)
            for index, levels in enumerate(block_levels):
                if not (mask := levels >= min_level).all():
                    blocks[index] = select_entries(blocks[index], mask)
                    block_levels[index] = levels[mask]

        for _, counts in iter_class_sums(data.features, data.authorship):
            author_totals.append(counts.sum(axis=1, dtype=float))
            divergences = _compute_divergences(
                counts.indptr, counts.indices, counts.data, author_totals[-1], background, prior_mass
            )
            blocks.append(counts)
            block_levels.append((divergences.view(np.int32) >> LEVEL_SHIFT).astype(np.int16))
            histogram += np.bincount(block_levels[-1], minlength=LEVEL_COUNT)
            if sum(map(len, block_levels)) > 1.5 * self.max_weight_count:
                prune_blocks()
        prune_blocks()
        return blocks, author_totals


def _normalize_rows(features: csr_array) -> csr_array:
    normalized = features.data * np.repeat(1 / features.sum(axis=1).clip(1e-30), np.diff(features.indptr))
    return csr_array((normalized, features.indices, features.indptr), features.shape)


@njit(nogil=True, error_model="numpy")
def _compute_divergences(
    indptr: np.ndarray,
    features: np.ndarray,
    counts: np.ndarray,
    author_totals: np.ndarray,
    background: np.ndarray,
    prior_mass: float,
) -> np.ndarray:
    """Return (Σcₐ + μ)(θ log(θ/p) − θ + p) for each entry of the CSR matrix c, (authors, features)."""
    divergences = np.empty(len(counts), np.float32)
    for author, total in enumerate(author_totals):
        for entry in range(indptr[author], indptr[author + 1]):
            observed = counts[entry] + prior_mass * background[features[entry]]
            expected = (total + prior_mass) * background[features[entry]]
            divergences[entry] = abs(observed * np.log(observed / expected) - observed + expected)
    return divergences


@njit(nogil=True, error_model="numpy")
def _convert_to_weights(
    indptr: np.ndarray,
    features: np.ndarray,
    counts: np.ndarray,
    author_totals: np.ndarray,
    background: np.ndarray,
    prior_mass: float,
) -> np.ndarray:
    """Replace the selected `counts`, in place, with log(θₐ / βₐp), and return each author's log βₐ."""
    intercepts = np.empty(len(author_totals))
    for author, total in enumerate(author_totals):
        entries = range(indptr[author], indptr[author + 1])
        selected_total = selected_background = 0.0
        for entry in entries:
            selected_total += counts[entry]
            selected_background += background[features[entry]]
        pruned_total = total - selected_total
        has_pruned = pruned_total > ROUNDING_TOLERANCE * total
        log_backoff = np.log1p(pruned_total / (prior_mass * (1 - selected_background))) if has_pruned else 0.0
        intercepts[author] = log_backoff - np.log1p(total / prior_mass)
        for entry in entries:
            counts[entry] = np.log1p(counts[entry] / (prior_mass * background[features[entry]])) - log_backoff
    return intercepts
