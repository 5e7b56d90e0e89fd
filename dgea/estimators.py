"""K-DGEA and R-DGEA as scikit-learn estimators on document vectors."""

from dataclasses import dataclass
from typing import Any, Self, override

import numpy as np
from scipy.sparse import issparse
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from authorlab.core.capabilities import AuthorScores, AuthorTrajectories
from authorlab.estimator import (
    Estimator,
    build_array_corpus,
    convert_tensor,
    to_names,
    validate_integers,
    validate_vector,
)
from authorlab.utils.errors import UserError
from dgea.likelihood import DiagonalGaussians

MAX_PERIOD = 2**30  # periods and their differences are int32


@dataclass(kw_only=True, repr=False, eq=False)
class GaussianEstimator(ClassifierMixin, Estimator):
    """Each document of an author in period t is drawn from N(φₜ, σₜ²), with diagonal covariance.

    The trajectories have one row per author and active period, sorted by author and then by period.

    Attributes:
        variance_floor: The lower bound on every variance, as a fraction of the data's mean variance.
        classes_: The sorted distinct authors.
        trajectory_authors_: The author of each row, of shape (rows,).
        trajectory_periods_: The period of each row, of shape (rows,).
        means_: φₜ, of shape (rows, dimensions).
        variances_: σₜ², the variance of a document around φₜ, of shape (rows, dimensions).
        uncertainties_: The variance of the estimate of φₜ, of shape (rows, dimensions).
    """

    variance_floor: float = 1e-4

    def fit(self, vectors: Any, authors: Any, periods: Any) -> Self:
        """Fit the trajectories.

        Args:
            vectors: The document vectors, of shape (documents, dimensions).
            authors: One label per document.
            periods: One integer per document, such as its year. Consecutive periods differ by one.

        Returns:
            This estimator.
        """
        vectors = self._validate_vectors(vectors, reset=True)
        authors = validate_vector(authors, "authors", len(vectors))
        periods = validate_integers(periods, "periods", len(vectors))
        if np.abs(periods).max() >= MAX_PERIOD:
            raise UserError(f"periods contains {periods[np.abs(periods).argmax()]}; bin timestamps into periods")
        columns = {"period": periods.astype(np.int32), "vector": list(vectors)}
        self._fit_pipeline(build_array_corpus(len(vectors), authors, vectors, **columns))
        self.classes_ = np.unique(authors)
        self._author_indices = self.pipeline_.authors.get_indexer(to_names(self.classes_))

        self._trajectories = trajectories = self.pipeline_.call(AuthorTrajectories.trajectories)
        class_indices = np.argsort(self._author_indices)[trajectories.author]
        order = np.argsort(class_indices, kind="stable")
        self.trajectory_authors_ = self.classes_[class_indices[order]]
        self.trajectory_periods_ = trajectories.period[order]
        self.means_ = trajectories.mean[order]
        self.variances_ = trajectories.variance[order]
        self.uncertainties_ = trajectories.uncertainty[order]
        return self

    def decision_function(self, vectors: Any) -> np.ndarray:
        """Return scores by `scoring`, of shape (documents, classes), or for two classes the second less the first."""
        scores = self._compute_scores(vectors)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, vectors: Any) -> np.ndarray:
        """Return the author with the highest score for each of `vectors`, which are from the next period."""
        class_indices = self._compute_scores(vectors).argmax(axis=1)
        return self.classes_[class_indices]

    def predict_proba(self, vectors: Any) -> np.ndarray:
        """Return the model's posterior over authors, of shape (documents, classes). It is not calibrated.

        A cosine is not a log-probability, so under cosine scoring this uses the likelihood under each author's
        forecast, and its most probable author can differ from that of `predict`.
        """
        check_is_fitted(self)
        if self._uses_cosine_scoring():
            forecasts = DiagonalGaussians(*self._trajectories.forecast())
            log_densities = forecasts.compute_log_densities(self._validate_vectors(vectors, reset=False))
            logits = log_densities[:, self._author_indices]
        else:
            logits = self._compute_scores(vectors)
        return softmax(logits.astype(float), axis=1)

    def _uses_cosine_scoring(self) -> bool:
        return self.pipeline_.config["model"]["scoring"] == "cosine"

    def _compute_scores(self, vectors: Any) -> np.ndarray:
        check_is_fitted(self)
        vectors = self._validate_vectors(vectors, reset=False)
        documents = build_array_corpus(len(vectors), None, vectors)
        return self.pipeline_.call_encoded(AuthorScores.author_scores, documents)[:, self._author_indices]

    def _validate_vectors(self, vectors: Any, reset: bool) -> np.ndarray:
        vectors = convert_tensor(vectors)
        if np.ndim(vectors) != 2:
            raise UserError(f"vectors must have shape (documents, dimensions), and has shape {np.shape(vectors)}")
        validate_data(self, vectors, reset=reset, skip_check_array=True)
        dense = vectors.toarray() if issparse(vectors) else vectors
        return check_array(dense, dtype=np.float32, order="C", input_name="vectors")


@dataclass(kw_only=True, repr=False, eq=False)
class KDGEA(GaussianEstimator):
    """K-DGEA (Gourru et al., 2022): φₜ ~ N(φₜ₋₁, gap × δ²), and each document ~ N(φₜ, σ²), fitted by EM.

    Attributes:
        scoring: Whether a document is scored by its `cosine` to φ, or by its `likelihood` under the next forecast.
        iterations: The maximum number of EM iterations.
        tolerance: EM stops when an iteration gains less log-likelihood per document and dimension.
        variance_prior: Whether to shrink each author's variances toward the population's. The paper does not.

    Examples:
        >>> import numpy as np
        >>> from dgea import KDGEA
        >>> authors, periods = np.arange(60) % 3, np.arange(60) // 12
        >>> vectors = np.eye(3)[authors] + np.random.default_rng(0).normal(0, 0.1, (60, 3))
        >>> model = KDGEA().fit(vectors, authors, periods)
        >>> model.means_.shape, model.process_variance_.shape
        ((15, 3), (3, 3))
        >>> model.predict([[0, 1, 0]]).tolist()
        [1]
    """

    MODEL = "kdgea"

    scoring: str = "cosine"
    iterations: int = 100
    tolerance: float = 1e-6
    variance_prior: bool = True

    @property
    def process_variance_(self) -> np.ndarray:
        """δ², the variance of the change in φ per period, of shape (classes, dimensions)."""
        check_is_fitted(self)
        return np.asarray(self._trajectories.drift)[self._author_indices]

    @property
    def observation_variance_(self) -> np.ndarray:
        """σ², the variance of a document around φ, of shape (classes, dimensions)."""
        check_is_fitted(self)
        return self._trajectories.variance[self._trajectories.last[self._author_indices]]


@dataclass(kw_only=True, repr=False, eq=False)
class RDGEA(GaussianEstimator):
    """R-DGEA (Gourru et al., 2022): φₜ = LSTM(d̄₁ … d̄ₜ₋₁) and log σₜ² = MLP(φₜ), for the period means d̄.

    Each author's last period is held out for early stopping. A row of `means_` is the forecast after that period.

    Attributes:
        loss: `contrastive` maximises p(author | document), and `likelihood` p(document | author) as the paper does.
        scoring: `cosine`, `likelihood`, or `auto` for the logits of the contrastive loss and otherwise `cosine`.
        sequence: `lstm`, `gru` or `transformer`.
        epochs: The maximum number of epochs.
        patience: The number of epochs without improvement on held-out data before training stops.
        batch_size: The number of authors per batch. None chooses it by `loss`.
        learning_rate: Adam's learning rate. None chooses it by `loss`.

    Examples:
        >>> import numpy as np
        >>> from dgea import RDGEA
        >>> authors, periods = np.arange(60) % 3, np.arange(60) // 12
        >>> vectors = np.eye(3)[authors] + np.random.default_rng(0).normal(0, 0.1, (60, 3))
        >>> model = RDGEA(epochs=3).fit(vectors, authors, periods)
        >>> model.predict_proba([[0, 1, 0]]).argmax().item()
        1
    """

    MODEL = "rdgea"

    loss: str = "contrastive"
    scoring: str = "auto"
    sequence: str = "lstm"
    epochs: int = 100
    patience: int = 3
    batch_size: int | None = None
    learning_rate: float | None = None

    @override
    def _uses_cosine_scoring(self) -> bool:
        config = self.pipeline_.config["model"]
        return super()._uses_cosine_scoring() or (config["scoring"] == "auto" and config["loss"] == "likelihood")
