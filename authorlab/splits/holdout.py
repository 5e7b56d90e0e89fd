"""Split user-item interactions by time or by item."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import ClassVar, override

import numpy as np
import pandas as pd

from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold, HeldOutUnit, Splitter, TieOrder
from authorlab.splits.given import RatingFolds, get_interaction_group_ids, get_user_indices, is_testable
from authorlab.splits.groups import expand_to_groups
from authorlab.utils.errors import UserError

MAX_YEAR = 9999  # a larger timestamp is in seconds since 1970


@dataclass
class Holdout(Splitter):
    """A rule for holding out interactions. A `split` column overrides it for the outer fold, but not for inner ones.

    Attributes:
        fold_count: The reciprocal of the fraction that is held out.
        seed: The seed of any shuffle.
        implicit: Whether every row with an item is testable, instead of every row with a rating.
    """

    fold_count: int
    seed: int
    implicit: bool

    @abstractmethod
    def iter_rule_folds(self, data: Corpus) -> Iterator[Fold]:
        """Yield the folds of this class's rule, ignoring any `split` column."""

    @override
    def folds(self, data: Corpus) -> Iterator[Fold]:
        if "split" not in data.rows:
            return self.iter_rule_folds(data)
        return RatingFolds(self.fold_count, 1, None, self.seed, reads_text=False, implicit=self.implicit).folds(data)

    @override
    def hold_out(self, train: Corpus) -> Fold:
        return next(self.iter_rule_folds(train))


@dataclass
class Latest(Holdout):
    """One fold that tests the latest interactions of each user who has at least two.

    Attributes:
        tie_order: The order of a user's rows with equal timestamps. With `file`, the data needs no timestamps.
    """

    name: ClassVar[str] = "latest"  # its value of `task.holdout`

    tie_order: TieOrder = "random"

    def count_test_rows(self, row_counts: np.ndarray) -> np.ndarray:
        """Return how many rows to hold out from users who have `row_counts` rows."""
        return np.rint(row_counts / self.fold_count).clip(1)

    @override
    def iter_rule_folds(self, data: Corpus) -> Iterator[Fold]:
        is_file_order = self.tie_order == "file"
        if is_file_order and not has_times(data):
            times = data.rows["row"].to_numpy(float)
        else:
            times = _require_timestamps(data, self.name)
        users = get_user_indices(data)
        rows = np.flatnonzero(is_testable(data, self.implicit))
        if is_file_order:
            rows = rows[np.argsort(data.rows["row"].to_numpy()[rows], kind="stable")]
        else:
            rows = np.random.default_rng(self.seed).permutation(rows)
        rows = rows[np.lexsort((times[rows], users[rows]))]
        row_counts = np.bincount(users[rows], minlength=len(data.authors))
        test_counts = np.where(row_counts > 1, self.count_test_rows(row_counts), 0)
        ranks_from_end = row_counts.cumsum()[users[rows]] - np.arange(len(rows))
        is_future = np.zeros(len(data), bool)
        is_future[rows] = ranks_from_end <= test_counts[users[rows]]

        first_test_times = np.full(len(data.authors), np.inf)
        np.minimum.at(first_test_times, users[is_future], times[is_future])
        is_future |= times > first_test_times[users]  # the user's later texts without a rating
        empty_message = "no user has two rows, of which the later could be held out"
        yield _build_temporal_fold(data, is_future, self.implicit, empty_message)


@dataclass
class LeaveLastOut(Latest):
    """One fold that tests each user's last interaction. Applied to its training part, it holds out the one before."""

    name: ClassVar[str] = "leave_last_out"

    @override
    def count_test_rows(self, row_counts: np.ndarray) -> np.ndarray:
        return np.ones_like(row_counts)


@dataclass
class Cutoff(Holdout):
    """One fold that tests every interaction after a date.

    Attributes:
        cutoff: The last year, month or day of the training data. None holds out the latest 1 / `fold_count` of rows.
    """

    cutoff: int | str | None = None

    @property
    @override
    def held_out_unit(self) -> HeldOutUnit:
        return "future"

    @override
    def iter_rule_folds(self, data: Corpus) -> Iterator[Fold]:
        times = _require_timestamps(data, "cutoff")
        if self.cutoff is None:
            quantile = np.quantile(times, 1 - 1 / self.fold_count, method="lower")
            is_future = times > quantile if quantile < times.max() else times == quantile
        else:
            is_future = times > _parse_cutoff(self.cutoff, are_times_years=times.max() <= MAX_YEAR)
        yield _build_temporal_fold(data, is_future, self.implicit, "the cutoff leaves one side empty; move task.cutoff")

    @override
    def hold_out(self, train: Corpus) -> Fold:
        return next(replace(self, cutoff=None).iter_rule_folds(train))


@dataclass
class NewItems(Holdout):
    """Cross-validation over items: no row about a test item is in the training data.

    Attributes:
        repeats: The number of independent shuffles.
        max_folds: The number of folds after which to stop, or None for all.
    """

    repeats: int = 1
    max_folds: int | None = None

    @property
    @override
    def held_out_unit(self) -> HeldOutUnit:
        return "items"

    @override
    def iter_rule_folds(self, data: Corpus) -> Iterator[Fold]:
        return islice(self._iter_all_folds(data), self.max_folds)

    def _iter_all_folds(self, data: Corpus) -> Iterator[Fold]:
        items = data.require("item", "task.holdout=new_items")
        item_codes = items.cat.codes.to_numpy()
        group_ids = get_interaction_group_ids(data, reads_text=False)
        is_candidate = is_testable(data, self.implicit) & (items != "").to_numpy()
        testable_items = np.flatnonzero(np.bincount(item_codes[is_candidate]))
        fold_count = min(self.fold_count, len(testable_items))
        if fold_count < 2:
            raise UserError("task.holdout=new_items needs two items or more; add data")

        for repeat in range(self.repeats):
            shuffled_items = np.random.default_rng([self.seed, repeat]).permutation(testable_items)
            item_folds = np.full(len(items.cat.categories), -1)
            item_folds[shuffled_items] = np.arange(len(shuffled_items)) % fold_count
            for fold_index in range(fold_count):
                has_test_item = item_folds[item_codes] == fold_index
                is_held_out = expand_to_groups(group_ids, has_test_item)
                if is_held_out.all():
                    raise UserError("every group has a held-out item; dataset.columns.group=false ignores the groups")
                dropped = {"rows linked to a tested row": int((is_held_out & ~has_test_item).sum())}
                yield Fold(
                    data.take(~is_held_out), data.take(has_test_item & is_candidate), repeat, fold_index, dropped
                )


def has_times(data: Corpus) -> bool:
    """Return whether the rows have at least two different timestamps."""
    return "timestamp" in data.rows and bool(data.rows["timestamp"].min() < data.rows["timestamp"].max())


def _require_timestamps(data: Corpus, holdout: str) -> np.ndarray:
    if not has_times(data):
        raise UserError(f"task.holdout={holdout} needs rows with different times; name them with dataset.columns.time=")
    return data.rows["timestamp"].to_numpy()


def _parse_cutoff(cutoff: int | str, are_times_years: bool) -> float:
    """Return the last timestamp that `cutoff` includes, in the unit of the time column."""
    if str(cutoff).isdigit() and (are_times_years or int(cutoff) > MAX_YEAR):
        return int(cutoff)
    if are_times_years:
        raise UserError(f"task.cutoff={cutoff} is finer than the time column; give an integer, such as a year")
    try:
        return pd.Period(str(cutoff)).end_time.timestamp() - 1e-3  # timestamp() rounds up to the next period
    except ValueError:
        raise UserError(f"task.cutoff={cutoff} is not a date; write it as 2024, 2024-03 or 2024-03-31") from None


def _build_temporal_fold(data: Corpus, is_future: np.ndarray, implicit: bool, empty_message: str) -> Fold:
    """Train on the past and test on the future, without the future rows that share a group with a past one."""
    is_candidate = is_testable(data, implicit)
    is_leaked = is_future & expand_to_groups(get_interaction_group_ids(data, reads_text=False), ~is_future)
    is_test = is_future & is_candidate & ~is_leaked
    if not is_test.any() or not (~is_future & is_candidate).any():
        leak_message = "every held-out row repeats an earlier one, or shares its group"
        raise UserError(leak_message if is_leaked.any() else empty_message)
    dropped = {"later rows linked to training": int(is_leaked.sum())}
    return Fold(data.take(~is_future), data.take(is_test), dropped=dropped)
