"""HMM-LDA and HMM-LDA-AT (thesis, section 4.5.2): a Markov chain of word classes, one of which is LDA."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, override

import numpy as np
from pydantic import Field, NonNegativeInt
from scipy.sparse import csr_array

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.utils.errors import UserError
from topicmodels.attribution import ProbabilisticTopicModel, TopicModel
from topicmodels.base import Prior, TopicCount, build_symmetric_alpha, build_word_priors
from topicmodels.gibbs.dirichlet import (
    compute_dirichlet_log_likelihood,
    compute_word_log_likelihood,
    estimate_distributions,
)
from topicmodels.gibbs.problem import Priors, Problem, Sample, Texts
from topicmodels.hmm.cpu import HmmChainGroup, HmmChains
from topicmodels.hmm.forward import compute_sequence_log_likelihoods
from topicmodels.inference.distances import score_by_author_distance
from topicmodels.inference.sampling import InferenceResult
from topicmodels.lda import DocumentTopicModel, estimate_document_thetas

MAX_CLASS_TOPICS = 20_000  # topic indices are stored as int16


def compute_hmm_log_joint(problem: Problem, sample: Sample) -> float:
    """Return log p(words, classes, topics, authors of the words outside class 0)."""
    priors, texts = problem.priors, problem.texts
    transitions = csr_array(sample.transitions)
    doc_alpha, author_alpha = np.split(sample.alpha, [priors.doc_topics])
    total = compute_word_log_likelihood(sample, priors) + compute_dirichlet_log_likelihood(sample.documents, doc_alpha)
    total += sum(
        compute_dirichlet_log_likelihood(sample.authors[:, group], author_alpha[group])
        for group in priors.author_groups
    )
    total += compute_dirichlet_log_likelihood(transitions, np.full(transitions.shape[1], priors.gamma))
    return total - float((texts.lengths - sample.documents.sum(axis=1)) @ np.log(texts.author_counts))


@dataclass
class HmmModel(TopicModel):
    """A topic model in which each word has a class, and the classes follow a first-order Markov chain.

    Attributes:
        doc_topics: The number of document topics, which form class 0.
        doc_alpha: Their symmetric Dirichlet prior. With None it is min(0.1, 5 / topics).
        classes: The number of classes, including class 0.
        gamma: The symmetric Dirichlet prior on class transitions.
    """

    doc_topics: TopicCount
    doc_alpha: Prior | None
    classes: Annotated[int, Field(ge=2, le=1000)]
    gamma: Prior

    GROUP_CLASS = HmmChainGroup

    def build_class_priors(
        self, data: Corpus, class_sizes: list[int], alpha: float | None
    ) -> tuple[Priors, np.ndarray]:
        """Implement `build_priors`, given the number of topics of each class after the first and their `alpha`."""
        classes = np.repeat(np.arange(self.classes), [self.doc_topics, *class_sizes])
        beta = build_word_priors(self.beta, data.features.stop)
        priors = Priors(self.doc_topics, sum(class_sizes), beta, np.ones(2), classes, self.gamma)
        class_alphas = [build_symmetric_alpha(alpha, size) for size in class_sizes]
        return priors, np.concatenate([build_symmetric_alpha(self.doc_alpha, self.doc_topics), *class_alphas])

    @override
    def compute_log_joint(self, problem: Problem, sample: Sample) -> float:
        return compute_hmm_log_joint(problem, sample)

    @override
    def create_chains(self, problems: Sequence[Problem], device: str) -> HmmChains:
        return HmmChains(problems)

    @override
    def select_device(self, context: Context, token_count: int) -> str:
        return "cpu"

    @override
    def select_scoring_device(self, token_count: int) -> str:
        return "cpu"

    @override
    def get_topic_names(self) -> list[str]:
        names = super().get_topic_names()[: self.doc_topics]
        for class_index, group in enumerate(self.priors_.author_groups, 1):
            size = group.stop - group.start
            names += [f"class_{class_index}_{topic}" for topic in range(size)] if size > 1 else [f"class_{class_index}"]
        return names

    @override
    def estimate_topic_mixtures(self, inference: InferenceResult) -> np.ndarray:
        return estimate_distributions(inference.counts, inference.sample.alpha)


@dataclass
class HMMLDA(HmmModel, DocumentTopicModel):
    """HMM-LDA: class 0 is LDA, and each other class is one distribution over words. It scores authors as LDA does."""

    @override
    def build_priors(self, data: Corpus) -> tuple[Priors, np.ndarray]:
        return self.build_class_priors(data, [1] * (self.classes - 1), None)

    @override
    def build_training_texts(self, data: Corpus) -> tuple[Texts, csr_array]:
        if len(data.authors):
            return super().build_training_texts(data)
        # The sampler counts the other classes' tokens per author. With one topic per class, authors have no effect.
        single_author = csr_array(np.ones((len(data), 1), bool))
        return Texts.from_arrays(data.features.ids, data.features.starts, single_author), data.authorship


@dataclass
class HMMLDAAT(HmmModel, ProbabilisticTopicModel):
    """HMM-LDA whose other classes hold topics over which each author has a distribution.

    It scores author a by (η + texts of a) times the text's likelihood, summed over class sequences.

    Attributes:
        author_classes: The number of classes with author topics. With None, all but class 0.
        author_topics: The number of topics in each such class.
        author_alpha: Their symmetric Dirichlet prior. With None it is min(0.1, 5 / topics).
        eta: The pseudo-count η.
    """

    author_classes: NonNegativeInt | None
    author_topics: TopicCount
    author_alpha: Prior | None
    eta: Prior

    METHODS = ("p", "h", "svm")
    SIZE_PARAMETERS = "model.doc_topics, model.classes, model.author_topics"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.author_classes is not None and self.author_classes >= self.classes:
            raise UserError(
                f"model.author_classes={self.author_classes} leaves no class for document topics; raise model.classes"
            )
        if sum(self.class_sizes) > MAX_CLASS_TOPICS:
            raise UserError(
                f"the classes have more than {MAX_CLASS_TOPICS:,} topics; lower model.classes or model.author_topics"
            )

    @property
    def class_sizes(self) -> list[int]:
        """The number of topics of each class after the first."""
        author_classes = self.classes - 1 if self.author_classes is None else self.author_classes
        return [self.author_topics] * author_classes + [1] * (self.classes - 1 - author_classes)

    @override
    def build_priors(self, data: Corpus) -> tuple[Priors, np.ndarray]:
        return self.build_class_priors(data, self.class_sizes, self.author_alpha)

    @override
    def build_training_features(self, full_sample: Sample, authorship: csr_array) -> np.ndarray:
        return np.hstack([estimate_document_thetas(full_sample, authorship), self.author_topics_[authorship.indices]])

    @override
    def score_sample(self, method: str, inference: InferenceResult) -> np.ndarray:
        if method == "h":
            return score_by_author_distance(inference)
        return compute_sequence_log_likelihoods(inference) + np.log(self.eta + self.text_counts_)
