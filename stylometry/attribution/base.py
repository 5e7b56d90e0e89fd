"""The base class of the attributors that give calibrated probabilities."""

import logging
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, override

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import expit, logit, softmax

from authorlab.core.capabilities import AuthorProbabilities, AuthorScores, OutsiderProbability, TextDistances
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.encoders.tokens import tokenize_corpus
from authorlab.splits.duplicates import drop_duplicate_texts
from stylometry.attribution.calibration import Calibration, CalibrationConfig, HeldOutScores
from stylometry.attribution.delta import compute_pairwise_deltas, require_several_authors
from stylometry.attribution.held_out import compute_relative_sizes
from stylometry.attribution.open_set import OwnMarginModel
from stylometry.attribution.separation import compute_separation_logits
from stylometry.chunks import get_layout, get_text_lengths
from stylometry.outliers import Fraction, OutlierConfig, OutlierDetector

logger = logging.getLogger(__name__)

MAX_FOREIGN_PROBABILITY = 0.9999  # below 1, so that the authors' probabilities keep their order


@dataclass(frozen=True)
class FarOutsiderConfig:
    """The distribution of the outlier z-score of an unknown author who resembles no training author.

    Attributes:
        fraction: The fraction of unknown authors who are of this kind.
        z_mean: The mean of their z-scores.
        z_deviation: The standard deviation of their z-scores.
        min_z: The z-score up to which this kind is ruled out.
    """

    fraction: Fraction = 0.5
    z_mean: float = 2.5
    z_deviation: PositiveFloat = 2.0
    min_z: float = 1.0


@dataclass(frozen=True)
class SimilarOutsiderConfig:
    """Parameters of `OwnMarginModel`, for an unknown author who resembles one training author.

    Attributes:
        fraction: The weight of this kind of unknown author in the likelihood ratio.
        growth_exponent: Scores grow with this power of the number of training texts.
    """

    fraction: Fraction = 0.25
    growth_exponent: NonNegativeFloat = 0.5


@dataclass
class Attributor(Model, AuthorScores, AuthorProbabilities, OutsiderProbability, TextDistances):
    """A model whose `compute_member_scores` become probabilities through a `Calibration` on held-out texts.

    Attributes:
        outsider_share: The prior probability that a text is by no training author, in an open set.
        balance: If not None, learn an offset in proportion to each author's number of texts n, with held-out texts
            weighted by n^−balance. 0 keeps the training frequencies as the prior, and 1 makes the prior uniform.
        drop_duplicates: Whether an author's duplicate training texts count once.
        distance_word_count: The number of most frequent words that `text_distances` compares by Cosine Delta.
        calibration: The parameters of the calibration.
        outliers: The parameters of the outlier detector.
        far_outsiders: The model of unknown authors in an open set.
        similar_outsiders: The model of unknown authors who resemble one training author.
        margin_model_: That model as fitted, or None without held-out texts.
        calibration_: The fitted calibration.
        outlier_detector_: The fitted detector, or None without texts or without calibration.
    """

    outsider_share: Fraction
    balance: Annotated[float, Field(ge=0, le=1)] | None
    drop_duplicates: bool
    distance_word_count: PositiveInt
    calibration: CalibrationConfig
    outliers: OutlierConfig
    far_outsiders: FarOutsiderConfig
    similar_outsiders: SimilarOutsiderConfig
    margin_model_: OwnMarginModel | None = field(init=False)
    calibration_: Calibration = field(init=False)
    outlier_detector_: OutlierDetector | None = field(init=False)
    _last_scored: ScoredTexts | None = field(init=False, default=None, repr=False)

    @abstractmethod
    def compute_member_scores(self, data: Corpus) -> np.ndarray:
        """Return the uncalibrated scores, (texts, authors, members). A single model is its own only member."""

    @property
    def uses_layout(self) -> bool:
        """Whether the model sees the texts' white space and typography."""
        return get_layout(self.encoder, default=True)

    def select_training_texts(self, data: Corpus) -> Corpus:
        """Validate `data`, and apply `drop_duplicates`."""
        require_several_authors(data)
        return drop_duplicate_texts(data) if self.drop_duplicates else data

    def calibrate(
        self, data: Corpus, folds: list[HeldOutScores], default_weights: np.ndarray, primary_member: int | None = None
    ) -> None:
        """Fit `calibration_`, `margin_model_` and `outlier_detector_`.

        Args:
            data: The training texts.
            folds: The members' scores on held-out texts.
            default_weights: The members' weights if `folds` is empty.
            primary_member: The index of the member that the prior on the weights favours.
        """
        if folds:
            author_sizes = compute_relative_sizes(data).to_numpy()
            self.calibration_ = Calibration.fit(folds, self.calibration, primary_member, self.balance, author_sizes)
            growth_exponent = self.similar_outsiders.growth_exponent
            self.margin_model_ = OwnMarginModel.fit(folds, self.calibration_, len(data.authors), growth_exponent)
        else:
            self.margin_model_ = None
            logger.warning(
                "No author has two files, so the probabilities are untested: they rest on a prior for prose in general."
            )
            self.calibration_ = Calibration.from_weights(default_weights, is_scale_free=True)
        self.outlier_detector_ = OutlierDetector.fit(data, self.outliers) if "text" in data.rows else None

    def score_texts(self, data: Corpus) -> ScoredTexts:
        """Score `data`. The last result is cached, since several capabilities are called on the same corpus."""
        if self._last_scored is None or self._last_scored.data is not data:
            self._last_scored = ScoredTexts(self, data)
        return self._last_scored

    @override
    def author_scores(self, data: Corpus) -> np.ndarray:
        return self.score_texts(data).scores

    @override
    def author_probabilities(self, data: Corpus) -> np.ndarray:
        scored = self.score_texts(data)
        _, foreign_probabilities = scored.outlier_scores
        uniform_weights = foreign_probabilities[:, None].clip(self.calibration_.uniform_weight)
        probabilities = softmax(scored.logits, axis=1)
        return probabilities * (1 - uniform_weights) + uniform_weights / probabilities.shape[1]

    @override
    def outsider_probability(self, data: Corpus) -> np.ndarray:
        # An outsider's text scores like a held-out one without its author, or below the best author's own texts, or it
        # is far from the best author, or foreign.
        scored = self.score_texts(data)
        z_scores, foreign_probabilities = scored.outlier_scores
        growth = self.margin_model_.score_growth if self.margin_model_ else 1
        near_log_ratios = self.calibration_.compute_outsider_log_odds(scored.scores / growth) * scored.length_factors
        if self.margin_model_:
            similar_log_ratios = self.margin_model_.compute_outsider_log_ratios(scored.scores) * scored.length_factors
            near_log_ratios = np.logaddexp(
                near_log_ratios, similar_log_ratios + np.log(self.similar_outsiders.fraction)
            )
        far = self.far_outsiders
        far_log_ratios = (z_scores**2 - ((z_scores - far.z_mean) / far.z_deviation) ** 2) / 2
        far_log_ratios = np.where(
            z_scores > far.min_z, far_log_ratios + np.log(far.fraction / far.z_deviation), -np.inf
        )
        log_odds = np.logaddexp(near_log_ratios, far_log_ratios) + logit(self.outsider_share)
        return foreign_probabilities + (1 - foreign_probabilities) * expit(log_odds)

    @override
    def text_distances(self, data: Corpus, share: float = 1.0) -> np.ndarray:
        return compute_pairwise_deltas(tokenize_corpus(data, False), round(self.distance_word_count * share), "cosine")


class ScoredTexts:
    """An attributor's scores of one corpus, and the quantities derived from them, each computed on first use.

    Attributes:
        data: The texts.
        member_scores: The uncalibrated scores, (texts, authors, members).
        scores: Their weighted sum, (texts, authors).
    """

    def __init__(self, model: Attributor, data: Corpus) -> None:
        self.data = data
        self._calibration = model.calibration_
        self._calibration_config = model.calibration
        self._uses_layout = model.uses_layout
        self._detector = model.outlier_detector_ if "text" in data.rows else None
        self._outlier_config = model.outliers
        self.member_scores = model.compute_member_scores(data)
        self.scores = self._calibration.combine_scores(self.member_scores)

    @cached_property
    def length_factors(self) -> np.ndarray:
        """The factor on each text's log-odds. Below the training lengths, it falls with the root of the length."""
        if not self._detector:
            return np.ones(len(self.data))
        return np.sqrt(((1 + get_text_lengths(self.data)) / (1 + self._detector.short_length)).clip(max=1))

    @cached_property
    def inverse_temperatures(self) -> np.ndarray:
        """Each text's inverse temperature."""
        return self._calibration.compute_inverse_temperatures(
            self.scores, get_text_lengths(self.data, self._uses_layout)
        )

    @cached_property
    def logits(self) -> np.ndarray:
        """The unnormalised log-probabilities, (texts, authors)."""
        if self._calibration.is_scale_free:
            config = self._calibration_config
            logits = compute_separation_logits(self.scores, config.separation_mean, config.separation_deviation)
        else:
            logits = self._calibration.compute_logits(self.scores, self.inverse_temperatures)
        return logits * self.length_factors[:, None]

    @cached_property
    def outlier_scores(self) -> tuple[np.ndarray, np.ndarray]:
        """Each text's z-score against its best author, and the probability that the text is foreign."""
        if not self._detector:
            return np.zeros(len(self.data)), np.zeros(len(self.data))
        best_authors = self.scores.argmax(axis=1)
        z_scores, foreign_probabilities = self._detector.score_texts(self.data, best_authors, self._outlier_config)
        return z_scores, foreign_probabilities.clip(max=MAX_FOREIGN_PROBABILITY)

    def compute_log_odds_per_score(self, first: int, second: int) -> np.ndarray:
        """Return each text's log-odds of author `first` over author `second`, per unit of their score difference."""
        log_odds = self.logits[:, first] - self.logits[:, second]
        margins = self.scores[:, first] - self.scores[:, second]
        return np.divide(log_odds, margins, out=self.inverse_temperatures * self.length_factors, where=margins != 0)
