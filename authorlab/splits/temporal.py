"""Split texts by period: train on the past and test on the future."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, override

import numpy as np

from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold, Splitter
from authorlab.datasets.preprocessing.periods import parse_period_bound
from authorlab.splits.groups import get_duplicate_ids, has_duplicate_in
from authorlab.utils.errors import UserError

TemporalProtocol = Literal["strict", "published", "cutoff"]


@dataclass
class TemporalSplitter(Splitter):
    """One fold that holds out later periods. Its test set has only authors who have training texts.

    Attributes:
        protocol: "strict" holds out each author's last active period, and removes those texts from their co-authors'
            training data too. "published" leaves them there, as the DGEA paper does. "cutoff" holds out every period
            after one date. Except under "published", a duplicate of a training text is not tested.
        cutoff: The last training period under "cutoff", as a year or a date. None chooses it by `min_test_fraction`.
        min_test_fraction: The minimum fraction of rows to hold out if `cutoff` is None.
    """

    protocol: TemporalProtocol
    cutoff: int | str | None = None
    min_test_fraction: float = 0.1

    @override
    def folds(self, data: Corpus) -> Iterator[Fold]:
        periods = data.require("period", "a task over time").to_numpy()
        if self.protocol == "cutoff":
            is_held_out_link = periods[data.link_rows] > self._get_last_training_period(data)
        else:
            is_held_out_link = is_in_last_period(data)
        is_test = np.zeros(len(data), bool)
        is_test[data.link_rows[is_held_out_link]] = True
        if self.protocol == "published":
            train = data.take_links(~is_held_out_link)
            is_leaked = np.zeros(len(data), bool)
        else:
            train = data.take(~is_test)
            is_leaked = is_test & has_duplicate_in(get_duplicate_ids(data), ~is_test)
        is_test &= ~is_leaked

        has_history = train.authors.get_indexer(data.authors) >= 0
        test = data.take_links(is_test[data.link_rows] & has_history[data.link_authors])
        if not len(test):
            hint = "move task.cutoff" if self.protocol == "cutoff" else "try a finer dataset.period"
            raise UserError(f"no author has texts both before and in a held-out period; {hint}")
        dropped = {
            "authors with no history": int((~has_history).sum()),
            "test texts by them alone": int(is_test.sum()) - len(test),
        }
        if is_leaked.any():
            dropped["test texts that training holds"] = int(is_leaked.sum())
        yield Fold(train, test, dropped=dropped)

    @override
    def hold_out(self, train: Corpus) -> Fold:
        return next(replace(self, cutoff=None).folds(train))

    def select_held_out_links(self, test: Corpus) -> Corpus:
        """Return the links in each author's held-out period, without texts that are held out only for a co-author."""
        return test if self.protocol == "cutoff" else test.take_links(is_in_last_period(test))

    def _get_last_training_period(self, data: Corpus) -> int:
        if self.cutoff is not None:
            return parse_period_bound(self.cutoff, data.source.period, "task.cutoff", "end")
        periods = data.rows["period"].to_numpy()
        first_test_period = int(np.quantile(periods, 1 - self.min_test_fraction, method="lower"))
        return max(first_test_period - 1, int(periods.min()))


def is_in_last_period(data: Corpus) -> np.ndarray:
    """Return a mask of the links that are in their author's last active period."""
    periods = data.rows["period"].to_numpy()[data.link_rows]
    last_periods = np.full(len(data.authors), periods.min())
    np.maximum.at(last_periods, data.link_authors, periods)
    return periods == last_periods[data.link_authors]
