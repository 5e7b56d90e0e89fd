"""Fit the conditional logit P(candidate) ∝ exp(Σ weight × feature) by Newton's method."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

# Safeguards: the loss is convex, and a fit normally converges long before either limit.
MAX_NEWTON_STEPS = 30
MAX_STEP_HALVINGS = 20


def sample_negatives(
    positives: np.ndarray, candidate_count: int, negative_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Sample distinct negatives uniformly for each positive. A logit fitted to such samples remains consistent.

    Args:
        positives: The index of the true candidate of each choice, (choices,).
        candidate_count: The number of all candidates.
        negative_count: The maximum number of negatives per choice.
        rng: The random generator.

    Returns:
        Candidate indices, (choices, 1 + negatives), with the positive in column 0.
    """
    offsets = np.append(0, 1 + rng.permutation(candidate_count - 1)[:negative_count])
    order = rng.permutation(candidate_count)
    return order[(np.argsort(order)[positives, None] + offsets) % candidate_count]


def fit_logit(
    batches: Sequence[tuple[np.ndarray, np.ndarray]],
    prior_mean: np.ndarray | float,
    prior_precision: np.ndarray,
    min_weight: float = -np.inf,
    tolerance: float = 1e-8,
) -> tuple[np.ndarray, float]:
    """Find the maximum a posteriori weights under independent Gaussian priors.

    Args:
        batches: Pairs of features, (features, choices, candidates), and targets, (choices, candidates). A row of
            targets sums to its choice's sample weight. The number of candidates may differ between batches.
        prior_mean: The prior mean of the weights.
        prior_precision: The prior precision of each weight, (features,).
        min_weight: A lower bound on every weight.
        tolerance: The Newton decrement per choice at which to stop.

    Returns:
        The weights, (features,), and the negative log-posterior per choice.
    """
    choice_count = sum(len(targets) for _, targets in batches)

    def evaluate(weights: np.ndarray) -> tuple[list[np.ndarray], float]:
        log_probabilities = [
            log_softmax(np.tensordot(weights.astype(features.dtype), features, 1), axis=1) for features, _ in batches
        ]
        log_likelihood = sum(
            np.sum(logs * targets, dtype=float) for logs, (_, targets) in zip(log_probabilities, batches)
        )
        return log_probabilities, float(prior_precision @ (weights - prior_mean) ** 2 / 2 - log_likelihood)

    weights = np.zeros(len(prior_precision)).clip(min_weight)
    log_probabilities, loss = evaluate(weights)
    for _ in range(MAX_NEWTON_STEPS):
        gradient = prior_precision * (weights - prior_mean)
        hessian = np.diag(prior_precision)
        for probabilities, (features, targets) in zip(map(np.exp, log_probabilities), batches):
            deviations = features - np.einsum("tnc,nc->tn", features, probabilities)[..., None]
            gradient = gradient - np.tensordot(deviations, targets)
            deviations *= np.sqrt(probabilities * targets.sum(axis=1, keepdims=True))
            deviations = deviations.reshape(len(features), -1)
            hessian = hessian + deviations @ deviations.T
        is_free = (weights > min_weight) | (gradient < 0)
        step = np.zeros(len(weights))
        step[is_free] = np.linalg.lstsq(hessian[np.ix_(is_free, is_free)], gradient[is_free])[0]  # may be singular
        if gradient @ step < tolerance * choice_count:
            break
        for _ in range(MAX_STEP_HALVINGS):
            new_weights = (weights - step).clip(min_weight)
            log_probabilities, new_loss = evaluate(new_weights)
            if new_loss < loss:
                break
            step /= 2
        weights, loss = new_weights, new_loss
    return weights, loss / choice_count
