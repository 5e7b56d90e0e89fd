"""Similarity scores of two sets of chunks, normalised against a background population."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from authorlab.serialization.records import storable
from authorlab.tasks.ranking import unit_rows

MIN_REFERENCE_COUNT = 3  # needed for a standard deviation that is not degenerate
MAX_ROUNDING_ERROR = 1e-6  # between equal unit vectors in float32


class TrialRows(NamedTuple):
    """The row indices of one trial.

    Attributes:
        questioned: The questioned chunks.
        known: The known chunks.
        excluded: The references that are excluded from this trial's background, such as copies of its chunks.
        impostors: The references that are nearest in topic to the known chunks.
    """

    questioned: np.ndarray
    known: np.ndarray
    excluded: np.ndarray
    impostors: np.ndarray


class BackgroundScores(NamedTuple):
    """The scores of trials in one kind of n-gram. Each is a weighted mean over chunks or pairs of chunks.

    Attributes:
        similarities: Two scores of the questioned against the known chunks, (trials, 2). Column 0 is the cosine as a
            z-score among each chunk's cosines with the references (symmetric score normalisation). Column 1 is the
            partial correlation given the references, which discounts a topic that others share.
        self_similarities: The same between known chunks of different files, or 0 if there is one file.
        impostor_similarities: The questioned chunks' cosine with the impostors, as a z-score among the references.
        dispersions: The standard deviation of the questioned and of the known chunks' cosines with the references,
            (trials, 2). It is high for a text at an extreme of the population's main axes.
    """

    similarities: np.ndarray
    self_similarities: np.ndarray
    impostor_similarities: np.ndarray
    dispersions: np.ndarray


@storable("stylometry.BackgroundModel")
@dataclass(frozen=True)
class BackgroundModel:
    """The profiles of the reference chunks in one kind of n-gram.

    A profile is a chunk's unit vector of n-gram weights, standardised by `mean` and `scale`, and normalised again.

    Attributes:
        mean: The references' mean, (n-grams,).
        scale: Their smoothed standard deviation, which is infinite if all references are equal.
        profiles: The references' profiles, (references, n-grams).
        precision: The inverse of their cosines + 1 + ridge × I, (references, references).
    """

    mean: np.ndarray
    scale: np.ndarray
    profiles: np.ndarray
    precision: np.ndarray

    @classmethod
    def fit(cls, features: csr_array, ridge: float, scale_smoothing: float) -> BackgroundModel:
        """Fit to the reference chunks.

        Args:
            features: Their n-gram weights, (references, n-grams).
            ridge: The penalty of the regression on the references.
            scale_smoothing: The fraction of the mean deviation that is added to each n-gram's.
        """
        vectors = unit_rows(features.toarray())
        mean, deviation = vectors.mean(axis=0), vectors.std(axis=0)
        scale = deviation + deviation.mean() * scale_smoothing + np.float32(1e-9)
        if np.ptp(vectors, axis=0).max() < MAX_ROUNDING_ERROR:  # standardising would only amplify rounding errors
            scale[:] = np.inf
        profiles = unit_rows((vectors - mean) / scale)
        precision = np.linalg.inv(profiles @ profiles.T + 1 + ridge * np.eye(len(vectors)))
        return cls(mean, scale, profiles, precision.astype(np.float32))

    def score_trials(
        self, features: csr_array, trials: list[TrialRows], chunk_weights: np.ndarray, files: np.ndarray
    ) -> BackgroundScores:
        """Score each trial. All its scores are 0 if too few references remain.

        Args:
            features: The n-gram weights of the chunks that `trials` refer to, (chunks, n-grams).
            trials: The trials.
            chunk_weights: The chunks' weights. A pair's weight is their product.
            files: The id of each chunk's file.
        """
        shape = (len(trials), 2)
        scores = BackgroundScores(np.zeros(shape), np.zeros(shape), np.zeros(len(trials)), np.zeros(shape))
        if not self.profiles.any():
            return scores
        profiles = unit_rows((unit_rows(features.toarray()) - self.mean) / self.scale)
        cosines = profiles @ self.profiles.T
        reference_cosines = self.profiles @ self.profiles.T
        reference_sums = reference_cosines.sum(axis=0)
        coefficients = (cosines + 1) @ self.precision
        explained = np.sum(coefficients * (cosines + 1), axis=1)
        for index, (questioned, known, excluded, impostors) in enumerate(trials):
            reference_count = len(self.profiles) - len(excluded)
            if reference_count < MIN_REFERENCE_COUNT:
                continue
            rows = np.append(questioned, known)
            split = len(questioned)
            trial_profiles = profiles[rows]
            pair_cosines = trial_profiles @ trial_profiles[split:].T

            # Centre all products on the mean of this trial's references.
            mean_cosines = (
                np.delete(reference_sums - reference_cosines[excluded].sum(axis=0), excluded) / reference_count
            )
            cohort = np.delete(cosines[rows], excluded, axis=1) - mean_cosines
            mean, deviation = cohort.mean(axis=1), cohort.std(axis=1).clip(1e-4)
            centered = pair_cosines - mean[:, None] - mean[split:] - mean_cosines.mean()
            z_scores = centered * (1 / deviation[:, None] + 1 / deviation[split:]) / 2

            # The regression without the excluded references follows from the Schur complement.
            excluded_coefficients = coefficients[rows][:, excluded]
            correction = np.linalg.solve(self.precision[excluded][:, excluded], excluded_coefficients.T)
            explained_squares = explained[rows] - np.sum(excluded_coefficients * correction.T, axis=1)
            residual_norms = np.sqrt((2 - explained_squares).clip(1e-4))
            explained_products = (
                coefficients[rows] @ (cosines[known] + 1).T - excluded_coefficients @ correction[:, split:]
            )
            residual_products = pair_cosines + 1 - explained_products
            correlations = residual_products / np.outer(residual_norms, residual_norms[split:])

            pair_scores = np.stack([z_scores, correlations])
            questioned_weights = chunk_weights[questioned] / chunk_weights[questioned].sum()
            known_weights = chunk_weights[known] / chunk_weights[known].sum()
            scores.similarities[index] = questioned_weights @ pair_scores[:, :split] @ known_weights
            scores.dispersions[index] = questioned_weights @ deviation[:split], known_weights @ deviation[split:]
            self_weights = np.outer(known_weights, known_weights) * (files[known][:, None] != files[known])
            if self_weights.any():
                scores.self_similarities[index] = np.tensordot(
                    pair_scores[:, split:], self_weights / self_weights.sum()
                )
            if len(impostors):
                excess = cosines[np.ix_(questioned, impostors)].mean(axis=1) - mean[:split] - mean_cosines.mean()
                scores.impostor_similarities[index] = questioned_weights @ (excess / deviation[:split])
        return scores


@storable("stylometry.Reference")
@dataclass(frozen=True)
class Reference:
    """The sample of other authors' chunks against which similarity is normalised.

    Attributes:
        text_hashes: A hash of each chunk's text, by which a trial's own chunks are excluded.
        backgrounds: One model per kind of n-gram.
    """

    text_hashes: np.ndarray
    backgrounds: list[BackgroundModel]

    def find_copies(self, hashes: np.ndarray) -> np.ndarray:
        """Return the indices of the reference chunks whose text has one of `hashes`."""
        return np.flatnonzero(np.isin(self.text_hashes, hashes))
