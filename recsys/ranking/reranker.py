"""A one-hidden-layer network from a candidate's features to the probability of an interaction."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit
lazy from scipy.optimize import minimize

from authorlab.serialization.records import storable
from recsys.ranking.config import RerankerConfig


@storable("recsys.Reranker")
@dataclass(frozen=True)
class Reranker:
    """Computes logit = b + a·z + v·tanh(c + Wz), where z holds the standardised features.

    Features have the shape (features, pairs). The leading ones are scores, and first pass through asinh(x / scale).

    Attributes:
        score_scales: The mean absolute value of each score, of shape (scores, 1).
        feature_means: The mean of each transformed feature, of shape (features, 1).
        input_weights: a stacked on W, divided by the features' standard deviations.
        biases: b stacked on c, of shape (1 + hidden units, 1).
        output_weights: v.
    """

    score_scales: np.ndarray
    feature_means: np.ndarray
    input_weights: np.ndarray
    biases: np.ndarray
    output_weights: np.ndarray

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        score_count: int,
        labels: np.ndarray,
        weights: np.ndarray,
        config: RerankerConfig,
        rng: np.random.Generator,
    ) -> Self:
        """Minimise the weighted logistic loss under a Gaussian prior by L-BFGS.

        Args:
            features: A float32 array of shape (features, pairs).
            score_count: The number of leading features that are scores.
            labels: Whether each pair is an interaction.
            weights: The weight of each pair in the loss.
            config: The parameters.
            rng: The generator of the initial weights.
        """
        magnitudes = np.zeros((score_count, 1))
        if len(labels):
            magnitudes = np.abs(features[:score_count]).mean(axis=1, keepdims=True)
        scales = np.where(magnitudes > 1e-9, magnitudes, 1).astype(np.float32)
        inputs = _compress_scores(features, scales)
        pair_count = max(len(labels), 1)
        means = inputs.sum(axis=1, keepdims=True, dtype=float).astype(np.float32) / pair_count
        inputs -= means
        stds = np.sqrt(np.einsum("fn,fn->f", inputs, inputs) / pair_count)
        stds[stds < 1e-4] = 1
        inputs = np.vstack([inputs / stds[:, None], np.ones((1, len(labels)), np.float32)])

        # Each row is one unit, the linear one first: its input weights, its bias and its output weight.
        prior_mean = np.zeros((1 + config.hidden_units, len(inputs) + 1))
        prior_mean[0, :score_count] = config.prior_weight
        prior_mean[0, -2] = np.log((weights @ labels + 1) / (weights @ ~labels + 1))
        initial = prior_mean.copy()
        initial[1:] += rng.normal(0, config.initial_std, initial[1:].shape)
        arguments = (prior_mean, inputs, labels.astype(np.float32), weights.astype(np.float32), config)
        options = {"maxiter": config.max_iterations}
        result = minimize(compute_loss, initial.ravel(), arguments, "L-BFGS-B", jac=True, options=options)
        parameters = result.x.reshape(prior_mean.shape).astype(np.float32)
        return cls(scales, means, parameters[:, :-2] / stds, parameters[:, -2:-1].copy(), parameters[1:, -1].copy())

    def scale_odds(self, factor: float) -> Self:
        """Return a copy that multiplies the odds of every pair by `factor`."""
        biases = self.biases.copy()
        biases[0] += np.log(factor, dtype=np.float32)
        return replace(self, biases=biases)

    def compute_logits(self, features: np.ndarray) -> np.ndarray:
        """Return the logit of each pair."""
        linear, hidden = self._compute_activations(features)
        return linear + self.output_weights @ hidden

    def compute_score_gradients(self, features: np.ndarray) -> np.ndarray:
        """Return the derivative of each pair's logit by each score, of shape (scores, pairs)."""
        score_count = len(self.score_scales)
        _, hidden = self._compute_activations(features)
        hidden_gradients = self.output_weights[:, None] * (1 - hidden**2)
        gradients = self.input_weights[:1].T + self.input_weights[1:].T @ hidden_gradients
        return gradients[:score_count] / np.hypot(features[:score_count], self.score_scales)

    def _compute_activations(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return b + a·z and tanh(c + Wz)."""
        centered_biases = self.biases - self.input_weights @ self.feature_means
        units = self.input_weights @ _compress_scores(features, self.score_scales) + centered_biases
        return units[0], np.tanh(units[1:])


def _compress_scores(features: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return a copy of `features` whose scores are replaced by asinh(score / scale)."""
    compressed = np.empty_like(features)
    np.arcsinh(features[: len(scales)] * (1 / scales), out=compressed[: len(scales)])
    compressed[len(scales) :] = features[len(scales) :]
    return compressed


def compute_loss(
    flat_parameters: np.ndarray,
    prior_mean: np.ndarray,
    inputs: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    config: RerankerConfig,
) -> tuple[float, np.ndarray]:
    """Compute the reranker's negative log posterior and its gradient.

    Args:
        flat_parameters: The parameters, flattened from the shape of `prior_mean`.
        prior_mean: Of shape (units, inputs + 1), with the output weights in the last column.
        inputs: The standardised features followed by a row of ones, of shape (inputs, pairs).
        labels: 1 for an interaction, and otherwise 0.
        weights: The weight of each pair.
        config: The source of the prior's strength.
    """
    parameters = flat_parameters.reshape(prior_mean.shape)
    input_weights = parameters[:, :-1].astype(np.float32)
    output_weights = parameters[1:, -1].astype(np.float32)
    units = input_weights @ inputs
    hidden = np.tanh(units[1:])
    logits = units[0] + output_weights @ hidden
    losses = np.log1p(np.exp(-abs(logits))) + logits.clip(0) - labels * logits

    errors = weights * (expit(logits) - labels)
    unit_gradients = units  # reuses the memory
    unit_gradients[0] = errors
    unit_gradients[1:] = (1 - hidden**2) * errors * output_weights[:, None]
    deviations = parameters - prior_mean
    deviations[0, -2] *= config.intercept_scale
    gradient = config.penalty * deviations
    gradient[0, -2] *= config.intercept_scale
    gradient[:, :-1] += unit_gradients @ inputs.T
    gradient[1:, -1] += hidden @ errors
    return np.sum(weights * losses, dtype=float) + config.penalty / 2 * np.sum(deviations**2), gradient.ravel()
