"""Split ratings at random: k-fold over ratings, and the given-X protocol for new users.

A text without a rating is never tested. It is in the training data unless it shares a group with a test row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import override

import numpy as np

from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold, HeldOutUnit, Splitter
from authorlab.splits.cross_validation import IGNORE_SPLIT_HINT, CrossValidation
from authorlab.splits.groups import expand_to_groups, get_duplicate_ids, get_group_ids
from authorlab.utils.errors import UserError


def is_rated(data: Corpus) -> np.ndarray:
    """Return a mask of the rows that have a rating."""
    return ~np.isnan(data.require("rating", "this model").to_numpy())


def is_testable(data: Corpus, implicit: bool) -> np.ndarray:
    """Return a mask of the rows that have a rating or, for `implicit` feedback, an item."""
    return (data.require("item", "a ranking") != "").to_numpy() if implicit else is_rated(data)


def get_user_indices(data: Corpus) -> np.ndarray:
    """Return each row's index in `data.authors`, or -1. A co-authored row takes the name that sorts first."""
    indptr = data.authorship.indptr
    first_authors = np.append(data.link_authors, np.int32(-1))[indptr[:-1]]
    return np.where(np.diff(indptr) > 0, first_authors, np.int32(-1))


def get_interaction_group_ids(data: Corpus, reads_text: bool) -> np.ndarray:
    """Return the ids of `get_group_ids`, with one user's rows about one item connected too.

    Args:
        data: The corpus.
        reads_text: Whether a model sees the texts of test rows. If not, duplicate texts are connected only within one
            user, since a text that many users share is probably the item's title.
    """
    users = get_user_indices(data).astype(np.int64)
    keys = []
    if "item" in data.rows:
        items = data.rows["item"]
        keys.append(np.where(items == "", -1, users * len(items.cat.categories) + items.cat.codes.to_numpy()))
    if not reads_text and "text" in data.rows:
        duplicate_ids = get_duplicate_ids(data)
        keys.append(np.where(duplicate_ids < 0, -1, users * (duplicate_ids.max() + 1) + duplicate_ids))
    return get_group_ids(data, *keys, copies=reads_text)


@dataclass
class RatingFolds(CrossValidation):
    """Cross-validation over ratings, stratified by user. One user's ratings of one item share a fold.

    Attributes:
        reads_text: Whether a model sees the texts of test rows.
        implicit: Whether every row with an item is testable, instead of every row with a rating.
    """

    reads_text: bool = True
    implicit: bool = False

    @property
    @override
    def held_out_unit(self) -> HeldOutUnit:
        return "random_interactions"

    @override
    def folds(self, data: Corpus) -> Iterator[Fold]:
        for fold in super().folds(data):
            is_test = is_testable(fold.test, self.implicit)
            if not is_test.any():
                required = "an item" if self.implicit else "a rating"
                raise UserError(f"no test row of the split column has {required}; {IGNORE_SPLIT_HINT}")
            yield fold if is_test.all() else replace(fold, test=fold.test.take(is_test))

    @override
    def _count_overlap(self, data: Corpus, is_train: np.ndarray, is_test: np.ndarray) -> int:
        ungrouped = replace(data, rows=data.rows.drop(columns="group", errors="ignore"))
        return int((is_test & expand_to_groups(get_interaction_group_ids(ungrouped, self.reads_text), is_train)).sum())

    @override
    def _iter_random_folds(self, data: Corpus) -> Iterator[Fold]:
        group_ids = get_interaction_group_ids(data, self.reads_text)
        is_candidate = is_testable(data, self.implicit)
        testable_groups = np.flatnonzero(np.bincount(group_ids[is_candidate]))
        fold_count = min(self.fold_count, len(testable_groups))
        if fold_count < 2:
            raise UserError("there are fewer than two ratings or groups, so nothing can be held out; add data")
        group_users = np.empty(group_ids.max() + 1, np.int32)
        group_users[group_ids] = get_user_indices(data)

        for repeat in range(self.repeats):
            shuffled = np.random.default_rng([self.seed, repeat]).permutation(testable_groups)
            sorted_groups = shuffled[np.argsort(group_users[shuffled], kind="stable")]
            group_folds = np.full(len(group_users), -1, np.int32)
            group_folds[sorted_groups] = self._assign_folds(group_users[sorted_groups], fold_count)
            row_folds = group_folds[group_ids]
            for fold_index in range(fold_count):
                is_held_out = row_folds == fold_index
                yield Fold(data.take(~is_held_out), data.take(is_held_out & is_candidate), repeat, fold_index)

    def _assign_folds(self, sorted_users: np.ndarray, fold_count: int) -> np.ndarray:
        """Assign folds round-robin.

        For implicit feedback, each user with at least `fold_count` rows starts at fold 0. That fold then rounds their
        test fraction up, as published ranking benchmarks do.
        """
        positions = np.arange(len(sorted_users))
        if self.implicit:
            row_counts = np.bincount(sorted_users)
            user_offsets = row_counts.cumsum() - row_counts
            has_few_rows = row_counts[sorted_users] < fold_count
            positions = np.where(has_few_rows, has_few_rows.cumsum() - 1, positions - user_offsets[sorted_users])
        return positions % fold_count


@dataclass
class GivenX(Splitter):
    """Cross-validation over users: each test user keeps X random ratings for training, and is tested on the others.

    Attributes:
        given: X. Users with no more ratings than that are never tested.
        fold_count: The number of folds per repeat.
        repeats: The number of independent shuffles.
        max_folds: The number of folds after which to stop, or None for all.
        seed: The seed of the shuffles.
        at_most: Whether each test user keeps a uniformly random number of ratings from 0 to X instead.
        reads_text: Whether a model sees the texts of test rows.
        implicit: Whether every row with an item is testable, instead of every row with a rating.
    """

    given: int
    fold_count: int
    repeats: int
    max_folds: int | None
    seed: int
    at_most: bool = False
    reads_text: bool = True
    implicit: bool = False

    @override
    def folds(self, data: Corpus) -> Iterator[Fold]:
        return islice(self._iter_all_folds(data), self.max_folds)

    @override
    def get_cold_start_splitter(self, fold_count: int) -> Splitter:
        return replace(self, fold_count=fold_count)

    def _iter_all_folds(self, data: Corpus) -> Iterator[Fold]:
        is_rating = is_testable(data, self.implicit)
        group_ids = get_interaction_group_ids(data, self.reads_text)
        row_users = get_user_indices(data)
        user_count = len(data.authors)
        rating_counts = np.bincount(row_users[is_rating], minlength=user_count)
        user_offsets = np.cumsum(rating_counts) - rating_counts

        for repeat in range(self.repeats):
            rng = np.random.default_rng([self.seed, repeat])
            shuffled_users = rng.permutation(user_count)
            shuffled_rows = rng.permutation(np.flatnonzero(is_rating))
            sorted_rows = shuffled_rows[np.argsort(row_users[shuffled_rows], kind="stable")]
            ranks = np.full(len(data), -1, np.int32)
            ranks[sorted_rows] = np.arange(len(sorted_rows)) - np.repeat(user_offsets, rating_counts)
            given_counts = (
                rng.integers(rating_counts.clip(1, self.given + 1))[row_users] if self.at_most else self.given
            )
            is_candidate = is_rating & ~expand_to_groups(group_ids, is_rating & (ranks < given_counts))

            has_candidates = np.bincount(row_users[is_candidate], minlength=user_count) > 0
            test_users = shuffled_users[has_candidates[shuffled_users]]
            if not len(test_users) or np.count_nonzero(rating_counts) < 2:
                raise UserError(
                    f"task.given={self.given} needs two users, one with more than {self.given} ratings "
                    f"(the most is {rating_counts.max()}); lower it"
                )
            fold_count = min(self.fold_count, len(test_users))
            user_folds = np.full(user_count, -1, np.int32)
            user_folds[test_users] = np.arange(len(test_users)) % fold_count
            for fold_index in range(fold_count):
                is_test = is_candidate & (user_folds[row_users] == fold_index)
                yield Fold(data.take(~expand_to_groups(group_ids, is_test)), data.take(is_test), repeat, fold_index)
