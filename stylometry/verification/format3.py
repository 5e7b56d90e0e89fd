"""The ratio of a verifier that was saved in format 3. It has only n-gram scores, and fixed shrinkage constants."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from authorlab.core.corpus import Corpus
from authorlab.serialization.records import storable
from stylometry.chunks import get_text_lengths
from stylometry.outliers import OutlierConfig, OutlierDetector
from stylometry.verification.background import Reference, TrialRows
from stylometry.verification.chunk_table import ChunkPair

# These values are part of the format.
OUTLIER_Z = 4.0  # the outlier z-score at which a side halves the log-ratio
TYPICAL_SIMILARITY = 0.5  # z-scores are multiplied by 1 + the similarity's excess over this
MAX_Z_FACTOR = 4.0


@storable("stylometry.RatioCalibration")
@dataclass(frozen=True)
class RatioCalibration:
    """log LR = b + (w + v × size) × mean(z) + Σ wₖ zₖ, for the standardised scores z, clipped to ±`bound`.

    The last column of a score matrix is the trial's size: the logarithm of its effective number of chunk pairs.

    Attributes:
        mean: The mean of each column.
        deviation: The standard deviation of each score, and 1 for the size.
        size_range: The range of the training sizes, to which a size is clipped.
        weights: b, w, v and the wₖ.
        bound: The largest magnitude of a natural log-ratio that the training data can support.
    """

    mean: np.ndarray
    deviation: np.ndarray
    size_range: np.ndarray
    weights: np.ndarray
    bound: float

    def compute_similarities(self, scores: np.ndarray) -> np.ndarray:
        """Return each trial's mean standardised score."""
        return self._build_features(scores)[:, 1]

    def compute_log_ratios(self, scores: np.ndarray) -> np.ndarray:
        """Return each trial's natural log-likelihood ratio."""
        return (self._build_features(scores) @ self.weights).clip(-self.bound, self.bound)

    def _build_features(self, scores: np.ndarray) -> np.ndarray:
        z_scores = (scores - self.mean)[:, :-1] / self.deviation[:-1]
        sizes = scores[:, -1].clip(*self.size_range) - self.mean[-1]
        mean_z = z_scores.mean(axis=1)
        return np.column_stack([np.ones(len(scores)), mean_z, mean_z * sizes, z_scores])


def score_pairs(reference: Reference, kinds: list[csr_array], hashes: np.ndarray, pairs: list[ChunkPair]) -> np.ndarray:
    """Return the score matrix of `pairs`, given each chunk's features by kind of n-gram and its text's hash."""
    no_impostors = np.zeros(0, int)
    trials = [TrialRows(*pair, reference.find_copies(hashes[np.concatenate(pair)]), no_impostors) for pair in pairs]
    ones = np.ones(len(hashes))
    scores = [model.score_trials(kind, trials, ones, ones) for model, kind in zip(reference.backgrounds, kinds)]
    sizes = [np.log(len(questioned) * len(known)) for questioned, known in pairs]
    return np.column_stack([*(kind_scores.similarities for kind_scores in scores), sizes])


def compute_shrinkage(
    detector: OutlierDetector, config: OutlierConfig, questioned: Corpus, known: Corpus, similarities: np.ndarray
) -> np.ndarray:
    """Return the factor on each trial's log-ratio for outliers and short texts.

    Args:
        detector: The outlier detector of the reference population.
        config: Its parameters.
        questioned: One text per trial, whose author is the claimed one.
        known: The known texts.
        similarities: The result of `RatioCalibration.compute_similarities`.
    """

    def score_outliers(data: Corpus) -> np.ndarray:
        return np.array(detector.score_texts(data, np.zeros(len(data), int), config))

    claimed_authors = known.authors.get_indexer(questioned.authors)[questioned.link_authors]
    lengths = get_text_lengths(known) + 1e-9
    author_lengths = lengths @ known.authorship
    author_scores = (score_outliers(known) * lengths) @ known.authorship / author_lengths
    z_factors = (1 + similarities - TYPICAL_SIMILARITY).clip(1, MAX_Z_FACTOR)
    shrinkage = np.ones(len(questioned))
    for z_scores, foreign_probabilities in (score_outliers(questioned), author_scores[:, claimed_authors]):
        shrinkage *= (1 - foreign_probabilities) * expit(config.z_slope * (OUTLIER_Z - z_scores * z_factors))
    shorter_lengths = np.minimum(get_text_lengths(questioned), author_lengths[claimed_authors])
    return shrinkage * np.sqrt((shorter_lengths / (1 + detector.short_length)).clip(max=1))
