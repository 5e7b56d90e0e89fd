"""The R-DGEA model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, override

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveFloat, PositiveInt

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.trajectories import Trajectories
from authorlab.splits.inner import iter_inner_folds
from authorlab.utils.errors import UserError
from dgea.gaussian import GaussianModel
from dgea.recurrent.batching import forecast_rows
from dgea.recurrent.contrastive_network import ContrastiveConfig, ContrastiveForecaster, Forecasts
from dgea.recurrent.histories import HistoryTable
from dgea.recurrent.network import Forecaster, MovingAverageConfig, SequenceKind, VarianceKind
from dgea.recurrent.validation import LikelihoodValidation
from dgea.statistics import SufficientStatistics
lazy from authorlab.core.training import train
lazy from dgea.recurrent.contrastive_training import ContrastiveTraining, HeldOutTexts
lazy from dgea.recurrent.likelihood_training import LikelihoodTraining

DEFAULT_BATCH_SIZES = {"contrastive": 256, "likelihood": 32}
DEFAULT_LEARNING_RATES = {"contrastive": 2e-3, "likelihood": 1e-3}
DEFAULT_STARTS = {"contrastive": "moving_average", "likelihood": "random"}
CPU_SECONDS_PER_VALUE = 3e-7  # of one text and dimension in one epoch
TYPICAL_EPOCHS = 10  # before early stopping


@dataclass
class RDGEA(GaussianModel):
    """R-DGEA (Gourru et al., 2022): φₜ = LSTM(d̄₁ … d̄ₜ₋₁) and log σₜ² = MLP(φₜ), for the period means d̄.

    All authors share the network, so a new author needs no retraining. Under the contrastive loss the author's vector
    is TPφ, the forecast in the learned space in which authors are scored.

    Attributes:
        loss: `contrastive` maximises p(author | text, histories); see `ContrastiveForecaster`. `likelihood` maximises
            p(text | the author's history), as the paper does; see `Forecaster`.
        scoring: `auto` is the network's logits under the contrastive loss, and `cosine` otherwise.
        sequence: The architecture in place of the LSTM.
        variance: The source of the variance. `lstm` and `single` need `loss=likelihood`.
        start: The initialisation. None chooses it by `loss`, as it does for `batch_size` and `learning_rate`.
        contrastive: The hyperparameters of `loss=contrastive`.
        moving_average: The parameters of `start=moving_average` under `loss=likelihood`.
        epochs: The maximum number of epochs.
        patience: The number of epochs without improvement on held-out data before training stops.
        batch_size: The number of authors per batch.
        learning_rate: Adam's learning rate.
        epochs_without_validation: The limit on `epochs` if nothing can be held out.
        max_validation_score_count: The contrastive loss's validation is subsampled to this many texts × authors.
        center_: The mean of the training vectors.
        scale_: Their standard deviation. Period means vary less, so they fit an LSTM's range of (−1, 1).
        variance_authors_: The authors who have a variance of their own, under `variance=single`.
        weights_: The network's state dict, as arrays.
        log_prior_: Each training author's unnormalised log prior, under the contrastive loss.
    """

    loss: Literal["contrastive", "likelihood"]
    scoring: Literal["auto", "cosine", "likelihood"]  # type: ignore[assignment]
    sequence: SequenceKind
    variance: VarianceKind
    start: Literal["moving_average", "random"] | None
    contrastive: ContrastiveConfig
    moving_average: MovingAverageConfig
    epochs: PositiveInt
    patience: PositiveInt
    batch_size: PositiveInt | None
    learning_rate: PositiveFloat | None
    epochs_without_validation: PositiveInt
    max_validation_score_count: PositiveInt
    center_: np.ndarray = field(init=False)
    scale_: float = field(init=False)
    variance_authors_: pd.Index = field(init=False)
    weights_: dict[str, np.ndarray] = field(init=False)
    log_prior_: np.ndarray | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        if self.loss == "contrastive" and self.variance not in ("mlp", "mean"):
            raise UserError(f"model.variance={self.variance} needs model.loss=likelihood")

    @property
    @override
    def has_shrunk_variances(self) -> bool:
        return self.loss == "contrastive"

    @override
    def fit_trajectories(self, data: Corpus, statistics: SufficientStatistics, context: Context) -> Trajectories:
        if statistics.lengths.max() < 2:
            raise UserError("model=rdgea needs authors with two or more training periods; try a finer dataset.period")
        self.center_ = data.features.mean(axis=0)
        self.scale_ = float(np.sqrt(self.min_variance_ / self.variance_floor))
        training, history, held_out = _split_for_validation(data, statistics, context)
        history = self._scale_statistics(history)
        self.variance_authors_ = history.authors if self.variance == "single" else history.authors[:0]
        epochs = self.epochs if held_out else min(self.epochs, self.epochs_without_validation)
        context = context.resolve_accelerator(CPU_SECONDS_PER_VALUE * data.features.size * min(epochs, TYPICAL_EPOCHS))
        module = train(lambda: self._build_module(training, history, held_out, context), context, epochs, self.patience)
        self.weights_ = {name: value.numpy() for name, value in module.network.state_dict().items()}
        if self.loss == "contrastive":
            self.log_prior_ = self._forecast_contrastive(statistics, statistics.last_rows).log_prior.numpy()
        return self.infer_trajectories(statistics)

    @override
    def infer_trajectories(self, statistics: SufficientStatistics) -> Trajectories:
        counts = statistics.count[:, None]
        if self.loss == "contrastive":
            forecasts = self._forecast_contrastive(statistics, np.arange(len(counts)))
            # The predictive variance is the sum of the texts' variance and the uncertainty of the mean.
            mean, variance = forecasts.mean.numpy(), forecasts.variance.numpy() * counts / (counts + 1)
        else:
            training_indices = self.variance_authors_.get_indexer(statistics.authors)
            network = self._load_weights(self._build_forecaster)
            mean, variance = forecast_rows(network, self._scale_statistics(statistics), training_indices)
        variance *= self.scale_**2
        # The network has no posterior over its mean, so the uncertainty is the standard error of the period's mean.
        return statistics.to_trajectories(self.center_ + self.scale_ * mean, variance, variance / counts)

    @override
    def author_vectors(self) -> np.ndarray:
        means = super().author_vectors()
        if self.loss == "likelihood":
            return means
        with torch.no_grad():
            return self._scorer[0].project_means(torch.tensor(means, dtype=torch.float32)).numpy()

    @override
    def author_scores(self, data: Corpus) -> np.ndarray:
        if self.loss == "likelihood" or self.scoring != "auto":
            return super().author_scores(data)
        return self.build_scorer()(data.features)

    def build_scorer(self, history: Corpus | None = None) -> Callable[[np.ndarray], np.ndarray]:
        """Return the function from text vectors to the contrastive network's logits, (texts, authors).

        Args:
            history: The encoded texts of the authors to forecast, or None for the training data.
        """
        network, forecasts = self._scorer
        if history is not None:
            statistics = SufficientStatistics.from_corpus(history)
            forecasts = self._forecast_contrastive(statistics, statistics.last_rows)

        @torch.no_grad()
        def compute_logits(vectors: np.ndarray) -> np.ndarray:
            return network.compute_logits(torch.from_numpy(self._scale_vectors(vectors)), forecasts).numpy()

        return compute_logits

    @cached_property
    def _scorer(self) -> tuple[ContrastiveForecaster, Forecasts]:
        mean, variance = self.trajectories_.forecast()
        arrays = (self._scale_vectors(mean), variance / self.scale_**2, self.log_prior_)
        forecasts = Forecasts(*(torch.tensor(array, dtype=torch.float32) for array in arrays))
        return self._load_weights(self._build_contrastive_forecaster), forecasts

    def _build_module(
        self, training: Corpus, history: SufficientStatistics, held_out: Corpus | None, context: Context
    ) -> ContrastiveTraining | LikelihoodTraining:
        batch_size = self.batch_size or DEFAULT_BATCH_SIZES[self.loss]
        learning_rate = self.learning_rate or DEFAULT_LEARNING_RATES[self.loss]
        if self.loss == "likelihood":
            validation = None
            if held_out:
                held_out_statistics = self._scale_statistics(SufficientStatistics.from_corpus(held_out))
                validation = LikelihoodValidation(history, held_out_statistics)
            return LikelihoodTraining(self._build_forecaster(), history, batch_size, learning_rate, context, validation)
        texts = None
        if held_out:
            stride = 1 + len(held_out) * len(history.authors) // self.max_validation_score_count
            sample = held_out.take(slice(None, None, stride))
            texts = HeldOutTexts(self._scale_vectors(sample.features), sample.written_by(history.authors))
        return ContrastiveTraining(
            history,
            self._scale_vectors(training.features),
            texts,
            batch_size,
            seed=int(context.rng().integers(2**63)),
            learning_rate=learning_rate,
            config=self.contrastive,
            sequence=self.sequence,
            variance_floor=self.variance_floor,
            has_variance=self.variance == "mlp",
            starts_as_average=self._starts_as_average,
        )

    def _forecast_contrastive(self, statistics: SufficientStatistics, last_rows: np.ndarray) -> Forecasts:
        histories = HistoryTable(self._scale_statistics(statistics), self.contrastive.max_history)
        return histories.forecast(self._load_weights(self._build_contrastive_forecaster), last_rows)

    def _load_weights[Net: torch.nn.Module](self, build_network: Callable[[], Net]) -> Net:
        with torch.device("meta"):
            network = build_network()
        network.load_state_dict({name: torch.tensor(value) for name, value in self.weights_.items()}, assign=True)
        return network.eval()

    @property
    def _starts_as_average(self) -> bool:
        return (self.start or DEFAULT_STARTS[self.loss]) == "moving_average"

    def _build_forecaster(self) -> Forecaster:
        moving_average = self.moving_average if self._starts_as_average else None
        floor = self.min_variance_ / self.scale_**2
        author_count = len(self.variance_authors_)
        return Forecaster(len(self.center_), floor, self.sequence, self.variance, author_count, moving_average)

    def _build_contrastive_forecaster(self) -> ContrastiveForecaster:
        return ContrastiveForecaster(
            len(self.center_),
            self.variance_floor,
            self.contrastive,
            self.sequence,
            has_variance=self.variance == "mlp",
            starts_as_average=self._starts_as_average,
        )

    def _scale_vectors(self, vectors: np.ndarray) -> np.ndarray:
        return ((vectors - self.center_) / self.scale_).astype(np.float32, copy=False)

    def _scale_statistics(self, statistics: SufficientStatistics) -> SufficientStatistics:
        mean = self._scale_vectors(statistics.mean)
        return replace(statistics, mean=mean, scatter=statistics.scatter / self.scale_**2)


def _split_for_validation(
    data: Corpus, statistics: SufficientStatistics, context: Context
) -> tuple[Corpus, SufficientStatistics, Corpus | None]:
    """Return the rows to train on, their statistics, and held-out rows if a sequence remains beside them."""
    if fold := next(iter_inner_folds(data, context.splitter), None):
        history = SufficientStatistics.from_corpus(fold.train)
        if history.lengths.max() > 1:
            return fold.train, history, fold.test
    return data, statistics, None
