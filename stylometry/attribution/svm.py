"""Attribution by one-versus-rest linear SVMs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import override

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.numerics.linear_scorer import LinearScorer
from authorlab.numerics.svm import NegativeSamplingConfig, SVMSolverConfig, fit_sampled_svm, fit_sparse_svm
from stylometry.attribution.linear import Grid, LinearAttributor, NgramAttributor


@dataclass
class SVMAttributor(LinearAttributor):
    """Each author minimises ½‖w‖² + C Σ max(0, 1 − y w·x)² against all other texts.

    Attributes:
        costs: The candidates for C.
        solver: The parameters of dual coordinate descent.
    """

    costs: Grid
    solver: SVMSolverConfig

    @override
    def get_grid(self) -> Sequence[float]:
        return self.costs

    @override
    def fit_scorer(self, data: Corpus, regularization: float, seed: int) -> LinearScorer:
        return fit_sparse_svm(self.get_inputs(data).tocsr(), data.authorship, regularization, seed, self.solver)


@dataclass
class NgramSVM(SVMAttributor, NgramAttributor):
    """The SVM on n-gram features.

    Attributes:
        negative_sampling: How the other authors' texts are sampled when there are many authors.
    """

    negative_sampling: NegativeSamplingConfig

    @override
    def get_streaming_author_count(self) -> int:
        return self.negative_sampling.class_count + 1

    @override
    def fit_scorer(self, data: Corpus, regularization: float, seed: int) -> LinearScorer:
        return fit_sampled_svm(
            data.features, data.authorship, regularization, seed, self.solver, self.negative_sampling
        )


@dataclass
class TokenSVM(SVMAttributor):
    """The baseline of Seroussi's thesis: the SVM on relative token frequencies, scaled to a training maximum of 1.

    Attributes:
        max_frequencies_: Each token's highest relative frequency in a training text.
    """

    max_frequencies_: np.ndarray = field(init=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        self.max_frequencies_ = _compute_relative_frequencies(data).max(axis=0).toarray().ravel().clip(1e-30)
        super().fit(data, context)

    @override
    def get_inputs(self, data: Corpus) -> csr_array:
        frequencies = _compute_relative_frequencies(data)
        frequencies.data /= self.max_frequencies_[frequencies.indices]
        return frequencies


def _compute_relative_frequencies(data: Corpus) -> csr_array:
    frequencies = data.features.count_words()
    frequencies.data /= np.repeat(np.diff(data.features.starts), np.diff(frequencies.indptr))
    return frequencies
