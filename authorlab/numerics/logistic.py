"""Binary logistic regression with a Gaussian prior."""

import numpy as np
from scipy.special import expit
lazy from scipy.optimize import minimize


def fit_logistic_weights(
    features: np.ndarray, labels: np.ndarray, row_weights: np.ndarray, prior_mean: np.ndarray, prior_precision: float
) -> np.ndarray:
    """Return the posterior mode of a logistic regression under an isotropic Gaussian prior.

    Args:
        features: The inputs, (rows, features).
        labels: The Boolean targets.
        row_weights: The weight of each row's log-likelihood.
        prior_mean: The prior mean of the weights.
        prior_precision: Their prior precision.
    """

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights
        deviations = weights - prior_mean
        loss = row_weights @ (np.logaddexp(0, logits) - labels * logits) + prior_precision * deviations @ deviations / 2
        return loss, (row_weights * (expit(logits) - labels)) @ features + prior_precision * deviations

    return minimize(compute_loss, prior_mean, jac=True, method="L-BFGS-B").x
