"""Base classes of the top-N recommenders."""

import logging
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, override

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.core.capabilities import TopItems, TopItemsAmong
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.core.sequences import sort_by_popularity
from authorlab.utils.errors import UserError
from recsys.interactions import append_interactions, build_interaction_matrix, drop_negatives
from recsys.recommendations import build_recommendation_table, insert_titles, lookup_titles, select_top_unseen
from recsys.sparse import binarize, lookup_indices, select_rows

logger = logging.getLogger(__name__)


@dataclass
class RankingModel(Model, TopItems, TopItemsAmong):
    """A model that ranks items for users from their interactions.

    Attributes:
        items_: The catalogue in descending order of popularity, so that a tie goes to the more popular item.
        titles_: The title of each item, or None without an item table.
        interactions_: The interaction matrix of `authors_` × `items_`.
        min_rating_: The rating below which an interaction is negative, or None.
        file_order_: Whether rows with equal timestamps are ordered as in their file.
    """

    items_: pd.Index = field(init=False, repr=False)
    titles_: pd.Index | None = field(init=False, repr=False)
    interactions_: csr_array = field(init=False, repr=False)
    min_rating_: float | None = field(init=False, repr=False)
    file_order_: bool = field(init=False, repr=False)

    @property
    def uses_order(self) -> bool:
        """Whether the fitted model predicts from the order of a history. One without times is then in file order."""
        return False

    def store_interactions(self, data: Corpus, context: Context) -> tuple[Corpus, csr_array]:
        """Set the fitted attributes of this class.

        Returns:
            The rows of `data` that the task counts as positive interactions, and their users × `items_` matrix.
        """
        self.min_rating_ = context.splitter.min_positive_rating
        positives = context.splitter.select(data)
        self.file_order_ = context.splitter.breaks_ties_by_file
        interacted_items = sort_by_popularity(positives)
        if interacted_items.empty:
            raise UserError("no training row has an item; check dataset.columns.item")
        self.items_ = self.build_catalogue(interacted_items, data)
        self.titles_ = lookup_titles(self.items_, data)
        self.interactions_ = build_interaction_matrix(
            data, data.authors, self.items_, self.min_rating_, self.file_order_
        )
        if positives is data:
            return positives, self.interactions_
        return positives, build_interaction_matrix(positives, positives.authors, self.items_, None, self.file_order_)

    def build_catalogue(self, interacted_items: pd.Index, data: Corpus) -> pd.Index:
        """Return the items that can be recommended, starting with `interacted_items`."""
        return interacted_items

    def gather_interactions(
        self, users: pd.Index, history: Corpus | None, items: pd.Index, warn: bool = True
    ) -> csr_array:
        """Return the users' training interactions followed by those of `history`.

        Args:
            users: The user of each row. One who is new to the model has no training interactions.
            history: Interactions that are later than training, if any.
            items: The item of each column: `items_`, optionally followed by new items.
            warn: Whether to log the number of `history` rows whose item is not in `items`.
        """
        interactions = select_rows(self.interactions_, lookup_indices(self.authors_, users)[:-1])
        interactions.resize(len(users), len(items))
        if history is None:
            return interactions
        if len(users) and not history.authors.isin(users).any():
            raise UserError(f"the history has none of the requested users, such as {users[0]!r}; use the same ids")
        unknown_count = int((~history.rows["item"].isin([*items, ""])).sum()) if warn else 0
        if unknown_count:
            logger.warning(f"Ignored {unknown_count:,} of {len(history):,} history rows: the model lacks their items.")
        file_order = self.file_order_ or (self.uses_order and "timestamp" not in history.rows)
        later = build_interaction_matrix(history, users, items, self.min_rating_, file_order)
        return append_interactions(interactions, later)


@dataclass
class FullScoringModel(RankingModel):
    """A ranking model that scores every item from a user's positive items."""

    new_item_score: ClassVar[float] = 0.0  # of an item that is not in `items_`

    def weight_history(self, positives: csr_array) -> csr_array:
        """Convert the recency ranks in `positives` to the input of `score_items`, which by default is binary."""
        return binarize(positives)

    @abstractmethod
    def score_items(self, positives: csr_array) -> np.ndarray:
        """Return scores of shape (users, `items_`) for `positives` from `weight_history`, of the same shape."""

    @override
    def top_items(self, data: Corpus, count: int, history: Corpus | None = None) -> pd.DataFrame:
        table = self._recommend(data.authors, count, history, self.items_, slice(None))
        return insert_titles(table, self.items_, self.titles_)

    @override
    def top_items_among(
        self, data: Corpus, count: int, items: pd.Series, history: Corpus | None = None
    ) -> pd.DataFrame:
        all_items = self.items_.append(items.index.difference(self.items_))
        return self._recommend(data.authors, count, history, all_items, all_items.get_indexer(items.index))

    def _recommend(
        self, users: pd.Index, count: int, history: Corpus | None, items: pd.Index, candidates: np.ndarray | slice
    ) -> pd.DataFrame:
        """Rank `items[candidates]`, where `items` starts with `items_`."""
        interactions = self.gather_interactions(users, history, items)
        positives = self.weight_history(drop_negatives(interactions)[:, : len(self.items_)])
        new_item_count = len(items) - len(self.items_)

        def score_users(block: slice) -> np.ndarray:
            scores = self.score_items(positives[block])
            if new_item_count:
                scores = np.pad(scores, ((0, 0), (0, new_item_count)), constant_values=self.new_item_score)
            return np.ascontiguousarray(scores[:, candidates])

        top_indices, top_scores = select_top_unseen(score_users, interactions[:, candidates], count)
        return build_recommendation_table(users, items[candidates], top_indices, top_scores)
