"""Hold out training rows, and sample from them the labelled pairs to which a reranker is fitted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold, Splitter
from authorlab.splits.given import RatingFolds, get_user_indices
from authorlab.splits.holdout import Latest, NewItems, has_times
from authorlab.splits.inner import iter_inner_folds
from recsys.interactions import build_interaction_matrix
from recsys.ranking.candidates import merge_candidates
from recsys.ranking.config import ValidationConfig
from recsys.ranking.features import UserBatch
from recsys.ranking.retrieval import CandidateGenerator
from recsys.recommendations import map_user_blocks
from recsys.sparse import count_row_entries, get_row_indices, replace_values

# The keys of the random streams.
NEW_USER_STREAM, USER_SAMPLE_STREAM, REVEALED_ITEM_STREAM = 1, 2, 3


@dataclass(frozen=True)
class ValidationSplit:
    """A split of the training rows.

    Attributes:
        train: All rows to which features may be fitted.
        sampled_train: The rows of `train` by the sampled users, whose histories were split.
        observed: The rows of the held-out users that are not in `held_out`.
        held_out: The interactions to predict.
        new_users: The held-out users who have no row in `train`.
        file_order: Whether rows with equal timestamps are ordered as in the file.
    """

    train: Corpus
    sampled_train: Corpus
    observed: Corpus
    held_out: Corpus
    new_users: pd.Index
    file_order: bool

    def build_train_matrix(self, data: Corpus, interactions: csr_array, items: pd.Index) -> csr_array:
        """Return the interaction matrix of `train`, reusing the unsampled users' rows of that of `data`."""
        sampled = self.sampled_train
        rows = data.authors.get_indexer(self.train.authors)
        rows[self.train.authors.isin(sampled.authors)] = len(data.authors) + np.arange(len(sampled.authors))
        sampled_matrix = build_interaction_matrix(sampled, sampled.authors, items, None, self.file_order)
        return vstack([interactions, sampled_matrix], "csr")[rows]

    def build_observed_matrix(self, items: pd.Index, max_revealed: int, context: Context) -> csr_array:
        """Return the interaction matrix of `observed`, with the new users' histories truncated.

        Half of the new users keep no positive item, and the others their 1 to `max_revealed` latest. The remaining
        items become negative, so that they are still excluded from the candidates.
        """
        rng = context.rng(REVEALED_ITEM_STREAM)
        users = self.held_out.authors
        interactions = build_interaction_matrix(self.observed, users, items, None, self.file_order)
        revealed_counts = rng.integers(-max_revealed, max_revealed, len(users)) + 1
        entry_users = get_row_indices(interactions)
        order = np.lexsort((rng.random(interactions.nnz), interactions.data, entry_users))
        positions = np.empty(interactions.nnz)
        positions[order] = np.arange(interactions.nnz) - interactions.indptr[entry_users]
        is_hidden = users.isin(self.new_users)[entry_users] & (positions >= revealed_counts[entry_users])
        return replace_values(interactions, np.where(is_hidden, -1, interactions.data))


def split_interactions(data: Corpus, is_final_fit: bool, config: ValidationConfig, context: Context) -> ValidationSplit:
    """Hold out interactions by the task's protocol, and remove some held-out users from training as if they were new.

    Args:
        data: The positive interactions.
        is_final_fit: Whether the model is fitted to the entire data set. It can then only be queried about the
            future, so each user's latest rows are held out in preference to random ones.
        config: The parameters.
        context: The source of the task's splitter and the random streams.
    """
    seed = context.key[0]
    unit = context.splitter.resolve(data).held_out_unit
    file_order = context.splitter.breaks_ties_by_file
    splitters: list[Splitter] = [RatingFolds(config.folds, 1, None, seed, reads_text=False, implicit=True)]
    if unit != "items":
        splitters.insert(0, context.splitter)
    if is_final_fit and (has_times(data) or file_order) and unit in ("items", "random_interactions"):
        splitters.insert(0, Latest(config.folds, seed, True, "file" if file_order else "random"))
    # With one cutoff date, the later rows of unsampled users would leak the future.
    sample = data if unit == "future" else sample_users(data, config.max_users, context)
    fold = _get_first_fold(sample, *splitters)
    held_out = sample_users(fold.test, config.max_users, context)
    is_new = context.rng(NEW_USER_STREAM).random(len(held_out.authors)) < config.new_user_fraction
    new_users = held_out.authors[is_new]
    sampled_train = fold.train.take(~fold.train.authors.isin(new_users)[get_user_indices(fold.train)])
    if not _has_items(sampled_train):
        sampled_train = fold.train
        new_users = new_users[:0]
    is_train = np.ones(len(data.source.rows), bool)
    is_train[sample.rows.index] = False
    is_train[sampled_train.rows.index] = True
    train = data.take(is_train[data.rows.index])
    return ValidationSplit(train, sampled_train, fold.train.by(held_out.authors), held_out, new_users, file_order)


def split_items(data: Corpus, max_user_count: int, fold_count: int, context: Context) -> ValidationSplit:
    """Hold out all interactions with one item in `fold_count`, among at most `max_user_count` users."""
    sample = sample_users(data, max_user_count, context)
    fold = _get_first_fold(sample, NewItems(fold_count, context.key[0], implicit=True))
    observed = fold.train.by(fold.test.authors)
    file_order = context.splitter.breaks_ties_by_file
    return ValidationSplit(fold.train, fold.train, observed, fold.test, data.authors[:0], file_order)


def sample_users(data: Corpus, max_user_count: int, context: Context) -> Corpus:
    """Return all rows of at most `max_user_count` randomly sampled users."""
    if len(data.authors) <= max_user_count:
        return data
    is_sampled = context.rng(USER_SAMPLE_STREAM).permutation(len(data.authors)) < max_user_count
    return data.take(is_sampled[get_user_indices(data)])


def _get_first_fold(data: Corpus, *splitters: Splitter) -> Fold:
    """Return the first inner fold that has training items, or else a fold that holds out nothing."""
    for fold in iter_inner_folds(data, *splitters, known_authors=False):
        if _has_items(fold.train):
            return fold
    return Fold(data, data.take(slice(0)))


def _has_items(data: Corpus) -> bool:
    return bool((data.rows["item"] != "").any())


class LabeledPairs(NamedTuple):
    """The training set of a reranker, as `Reranker.fit` takes it."""

    features: np.ndarray
    score_count: int
    labels: np.ndarray
    weights: np.ndarray


def sample_labeled_pairs(
    generator: CandidateGenerator,
    users: UserBatch,
    seen: csr_array,
    held_out: csr_array,
    config: ValidationConfig,
    context: Context,
) -> LabeledPairs:
    """Label each user's candidates, keeping all positives and an importance-weighted sample of the negatives.

    Args:
        generator: Retrieves the candidates.
        users: The held-out users.
        seen: A users × items matrix of the pairs to exclude.
        held_out: A users × items matrix of the positive pairs.
        config: The parameters.
        context: The source of the random streams.
    """
    # Like nDCG, these weights keep long histories from dominating.
    user_weights = count_row_entries(held_out).clip(1, config.max_weighted_items) ** -0.5
    if len(users):
        user_weights /= user_weights.mean()

    def sample_block(block: slice) -> LabeledPairs:
        rng = context.rng(block.start)
        batch = users[block]
        random_items = rng.integers(len(generator.index), size=(len(batch), config.random_negatives))
        candidates = merge_candidates(generator.retrieve(batch, seen[block], 0), random_items)
        features, score_count = generator.features.compute(batch, generator.index, candidates)
        labels = _contains_candidates(held_out[block], candidates)
        sampling_rate = min(1, config.max_negatives / max(len(users) * candidates.shape[1], 1))
        is_sampled = labels | (rng.random(candidates.shape) < sampling_rate)
        mask = (candidates >= 0) & ~_contains_candidates(seen[block], candidates) & is_sampled
        weights = user_weights[block, None] * np.where(labels, 1, 1 / sampling_rate)
        return LabeledPairs(features[:, mask.ravel()], score_count, labels[mask], weights[mask])

    features, score_counts, labels, weights = zip(*map_user_blocks(len(users), len(generator.pool), sample_block))
    return LabeledPairs(np.hstack(features), score_counts[0], np.hstack(labels), np.hstack(weights))


def _contains_candidates(matrix: csr_array, candidates: np.ndarray) -> np.ndarray:
    """Return whether each row of `matrix` stores an entry at each of its `candidates`."""
    width = np.int64(matrix.shape[1])
    keys = np.arange(len(candidates))[:, None] * width + candidates
    return np.isin(keys, get_row_indices(matrix) * width + matrix.indices, kind="sort")
