"""Infer the rule behind a user's `split` column, so that validation splits of the training rows follow it too."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import override

import numpy as np

from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold, Splitter, TieOrder
from authorlab.splits.given import RatingFolds, get_user_indices
from authorlab.splits.holdout import Cutoff, Latest, LeaveLastOut, NewItems, has_times

RULE_CACHE_KEY = "split column rule"
MIN_AGREEMENT = 0.95  # the fraction of test users or rows that must follow a rule, which tolerates filtered splits


@dataclass
class ImitatingFolds(RatingFolds):
    """`RatingFolds` whose validation splits follow the rule of a `split` column, once `folds` has read one.

    Attributes:
        tie_order: The order of a user's rows with equal timestamps, for a rule by time.
    """

    tie_order: TieOrder = "random"

    @override
    def folds(self, data: Corpus) -> Iterator[Fold]:
        for fold in super().folds(data):
            if "split" in data.rows:
                # A model's splitter is another instance, and receives only the training rows.
                data.source.cache[RULE_CACHE_KEY] = self._infer_rule(fold)
            yield fold

    @override
    def resolve(self, train: Corpus) -> Splitter:
        return train.source.cache.get(RULE_CACHE_KEY) or self

    @override
    def hold_out(self, train: Corpus) -> Fold:
        rule = self.resolve(train)
        return super().hold_out(train) if rule is self else rule.hold_out(train)

    @override
    def hold_outs(self, train: Corpus) -> Iterator[Fold]:
        rule = self.resolve(train)
        return super().hold_outs(train) if rule is self else rule.hold_outs(train)

    def _infer_rule(self, fold: Fold) -> Splitter | None:
        """Return the splitter that would make a split like `fold`, or None if it looks random."""
        train, test = fold.train, fold.test
        fold_count = max(2, round((len(train) + len(test)) / len(test)))
        arguments = (fold_count, self.seed, self.implicit)
        if "item" in test.rows and 1 - test.rows["item"].isin(train.rows["item"].unique()).mean() >= MIN_AGREEMENT:
            return NewItems(*arguments)
        if has_times(train):
            train_times = train.rows["timestamp"].to_numpy()
            test_times = test.rows["timestamp"].to_numpy()
            if train_times.max() <= test_times.min():
                return Cutoff(*arguments)
        elif self.tie_order == "file":
            train_times = train.rows["row"].to_numpy()
            test_times = test.rows["row"].to_numpy()
        else:
            return None

        test_users = get_user_indices(test)
        train_users = test.authors.get_indexer(train.authors)[get_user_indices(train)]
        last_train_times = np.full(len(test.authors) + 1, -np.inf)  # the extra entry absorbs untested users
        np.maximum.at(last_train_times, train_users, train_times.astype(float))
        has_history = np.isfinite(last_train_times[test_users])
        is_later = test_times >= last_train_times[test_users]
        if not has_history.any() or is_later[has_history].mean() < MIN_AGREEMENT:
            return None
        tests_one_row = (np.bincount(test_users) == 1).mean() >= MIN_AGREEMENT
        return (LeaveLastOut if tests_one_row else Latest)(*arguments, self.tie_order)
