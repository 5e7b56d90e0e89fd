"""Split texts by grouped k-fold cross-validation, stratified by author, or by the data's `split` column."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self, override

import numpy as np

from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold, Splitter
from authorlab.datasets.preprocessing.aliases import SPLIT_BY_ALIAS
from authorlab.io.cells import reject_cells
from authorlab.splits.groups import get_duplicate_ids, get_group_ids, has_duplicate_in, has_giant_component
from authorlab.utils.errors import UserError

IGNORE_SPLIT_HINT = "dataset.columns.split=false ignores the column"


@dataclass
class CrossValidation(Splitter):
    """Repeated k-fold cross-validation that is stratified by author and keeps groups and duplicates in one fold.

    If the data has a `split` column, that defines the only outer fold.

    Attributes:
        fold_count: The number of folds per repeat. It is lowered if there are fewer groups.
        repeats: The number of independent shuffles.
        max_folds: The number of folds after which to stop, or None for all.
        seed: The seed of the shuffles.
    """

    fold_count: int
    repeats: int
    max_folds: int | None
    seed: int

    @override
    def folds(self, data: Corpus) -> Iterator[Fold]:
        if "split" not in data.rows:
            yield from islice(self._iter_random_folds(data), self.max_folds)
            return
        labels = get_split_labels(data)
        is_train = labels == "train"
        is_test = labels == ("test" if (labels == "test").any() else "validation")
        if not is_train.any() or not is_test.any():
            raise UserError(f"the split column needs both train and test rows; {IGNORE_SPLIT_HINT}")
        is_validation = ~is_train & ~is_test
        yield Fold(
            data.take(is_train),
            data.take(is_test),
            overlap=self._count_overlap(data, is_train, is_test),
            validation=data.take(is_validation) if is_validation.any() else None,
        )

    @override
    def hold_out(self, train: Corpus) -> Fold:
        return split_by_validation_label(train) or next(self._iter_random_folds(train))

    @override
    def hold_outs(self, train: Corpus) -> Iterator[Fold]:
        return islice(self._iter_random_folds(train), self.fold_count)

    @override
    def get_fold_count(self) -> int:
        return self.fold_count

    @override
    def with_fold_count(self, fold_count: int) -> Self:
        return replace(self, fold_count=fold_count)

    @override
    def validation_folds(self, data: Corpus) -> Iterator[Fold]:
        if "split" in data.rows:
            labels = get_split_labels(data)
            if {"validation", "test"} <= set(labels):
                return self.folds(data.take(labels != "test"))
        return super().validation_folds(data)

    def _count_overlap(self, data: Corpus, is_train: np.ndarray, is_test: np.ndarray) -> int:
        """Return the number of test rows that duplicate a training row."""
        return int((is_test & has_duplicate_in(get_duplicate_ids(data), is_train)).sum())

    def _iter_random_folds(self, data: Corpus) -> Iterator[Fold]:
        """Yield the folds of every repeat. If duplicates connect most groups, they are left untested instead."""
        group_ids = get_group_ids(data)
        drops_duplicates = has_giant_component(data, group_ids)
        if drops_duplicates:
            group_ids = get_group_ids(data, copies=False)
        group_count = int(group_ids.max()) + 1
        fold_count = min(self.fold_count, group_count)
        if fold_count < 2:
            raise UserError("there is only one text or group, so nothing can be held out; add data")
        group_authors = np.empty(group_count, np.int32)
        group_authors[group_ids] = data.first_authors

        for repeat in range(self.repeats):
            rng = np.random.default_rng([self.seed, repeat])
            row_folds = assign_stratified_folds(group_authors, fold_count, rng)[group_ids]
            for fold_index in range(fold_count):
                is_train = row_folds != fold_index
                is_test = ~is_train
                dropped = {}
                if drops_duplicates:
                    is_leaked = is_test & has_duplicate_in(get_duplicate_ids(data), is_train)
                    is_test &= ~is_leaked
                    dropped["test texts that training holds"] = int(is_leaked.sum())
                if is_test.any():
                    yield Fold(data.take(is_train), data.take(is_test), repeat, fold_index, dropped=dropped)


def assign_stratified_folds(strata: np.ndarray, fold_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a fold index per element, assigned round-robin after shuffling within each value of `strata`."""
    shuffled = rng.permutation(len(strata))
    fold_indices = np.empty(len(strata), np.int32)
    fold_indices[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % fold_count
    return fold_indices


def split_by_validation_label(data: Corpus) -> Fold | None:
    """Hold out the rows that the `split` column marks for validation, or return None if either part is empty."""
    if "split" not in data.rows:
        return None
    is_validation = (data.rows["split"].astype(str).str.lower().map(SPLIT_BY_ALIAS) == "validation").to_numpy()
    if is_validation.all() or not is_validation.any():
        return None
    return Fold(data.take(~is_validation), data.take(is_validation))


def get_split_labels(data: Corpus) -> np.ndarray:
    """Return "train", "validation" or "test" for each row, from the `split` column."""
    column = data.rows["split"].cat.remove_unused_categories().array
    labels = column.categories.str.lower().map(SPLIT_BY_ALIAS)
    reject_cells(column, labels.isna(), f"is not train, validation or test; {IGNORE_SPLIT_HINT}")
    return np.asarray(labels, str)[column.codes]
