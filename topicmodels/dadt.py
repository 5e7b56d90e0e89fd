"""The Disjoint Author-Document Topic model, in which a word comes from its text's topics or from its author's."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, override

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy.sparse import csr_array

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.utils.errors import UserError
from topicmodels.attribution import ProbabilisticTopicModel
from topicmodels.base import Prior, TopicCount, build_symmetric_alpha, build_word_priors
from topicmodels.gibbs.problem import Priors, Problem, Sample
from topicmodels.inference.distances import score_by_author_distance, score_by_document_distance
from topicmodels.inference.likelihood import compute_log_likelihoods
from topicmodels.inference.sampling import InferenceResult
from topicmodels.lda import estimate_document_thetas

# The defaults of model.doc_topics and model.author_topics: the thesis's for PAN'11, and for IMDb62.
DEFAULT_TOPIC_COUNTS = (10, 90)
PROLIFIC_TOPIC_COUNTS = (50, 150)


@dataclass
class DADT(ProbabilisticTopicModel):
    """Draws each word from an author topic with probability π, and otherwise from a document topic (thesis, 4.4).

    DADT-P scores author a by (η + texts of a) · Πᵢ [π θ_a·φᴬ(wᵢ) + (1 − π) θ̃ᴰ·φᴰ(wᵢ)], which is equation 5.15.
    Authors are *prolific* if the corpus is large and they number at most the author topics.

    Attributes:
        doc_topics: The number of document topics. With None it is 10, or 50 for prolific authors.
        author_topics: The number of author topics. With None it is 90, or 150 for prolific authors.
        start: `random`, `apart` to partition the author topics among the authors, or `auto` for `apart` if they are
            prolific, since their topics then take hundreds of sweeps to separate from a random initialisation.
        doc_alpha: The symmetric Dirichlet prior on document topics. With None it is min(0.1, 5 / topics).
        author_alpha: The same for author topics.
        epsilon: The amount by which a stopword's β is higher in author topics and lower in document topics.
        doc_delta: δ⁽ᴰ⁾ of the Beta prior on π.
        author_delta: δ⁽ᴬ⁾ of that prior.
        author_share: The prior mean of π. If set, it and `author_share_sd` replace both deltas.
        author_share_sd: The prior standard deviation of π.
        eta: The pseudo-count η that is added to each author's number of texts.
    """

    doc_topics: TopicCount | None
    author_topics: TopicCount | None
    start: Literal["auto", "random", "apart"]
    doc_alpha: Prior | None
    author_alpha: Prior | None
    epsilon: NonNegativeFloat
    doc_delta: Prior
    author_delta: Prior
    author_share: Annotated[float, Field(gt=0, lt=1)] | None
    author_share_sd: PositiveFloat
    eta: Prior

    METHODS = ("p", "svm", "hd", "ha", "hda")
    DOCUMENT_METHODS = ("hd", "hda")
    SIZE_PARAMETERS = "model.doc_topics, model.author_topics"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.epsilon >= self.beta:
            raise UserError(
                f"model.epsilon={self.epsilon} is too large for a positive prior; set it below model.beta={self.beta}"
            )
        if self.author_share is not None and self.delta[0] <= 0:
            raise UserError(
                f"model.author_share_sd={self.author_share_sd} is too large at model.author_share={self.author_share}; "
                f"set it below {np.sqrt(self.author_share * (1 - self.author_share)):.3g}"
            )

    @property
    def delta(self) -> np.ndarray:
        """The parameters (δ⁽ᴰ⁾, δ⁽ᴬ⁾) of the Beta prior on π."""
        share = self.author_share
        if share is None:
            return np.array([self.doc_delta, self.author_delta], float)
        return np.array([1 - share, share]) * (share * (1 - share) / self.author_share_sd**2 - 1)

    def _has_prolific_authors(self, data: Corpus) -> bool:
        return self.is_large_corpus(data) and len(data.authors) <= (self.author_topics or PROLIFIC_TOPIC_COUNTS[1])

    @override
    def build_problem(self, data: Corpus, context: Context) -> tuple[Problem, csr_array]:
        problem, authorship = super().build_problem(data, context)
        partition_topics = self.start == "apart" or (self.start == "auto" and self._has_prolific_authors(data))
        return replace(problem, partition_topics=partition_topics), authorship

    @override
    def build_priors(self, data: Corpus) -> tuple[Priors, np.ndarray]:
        defaults = PROLIFIC_TOPIC_COUNTS if self._has_prolific_authors(data) else DEFAULT_TOPIC_COUNTS
        doc_topics = self.doc_topics or defaults[0]
        author_topics = self.author_topics or defaults[1]
        beta = build_word_priors(self.beta, data.features.stop, self.epsilon)
        alphas = [
            build_symmetric_alpha(self.doc_alpha, doc_topics),
            build_symmetric_alpha(self.author_alpha, author_topics),
        ]
        return Priors(doc_topics, author_topics, beta, self.delta), np.concatenate(alphas)

    @override
    def build_training_features(self, full_sample: Sample, authorship: csr_array) -> np.ndarray:
        return np.hstack([estimate_document_thetas(full_sample, authorship), self.author_topics_[authorship.indices]])

    @override
    def score_sample(self, method: str, inference: InferenceResult) -> np.ndarray:
        if method == "p":
            return compute_log_likelihoods(inference) + np.log(self.eta + self.text_counts_)
        if method == "ha":
            return score_by_author_distance(inference)
        scores = score_by_document_distance(inference, self.authorship_)
        return scores + score_by_author_distance(inference) if method == "hda" else scores
