"""Split training data again, so that models select hyperparameters and stopping epochs without the test data."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold, Splitter
from authorlab.splits.cross_validation import CrossValidation
from authorlab.utils.errors import UserError

# The fallback for data that the task's splitter cannot split again. Each fold holds out a random tenth.
DEFAULT_INNER_SPLITTER = CrossValidation(fold_count=10, repeats=1, max_folds=None, seed=0)


def iter_inner_folds(data: Corpus, *splitters: Splitter, known_authors: bool = True) -> Iterator[Fold]:
    """Yield the validation folds of the first splitter that can make any. There may be none.

    Args:
        data: The training data.
        *splitters: The splitters in order of preference, usually starting with `context.splitter`.
        known_authors: Whether to restrict each test set to the authors of its training set.
    """
    for splitter in splitters:
        has_folds = False
        with suppress(UserError):
            for fold in splitter.hold_outs(data):
                test = fold.test.by(fold.train.authors) if known_authors else fold.test
                if len(test):
                    has_folds = True
                    yield replace(fold, test=test)
        if has_folds:
            return


def sample_validation_links(data: Corpus) -> np.ndarray:
    """Return a mask over the links of `data` that holds out about a tenth of the texts, and no author entirely."""
    fold = next(iter_inner_folds(data, DEFAULT_INNER_SPLITTER), None)
    if fold is None:
        return np.zeros(data.authorship.nnz, bool)
    is_test_row = data.rows.index.isin(fold.test.rows.index)
    is_test_author = data.authors.isin(fold.test.authors)
    return is_test_row[data.link_rows] & is_test_author[data.link_authors]
