"""A shared ridge regression, a calibration curve per user, and a per-user ridge regression on the residuals."""

from dataclasses import dataclass, field
from typing import Annotated, override

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array, hstack

from authorlab.core.capabilities import Polarities
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.numerics.dual import DualSolution, compute_mean_squared_norm, solve_dual
from recsys.interactions import lookup_row_users
from recsys.polarity.curves import CalibrationCurves, CurveConfig
from recsys.polarity.texts import RatedTexts, get_features, multiply_paired_rows, stack_weights
from recsys.scale import RatingScale

Penalties = Annotated[list[PositiveFloat], Field(min_length=1)]


@dataclass
class PersonalRidge(Model, Polarities):
    """Predicts g_u(w·x) + v_u·x from a text's features x, with shared weights w and the author's curve and weights.

    Attributes:
        penalties: The candidate penalties on w, relative to the texts' mean squared norm.
        personal_penalties: The same for v_u.
        min_texts: The number of rated texts from which a user gets v_u.
        folds: The number of cross-validation folds. With three penalties, four folds fill one SIMD pass.
        indicator_scale: The value of a user's indicator feature, relative to the texts' root mean squared norm.
        level_prior: The pseudo-count that shrinks a user's mean, which is removed when the penalty on w is selected.
        tolerance: The stopping tolerance of the dual solver.
        curves: The parameters of g_u.
        scale_: The scale of the training ratings.
        text_counts_: Each user's number of rated texts, followed by 0 for unknown users.
        penalty_: The selected penalty on w.
        weights_: w.
        curves_: g_u.
        personal_penalty_: The selected penalty on v_u, or None if no penalty improves the held-out error.
        personal_weights_: v_u, with one row per user who has it.
        personal_indices_: Each user's row of `personal_weights_`, or -1.
    """

    penalties: Penalties
    personal_penalties: Penalties
    min_texts: PositiveInt
    folds: Annotated[int, Field(ge=2)]
    indicator_scale: NonNegativeFloat
    level_prior: PositiveFloat
    tolerance: PositiveFloat
    curves: CurveConfig

    scale_: RatingScale = field(init=False, repr=False)
    text_counts_: np.ndarray = field(init=False, repr=False)
    penalty_: float = field(init=False, repr=False)
    weights_: np.ndarray = field(init=False, repr=False)
    curves_: CalibrationCurves = field(init=False, repr=False)
    personal_penalty_: float | None = field(init=False, repr=False)
    personal_weights_: csr_array = field(init=False, repr=False)
    personal_indices_: np.ndarray = field(init=False, repr=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        texts = RatedTexts.from_corpus(data)
        self.scale_ = texts.scale
        self.text_counts_ = np.append(texts.counts, 0)
        # Later stages are fitted to out-of-fold scores, which are distributed like the scores of new texts.
        scores = self._fit_shared_weights(texts)
        self.curves_ = CalibrationCurves.fit(scores, texts, self.curves)
        self._fit_personal_weights(texts, texts.targets - self.curves_.predict(scores, texts.user_indices))

    def _fit_shared_weights(self, texts: RatedTexts) -> np.ndarray:
        """Fit w, with a user indicator that absorbs each user's mean. Return the out-of-fold scores w·x."""
        text_count = len(texts.rows)
        user_count = len(texts.counts)
        feature_count = texts.features.shape[1]
        squared_norm = compute_mean_squared_norm(texts.features)
        folds = texts.assign_folds(self.folds)
        indicator_values = np.full(text_count, self.indicator_scale * squared_norm**0.5, np.float32)
        indptr = np.arange(text_count + 1, dtype=np.int32)
        indicators = csr_array((indicator_values, texts.user_indices, indptr), (text_count, user_count))
        features = hstack([texts.features[texts.rows], indicators], "csr")
        solution, out_of_fold = self._fit_ridges(
            features, texts.targets, folds, squared_norm * np.array(self.penalties)
        )
        user_weights = solution.weights[feature_count:].reshape(user_count, 1 + self.folds, -1)
        scores = out_of_fold - indicator_values[:, None] * user_weights[texts.user_indices, 1 + folds]
        # The curves rescale the scores, so penalties are compared by correlation and not by squared error.
        best = int(np.argmax([self._compute_within_user_correlation(column, texts) for column in scores.T]))
        self.penalty_ = self.penalties[best]
        self.weights_ = solution.weights[:feature_count, best].copy()
        return scores[:, best]

    def _fit_personal_weights(self, texts: RatedTexts, residuals: np.ndarray) -> None:
        """Fit v_u to `residuals` with the penalty that most reduces the out-of-fold error, if any does."""
        penalties = compute_mean_squared_norm(texts.features) * np.array(self.personal_penalties)
        folds = texts.assign_folds(self.folds)
        users = np.flatnonzero(texts.counts >= self.min_texts)

        def fit_user(user: int, features: csr_array, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            rows = slice(texts.offsets[user], texts.offsets[user + 1])
            solution, out_of_fold = self._fit_ridges(features, residuals[rows], folds[rows], penalties)
            gains = (residuals[rows] ** 2).sum() - ((out_of_fold - residuals[rows, None]) ** 2).sum(axis=0)
            # Features that occur once hold most of the weights, and contribute little of the gain.
            is_repeated = np.bincount(features.indices) > 1
            return columns[is_repeated], solution.weights[is_repeated, : len(penalties)], gains

        fitted = texts.map_users(users, fit_user)
        total_gains = sum((gains for _, _, gains in fitted), np.zeros(len(penalties)))
        best = int(total_gains.argmax())
        if total_gains[best] <= 0:
            users, fitted = users[:0], []
        self.personal_penalty_ = self.personal_penalties[best] if fitted else None
        blocks = [(columns, weights[:, [best]]) for columns, weights, _ in fitted]
        self.personal_weights_ = stack_weights(blocks, len(self.weights_))
        self.personal_indices_ = np.full(len(self.text_counts_), -1, np.int32)
        self.personal_indices_[users] = np.arange(len(users))

    def _fit_ridges(
        self, features: csr_array, targets: np.ndarray, folds: np.ndarray, penalties: np.ndarray
    ) -> tuple[DualSolution, np.ndarray]:
        """Fit each penalty to all texts, then without each fold. Also return scores of shape (texts, penalties)."""
        bounds = np.where(folds[:, None] != np.arange(-1, self.folds), np.inf, 0).repeat(len(penalties), axis=1)
        ridges = np.tile(penalties, 1 + self.folds)
        solution = solve_dual(
            features, targets[:, None], -bounds, bounds, ridges, len(ridges), tolerance=self.tolerance
        )
        return solution, solution.scores.reshape(len(targets), 1 + self.folds, -1)[np.arange(len(targets)), 1 + folds]

    def _compute_within_user_correlation(self, scores: np.ndarray, texts: RatedTexts) -> float:
        """Return a value proportional to the correlation of `scores` and ratings, less each user's shrunk mean."""
        scores, ratings = (
            values - (texts.sum_by_user(values) / (texts.counts + self.level_prior))[texts.user_indices]
            for values in (scores - scores.mean(), texts.targets)
        )
        return scores @ ratings / (np.linalg.norm(scores) or 1)

    @override
    def polarities(self, data: Corpus) -> pd.DataFrame:
        features = get_features(data)
        user_indices = lookup_row_users(data, self.authors_)
        personal_indices = self.personal_indices_[user_indices]
        predicted = self.curves_.predict(features @ self.weights_, user_indices)
        predicted += multiply_paired_rows(features, self.personal_weights_, personal_indices)
        codes = (self.text_counts_[user_indices] > 0).astype(int) + (personal_indices >= 0)
        basis = pd.Categorical.from_codes(codes, ["unknown user", "user's scale", "user's scale and words"])
        return pd.DataFrame({"predicted": self.scale_.to_ratings(predicted), "basis": basis})
