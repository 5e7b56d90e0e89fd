"""View a corpus as chunks of similar length, and pool values over chunks.

A pooling matrix is a sparse indicator matrix, (pools, chunks), whose product with the chunks' values sums each pool.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from authorlab.core.corpus import Corpus, Source
from authorlab.core.encoder import Encoder
from authorlab.datasets.preprocessing.chunking import count_chunks, split_text
from authorlab.encoders.layout import NORMALIZED_TEXTS_KEY, get_texts
from authorlab.splits.groups import get_group_ids

PASSAGE_GROWTH = 4  # the ratio between successive passage lengths


@runtime_checkable
class LayoutEncoder(Protocol):
    """An encoder with the parameter `layout`."""

    layout: bool


def get_layout(encoder: Encoder, default: bool) -> bool:
    """Return `encoder.layout`, or `default` if the encoder has no such parameter."""
    return encoder.layout if isinstance(encoder, LayoutEncoder) else default


def chunk_texts(data: Corpus, chunk_length: int) -> Corpus:
    """Return one row per chunk of about `chunk_length` characters, or `data` itself if no text needs splitting.

    The chunks of a text share its `row`, and form a group. They have no features.
    """
    source, first_chunks, chunk_counts = _locate_chunks(data, chunk_length)
    if source is None:
        return data
    text_indices = np.repeat(np.arange(len(data)), chunk_counts)
    positions = np.arange(len(text_indices)) + (first_chunks - chunk_counts.cumsum() + chunk_counts)[text_indices]
    return Corpus(source.rows.iloc[positions], data.authors, data.authorship[text_indices], source)


def build_chunk_pooling(data: Corpus, chunk_length: int) -> csr_array:
    """Return the pooling matrix from `chunk_texts(data, chunk_length)` to the rows of `data`."""
    chunk_counts = _locate_chunks(data, chunk_length)[2]
    return build_pooling(np.repeat(np.arange(len(data)), chunk_counts))


def build_text_pooling(chunks: Corpus) -> csr_array:
    """Return the pooling matrix from `chunks` to their distinct texts, in order of first appearance."""
    return build_pooling(pd.factorize(chunks.rows["row"])[0])


def build_pooling(group_ids: np.ndarray, max_size: int | None = None) -> csr_array:
    """Return a pooling matrix with one pool per group, or per run of at most `max_size` chunks of a group."""
    order = np.argsort(group_ids, kind="stable")
    ranks = np.arange(len(group_ids)) - np.searchsorted(group_ids[order], group_ids[order])
    is_start = ranks == 0 if max_size is None else ranks % max_size == 0
    indptr = np.append(np.flatnonzero(is_start), len(group_ids))
    return csr_array((np.ones(len(group_ids), np.float32), order, indptr), (len(indptr) - 1, len(group_ids)))


def build_passage_pooling(group_ids: np.ndarray) -> csr_array:
    """Return a pooling matrix of runs of 1, 4, 16, … chunks of each group, which stand for texts of every length."""
    poolings = [build_pooling(group_ids, 1)]
    size = 1
    while size < np.bincount(group_ids).max():
        longer = build_pooling(group_ids, PASSAGE_GROWTH * size)
        poolings.append(longer[np.diff(longer.indptr) > size])
        size *= PASSAGE_GROWTH
    return vstack(poolings, format="csr")


def get_first_indices(matrix: csr_array) -> np.ndarray:
    """Return the first stored column of each row, such as a pool's first chunk or a text's first author."""
    return matrix.indices[matrix.indptr[:-1]]


def average_pools(pooling: csr_array, values: np.ndarray) -> np.ndarray:
    """Average the dense array `values`, (chunks, ...), over each pool, giving (pools, ...)."""
    sums = pooling @ values.reshape(len(values), np.prod(values.shape[1:], dtype=int))
    return (sums / np.diff(pooling.indptr)[:, None].astype(np.float32)).reshape(len(sums), *values.shape[1:])


def average_sparse_pools(pooling: csr_array, features: csr_array) -> csr_array:
    """Average the sparse rows of `features` over each pool."""
    return csr_array(pooling / pooling.sum(axis=1)[:, None]) @ features


def sample_balanced(authors: np.ndarray, max_count: int, seed: int) -> np.ndarray:
    """Return at most `max_count` sorted indices into `authors`, drawn from the distinct authors round-robin."""
    order = np.random.default_rng(seed).permutation(len(authors))
    order = order[np.argsort(authors[order], kind="stable")]
    ranks = np.arange(len(order)) - np.searchsorted(authors[order], authors[order])
    return np.sort(order[np.argsort(ranks, kind="stable")[:max_count]])


def get_text_lengths(data: Corpus, layout: bool = False) -> np.ndarray:
    """Return each text's length in characters, with or without its `layout`, or ones if `data` has no texts."""
    if "text" not in data.rows:
        return np.ones(len(data), int)
    return np.array([len(text) for text in get_texts(data, layout)], int)


def _locate_chunks(data: Corpus, chunk_length: int) -> tuple[Source | None, np.ndarray, np.ndarray]:
    """Return the source of all chunks, or None if no text is split; and each row's first chunk and chunk count."""
    key = ("chunks", chunk_length)
    if key not in data.source.cache:
        data.source.cache[key] = _split_all_texts(data.whole(), chunk_length)
    source, offsets = data.source.cache[key]
    return source, offsets[data.rows.index], np.diff(offsets)[data.rows.index]


def _split_all_texts(data: Corpus, chunk_length: int) -> tuple[Source | None, np.ndarray]:
    """Split each text with and without layout, so that the chunks without it do not depend on typesetting."""
    chunk_counts = count_chunks(get_text_lengths(data), chunk_length)
    if (chunk_counts == 1).all():
        return None, np.arange(len(data) + 1)

    def split_texts(layout: bool) -> list[str]:
        return [
            chunk for text, count in zip(get_texts(data, layout), chunk_counts) for chunk in split_text(text, count)
        ]

    text_indices = np.repeat(np.arange(len(data)), chunk_counts)
    groups = pd.Categorical(get_group_ids(data, copies=False)[text_indices].astype(str))
    rows = data.rows.drop(columns="text").iloc[text_indices].reset_index(drop=True)
    rows = rows.assign(text=pd.array(split_texts(layout=True), dtype=data.rows["text"].dtype), group=groups)
    cache: dict[Hashable, Any] = {NORMALIZED_TEXTS_KEY: np.array(split_texts(layout=False), object)}
    return replace(data.source, rows=rows, cache=cache), np.append(0, chunk_counts.cumsum())
