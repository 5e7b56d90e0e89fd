"""Compute M-DGEA's features block by block, combine them, and propagate the result over co-authors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from authorlab.core.corpus import Corpus
from authorlab.utils.errors import UserError
from authorlab.utils.threads import map_in_threads
from dgea.mixture.config import FeatureConfig, Features
from dgea.mixture.densities import AuthorKernelDensity, AuthorProfiles, compute_decayed_weights
from dgea.mixture.language_model import NgramKind, NgramLanguageModel
from dgea.mixture.recurrent import VectorScorer

TEXT_BLOCK_SIZE = 256  # sized for the CPU cache
NGRAM_KINDS: tuple[NgramKind, ...] = ("words", "characters")


@dataclass(frozen=True)
class FeatureExtractor:
    """The fitted components whose features are computed."""

    profiles: AuthorProfiles
    kernel_density: AuthorKernelDensity | None = None
    language_models: Sequence[NgramLanguageModel] = ()
    recurrent_scorer: VectorScorer | None = None

    def map_blocks[Result](self, data: Corpus, function: Callable[[slice, Features], Result]) -> list[Result]:
        """Return `function(rows, features)` for each block of rows of the encoded `data`, computed in threads."""
        tfidf_matrices = [model.encode_texts(data) for model in self.language_models]

        def process_block(start: int) -> Result:
            rows = slice(start, start + TEXT_BLOCK_SIZE)
            projected = self.profiles.projection.project_vectors(data.features[rows])
            features = self.profiles.compute_features(projected)
            if self.kernel_density:
                features |= self.kernel_density.compute_features(projected)
            if self.recurrent_scorer:
                features["recurrent"] = self.recurrent_scorer(data.features[rows])
            for model, tfidf in zip(self.language_models, tfidf_matrices):
                features |= model.compute_features(tfidf[rows], features["recent_output"])
            return function(rows, features)

        return map_in_threads(process_block, range(0, len(data), TEXT_BLOCK_SIZE))


def fit_language_models(data: Corpus, decay: float, config: FeatureConfig) -> list[NgramLanguageModel]:
    """Fit a model for each kind of n-gram that has a feature in use, or none if `data` has no words."""
    kinds = [kind for kind in NGRAM_KINDS if {kind, f"{kind}_by_output"} - set(config.excluded)]
    try:
        return [NgramLanguageModel.fit(kind, data, compute_decayed_weights(data, decay), config) for kind in kinds]
    except UserError:
        return []


def combine_features(features: Features, weights: Mapping[str, float]) -> np.ndarray:
    """Return Σ weight × feature, (texts, authors). The per-author features are summed first, while the sum is 1-D."""
    names = sorted(weights, key=lambda name: (features[name].ndim, name))
    return np.asarray(sum(weights[name] * features[name] for name in names))


def propagate_scores(scores: np.ndarray, coauthors: csr_array) -> Features:
    """Return `scores`, (texts, authors), as `self`, and log(P + (AP + A²P) / 2) as `propagated`.

    P is the softmax of the scores over authors, and A is the transition matrix `coauthors`.
    """
    probabilities = np.ascontiguousarray(softmax(scores.astype(float), axis=1).T)
    one_hop = coauthors @ probabilities
    probabilities += (one_hop + coauthors @ one_hop) / 2
    return {"self": scores, "propagated": np.log(probabilities + 1e-300).T.astype(np.float32)}
