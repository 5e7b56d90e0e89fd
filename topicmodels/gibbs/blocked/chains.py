"""Gibbs chains that each use many threads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from math import ceil, isqrt
from threading import Barrier, BrokenBarrierError
from typing import override

import numpy as np
from scipy.sparse import csr_array

from authorlab.numerics.simd import LANE_COUNT
from authorlab.utils.errors import UserError
from authorlab.utils.threads import get_thread_count, map_in_threads
from topicmodels.gibbs.blocked.kernel import Tables, resample_cells
from topicmodels.gibbs.blocked.layout import Layout, build_layout, get_text_groups, get_topic_columns
from topicmodels.gibbs.blocked.tables import build_tables, count_ranges, write_slots
from topicmodels.gibbs.problem import Problem, Sample
from topicmodels.gibbs.solver import Chains

# A thread interleaves as many cells as keep their weights in its first-level cache, within these limits.
MIN_INTERLEAVED_CELLS = 2
MAX_INTERLEAVED_CELLS = 8
CACHED_COLUMNS = 2048
MAX_TOKEN_COUNT = 2**31  # the layout has 32-bit offsets
# The limits of the default of model.blocks.
MIN_CELL_TOKENS = 8192  # fewer do not repay the synchronisation after each round
MIN_BLOCK_COUNT = 4  # fewer cells do not hide the latency of a draw
MAX_BLOCK_COUNT = 32  # with more, the most frequent word exceeds a block
MAX_SERIAL_TOPICS = 256  # up to here, several interleaved serial chains are faster


def resolve_block_count(problem: Problem, requested: int | None) -> int:
    """Return the number of blocks for `model.blocks=requested`. It never depends on the machine."""
    texts, priors = problem.texts, problem.priors
    is_coauthored = priors.author_topics > 0 and (texts.author_counts != 1).any()
    if is_coauthored or priors.classes is not None or len(texts.words) >= MAX_TOKEN_COUNT:
        if requested not in (None, 1):
            raise UserError(
                f"model.blocks={requested} is not supported for co-authored texts, fictitious authors, HMM models "
                f"or over {MAX_TOKEN_COUNT:,} tokens; set model.blocks=1"
            )
        return 1
    if requested:
        return requested
    if len(problem.keys) > 1 and priors.topics <= MAX_SERIAL_TOPICS:
        return 1
    # A group of texts lies in one block, which should be at most twice the mean size.
    max_group_size = np.bincount(get_text_groups(problem), texts.lengths).max(initial=1)
    limit = min(isqrt(len(texts.words) // MIN_CELL_TOKENS), int(2 * len(texts.words) / max_group_size), MAX_BLOCK_COUNT)
    return 1 << (limit.bit_length() - 1) if limit >= MIN_BLOCK_COUNT else 1


class BlockedChain:
    """One chain, whose tables are counted from its slots on first use.

    Attributes:
        slots: The assignments in the order of the texts, as of the last call of `update_slots`.
    """

    def __init__(self, problem: Problem, layout: Layout, index: int, slots: np.ndarray) -> None:
        self.problem = problem
        self.layout = layout
        self.index = index
        self.slots = slots
        self._topic_columns = get_topic_columns(problem.priors)
        self._tables: Tables | None = None
        self._has_stale_slots = False

    def get_tables(self) -> Tables:
        """Return the tables, which are counted again after a change of α."""
        alpha = self.problem.alpha[self.index].astype(np.float32)
        if self._tables is None or (self._tables.alpha[self._topic_columns] != alpha).any():
            self.update_slots()
            self._tables = None  # frees the memory first
            self._tables = build_tables(self.problem, self.layout, self.index, self.slots)
        return self._tables

    def update_slots(self) -> None:
        """Copy the assignments from the tables to `slots`."""
        if self._tables is not None and self._has_stale_slots:
            column_slots = np.zeros(self.layout.width, self.slots.dtype)
            column_slots[self._topic_columns] = self.problem.priors.topic_slots
            write_slots(self.layout, self._tables.columns, column_slots, self.slots)
        self._has_stale_slots = False

    def run(self, sweeps: range, max_thread_count: int) -> None:
        """Run the sweeps with these indices. Each round draws the masses, and then resamples a cell per word block."""
        self.get_tables()
        block_count = self.layout.block_count
        cached_cell_count = max(CACHED_COLUMNS // self.layout.width, MIN_INTERLEAVED_CELLS)
        group_size = min(cached_cell_count, MAX_INTERLEAVED_CELLS, ceil(block_count / max_thread_count))
        groups = [(first, min(first + group_size, block_count)) for first in range(0, block_count, group_size)]
        thread_count = min(max_thread_count, len(groups))
        rounds = list(product(sweeps, range(block_count)))
        pending_rounds = iter(rounds)
        barrier = Barrier(thread_count, lambda: self.start_round(*next(pending_rounds)))

        def run_thread(thread_index: int) -> None:
            try:
                for sweep_index, round_index in rounds:
                    barrier.wait()
                    for group in groups[thread_index::thread_count]:
                        self.resample(group, sweep_index, round_index)
            except BrokenBarrierError:
                pass  # the thread that failed raises its own error
            except BaseException:
                barrier.abort()
                raise

        with ThreadPoolExecutor(thread_count) as pool:
            list(pool.map(run_thread, range(thread_count)))

    def start_round(self, sweep_index: int, round_index: int) -> None:
        """Draw each topic's masses, its distribution over word blocks, from their Dirichlet posterior."""
        assert self._tables is not None
        self._has_stale_slots = True
        blocks = self._tables.blocks
        rng = np.random.default_rng([int(self._tables.key), sweep_index, round_index])
        gammas = rng.standard_gamma(blocks["totals"][:, self._topic_columns]) + np.finfo(float).tiny
        blocks["masses"][:, self._topic_columns] = gammas / gammas.sum(axis=0)

    def resample(self, word_blocks: tuple[int, int], sweep_index: int, round_index: int) -> None:
        """Resample one round's cells of the word blocks `range(*word_blocks)`."""
        doc_vectors = (0,) * (self.problem.priors.doc_width // LANE_COUNT)
        resample_cells(self.layout, self._tables, word_blocks, round_index, sweep_index, doc_vectors)

    def sample(self) -> Sample:
        """Return the current counts."""
        problem, layout = self.problem, self.layout
        priors, offsets = problem.priors, problem.texts.offsets
        tables = self.get_tables()
        self.update_slots()
        words = count_ranges(tables.columns, layout.word_starts, layout.word_ends, self._topic_columns)
        documents = count_ranges(self.slots, offsets[:-1], offsets[1:], np.arange(priors.doc_topics))
        authors = csr_array((problem.author_count, 0), dtype=np.int32)
        if priors.author_topics:
            authors = csr_array(tables.author_rows[:, : priors.author_topics])
        return Sample(words, authors, documents, problem.alpha[self.index].copy())


class BlockedChains(Chains):
    """The chains of several problems. Neither the threads nor the grouping of cells affect a result."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = problems
        self._slots = map_in_threads(Problem.initialize_slots, problems)
        self._chains = [
            [BlockedChain(problem, layout, index, chain_slots) for index, chain_slots in enumerate(slots)]
            for problem, layout, slots in zip(problems, map_in_threads(build_layout, problems), self._slots)
        ]

    @override
    def get_state(self) -> dict[str, np.ndarray]:
        map_in_threads(BlockedChain.update_slots, [chain for chains in self._chains for chain in chains])
        return {f"slots{index}": slots for index, slots in enumerate(self._slots)}

    @override
    def run(self, sweeps: range) -> None:
        chains = [chain for problem_chains in self._chains for chain in problem_chains]
        threads_per_chain = ceil(get_thread_count() / len(chains))
        map_in_threads(lambda chain: chain.run(sweeps, threads_per_chain), chains)

    @override
    def sample(self, problem_index: int, chain: int) -> Sample:
        return self._chains[problem_index][chain].sample()
