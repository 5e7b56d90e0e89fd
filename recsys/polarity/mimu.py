"""Multiple inferrers, multiple users (thesis, section 6.3)."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, get_args, override

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.numerics.rows import iter_row_blocks
from recsys.interactions import lookup_row_users
from recsys.polarity.baselines import PerUserModel
from recsys.polarity.similarity import RATING_MEASURES, Measure, PSPDConfig, compute_similarities
from recsys.polarity.texts import RatedTexts, get_features
from recsys.polarity.variants import (
    COLD_START_VARIANTS,
    VARIANTS,
    TargetUser,
    Variant,
    average_neighbors,
    combine_predictions,
    fit_dynamic_weights,
)

# Indices of the options among which `variant=auto` selects: the variants, then the fallback.
STATIC_INDEX = VARIANTS.index("tui_static_weight")
DYNAMIC_INDEX = VARIANTS.index("tui_dynamic_weight")
FALLBACK_INDEX = len(VARIANTS)


def _validate_measure(value: Any) -> Any:
    if isinstance(value, str) and value not in get_args(Measure):
        raise ValueError(f"choose from {', '.join(get_args(Measure))}, or name a model as in similarity=dadt")
    return value


@dataclass
class MIMU(PerUserModel):
    """Combines the author's inferrer with a weighted average of similar users' (thesis, equations 6.1 to 6.8).

    Besides the configured variants, `polarities` reports SISU and a random neighbour's inferrer as baselines.

    Attributes:
        variant: The equation, or `auto` to select one per user by cross-validation.
        similarity: The similarity measure, or a nested model whose author vectors are compared.
        neighbours: The number of nearest neighbours, `all`, or `per_user` to select it by cross-validation.
        min_similarity: The similarity below which a neighbour is ignored.
        neighbour_texts: The least number of rated texts of a neighbour, or None for `reliable_texts`.
        max_pool: The number of most prolific users who can be neighbours.
        smoothing: The number of rated texts at which the static weight is one half.
        reliable_texts: With fewer rated texts, the thesis found neighbours to be worse than one shared inferrer.
        min_pool: The least number of candidate neighbours, unless `neighbour_texts` is set.
        neighbour_counts: The neighbourhood sizes that `per_user` tries, besides all.
        selection_margin: `auto` leaves its default only if the error over n texts is lower by this / n, as in AIC.
        pspd: The parameters of `similarity=pspd`.
        pool_: The indices of the candidate neighbours.
        rating_means_: The mean of each user's ratings.
        rating_stds_: Their standard deviation.
        similarities_: Of shape (users + 1, `pool_`), or None for equal weights.
        neighborhood_sizes_: Of shape (variants, users + 1).
        dynamic_weights_: Each user's ω of equation 6.8.
        selected_variants_: Each user's index in `VARIANTS`, or `FALLBACK_INDEX`.
    """

    fallback: Literal["simu", "wna"]
    variant: Literal["auto", Variant]
    similarity: Annotated[Measure | Pipeline, BeforeValidator(_validate_measure)]
    neighbours: PositiveInt | Literal["all", "per_user"]
    min_similarity: Annotated[float, Field(ge=0, le=1)]
    neighbour_texts: PositiveInt | None
    max_pool: PositiveInt
    smoothing: PositiveFloat
    reliable_texts: PositiveInt
    min_pool: PositiveInt
    neighbour_counts: list[PositiveInt]
    selection_margin: NonNegativeFloat
    pspd: PSPDConfig

    pool_: np.ndarray = field(init=False, repr=False)
    rating_means_: np.ndarray = field(init=False, repr=False)
    rating_stds_: np.ndarray = field(init=False, repr=False)
    similarities_: np.ndarray | None = field(init=False, repr=False)
    neighborhood_sizes_: np.ndarray = field(init=False, repr=False)
    dynamic_weights_: np.ndarray = field(init=False, repr=False)
    selected_variants_: np.ndarray = field(init=False, repr=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        data = self.subsample_ratings(data, context)
        texts = RatedTexts.from_corpus(data)
        self.pool_ = self._select_pool(texts.counts)
        users = np.union1d(self.pool_, np.flatnonzero(texts.counts >= self.min_texts))
        out_of_fold = self.fit_inferrers(texts, data, users)
        shared_out_of_fold = self.fit_fallback(texts, data, context)
        ratings = data.rows["rating"].to_numpy(float)[texts.rows]
        means = texts.sum_by_user(ratings) / texts.counts.clip(1)
        variances = texts.sum_by_user((ratings - means[texts.user_indices]) ** 2) / texts.counts.clip(1)
        self.rating_means_ = np.append(means, 0)
        self.rating_stds_ = np.append(np.sqrt(variances), 0)

        self.similarities_ = None
        if self.similarity != "eqw":
            weights = compute_similarities(self.similarity, data, self.pool_, self.pspd, context).astype(np.float32)
            if self.similarity in RATING_MEASURES:
                weights[texts.counts < self.min_texts] = 0
            self.similarities_ = np.pad(weights, ((0, 1), (0, 0)))

        sizes = [self.neighbours if isinstance(self.neighbours, int) else len(self.pool_)]
        self.neighborhood_sizes_ = np.full((len(VARIANTS), len(self.text_counts_)), sizes[0], np.int32)
        self.dynamic_weights_ = np.zeros(len(self.text_counts_))
        self.selected_variants_ = np.full(len(self.text_counts_), FALLBACK_INDEX, np.int8)
        selects_size = self.neighbours == "per_user" and self.similarities_ is not None
        if selects_size:
            sizes += [size for size in sorted(self.neighbour_counts, reverse=True) if size < len(self.pool_)]
        if selects_size or self.variant in ("auto", "tui_dynamic_weight"):
            errors = self._cross_validate(texts, ratings, out_of_fold, sizes)
            self._select_variants(texts, ratings, errors, shared_out_of_fold)

    def _select_pool(self, text_counts: np.ndarray) -> np.ndarray:
        """Return the most prolific users. Limiting neighbours to them avoids any users × users matrix."""
        ranked = np.argsort(-text_counts, kind="stable")[: min(self.max_pool, np.count_nonzero(text_counts))]
        eligible_count = np.count_nonzero(text_counts[ranked] >= (self.neighbour_texts or self.reliable_texts))
        return np.sort(ranked[: max(eligible_count, 1 if self.neighbour_texts else self.min_pool)])

    def _cross_validate(
        self, texts: RatedTexts, ratings: np.ndarray, out_of_fold: np.ndarray, sizes: list[int]
    ) -> np.ndarray:
        """Select each user's neighbourhood sizes and dynamic weight. Return the errors, of shape (options, users)."""
        user_indices = texts.user_indices
        user_count = len(texts.counts)
        fold_count = self.inferrer_folds
        inferred = self.inferrers_.predict_all(texts.features, self.inferrer_indices_[self.pool_])[texts.rows]
        user_folds = user_indices * fold_count + texts.assign_folds(fold_count)

        def sum_other_folds(values: np.ndarray) -> np.ndarray:
            return texts.sum_by_user(values)[user_indices] - np.bincount(user_folds, values)[user_folds]

        counts = sum_other_folds(np.ones(len(user_indices))).clip(1)
        means = sum_other_folds(ratings) / counts
        stds = np.sqrt((sum_other_folds(ratings**2) / counts - means**2).clip(0))
        target = replace(self._build_target(user_indices, out_of_fold), mean=means, std=stds)
        errors = np.full((FALLBACK_INDEX + 1, user_count), np.inf)
        for size in sizes:
            averages = self._average_neighbors(inferred, user_indices, np.full(len(user_indices), size))
            weights = fit_dynamic_weights(out_of_fold, averages[0], ratings, user_folds, user_count * fold_count)
            is_defined = np.isfinite(weights).reshape(user_count, fold_count)
            weights = np.nan_to_num(weights).reshape(user_count, fold_count)
            # A fold is scored with the other folds' mean weight, or the dynamic variant's error would be biased low.
            other_counts = (is_defined.sum(axis=1, keepdims=True) - is_defined).clip(1)
            text_weights = ((weights.sum(axis=1, keepdims=True) - weights) / other_counts).ravel()[user_folds]
            for index, variant in enumerate(VARIANTS):
                predicted = combine_predictions(variant, averages, target, text_weights)
                user_errors = self._sum_squared_errors(texts, predicted, ratings)
                improved = np.flatnonzero(self._can_cross_validate(texts) & (user_errors < errors[index]))
                errors[index, improved] = user_errors[improved]
                self.neighborhood_sizes_[index, improved] = size
                if index == DYNAMIC_INDEX:
                    self.dynamic_weights_[improved] = (weights.sum(axis=1) / is_defined.sum(axis=1).clip(1))[improved]
        return errors

    def _select_variants(
        self, texts: RatedTexts, ratings: np.ndarray, errors: np.ndarray, shared_out_of_fold: np.ndarray
    ) -> None:
        """Set `selected_variants_` to the option with the lowest error, with a margin in favour of the default."""
        default_index = STATIC_INDEX
        if self.shared_inferrer_ and texts.counts[self.pool_].min() < self.reliable_texts:
            default_index = FALLBACK_INDEX
            predicted = self.shared_inferrer_.predict(texts.features)
            predicted = np.where(np.isnan(shared_out_of_fold), predicted, shared_out_of_fold)
            errors[FALLBACK_INDEX] = self._sum_squared_errors(texts, predicted[texts.rows], ratings)
        errors[default_index] *= 1 - self.selection_margin / texts.counts.clip(self.selection_margin + 1)
        self.selected_variants_[:-1] = np.where(self._can_cross_validate(texts), errors.argmin(axis=0), FALLBACK_INDEX)

    def _can_cross_validate(self, texts: RatedTexts) -> np.ndarray:
        return texts.counts >= max(self.min_texts, 2)

    def _sum_squared_errors(self, texts: RatedTexts, predicted: np.ndarray, ratings: np.ndarray) -> np.ndarray:
        return texts.sum_by_user((predicted.clip(self.scale_.low, self.scale_.high) - ratings) ** 2)

    def _build_target(self, user_indices: np.ndarray, inferred: np.ndarray) -> TargetUser:
        counts = self.text_counts_[user_indices]
        static_weights = counts / (self.smoothing + counts)
        return TargetUser(inferred, self.rating_means_[user_indices], self.rating_stds_[user_indices], static_weights)

    def _average_neighbors(self, inferred: np.ndarray, user_indices: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Apply `average_neighbors` to each text, over as many of its user's nearest neighbours as `sizes` gives."""
        averages = np.empty((3, len(user_indices)))
        means = self.rating_means_[self.pool_].astype(np.float32)
        stds = self.rating_stds_[self.pool_].astype(np.float32)
        for rows in iter_row_blocks(len(user_indices), 64 * len(self.pool_)):
            users, first_rows, inverse = np.unique(user_indices[rows], return_index=True, return_inverse=True)
            weights = self._compute_neighbor_weights(users, sizes[rows][first_rows])[inverse]
            averages[:, rows] = average_neighbors(inferred[rows], weights, means, stds)
        return averages

    def _compute_neighbor_weights(self, users: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return weights of shape (users, pool) that exclude oneself, and are equal for a user similar to no one."""
        equal_weights = (users[:, None] != self.pool_).astype(np.float32)
        if self.similarities_ is None:
            return equal_weights
        weights = self.similarities_[users] * equal_weights
        ranks = (-weights).argsort(axis=1, kind="stable").argsort(axis=1)
        weights *= (ranks < sizes[:, None]) & (weights >= self.min_similarity)
        return np.where(weights.any(axis=1, keepdims=True), weights, equal_weights)

    @override
    def polarities(self, data: Corpus) -> dict[str, pd.DataFrame]:
        features = get_features(data)
        user_indices = lookup_row_users(data, self.authors_)
        inferred = self.inferrers_.predict_all(features, self.inferrer_indices_[self.pool_])
        by_author = self.inferrers_.predict_paired(features, self.inferrer_indices_[user_indices])
        target = self._build_target(user_indices, by_author)
        fallback = self.shared_inferrer_.predict(features) if self.shared_inferrer_ else inferred.mean(axis=1)
        text_counts = self.text_counts_[user_indices]
        has_few_texts = text_counts < self.min_texts

        def build_table(method: str, ratings: np.ndarray) -> pd.DataFrame:
            uses_fallback = np.isnan(ratings)
            if method not in COLD_START_VARIANTS:
                uses_fallback |= has_few_texts
            labels = np.where(text_counts > 0, method, f"{method}, unknown user")
            basis = self.label_basis(user_indices, uses_fallback, labels)
            return self.build_prediction_table(np.where(uses_fallback, fallback, ratings), basis)

        tables = {}
        averages, averaged_sizes = np.empty(0), None  # reused while consecutive variants have the same sizes
        for index, variant in enumerate(VARIANTS):
            if self.variant not in ("auto", variant):
                continue
            sizes = self.neighborhood_sizes_[index, user_indices]
            if averaged_sizes is None or (sizes != averaged_sizes).any():
                averages = self._average_neighbors(inferred, user_indices, sizes)
                averaged_sizes = sizes
            ratings = combine_predictions(variant, averages, target, self.dynamic_weights_[user_indices])
            tables[variant] = build_table(variant, ratings)
        if self.variant == "auto":
            selected = self.selected_variants_[user_indices]
            ratings = np.choose(selected, [*(table["predicted"] for table in tables.values()), fallback])
            basis = self.label_basis(user_indices, has_few_texts, np.array([*VARIANTS, self.fallback])[selected])
            tables = {"auto": self.build_prediction_table(ratings, basis), **tables}
        tables["sisu"] = build_table("sisu", by_author)
        random_ratings = inferred[np.arange(len(data)), _hash_rows(features) % len(self.pool_)]
        tables["random_inferrer"] = self.build_prediction_table(random_ratings, "random")
        return tables


def _hash_rows(features: csr_array) -> np.ndarray:
    """Return a pseudo-random non-negative integer that depends only on each row."""
    return pd.util.hash_array(features @ np.arange(features.shape[1], dtype=float)) >> np.uint64(1)
