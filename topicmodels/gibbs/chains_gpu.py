"""Gibbs chains on a GPU. All chains of all problems share each launch, which saturates it even on a small corpus."""

from collections.abc import Sequence
from typing import override

import numpy as np
import torch
import triton
from scipy.sparse import csr_array

from authorlab.numerics.simd import pad_to_lanes
from authorlab.utils.devices import to_numpy
from authorlab.utils.threads import map_in_threads
from topicmodels.gibbs import gpu
from topicmodels.gibbs.problem import Problem, Sample
from topicmodels.gibbs.solver import DEFAULT_GPU_STEPS, Chains

STRIPE_COUNT = 64  # copies of the topic totals, which spread the contention of atomic additions
TOKENS_PER_COMMIT = 32  # one warp
TOPICS_PER_WARP = 1024
MAX_CHUNK_LENGTH = 512  # tokens per program, so that a few long texts also fill the GPU


class GpuChains(Chains):
    """The chains of problems with equal numbers of topics and equal δ. Each table concatenates the chains' rows.

    Args:
        problems: The training sets.
        device: The PyTorch device.
        steps: The number of synchronisation steps per sweep.
    """

    def __init__(self, problems: Sequence[Problem], device: str = "cuda", steps: int = DEFAULT_GPU_STEPS) -> None:
        self.problems = problems
        self.device = device
        self.steps = steps
        self.priors = problems[0].priors
        self.width = pad_to_lanes(self.priors.topics)
        self.first_chains = np.cumsum([0, *(len(problem.keys) for problem in problems)])
        chain_problems = [problem for problem in problems for _ in problem.keys]
        sizes = [
            (
                len(problem.priors.beta),
                problem.author_count,
                *map(len, (problem.texts.salts, problem.texts.words, problem.texts.authors)),
            )
            for problem in chain_problems
        ]
        offsets = np.cumsum([(0,) * 5, *sizes], axis=0).T
        self.word_rows, self.author_rows, self.text_rows, slot_offsets, author_offsets = offsets
        jobs, self.single_author_job_count = self._build_jobs(slot_offsets, author_offsets)
        self.jobs = self._upload([jobs])
        self.words = self._upload([problem.texts.words for problem in problems])
        self.text_authors = self._upload(
            [problem.texts.authors + np.int32(row) for problem, row in zip(chain_problems, self.author_rows)]
        )
        self.slots = self._upload(map_in_threads(_initialize_packed_slots, problems))
        self.new_slots = torch.empty_like(self.slots)
        self.betas = self._upload([problem.priors.beta for problem in problems])
        self.beta_totals = self._upload_padded([problem.priors.beta_totals for problem in chain_problems], 1)
        self.keys = self._upload([problem.keys.view(np.int64) for problem in problems])
        # Integers add exactly in float32, which saves a conversion per topic and token.
        self.word_counts = self._allocate(self.word_rows[-1], self.width, dtype=torch.float32)
        self.author_counts = self._allocate(self.author_rows[-1], self.width)
        self.author_totals = self._allocate(self.author_rows[-1])
        self.text_counts = self._allocate(self.text_rows[-1], max(self.priors.doc_topics, 1))
        self.stripes = self._allocate(len(chain_problems), STRIPE_COUNT, self.width)
        self.topic_totals = self._allocate(len(chain_problems), self.width)
        self._is_counted = False

    @override
    def get_state(self) -> dict[str, torch.Tensor]:
        return {"gpu_slots": self.slots}

    @override
    def run(self, sweeps: range) -> None:
        self._ensure_counted()
        priors = self.priors
        block_size = triton.next_power_of_2(self.width)
        alphas = self._upload_padded([alpha for problem in self.problems for alpha in problem.alpha], 0)
        totals = (self.topic_totals, self.author_totals)
        tables = (*self._get_shared_tables(), *totals, alphas, self.betas, self.beta_totals, self.keys)
        for sweep in sweeps:
            for step in range(self.steps):
                torch.sum(self.stripes, dim=1, dtype=torch.int32, out=self.topic_totals)
                torch.sum(self.author_counts, dim=1, dtype=torch.int32, out=self.author_totals)
                for is_coauthored, jobs in zip((False, True), self.jobs.tensor_split([self.single_author_job_count])):
                    if len(jobs):
                        gpu.resample[(len(jobs),)](
                            *(jobs, *tables, *priors.delta.tolist(), sweep, step, self.steps),
                            *(priors.doc_topics, priors.topics, self.width, block_size, is_coauthored),
                            num_warps=min(max(block_size // TOPICS_PER_WARP, 1), 16),
                            enable_fp_fusion=True,
                        )
                self._commit(step, self.steps, is_initial=False)

    @override
    def sample(self, problem_index: int, chain: int) -> Sample:
        self._ensure_counted()
        index = self.first_chains[problem_index] + chain
        doc_topics, topics = self.priors.doc_topics, self.priors.topics
        words = _to_sparse(self.word_counts[self.word_rows[index] : self.word_rows[index + 1], :topics])
        authors = _to_sparse(
            self.author_counts[self.author_rows[index] : self.author_rows[index + 1], doc_topics:topics]
        )
        documents = _to_sparse(self.text_counts[self.text_rows[index] : self.text_rows[index + 1], :doc_topics])
        return Sample(words, authors, documents, self.problems[problem_index].alpha[chain].copy())

    def _ensure_counted(self) -> None:
        """Count the tables from the slots on first use."""
        if not self._is_counted:
            self._commit(0, 1, is_initial=True)
        self._is_counted = True

    def _commit(self, step: int, step_count: int, is_initial: bool) -> None:
        constants = (self.priors.doc_topics, self.width, STRIPE_COUNT, TOKENS_PER_COMMIT, is_initial)
        arguments = (self.jobs, *self._get_shared_tables(), self.stripes, step, step_count, *constants)
        gpu.commit[(len(self.jobs),)](*arguments, num_warps=1, enable_fp_fusion=True)

    def _get_shared_tables(self) -> tuple[torch.Tensor, ...]:
        """Return the arguments that both kernels take."""
        counts = (self.word_counts, self.author_counts, self.text_counts)
        return self.words, self.text_authors, self.slots, self.new_slots, *counts

    def _build_jobs(self, slot_offsets: np.ndarray, author_offsets: np.ndarray) -> tuple[np.ndarray, int]:
        """Return a row per chunk and chain, and the number of single-author rows, which come first.

        Within each kind the longest chunks come first, so that the programs finish together.
        """
        blocks = []
        token_offset = beta_offset = 0
        for problem, first_chain in zip(self.problems, self.first_chains):
            texts = problem.texts
            text_indices, chunk_starts, chunk_lengths = _split_texts(texts.lengths)
            for chain in range(first_chain, first_chain + len(problem.keys)):
                columns = (  # in the order of the constants in `gpu`
                    token_offset + texts.offsets[text_indices],
                    slot_offsets[chain] + texts.offsets[text_indices],
                    author_offsets[chain] + texts.author_offsets[text_indices],
                    self.word_rows[chain],
                    beta_offset,
                    texts.lengths[text_indices],
                    texts.author_counts[text_indices],
                    chain,
                    text_indices,
                    self.text_rows[chain] + text_indices,
                    chunk_starts,
                    chunk_lengths,
                )
                blocks.append(np.column_stack(np.broadcast_arrays(*columns)))
            token_offset += len(texts.words)
            beta_offset += len(problem.priors.beta)
        jobs = np.concatenate(blocks)
        is_coauthored = (jobs[:, gpu.AUTHOR_COUNT.value] > 1) & (self.priors.author_topics > 0)
        return jobs[np.lexsort((-jobs[:, gpu.CHUNK_LENGTH.value], is_coauthored))], int((~is_coauthored).sum())

    def _upload(self, arrays: Sequence[np.ndarray]) -> torch.Tensor:
        return torch.from_numpy(np.concatenate(arrays)).to(self.device)

    def _upload_padded(self, rows: Sequence[np.ndarray], fill_value: float) -> torch.Tensor:
        table = np.full((len(rows), self.width), fill_value, np.float32)
        table[:, : self.priors.topics] = rows
        return self._upload([table])

    def _allocate(self, *shape: int, dtype: torch.dtype = torch.int32) -> torch.Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)


def _split_texts(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split each text into equal chunks, and return each chunk's text, its start in that text, and its length."""
    chunk_counts = np.maximum(-(-lengths // MAX_CHUNK_LENGTH), 1)
    text_indices = np.repeat(np.arange(len(lengths)), chunk_counts)
    positions = np.arange(len(text_indices)) - (chunk_counts.cumsum() - chunk_counts)[text_indices]
    starts, ends = np.stack([positions, positions + 1]) * lengths[text_indices] // chunk_counts[text_indices]
    return text_indices, starts, ends - starts


def _initialize_packed_slots(problem: Problem) -> np.ndarray:
    """Return the CPU's initial slots in the kernels' packed encoding."""
    priors = problem.priors
    position_bits = np.arange(problem.texts.max_author_count)[:, None] << gpu.TOPIC_BITS.value
    author_slots = position_bits + priors.doc_topics + np.arange(priors.author_width)
    packed = np.concatenate([np.arange(priors.doc_width), author_slots.ravel()])
    return packed.astype(np.int32)[problem.initialize_slots()].ravel()


def _to_sparse(counts: torch.Tensor) -> csr_array:
    rows, columns = counts.nonzero(as_tuple=True)
    indptr = torch.searchsorted(rows.contiguous(), torch.arange(len(counts) + 1, device=counts.device))
    arrays = tuple(to_numpy(tensor.int()) for tensor in (counts[rows, columns], columns, indptr))
    return csr_array(arrays, shape=tuple(counts.shape))
