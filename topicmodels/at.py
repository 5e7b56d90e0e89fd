"""The Author-Topic model, in which each author has a distribution over topics, and AT with fictitious authors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar, Literal, Self, override

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, eye_array, hstack

from authorlab.analysis.topic_coherence import compute_coherences
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from topicmodels.attribution import ProbabilisticTopicModel
from topicmodels.base import Prior, TopicCount, build_symmetric_alpha, build_word_priors
from topicmodels.gibbs.dirichlet import estimate_distributions
from topicmodels.gibbs.problem import Priors, Sample, Texts
from topicmodels.inference.distances import score_by_author_distance
from topicmodels.inference.likelihood import compute_coauthored_log_likelihoods, compute_log_likelihoods
from topicmodels.inference.sampling import InferenceResult


@dataclass
class AT(ProbabilisticTopicModel):
    """Draws each word's topic from the distribution θ_a of one of its text's authors (thesis, chapter 4).

    AT-P scores an author by Πᵢ θ_a·φ(wᵢ), which is equation 5.12.

    Attributes:
        author_topics: The number of topics, or a list from which the number with the most coherent topics is selected.
        author_alpha: Their symmetric Dirichlet prior. With None it is min(0.1, 5 / topics).
        coherence_measure: The measure by which that number is selected.
        coherence_: The mean coherence of each listed number of topics, keyed by that number as a string.
    """

    author_topics: TopicCount | Annotated[list[TopicCount], Field(min_length=1)]
    author_alpha: Prior | None
    coherence_measure: Literal["coherence", "c_npmi", "c_v", "u_mass"] = field(default="coherence", kw_only=True)

    coherence_: dict[str, float] = field(init=False, repr=False, default_factory=dict)

    METHODS: ClassVar[tuple[str, ...]] = ("p", "h", "svm")
    CLOSED_FORM_METHODS = ("p", "p1", "p2")
    SIZE_PARAMETERS = "model.author_topics"

    @classmethod
    @override
    def fit_together(cls, models: Sequence[Self], data: Sequence[Corpus], contexts: Sequence[Context]) -> None:
        candidates = models[0].author_topics
        if not isinstance(candidates, list):
            super().fit_together(models, data, contexts)
            return
        for model, corpus, context in zip(models, data, contexts):  # one at a time, as they may select different sizes
            model.coherence_ = {str(count): model._measure_coherence(count, corpus, context) for count in candidates}
            super().fit_together([model], [corpus], [context])

    def _measure_coherence(self, topic_count: int, data: Corpus, context: Context) -> float:
        """Fit one chain with `topic_count` topics, and return their mean coherence on the training texts."""
        context = context.child(f"topics{topic_count}")
        candidate = replace(self, author_topics=topic_count, chains=1, samples=1, methods=self.METHODS[0])
        candidate.authors_ = self.authors_
        candidate.fit(data, context)
        topics = candidate.topics()
        if self.coherence_measure == "coherence":
            coherence = float(topics.compute_coherence(data.features.count_words()).mean())
        else:
            coherence = float(compute_coherences(topics, data.features)[self.coherence_measure].mean())
        context.log({"coherence": coherence}, 0)
        return coherence

    @override
    def build_priors(self, data: Corpus) -> tuple[Priors, np.ndarray]:
        topic_count = self.author_topics
        if isinstance(topic_count, list):
            topic_count = max(topic_count, key=lambda count: self.coherence_[str(count)])
        priors = Priors(0, topic_count, build_word_priors(self.beta, data.features.stop), np.ones(2))
        return priors, build_symmetric_alpha(self.author_alpha, topic_count)

    @override
    def build_training_features(self, full_sample: Sample, authorship: csr_array) -> np.ndarray:
        return self.author_topics_[authorship.indices]

    @override
    def score_sample(self, method: str, inference: InferenceResult) -> np.ndarray:
        return score_by_author_distance(inference) if method == "h" else compute_log_likelihoods(inference)


@dataclass
class ATFA(AT):
    """AT in which each text has a fictitious co-author, who absorbs its subject (thesis, chapter 4).

    AT-FA-P1 scores an author as AT-P does, and AT-FA-P2 by Πᵢ (θ_a + θ̃_a)·φ(wᵢ) / 2, which is equation 5.13.
    """

    METHODS = ("p1", "p2", "h", "svm")

    @override
    def build_training_texts(self, data: Corpus) -> tuple[Texts, csr_array]:
        with_fictitious = hstack([data.authorship, eye_array(len(data), dtype=bool, format="csr")], "csr")
        return Texts.from_arrays(data.features.ids, data.features.starts, with_fictitious), data.authorship

    @override
    def build_training_features(self, full_sample: Sample, authorship: csr_array) -> np.ndarray:
        fictitious = len(self.authors_) + np.repeat(np.arange(authorship.shape[0]), np.diff(authorship.indptr))
        fictitious_thetas = estimate_distributions(full_sample.authors[fictitious], full_sample.alpha)
        return np.hstack([fictitious_thetas, self.author_topics_[authorship.indices]])

    @override
    def build_features(self, inference: InferenceResult) -> np.ndarray:
        return np.tile(inference.author_theta, 2)

    @override
    def score_sample(self, method: str, inference: InferenceResult) -> np.ndarray:
        if method == "p2":
            return compute_coauthored_log_likelihoods(inference, self.inference_schedule)
        return super().score_sample(method, inference)
