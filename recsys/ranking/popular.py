"""The popularity baseline."""

from dataclasses import dataclass, field
from typing import override

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from recsys.ranking.base import FullScoringModel
from recsys.sparse import count_column_entries


@dataclass
class Popular(FullScoringModel):
    """Scores an item by its number of training users.

    Attributes:
        item_counts_: That number for each of `items_`.
    """

    item_counts_: np.ndarray = field(init=False, repr=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        _, interactions = self.store_interactions(data, context)
        self.item_counts_ = count_column_entries(interactions)

    @override
    def score_items(self, positives: csr_array) -> np.ndarray:
        return np.tile(self.item_counts_, (positives.shape[0], 1))
