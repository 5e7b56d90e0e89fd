"""Storage for the samples that a Gibbs fit retains."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from topicmodels.gibbs.problem import Priors, Problem, Sample


class TableShape(NamedTuple):
    """The shape of one sparse table of a sample, and an upper bound on its number of entries."""

    row_count: int
    column_count: int
    max_entry_count: int


def compute_sample_shapes(problem: Problem, author_count: int, keep_documents: bool) -> dict[str, TableShape]:
    """Return the shape of each table of a retained sample, which has only the first `author_count` authors."""
    texts, priors = problem.texts, problem.priors
    author_tokens = np.bincount(texts.authors, np.repeat(texts.lengths, texts.author_counts), problem.author_count)
    tables = {
        "words": (problem.word_frequencies, priors.topics),
        "authors": (author_tokens[:author_count], priors.author_topics),
        "documents": (texts.lengths if keep_documents else texts.lengths[:0], priors.doc_topics),
    }
    return {
        name: TableShape(len(token_counts), topic_count, int(token_counts.clip(max=topic_count).sum()))
        for name, (token_counts, topic_count) in tables.items()
    }


class SampleStore:
    """Holds `capacity` samples in preallocated arrays, into which a checkpoint can be restored.

    The unused part of an array is never written, so it takes no physical memory.
    """

    def __init__(self, shapes: dict[str, TableShape], capacity: int, priors: Priors) -> None:
        self.shapes = shapes
        self.capacity = capacity
        self.arrays = {"alpha": np.zeros((capacity, priors.topics))}
        if priors.classes is not None:
            class_count = int(priors.classes.max()) + 1
            self.arrays["transitions"] = np.zeros((capacity, class_count + 1, class_count))
        for name, shape in shapes.items():
            self.arrays[f"{name}_starts"] = np.zeros((capacity, shape.row_count + 1), np.int32)
            self.arrays[f"{name}_topics"] = np.zeros((capacity, shape.max_entry_count), np.int16)
            self.arrays[f"{name}_counts"] = np.zeros((capacity, shape.max_entry_count), np.int32)

    def put(self, index: int, sample: Sample) -> None:
        """Store `sample` at `index`, truncated to `shapes`."""
        self.arrays["alpha"][index] = sample.alpha
        if sample.transitions is not None:
            self.arrays["transitions"][index] = sample.transitions
        for name, table in {"words": sample.words, "authors": sample.authors, "documents": sample.documents}.items():
            table = table[: self.shapes[name].row_count]
            counts, topics, indptr = self._get_csr_arrays(name, index)
            counts[: table.nnz] = table.data
            topics[: table.nnz] = table.indices
            indptr[:] = table.indptr

    def get(self, index: int) -> Sample:
        """Return the sample at `index`."""
        words, authors, documents = (self._get_table(name, index) for name in ("words", "authors", "documents"))
        transitions = self.arrays["transitions"][index] if "transitions" in self.arrays else None
        return Sample(words, authors, documents, self.arrays["alpha"][index], transitions)

    def _get_table(self, name: str, index: int) -> csr_array:
        counts, topics, indptr = self._get_csr_arrays(name, index)
        return csr_array((counts[: indptr[-1]].copy(), topics[: indptr[-1]], indptr), shape=self.shapes[name][:2])

    def _get_csr_arrays(self, name: str, index: int) -> list[np.ndarray]:
        return [self.arrays[f"{name}_{part}"][index] for part in ("counts", "topics", "starts")]
