"""Gibbs chains on the CPU, for training and for inference on new texts."""

from collections.abc import Sequence
from math import ceil
from typing import override

import numpy as np
from scipy.sparse import csr_array, vstack

from authorlab.numerics.jit import njit
from authorlab.numerics.simd import LANE_COUNT, allocate_aligned
from authorlab.utils.threads import get_thread_count, map_in_threads
from topicmodels.gibbs.cpu import Scratch, Tables, run_sweep
from topicmodels.gibbs.problem import Priors, Problem, Sample, Texts
from topicmodels.gibbs.solver import Chains

MAX_INTERLEAVED_CHAINS = 4  # per thread; more hide no further latency, and overflow the cache
WORDS_PER_BLOCK = 1 << 14  # rows of the word table that are converted to sparse counts at a time


class ChainGroup:
    """Chains that one thread interleaves token by token. The grouping does not affect any result.

    Attributes:
        texts: The texts.
        priors: The priors.
        slots: The assignments, of shape (chains, tokens).
        tables: The counts.
        transitions: For HMM models, each chain's class transition counts.
    """

    transitions: np.ndarray | None = None

    def __init__(self, texts: Texts, priors: Priors, slots: np.ndarray, tables: Tables) -> None:
        self.texts = texts
        self.priors = priors
        self.slots = slots
        self.tables = tables
        chain_count = len(slots)
        slot_count = chain_count * (priors.doc_width + texts.max_author_count * priors.author_width)
        owner_count = chain_count * (texts.max_author_count + 1)
        self.scratch = Scratch(
            owner_counts=allocate_aligned(slot_count, float),
            factors=allocate_aligned(slot_count),
            owner_totals=allocate_aligned(owner_count, float),
            scales=allocate_aligned(owner_count),
            switch_terms=allocate_aligned(chain_count * 2, float),
            cumulative=allocate_aligned(slot_count),
            lane_sums=allocate_aligned(chain_count * LANE_COUNT),
            uniforms=allocate_aligned(chain_count),
            selections=allocate_aligned(chain_count, np.int64),
            rng_states=allocate_aligned(chain_count, np.uint64),
        )
        static_sizes = (
            priors.doc_width // LANE_COUNT,
            priors.author_width // LANE_COUNT,
            int(texts.max_author_count > 1),
            chain_count if chain_count <= MAX_INTERLEAVED_CHAINS else 0,
        )
        self.size_tuples = [(0,) * size for size in static_sizes]

    def run(self, sweeps: range, learn: bool = True) -> None:
        """Run the sweeps with these indices. Unless `learn`, the tables stay fixed."""
        for sweep_index in sweeps:
            run_sweep(self.texts, self.slots, self.tables, self.scratch, sweep_index, learn, *self.size_tuples)

    def add_slot_counts(self, counts: np.ndarray, chain: int) -> None:
        """Add each text's tokens in one chain to `counts`, of shape (texts, leading slots)."""
        _add_slot_counts(self.texts.offsets, self.slots[chain], counts)


class CpuChains(Chains):
    """The chains of several problems, distributed over all threads.

    Attributes:
        slots: For each problem, the assignments of shape (chains, tokens).
        group_size: The number of chains that one thread interleaves.
    """

    GROUP_CLASS = ChainGroup
    MAX_GROUP_SIZE = MAX_INTERLEAVED_CHAINS

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = problems
        self.slots = [problem.initialize_slots() for problem in problems]
        chains_per_thread = ceil(sum(map(len, self.slots)) / get_thread_count())
        # Groups of equal size keep all threads busy.
        self.group_size = ceil(chains_per_thread / ceil(chains_per_thread / self.MAX_GROUP_SIZE))
        self._groups: dict[tuple[int, int], ChainGroup] = {}

    @override
    def get_state(self) -> dict[str, np.ndarray]:
        return {f"slots{index}": slots for index, slots in enumerate(self.slots)}

    @override
    def run(self, sweeps: range) -> None:
        def run_group(key: tuple[int, int]) -> None:
            problem_index, first_chain = key
            problem = self.problems[problem_index]
            group = self._get_group(problem_index, first_chain)
            group.tables.alpha[:] = _pad_alpha(
                problem.alpha[first_chain : first_chain + self.group_size], problem.priors
            )
            group.run(sweeps)

        keys = [
            (index, first_chain)
            for index, slots in enumerate(self.slots)
            for first_chain in range(0, len(slots), self.group_size)
        ]
        map_in_threads(run_group, keys)

    @override
    def sample(self, problem_index: int, chain: int) -> Sample:
        problem = self.problems[problem_index]
        priors = problem.priors
        member = chain % self.group_size
        group = self._get_group(problem_index, chain - member)
        word_blocks = []
        for start in range(0, len(priors.beta), WORDS_PER_BLOCK):
            block = slice(start, start + WORDS_PER_BLOCK)
            beta = priors.beta[block].take(priors.beta_columns, 1)
            counts = group.tables.words[block, member].take(priors.topic_slots, 1) - beta
            word_blocks.append(csr_array(np.rint(counts).astype(np.int32)))
        authors = csr_array(group.tables.authors[:, member, : priors.author_topics])
        documents = np.zeros((len(problem.texts.salts), priors.doc_topics), np.int32)
        group.add_slot_counts(documents, member)
        transitions = None if group.transitions is None else group.transitions[member].copy()
        return Sample(
            vstack(word_blocks, "csr"), authors, csr_array(documents), problem.alpha[chain].copy(), transitions
        )

    def _get_group(self, problem_index: int, first_chain: int) -> ChainGroup:
        """Return a group, counting its tables from the slots on first use."""
        if (problem_index, first_chain) not in self._groups:
            problem = self.problems[problem_index]
            priors = problem.priors
            chains = slice(first_chain, first_chain + self.group_size)
            slots = self.slots[problem_index][chains]
            tables = allocate_tables(
                priors, priors.beta, problem.author_count, problem.alpha[chains], problem.keys[chains]
            )
            _count_tokens(problem.texts, slots, tables, priors.doc_width, priors.author_width)
            add_beta(tables, priors)
            self._groups[problem_index, first_chain] = self.GROUP_CLASS(problem.texts, priors, slots, tables)
        return self._groups[problem_index, first_chain]


def allocate_tables(priors: Priors, beta: np.ndarray, author_count: int, alpha: np.ndarray, keys: np.ndarray) -> Tables:
    """Return tables with zero counts, for the words that are the rows of `beta` and one chain per entry of `keys`."""
    totals = allocate_aligned((len(keys), priors.width), float)
    totals[:] = priors.pad(priors.beta_totals, 1)
    words = allocate_aligned((len(beta), *totals.shape))
    authors = allocate_aligned((author_count, len(keys), priors.author_width), np.int32)
    return Tables(words, totals, authors, _pad_alpha(alpha, priors), beta, priors.delta, keys)


def _pad_alpha(alpha: np.ndarray, priors: Priors) -> np.ndarray:
    """Return α by slot, rounded to float32 so that its float64 sums with counts are exact in any order."""
    return priors.pad(alpha.astype(np.float32)).astype(float)


def add_beta(tables: Tables, priors: Priors) -> None:
    """Add β to the word counts of `tables`, as the kernels expect."""
    tables.words[..., : priors.doc_width] += tables.beta[:, None, :1]
    tables.words[..., priors.doc_width :] += tables.beta[:, None, 1:]


@njit(nogil=True)
def _count_tokens(texts: Texts, slots: np.ndarray, tables: Tables, doc_width: int, author_width: int) -> None:
    for text in range(len(texts.salts)):
        for token in range(texts.offsets[text], texts.offsets[text + 1]):
            for chain in range(len(slots)):
                column = np.int64(slots[chain, token])
                author_entry = texts.author_offsets[text]
                while column >= doc_width + author_width:
                    column -= author_width
                    author_entry += 1
                tables.words[texts.words[token], chain, column] += 1
                tables.totals[chain, column] += 1
                if column >= doc_width:
                    tables.authors[texts.authors[author_entry], chain, column - doc_width] += 1


@njit(nogil=True)
def _add_slot_counts(offsets: np.ndarray, slots: np.ndarray, counts: np.ndarray) -> None:
    """Add each text's number of tokens per topic slot to `counts`, skipping the slots beyond its columns."""
    for text in range(len(counts)):
        for slot in slots[offsets[text] : offsets[text + 1]]:
            if slot < counts.shape[1]:
                counts[text, slot] += 1
