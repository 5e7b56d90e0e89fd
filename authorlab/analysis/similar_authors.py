"""Find each author's nearest neighbours."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from authorlab.analysis.keywords import Vocabulary
from authorlab.core.capabilities import AuthorTrajectories, AuthorVectors
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.preprocessing.periods import format_periods, parse_period_bound
from authorlab.numerics.rows import iter_row_blocks
from authorlab.numerics.topk import select_top_k, select_top_words
from authorlab.tasks.ranking import unit_rows
from authorlab.utils.errors import UserError


def find_similar_authors(
    pipeline: Pipeline, neighbor_count: int, period: object, period_unit: str, texts: Corpus | None, word_count: int
) -> pd.DataFrame:
    """Build the table of `export similar`, by the cosine of the author vectors after centring.

    Args:
        pipeline: A fitted model with author vectors.
        neighbor_count: The number of neighbours per author.
        period: A period such as `2024-Q1`, to compare its active authors as they were then, or None for the latest.
        period_unit: `year`, `quarter` or `month`.
        texts: The training texts, for the column `shared_words`.
        word_count: The number of shared words.
    """
    if period is None:
        period_number = None
        authors, vectors = pipeline.authors, pipeline.call(AuthorVectors.author_vectors)
    else:
        period_number = _parse_period(period, period_unit)
        authors, vectors = _get_period_vectors(pipeline, period_number, period_unit)
    vectors = unit_rows(vectors - vectors.mean(axis=0))
    neighbor_count = min(neighbor_count, len(authors) - 1)
    neighbors = np.empty((len(authors), neighbor_count), int)
    similarities = np.empty((len(authors), neighbor_count))
    for rows in iter_row_blocks(len(authors), len(authors)):
        cosines = vectors[rows] @ vectors.T
        np.fill_diagonal(cosines[:, rows], -np.inf)
        neighbors[rows] = select_top_k(cosines, neighbor_count)
        similarities[rows] = np.take_along_axis(cosines, neighbors[rows], axis=1)
    author_indices, ranks = np.indices(neighbors.shape).reshape(2, -1)
    table = pd.DataFrame(
        {
            "author": authors[author_indices],
            "rank": ranks + 1,
            "other": authors[neighbors.ravel()],
            "similarity": similarities.ravel(),
        }
    )
    if texts and "text" in texts.rows:
        vocabulary = Vocabulary.fit(texts)
        profiles = build_word_profiles(texts, vocabulary, authors, period_number)
        overlap = profiles[author_indices].minimum(profiles[neighbors.ravel()])
        shared_words = select_top_words(vocabulary.words[overlap.indices], overlap.data, overlap.indptr, word_count)
        table["shared_words"] = list(map(", ".join, shared_words))
    return table


def build_word_profiles(
    texts: Corpus, vocabulary: Vocabulary, authors: pd.Index, period: int | None = None, decay: float = 0.7
) -> csr_array:
    """Compute IDF times the exponentially decayed fraction of each author's texts that contain each word.

    Args:
        texts: The corpus.
        vocabulary: Its vocabulary.
        authors: The rows of the result.
        period: The last period that counts. By default it is each author's last.
        decay: The factor on a text's weight per period of age.

    Returns:
        A sparse matrix, (authors, words).
    """
    weights = texts.written_by(authors).T.tocsr().astype(float)
    if "period" in texts.rows:
        periods = texts.rows["period"].to_numpy()[weights.indices]
        if period is None:
            ages = pd.Series(periods).groupby(weights.tocoo().row).transform("max").to_numpy() - periods
        else:
            ages = period - periods
        weights.data = np.where(ages < 0, 0, decay ** abs(ages))
    fractions = diags_array(1 / weights.sum(axis=1).clip(1e-30)) @ weights @ vocabulary.presence
    return csr_array(fractions @ diags_array(vocabulary.idf))


def _parse_period(period: object, period_unit: str) -> int:
    example = {"year": "2024", "quarter": "2024-Q1", "month": "2024-03"}[period_unit]
    message = f"period={period} is not one period: the model's periods are {period_unit}s, such as {example}"
    try:
        first, last = (parse_period_bound(period, period_unit, "period", side) for side in ("start", "end"))
    except UserError:
        raise UserError(message) from None
    if first != last:
        raise UserError(message)
    return first


def _get_period_vectors(pipeline: Pipeline, period: int, period_unit: str) -> tuple[pd.Index, np.ndarray]:
    """Return the authors who are active in `period`, and their means in it."""
    if not pipeline.provides(AuthorTrajectories):
        raise UserError(f"period is not supported by model={pipeline.name}, which has no trajectories")
    trajectories = pipeline.call(AuthorTrajectories.trajectories)
    mask = trajectories.period == period
    if not mask.any():
        numbers = np.array([period, trajectories.period.min(), trajectories.period.max()])
        name, first, last = format_periods(numbers, period_unit)
        raise UserError(f"no author wrote in period={name}; the model's periods run from {first} to {last}")
    return trajectories.authors[trajectories.author[mask]], trajectories.mean[mask]
