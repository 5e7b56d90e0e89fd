"""Build verification trials, each a questioned text against one author's known texts, and author-disjoint folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import override

import numpy as np
import pandas as pd

from authorlab.core.corpus import Corpus, build_authorship_matrix
from authorlab.core.splitter import Fold
from authorlab.splits.cross_validation import CrossValidation, assign_stratified_folds, get_split_labels
from authorlab.splits.groups import get_duplicate_ids, get_group_ids
from authorlab.utils.errors import UserError


@dataclass(frozen=True)
class Trials:
    """A set of verification trials.

    Attributes:
        questioned: One row per trial, whose only author is the claimed author.
        known: The known texts of the claimed authors.
        same: Whether the claimed author wrote the questioned text, per trial.
    """

    questioned: Corpus
    known: Corpus
    same: np.ndarray


def is_labelled(data: Corpus) -> bool:
    """Return whether the data defines its trials in a `same` column."""
    return "same" in data.rows and bool(data.rows["same"].notna().any())


def build_trials(data: Corpus, rng: np.random.Generator, max_groups: int = 10) -> Trials:
    """Return the trials of the `same` column, or else sample balanced trials from the authorship.

    Args:
        data: The corpus. With a `same` column, the rows in which it is blank are the known texts.
        rng: The source of randomness for sampled trials.
        max_groups: For sampled trials, the maximum number of known groups, and of questioned groups, per author.
    """
    if not is_labelled(data):
        return _sample_trials(data, rng, max_groups)
    is_known = data.rows["same"].isna().to_numpy()
    known = data.take(is_known)
    questioned = data.take(~is_known)
    missing_authors = questioned.authors.difference(known.authors)
    if len(missing_authors):
        raise UserError(
            f"{missing_authors[0]!r} has no known text; leave the column same blank in rows that they wrote"
        )
    claimed_authors = questioned.authors[questioned.link_authors]
    same = questioned.rows["same"].to_numpy()[questioned.link_rows] > 0
    return Trials(assign_claimed_authors(questioned, questioned.link_rows, claimed_authors), known, same)


def assign_claimed_authors(data: Corpus, rows: np.ndarray, names: pd.Index) -> Corpus:
    """Return the rows at these positions, which may repeat, each with the corresponding name as its only author."""
    author_codes, authors = pd.factorize(names)
    authorship = build_authorship_matrix(np.arange(len(rows)), author_codes, (len(rows), len(authors)))
    return replace(data.anonymous().take(rows), authors=pd.Index(authors), authorship=authorship)


class AuthorFolds(CrossValidation):
    """Author-disjoint cross-validation. The test set has both the known and the questioned texts of its authors."""

    @override
    def folds(self, data: Corpus) -> Iterator[Fold]:
        if "split" not in data.rows:
            yield from islice(self._iter_random_folds(data), self.max_folds)
            return
        fold = next(super().folds(data))
        is_test_author = data.authors.isin(fold.test.authors)
        is_known = get_split_labels(data) == "train"
        if is_labelled(data):  # a test author's training trials are not tested
            is_known &= data.rows["same"].isna().to_numpy()
        train = fold.train.by(data.authors[~is_test_author])
        if not len(train):
            raise UserError("the split column tests every author, and verification learns from other authors; add some")
        is_test = data.rows.index.isin(fold.test.rows.index)
        yield Fold(train, data.take(is_test | is_known).by(data.authors[is_test_author]))

    @override
    def _iter_random_folds(self, data: Corpus) -> Iterator[Fold]:
        cluster_ids = _cluster_authors(data)
        cluster_count = cluster_ids.max() + 1
        fold_count = min(self.fold_count, cluster_count // 2)  # a fold needs two authors for trials of both classes
        if fold_count < 2:
            raise UserError("testing a verifier takes four authors or more; add other authors, or use `fit`")
        link_clusters = cluster_ids[data.link_authors]
        strata = np.zeros(cluster_count)
        if is_labelled(data):
            strata[:] = data.rows["same"].iloc[data.link_rows].groupby(link_clusters).mean().fillna(-1)
        else:
            strata[:] = np.bincount(link_clusters) > 1

        for repeat in range(self.repeats):
            rng = np.random.default_rng([self.seed, repeat])
            author_folds = assign_stratified_folds(strata, fold_count, rng)[cluster_ids]
            for fold_index in range(fold_count):
                yield replace(_split_authors(data, author_folds == fold_index), repeat=repeat, number=fold_index)


def _sample_trials(data: Corpus, rng: np.random.Generator, max_groups: int) -> Trials:
    """Question about half of each author's groups, each against that author and against a random other author."""
    group_ids = get_group_ids(data)
    first_authors = data.link_authors[data.authorship.indptr[:-1]]
    groups = pd.DataFrame({"group": group_ids, "author": first_authors}).drop_duplicates("group")
    groups = groups.sample(frac=1, random_state=rng)
    ranks = pd.Series(groups.groupby("author").cumcount().to_numpy(), groups["group"])[group_ids].to_numpy()
    is_known = ranks % 2 == 0
    is_used = ranks < 2 * max_groups
    known = data.take(is_known & is_used)

    rows = np.flatnonzero(~is_known & is_used)
    rows = rows[data.authors[first_authors[rows]].isin(known.authors)] if len(known.authors) > 1 else rows[:0]
    true_authors = data.authors[first_authors[rows]]
    offsets = rng.integers(1, max(len(known.authors), 2), len(rows))
    other_authors = known.authors[(known.authors.get_indexer(true_authors) + offsets) % len(known.authors)]
    trial_rows = np.tile(rows, 2)
    claimed_authors = true_authors.append(other_authors)
    # The other author can be a co-author, so the label is looked up.
    same = data.authorship[trial_rows, data.authors.get_indexer(claimed_authors)] if len(rows) else np.zeros(0, bool)
    return Trials(assign_claimed_authors(data, trial_rows, claimed_authors), known, same)


def _cluster_authors(data: Corpus) -> np.ndarray:
    """Return an id per author, shared by the authors of labelled trials on the same pair of texts."""
    if not is_labelled(data):
        return np.arange(len(data.authors))
    text_ids = pd.Series(get_duplicate_ids(data)[data.link_rows]).groupby(data.link_authors)
    return pd.factorize(text_ids.min() + 1j * text_ids.max())[0]


def _split_authors(data: Corpus, is_test_author: np.ndarray) -> Fold:
    """Split by author, and drop training rows that share a group with a test row.

    Labelled trials reuse texts by design, so nothing is dropped from them.
    """
    train = data.by(data.authors[~is_test_author])
    test = data.by(data.authors[is_test_author])
    if is_labelled(data):
        return Fold(train, test)
    group_ids = pd.Series(get_group_ids(data), data.rows.index)
    is_leaked = group_ids[train.rows.index].isin(group_ids[test.rows.index]).to_numpy()
    return Fold(train.take(~is_leaked), test, dropped={"training texts that are also tested": int(is_leaked.sum())})
