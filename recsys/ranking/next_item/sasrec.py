"""SASRec (Kang and McAuley 2018) as a ranking model."""

from dataclasses import dataclass, field
from typing import ClassVar, override

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.core.capabilities import AuthorVectors, ItemVectors
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.splits.holdout import has_times
from authorlab.utils.errors import UserError
from recsys.ranking.base import FullScoringModel
from recsys.recommendations import build_item_table, map_user_blocks
from recsys.sequential.config import NetworkConfig, OptimizationConfig
from recsys.sequential.embedder import SequenceEmbedder
from recsys.sequential.item_texts import embed_item_texts
from recsys.sparse import count_column_entries


@dataclass
class SASRecModel(FullScoringModel, AuthorVectors, ItemVectors):
    """Scores item i by h·e_i + b_i, where h is a causal transformer's state after the user's latest item.

    The architecture follows Kang and McAuley (2018), and the softmax loss Klenitskiy and Vasilev (2023). An encoder
    other than `none` initialises each embedding e_i from the item's text.

    Attributes:
        network: The parameters of the transformer.
        optimization: The parameters of training.
        embedder_: The trained transformer.
    """

    fits_encoder: ClassVar[bool] = True
    new_item_score: ClassVar[float] = -1e4  # below any logit

    network: NetworkConfig
    optimization: OptimizationConfig

    embedder_: SequenceEmbedder = field(init=False, repr=False)

    @property
    @override
    def uses_order(self) -> bool:
        return True

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        require_order(data, context)
        data, interactions = self.store_interactions(data, context)
        embeddings = embed_item_texts(self.encoder, self.items_, data, self.network.dimensions, context)
        self.embedder_ = SequenceEmbedder.fit(interactions, self.network, self.optimization, context, embeddings)

    @override
    def weight_history(self, positives: csr_array) -> csr_array:
        return positives

    @override
    def score_items(self, positives: csr_array) -> np.ndarray:
        return self.embedder_.compute_logits(positives)

    @override
    def author_vectors(self) -> np.ndarray:
        embed = self.embedder_.embed_histories
        return np.concatenate(map_user_blocks(len(self.authors_), 1, lambda block: embed(self.interactions_[block])))

    @override
    def item_vectors(self) -> pd.DataFrame:
        counts = count_column_entries(csr_array(self.interactions_ > 0))
        return build_item_table(self.items_, self.titles_, counts, self.embedder_.item_embeddings)


def require_order(data: Corpus, context: Context) -> None:
    """Raise `UserError` unless timestamps or `task.tie_order=file` order the rows of `data`."""
    if not has_times(data) and not context.splitter.breaks_ties_by_file:
        raise UserError(
            "SASRec needs the order of each user's rows; name the times with dataset.columns.time=, "
            "or add task.tie_order=file if the rows are already in order"
        )
