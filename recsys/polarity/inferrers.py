"""Inferrers, the thesis's term for linear models from a text's features to its rating."""

import zlib
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, Self

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.numerics.dual import compute_mean_squared_norm, solve_dual
from authorlab.serialization.records import storable
from recsys.polarity.texts import RatedTexts, multiply_paired_rows, stack_weights

InferrerKind = Literal["svr", "ridge", "svm_ovo", "svm_ova"]
REGRESSION_KINDS = ("svr", "ridge")
MAX_DISCRETE_LEVELS = 21  # a scale with more distinct ratings is treated as continuous
OUTPUTS_PER_BLOCK = 64  # weight vectors that are densified at a time


@dataclass(frozen=True)
class InferrerConfig:
    """The parameters of one inferrer, which `PolarityModel` documents."""

    kind: InferrerKind
    cost: float
    fold_count: int
    epsilon: float
    intercept_weight: float


@dataclass(frozen=True)
class Inferrer:
    """One fitted inferrer. A regression has one output, and a classifier one per class or pair of classes.

    Attributes:
        weights: Of shape (features, outputs).
        intercepts: Of shape (outputs,).
        class_pairs: The ratings that a positive and a negative score indicate, of shape (outputs, 2).
        out_of_fold: Each training text's rating as predicted without its fold.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    class_pairs: np.ndarray
    out_of_fold: np.ndarray


def fit_inferrer(
    features: csr_array, ratings: np.ndarray, folds: np.ndarray, config: InferrerConfig, rating_unit: float
) -> Inferrer:
    """Fit an inferrer to all texts and one without each fold, in the same passes over the data.

    Args:
        features: Of shape (texts, features).
        ratings: The rating of each text.
        folds: The fold of each text, below `config.fold_count`.
        config: The parameters.
        rating_unit: `RatingScale.unit`, in which a regression's errors are measured.
    """
    kind = config.kind
    squared_norm = compute_mean_squared_norm(features)
    is_train = (folds[:, None] != np.arange(-1, config.fold_count))[:, :, None]  # the first model uses every text
    if kind in REGRESSION_KINDS:
        offsets = (ratings[:, None, None] * is_train).sum(axis=0) / is_train.sum(axis=0).clip(1)
        offsets[~is_train.any(axis=0)] = ratings.mean()
        class_pairs = np.zeros((1, 2))
        unit = rating_unit
        targets = (ratings[:, None, None] - offsets) / unit
        upper = np.where(is_train, config.cost / squared_norm if kind == "svr" else np.inf, 0)
        lower = -upper
        ridge = squared_norm / config.cost if kind == "ridge" else 0.0
    else:
        class_pairs, signs = _encode_classes(discretize_ratings(ratings), kind)
        offsets = np.zeros((1 + config.fold_count, 1))
        unit = 1.0
        targets = signs[:, None, :] * is_train
        upper = np.where(targets > 0, np.inf, 0)
        lower = np.where(targets < 0, -np.inf, 0)
        ridge = squared_norm / (2 * config.cost)
    targets, lower, upper = (array.reshape(len(ratings), -1) for array in (targets, lower, upper))
    epsilon = config.epsilon if kind == "svr" else 0.0
    intercept = config.intercept_weight * squared_norm
    solution = solve_dual(features, targets, lower, upper, ridge, len(class_pairs), intercept, epsilon)
    scores = unit * solution.scores.reshape(len(ratings), 1 + config.fold_count, -1) + offsets
    out_of_fold = decode_scores(kind, scores[np.arange(len(ratings)), 1 + folds], class_pairs)
    intercepts = unit * solution.intercepts + offsets[0]
    return Inferrer(np.float32(unit) * solution.weights, intercepts, class_pairs, out_of_fold)


def _encode_classes(labels: np.ndarray, kind: InferrerKind) -> tuple[np.ndarray, np.ndarray]:
    """Return `Inferrer.class_pairs`, and each text's sign for each output: 1, -1, or 0 if the output ignores it."""
    classes = np.unique(labels)
    pairs = combinations(classes, 2) if kind == "svm_ovo" and len(classes) > 1 else zip(classes, classes)
    class_pairs = np.array(list(pairs), float)
    is_positive = labels[:, None] == class_pairs[:, 0]
    is_negative = (labels[:, None] == class_pairs[:, 1]) | (kind == "svm_ova")
    return class_pairs, np.select([is_positive, is_negative], [1.0, -1.0], 0.0)


def discretize_ratings(ratings: np.ndarray) -> np.ndarray:
    """Return `ratings` unchanged if their scale is discrete, and otherwise rounded to eleven evenly spaced levels."""
    if len(np.unique(ratings)) <= MAX_DISCRETE_LEVELS:
        return ratings
    step = np.ptp(ratings) / 10
    return ratings.min() + step * np.round((ratings - ratings.min()) / step)


def decode_scores(kind: str, scores: np.ndarray, class_pairs: np.ndarray) -> np.ndarray:
    """Convert one inferrer's `scores`, of shape (texts, outputs), to a rating per text."""
    if kind == "svm_ova":
        return class_pairs[scores.argmax(axis=1), 0]
    if kind == "svm_ovo":
        classes = np.unique(class_pairs)
        winners = np.where(scores > 0, class_pairs[:, 0], class_pairs[:, 1])
        return classes[np.argmax([(winners == label).sum(axis=1) for label in classes], axis=0)]
    return scores[:, 0]


def fit_user_inferrers(
    texts: RatedTexts, data: Corpus, users: np.ndarray, config: InferrerConfig
) -> list[tuple[np.ndarray, Inferrer]]:
    """Return the feature columns and the inferrer of each of `users`.

    Most users have the same texts in every GivenX fold, so inferrers are cached on the data set.
    """
    ratings = data.rows["rating"].to_numpy(float)[texts.rows]
    folds = texts.assign_folds(config.fold_count)
    cache = data.source.cache.setdefault(("inferrers", config.kind), {})
    names = data.authors.tolist()

    def fit_user(user: int, features: csr_array, columns: np.ndarray) -> tuple[np.ndarray, Inferrer]:
        rows = slice(texts.offsets[user], texts.offsets[user + 1])
        checksums = map(zlib.crc32, (folds[rows], features.indptr, features.indices, features.data))
        key = (config, texts.scale.unit, ratings[rows].tobytes(), *checksums)
        cached_key, cached = cache.get(names[user], (None, None))
        if key == cached_key:
            return columns, cached
        inferrer = fit_inferrer(features, ratings[rows], folds[rows], config, texts.scale.unit)
        if cached is None or len(inferrer.out_of_fold) >= len(cached.out_of_fold):
            cache[names[user]] = (key, inferrer)
        return columns, inferrer

    return texts.map_users(users, fit_user)


@storable("recsys.InferrerBank")
@dataclass(frozen=True)
class InferrerBank:
    """Several inferrers of one kind, stacked in one sparse matrix.

    Attributes:
        kind: Their `InferrerKind`.
        offsets: Inferrer n has the outputs `offsets[n]:offsets[n + 1]`.
        weights: Of shape (outputs, features).
        intercepts: Of shape (outputs,).
        class_pairs: Of shape (outputs, 2), as in `Inferrer`.
    """

    kind: str
    offsets: np.ndarray
    weights: csr_array
    intercepts: np.ndarray
    class_pairs: np.ndarray

    @classmethod
    def from_inferrers(cls, kind: str, fitted: list[tuple[np.ndarray, Inferrer]], feature_count: int) -> Self:
        """Stack (feature columns, inferrer) pairs."""
        inferrers = [inferrer for _, inferrer in fitted]
        return cls(
            kind,
            np.cumsum([0, *(len(inferrer.class_pairs) for inferrer in inferrers)]),
            stack_weights([(columns, inferrer.weights) for columns, inferrer in fitted], feature_count),
            np.concatenate([np.empty(0), *(inferrer.intercepts for inferrer in inferrers)]),
            np.concatenate([np.empty((0, 2)), *(inferrer.class_pairs for inferrer in inferrers)]),
        )

    def predict_all(self, features: csr_array, inferrer_indices: np.ndarray) -> np.ndarray:
        """Return the rating of every text by every given inferrer, of shape (texts, `inferrer_indices`)."""
        ratings = np.empty((features.shape[0], len(inferrer_indices)), np.float32)
        block_size = max(1, OUTPUTS_PER_BLOCK // np.diff(self.offsets).max(initial=1))
        for start in range(0, len(inferrer_indices), block_size):
            block = inferrer_indices[start : start + block_size]
            output_ranges = [np.arange(self.offsets[index], self.offsets[index + 1]) for index in block]
            scores = features @ self.weights[np.concatenate(output_ranges)].toarray("F").T
            position = 0
            for column, outputs in enumerate(output_ranges, start):
                inferrer_scores = scores[:, position : position + len(outputs)] + self.intercepts[outputs]
                ratings[:, column] = decode_scores(self.kind, inferrer_scores, self.class_pairs[outputs])
                position += len(outputs)
        return ratings

    def predict_paired(self, features: csr_array, inferrer_indices: np.ndarray) -> np.ndarray:
        """Return each text's rating by its entry of `inferrer_indices`, or NaN where that is -1."""
        if self.kind in REGRESSION_KINDS:
            intercepts = np.append(self.intercepts, np.nan)[inferrer_indices]
            return multiply_paired_rows(features, self.weights, inferrer_indices) + intercepts
        ratings = np.full(len(inferrer_indices), np.nan)
        for index in np.unique(inferrer_indices[inferrer_indices >= 0]):
            mask = inferrer_indices == index
            ratings[mask] = self.predict_all(features[mask], index[None])[:, 0]
        return ratings

    def predict(self, features: csr_array) -> np.ndarray:
        """Return each text's rating by the first inferrer, for a bank that holds only one."""
        return self.predict_paired(features, np.zeros(features.shape[0], int))
