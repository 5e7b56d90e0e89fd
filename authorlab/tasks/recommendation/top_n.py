"""`task=ranking`: top-N recommendation over the full catalogue."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, override

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, PositiveInt
from scipy.sparse import csr_array
lazy from matplotlib.figure import Figure

from authorlab.core.capabilities import TopItems, TopItemsAmong
from authorlab.core.corpus import Corpus, Source, build_authorship_matrix
from authorlab.core.outputs import MethodResults
from authorlab.core.pipeline import Pipeline
from authorlab.core.sequences import hash_names
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.metrics.recommendation import compute_list_metrics, find_hits
from authorlab.splits.given import get_user_indices, is_testable
from authorlab.splits.implicit_feedback import ImplicitFeedbackSplitter
from authorlab.tasks.recommendation.history_bands import BAND_LABELS, assign_bands, plot_by_history
from authorlab.tasks.recommendation.holdout import HoldoutTask
from authorlab.utils.errors import UserError


@dataclass
class Ranking(HoldoutTask):
    """Rank the catalogue for each test user, less their training items. Each metric but coverage is a mean over users.

    Attributes:
        k: The length of the lists, or several lengths.
        liked: The lowest rating that counts as an interaction; by default, every row does.
        core: Keep only the users and items that have at least this many interactions (the k-core).
    """

    k: PositiveInt | Annotated[list[PositiveInt], Field(min_length=1)]
    liked: float | None
    core: PositiveInt

    @override
    def splitter(self) -> ImplicitFeedbackSplitter:
        if self.repeats > 1 and self.max_folds == 1:
            raise UserError("task=ranking stops after one fold; with task.repeats, add task.max_folds=null")
        return ImplicitFeedbackSplitter(
            self.build_holdout_splitter(implicit=True), self.liked, self.core, self.tie_order
        )

    @override
    def check(self, fold: Fold) -> None:
        if not is_testable(fold.train, implicit=True).any():
            raise UserError("no training row has an item; check dataset.columns.item")

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        item_names = fold.test.rows["item"].cat.categories
        seen = _build_interactions(fold.train, fold.test.authors)
        # A split column may test a training interaction, which no list is allowed to contain.
        truth = csr_array(_build_interactions(fold.test, fold.test.authors) > seen)
        tested = np.flatnonzero(np.diff(truth.indptr))
        if not len(tested):
            raise UserError("every test row repeats a training row; dataset.columns.split=false ignores the column")
        users = fold.test.authors[tested]
        seen = seen[tested]
        truth = truth[tested]
        is_in_catalogue = _mask_used_items(fold.test)
        if self.holdout != "new_items":
            is_in_catalogue |= _mask_used_items(fold.train)
        queries = build_user_corpus(users, fold.test.source)

        def request_lists(length: int) -> dict[str, np.ndarray]:
            tables: dict[str, pd.DataFrame]
            if self.holdout == "new_items":
                item_texts = _get_item_texts(item_names[is_in_catalogue], fold.test.source)
                tables = pipeline.ask_encoded(TopItemsAmong.top_items_among, queries, length, item_texts)
            else:
                tables = pipeline.ask_encoded(TopItems.top_items, queries, length)
            return {method: _to_index_lists(table, users, item_names, length) for method, table in tables.items()}

        cutoffs = [self.k] if isinstance(self.k, int) else self.k
        lists_by_method = request_lists(max(cutoffs))
        if any(find_hits(lists, seen).any() for lists in lists_by_method.values()):
            # The model does not exclude training items, so request enough items to do that here.
            longer_lists = request_lists(max(cutoffs) + int(np.diff(seen.indptr).max()))
            lists_by_method = {
                method: _drop_seen(lists, seen)[:, : max(cutoffs)] for method, lists in longer_lists.items()
            }
        user_table = pd.DataFrame({"id": users, "user_items": np.diff(seen.indptr)})
        user_table["held_out"] = join_names(item_names, truth.indices, truth.indptr)
        return {
            method: _score_lists(user_table, lists, truth, item_names, is_in_catalogue, cutoffs)
            for method, lists in lists_by_method.items()
        }

    @override
    def get_default_prediction(self, input_columns: Collection[str]) -> str:
        return "items"

    @override
    def plot_comparison(self, results: list[MethodResults], metric: str) -> Iterator[tuple[str, Figure]]:
        return plot_by_history(results, metric)


def join_names(names: pd.Index, indices: np.ndarray, offsets: np.ndarray) -> pd.Series:
    """Join `names[indices[offsets[i]:offsets[i + 1]]]` by semicolons, for each i."""
    lists = pa.LargeListArray.from_arrays(offsets, pa.array(names.tolist(), pa.large_string()).take(indices))
    return pc.binary_join(lists, pa.scalar("; ", pa.large_string())).to_pandas()


def _build_interactions(data: Corpus, users: pd.Index) -> csr_array:
    """Return the Boolean matrix, of shape (`users`, item categories), of the interactions in `data`."""
    user_indices = users.get_indexer(data.authors)[get_user_indices(data)]
    items = data.rows["item"].cat
    mask = (user_indices >= 0) & is_testable(data, implicit=True)
    return build_authorship_matrix(
        user_indices[mask], items.codes.to_numpy()[mask], (len(users), len(items.categories))
    )


def build_user_corpus(users: pd.Index, source: Source) -> Corpus:
    """Return a corpus with one empty row per user."""
    positions = np.arange(len(users))
    identity = build_authorship_matrix(positions, positions, (len(users), len(users)))
    return Corpus(pd.DataFrame({"row": positions}), users, identity, replace(source, cache={}))


def _mask_used_items(data: Corpus) -> np.ndarray:
    items = data.rows["item"].cat
    return (np.bincount(items.codes.to_numpy(), minlength=len(items.categories)) > 0) & (items.categories != "")


def _get_item_texts(item_names: pd.Index, source: Source) -> pd.Series:
    """Return each item's text, in hash order, so that a model that ties gains nothing from the order of the ids."""
    item_names = item_names[np.argsort(hash_names(item_names))]
    return pd.Series("", item_names) if source.items is None else source.items.reindex(item_names, fill_value="")


def _to_index_lists(table: pd.DataFrame, users: pd.Index, item_names: pd.Index, length: int) -> np.ndarray:
    """Convert a `top_items` table to item indices of shape (users, ranks), padded with -1. A repeat counts once."""
    user_indices = users.get_indexer(table["author"])
    item_indices = item_names.get_indexer(table["item"])
    ranks = table["rank"].to_numpy(int)
    is_repeat = pd.Index(user_indices * (len(item_names) + 1) + item_indices).duplicated()
    mask = (user_indices >= 0) & (ranks >= 1) & (ranks <= length) & ~is_repeat
    lists = np.full((len(users), ranks[mask].max(initial=1)), -1)
    lists[user_indices[mask], ranks[mask] - 1] = item_indices[mask]
    return lists


def _drop_seen(lists: np.ndarray, seen: csr_array) -> np.ndarray:
    """Remove each user's `seen` items from `lists`, of shape (users, ranks), and move the later items up."""
    is_seen = find_hits(lists, seen)
    return np.take_along_axis(np.where(is_seen, -1, lists), np.argsort(is_seen, axis=1, kind="stable"), axis=1)


def _score_lists(
    user_table: pd.DataFrame,
    lists: np.ndarray,
    truth: csr_array,
    item_names: pd.Index,
    is_in_catalogue: np.ndarray,
    cutoffs: list[int],
) -> Evaluation:
    """Compute the ranking metrics of `lists` (users × ranks, padded with -1) against `truth` (users × items)."""
    hits = find_hits(lists, truth)
    user_metrics = {}
    metrics = {}
    for cutoff in cutoffs:
        for name, values in compute_list_metrics(hits, np.diff(truth.indptr), cutoff).items():
            user_metrics[f"{name}_at_{cutoff}"] = values
            metrics[f"{name}_at_{cutoff}"] = float(values.mean())
        metrics[f"coverage_at_{cutoff}"] = float(np.isin(np.flatnonzero(is_in_catalogue), lists[:, :cutoff]).mean())
    is_filled = lists >= 0
    listed = join_names(item_names, lists[is_filled], np.append(0, is_filled.sum(axis=1).cumsum()))
    predictions = user_table.assign(listed=listed, **user_metrics)
    bands = predictions.groupby(assign_bands(user_table["user_items"]))
    by_history = pd.concat([bands.size().rename("users"), bands[list(user_metrics)].mean()], axis=1)
    by_history.insert(0, "band", BAND_LABELS[by_history.index])
    return Evaluation(metrics, predictions, {"by_history": by_history})
