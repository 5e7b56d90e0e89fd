"""The base classes of the models in which an author is a Gaussian in the space of document vectors."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, override

import numpy as np
from pydantic import PositiveFloat

from authorlab.core.capabilities import AuthorScores, AuthorTrajectories, AuthorVectors
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.core.trajectories import Trajectories
from authorlab.tasks.ranking import unit_rows
from dgea.likelihood import DiagonalGaussians
from dgea.statistics import SufficientStatistics, compute_mean_variance
from dgea.variance_prior import VariancePrior


@dataclass
class GaussianModel(Model, AuthorVectors, AuthorScores, AuthorTrajectories):
    """Each document of an author in period t is drawn from N(φₜ, σₜ²). The author's vector is their last φ.

    Attributes:
        variance_floor: The lower bound on every variance, as a fraction of the data's mean variance.
        scoring: Whether a text is scored by its `cosine` to φ, or by its `likelihood` under the next forecast.
        min_variance_: That bound in the data's units. Some encoders have constant dimensions.
        trajectories_: The training authors' trajectories.
        scoring_prior_: The prior that moderates the variances for likelihood scoring, if they need one.
    """

    variance_floor: PositiveFloat
    scoring: Literal["cosine", "likelihood"]
    min_variance_: float = field(init=False)
    trajectories_: Trajectories = field(init=False)
    scoring_prior_: VariancePrior | None = field(init=False)

    @abstractmethod
    def fit_trajectories(self, data: Corpus, statistics: SufficientStatistics, context: Context) -> Trajectories:
        """Fit the shared parameters to `data`, which `statistics` summarises, and return its trajectories."""

    @abstractmethod
    def infer_trajectories(self, statistics: SufficientStatistics) -> Trajectories:
        """Return the trajectories of any authors, whether or not they are in the training data."""

    @property
    def has_shrunk_variances(self) -> bool:
        """Whether the trajectories' variances already include a prior."""
        return False

    def count_variance_documents(self) -> np.ndarray:
        """Return the number of documents from which each training author's last variance is estimated."""
        return np.add.reduceat(self.trajectories_.count, self.trajectories_.starts[:-1])

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        statistics = SufficientStatistics.from_corpus(data)
        self.min_variance_ = self.variance_floor * compute_mean_variance(data.features)
        self.trajectories_ = self.fit_trajectories(data, statistics, context)
        self.scoring_prior_ = None
        if self.scoring == "likelihood" and not self.has_shrunk_variances:
            self.scoring_prior_ = VariancePrior.fit(statistics, self.min_variance_)

    @override
    def trajectories(self, data: Corpus | None = None) -> Trajectories:
        return self.trajectories_ if data is None else self.infer_trajectories(SufficientStatistics.from_corpus(data))

    @override
    def author_vectors(self) -> np.ndarray:
        return self.trajectories_.mean[self.trajectories_.last]

    @override
    def author_scores(self, data: Corpus) -> np.ndarray:
        if self.scoring == "likelihood":
            return self._forecasts.compute_log_densities(data.features)
        return unit_rows(data.features) @ self._unit_vectors.T

    @cached_property
    def _unit_vectors(self) -> np.ndarray:
        return unit_rows(self.trajectories_.mean[self.trajectories_.last])

    @cached_property
    def _forecasts(self) -> DiagonalGaussians:
        mean, predictive_variance = self.trajectories_.forecast()
        if self.scoring_prior_:
            variance = self.trajectories_.variance[self.trajectories_.last]
            shrunk_variance = self.scoring_prior_.shrink_variances(variance, self.count_variance_documents())
            predictive_variance = predictive_variance / variance * shrunk_variance
        return DiagonalGaussians(mean, predictive_variance)


@dataclass
class HierarchicalModel(GaussianModel):
    """A Gaussian model with variances per author, which are shrunk toward the population's.

    Attributes:
        variance_prior: Whether to shrink. Without it, the variances are the paper's maximum-likelihood estimates.
        prior_: The fitted prior, or None without `variance_prior`.
    """

    variance_prior: bool
    prior_: VariancePrior | None = field(init=False)

    @property
    @override
    def has_shrunk_variances(self) -> bool:
        return self.variance_prior
