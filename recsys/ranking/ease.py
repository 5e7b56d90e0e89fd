"""EASE (Steck 2019): a ridge regression of each item on all the others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import override

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.metrics.recommendation import compute_list_metrics, find_hits
from authorlab.splits.inner import iter_inner_folds
from authorlab.utils.errors import UserError
from authorlab.utils.memory import get_available_memory
from recsys.interactions import build_interaction_matrix
from recsys.linalg import compute_gram, invert_positive_definite, multiply_sparse_dense
from recsys.ranking.base import FullScoringModel
from recsys.recommendations import select_top_unseen
from recsys.sparse import binarize

MAX_ITEM_COUNT = 50_000  # the inversion takes cubic time
BYTES_PER_ITEM_PAIR = 12  # three float32 matrices
CPU_SECONDS_PER_CUBED_ITEM = 2e-11


@dataclass(frozen=True)
class PenaltySearchConfig:
    """The validation search for EASE's penalty.

    Attributes:
        initial: The first penalty tried, which is also used if nothing can be held out.
        minimum: The lower bound.
        maximum: The upper bound.
        max_users: The number of validation users.
        max_items: The number of most popular items on which the search runs.
        k: The cutoff of the nDCG that is maximised. A long list lowers its variance.
    """

    initial: PositiveFloat = 256.0
    minimum: PositiveFloat = 2.0
    maximum: PositiveFloat = 65536.0
    max_users: PositiveInt = 10_000
    max_items: PositiveInt = 4096
    k: PositiveInt = 100


@dataclass
class EASE(FullScoringModel):
    """Scores items by XB, where B minimises ‖X − XB‖² + λ‖B‖² with a zero diagonal (Steck 2019).

    X is the binary users × items matrix.

    Attributes:
        penalty: λ, or None to select it on held-out training rows.
        penalty_search: How λ is selected.
        penalty_: The λ that was used.
        weights_: B, of shape (items, items).
    """

    penalty: PositiveFloat | None
    penalty_search: PenaltySearchConfig

    penalty_: float = field(init=False, repr=False)
    weights_: np.ndarray = field(init=False, repr=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        item_count = data.require("item", "a ranking model").nunique()
        inverted_size = min(item_count, 2 * len(data.authors))  # bounds that of the dual solver too
        context = context.resolve_accelerator(CPU_SECONDS_PER_CUBED_ITEM * inverted_size**3)
        if item_count > MAX_ITEM_COUNT or BYTES_PER_ITEM_PAIR * item_count**2 > get_available_memory(context.device):
            raise UserError(
                f"model=ease inverts a dense matrix of {item_count:,} × {item_count:,} items, which is too large; "
                "use model=recommender"
            )
        data, interactions = self.store_interactions(data, context)
        self.penalty_ = self.penalty or self._select_penalty(data, context)
        positives = binarize(interactions)
        if _has_few_users(positives):
            self.weights_ = solve_ease_dual(positives, self.penalty_, context.device)
        else:
            self.weights_ = solve_ease(compute_gram(positives), self.penalty_, context.device)

    @override
    def score_items(self, positives: csr_array) -> np.ndarray:
        return multiply_sparse_dense(positives, self.weights_)

    def _select_penalty(self, data: Corpus, context: Context) -> float:
        """Return the penalty with the highest nDCG on one inner fold."""
        search = self.penalty_search
        fold = next(iter_inner_folds(data, context.splitter), None)
        if fold is None:
            return search.initial
        users = fold.test.authors[:: len(fold.test.authors) // search.max_users + 1]
        items = self.items_[: search.max_items]
        observed = binarize(build_interaction_matrix(fold.train, users, items))
        held_out = binarize(build_interaction_matrix(fold.test, users, items))
        positives = binarize(build_interaction_matrix(fold.train, fold.train.authors, items))
        gram = None if _has_few_users(positives) else compute_gram(positives)

        @cache
        def compute_ndcg(penalty: float) -> float:
            if gram is None:
                weights = solve_ease_dual(positives, penalty, context.device)
            else:
                weights = solve_ease(gram.copy(), penalty, context.device)
            top_indices, _ = select_top_unseen(
                lambda block: multiply_sparse_dense(observed[block], weights), observed, search.k
            )
            hits = find_hits(top_indices, held_out)
            return compute_list_metrics(hits, np.diff(held_out.indptr).clip(1), search.k)["ndcg"].mean()

        return _maximize_over_penalty(compute_ndcg, search)


def solve_ease(gram: np.ndarray, penalty: float | np.ndarray, device: str) -> np.ndarray:
    """Return B = I − P diag(1 / diag P), where P = (XᵀX + diag λ)⁻¹.

    Args:
        gram: The lower triangle of XᵀX, of shape (items, items). It is overwritten.
        penalty: λ, as a scalar or one value per item.
        device: The device that computes the inverse.
    """
    weights = _invert_regularized(gram, penalty, device)
    weights *= -1 / weights.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def solve_ease_dual(positives: csr_array, penalty: float, device: str) -> np.ndarray:
    """Return the B of `solve_ease` for X = `positives`, by inverting a users × users matrix.

    By the Woodbury identity P = (I − H) / λ, where H = Xᵀ(XXᵀ + λI)⁻¹X. Hence B_ij = H_ij / (1 − H_jj) for i ≠ j.
    """
    transposed = csr_array(positives.T)
    inverse = _invert_regularized(compute_gram(transposed), penalty, device)
    weights = multiply_sparse_dense(transposed, multiply_sparse_dense(transposed, inverse).T)
    weights *= 1 / (1 - weights.diagonal())
    np.fill_diagonal(weights, 0)
    return weights


def _has_few_users(positives: csr_array) -> bool:
    """Return whether `solve_ease_dual` is the faster solver for the users × items matrix `positives`."""
    return 2 * positives.shape[0] <= positives.shape[1]


def _invert_regularized(gram: np.ndarray, penalty: float | np.ndarray, device: str) -> np.ndarray:
    """Return (`gram` + diag `penalty`)⁻¹, overwriting `gram`, of which only the lower triangle is read."""
    gram[np.diag_indices_from(gram)] += penalty
    try:
        return invert_positive_definite(gram, device)
    except np.linalg.LinAlgError:
        raise UserError(
            f"the Gram matrix is singular at an EASE penalty of {np.min(penalty):g}; "
            "raise model.penalty, or model.features.ease_penalty for model=recommender"
        ) from None


def _maximize_over_penalty(objective: Callable[[float], float], search: PenaltySearchConfig) -> float:
    """Double or halve the penalty while `objective` rises, then interpolate a parabola in log space."""
    penalty = search.initial
    for factor in (2, 0.5):
        while search.minimum <= penalty * factor <= search.maximum and objective(penalty * factor) > objective(penalty):
            penalty *= factor
    if penalty / 2 < search.minimum or penalty * 2 > search.maximum:
        return penalty
    drop_below = objective(penalty) - objective(penalty / 2)
    drop_above = objective(penalty) - objective(penalty * 2)
    return float(penalty * 2 ** ((drop_below - drop_above) / (2 * (drop_below + drop_above) or 1)))
