"""The two models that only take sample means and variances."""

from dataclasses import dataclass
from typing import override

import numpy as np

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.trajectories import Trajectories
from dgea.gaussian import HierarchicalModel
from dgea.statistics import SufficientStatistics
from dgea.variance_prior import VariancePrior


@dataclass
class EmpiricalModel(HierarchicalModel):
    """A Gaussian model whose only shared parameter is the variance prior."""

    @override
    def fit_trajectories(self, data: Corpus, statistics: SufficientStatistics, context: Context) -> Trajectories:
        self.prior_ = VariancePrior.fit(statistics, self.min_variance_) if self.variance_prior else None
        return self.infer_trajectories(statistics)

    def estimate_variances(self, sample_variance: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Apply the prior and the floor to the biased `sample_variance`, (rows, dimensions), of `counts` documents."""
        variance = self.prior_.shrink_variances(sample_variance, counts) if self.prior_ else sample_variance
        return np.maximum(variance, self.min_variance_)


@dataclass
class Average(EmpiricalModel):
    """φ and σ² are the mean and the variance of all of an author's documents, whatever their period."""

    @override
    def infer_trajectories(self, statistics: SufficientStatistics) -> Trajectories:
        count, mean, sample_variance = statistics.pool_periods()
        variance = self.estimate_variances(sample_variance, count[:, 0])
        return statistics.to_trajectories(*map(statistics.repeat_for_rows, (mean, variance, variance / count)))


@dataclass
class NDGEA(EmpiricalModel):
    """N-DGEA (Gourru et al., 2022): φₜ and σₜ² are the mean and the variance of period t's documents alone."""

    @override
    def infer_trajectories(self, statistics: SufficientStatistics) -> Trajectories:
        count = statistics.count[:, None]
        variance = self.estimate_variances(statistics.scatter / count, statistics.count)
        return statistics.to_trajectories(statistics.mean, variance, variance / count)

    @override
    def count_variance_documents(self) -> np.ndarray:
        return self.trajectories_.count[self.trajectories_.last]
