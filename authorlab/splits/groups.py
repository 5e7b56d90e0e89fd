"""Find the rows that must share a fold, because one would leak the others into training."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from authorlab.core.corpus import Corpus

PREFIX_LENGTH = 40  # most texts differ within this many normalized characters, and need not be normalized to the end
# The thresholds of `has_giant_component`.
MIN_GIANT_COMPONENT_ROWS = 100
MAX_LINKING_FRACTION = 0.2
MIN_COMPONENT_GROWTH = 3


def get_group_ids(data: Corpus, *keys: np.ndarray, copies: bool = True) -> np.ndarray:
    """Return the connected component of each row, as consecutive integers from 0.

    Args:
        data: The corpus. Rows with the same non-blank `group` are connected.
        *keys: Arrays with an integer per row. Rows with the same non-negative value are connected.
        copies: Whether duplicate texts are connected.
    """
    group_ids = np.arange(len(data))
    if "group" in data.rows:
        groups = data.rows["group"]
        group_ids = np.unique(np.where(groups == "", -1 - group_ids, groups.cat.codes), return_inverse=True)[1]
    for key in (*keys, get_duplicate_ids(data)) if copies else keys:
        rows = np.flatnonzero(key >= 0)
        if np.diff(np.sort(key[rows])).all():  # sorting shows that no key repeats much faster than hashing
            continue
        rows = rows[np.argsort(key[rows])]
        edge_starts = np.flatnonzero(np.diff(key[rows]) == 0)
        edges = group_ids[rows[edge_starts]], group_ids[rows[edge_starts + 1]]
        group_count = group_ids.max() + 1
        adjacency = coo_array((np.ones(len(edge_starts)), edges), (group_count, group_count))
        group_ids = connected_components(adjacency, directed=False)[1].astype(np.int64)[group_ids]
    return group_ids


def has_giant_component(data: Corpus, group_ids: np.ndarray) -> bool:
    """Return whether a few duplicates, such as a salutation, connect too many groups for balanced folds.

    Args:
        data: The corpus.
        group_ids: The result of `get_group_ids(data)`.
    """
    if "group" not in data.rows or len(data) < MIN_GIANT_COMPONENT_ROWS:
        return False
    declared_ids = get_group_ids(data, copies=False)
    duplicate_ids = get_duplicate_ids(data)
    links_groups = (pd.Series(declared_ids).groupby(duplicate_ids).transform("nunique") > 1) & (duplicate_ids >= 0)
    has_grown = np.bincount(group_ids).max() > MIN_COMPONENT_GROWTH * np.bincount(declared_ids).max()
    return bool(links_groups.mean() < MAX_LINKING_FRACTION and has_grown)


def count_groups_per_author(data: Corpus) -> np.ndarray:
    """Return each author's number of independent groups, such as a chunked file or a text with its duplicates."""
    group_ids = get_group_ids(data)
    if has_giant_component(data, group_ids):
        group_ids = get_group_ids(data, copies=False)
    pair_keys = pd.unique(group_ids[data.link_rows] * len(data.authors) + data.link_authors)
    return np.bincount(pair_keys % len(data.authors))


def get_duplicate_ids(data: Corpus) -> np.ndarray:
    """Return an integer per row that duplicates share, or -1 for a row with neither a text nor a vector.

    Texts are duplicates if they have the same letters and digits, since some encoder ignores each of case, spacing,
    punctuation, symbols, invisible characters and Latin accents. Rows without a text are compared by vector.
    """
    duplicate_ids = data.cached("duplicate ids", _compute_duplicate_ids)
    if "text" not in data.rows and "vector" in data.rows:  # equal vectors of different authors are not duplicates
        author_hashes = data.authorship @ np.random.default_rng(0).random(len(data.authors))
        return pd.factorize(duplicate_ids + 1j * author_hashes)[0]
    return duplicate_ids


def has_duplicate_in(duplicate_ids: np.ndarray, is_reference: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that are, or duplicate, a row with a text under the mask `is_reference`."""
    return (duplicate_ids >= 0) & np.isin(duplicate_ids, duplicate_ids[is_reference])


def expand_to_groups(group_ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that share a group with a row under `mask`."""
    is_group_selected = np.zeros(group_ids.max() + 1, bool)
    is_group_selected[group_ids[mask]] = True
    return is_group_selected[group_ids]


class _CharacterFolding(dict[int, str | None]):
    """A `str.translate` table that keeps case-folded letters and digits, filled on demand."""

    def __missing__(self, code_point: int) -> str | None:
        decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code_point)).casefold())
        self[code_point] = "".join(filter(_is_significant, decomposed)) or None
        return self[code_point]


_FOLDING = _CharacterFolding()


def _is_significant(character: str) -> bool:
    """Return whether a character is a letter, a digit or a mark that spells words, such as a Devanagari vowel."""
    is_accent_or_variant = "\u0300" <= character <= "\u036f" or "\ufe00" <= character <= "\ufe0f"
    return unicodedata.category(character)[0] in "LNM" and not is_accent_or_variant and character != "ʼ"


def _normalize_text(text: str) -> str:
    """Return the folded letters and digits. An emoticon has none, and keeps its non-space characters."""
    return text.translate(_FOLDING) or "".join(text.split())


def _compute_duplicate_ids(rows: pd.DataFrame) -> np.ndarray:
    if "text" not in rows and "vector" not in rows:
        return np.full(len(rows), -1, np.int32)
    if "text" not in rows:
        return _compute_vector_ids(rows["vector"].tolist())
    texts = rows["text"].tolist()
    prefixes = (text[: 2 * PREFIX_LENGTH].translate(_FOLDING) for text in texts)
    keys: list[Any] = [
        (prefix if len(prefix) >= PREFIX_LENGTH else _normalize_text(text))[:PREFIX_LENGTH]
        for prefix, text in zip(prefixes, texts)
    ]
    for row in np.flatnonzero(pd.Index(keys, object).duplicated(keep=False)):
        keys[row] = _normalize_text(texts[row])
    if "vector" in rows:
        keys = [key or np.asarray(vector).tobytes() for key, vector in zip(keys, rows["vector"])]
    return pd.factorize(np.array([key or None for key in keys], object))[0]


def _compute_vector_ids(vectors: list[Any]) -> np.ndarray:
    """Return an integer that equal `vectors` share. Only those whose first bytes are equal are hashed in full."""
    prefixes = np.array([np.asarray(vector).tobytes()[:PREFIX_LENGTH] for vector in vectors], object)
    for row in np.flatnonzero(pd.Index(prefixes, object).duplicated(keep=False)):
        prefixes[row] = np.asarray(vectors[row]).tobytes() or None
    return pd.factorize(prefixes)[0]
