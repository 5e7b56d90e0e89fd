"""Item descriptions as features of a rating model, and as the source of a new item's parameters."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from authorlab.serialization.records import storable
from recsys.linalg import compute_truncated_svd, multiply_sparse_dense
from recsys.low_rank import LowRankConfig
from recsys.ratings.listing import ItemBatch
from recsys.ridge import Ridge
from recsys.sparse import count_row_entries, select_rows
from recsys.tfidf import TextVectorizer, WordCounts


@dataclass(frozen=True)
class ItemTextConfig:
    """How item descriptions are used.

    Attributes:
        components: The number of LSA components in an item's prior.
        items_per_component: The least number of items per component, which limits `components` on small data.
        penalty: The penalty of the ridge regression from a description to an item's parameters.
        half_weight_ratings: The number of ratings at which an item has half of the full weight in that regression.
    """

    components: NonNegativeInt = 32
    items_per_component: PositiveInt = 20
    penalty: PositiveFloat = 5.0
    half_weight_ratings: PositiveFloat = 10.0


def compute_lsa_features(
    tfidf: csr_array, config: ItemTextConfig, svd_config: LowRankConfig, rng: np.random.Generator
) -> np.ndarray:
    """Return the centred projections of `tfidf` on its leading singular vectors, of shape (items, components)."""
    rank = min(config.components, tfidf.shape[0] // config.items_per_component)
    svd = compute_truncated_svd(tfidf, rank, svd_config.svd_passes, svd_config.svd_sample_size, rng)
    projections = multiply_sparse_dense(tfidf, svd.vectors)
    return projections - projections.mean(axis=0)


@storable("recsys.ItemTextRegression")
@dataclass(frozen=True)
class ItemTextRegression:
    """Predicts a new item's bias, factors, implicit factors and popularity from its description.

    Attributes:
        vectorizer: Converts descriptions to TF-IDF vectors.
        ridge: The regression.
        unrated_items: The items of the training item table that have no rating.
        unrated_tfidf: Their vectors.
    """

    vectorizer: TextVectorizer
    ridge: Ridge
    unrated_items: pd.Index
    unrated_tfidf: csr_array

    @classmethod
    def fit(
        cls,
        vectorizer: TextVectorizer,
        tfidf: csr_array,
        items: ItemBatch,
        rating_counts: np.ndarray,
        unrated_descriptions: pd.Series,
        config: ItemTextConfig,
    ) -> Self:
        """Fit the regression to the rated items, with which `tfidf`, `items` and `rating_counts` are aligned."""
        weights = rating_counts / (rating_counts + config.half_weight_ratings)
        targets = np.column_stack([items.vectors, items.implicit_factors, items.popularity])
        ridge = Ridge.fit(tfidf, targets, config.penalty, weights / weights.mean())
        unrated_tfidf = vectorizer.transform(WordCounts.from_texts(unrated_descriptions))
        return cls(vectorizer, ridge, unrated_descriptions.index, unrated_tfidf)

    def impute(self, items: ItemBatch, names: pd.Index, descriptions: pd.Series | None) -> ItemBatch:
        """Return `items` with predictions for the new items that have text. `descriptions` override the stored ones."""
        new_rows = np.flatnonzero(items.indices < 0)
        tfidf = select_rows(self.unrated_tfidf, self.unrated_items.get_indexer(names[new_rows]))
        if descriptions is not None:
            counts = WordCounts.from_texts(descriptions.reindex(names[new_rows], fill_value=""))
            given = self.vectorizer.transform(counts)
            tfidf = csr_array(given + tfidf * (count_row_entries(given) == 0)[:, None])
        has_words = count_row_entries(tfidf) > 0
        rows = new_rows[has_words]
        predicted = self.ridge.predict(tfidf)[has_words]
        size = items.vectors.shape[1]
        imputed = deepcopy(items)
        imputed.vectors[rows] = predicted[:, :size]
        imputed.implicit_factors[rows] = predicted[:, size:-1]
        imputed.popularity[rows] = predicted[:, -1].clip(0)
        imputed.shrinkage[rows] = 1
        imputed.is_from_text[rows] = True
        return imputed
