"""Select the rows that count as positive interactions in a ranking task."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import override

import numpy as np

from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold, HeldOutUnit, Splitter, TieOrder
from authorlab.splits.given import get_user_indices, is_testable
from authorlab.utils.errors import UserError


@dataclass
class ImplicitFeedbackSplitter(Splitter):
    """Another splitter, applied to the k-core of the positive interactions.

    A row without an item is a text that describes its author, and is always kept.

    Attributes:
        inner: The splitter of the selected rows.
        min_rating: The lowest rating of a positive interaction. None makes every interaction positive.
        core_size: The k of the k-core: the minimum number of distinct items per user and of users per item.
        tie_order: The order of a user's rows with equal timestamps.
    """

    inner: Splitter
    min_rating: float | None
    core_size: int
    tie_order: TieOrder = "random"

    @override
    def folds(self, data: Corpus) -> Iterator[Fold]:
        return self._add_dropped_count(data, self.inner.folds(self.select(data)))

    @override
    def validation_folds(self, data: Corpus) -> Iterator[Fold]:
        return self._add_dropped_count(data, self.inner.validation_folds(self.select(data)))

    @override
    def hold_out(self, train: Corpus) -> Fold:
        return self.inner.hold_out(self.select(train))

    @override
    def hold_outs(self, train: Corpus) -> Iterator[Fold]:
        return self.inner.hold_outs(self.select(train))

    @property
    @override
    def held_out_unit(self) -> HeldOutUnit:
        return self.inner.held_out_unit

    @property
    @override
    def min_positive_rating(self) -> float | None:
        return self.min_rating

    @property
    @override
    def breaks_ties_by_file(self) -> bool:
        return self.tie_order == "file"

    @override
    def resolve(self, train: Corpus) -> Splitter:
        return replace(self, inner=self.inner.resolve(train))

    @override
    def select(self, data: Corpus) -> Corpus:
        is_selected = self._get_mask(data)
        return data if is_selected.all() else data.take(is_selected)

    def _get_mask(self, data: Corpus) -> np.ndarray:
        """Return the row mask. It is cached from the first call, so that a training subset is not pruned again."""
        if self.min_rating is None and self.core_size == 1:
            return np.ones(len(data), bool)
        return data.cached(("positive", self.min_rating, self.core_size), lambda _: self._compute_source_mask(data))

    def _add_dropped_count(self, data: Corpus, folds: Iterator[Fold]) -> Iterator[Fold]:
        dropped = {"rows outside task.liked and task.core": int((~self._get_mask(data)).sum())}
        return (replace(fold, dropped=dropped | fold.dropped) for fold in folds)

    def _compute_source_mask(self, data: Corpus) -> np.ndarray:
        """Return the selection of `data` as a mask over all the rows of its source."""
        has_item = is_testable(data, implicit=True)
        is_positive = has_item
        if self.min_rating is not None:
            is_positive = has_item & (data.require("rating", "task.liked").to_numpy() >= self.min_rating)
        if self.core_size > 1:
            items = data.rows["item"].cat.codes.to_numpy()
            is_positive = is_positive & compute_k_core_mask(get_user_indices(data), items, is_positive, self.core_size)
        if not is_positive.any():
            raise UserError(f"no row is left by task.liked={self.min_rating} and task.core={self.core_size}; lower one")
        mask = np.zeros(len(data.source.rows), bool)
        mask[data.rows.index[is_positive | ~has_item]] = True
        return mask


def compute_k_core_mask(users: np.ndarray, items: np.ndarray, is_edge: np.ndarray, k: int) -> np.ndarray:
    """Return a mask of the rows whose user and item are both in the k-core of the interaction graph.

    Args:
        users: The user index of each row.
        items: The item index of each row.
        is_edge: A mask of the rows that form the graph. Repeated pairs count once.
        k: The minimum degree.
    """
    item_count = int(items.max()) + 1
    edge_keys = np.unique(users[is_edge].astype(np.int64) * item_count + items[is_edge])
    core_users, core_items = np.divmod(edge_keys, item_count)
    while True:
        is_kept = (np.bincount(core_users)[core_users] >= k) & (np.bincount(core_items)[core_items] >= k)
        if is_kept.all():
            return np.isin(users, core_users) & np.isin(items, core_items)
        core_users = core_users[is_kept]
        core_items = core_items[is_kept]
