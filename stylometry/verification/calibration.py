"""Map a trial's scores to a likelihood ratio and its interval."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from authorlab.numerics.logit import fit_logit
from authorlab.serialization.records import storable
from stylometry.verification.mismatch import invert_deviations
from stylometry.verification.scores import TrialScores
from stylometry.verification.trials import SAME_AUTHOR, SAME_TOPIC, TrialConfig

MIN_LENGTH_QUANTILE = 0.02  # a robust minimum


@storable("stylometry.RatioModel")
@dataclass(frozen=True)
class RatioModel:
    """log LR = ρ × (w · features), clipped to ±`bound`, by logistic regression with equal weight on both labels.

    The reliability ρ = Π √(n / (n + `half_length`)) over the mean chunk length n of either side is 0 for an empty text.
    A same-author score grows in proportion to ρ, and so does the decision threshold, hence ρ is also a feature.

    Attributes:
        similarity_scales: The inverse standard deviation of each n-gram similarity.
        lambda_g_scales: The same for the two LambdaG scores.
        impostor_scale: The same for the impostor similarity.
        size_statistics: The minimum, mean and maximum of the log effective number of chunk pairs.
        min_lengths: The shortest questioned and known chunks that were fitted. Below, ρ falls with the root of n again.
        half_length: The length in characters at which a side has half its squared reliability.
        weights: w in row 0, followed by its bootstrap replicates, (1 + replicates, features).
        bound: The largest magnitude of a natural log-ratio that the training data can support.
    """

    similarity_scales: np.ndarray
    lambda_g_scales: np.ndarray
    impostor_scale: float
    size_statistics: np.ndarray
    min_lengths: np.ndarray
    half_length: float
    weights: np.ndarray
    bound: float

    @classmethod
    def fit(
        cls, scores: TrialScores, labels: pd.DataFrame, author_count: int, config: TrialConfig, rng: np.random.Generator
    ) -> RatioModel:
        """Fit the weights and `half_length` by maximum a posteriori, and replicate the weights by Bayesian bootstrap.

        Args:
            scores: The trials' scores.
            labels: Each trial's `kind`, known `author` and questioned `file`. Both labels must occur.
            author_count: The number of reference authors a. For f questioned files of the rarer label, the bound on
                the ratio is 1 + min(f, (a − 2)² / 4).
            config: The priors and the weight of same-topic trials.
            rng: The generator of the bootstrap, which reweights authors.
        """
        is_same = (labels["kind"] == SAME_AUTHOR).to_numpy()
        file_count = labels.groupby(is_same)["file"].nunique().min()
        sizes = np.log(scores.chunk_counts).sum(axis=1)
        unfitted = cls(
            similarity_scales=invert_deviations(scores.similarities),
            lambda_g_scales=invert_deviations(scores.lambda_g),
            impostor_scale=float(invert_deviations(scores.impostor_similarities)),
            size_statistics=np.array([sizes.min(), sizes.mean(), sizes.max()]),
            min_lengths=np.quantile(scores.lengths, MIN_LENGTH_QUANTILE, axis=0).clip(1),
            half_length=0.0,
            weights=np.zeros(0),
            bound=float(np.log1p(min(file_count, (author_count - 2) ** 2 / 4))),
        )
        platt_targets = np.where(is_same, file_count + 1, 1) / (file_count + 2)
        kind_weights = np.where(labels["kind"] == SAME_TOPIC, config.same_topic_weight, 1.0)

        def fit_weights(model: RatioModel, sample_weights: np.ndarray) -> tuple[np.ndarray, float]:
            features = model._build_features(scores).T
            sample_weights = file_count * sample_weights / np.bincount(is_same, sample_weights)[is_same.astype(int)]
            targets = np.column_stack([1 - platt_targets, platt_targets]) * sample_weights[:, None]
            precision = np.full(len(features), config.feature_precision)
            precision[:2] = config.weight_precision
            precision[-len(model.similarity_scales) :] = config.shrinkage_precision
            batch = (np.stack([np.zeros_like(features), features], axis=2), targets)
            return fit_logit([batch], 0.0, precision * np.mean(features[0]) ** 2)  # the prior is on ρ × w

        candidates = [replace(unfitted, half_length=float(length)) for length in config.half_lengths]
        model = min(candidates, key=lambda candidate: fit_weights(candidate, kind_weights)[1])
        author_ids, authors = pd.factorize(labels["author"])
        author_weights = np.vstack(
            [np.ones(len(authors)), rng.exponential(size=(config.bootstrap_count, len(authors)))]
        )
        weights = [fit_weights(model, kind_weights * row[author_ids])[0] for row in author_weights]
        return replace(model, weights=np.array(weights))

    def compute_log_ratios(self, scores: TrialScores, interval_level: float) -> np.ndarray:
        """Return the natural log-ratios, and the lower and upper ends of their bootstrap intervals, (3, trials)."""
        log_ratios = self.weights @ self._build_features(scores).T
        low, high = np.quantile(log_ratios[1:], [(1 - interval_level) / 2, (1 + interval_level) / 2], axis=0)
        estimate = log_ratios[0]
        return np.stack([estimate, np.minimum(low, estimate), np.maximum(high, estimate)]).clip(-self.bound, self.bound)

    def _build_features(self, scores: TrialScores) -> np.ndarray:
        reliability = np.sqrt((scores.lengths / (scores.lengths + self.half_length)).prod(axis=1))
        reliability *= np.sqrt((scores.lengths / self.min_lengths).clip(max=1).prod(axis=1))
        min_size, mean_size, max_size = self.size_statistics
        size = np.log(scores.chunk_counts).sum(axis=1).clip(min_size, max_size) - mean_size
        similarities = scores.similarities * self.similarity_scales
        similarity = similarities.mean(axis=1)
        features = [
            np.ones(len(size)),
            similarity,
            (scores.lambda_g * self.lambda_g_scales).mean(axis=1),
            scores.impostor_similarities * self.impostor_scale,
            (scores.self_similarities * self.similarity_scales).mean(axis=1),
            scores.has_several_files,
            reliability,
            size,
            size * similarity,
            similarities,
        ]
        return np.column_stack(features) * reliability[:, None]
