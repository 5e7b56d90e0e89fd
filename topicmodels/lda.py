"""Latent Dirichlet Allocation, in which each text has a distribution over topics."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import override

import numpy as np
from scipy.sparse import csr_array, eye_array

from authorlab.core.capabilities import AuthorScores, AuthorVectors, Evidence
from authorlab.core.corpus import Corpus
from topicmodels.attribution import TopicModel
from topicmodels.base import Prior, TopicCount, build_symmetric_alpha, build_word_priors
from topicmodels.gibbs.dirichlet import estimate_distributions
from topicmodels.gibbs.problem import Priors, Sample, Texts
from topicmodels.inference.distances import score_by_document_distance
from topicmodels.inference.sampling import InferenceResult


def estimate_document_thetas(sample: Sample, authorship: csr_array) -> np.ndarray:
    """Return the distribution over document topics of the text of each stored entry of `authorship`."""
    text_indices = np.repeat(np.arange(authorship.shape[0]), np.diff(authorship.indptr))
    return estimate_distributions(sample.documents[text_indices], sample.alpha[: sample.documents.shape[1]])


@dataclass
class DocumentTopicModel(TopicModel):
    """A topic model that describes an author only by the mean topic distribution of their texts.

    Attributes:
        doc_topics: The number of document topics.
        doc_alpha: Their symmetric Dirichlet prior. With None it is min(0.1, 5 / topics).
    """

    doc_topics: TopicCount
    doc_alpha: Prior | None

    METHODS = ("h", "svm")
    DOCUMENT_METHODS = ("h",)
    SIZE_PARAMETERS = "model.doc_topics"

    @override
    def get_unavailable_capabilities(self) -> tuple[type, ...]:
        is_fitted = "authors_" in vars(self)
        return (AuthorScores, AuthorVectors, Evidence) if is_fitted and self.authors_.empty else ()

    @override
    def requires_authors(self) -> bool:
        return "svm" in self.active_methods

    @property
    @override
    def author_topic_range(self) -> slice:
        return slice(self.doc_topics)

    @override
    def estimate_author_topics(self, full_sample: Sample, authorship: csr_array) -> np.ndarray:
        counts = full_sample.documents
        alpha = full_sample.alpha[: self.doc_topics]
        weights = authorship.T / (counts.sum(axis=1) + alpha.sum())
        return ((weights @ counts).toarray() + np.outer(weights.sum(axis=1), alpha)) / authorship.sum(axis=0)[:, None]

    @override
    def iter_author_distributions(self) -> Iterator[tuple[Sample, np.ndarray]]:
        yield self.samples_[0], self.author_topics_

    @override
    def build_training_features(self, full_sample: Sample, authorship: csr_array) -> np.ndarray:
        return estimate_document_thetas(full_sample, authorship)

    @override
    def build_features(self, inference: InferenceResult) -> np.ndarray:
        return inference.doc_theta

    @override
    def score_sample(self, method: str, inference: InferenceResult) -> np.ndarray:
        return score_by_document_distance(inference, self.authorship_)


@dataclass
class LDA(DocumentTopicModel):
    """Draws each word's topic from its text's distribution θ_d (thesis, chapter 4).

    LDA-H scores an author by the negated Hellinger distance −H(θ̃, θ_d), averaged over the author's texts.

    Attributes:
        per_author: Whether each author's texts are concatenated into one, which is LDA-S.
    """

    per_author: bool

    @override
    def requires_authors(self) -> bool:
        return self.per_author or super().requires_authors()

    @override
    def build_priors(self, data: Corpus) -> tuple[Priors, np.ndarray]:
        priors = Priors(self.doc_topics, 0, build_word_priors(self.beta, data.features.stop), np.ones(2))
        return priors, build_symmetric_alpha(self.doc_alpha, self.doc_topics)

    @override
    def build_training_texts(self, data: Corpus) -> tuple[Texts, csr_array]:
        if not self.per_author:
            return super().build_training_texts(data)
        texts_by_author = data.authorship.T.tocsr()
        tokens = data.features[texts_by_author.indices]
        authorship = eye_array(len(data.authors), dtype=bool, format="csr")
        return Texts.from_arrays(tokens.ids, tokens.starts[texts_by_author.indptr], authorship), authorship
