"""Fit M-DGEA's feature weights on held-out training texts."""

from collections.abc import Callable, Collection

import numpy as np

from authorlab.core.splitter import Fold
from authorlab.numerics.logit import fit_logit, sample_negatives
from dgea.mixture.config import Features
from dgea.mixture.scoring import FeatureExtractor

# Bayes' rule on the plain kernel mixture. It is the prior mean of the weights, and their value without validation.
DEFAULT_WEIGHTS = {"broad": 1.0, "total_output": 1.0}


class ValidationSample:
    """Held-out texts, each with a true author and sampled negatives.

    Args:
        fold: The encoded fold.
        max_text_count: The maximum number of texts. Twice as many pairs of a text and a true author are kept.
        negative_count: The maximum number of negatives per pair.
        excluded_features: The features that get no weight.
        rng: The random generator.
    """

    def __init__(
        self,
        fold: Fold,
        max_text_count: int,
        negative_count: int,
        excluded_features: Collection[str],
        rng: np.random.Generator,
    ) -> None:
        labels = fold.test.written_by(fold.train.authors)
        text_indices = rng.permutation(np.flatnonzero(np.diff(labels.indptr)))[:max_text_count]
        rows, authors = labels[text_indices].nonzero()
        selected = np.sort(rng.permutation(len(authors))[: 2 * max_text_count])  # a text may have hundreds of authors
        self._texts = fold.test.take(text_indices)
        self._rows = rows[selected]
        self._candidates = sample_negatives(authors[selected], labels.shape[1], negative_count, rng)
        self._excluded_features = excluded_features

    def compute_features(
        self, extractor: FeatureExtractor, transform: Callable[[Features], Features] = dict
    ) -> Features:
        """Return the features of `extractor` after `transform`, each (pairs, candidates) with the true author first."""

        def gather_candidates(rows: slice, features: Features) -> Features:
            mask = (self._rows >= rows.start) & (self._rows < rows.stop)
            texts, candidates = self._rows[mask, None] - rows.start, self._candidates[mask]
            return {
                name: values[candidates] if values.ndim == 1 else values[texts, candidates]
                for name, values in transform(features).items()
                if name not in self._excluded_features
            }

        blocks = extractor.map_blocks(self._texts, gather_candidates)
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def fit_feature_weights(features: Features) -> tuple[dict[str, float], float]:
    """Fit a conditional logit in which the first candidate is correct.

    Args:
        features: By name, the values (choices, candidates). A weight's prior deviation is the inverse of theirs.

    Returns:
        The weights by name, and the loss per choice.
    """
    prior_mean = np.array([(DEFAULT_WEIGHTS | {"self": 1.0}).get(name, 0.0) for name in features])
    values = np.stack(list(features.values()))
    values = values - values.mean(axis=2, keepdims=True)
    targets = np.zeros(values.shape[1:], np.float32)
    targets[:, 0] = 1
    precision = np.mean(values**2, axis=(1, 2), dtype=float) + 1e-6
    weights, loss = fit_logit([(values, targets)], prior_mean, precision, tolerance=1e-4)
    return dict(zip(features, weights.tolist())), loss
