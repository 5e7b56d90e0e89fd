"""Map the scores of one or several models to probabilities, by maximum likelihood on held-out texts."""

from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import log_softmax
lazy from scipy.optimize import minimize

from authorlab.numerics.logit import fit_logit
from authorlab.serialization.records import storable

MIN_EXPONENT = -100.0  # exponentials that underflow are slow
MIN_TAIL = 1e-6  # stands for 0 during optimisation, where the gradient divides by the tail


@dataclass(frozen=True)
class CalibrationConfig:
    """Parameters of `Calibration` and of the choice of its held-out texts.

    Attributes:
        min_text_count: Folds are added until this many texts are held out.
        max_score_count: A fold is subsampled to this many texts × authors.
        single_fit_row_count: From this many rows, a model calibrates on one small fold and is not refitted.
        single_fit_fold_count: The inverse of the fraction that this fold holds out.
        single_fit_score_count: This fold is subsampled to this many texts × authors.
        weight_precision: The precision of the zero-mean prior on the standardised weights.
        primary_precision: The precision of the prior that only the primary member has weight.
        min_weight: The lower bound on a member's standardised weight.
        adaptive_temperature: Whether the temperature depends on a text's length and on its best author's margin.
        heavy_tail: Whether the tail is fitted. Otherwise it is 0.
        tail_penalty: The L1 penalty on the tail, in nats.
        max_fold_count: The maximum number of those folds, each of which fits every member again. With None there is
            no limit, except an ensemble's `max_network_fold_count`.
        min_gain: The held-out log-likelihood, in nats, that the other members must add to the primary one.
        separation_mean: If no file can be held out, the prior mean of the true author's score above the others', in
            their standard deviations.
        separation_deviation: Its prior standard deviation.
    """

    min_text_count: PositiveInt = 300
    max_score_count: PositiveInt = 1 << 21
    single_fit_row_count: PositiveInt = 50_000
    single_fit_fold_count: PositiveInt = 100
    single_fit_score_count: PositiveInt = 1 << 24
    weight_precision: PositiveFloat = 0.1
    primary_precision: PositiveFloat = 100.0
    min_weight: PositiveFloat = 1e-3
    adaptive_temperature: bool = True
    heavy_tail: bool = True
    tail_penalty: NonNegativeFloat = 100.0
    max_fold_count: PositiveInt | None = None
    min_gain: NonNegativeFloat = 10.0
    separation_mean: PositiveFloat = 1.5
    separation_deviation: PositiveFloat = 0.75


@dataclass(frozen=True)
class HeldOutScores:
    """The members' scores of one fold's held-out texts.

    Attributes:
        scores: The scores, (texts, authors, members).
        labels: The indicators of the true authors, (texts, authors).
        lengths: The texts' lengths in characters.
        weights: The sample weights, which are below 1 for texts from one file.
        author_sizes: Each author's number of training texts over the mean number.
        author_indices: Each author's index among all training authors.
        train_fraction: The fraction of all training texts that the fold's model was fitted to.
    """

    scores: np.ndarray
    labels: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray
    author_sizes: np.ndarray
    author_indices: np.ndarray
    train_fraction: float

    @property
    def correct_count(self) -> int:
        """The number of texts whose author the first member ranks first."""
        return int(self.labels[np.arange(len(self.labels)), self.scores[..., 0].argmax(axis=1)].sum())


@storable("stylometry.Calibration")
@dataclass(frozen=True)
class Calibration:
    """P(author) ∝ (1 + κ τ g)^(−1/κ), which is exp(−τ g) for the tail κ = 0.

    g is the distance of the author's combined score below the best author's. The inverse temperature τ is a power law
    in the text's length and in the best author's margin over the mean. A tail lets the best author be probable even
    though the true author ranks low whenever the best is wrong.

    Attributes:
        weights: The members' weights in the combined score.
        temperature_exponents: log τ is their product with (log length, log margin, 1).
        covariate_range: The held-out minimum and maximum of those three, (2, 3), beyond which τ is constant.
        outsider_weights: A logistic regression on (best score, second score, 1) for "none of the authors".
        uniform_weight: The mixture weight of the uniform distribution, since few held-out texts cannot show certainty.
        tail: κ.
        author_offsets: Each author's offset in the combined score, if any.
        is_scale_free: Whether no file could be held out, so that `compute_separation_logits` replaces this equation.
    """

    weights: np.ndarray
    temperature_exponents: np.ndarray
    covariate_range: np.ndarray
    outsider_weights: np.ndarray
    uniform_weight: float
    tail: float
    author_offsets: np.ndarray | None
    is_scale_free: bool

    @classmethod
    def from_weights(cls, weights: np.ndarray, is_scale_free: bool = False) -> Calibration:
        """Return fixed member `weights` with a plain softmax, or with the scale-free probabilities."""
        return cls(weights, np.zeros(3), np.zeros((2, 3)), np.zeros(3), 0.0, 0.0, None, is_scale_free)

    @classmethod
    def fit(
        cls,
        folds: list[HeldOutScores],
        config: CalibrationConfig,
        primary_member: int | None = None,
        balance: float | None = None,
        author_sizes: np.ndarray | None = None,
    ) -> Calibration:
        """Fit the weights, the offsets, the temperature with the tail, and the outsider regression, in that order.

        Args:
            folds: The held-out scores.
            config: The priors.
            primary_member: The member that the prior favours. Held-out files share more topics with the training
                texts than new ones will, so their likelihood alone overrates the members that rely on topic.
            balance: The exponent of the class weights under which offsets are fitted, or None for no offsets.
            author_sizes: The relative sizes of all training authors, for the offsets.
        """
        text_count = sum(fold.weights.sum() for fold in folds)
        targets = [_smooth_labels(fold, text_count) for fold in folds]
        weights = _fit_member_weights(folds, targets, config, primary_member)
        scores = [fold.scores @ weights for fold in folds]
        offsets = None
        if balance is not None and author_sizes is not None and np.ptp(author_sizes) > 0:
            size_weight = _fit_size_weight(scores, folds, targets, balance, config.weight_precision)
            scores = [values + size_weight * (fold.author_sizes - 1) for values, fold in zip(scores, folds)]
            features = [values[..., None] for values in scores]
            scale = _fit_softmax(features, targets, config.weight_precision, 1.0, config.min_weight)[0]
            scores = [scale * values for values in scores]
            weights = scale * weights
            offsets = scale * size_weight * (author_sizes - 1)
        covariates = [_compute_covariates(values, fold.lengths) for values, fold in zip(scores, folds)]
        exponents, tail = _fit_temperature_and_tail(scores, covariates, targets, config)
        return cls(
            weights=weights,
            temperature_exponents=exponents,
            covariate_range=np.quantile(np.concatenate(covariates), [0, 1], axis=0),
            outsider_weights=_fit_outsider_weights(scores, folds, config.weight_precision),
            uniform_weight=0.5 / (text_count + 1),
            tail=tail,
            author_offsets=offsets,
            is_scale_free=False,
        )

    def combine_scores(self, member_scores: np.ndarray) -> np.ndarray:
        """Return the combined scores, (texts, authors), of `member_scores`, (texts, authors, members)."""
        scores = np.tensordot(member_scores, self.weights, 1)
        return scores if self.author_offsets is None else scores + self.author_offsets

    def get_offset_difference(self, first: int, second: int) -> float:
        """Return the offset of author `first` minus that of author `second`."""
        return 0.0 if self.author_offsets is None else float(self.author_offsets[first] - self.author_offsets[second])

    def compute_inverse_temperatures(self, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return τ for each text, from its combined `scores` and its length in characters."""
        return np.exp(_compute_covariates(scores, lengths).clip(*self.covariate_range) @ self.temperature_exponents)

    def compute_logits(self, scores: np.ndarray, inverse_temperatures: np.ndarray) -> np.ndarray:
        """Return the unnormalised log-probabilities for the combined `scores`. The best author's is 0."""
        gaps = (scores.max(axis=1, keepdims=True) - scores) * inverse_temperatures[:, None]
        return -np.log1p(self.tail * gaps) / self.tail if self.tail else -gaps

    def compute_outsider_log_odds(self, scores: np.ndarray) -> np.ndarray:
        """Return each text's log-odds of being by none of the authors, under equal prior odds."""
        return _get_outsider_features(scores) @ self.outsider_weights


def _smooth_labels(fold: HeldOutScores, text_count: float) -> np.ndarray:
    """Return Platt's targets times the sample weights: n texts can show odds of at most n + 1 to 1."""
    labels = fold.labels
    pseudo_counts = text_count * labels / labels.sum(axis=1, keepdims=True) + 1 / labels.shape[1]
    return fold.weights[:, None] * pseudo_counts / (text_count + 1)


def _fit_member_weights(
    folds: list[HeldOutScores], targets: list[np.ndarray], config: CalibrationConfig, primary_member: int | None
) -> np.ndarray:
    deviations = np.mean([fold.scores.std(axis=1).mean(axis=0) for fold in folds], axis=0).clip(1e-12)
    features = [fold.scores / deviations for fold in folds]
    if primary_member is None:
        return _fit_softmax(features, targets, config.weight_precision, 0.0, config.min_weight) / deviations
    primary_features = [values[..., [primary_member]] for values in features]
    primary_only = np.zeros(len(deviations))
    primary_only[primary_member] = _fit_softmax(
        primary_features, targets, config.weight_precision, 0.0, config.min_weight
    )[0]
    weights = _fit_softmax(features, targets, config.primary_precision, primary_only, config.min_weight)
    gain = sum(
        np.vdot(target, log_softmax(values @ weights, axis=1) - log_softmax(values @ primary_only, axis=1))
        for values, target in zip(features, targets)
    )
    return (weights if gain >= config.min_gain else primary_only.clip(config.min_weight)) / deviations


def _fit_size_weight(
    scores: list[np.ndarray], folds: list[HeldOutScores], targets: list[np.ndarray], balance: float, precision: float
) -> float:
    """Return the offset per unit of relative size. A discriminative model's bias is linear in the class frequency."""
    deviation = np.mean([values.std(axis=1).mean() for values in scores]).clip(1e-12)
    features = [
        np.stack([values / deviation, np.broadcast_to(fold.author_sizes, values.shape)], axis=-1)
        for values, fold in zip(scores, folds)
    ]
    class_weights = [fold.labels @ fold.author_sizes**-balance / fold.labels.sum(axis=1) for fold in folds]
    sample_weights = np.concatenate([fold.weights for fold in folds])
    mean_weight = np.average(np.concatenate(class_weights), weights=sample_weights)
    weighted_targets = [target * weights[:, None] / mean_weight for target, weights in zip(targets, class_weights)]
    score_weight, size_weight = _fit_softmax(features, weighted_targets, precision)
    return float(deviation * size_weight / score_weight) if score_weight > 0 else 0.0


def _compute_covariates(scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return each text's log length, the log margin of its best author over the mean, and 1."""
    margins = scores.max(axis=1) - scores.mean(axis=1)
    return np.column_stack([np.log1p(lengths), np.log1p(margins), np.ones(len(scores))])


def _fit_temperature_and_tail(
    scores: list[np.ndarray], covariates: list[np.ndarray], targets: list[np.ndarray], config: CalibrationConfig
) -> tuple[np.ndarray, float]:
    center = np.concatenate(covariates).mean(axis=0) * [1, 1, 0]
    score_gaps = [values.max(axis=1, keepdims=True) - values for values in scores]

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        exponents, tail = parameters[:-1], parameters[-1]
        loss = exponents @ exponents + config.tail_penalty * tail
        gradient = np.append(2 * exponents, config.tail_penalty)
        for fold_gaps, fold_covariates, target in zip(score_gaps, covariates, targets):
            centered = fold_covariates - center
            gaps = fold_gaps * np.exp((centered @ exponents).clip(-20, 20))[:, None]
            logits = -np.log1p(tail * gaps) / tail
            derivatives = -gaps / (1 + tail * gaps)  # of the logits with respect to log τ
            odds = np.exp(logits.clip(MIN_EXPONENT))
            sample_weights = target.sum(axis=1)
            errors = odds * (sample_weights / odds.sum(axis=1))[:, None] - target
            loss += sample_weights @ np.log(odds.sum(axis=1)) - np.vdot(target, logits)
            gradient[:-1] += np.einsum("ta,ta->t", errors, derivatives) @ centered
            gradient[-1] += np.vdot(errors, derivatives - logits) / tail
        return loss, gradient

    exponent_bounds = (None, None) if config.adaptive_temperature else (0, 0)
    bounds = [exponent_bounds, exponent_bounds, (None, None), (MIN_TAIL, 1 if config.heavy_tail else MIN_TAIL)]
    result = minimize(
        compute_loss_and_gradient, [0, 0, 0, MIN_TAIL], jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6
    )
    exponents, tail = result.x[:-1], float(result.x[-1])
    return exponents - [0, 0, center @ exponents], tail if tail > MIN_TAIL else 0.0


def _fit_outsider_weights(scores: list[np.ndarray], folds: list[HeldOutScores], precision: float) -> np.ndarray:
    """Learn from each text twice, the second time without its author's score. That needs three authors."""
    if min(values.shape[1] for values in scores) < 3:
        return np.zeros(3)
    without_author = [
        np.where(fold.labels, values.min(axis=1, keepdims=True), values) for values, fold in zip(scores, folds)
    ]
    features = np.concatenate([_get_outsider_features(values) for values in [*scores, *without_author]])
    targets = np.kron(np.eye(2), np.concatenate([fold.weights for fold in folds])[:, None])
    return _fit_softmax([np.stack([np.zeros_like(features), features], axis=1)], [targets], precision)


def _get_outsider_features(scores: np.ndarray) -> np.ndarray:
    """Return each text's highest score, its second highest, and 1."""
    second = -min(2, scores.shape[1])
    partitioned = np.partition(scores, second, axis=1)
    return np.column_stack([partitioned[:, -1], partitioned[:, second], np.ones(len(scores))])


def _fit_softmax(
    features: list[np.ndarray],
    targets: list[np.ndarray],
    precision: float,
    prior_mean: np.ndarray | float = 0.0,
    min_weight: float = -np.inf,
) -> np.ndarray:
    """Return the weights of softmax(features · weights), for features of shape (texts, candidates, features)."""
    batches = [
        (np.ascontiguousarray(np.moveaxis(values, -1, 0), float), target) for values, target in zip(features, targets)
    ]
    return fit_logit(batches, prior_mean, np.full(features[0].shape[-1], precision), min_weight)[0]
