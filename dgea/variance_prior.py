"""An empirical-Bayes prior on the authors' variances. Without one, an author with one text has no variance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from authorlab.serialization.records import storable
from dgea.statistics import SufficientStatistics

CANDIDATE_COUNTS = 2.0 ** np.arange(11)  # the grid on which the marginal likelihood is maximised
MAX_AUTHOR_COUNT = 1000  # a sample of this size is enough to choose on that grid


@storable("dgea.VariancePrior")
@dataclass(frozen=True)
class VariancePrior:
    """An inverse-gamma prior per dimension, given by its mean and its weight.

    Attributes:
        observation_variance: The population's variance of a document around its author's mean, (dimensions,).
        count: The prior's weight, in pseudo-observations.
        process_variance: The population's variance of one period's step, (dimensions,), under a random walk.
    """

    observation_variance: np.ndarray
    count: float
    process_variance: np.ndarray | None = None

    @classmethod
    def fit(cls, statistics: SufficientStatistics, floor: float) -> VariancePrior:
        """Estimate the prior for authors with a constant mean. No variance is below `floor`."""
        count, _, variance = statistics.pool_periods()
        scatter = (count * variance).sum(axis=0)
        observation_variance = _estimate_observation_variance(statistics, scatter, float(np.sum(count - 1)), floor)
        return cls(observation_variance, _estimate_prior_count(statistics, floor))

    @classmethod
    def fit_random_walk(cls, statistics: SufficientStatistics, floor: float) -> VariancePrior:
        """Estimate the prior for authors whose means are random walks, by the method of moments.

        σ² comes from the scatter within periods, and from the product of successive differences of the period means,
        whose expectation is −σ²/n. The ratio δ²/σ² comes from each author's displacement from their first period to
        their last, which is the lag that short-lived topics inflate least. No variance is below `floor`.
        """
        gaps, count = statistics.gaps, statistics.count
        later_rows = np.flatnonzero(gaps)
        differences = statistics.mean[later_rows] - statistics.mean[later_rows - 1]
        pairs = np.flatnonzero(np.diff(later_rows) == 1)
        degrees_of_freedom = float(np.sum(count - 1) + np.sum(1 / count[later_rows[pairs]]))
        if degrees_of_freedom:
            lag_products = np.einsum("sd,sd->d", differences[pairs], differences[pairs + 1])
            scatter = (statistics.scatter.sum(axis=0) - lag_products).clip(0)
            observation_variance = _estimate_observation_variance(statistics, scatter, degrees_of_freedom, floor)
        else:  # σ² and δ² are not separately identified
            observation_variance = cls.fit(statistics, floor).observation_variance
        has_history = statistics.lengths > 1
        first, last = statistics.first_rows[has_history], statistics.last_rows[has_history]
        displacement = np.sum((statistics.mean[last] - statistics.mean[first]) ** 2, dtype=float)
        excess = displacement / observation_variance.sum() - np.sum(1 / count[first] + 1 / count[last])
        process_variance = np.maximum(float(excess / max(gaps.sum(), 1)) * observation_variance, floor)
        return cls(observation_variance, _estimate_prior_count(statistics, floor), process_variance)

    def shrink_variances(self, variance: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return the posterior mean for the biased sample `variance`, (rows, dimensions), of `counts` documents."""
        counts = counts[:, None]
        return (counts * variance + self.count * self.observation_variance) / (counts - 1 + self.count)


def _estimate_observation_variance(
    statistics: SufficientStatistics, scatter: np.ndarray, degrees_of_freedom: float, floor: float
) -> np.ndarray:
    """Add the variance of all documents as one pseudo-observation, which decides if no author has two texts."""
    document_count = statistics.count.sum(dtype=float)
    centered = statistics.mean - statistics.count @ statistics.mean / np.float32(document_count)
    total_variance = (statistics.scatter.sum(axis=0) + statistics.count @ centered**2) / max(document_count - 1, 1)
    return np.maximum((scatter + total_variance) / (degrees_of_freedom + 1), floor).astype(np.float32)


def _estimate_prior_count(statistics: SufficientStatistics, floor: float) -> float:
    """Return the prior weight that maximises the marginal likelihood of the authors' scatter."""
    count, _, variance = statistics.pool_periods()
    scatter, degrees_of_freedom = count * variance, count - 1
    pooled_variance = np.maximum(scatter.sum(axis=0) / max(degrees_of_freedom.sum(), 1), floor)
    informative = np.flatnonzero(degrees_of_freedom)
    sample = informative[:: 1 + len(informative) // MAX_AUTHOR_COUNT]
    relative_scatter = (scatter[sample] / pooled_variance)[:, pooled_variance > floor].astype(float)
    half_freedom = degrees_of_freedom[sample].astype(float) / 2

    def compute_log_evidence(prior_count: float) -> float:
        shape = prior_count / 2 + 1  # of the inverse gamma whose mean is the pooled variance
        log_normalizer = gammaln(half_freedom + shape) - gammaln(shape) - half_freedom * np.log(prior_count)
        return float(np.sum(log_normalizer - (half_freedom + shape) * np.log1p(relative_scatter / prior_count)))

    return float(max(CANDIDATE_COUNTS, key=compute_log_evidence))
