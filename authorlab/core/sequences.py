"""Each user's items in order of time, for sequential recommenders."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import override

import numpy as np
import pandas as pd

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus


@dataclass(frozen=True, eq=False)
class Sequences(Mapping[str, np.ndarray]):
    """A mapping from a user's name to the indices in `item_names` of their items, oldest first, with repeats.

    Attributes:
        users: The user names.
        item_names: The item names, in the order of `sort_by_popularity`.
        item_indices: All sequences, concatenated.
        offsets: User `u` has the entries `offsets[u]:offsets[u + 1]`.
    """

    users: pd.Index
    item_names: pd.Index
    item_indices: np.ndarray
    offsets: np.ndarray

    @override
    def __getitem__(self, user: str) -> np.ndarray:
        index = self.users.get_indexer([user])[0]
        if index < 0:
            raise KeyError(user)
        return self.item_indices[self.offsets[index] : self.offsets[index + 1]]

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self.users)

    @override
    def __len__(self) -> int:
        return len(self.users)


def build_sequences(data: Corpus, context: Context) -> Sequences:
    """Return each user's positive interactions in `data`, ordered by timestamp and then by `task.tie_order`."""
    data = context.splitter.select(data)
    item_names = sort_by_popularity(data)
    column = data.rows["item"].cat
    item_indices = item_names.get_indexer(column.categories)[column.codes.to_numpy()]
    is_file_order = context.splitter.breaks_ties_by_file
    tie_keys = data.rows["row"].to_numpy() if is_file_order else context.rng().permutation(len(data))
    times = data.rows["timestamp"].to_numpy() if "timestamp" in data.rows else np.zeros(len(data))
    has_item = item_indices[data.link_rows] >= 0
    rows = data.link_rows[has_item]
    users = data.link_authors[has_item]
    order = np.lexsort((tie_keys[rows], times[rows], users))
    offsets = np.append(0, np.bincount(users, minlength=len(data.authors)).cumsum())
    return Sequences(data.authors, item_names, item_indices[rows[order]], offsets)


def sort_by_popularity(data: Corpus) -> pd.Index:
    """Return the items of `data` by descending row count. Ties are in hash order, which hides the order of the ids."""
    column = data.require("item", "a ranking model").cat
    counts = np.bincount(column.codes.to_numpy(), minlength=len(column.categories))
    counts[column.categories == ""] = 0
    order = np.lexsort((hash_names(column.categories), -counts))
    return column.categories[order[: np.count_nonzero(counts)]]


def hash_names(names: pd.Index) -> np.ndarray:
    """Return a 64-bit hash of each name, which is the same in every process."""
    return pd.util.hash_array(names.to_numpy(object))
