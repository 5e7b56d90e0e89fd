"""One-versus-rest linear SVMs.

Each class minimises ½‖w‖² + C Σ max(0, 1 − y w·x)², as in liblinear, with the intercept as one more weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csc_array, csr_array, hstack, vstack

from authorlab.numerics import simd
from authorlab.numerics.dual import compute_kernel_diagonal, run_epoch
from authorlab.numerics.linear_scorer import ROWS_PER_TASK, LinearScorer, prune_weights
from authorlab.numerics.sparse import select_entries, stack_used_columns
from authorlab.numerics.streaming import SparseRows, compute_batches, iter_blocks, iter_class_sums
from authorlab.utils.threads import map_in_threads

SIMD_BLOCK = (0, 0)  # its length is the number of SIMD vectors per block of classes
BLOCK_CLASS_COUNT = len(SIMD_BLOCK) * simd.LANE_COUNT


@dataclass(frozen=True)
class SVMSolverConfig:
    """Parameters of dual coordinate descent.

    Attributes:
        tolerance: A block of classes has converged when no projected gradient exceeds this.
        max_epochs: The limit on passes over the rows.
        max_weight_count: Beyond this many weights, only those of the largest magnitude are stored.
    """

    tolerance: PositiveFloat = 0.2
    max_epochs: PositiveInt = 100
    max_weight_count: PositiveInt = 1 << 25


@dataclass(frozen=True)
class NegativeSamplingConfig:
    """Parameters of `fit_sampled_svm`.

    Attributes:
        class_count: Negatives are sampled beyond this many classes, and the shared sample is worth this many.
        max_shared_row_count: The maximum expected size of the shared sample.
        weight_fraction: The fraction of the weights that is stored.
        max_feature_class_count: Hard negatives are found by the features that at most this many classes have.
        size_penalty: The intercept is lowered by this times the logarithm of the class's size.
    """

    class_count: PositiveInt = 192
    max_shared_row_count: PositiveInt = 4000
    weight_fraction: Annotated[float, Field(gt=0, le=1)] = 0.15
    max_feature_class_count: PositiveInt = 100
    size_penalty: NonNegativeFloat = 0.1


@dataclass(frozen=True)
class DenseSVM:
    """A linear classifier on dense vectors.

    Attributes:
        classes: The class labels.
        weights: The weights, (dimensions, classes).
        intercept: The intercepts, (classes,).
    """

    classes: np.ndarray
    weights: np.ndarray
    intercept: np.ndarray

    def compute_scores(self, vectors: np.ndarray) -> np.ndarray:
        """Return the decision values, (rows, classes)."""
        return vectors @ self.weights + self.intercept

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        """Return the label with the highest decision value for each row."""
        return self.classes[self.compute_scores(vectors).argmax(axis=1)]


def fit_sparse_svm(
    features: csr_array, labels: csr_array, cost: float, seed: int, solver: SVMSolverConfig
) -> LinearScorer:
    """Fit one SVM per class against all other rows.

    Args:
        features: The inputs, (rows, features), in float32.
        labels: The indicator matrix, (rows, classes).
        cost: The penalty C.
        seed: The seed of the update order.
        solver: The stopping rule and the limit on stored weights.
    """
    labels = labels.tocsc()
    class_count = labels.shape[1]

    def fit_block(start: int) -> tuple[csr_array, np.ndarray]:
        weights = _fit_block(features, labels[:, start : start + BLOCK_CLASS_COUNT].toarray(), cost, seed, solver)
        return prune_weights(weights[:-1], solver.max_weight_count * weights.shape[1] // class_count), weights[
            -1
        ].copy()

    blocks, intercepts = zip(*map_in_threads(fit_block, range(0, class_count, BLOCK_CLASS_COUNT)))
    return LinearScorer(hstack(blocks, format="csr"), np.concatenate(intercepts))


def fit_sampled_svm(
    features: SparseRows,
    labels: csr_array,
    cost: float,
    seed: int,
    solver: SVMSolverConfig,
    sampling: NegativeSamplingConfig,
) -> LinearScorer:
    """Approximate `fit_sparse_svm` by negative sampling, in time that does not grow with the number of classes.

    A block of classes is trained on its positives, on the rows whose nearest other class is in the block, and on a
    random sample that all blocks share. Sampling favours large classes, which `sampling.size_penalty` offsets.
    Only one block's rows are in memory per thread.

    Args:
        features: The inputs, (rows, features), in float32.
        labels: The indicator matrix, (rows, classes).
        cost: The penalty C.
        seed: The seed of the sample and of the update order.
        solver: The stopping rule and the limit on stored weights.
        sampling: The sampling parameters. Up to `sampling.class_count` classes, the fit is exact.
    """
    row_count, feature_count = features.shape
    class_count = labels.shape[1]
    if class_count <= sampling.class_count:
        return fit_sparse_svm(features.tocsr(), labels, cost, seed, solver)
    nearest_classes = _find_nearest_other_classes(features, labels, sampling.max_feature_class_count)
    nearest_blocks = nearest_classes // BLOCK_CLASS_COUNT
    labels = labels.tocsc()
    sampling_rate = min(sampling.class_count / class_count, sampling.max_shared_row_count / row_count)
    is_shared = np.random.default_rng(seed).random(row_count) < sampling_rate
    shared_rows = np.flatnonzero(is_shared)
    shared_features = features[shared_rows].tocsr()

    def fit_block(start: int) -> tuple[csc_array, np.ndarray]:
        block_labels = labels[:, start : start + BLOCK_CLASS_COUNT]
        block_size = block_labels.shape[1]
        row_mask = nearest_blocks == start // BLOCK_CLASS_COUNT
        row_mask[block_labels.indices] = True
        block_rows = np.flatnonzero(row_mask & ~is_shared)
        inputs, used_columns = stack_used_columns([shared_features, *compute_batches(features[block_rows])])
        targets = block_labels.tocsr()[np.append(shared_rows, block_rows)].toarray()
        weights = _fit_block(inputs, targets, cost, seed, solver)
        limit = min(solver.max_weight_count * block_size // class_count, int(sampling.weight_fraction * weights.size))
        pruned = prune_weights(weights[:-1], limit).tocsc()
        expanded = csc_array((pruned.data, used_columns[pruned.indices], pruned.indptr), (feature_count, block_size))
        return expanded, weights[-1].copy()

    blocks, intercepts = zip(*map_in_threads(fit_block, range(0, class_count, BLOCK_CLASS_COUNT)))
    class_sizes = np.diff(labels.indptr).clip(1)
    intercept = np.concatenate(intercepts) - sampling.size_penalty * np.log(class_sizes)
    return LinearScorer(hstack(blocks, format="csc").tocsr(), intercept)


def fit_dense_svm(
    vectors: np.ndarray, labels: np.ndarray, cost: float, tolerance: float = 0.01, max_epochs: int = 5000
) -> DenseSVM:
    """Fit one SVM per distinct label on dense vectors.

    Args:
        vectors: The inputs, (rows, dimensions).
        labels: One label per row.
        cost: The penalty C.
        tolerance: The projected gradient at which to stop.
        max_epochs: The limit on passes. Dense rows converge more slowly than sparse ones.
    """
    row_count, dimension_count = vectors.shape
    classes, class_indices = np.unique(labels, return_inverse=True)
    columns = np.tile(np.arange(dimension_count, dtype=np.int32), row_count)
    offsets = np.arange(row_count + 1, dtype=np.int32)
    features = csr_array((vectors.astype(np.float32).ravel(), columns, offsets * dimension_count), vectors.shape)
    indicators = csr_array((np.ones(row_count, bool), class_indices, offsets))
    scorer = fit_sparse_svm(features, indicators, cost, 0, SVMSolverConfig(tolerance, max_epochs))
    return DenseSVM(classes, scorer.weights.toarray(), scorer.intercept)


def fit_tuned_svm(vectors: np.ndarray, labels: np.ndarray, costs: Sequence[float], fold_count: int = 3) -> DenseSVM:
    """Fit `fit_dense_svm` with the cost that has the highest stratified cross-validation accuracy.

    Args:
        vectors: The inputs, (rows, dimensions). They are centred and scaled, so one grid of costs suits any scale.
        labels: One label per row.
        costs: The candidates for C.
        fold_count: The number of folds.
    """
    center = vectors.mean(axis=0)
    scale = float(np.sqrt(np.mean(np.sum((vectors - center) ** 2, axis=1)))) or 1.0
    scaled = (vectors - center) / scale
    correct_counts = np.zeros(len(costs))
    if len(costs) > 1 and len(labels) >= fold_count:
        fold_indices = np.argsort(np.argsort(labels, kind="stable")) % fold_count
        for fold in range(fold_count):
            is_test = fold_indices == fold
            svms = (fit_dense_svm(scaled[~is_test], labels[~is_test], cost, tolerance=0.2) for cost in costs)
            correct_counts += [(svm.predict(scaled[is_test]) == labels[is_test]).sum() for svm in svms]
    svm = fit_dense_svm(scaled, labels, costs[int(correct_counts.argmax())])
    return DenseSVM(svm.classes, svm.weights / scale, svm.intercept - center @ svm.weights / scale)


def _find_nearest_other_classes(features: SparseRows, labels: csr_array, max_feature_class_count: int) -> np.ndarray:
    """Return for each row the wrong class with the most similar centroid, by the features that few classes have."""
    scorer = LinearScorer(_compute_rare_centroids(features, labels, max_feature_class_count), np.zeros(labels.shape[1]))

    def find_nearest(block: csr_array, block_labels: csr_array, start: int) -> np.ndarray:
        rows = slice(start, start + ROWS_PER_TASK)
        scores = scorer.compute_scores(block[rows])
        scores[block_labels[rows].nonzero()] = -1
        return scores.argmax(axis=1)

    nearest = []
    for rows, block in iter_blocks(features):
        nearest += map_in_threads(partial(find_nearest, block, labels[rows]), range(0, block.shape[0], ROWS_PER_TASK))
    return np.concatenate(nearest)


def _compute_rare_centroids(features: SparseRows, labels: csr_array, max_class_count: int) -> csr_array:
    """Return the unit centroids, (features, classes), in the features that at most `max_class_count` classes have."""
    class_counts = np.zeros(features.shape[1], np.int64)
    blocks = []
    for _, sums in iter_class_sums(features, labels):
        squares = csr_array((sums.data**2, sums.indices, sums.indptr), sums.shape)
        sums.data /= np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(sums.indptr))
        np.add.at(class_counts, sums.indices, 1)
        blocks.append(select_entries(sums, (class_counts <= max_class_count)[sums.indices]))
    is_rare = class_counts <= max_class_count
    for index, block in enumerate(blocks):
        blocks[index] = select_entries(block, is_rare[block.indices])
    return vstack(blocks, format="csr").T.tocsr()


def _fit_block(features: csr_array, labels: np.ndarray, cost: float, seed: int, solver: SVMSolverConfig) -> np.ndarray:
    """Return the weights and then the intercept, (features + 1, classes), for at most `BLOCK_CLASS_COUNT` classes."""
    row_count, class_count = labels.shape
    matrix = (features.indptr, features.indices, features.data)
    ridge = np.full(BLOCK_CLASS_COUNT, 0.5 / cost, np.float32)
    diagonal = compute_kernel_diagonal(features.indptr, features.data, 1.0)
    problem = np.zeros((row_count, 3, BLOCK_CLASS_COUNT), np.float32)
    for index, (positive, negative) in enumerate([(1, -1), (0, -np.inf), (np.inf, 0)]):  # target, lower, upper
        problem[:, index, :class_count] = np.where(labels, np.float32(positive), np.float32(negative))
    weights = simd.allocate_aligned((features.shape[1] + 1, BLOCK_CLASS_COUNT))
    duals = np.zeros((row_count, BLOCK_CLASS_COUNT), np.float32)
    rng = np.random.default_rng(seed)
    rows = all_rows = np.arange(row_count)
    for _ in range(solver.max_epochs):
        order = rng.permutation(rows)
        _, max_gradient = run_epoch(order, matrix, diagonal, problem, ridge, 1.0, 0.0, duals, weights, SIMD_BLOCK)
        has_converged = max_gradient < solver.tolerance
        if has_converged and rows is all_rows:
            break
        # Shrinking: rows outside every margin are skipped until the support vectors have converged.
        support = rows[duals[rows].any(axis=1)]
        rows = all_rows if has_converged or len(support) > 0.9 * row_count else np.sort(support)
    return weights[:, :class_count]
