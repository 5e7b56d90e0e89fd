"""The parameter groups of `Recommender`. A count of 0 or an empty list disables its component."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

type Fraction = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class FeatureConfig:
    """The features of a user-item pair, other than the item-item neighbourhoods.

    Attributes:
        rank: The number of latent factors, which is halved above `large_data_size`.
        large_data_size: The number of interactions above which the rank is halved and EASE fits a sample of users.
        factor_bands: The upper bounds of consecutive ranges of factors. Each range gives one score.
        recent_rank: The number of leading factors that also score the recency-weighted history.
        recency_spans: For each recency weighting, the number of later items over which a weight falls by a factor of e.
        trend_spans: For each item trend, the time constant as a fraction of all interactions.
        ease_items: The number of most popular items that EASE covers.
        ease_penalty: The constant part of EASE's penalty.
        ease_dropout: The part of an item's EASE penalty per weighted interaction.
        text_factors: Whether catalogue items are also scored with the factors that their text predicts.
        item_text_penalty: The ridge penalty of the regression from an item's text to its factors.
        profile_penalty: The ridge penalty of the regression from a user's attributes and text to their factors.
        profile_word_weight: The weight of a user's text in that regression, relative to an attribute.
        profile_max_users: The number of users to which that regression is fitted.
    """

    rank: Annotated[int, Field(ge=2)] = 128
    large_data_size: PositiveInt = 5_000_000
    factor_bands: tuple[PositiveInt, ...] = (8, 32, 128)
    recent_rank: NonNegativeInt = 32
    recency_spans: tuple[PositiveFloat, ...] = (15.0, 3.0)
    trend_spans: tuple[PositiveFloat, ...] = (0.1, 0.02)
    ease_items: NonNegativeInt = 4096
    ease_penalty: PositiveFloat = 100.0
    ease_dropout: NonNegativeFloat = 0.5
    text_factors: bool = True
    item_text_penalty: PositiveFloat = 5.0
    profile_penalty: PositiveFloat = 20.0
    profile_word_weight: NonNegativeFloat = 2.0
    profile_max_users: PositiveInt = 100_000


@dataclass(frozen=True)
class NeighborConfig:
    """The sparse item-item similarity matrices.

    Attributes:
        cooccurrence_count: The number of neighbours per item by co-occurrence.
        cooccurrence_damping: The exponent by which a popular neighbour is down-weighted.
        cooccurrence_window: The number of entries on either side of an item in a history that are counted.
        transition_count: The number of neighbours per item by order in time.
        transition_damping: The exponent by which a popular next item is down-weighted.
        transition_window: The number of earlier and of later items that are counted.
        transition_span: The distance in a history over which a pair's weight falls by a factor of e.
        backward_weight: The weight of a pair in reverse order.
        max_users_per_item: The number of an item's users from which its neighbours are counted.
        text_count: The number of neighbours per item by TF-IDF cosine.
        max_items_per_word: The length of a word's posting list in the inverted index.
        retrieval_count: The number of neighbours per item, from all sources together, that propose candidates.
    """

    cooccurrence_count: NonNegativeInt = 64
    cooccurrence_damping: NonNegativeFloat = 0.6
    cooccurrence_window: PositiveInt = 1000
    transition_count: NonNegativeInt = 64
    transition_damping: NonNegativeFloat = 0.3
    transition_window: PositiveInt = 30
    transition_span: PositiveFloat = 10.0
    backward_weight: PositiveFloat = 0.3
    max_users_per_item: PositiveInt = 2000
    text_count: NonNegativeInt = 50
    max_items_per_word: PositiveInt = 200
    retrieval_count: PositiveInt = 50


@dataclass(frozen=True)
class OrderConfig:
    """The next-item features, which are fitted only if the order of a history predicts the validation items.

    Attributes:
        min_z_score: The z-score, of the nDCG from the latest items over that from random ones, that enables them.
        test_span: The recency span of that test.
        test_k: The length of its lists.
        recency_spans: Further values of `FeatureConfig.recency_spans`.
        transition_window: As in `NeighborConfig`, for a second matrix of transitions over short distances.
        transition_span: As in `NeighborConfig`, for that matrix.
        regression_spans: The recency span of each ridge regression from a history to the next item.
        regression_penalty: Their penalty.
        regression_items: The number of most popular items that they cover.
        candidates: The number of candidates per user from each regression, from SASRec, and from the latest items.
    """

    min_z_score: float = 3.0
    test_span: PositiveFloat = 1.0
    test_k: PositiveInt = 20
    recency_spans: tuple[PositiveFloat, ...] = (0.7,)
    transition_window: PositiveInt = 6
    transition_span: PositiveFloat = 1.5
    regression_spans: tuple[PositiveFloat, ...] = (1.5, 6.0)
    regression_penalty: PositiveFloat = 60.0
    regression_items: PositiveInt = 4096
    candidates: PositiveInt = 40


@dataclass(frozen=True)
class RetrievalConfig:
    """The candidate generator.

    Attributes:
        factor_candidates: The number of candidates per user by latent-factor score.
        neighbor_candidates: The number by item neighbourhood.
        text_candidates: The number by the match between the user's and the item's text.
        popularity_weight: The weight of popularity in the latent-factor score of a user with no history.
        min_pool_size: The least number of most popular items that are scored by latent factors.
        pool_coverage: The fraction of the probe users' top items that this pool must contain.
        probe_users: The number of probe users.
        probe_items: The number of top items per probe user.
    """

    factor_candidates: PositiveInt = 80
    neighbor_candidates: NonNegativeInt = 60
    text_candidates: NonNegativeInt = 20
    popularity_weight: NonNegativeFloat = 0.01
    min_pool_size: PositiveInt = 4096
    pool_coverage: Fraction = 0.98
    probe_users: PositiveInt = 256
    probe_items: PositiveInt = 20


@dataclass(frozen=True)
class RerankerConfig:
    """The network that scores candidates.

    Attributes:
        hidden_units: The number of tanh units. With 0 the network is a logistic regression.
        penalty: The precision of the Gaussian prior on the weights.
        prior_weight: The prior mean of each score's linear weight, which decides the ranking on little data.
        intercept_scale: The factor on the output intercept's deviation in the prior, which weakens that prior.
        initial_std: The standard deviation of the hidden units' initial weights.
        max_iterations: The limit on L-BFGS iterations.
    """

    hidden_units: NonNegativeInt = 8
    penalty: PositiveFloat = 10.0
    prior_weight: float = 0.15
    intercept_scale: NonNegativeFloat = 0.1
    initial_std: PositiveFloat = 0.2
    max_iterations: PositiveInt = 60


@dataclass(frozen=True)
class ValidationConfig:
    """The held-out training rows to which the rerankers are fitted.

    Attributes:
        folds: One part in this many is held out, where the task's own split does not apply.
        max_users: The number of users who are split.
        max_users_without_text: The same for the new-item split, if items have no text.
        new_user_fraction: The fraction of held-out users who are treated as new.
        new_user_items: The most interactions that such a user reveals. Half of them reveal none.
        random_negatives: The number of random items added to each user's candidates.
        max_negatives: The approximate number of negative pairs that are sampled.
        max_weighted_items: A user's weight is 1 / √(held-out items), with the count capped at this.
        refit_fraction: The features are refitted to all rows if more than this fraction was held out.
    """

    folds: Annotated[int, Field(ge=2)] = 5
    max_users: PositiveInt = 12_000
    max_users_without_text: PositiveInt = 300
    new_user_fraction: Fraction = 0.1
    new_user_items: PositiveInt = 5
    random_negatives: NonNegativeInt = 8
    max_negatives: PositiveInt = 200_000
    max_weighted_items: PositiveInt = 10
    refit_fraction: Fraction = 0.02
