"""Select the training files that are held out for calibration, and collect their scores."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold, Splitter
from authorlab.splits.groups import count_groups_per_author, expand_to_groups, get_group_ids
from authorlab.splits.inner import iter_inner_folds
from stylometry.attribution.calibration import CalibrationConfig, HeldOutScores
from stylometry.chunks import average_pools, build_passage_pooling, get_first_indices, get_text_lengths


def iter_calibration_folds(data: Corpus, splitter: Splitter, config: CalibrationConfig) -> Iterator[Fold]:
    """Yield folds of whole files until `config.min_text_count` texts are held out. There may be none."""
    if fold_count := splitter.get_fold_count():
        # Every author then loses a file in each fold. Otherwise only the true author would be short of data.
        splitter = splitter.with_fold_count(int(np.clip(np.median(count_groups_per_author(data)), 2, fold_count)))
    effective_text_count = 0.0
    for fold in islice(iter_inner_folds(data, splitter), config.max_fold_count):
        if len(fold.train.authors) < 2:
            continue
        stride = 1 + len(fold.test) * len(data.authors) // config.max_score_count
        test = fold.test.take(slice(None, None, stride))
        yield replace(fold, test=test)
        effective_text_count += np.sqrt(np.bincount(get_group_ids(test, copies=False))).sum()
        if effective_text_count >= config.min_text_count:
            return


def find_single_fit_fold(data: Corpus, splitter: Splitter, config: CalibrationConfig) -> Fold | None:
    """Return a fold of a large corpus that holds out enough to calibrate and too little to justify a refit, or None."""
    if not splitter.get_fold_count() or len(data) < config.single_fit_row_count:
        return None
    fold = next(iter_inner_folds(data, splitter.with_fold_count(config.single_fit_fold_count)), None)
    if fold is None or get_group_ids(fold.test, copies=False).max() < config.min_text_count:
        return None
    test = fold.test.take(slice(None, None, 1 + len(fold.test) * len(data.authors) // config.single_fit_score_count))
    # The held-out files that are not scored return to training, among them those of authors who have no other.
    is_scored = expand_to_groups(get_group_ids(data), data.rows.index.isin(test.rows.index))
    train = data.take(data.rows.index.isin(fold.train.rows.index) | ~is_scored)
    return replace(fold, train=train, test=test) if train.authors.equals(data.authors) else None


def compute_relative_sizes(data: Corpus) -> pd.Series:
    """Return each author's number of texts over the mean number, indexed by name."""
    text_counts = np.bincount(data.link_authors)
    return pd.Series(text_counts / text_counts.mean(), data.authors)


def collect_held_out_scores(data: Corpus, fold: Fold, member_scores: list[np.ndarray], layout: bool) -> HeldOutScores:
    """Average the scores of a fold's test chunks over passages of every length.

    Args:
        data: The corpus that `fold` was drawn from.
        fold: The fold. A test file of n chunks has the total weight of √n texts.
        member_scores: Each member's scores, (test rows, the fold's training authors).
        layout: Whether lengths include white space and typography.
    """
    test = fold.test
    passages = build_passage_pooling(np.unique(test.rows["row"], return_inverse=True)[1])
    first_chunks = get_first_indices(passages)
    files = get_group_ids(test, copies=False)
    passage_files = files[first_chunks]
    return HeldOutScores(
        scores=average_pools(passages, np.stack(member_scores, axis=-1)).astype(float),
        labels=test.written_by(fold.train.authors)[first_chunks].toarray(),
        lengths=passages @ get_text_lengths(test, layout),
        weights=np.sqrt(np.bincount(files))[passage_files] / np.bincount(passage_files)[passage_files],
        author_sizes=compute_relative_sizes(data)[fold.train.authors].to_numpy(),
        author_indices=data.authors.get_indexer(fold.train.authors),
        train_fraction=fold.train.rows["row"].nunique() / data.rows["row"].nunique(),
    )
