"""The M-DGEA model."""

from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, override

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array
from scipy.special import softmax

from authorlab.core.capabilities import Affinities, AuthorProbabilities, AuthorScores, AuthorTrajectories, AuthorVectors
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.trajectories import Trajectories
from authorlab.splits.duplicates import drop_duplicate_texts
from authorlab.splits.inner import DEFAULT_INNER_SPLITTER, iter_inner_folds
from authorlab.tasks.ranking import unit_rows
from authorlab.utils.errors import UserError
from dgea.baselines.nearest import compute_nearest_cosines
from dgea.mixture.config import Decay, FeatureConfig, Features
from dgea.mixture.densities import AuthorKernelDensity, AuthorProfiles
from dgea.mixture.language_model import NgramLanguageModel
from dgea.mixture.projection import CovarianceEstimator
from dgea.mixture.recurrent import build_recurrent_scorer, fit_recurrent_pipeline
from dgea.mixture.scoring import FeatureExtractor, combine_features, fit_language_models, propagate_scores
from dgea.mixture.tuning import DEFAULT_WEIGHTS, ValidationSample, fit_feature_weights
from dgea.statistics import SufficientStatistics


@dataclass
class MDGEA(Model, AuthorVectors, AuthorScores, Affinities, AuthorProbabilities, AuthorTrajectories):
    """score(text, a) = Σ βᵢ fᵢ, a log-probability up to a constant per text.

    The features fᵢ are densities of the text's vector and n-grams under author a's exponentially decayed texts, and
    a's publication rate. The date of the scored text is never read.

    Attributes:
        directions: The maximum number of directions of the learned projection.
        decays: The candidates for the factor on a text's weight per period of age.
        ridges: The candidates for the projection's penalty, as a fraction of the data's mean variance.
        emphases: The candidates for the power of its reliability by which the kernels scale a direction.
        words: Whether to use n-gram features where the data has texts.
        coauthors: Whether to propagate scores and author vectors over co-authors.
        recurrent: Whether to train R-DGEA on the same vectors, and use its logit as a feature.
        recurrent_options: The parameters of that R-DGEA that differ from those of `model=rdgea`.
        features: The parameters of the features.
        validation_text_count: The maximum number of held-out texts on which β and the candidates are chosen.
        negative_count: The maximum number of wrong authors that each is compared with.
        neighbours: The number of nearest texts per author in `affinities`.
        variance_floor: The constant added to the trajectories' variances, as a fraction of the mean variance.
        decay_: The chosen decay. Without held-out texts, each grid's first element is used.
        ridge_: The chosen ridge.
        emphasis_: The chosen emphasis.
        vector_weights_: β for texts that come as vectors alone.
        text_weights_: β with the n-gram features, or empty without them.
        propagation_weights_: The weights of the score and of its propagation, or empty without co-authors.
        profiles_: The authors' Gaussians.
        kernel_density_: The authors' kernel mixtures.
        language_models_: The authors' n-gram models.
        recurrent_: The fitted R-DGEA, or None without `recurrent`.
        vectors_: The training texts' unit vectors. `affinities` uses the encoder's space, because the projection
            separates authors and not fields of expertise.
        author_texts_: The rows of `vectors_` that each author wrote, (authors, texts).
        population_variance_: The variance of all texts, (dimensions,).
        trajectories_: The training authors' trajectories.
    """

    directions: PositiveInt
    decays: Annotated[list[Decay], Field(min_length=1)]
    ridges: Annotated[list[PositiveFloat], Field(min_length=1)]
    emphases: Annotated[list[NonNegativeFloat], Field(min_length=1)]
    words: bool
    coauthors: bool
    recurrent: bool
    recurrent_options: dict[str, Any]
    features: FeatureConfig
    validation_text_count: PositiveInt
    negative_count: PositiveInt
    neighbours: PositiveInt
    variance_floor: PositiveFloat
    decay_: float = field(init=False)
    ridge_: float = field(init=False)
    emphasis_: float = field(init=False)
    vector_weights_: dict[str, float] = field(init=False)
    text_weights_: dict[str, float] = field(init=False)
    propagation_weights_: dict[str, float] = field(init=False)
    profiles_: AuthorProfiles = field(init=False)
    kernel_density_: AuthorKernelDensity = field(init=False)
    language_models_: list[NgramLanguageModel] = field(init=False)
    recurrent_: Pipeline | None = field(init=False)
    vectors_: np.ndarray = field(init=False)
    author_texts_: csr_array = field(init=False)
    population_variance_: np.ndarray = field(init=False)
    trajectories_: Trajectories = field(init=False)

    def __post_init__(self) -> None:
        if "direction" in self.features.excluded:
            raise UserError(
                "model.features.excluded cannot contain direction, by which the decay and the ridge are chosen"
            )
        if self.recurrent_options and not self.recurrent:
            raise UserError("model.recurrent_options needs model.recurrent=true")

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        data = drop_duplicate_texts(data, per_period=True)
        self.decay_, self.ridge_, self.emphasis_ = self.decays[0], self.ridges[0], self.emphases[0]
        self.vector_weights_ = DEFAULT_WEIGHTS.copy()
        self.text_weights_ = {}
        self.propagation_weights_ = {}
        self.recurrent_ = None
        if self.recurrent:
            self.recurrent_ = fit_recurrent_pipeline(data, self.recurrent_options, context.child("recurrent"))
        if fold := next(iter_inner_folds(data, context.splitter, DEFAULT_INNER_SPLITTER), None):
            self._tune_parameters(fold, context)
        self.language_models_ = fit_language_models(data, self.decay_, self.features) if self.text_weights_ else []
        covariances = CovarianceEstimator(data)
        self.profiles_ = self._fit_profiles(covariances, self.decay_, self.ridge_)
        projection = self.profiles_.projection
        self.kernel_density_ = AuthorKernelDensity.fit(data, projection, self.decay_, self.emphasis_, self.features)
        self.vectors_ = unit_rows(data.features).astype(np.float16)
        self.author_texts_ = data.authorship.T.tocsr()
        floor = self.variance_floor * covariances.mean_variance
        self.population_variance_ = (np.diag(covariances.total_covariance) + floor).astype(np.float32)
        self.trajectories_ = self._compute_trajectories(covariances.statistics)

    @override
    def author_scores(self, data: Corpus) -> np.ndarray:
        scores = np.empty((len(data), len(self.authors_)), np.float32)
        language_models = self.language_models_ if "text" in data.rows else []
        weights = self.text_weights_ if language_models else self.vector_weights_
        coauthors = self.kernel_density_.coauthors

        def score_block(rows: slice, features: Features) -> None:
            if "coauthors" in weights:  # the weights of formats 1 and 2 have this feature in place of propagation
                features["coauthors"] = np.log(coauthors @ np.exp(features["broad"].T)).T
            block_scores = combine_features(features, weights)
            if self.propagation_weights_:
                block_scores = combine_features(propagate_scores(block_scores, coauthors), self.propagation_weights_)
            scores[rows] = block_scores

        recurrent_scorer = build_recurrent_scorer(self.recurrent_)
        FeatureExtractor(self.profiles_, self.kernel_density_, language_models, recurrent_scorer).map_blocks(
            data, score_block
        )
        return scores

    @override
    def affinities(self, data: Corpus) -> np.ndarray:
        return compute_nearest_cosines(data.features, self.vectors_, self.author_texts_, self.neighbours)

    @override
    def author_probabilities(self, data: Corpus) -> np.ndarray:
        return softmax(self.author_scores(data), axis=1)

    @override
    def author_vectors(self) -> np.ndarray:
        means, _ = self.profiles_.predict_moments()
        return (means + self.kernel_density_.coauthors @ means) / 2 if self.coauthors else means

    @override
    def trajectories(self, data: Corpus | None = None) -> Trajectories:
        return (
            self.trajectories_ if data is None else self._compute_trajectories(SufficientStatistics.from_corpus(data))
        )

    def _fit_profiles(self, covariances: CovarianceEstimator, decay: float, ridge: float) -> AuthorProfiles:
        projection = covariances.fit_projection(decay, ridge, self.directions, self.features)
        return AuthorProfiles.fit(covariances.statistics, projection, decay, self.features)

    def _tune_parameters(self, fold: Fold, context: Context) -> None:
        """Choose the decay, the ridge, the emphasis and the weights in turn. Each stage adds costlier features."""
        config = self.features
        sample = ValidationSample(fold, self.validation_text_count, self.negative_count, config.excluded, context.rng())
        covariances = CovarianceEstimator(fold.train)

        @cache
        def compute_loss(decay: float, ridge: float) -> float:
            extractor = FeatureExtractor(self._fit_profiles(covariances, decay, ridge))
            return fit_feature_weights(sample.compute_features(extractor))[1]

        if covariances.statistics.lengths.max() > 1:
            self.decay_ = min(self.decays, key=lambda decay: compute_loss(decay, self.ridges[0]))
        self.ridge_ = min(self.ridges, key=lambda ridge: compute_loss(self.decay_, ridge))
        profiles = self._fit_profiles(covariances, self.decay_, self.ridge_)

        recurrent_scorer = build_recurrent_scorer(self.recurrent_, fold.train)
        densities, features, results = {}, {}, {}
        for emphasis in self.emphases:
            densities[emphasis] = AuthorKernelDensity.fit(
                fold.train, profiles.projection, self.decay_, emphasis, config
            )
            extractor = FeatureExtractor(profiles, densities[emphasis], (), recurrent_scorer)
            features[emphasis] = sample.compute_features(extractor)
            results[emphasis] = fit_feature_weights(features[emphasis])
        self.emphasis_ = min(results, key=lambda emphasis: results[emphasis][1])
        self.vector_weights_, loss = results[self.emphasis_]

        language_models = fit_language_models(fold.train, self.decay_, config) if self.words else []
        if language_models:
            text_features = sample.compute_features(FeatureExtractor(profiles, None, language_models))
            self.text_weights_, loss = fit_feature_weights(features[self.emphasis_] | text_features)
        if self.coauthors and fold.train.authorship.nnz > len(fold.train):
            density = densities[self.emphasis_]
            weights = self.text_weights_ or self.vector_weights_
            propagated = sample.compute_features(
                FeatureExtractor(profiles, density, language_models, recurrent_scorer),
                lambda block: propagate_scores(combine_features(block, weights), density.coauthors),
            )
            self.propagation_weights_, loss = fit_feature_weights(propagated)
        context.log({"held_out_loss": loss, "decay": self.decay_, "ridge": self.ridge_, "emphasis": self.emphasis_}, 0)

    def _compute_trajectories(self, statistics: SufficientStatistics) -> Trajectories:
        """Return the decayed mean and variance after each period. The population's variance counts as one text."""
        center = self.profiles_.projection.center
        count = statistics.count[:, None]
        centered = statistics.mean - center
        total_weights = statistics.accumulate_rows(count, self.decay_)
        mean = statistics.accumulate_rows(count * centered, self.decay_) / total_weights
        scatter = (
            statistics.accumulate_rows(count * centered**2 + statistics.scatter, self.decay_) - total_weights * mean**2
        )
        effective_counts = total_weights**2 / statistics.accumulate_rows(count, self.decay_**2)
        variance = scatter.clip(0) / total_weights + self.population_variance_ / effective_counts
        return statistics.to_trajectories(center + mean, variance, variance / effective_counts)
