"""One inferrer for all users (SIMU), and one for each user (SISU): section 6.2 of the thesis."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, override

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from authorlab.core.capabilities import Polarities
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.splits.given import is_rated
from authorlab.splits.groups import get_group_ids
from recsys.interactions import lookup_row_users
from recsys.polarity.inferrers import InferrerBank, InferrerConfig, InferrerKind, fit_inferrer, fit_user_inferrers
from recsys.polarity.texts import RatedTexts, get_features
from recsys.scale import RatingScale


@dataclass
class PolarityModel(Model, Polarities):
    """The base class of the thesis's polarity models.

    Attributes:
        inferrer: The kind of linear model.
        cost: The SVM cost C, times the texts' mean squared norm.
        epsilon: The error that SVR ignores, in quarters of the rating scale.
        intercept_weight: The square of the constant feature, relative to the texts' mean squared norm.
        inferrer_folds: The number of folds from which out-of-fold ratings are computed.
        text_share: The fraction of each user's rated texts that keep their rating (Table 6.3).
        scale_: The scale of the training ratings.
    """

    inferrer: InferrerKind
    cost: PositiveFloat
    epsilon: NonNegativeFloat
    intercept_weight: NonNegativeFloat
    inferrer_folds: Annotated[int, Field(ge=2)]
    text_share: PositiveFloat

    scale_: RatingScale = field(init=False, repr=False)

    @property
    def inferrer_config(self) -> InferrerConfig:
        """The parameters of each inferrer."""
        return InferrerConfig(self.inferrer, self.cost, self.inferrer_folds, self.epsilon, self.intercept_weight)

    def subsample_ratings(self, data: Corpus, context: Context) -> Corpus:
        """Return `data` with the ratings removed from all but `text_share` of each user's rated texts."""
        if self.text_share >= 1:
            return data
        is_removed = is_rated(data) & ~_sample_rated_rows(RatedTexts.from_corpus(data), self.text_share, context)
        return replace(data, rows=data.rows.assign(rating=data.rows["rating"].mask(is_removed)))

    def fit_shared_inferrer(self, texts: RatedTexts, data: Corpus, mask: np.ndarray) -> tuple[InferrerBank, np.ndarray]:
        """Fit one inferrer to the rows of `data` in `mask`. Return it, and those rows' out-of-fold ratings."""
        ratings = data.rows["rating"].to_numpy(float)[mask]
        folds = pd.factorize(get_group_ids(data)[mask])[0] % self.inferrer_folds
        features = texts.features if mask.all() else texts.features[mask]
        inferrer = fit_inferrer(features, ratings, folds, self.inferrer_config, texts.scale.unit)
        columns = np.arange(features.shape[1], dtype=np.int32)
        return InferrerBank.from_inferrers(self.inferrer, [(columns, inferrer)], len(columns)), inferrer.out_of_fold

    def build_prediction_table(self, ratings: np.ndarray, basis: np.ndarray | str) -> pd.DataFrame:
        """Return the table that `polarities` specifies, with `ratings` clipped to the scale."""
        predicted = ratings.astype(float).clip(self.scale_.low, self.scale_.high)
        return pd.DataFrame({"predicted": predicted, "basis": basis}).astype({"basis": "category"})


@dataclass
class SIMU(PolarityModel):
    """Single inferrer, multiple users: one linear model of all users' texts (thesis, section 6.2).

    Attributes:
        shared_inferrer_: That model.
    """

    shared_inferrer_: InferrerBank = field(init=False, repr=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        data = self.subsample_ratings(data, context)
        texts = RatedTexts.from_corpus(data)
        self.scale_ = texts.scale
        self.shared_inferrer_, _ = self.fit_shared_inferrer(texts, data, is_rated(data))

    @override
    def polarities(self, data: Corpus) -> dict[str, pd.DataFrame]:
        return {
            "simu": self.build_prediction_table(self.shared_inferrer_.predict(get_features(data)), "simu"),
            "global_mean": self.build_prediction_table(np.full(len(data), self.scale_.mean), "global mean"),
        }


@dataclass
class PerUserModel(PolarityModel):
    """An inferrer for each user with enough rated texts, and a fallback for the others (thesis, section 6.5.5).

    Arrays by user end with an entry for unknown users.

    Attributes:
        min_texts: The number of rated texts below which a user gets the fallback.
        fallback: The name of the fallback. `simu` is a shared inferrer.
        fallback_texts: The most texts to which that inferrer is fitted.
        inferrers_: The users' inferrers.
        inferrer_indices_: Each user's index in `inferrers_`, or -1.
        text_counts_: Each user's number of rated texts.
        shared_inferrer_: The shared inferrer, or None for another fallback.
    """

    min_texts: PositiveInt
    fallback: str
    fallback_texts: PositiveInt

    inferrers_: InferrerBank = field(init=False, repr=False)
    inferrer_indices_: np.ndarray = field(init=False, repr=False)
    text_counts_: np.ndarray = field(init=False, repr=False)
    shared_inferrer_: InferrerBank | None = field(init=False, repr=False)

    def fit_inferrers(self, texts: RatedTexts, data: Corpus, users: np.ndarray) -> np.ndarray:
        """Fit the inferrers of `users`. Return each rated text's out-of-fold rating by its user's inferrer, or NaN."""
        fitted = fit_user_inferrers(texts, data, users, self.inferrer_config)
        self.scale_ = texts.scale
        self.inferrers_ = InferrerBank.from_inferrers(self.inferrer, fitted, texts.features.shape[1])
        self.text_counts_ = np.append(texts.counts, 0)
        self.inferrer_indices_ = np.full(len(data.authors) + 1, -1)
        self.inferrer_indices_[users] = np.arange(len(users))
        out_of_fold = np.full(len(texts.rows), np.nan)
        has_inferrer = self.inferrer_indices_[texts.user_indices] >= 0
        out_of_fold[has_inferrer] = np.concatenate([[], *(inferrer.out_of_fold for _, inferrer in fitted)])
        return out_of_fold

    def fit_fallback(self, texts: RatedTexts, data: Corpus, context: Context) -> np.ndarray:
        """Set `shared_inferrer_`. Return each row's out-of-fold rating by it, or NaN if the row did not train it."""
        self.shared_inferrer_ = None
        out_of_fold = np.full(len(data), np.nan)
        if self.fallback == "simu":
            mask = _sample_rated_rows(texts, self.fallback_texts / len(texts.rows), context)
            self.shared_inferrer_, out_of_fold[mask] = self.fit_shared_inferrer(texts, data, mask)
        return out_of_fold

    def label_basis(self, user_indices: np.ndarray, uses_fallback: np.ndarray, default: np.ndarray | str) -> np.ndarray:
        """Return each text's `basis`: the fallback and its cause where `uses_fallback`, and otherwise `default`."""
        is_known = self.text_counts_[user_indices] > 0
        causes = np.where(is_known, f"{self.fallback}, few rated texts", f"{self.fallback}, unknown user")
        return np.where(uses_fallback, causes, default)


@dataclass
class SISU(PerUserModel):
    """Single inferrer, single user: a linear model of only the author's texts (thesis, section 6.2)."""

    fallback: Literal["simu", "mean"]

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        data = self.subsample_ratings(data, context)
        texts = RatedTexts.from_corpus(data)
        self.fit_inferrers(texts, data, np.flatnonzero(texts.counts >= self.min_texts))
        self.fit_fallback(texts, data, context)

    @override
    def polarities(self, data: Corpus) -> pd.DataFrame:
        features = get_features(data)
        user_indices = lookup_row_users(data, self.authors_)
        ratings = self.inferrers_.predict_paired(features, self.inferrer_indices_[user_indices])
        uses_fallback = np.isnan(ratings)
        fallback = self.shared_inferrer_.predict(features) if self.shared_inferrer_ else self.scale_.mean
        basis = self.label_basis(user_indices, uses_fallback, "sisu")
        return self.build_prediction_table(np.where(uses_fallback, fallback, ratings), basis)


def _sample_rated_rows(texts: RatedTexts, fraction: float, context: Context) -> np.ndarray:
    """Return a mask of corpus rows that holds `fraction` of each user's rated texts, to within one text."""
    order = np.lexsort((context.rng().random(len(texts.rows)), texts.user_indices))
    is_sampled = np.diff(np.ceil(np.arange(len(order) + 1) * min(fraction, 1))) > 0
    mask = np.zeros(texts.features.shape[0], bool)
    mask[texts.rows[order[is_sampled]]] = True
    return mask
