"""Select each user's top items from scores, and format them as tables."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.numerics.topk import select_top_k
from authorlab.tasks.recommendation.top_n import join_names
from authorlab.utils.errors import require_finite
from authorlab.utils.threads import map_in_threads
from recsys.sparse import get_row_indices

SCORES_PER_BLOCK = 1 << 22  # a block of users × items scores should fit in the cache
MIN_USERS_PER_BLOCK = 32
MAX_USERS_PER_BLOCK = 256
MAX_TITLE_LENGTH = 100  # characters shown


def map_user_blocks[Result](user_count: int, item_count: int, function: Callable[[slice], Result]) -> list[Result]:
    """Apply `function` in threads to slices of users whose scores fit in the cache. There is at least one slice."""
    block_size = min(MAX_USERS_PER_BLOCK, max(MIN_USERS_PER_BLOCK, SCORES_PER_BLOCK // max(item_count, 1)))
    starts = range(0, max(user_count, 1), block_size)
    return map_in_threads(function, [slice(start, min(start + block_size, user_count)) for start in starts])


def select_top_unseen(
    score_users: Callable[[slice], np.ndarray], seen: csr_array, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Select each user's highest-scoring items outside `seen`.

    Args:
        score_users: Returns a new array of scores, of shape (users in the slice, items), for a slice of users.
        seen: A users × items matrix whose stored entries are excluded.
        count: The number of items per user.

    Returns:
        The item indices and their scores, both of shape (users, ranks). Scores beyond the last unseen item are -inf.
    """

    def select_block(users: slice) -> tuple[np.ndarray, np.ndarray]:
        scores = score_users(users)
        require_finite(scores.sum(axis=1))
        excluded = seen[users]
        scores[get_row_indices(excluded), excluded.indices] = -np.inf
        top_indices = select_top_k(scores, count)
        return top_indices, np.take_along_axis(scores, top_indices, axis=1)

    index_blocks, score_blocks = zip(*map_user_blocks(seen.shape[0], seen.shape[1], select_block))
    return np.concatenate(index_blocks), np.concatenate(score_blocks)


def build_recommendation_table(
    users: pd.Index, items: pd.Index, top_indices: np.ndarray, scores: np.ndarray
) -> pd.DataFrame:
    """Return the columns `author`, `rank`, `item` and `score` for the finite `scores`, of shape (users, ranks)."""
    rows, ranks = np.nonzero(np.isfinite(scores))
    return pd.DataFrame(
        {
            "author": users[rows],
            "rank": ranks + 1,
            "item": items[top_indices[rows, ranks]],
            "score": scores[rows, ranks],
        }
    )


def build_item_table(
    items: pd.Index, titles: pd.Index | None, user_counts: np.ndarray, vectors: np.ndarray
) -> pd.DataFrame:
    """Return the table that `ItemVectors.item_vectors` specifies."""
    table = pd.DataFrame({"item": items, "users": user_counts.astype(int)})
    if titles is not None:
        table.insert(1, "title", titles)
    return table.join(pd.DataFrame(vectors).add_prefix("vector_"))


def join_row_names(names: pd.Index, indices: np.ndarray) -> pd.Series:
    """Join the `names` at each row of `indices` into one string, skipping the index -1."""
    is_valid = indices >= 0
    return join_names(names, indices[is_valid], np.append(0, is_valid.sum(axis=1).cumsum()))


def extract_titles(descriptions: pd.Series) -> pd.Index:
    """Return the first line of each description, truncated to `MAX_TITLE_LENGTH`."""
    first_lines = descriptions.astype(str).str.replace(r"(?s)\n.*", "", regex=True)
    return pd.Index(first_lines.str[:MAX_TITLE_LENGTH].to_numpy(), dtype=str)


def lookup_titles(items: pd.Index, data: Corpus) -> pd.Index | None:
    """Return the title of each of `items`, or None if `data` has no item table."""
    if data.source.items is None:
        return None
    return extract_titles(data.source.items.reindex(items, fill_value=""))


def insert_titles(table: pd.DataFrame, items: pd.Index, titles: pd.Index | None) -> pd.DataFrame:
    """Insert the column `title` after `item` in a recommendation table, unless `titles` is None."""
    if titles is not None:
        table.insert(3, "title", titles[items.get_indexer(table["item"])])
    return table


def resolve_titles(descriptions: pd.Series, items: pd.Index, titles: pd.Index | None) -> pd.Index | None:
    """Return the title of each entry of `descriptions`, or None if none has one.

    An entry with an empty description takes its title from `titles`, which is aligned with the training `items`.
    """
    resolved = extract_titles(descriptions)
    if titles is not None:
        stored = pd.Series(titles, items).reindex(descriptions.index, fill_value="")
        resolved = resolved.where(resolved != "", stored.to_numpy())
    return resolved if (resolved != "").any() else None
