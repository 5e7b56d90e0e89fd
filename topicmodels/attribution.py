"""Authorship attribution with topic models. All configured methods share one inference of each new text."""

import logging
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil
from typing import Annotated, ClassVar, Literal, override

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from scipy.sparse import csr_array
from scipy.special import log_softmax

from authorlab.core.capabilities import AuthorProbabilities, AuthorScores, DocumentTopics, Evidence
from authorlab.core.corpus import Corpus
from authorlab.encoders.tokenizer import Tokens
from authorlab.numerics.sparse import compute_sampled_product
from authorlab.numerics.svm import DenseSVM, fit_tuned_svm
from authorlab.numerics.topk import select_top_words
from authorlab.serialization.records import storable
from authorlab.utils.devices import resolve_accelerator, resolve_device
from authorlab.utils.errors import UserError
from authorlab.utils.threads import get_thread_count, map_in_threads
from topicmodels.base import GibbsModel
from topicmodels.gibbs.chains_cpu import MAX_INTERLEAVED_CHAINS, ChainGroup
from topicmodels.gibbs.dirichlet import estimate_distributions, estimate_phi
from topicmodels.gibbs.problem import Sample
from topicmodels.inference.likelihood import add_posterior
from topicmodels.inference.sampling import InferenceResult, InferenceSchedule, NewTexts, infer_topic_counts

logger = logging.getLogger(__name__)

storable("authorlab.DenseSVM")(DenseSVM)
# The tokens that one thread infers at a time. Larger chunks build the rows of the frequent words less often.
MIN_CHUNK_TOKENS = 1 << 16
MAX_CHUNK_TOKENS = 1 << 18
TIE_BREAKER_WEIGHT = 1e-10  # of the mean log-posterior, beside the log of the mean posterior
SECONDS_PER_PROBABILITY = 5e-10  # of one token under one author, on one core
CELLS_PER_CHUNK = 1 << 22  # texts × authors, or texts × topics


def is_probabilistic(method: str) -> bool:
    """Return whether the scoring method named `method` gives a posterior over authors."""
    return method.startswith("p")


def _resample_balanced(labels: np.ndarray) -> np.ndarray:
    """Return sorted row indices that give each class the mean class size, by evenly repeating or skipping its rows."""
    _, class_sizes = np.unique(labels, return_counts=True)
    class_starts = class_sizes.cumsum() - class_sizes
    target_size = ceil(class_sizes.mean())
    positions = class_starts[:, None] + np.arange(target_size) * class_sizes[:, None] // target_size
    return np.sort(np.argsort(labels, kind="stable")[positions.ravel()])


@dataclass
class TopicModel(GibbsModel, AuthorScores, DocumentTopics, Evidence):
    """A topic model that attributes texts. A subclass scores them under one sample, and this class averages samples.

    A probabilistic method's score is the log of the averaged posterior, and a distance method's is the negated mean
    distance. `svm` uses the first sample only.

    Attributes:
        methods: The scoring methods, of which the first is primary, or `all`.
        inference_burn_in: The number of sweeps over a new text that are discarded.
        inference_sweeps: The number of further sweeps that are averaged.
        costs: The candidate costs of `svm`.
        balance_classes: Whether `svm` trains on equally many rows per author, so that it does not favour prolific ones.
        averaging: What a probabilistic method averages over the samples. `posterior` is the thesis's, and
            `log_posterior` is their normalised geometric mean.
        authorship_: The training texts × authors matrix, without the authors of empty texts. It has no rows unless a
            method compares with training texts.
        empty_authors_: The indices of the authors who have no tokens, and therefore rank last.
        svm_: The classifier of `svm`, or None.
    """

    methods: str | list[str]
    inference_burn_in: NonNegativeInt
    inference_sweeps: PositiveInt
    costs: Annotated[list[PositiveFloat], Field(min_length=1)]
    balance_classes: bool
    averaging: Literal["posterior", "log_posterior"] = field(default="posterior", kw_only=True)

    authorship_: csr_array = field(init=False, repr=False)
    empty_authors_: np.ndarray = field(init=False, repr=False)
    svm_: DenseSVM | None = field(init=False, repr=False)

    METHODS: ClassVar[tuple[str, ...]]
    DOCUMENT_METHODS: ClassVar[tuple[str, ...]] = ()  # those that compare with the training texts
    CLOSED_FORM_METHODS: ClassVar[tuple[str, ...]] = ()  # those that need no sampling of the new text
    GROUP_CLASS: ClassVar[type[ChainGroup]] = ChainGroup  # the sampler of new texts

    def __post_init__(self) -> None:
        names = [name.lower() for name in ([self.methods] if isinstance(self.methods, str) else self.methods)]
        self.active_methods = list(self.METHODS if names == ["all"] else dict.fromkeys(names))
        if not self.active_methods or not set(self.active_methods) <= set(self.METHODS):
            raise UserError(
                f"model.methods={self.methods} is not allowed: it should be all, or a list of {', '.join(self.METHODS)}"
            )
        if self.averaging != "posterior" and not any(map(is_probabilistic, self.active_methods)):
            raise UserError(f"model.averaging={self.averaging} is not supported by model.methods={self.methods}")
        self._cached_scores: tuple[Tokens, dict[str, np.ndarray]] | None = None

    @abstractmethod
    def score_sample(self, method: str, inference: InferenceResult) -> np.ndarray:
        """Return scores of shape (texts, authors). A probabilistic method's are log-posteriors up to a constant."""

    @abstractmethod
    def build_training_features(self, full_sample: Sample, authorship: csr_array) -> np.ndarray:
        """Return the SVM's training vectors, with one row per stored entry of `authorship`."""

    def build_features(self, inference: InferenceResult) -> np.ndarray:
        """Return the SVM's vector of each new text."""
        return np.hstack([inference.doc_theta, inference.author_theta])

    def estimate_topic_mixtures(self, inference: InferenceResult) -> np.ndarray:
        """Return each new text's distribution over all topics."""
        share = inference.author_share
        return np.hstack([(1 - share) * inference.doc_theta, share * inference.author_theta])

    def iter_author_distributions(self) -> Iterator[tuple[Sample, np.ndarray]]:
        """Yield each chain's last sample, with its authors' distributions over `author_topic_range`."""
        for sample in self.samples_[:: self.samples]:
            yield sample, estimate_distributions(sample.authors, sample.alpha[self.priors_.doc_topics :])

    def select_scoring_device(self, token_count: int) -> str:
        """Return the device that computes the likelihoods of `token_count` new tokens under every author."""
        if {"p", "p1"}.isdisjoint(self.active_methods):
            return "cpu"
        cpu_seconds = SECONDS_PER_PROBABILITY * token_count * len(self.authors_) * len(self.samples_)
        return resolve_device(resolve_accelerator(self.accelerator, cpu_seconds))

    @property
    def inference_schedule(self) -> InferenceSchedule:
        """The numbers of sweeps over a new text."""
        return InferenceSchedule(self.inference_burn_in, self.inference_sweeps)

    @override
    def requires_document_counts(self) -> bool:
        return not set(self.active_methods).isdisjoint(self.DOCUMENT_METHODS)

    @override
    def finalize_fit(self, full_sample: Sample, authorship: csr_array, text_lengths: np.ndarray) -> None:
        super().finalize_fit(full_sample, authorship, text_lengths)
        self._cached_scores = None
        # An empty text has the prior's distribution, which is closer to any new text than real texts are.
        nonempty = csr_array(authorship.multiply((text_lengths > 0)[:, None]), dtype=bool)
        nonempty.eliminate_zeros()
        self.authorship_ = nonempty if self.requires_document_counts() else nonempty[:0]
        self.empty_authors_ = np.flatnonzero(nonempty.sum(axis=0) == 0)
        if len(self.empty_authors_):
            example = self.authors_[self.empty_authors_[0]]
            logger.warning(f"Authors who rank last, as they have no tokens ({example}): {len(self.empty_authors_):,}.")
        self.svm_ = None
        if "svm" in self.active_methods:
            features = self.build_training_features(full_sample, authorship)
            labels = authorship.indices
            rows = _resample_balanced(labels) if self.balance_classes else np.arange(len(labels))
            self.svm_ = fit_tuned_svm(features[rows], labels[rows], self.costs)

    @override
    def author_scores(self, data: Corpus) -> dict[str, np.ndarray]:
        # Tasks request the scores and then the probabilities of the same texts.
        if self._cached_scores is None or self._cached_scores[0] is not data.features:
            device = self.select_scoring_device(len(data.features.ids))
            chunks = map_in_threads(
                lambda chunk: self._score_texts(NewTexts(chunk), device), self._chunk_texts(data.features)
            )
            empty = np.empty((0, len(self.authors_)))
            scores = {
                method: np.vstack([empty, *(chunk[method] for chunk in chunks)]) for method in self.active_methods
            }
            self._cached_scores = (data.features, scores)
        return self._cached_scores[1]

    @override
    def document_topics(self, data: Corpus) -> np.ndarray:
        def infer_chunk(tokens: Tokens) -> np.ndarray:
            return self.estimate_topic_mixtures(next(self.iter_inferences(NewTexts(tokens), 1)))

        chunks = map_in_threads(infer_chunk, self._chunk_texts(data.features))
        return np.vstack([np.empty((0, self.priors_.topics)), *chunks])

    @override
    def evidence(self, data: Corpus, authors: np.ndarray, count: int) -> list[list[str]]:
        # A word's weight is its count × log(p(word | author) / p(word | mean author)).
        texts = NewTexts(data.features)
        counts = texts.counts
        author_probabilities = np.zeros(counts.nnz)
        mean_probabilities = np.zeros(len(texts.word_indices))
        for sample, thetas in self.iter_author_distributions():
            phi = estimate_phi(sample, self.priors_, texts.word_indices)[:, self.author_topic_range]
            author_probabilities += compute_sampled_product(counts, thetas[authors], phi)
            mean_probabilities += phi @ thetas.mean(axis=0)
        weights = counts.data * np.log(author_probabilities / mean_probabilities[counts.indices])
        words = np.asarray(self.words_[texts.word_indices])[counts.indices]
        return select_top_words(words, weights, counts.indptr, count)

    def iter_inferences(
        self, texts: NewTexts, sample_count: int, run_sampler: bool = True, device: str = "cpu"
    ) -> Iterator[InferenceResult]:
        """Yield the inference of `texts` under each of the first samples. Unless `run_sampler`, its counts are zero."""
        keys = np.random.default_rng(self.inference_seed_).integers(2**63, size=len(self.samples_)).astype(np.uint64)
        for start in range(0, sample_count, MAX_INTERLEAVED_CHAINS):
            batch = slice(start, min(start + MAX_INTERLEAVED_CHAINS, sample_count))
            samples = self.samples_[batch]
            if run_sampler:
                inferred = infer_topic_counts(
                    texts, self.priors_, samples, keys[batch], self.inference_schedule, group_class=self.GROUP_CLASS
                )
            else:
                inferred = np.zeros((len(samples), len(texts), self.priors_.topics))
            for sample, key, counts in zip(samples, keys[batch], inferred):
                yield InferenceResult(texts, self.priors_, sample, key, counts, device)

    def _score_texts(self, texts: NewTexts, device: str) -> dict[str, np.ndarray]:
        """Return each method's scores, averaged over the samples."""
        methods = self.active_methods
        sample_count = 1 if methods == ["svm"] else len(self.samples_)
        shape = (len(texts), len(self.authors_))
        totals = {method: np.zeros(shape) for method in methods}
        averaged_posteriors = filter(is_probabilistic, methods) if self.averaging == "posterior" else ()
        posterior_sums = {method: np.full(shape, -np.inf) for method in averaged_posteriors}
        run_sampler = not set(methods) <= set(self.CLOSED_FORM_METHODS)
        for index, inference in enumerate(self.iter_inferences(texts, sample_count, run_sampler, device)):
            for method, total in totals.items():
                if method != "svm":
                    scores = self._rank_empty_authors_last(self.score_sample(method, inference))
                    total += scores / sample_count
                    if method in posterior_sums:
                        add_posterior(posterior_sums[method], scores)
                elif index == 0:
                    assert self.svm_
                    total += self._rank_empty_authors_last(self.svm_.compute_scores(self.build_features(inference)))
        for method in filter(is_probabilistic, methods):
            totals[method] = log_softmax(totals[method], axis=1)
        # For a long text each sample's posterior is 0 or 1, so an even split would otherwise go to the first author.
        for method, log_sums in posterior_sums.items():
            totals[method] = log_sums - np.log(sample_count) + TIE_BREAKER_WEIGHT * totals[method]
        return totals

    def _rank_empty_authors_last(self, scores: np.ndarray) -> np.ndarray:
        if len(self.empty_authors_):
            scores[:, self.empty_authors_] = scores.min(axis=1, keepdims=True) - 1
        return scores

    def _chunk_texts(self, tokens: Tokens) -> list[Tokens]:
        """Split the texts into consecutive chunks that one thread can score against every author."""
        texts_per_chunk = max(1, CELLS_PER_CHUNK // max(len(self.authors_), self.priors_.topics))
        tokens_per_chunk = np.clip(len(tokens.ids) / (4 * get_thread_count()), MIN_CHUNK_TOKENS, MAX_CHUNK_TOKENS)
        cumulative_cost = tokens.starts[:-1] / tokens_per_chunk + np.arange(len(tokens)) / texts_per_chunk
        _, starts = np.unique(cumulative_cost.astype(int), return_index=True)
        return [tokens[np.arange(start, stop)] for start, stop in pairwise([*starts, len(tokens)])]


class ProbabilisticTopicModel(TopicModel, AuthorProbabilities):
    """A topic model with at least one scoring method that yields a posterior over authors."""

    @override
    def author_probabilities(self, data: Corpus) -> dict[str, np.ndarray]:
        return {
            method: np.exp(scores) for method, scores in self.author_scores(data).items() if is_probabilistic(method)
        }
