"""Features that are estimated from the compared texts themselves, and so need no labels."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
from authorlab.encoders.ngram_kinds import NGRAM_KINDS
from authorlab.encoders.ngrams import NgramEncoder


def build_text_corpus(texts: list[str]) -> Corpus:
    """Return a corpus without authors that has a row per element of `texts`."""
    return build_corpus(pd.DataFrame({"text": pd.Series(texts, dtype=object)}), TableSchema(), needs=(), known=())


def build_ngram_encoder(
    kind: str, order: int, min_documents: int, weighting: Literal["tfidf", "root"], layout: bool
) -> NgramEncoder:
    """Return an unfitted encoder of one `kind` of n-gram, up to `order`. Its rows have unit length."""
    orders = dict.fromkeys(NGRAM_KINDS, 0) | {kind: order}
    return NgramEncoder(
        words=orders["words"],
        characters=orders["characters"],
        shapes=orders["shapes"],
        masked=orders["masked"],
        min_documents=min_documents,
        weighting=weighting,
        names=True,
        layout=layout,
    )


def select_common_columns(counts: csr_array, column_count: int, words: pd.Index) -> np.ndarray:
    """Return the indices of the `column_count` columns of `counts` that the texts use most, and most evenly.

    Columns are ranked by the sum of the square roots of their counts, and then by their entry in `words`.
    """
    totals = counts.sqrt().sum(axis=0)
    min_total = np.sort(totals[totals > 0])[-column_count:].min(initial=np.inf)
    candidates = np.flatnonzero(totals >= min_total)
    return candidates[np.lexsort((words[candidates].to_numpy(), -totals[candidates]))[:column_count]]
