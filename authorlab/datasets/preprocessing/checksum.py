"""Compute checksums of a parsed corpus, which do not depend on the file format.

Saved models store these checksums, so the hashed bytes must not change between releases.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from authorlab.core.corpus import Corpus


def compute_content_checksum(corpus: Corpus) -> str:
    """Return the SHA-256 hex digest of the rows, authors, attributes and items, with times rounded to periods."""
    column_names = sorted(corpus.rows.columns.drop(["row", "timestamp"], errors="ignore"))
    columns = [corpus.rows[name] for name in column_names]
    columns += [
        pd.Series(corpus.authors),
        pd.Series(corpus.authorship.indptr, dtype="int32"),
        pd.Series(corpus.authorship.indices, dtype="int32"),
    ]
    if corpus.source.attributes is not None:
        columns += [column.astype(str) for _, column in corpus.source.attributes.reset_index().items()]
    if corpus.source.items is not None:
        columns += [pd.Series(corpus.source.items.index), corpus.source.items]
    digest = hashlib.sha256()
    for column in columns:
        for buffer in _iter_buffers(column):
            digest.update(buffer)
    return digest.hexdigest()


def compute_exact_checksum(corpus: Corpus) -> str:
    """Return the content checksum followed by a digest of the exact timestamps, on which a split can depend."""
    timestamps = np.ascontiguousarray(corpus.rows.get("timestamp", []))
    return corpus.source.checksum + hashlib.sha256(timestamps.data).hexdigest()


def _iter_buffers(column: pd.Series) -> Iterator[Any]:
    """Yield bytes-like objects that determine the column's values."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        # Counting is much faster than calling remove_unused_categories unconditionally.
        if not np.bincount(column.cat.codes, minlength=len(column.cat.categories)).all():
            column = column.cat.remove_unused_categories()
        yield from _iter_buffers(pd.Series(column.cat.categories))
        yield from _iter_buffers(column.cat.codes)
    elif isinstance(column.dtype, pd.StringDtype):
        strings = pa.table([pa.array(column)], ["strings"])["strings"].cast(pa.large_string()).combine_chunks()
        _, offset_buffer, character_buffer = strings.buffers()
        offsets = np.frombuffer(offset_buffer, np.int64)[strings.offset : strings.offset + len(strings) + 1]
        yield np.diff(offsets)
        yield character_buffer[offsets[0] : offsets[-1]] if character_buffer else b""
    elif column.dtype == object:  # vectors
        yield from (str(cell).encode() if np.ndim(cell) == 0 else np.array(cell, np.float32) for cell in column)
    else:
        yield np.ascontiguousarray(column)
