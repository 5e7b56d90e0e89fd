"""The base class of the topic models: fitting by collapsed Gibbs sampling, and the fitted topics."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from typing import Annotated, ClassVar, Literal, Self, override

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from authorlab.core.capabilities import AuthorVectors, TopicWords
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.core.topics import Topics
from authorlab.utils.errors import UserError
from authorlab.utils.threads import get_thread_count
from topicmodels.gibbs.blocked.chains import resolve_block_count
from topicmodels.gibbs.devices import create_chains, verify_device
from topicmodels.gibbs.dirichlet import compute_log_joint, estimate_distributions, estimate_phi
from topicmodels.gibbs.memory import batch_by_memory, estimate_memory
from topicmodels.gibbs.problem import Priors, Problem, Sample, Texts
from topicmodels.gibbs.samples import SampleStore, compute_sample_shapes
from topicmodels.gibbs.solver import (
    TYPICAL_BURN_IN,
    Chains,
    ConvergenceConfig,
    GibbsSolver,
    PriorLearningConfig,
    Schedule,
)

TopicCount = Annotated[int, Field(ge=1, le=10_000)]
Prior = Annotated[float, Field(gt=0, le=1e6)]
MIN_PRIOR = 1e-9  # smaller weights would underflow in float32
CHARACTERS_PER_TOKEN = 5  # converts `large_corpus_size` to tokens where there are no texts
SECONDS_PER_DRAW = 5e-8  # on one core; it decides whether a GPU is worth starting
MAX_BATCH_CHARACTERS = 1 << 28  # of the folds that train at once, summed over their chains


@dataclass
class GibbsModel(Model, AuthorVectors, TopicWords):
    """A topic model that is fitted by collapsed Gibbs sampling.

    Topics differ between chains, so the reported ones are those of `samples_[0]`, the first chain's last sample.

    Attributes:
        beta: The symmetric Dirichlet prior β on a topic's words.
        chains: The number of chains. With None it is 12, or 4 for a large corpus.
        burn_in: The number of sweeps before the first sample, or None to run until convergence.
        tolerance: The gain in log-likelihood per token and sweep that ends the burn-in. With None it is 0.001, or
            0.002 for a large corpus.
        samples: The number of samples per chain.
        spacing: The number of sweeps between samples.
        learn_priors: Whether an asymmetric α is learned during the burn-in.
        large_corpus_size: The number of characters from which a data set counts as large.
        blocks: The number of blocks of texts and of words, a power of two, and so the most threads that one chain can
            use on the CPU. With 1 a chain is serial. With None it follows the sizes of the corpus and the model.
        gpu_steps: The number of times per sweep that texts see each other's updates on a GPU.
        convergence: The limits of an automatic burn-in.
        prior_learning: How α is learned.
        words_: The vocabulary.
        priors_: The numbers of topics and the priors.
        samples_: The retained samples, by chain and with the latest first.
        resolved_schedule_: The `chains`, `blocks`, `burn_in` and `tolerance` that were used; empty before format 4.
        inference_seed_: The seed of inference on new texts.
        author_topics_: Each author's distribution over `author_topic_range`.
        text_counts_: Each author's number of training texts.
    """

    beta: Prior
    chains: Annotated[int, Field(ge=1, le=1024)] | None
    burn_in: PositiveInt | None
    tolerance: PositiveFloat | None
    samples: PositiveInt
    spacing: PositiveInt
    learn_priors: bool
    large_corpus_size: PositiveInt
    gpu_steps: PositiveInt
    convergence: ConvergenceConfig
    prior_learning: PriorLearningConfig
    blocks: Literal[1, 2, 4, 8, 16, 32, 64, 128] | None = field(default=None, kw_only=True)

    words_: pd.Index = field(init=False, repr=False)
    priors_: Priors = field(init=False, repr=False)
    samples_: list[Sample] = field(init=False, repr=False)
    resolved_schedule_: dict[str, float] = field(init=False, repr=False)
    inference_seed_: int = field(init=False, repr=False)
    author_topics_: np.ndarray = field(init=False, repr=False)
    text_counts_: np.ndarray = field(init=False, repr=False)

    SIZE_PARAMETERS: ClassVar[str]  # those that set the number of topics, for error messages

    @abstractmethod
    def build_priors(self, data: Corpus) -> tuple[Priors, np.ndarray]:
        """Return the priors for the encoded corpus `data`, and the initial α of each topic."""

    @abstractmethod
    def requires_document_counts(self) -> bool:
        """Return whether the retained samples must include the training texts' topic counts."""

    def requires_authors(self) -> bool:
        """Return whether the training texts must have authors."""
        return True

    def compute_log_joint(self, problem: Problem, sample: Sample) -> float:
        """Return log p(words, assignments), by which convergence is tested."""
        return compute_log_joint(problem, sample)

    def build_training_texts(self, data: Corpus) -> tuple[Texts, csr_array]:
        """Return the texts to sample, and their texts × real authors matrix."""
        return Texts.from_arrays(data.features.ids, data.features.starts, data.authorship), data.authorship

    def create_chains(self, problems: Sequence[Problem], device: str) -> Chains:
        """Return the randomly initialised chains of `problems` on `device`."""
        return create_chains(problems, device, self.gpu_steps)

    def select_device(self, context: Context, token_count: int) -> str:
        """Return the device on which the chains run, where `token_count` is summed over the chains."""
        if self.blocks is not None and context.accelerator in ("gpu", "cuda"):
            raise UserError(f"model.blocks is not supported by trainer.accelerator={context.accelerator}")
        if self.blocks is not None:
            return "cpu"
        sweep_count = (self.burn_in or TYPICAL_BURN_IN) + (self.samples - 1) * self.spacing
        return context.resolve_accelerator(SECONDS_PER_DRAW * token_count * sweep_count).device_for(verify_device)

    @cached_property
    def accelerator(self) -> str:
        """The accelerator for prediction. As a cache, the value that a fit sets is not saved with the model."""
        return "auto"

    def finalize_fit(self, full_sample: Sample, authorship: csr_array, text_lengths: np.ndarray) -> None:
        """Set the attributes that need `full_sample`, which is `samples_[0]` with all texts and fictitious authors."""
        self.author_topics_ = self.estimate_author_topics(full_sample, authorship).astype(np.float32)
        self.text_counts_ = np.bincount(authorship.indices, minlength=authorship.shape[1])

    @property
    def author_topic_range(self) -> slice:
        """The topics by which an author is described."""
        return slice(self.priors_.doc_topics, None)

    def estimate_author_topics(self, full_sample: Sample, authorship: csr_array) -> np.ndarray:
        """Return each real author's distribution over `author_topic_range`."""
        alpha = full_sample.alpha[self.priors_.doc_topics :]
        return estimate_distributions(full_sample.authors[: len(self.authors_)], alpha)

    def is_large_corpus(self, data: Corpus) -> bool:
        """Return whether the entire data set is large, so that all of its folds get the same defaults."""
        if "text" not in data.rows:  # an estimator's document-term matrix
            return CHARACTERS_PER_TOKEN * len(data.features.ids) >= self.large_corpus_size
        return bool(data.source.rows["text"].str.len().sum() >= self.large_corpus_size)

    def _resolve_chain_count(self, data: Corpus) -> int:
        # Short texts gain from many chains. On a large corpus the gain is small and the cost is high.
        return self.chains or (4 if self.is_large_corpus(data) else 12)

    def _resolve_schedule(self, data: Corpus) -> Schedule:
        tolerance = self.tolerance or (0.002 if self.is_large_corpus(data) else 0.001)
        return Schedule(
            self.burn_in,
            self.samples,
            self.spacing,
            self.learn_priors,
            tolerance,
            self.convergence,
            self.prior_learning,
        )

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        self.fit_together([self], [data], [context])

    @override
    def folds_at_once(self, data: Corpus, context: Context) -> int:
        chain_count = self._resolve_chain_count(data)
        character_count = int(data.require("text", "a topic model").str.len().sum())
        max_fold_count = MAX_BATCH_CHARACTERS // (chain_count * character_count + 1)
        if self.select_device(context, chain_count * character_count // CHARACTERS_PER_TOKEN) != "cpu":
            return max(1, max_fold_count)
        return max(ceil(get_thread_count() / chain_count), min(get_thread_count(), max_fold_count))

    @classmethod
    @override
    def fit_together(cls, models: Sequence[Self], data: Sequence[Corpus], contexts: Sequence[Context]) -> None:
        if contexts[0].wanted == {"author_vectors"}:
            for model in models:
                model.chains = model.samples = 1  # the vectors come from a single sample
        problems, authorships = zip(*map(cls.build_problem, models, data, contexts, strict=True))
        # A GPU launch has one number of topics, and a batch on the CPU has one sampler.
        if len({(problem.priors.topics, problem.block_count) for problem in problems}) > 1:
            for model, corpus, context in zip(models, data, contexts):
                model.fit(corpus, context)
            return
        template = models[0]
        schedule = template._resolve_schedule(data[0])
        chain_count = len(problems[0].keys)
        device = template.select_device(contexts[0], chain_count * len(problems[0].texts.words))
        shapes = []
        requirements = []
        for problem, corpus in zip(problems, data):
            shapes.append(compute_sample_shapes(problem, len(corpus.authors), template.requires_document_counts()))
            entry_count = sum(shape.row_count + shape.max_entry_count for shape in shapes[-1].values())
            requirements.append(estimate_memory(problem, device, schedule.samples * entry_count))
        for batch in batch_by_memory(requirements, cls.SIZE_PARAMETERS):
            chains = template.create_chains([problems[fold] for fold in batch], device)
            stores = [
                SampleStore(shapes[fold], chain_count * schedule.samples, problems[fold].priors) for fold in batch
            ]
            solver = GibbsSolver(
                chains, schedule, stores, template.compute_log_joint, [contexts[fold] for fold in batch]
            )
            contexts[batch[0]].solve(solver, solver.step_count)
            for index, fold in enumerate(batch):
                model = models[fold]
                model.samples_ = solver.get_samples(index)
                burn_in = int(solver.burn_ins[index])
                model.resolved_schedule_ = {
                    "chains": chain_count,
                    "blocks": problems[fold].block_count if device == "cpu" else 1,
                    "burn_in": burn_in,
                    "tolerance": schedule.tolerance,
                }
                model.finalize_fit(chains.sample(index, 0), authorships[fold], problems[fold].texts.lengths)
            del chains, stores, solver  # free the memory before the next batch

    def build_problem(self, data: Corpus, context: Context) -> tuple[Problem, csr_array]:
        """Set the vocabulary and the priors. Return the sampler's input, and its texts × real authors matrix."""
        if data.authors.empty and self.requires_authors():
            raise UserError(
                "this topic model needs an author column, and the data has none; name it with dataset.columns.author=, "
                "or use model=lda without model.per_author and the svm method"
            )
        self.accelerator = context.accelerator
        self.words_ = data.features.words
        self.inference_seed_ = int(context.rng(1).integers(2**53))
        self.priors_, alpha = self.build_priors(data)
        texts, authorship = self.build_training_texts(data)
        chains = range(self._resolve_chain_count(data))
        keys = np.array([context.rng(0, chain).integers(2**63) for chain in chains], np.uint64)
        author_count = int(texts.authors.max(initial=-1)) + 1
        problem = Problem(texts, author_count, self.priors_, np.tile(alpha, (len(keys), 1)), keys)
        return replace(problem, block_count=resolve_block_count(problem, self.blocks)), authorship

    @override
    def author_vectors(self) -> np.ndarray:
        return self.author_topics_

    def get_topic_names(self) -> list[str]:
        """Return `document_0` onward, followed by `author_0` onward."""
        counts = {"document": self.priors_.doc_topics, "author": self.priors_.author_topics}
        return [f"{kind}_{index}" for kind, count in counts.items() for index in range(count)]

    def estimate_components(self) -> np.ndarray:
        """Return φ of the first chain's last sample, of shape (topics, words)."""
        return np.ascontiguousarray(estimate_phi(self.samples_[0], self.priors_).T)

    @override
    def topics(self) -> Topics:
        by_author = np.zeros((len(self.authors_), self.priors_.topics), np.float32)
        by_author[:, self.author_topic_range] = self.author_topics_
        phi = self.estimate_components()
        token_counts = self.samples_[0].topic_token_counts
        shares = token_counts / max(token_counts.sum(), 1)
        return Topics(pd.Index(self.get_topic_names()), self.words_, phi, by_author, shares, self.text_counts_)


def build_symmetric_alpha(alpha: float | None, topic_count: int) -> np.ndarray:
    """Return `alpha` for each topic. With None it is the thesis's min(0.1, 5 / `topic_count`)."""
    return np.full(topic_count, max(alpha or min(0.1, 5 / max(topic_count, 1)), MIN_PRIOR))


def build_word_priors(beta: float, is_stopword: np.ndarray, epsilon: float = 0.0) -> np.ndarray:
    """Return `Priors.beta`. A stopword has `beta` − `epsilon` in document topics, and + `epsilon` in author topics."""
    shifts = epsilon * is_stopword
    return np.column_stack([beta - shifts, beta + shifts]).clip(MIN_PRIOR).astype(np.float32)
