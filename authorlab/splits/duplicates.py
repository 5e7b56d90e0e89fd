"""Removal of duplicate texts, which are not independent evidence about their author."""

import numpy as np
import pandas as pd

from authorlab.core.corpus import Corpus
from authorlab.splits.groups import get_duplicate_ids


def find_first_copies(data: Corpus, per_period: bool = False) -> np.ndarray:
    """Return a mask over the links of `data` that selects each author's first copy of each text.

    Args:
        data: The corpus. If its features are dense vectors, texts with different vectors are not duplicates.
        per_period: Whether a text that is repeated in another period counts again.
    """
    rows = data.link_rows
    duplicate_ids = get_duplicate_ids(data)[rows]
    is_first = np.ones(len(rows), bool)
    candidates = np.flatnonzero((duplicate_ids >= 0) & (np.bincount(duplicate_ids + 1)[duplicate_ids + 1] > 1))
    if not len(candidates):
        return is_first
    keys = [duplicate_ids[candidates], data.link_authors[candidates]]
    if per_period and "period" in data.rows:
        keys.append(data.rows["period"].to_numpy()[rows[candidates]])
    originals = pd.Series(candidates).groupby(keys).transform("first").to_numpy()
    is_copy = candidates != originals
    copies = candidates[is_copy]
    if isinstance(data.features, np.ndarray) and data.features.ndim == 2:
        original_vectors = data.features[rows[originals[is_copy]]]
        distances = np.linalg.norm(data.features[rows[copies]] - original_vectors, axis=1)
        copies = copies[distances <= 1e-2 * np.linalg.norm(original_vectors, axis=1)]  # reduced-precision rounding
    is_first[copies] = False
    return is_first


def drop_duplicate_texts(data: Corpus, per_period: bool = False) -> Corpus:
    """Return `data` with only the links that `find_first_copies` selects. No author is removed."""
    is_first = find_first_copies(data, per_period)
    return data if is_first.all() else data.take_links(is_first)
