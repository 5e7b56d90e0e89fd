"""Compare a text's best score with those of the best author's own held-out texts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from authorlab.serialization.records import storable
from stylometry.attribution.calibration import Calibration, HeldOutScores

MIN_DEVIATION = 1e-6  # held-out margins can be equal


@storable("stylometry.OwnMarginModel")
@dataclass(frozen=True)
class OwnMarginModel:
    """The margin of an author's own texts, N(μ, σ²), against that of a similar outsider's, N(U × μ, σ²).

    A margin is an author's score minus the mean score, and U is uniform on [0, 1]: an outsider in the same series or
    genre can resemble the author to any degree. σ is mostly variation between files, so it does not fall with length.

    Attributes:
        means: Each author's μ.
        deviation: σ.
        score_growth: The factor by which the final model's scores exceed those of a fold's model, which saw less data.
    """

    means: np.ndarray
    deviation: float
    score_growth: float

    @classmethod
    def fit(
        cls, folds: list[HeldOutScores], calibration: Calibration, author_count: int, growth_exponent: float
    ) -> OwnMarginModel:
        """Fit to the held-out scores. Each μ is shrunk toward the overall mean with the weight of one text.

        Args:
            folds: The held-out scores.
            calibration: The calibration that combines the members' scores.
            author_count: The number of training authors.
            growth_exponent: Scores grow with this power of the number of training texts.
        """
        parts = []
        for fold in folds:
            scores = fold.scores @ calibration.weights
            if calibration.author_offsets is not None:
                scores += calibration.author_offsets[fold.author_indices]
            rows, columns = np.nonzero(fold.labels)
            parts.append(
                ((scores[rows, columns] - scores.mean(axis=1)[rows]), fold.author_indices[columns], fold.weights[rows])
            )
        margins, authors, weights = map(np.concatenate, zip(*parts))
        author_weights = np.bincount(authors, weights, author_count)
        sums = np.bincount(authors, weights * margins, author_count)
        means = (sums + np.average(margins, weights=weights)) / (author_weights + 1)
        degrees_of_freedom = max(weights.sum() - np.count_nonzero(author_weights), 1)
        deviation = max(np.sqrt(weights @ (margins - means[authors]) ** 2 / degrees_of_freedom), MIN_DEVIATION)
        train_fraction = np.mean([fold.train_fraction for fold in folds])
        return cls(means.clip(deviation), float(deviation), float(train_fraction**-growth_exponent))

    def compute_outsider_log_ratios(self, scores: np.ndarray) -> np.ndarray:
        """Return each text's log-likelihood ratio of a similar outsider over its best author, given its `scores`."""
        margins = (scores.max(axis=1) - scores.mean(axis=1)) / (self.score_growth * self.deviation)
        means = self.means[scores.argmax(axis=1)] / self.deviation
        upper, lower = log_ndtr(means - margins), log_ndtr(-margins)
        outsider_log_densities = upper + np.log1p(-np.exp(lower - upper)) - np.log(means)
        return outsider_log_densities + ((margins - means) ** 2 + np.log(2 * np.pi)) / 2
