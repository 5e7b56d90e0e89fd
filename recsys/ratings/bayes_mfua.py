"""Bayesian matrix factorisation whose priors come from user attributes, implicit feedback and item descriptions."""

import logging
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Annotated, override

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from authorlab.core.capabilities import AuthorVectors
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold
from authorlab.numerics.rows import iter_row_blocks
from authorlab.splits.given import get_user_indices
from authorlab.utils.errors import UserError
from recsys.interactions import lookup_row_items
from recsys.linalg import limit_blas_threads
from recsys.ratings.attributes import UserAttributeMixin, UserAttributes
from recsys.ratings.base import Basis, RatingModel, UserFactors, compute_selection_bias, predict_pairs
from recsys.ratings.gaussians import (
    compute_covariances,
    compute_moments,
    compute_posteriors,
    get_means,
    to_partner_weights,
)
from recsys.ratings.implicit_prior import (
    ImplicitFeedbackPrior,
    ImplicitPriorConfig,
    StandardScaler,
    compute_cold_start_weights,
    compute_item_features,
    compute_user_features,
    estimate_rater_offsets,
)
from recsys.ratings.item_texts import ItemTextConfig, ItemTextRegression, compute_lsa_features
from recsys.ratings.listing import ItemBatch
from recsys.ratings.variational import ITEMS, USERS, PriorRegression, VariationalConfig, VariationalEM
from recsys.sparse import get_row_indices
from recsys.tfidf import TextVectorizer, TfidfConfig, WordCounts, get_descriptions

logger = logging.getLogger(__name__)


@dataclass
class BayesMFUA(UserAttributeMixin, RatingModel, AuthorVectors):
    """Models a rating as N(μ + b_u + b_i + x_u·y_i, σ²), with Gaussian posteriors fitted by variational EM.

    A user's posterior is computed at prediction time, so new ratings need no retraining, and each prediction has an
    interval. docs/methods/ratings.md derives the priors.

    Attributes:
        factors: The number of latent factors.
        iterations: The number of EM iterations.
        interval: The probability of the predictive interval.
        attribute_penalty: The ridge penalty on the attribute weights, or None to select it on held-out users.
        attribute_penalties: The candidates of that selection. The largest is used if nothing can be held out.
        max_regression_users: The number of users to which the attribute weights are fitted.
        variational: The initialisation and hyperpriors of EM.
        implicit_prior: The parameters of the implicit-feedback priors.
        item_text: How item descriptions are used.
        tfidf: The size limits of their vectors.
        user_mean_: The prior mean of a user's bias and factors.
        user_covariance_: Their prior covariance for a cold-start user.
        noise_variance_: σ².
        item_moments_: Each item's posterior moments, followed by the prior's for unknown items.
        user_attributes_: The users' attributes.
        attribute_penalty_: The penalty that was used.
        attribute_vectors_: Each attribute's offset to the prior mean.
        implicit_prior_: The implicit-feedback prior. A model of format 1 has none.
        item_text_: The regression for new items, or None without an item table.
    """

    factors: NonNegativeInt
    iterations: PositiveInt
    interval: Annotated[float, Field(gt=0, lt=1)]
    attribute_penalty: PositiveFloat | None
    attribute_penalties: Annotated[list[PositiveFloat], Field(min_length=1)]
    max_regression_users: PositiveInt
    variational: VariationalConfig
    implicit_prior: ImplicitPriorConfig
    item_text: ItemTextConfig
    tfidf: TfidfConfig

    user_mean_: np.ndarray = field(init=False, repr=False)
    user_covariance_: np.ndarray = field(init=False, repr=False)
    noise_variance_: float = field(init=False, repr=False)
    item_moments_: np.ndarray = field(init=False, repr=False)
    user_attributes_: UserAttributes = field(init=False, repr=False)
    attribute_penalty_: float = field(init=False, repr=False)
    attribute_vectors_: np.ndarray = field(init=False, repr=False)
    implicit_prior_: ImplicitFeedbackPrior | None = field(init=False, repr=False)
    item_text_: ItemTextRegression | None = field(init=False, repr=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        self.store_ratings(data, context)
        has_ratings = np.diff(self.ratings_.indptr) > 0
        ratings = self.ratings_[has_ratings]
        with limit_blas_threads():
            solver, scaler = self._factorize(ratings, data, context)
        self.user_attributes_ = self.fit_user_attributes(data, context)
        self.attribute_penalty_ = self.attribute_penalty or self._select_attribute_penalty(data, context)
        self.attribute_vectors_ = self._build_regression(data, self.user_attributes_).solve(self.attribute_penalty_)
        attribute_offsets = self.user_attributes_.lookup(data.authors[has_ratings])[:-1] @ self.attribute_vectors_
        residuals = solver.user_means - self.user_mean_ - attribute_offsets
        rater_offsets = estimate_rater_offsets(ratings, residuals, self.implicit_prior)
        self.implicit_prior_ = ImplicitFeedbackPrior(
            scaler, solver.weights[USERS], solver.prior_covariance[USERS], *rater_offsets
        )

    def _factorize(self, ratings: csr_array, data: Corpus, context: Context) -> tuple[VariationalEM, StandardScaler]:
        """Run EM, and set the item posteriors and the user prior. Return the solver and the user features' scaler."""
        assert self.low_rank_
        config = self.implicit_prior
        warm_weights = 1 - compute_cold_start_weights(ratings, config)
        user_features = compute_user_features(ratings, self.low_rank_, config)
        user_scaler = StandardScaler.fit(user_features, warm_weights, config)
        user_features = user_scaler.transform(user_features) * warm_weights[:, None]

        # Reviews are not used, because a review would leak its own rating.
        word_counts = WordCounts.from_texts(get_descriptions(self.items_, data))
        vectorizer = TextVectorizer.fit(self.tfidf, word_counts)
        tfidf = vectorizer.transform(word_counts)
        item_features = compute_item_features(self.low_rank_, config)
        item_scaler = StandardScaler.fit(item_features, np.ones(len(item_features)), config)
        lsa_features = compute_lsa_features(tfidf, self.item_text, self.low_rank, context.rng(1))
        item_features = np.hstack([item_scaler.transform(item_features), lsa_features])

        solver = VariationalEM(ratings, [user_features, item_features], self.factors, self.variational, context.rng())
        context.solve(solver, self.iterations)
        self.user_mean_ = solver.prior_mean[USERS]
        self.user_covariance_ = solver.marginal_covariance[USERS]
        self.noise_variance_ = solver.noise_variance[0]
        unknown_item = compute_moments(solver.prior_mean[[ITEMS]], solver.marginal_covariance[ITEMS])
        self.item_moments_ = np.concatenate([solver.item_moments, unknown_item])
        self.item_vectors_ = get_means(self.item_moments_, self.factors + 1).copy()

        self.item_text_ = None
        if data.source.items is not None:
            items = super().build_item_batch(self.items_, None)
            unrated = data.source.items[~data.source.items.index.isin(self.items_)]
            counts = self.low_rank_.item_counts
            self.item_text_ = ItemTextRegression.fit(vectorizer, tfidf, items, counts, unrated, self.item_text)
        return solver, user_scaler

    def _build_regression(self, data: Corpus, attributes: UserAttributes) -> PriorRegression:
        users = data.authors[attributes.users.get_indexer(data.authors) >= 0]
        users = users[:: len(users) // self.max_regression_users + 1]
        moments = self._compute_posteriors(self.build_rating_matrix(data, users), np.zeros(1), self.user_covariance_)
        return PriorRegression(moments, attributes.lookup(users)[:-1], self.user_mean_, self.user_covariance_)

    def _select_attribute_penalty(self, data: Corpus, context: Context) -> float:
        fold = self.hold_out_new_users(data, context) if len(self.user_attributes_.users) else None
        if fold is None:
            return max(self.attribute_penalties)
        errors = self._compute_validation_errors(fold, context.child("trial"))
        return self.attribute_penalties[int(np.argmin(errors))]

    def _compute_validation_errors(self, fold: Fold, context: Context) -> list[float]:
        """Return the squared error of each candidate penalty. The attributes are refitted, and the items are not."""
        attributes = self.fit_user_attributes(fold.train, context)
        regression = self._build_regression(fold.train, attributes)
        held_out_attributes = attributes.lookup(fold.test.authors)[:-1]
        observed = self.build_rating_matrix(fold.train, fold.test.authors)
        pairs = (get_user_indices(fold.test), lookup_row_items(fold.test, self.items_))
        errors = []
        for penalty in self.attribute_penalties:
            offsets = held_out_attributes @ regression.solve(penalty)
            moments = self._compute_posteriors(observed, offsets, self.user_covariance_)
            predicted = predict_pairs(get_means(moments, self.factors + 1), self.item_vectors_, *pairs)
            errors.append(np.sum((self.scale_.to_ratings(predicted) - fold.test.rows["rating"].to_numpy()) ** 2))
        return errors

    def _compute_posteriors(self, ratings: csr_array, offsets: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """Return each user's posterior moments under the prior N(`user_mean_` + `offsets`, `covariance`)."""
        prior_means = self.user_mean_ + offsets
        return compute_posteriors(ratings, self.item_moments_, prior_means, covariance, self.noise_variance_)[0]

    def _infer_users(self, data: Corpus, history: Corpus | None) -> tuple[UserFactors, np.ndarray]:
        """Return the posterior means and the posterior moments of `data.authors`."""
        ratings = self.get_training_ratings(data.authors)
        if history is not None:
            self._validate_history(history)
            ratings = _merge_ratings(ratings, self.build_rating_matrix(history, data.authors))
        attributes = self.user_attributes_.lookup(data.authors, data.source.attributes)
        offsets = attributes @ self.attribute_vectors_
        cold_weights = compute_cold_start_weights(ratings, self.implicit_prior)
        warm_covariance = self.user_covariance_
        if self.implicit_prior_ and self.low_rank_:
            cold_offsets = offsets + self.implicit_prior_.compute_cold_start_offsets(ratings, self.implicit_prior)
            warm_offsets = self.implicit_prior_.compute_warm_offsets(ratings, self.low_rank_, self.implicit_prior)
            offsets = cold_weights[:, None] * cold_offsets + (1 - cold_weights[:, None]) * warm_offsets
            warm_covariance = self.implicit_prior_.covariance
        moments = np.empty((len(cold_weights), self.item_moments_.shape[1]), np.float32)
        for weight in np.unique(cold_weights):
            rows = np.flatnonzero(cold_weights == weight)
            covariance = weight * self.user_covariance_ + (1 - weight) * warm_covariance
            moments[rows] = self._compute_posteriors(ratings[rows], offsets[rows], covariance)
        has_input = [np.diff(ratings.indptr) > 0, np.diff(attributes.indptr) > 0]
        basis = np.select(has_input, [Basis.RATINGS, Basis.ATTRIBUTES], Basis.UNKNOWN_USER)
        return UserFactors(get_means(moments, self.factors + 1), basis, cold_weights), moments

    def _validate_history(self, history: Corpus) -> None:
        scale = self.scale_
        ratings = history.require("rating", "the history of a rating model")
        # The training ratings need not reach the ends of their scale.
        outliers = ratings[(ratings < scale.low - scale.unit) | (ratings > scale.high + scale.unit)]
        if len(outliers):
            raise UserError(
                f"the history has a rating of {outliers.iloc[0]:g}, and the training ratings range from {scale.low:g} "
                f"to {scale.high:g}; put both on one scale"
            )
        unknown_count = np.count_nonzero(lookup_row_items(history, self.items_) < 0)
        if unknown_count:
            logger.warning(f"Ignored {unknown_count:,} of {len(history):,} history rows: the model lacks their items.")

    @override
    def build_item_batch(self, names: pd.Index, descriptions: pd.Series | None) -> ItemBatch:
        items = super().build_item_batch(names, descriptions)
        items = replace(items, shrinkage=np.ones_like(items.shrinkage))  # posterior means are already shrunk
        if self.implicit_prior_:
            bias = self.implicit_prior_.compute_selection_bias(self.item_vectors_, self.implicit_prior)
            items = replace(items, selection_bias=bias[items.indices])
        return self.item_text_.impute(items, names, descriptions) if self.item_text_ else items

    @override
    def compute_user_factors(self, data: Corpus, history: Corpus | None) -> dict[str, UserFactors]:
        return {"": self._infer_users(data, history)[0]}

    @override
    def author_vectors(self) -> np.ndarray:
        return self.export_user_vectors()

    @override
    def ratings(self, data: Corpus, history: Corpus | None = None) -> dict[str, pd.DataFrame]:
        size = self.factors + 1
        users, user_moments = self._infer_users(data, history)
        user_indices = get_user_indices(data)
        items, item_indices = self.index_query_items(data)
        item_moments = self.item_moments_[items.indices]
        prior_covariance = compute_covariances(self.item_moments_[-1], size)
        item_moments[items.is_from_text] = compute_moments(items.vectors[items.is_from_text], prior_covariance)
        item_weights = to_partner_weights(item_moments, size)
        mean_squares = np.empty(len(user_indices), np.float32)
        for rows in iter_row_blocks(len(user_indices), 256 * user_moments.shape[1]):
            mean_squares[rows] = np.einsum(
                "nm,nm->n", user_moments[user_indices[rows]], item_weights[item_indices[rows]]
            )
        means = predict_pairs(users.vectors, items.vectors, user_indices, item_indices)
        variances = (mean_squares - means**2).clip(0) + self.noise_variance_
        half_widths = NormalDist().inv_cdf((1 + self.interval) / 2) * np.sqrt(variances)
        means += compute_selection_bias(users, items, user_indices, item_indices)
        table = self.build_prediction_table(users, items, user_indices, item_indices)
        table["low"] = self.scale_.to_ratings(means - half_widths)
        table["high"] = self.scale_.to_ratings(means + half_widths)
        return {"": table}


def _merge_ratings(earlier: csr_array, later: csr_array) -> csr_array:
    """Return both sets of ratings, where one in `later` replaces those of the same pair in `earlier`."""
    user_count, item_count = earlier.shape
    earlier_keys = get_row_indices(earlier).astype(np.int64) * item_count + earlier.indices
    later_keys = get_row_indices(later).astype(np.int64) * item_count + later.indices
    is_current = ~np.isin(earlier_keys, later_keys)
    keys = np.append(earlier_keys[is_current], later_keys)
    values = np.append(earlier.data[is_current], later.data)
    order = np.argsort(keys // item_count, kind="stable")
    user_indices, item_indices = np.divmod(keys[order], item_count)
    indptr = np.searchsorted(user_indices, np.arange(user_count + 1))
    return csr_array((values[order], item_indices.astype(np.int32), indptr.astype(np.int32)), shape=earlier.shape)
