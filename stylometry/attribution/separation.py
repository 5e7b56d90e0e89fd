"""Probabilities without held-out texts, from how far the best score stands out among the authors' scores."""

from functools import cache

import numpy as np
from scipy.special import logsumexp

GRID_SIZE = 65  # points per axis of the numerical integration


def compute_separation_logits(scores: np.ndarray, mean: float, deviation: float) -> np.ndarray:
    """Return the unnormalised log-posterior of each author under a scale-invariant model of the scores.

    A text's scores are independent N(m, σ²), except that its author's has the mean m + dσ. The location m and log σ
    have flat priors, and the separation d is N(`mean`, `deviation`²), truncated at 0. All three are integrated out.

    Args:
        scores: The scores, (texts, authors).
        mean: The prior mean of d.
        deviation: Its prior standard deviation.
    """
    centered = scores - scores.mean(axis=1, keepdims=True)
    directions = centered / np.linalg.norm(centered, axis=1, keepdims=True).clip(1e-12)
    logits = np.interp(directions, *_tabulate_log_likelihood(scores.shape[1], mean, deviation))
    return logits - logits.max(axis=1, keepdims=True)


@cache
def _tabulate_log_likelihood(author_count: int, mean: float, deviation: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid of an author's component in the unit vector of centred scores, and its log-likelihood."""
    components = np.linspace(-1, 1, 4 * GRID_SIZE)
    midpoints = (np.arange(GRID_SIZE) + 0.5) / GRID_SIZE
    separations = (mean + 4 * deviation) * midpoints[:, None]
    mode = np.sqrt(author_count - 2)  # of the norm of the centred scores in units of σ, if d is 0
    lowest = max(mode - 5, 0)
    norms = lowest + (mode + 5 + separations.max() - lowest) * midpoints
    log_densities = (
        (author_count - 2) * np.log(norms)
        - (norms**2 + separations**2 * (1 - 1 / author_count) + ((separations - mean) / deviation) ** 2) / 2
        + components[:, None, None] * separations * norms
    )
    return components, logsumexp(log_densities, axis=(1, 2))
