"""Describe a forecast vector by the author's nearest past texts."""

import numpy as np
import pandas as pd

from authorlab.analysis.keywords import Vocabulary, format_top_words, make_excerpt
from authorlab.core.corpus import Corpus
from authorlab.tasks.ranking import unit_rows

NEAREST_COLUMNS = ["nearest_1", "nearest_2"]
SEARCHED_TEXT_COUNT = 20  # nearest texts among which distinct excerpts are sought


def describe_forecasts(
    texts: Corpus, authors: pd.Index, means: np.ndarray, word_count: int, concentration: float = 2
) -> pd.DataFrame:
    """Find each author's texts that are nearest to their forecast, and the keywords of the nearer texts.

    Args:
        texts: The authors' encoded texts.
        authors: The author of each row of `means`.
        means: The forecasts, (authors, dimensions).
        word_count: The number of keywords, or 0 for no `words` column.
        concentration: The logarithm of the weight that a text gains by being one standard deviation nearer.

    Returns:
        One row per author, with `words`, `nearest_1` and `nearest_2`.
    """
    vocabulary = Vocabulary.fit(texts)
    author_texts = texts.written_by(authors).T.tocsr()
    word_weights = np.log1p(np.exp(vocabulary.idf))  # stays positive when the corpus has one author
    contents = texts.rows["text"].tolist()
    records = []
    for rows, mean in zip(np.split(author_texts.indices, author_texts.indptr[1:-1]), means):
        similarities = unit_rows(texts.features[rows]) @ mean
        weights = np.exp(concentration * (similarities - similarities.max()) / max(similarities.std(), 1e-6))
        nearest_rows = rows[np.argsort(-similarities, kind="stable")[:SEARCHED_TEXT_COUNT]]
        excerpts = dict.fromkeys(make_excerpt(contents[row]) for row in nearest_rows)
        words = format_top_words(vocabulary.words, weights @ vocabulary.presence[rows] * word_weights, word_count)
        records.append({"words": words} | dict.fromkeys(NEAREST_COLUMNS, "") | dict(zip(NEAREST_COLUMNS, excerpts)))
    table = pd.DataFrame(records, columns=["words", *NEAREST_COLUMNS])
    return table if word_count else table.drop(columns="words")
