"""Rank items with a rating model. The predicted rating alone favours rare items, which few users will encounter."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.sparse import csr_array

from recsys.low_rank import LowRankModel
from recsys.recommendations import select_top_unseen

PROBIT_SCALE = 1.7  # sigmoid(1.7 x) approximates the normal distribution function


@dataclass(frozen=True)
class ListingConfig:
    """The parameters of ranking by the probability of a positive interaction.

    Attributes:
        shrinkage_count: The number of ratings at which an item's bias and factors get half of their weight.
        popularity_weight: The weight of an item's relative popularity, beside the user's latent-factor score.
    """

    shrinkage_count: PositiveFloat = 5.0
    popularity_weight: NonNegativeFloat = 0.05


@dataclass(frozen=True)
class ItemBatch:
    """The parameters of the queried items, one row each.

    Attributes:
        indices: The index among the training items, or -1.
        vectors: The bias, then the factors.
        implicit_factors: The row of `LowRankModel.item_factors`.
        popularity: The number of ratings, relative to the most rated item.
        shrinkage: The factor by which ranking multiplies `vectors`.
        selection_bias: How much higher than a random user those who select the item rate it.
        is_from_text: Whether the parameters were predicted from a description.
    """

    indices: np.ndarray
    vectors: np.ndarray
    implicit_factors: np.ndarray
    popularity: np.ndarray
    shrinkage: np.ndarray
    selection_bias: np.ndarray
    is_from_text: np.ndarray

    @classmethod
    def build(
        cls, indices: np.ndarray, item_vectors: np.ndarray, low_rank: LowRankModel | None, config: ListingConfig
    ) -> Self:
        """Gather the training items at `indices`, where -1 selects the last row of `item_vectors`."""
        all_counts = np.ones(len(item_vectors) - 1, np.float32)
        all_factors = np.zeros((len(all_counts), 0), np.float32)
        if low_rank:
            all_counts, all_factors = low_rank.item_counts, low_rank.item_factors
        counts = np.pad(all_counts, (0, 1))[indices]
        return cls(
            indices,
            item_vectors[indices],
            implicit_factors=np.pad(all_factors, ((0, 1), (0, 0)))[indices],
            popularity=counts / all_counts.max(),
            shrinkage=counts / (counts + config.shrinkage_count),
            selection_bias=np.zeros(len(indices), np.float32),
            is_from_text=np.zeros(len(indices), bool),
        )


def rank_by_rating(
    user_vectors: np.ndarray, items: ItemBatch, seen: csr_array, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Apply `select_top_unseen` to the predicted ratings, unclipped so that the top items do not tie."""
    return select_top_unseen(
        lambda block: user_vectors[block, 1:] @ items.vectors[:, 1:].T + items.vectors[:, 0], seen, count
    )


def rank_by_probability(
    user_vectors: np.ndarray,
    implicit_factors: np.ndarray,
    items: ItemBatch,
    seen: csr_array,
    count: int,
    rating_std: float,
    config: ListingConfig,
) -> tuple[np.ndarray, np.ndarray]:
    """Apply `select_top_unseen` to P(the user rates the item) × P(the rating exceeds the user's mean).

    Args:
        user_vectors: Each user's bias and rating factors.
        implicit_factors: Each user's filtered factors of implicit feedback.
        items: The items to rank.
        seen: A users × items matrix whose stored entries are excluded.
        count: The number of items per user.
        rating_std: The standard deviation of the normalised training ratings.
        config: The parameters.
    """
    weights = items.vectors * (items.shrinkage * np.float32(-PROBIT_SCALE / max(rating_std, 1e-6)))[:, None]
    base_rates = config.popularity_weight * items.popularity + np.float32(1e-9)

    def score_users(block: slice) -> np.ndarray:
        odds_against = np.exp((user_vectors[block, 1:] @ weights[:, 1:].T + weights[:, 0]).clip(max=30))
        return (np.maximum(implicit_factors[block] @ items.implicit_factors.T, 0) + base_rates) / (1 + odds_against)

    return select_top_unseen(score_users, seen, count)
