"""The user similarities of section 6.4 of the thesis.

Each function returns values in [0, 1] of shape (users, `pool`), where `pool` indexes the candidate neighbours.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from scipy.sparse import csr_array, diags_array

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.encoders.tokens import tokenize_corpus
from authorlab.splits.given import get_user_indices, is_rated
from authorlab.tasks.ranking import unit_rows
from recsys.polarity.inferrers import discretize_ratings
from recsys.profiles import fit_author_profiles, is_row_stochastic

Measure = Literal["eqw", "ipv", "prd", "pspd", "rvp", "rvf"]
RATING_MEASURES = ("ipv", "prd")
SENTENCE_ENDS = [".", "!", "?", "。", "！", "？", "।", "؟"]


@dataclass(frozen=True)
class PSPDConfig:
    """The parameters of the positive-sentence-percentage distribution.

    Attributes:
        bins: The number of histogram bins of a text's fraction of positive sentences.
        extreme_fraction: The fraction of rated texts at each end of the scale that train the sentence classifier.
    """

    bins: PositiveInt = 100
    extreme_fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.25


def compute_similarities(
    measure: Measure | Pipeline, data: Corpus, pool: np.ndarray, pspd: PSPDConfig, context: Context
) -> np.ndarray:
    """Compute one of the thesis's measures, or the similarity of a nested model's author vectors."""
    if isinstance(measure, Pipeline):
        return _compute_profile_similarity(measure, data, pool, context.child("similarity"))
    if measure == "pspd":
        return compute_pspd(data, pool, pspd)
    return {"ipv": compute_ipv, "prd": compute_prd, "rvp": compute_rvp, "rvf": compute_rvf}[measure](data, pool)


def _compute_profile_similarity(template: Pipeline, data: Corpus, pool: np.ndarray, context: Context) -> np.ndarray:
    """Compare distributions by Hellinger similarity (6.14), and other vectors by (1 + cosine) / 2 after centring."""
    text_users, vectors = fit_author_profiles(template, data, context)
    rows = text_users.get_indexer(data.authors)
    has_profile = rows >= 0
    if is_row_stochastic(vectors):
        return compute_hellinger_similarity(vectors[rows] * has_profile[:, None], pool)
    directions = unit_rows(vectors - vectors.mean(axis=0))[rows]
    return (1 + directions @ directions[pool].T).clip(0, 2) / 2 * np.outer(has_profile, has_profile[pool])


def compute_ipv(data: Corpus, pool: np.ndarray) -> np.ndarray:
    """Compute the cosine of two users' ratings of the items that both rated (equation 6.9)."""
    items = data.require("item", "model.similarity=ipv")
    pairs = pd.DataFrame({"user": get_user_indices(data), "item": items.cat.codes, "rating": data.rows["rating"]})
    means = pairs[is_rated(data) & (items != "")].groupby(["user", "item"], as_index=False).mean()
    shape = (len(data.authors), len(items.cat.categories))
    coordinates = (means["user"], means["item"])
    ones, ratings, squares = (csr_array((means["rating"] ** power, coordinates), shape, float) for power in range(3))
    norms = np.sqrt(_multiply_by_pool(squares, ones, pool) * _multiply_by_pool(ones, squares, pool))
    return _divide_clipped(_multiply_by_pool(ratings, ratings, pool), norms)


def compute_prd(data: Corpus, pool: np.ndarray) -> np.ndarray:
    """Compute the Hellinger similarity of the users' rating distributions (equation 6.10)."""
    mask = is_rated(data)
    _, levels = np.unique(discretize_ratings(data.rows["rating"].to_numpy()[mask]), return_inverse=True)
    return compute_hellinger_similarity(_build_histograms(data, mask, levels), pool)


def compute_pspd(data: Corpus, pool: np.ndarray, config: PSPDConfig) -> np.ndarray:
    """Compute the Hellinger similarity of the distributions of a text's fraction of positive sentences (6.11)."""
    positive_counts, sentence_counts = count_positive_sentences(data, config.extreme_fraction)
    mask = sentence_counts > 0
    bins = np.minimum(config.bins * positive_counts[mask] // sentence_counts[mask], config.bins - 1)
    return compute_hellinger_similarity(_build_histograms(data, mask, bins), pool)


def count_positive_sentences(data: Corpus, extreme_fraction: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's number of positive sentences and of all sentences.

    Sentences are classified by naive Bayes, trained on the highest and lowest `extreme_fraction` of the rated texts.
    """
    tokens = tokenize_corpus(data)
    ratings = data.rows["rating"].to_numpy()
    low, high = np.nanquantile(ratings, [extreme_fraction, 1 - extreme_fraction])
    class_masks = ((ratings < high) & (ratings <= low), ratings >= high)
    negative, positive = (
        np.bincount(tokens[np.flatnonzero(mask)].ids, minlength=len(tokens.words)) for mask in class_masks
    )
    is_seen = negative + positive > 0
    negative_total = negative.sum() + is_seen.sum() + 1
    positive_total = positive.sum() + is_seen.sum() + 1
    log_odds = is_seen * np.log((positive + 1) / (negative + 1) * negative_total / positive_total)
    is_end = tokens.words.isin(SENTENCE_ENDS)[tokens.ids]
    sentence_starts = np.union1d(np.flatnonzero(is_end[:-1] & ~is_end[1:]) + 1, tokens.starts)[:-1]
    text_indices = np.searchsorted(tokens.starts, sentence_starts, side="right") - 1
    is_positive = np.add.reduceat(log_odds.astype(np.float32)[tokens.ids], sentence_starts) > 0
    return np.bincount(text_indices[is_positive], minlength=len(data)), np.bincount(text_indices, minlength=len(data))


def compute_rvp(data: Corpus, pool: np.ndarray) -> np.ndarray:
    """Compute the Jaccard coefficient of the users' vocabularies (equation 6.12)."""
    presence = _count_user_words(data).sign()
    intersections = _multiply_by_pool(presence, presence, pool)
    sizes = presence.sum(axis=1)
    return _divide_clipped(intersections, sizes[:, None] + sizes[pool] - intersections)


def compute_rvf(data: Corpus, pool: np.ndarray) -> np.ndarray:
    """Compute the cosine of the users' word counts (equation 6.13)."""
    counts = _count_user_words(data)
    directions = diags_array(1 / np.sqrt(counts.power(2).sum(axis=1)).clip(1)) @ counts
    return _multiply_by_pool(directions, directions, pool).clip(0, 1)


def compute_hellinger_similarity(counts: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Compute one minus the Hellinger distance between the normalised rows of `counts`. An empty row scores 0."""
    roots = np.sqrt(_divide_clipped(counts, counts.sum(axis=1, keepdims=True, dtype=float)))
    return 1 - np.sqrt((1 - roots @ roots[pool].T).clip(0))


def _count_user_words(data: Corpus) -> csr_array:
    tokens = tokenize_corpus(data)
    texts = csr_array((np.ones(len(tokens.ids)), tokens.ids, tokens.starts), (len(data), len(tokens.words)))
    return data.authorship.T.tocsr().astype(float) @ texts


def _build_histograms(data: Corpus, mask: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Count the `bins` of the rows in `mask` by user."""
    shape = (len(data.authors), bins.max(initial=0) + 1)
    return csr_array((np.ones(len(bins)), (get_user_indices(data)[mask], bins)), shape).toarray()


def _multiply_by_pool(left: csr_array, right: csr_array, pool: np.ndarray) -> np.ndarray:
    return (left @ right[pool].T).toarray()


def _divide_clipped(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Divide and clip to [0, 1], with 0 where the denominator is not positive."""
    return (numerators / np.where(denominators > 0, denominators, np.inf)).clip(0, 1)
