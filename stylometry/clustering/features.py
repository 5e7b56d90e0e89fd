"""The features of one clustering problem, all relative to its own texts."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt
from scipy.spatial.distance import squareform

from authorlab.core.corpus import Corpus
from authorlab.encoders.tokens import tokenize_corpus
from authorlab.numerics.sparse import compute_gram_matrix
from stylometry.unsupervised_features import build_ngram_encoder, select_common_columns

VIEWS = ("characters", "shapes", "words", "delta")
PAIR_FEATURES = (
    *(f"{view}_{form}" for view in VIEWS for form in ("raw", "centred", "shared")),
    "log_length",
    "similarity_by_length",
    "log_count",
    "intercept",
    "skewness",
    "log_dispersion",
    "similarity_by_dispersion",
)
PROBLEM_FEATURES = ("log_dispersion", "log_length", "log_count", "intercept")
LENGTH_UNIT = 1000  # tokens
EPSILON = 1e-9


@dataclass(frozen=True)
class FeatureConfig:
    """The sizes of the views of a text.

    Attributes:
        characters: The maximum order of character n-grams.
        shapes: The maximum order of word-shape n-grams.
        words: The maximum order of word n-grams.
        delta_word_count: The number of common tokens of Cosine Delta.
        dispersion_word_count: The number of common tokens whose dispersion tests for a single author.
        max_dispersion_length: The mean text length in tokens to which longer texts are thinned for that test.
    """

    characters: PositiveInt = 5
    shapes: PositiveInt = 5
    words: PositiveInt = 1
    delta_word_count: PositiveInt = 500
    dispersion_word_count: PositiveInt = 150
    max_dispersion_length: PositiveInt = 12_000


def compute_features(data: Corpus, config: FeatureConfig, layout: bool) -> tuple[np.ndarray, np.ndarray]:
    """Describe the two or more texts of `data`, each of which has a token.

    Each view gives three similarities, standardised over the pairs: `raw`, the cosine; `centred`, the cosine after
    subtracting the mean text; and `shared`, the agreement of two texts' centred similarities to all the others.
    `log_dispersion` is the mean log χ² per degree of freedom of the common tokens' counts across the texts. It and
    the `skewness` of the similarities indicate how rare same-author pairs are.

    Returns:
        `PAIR_FEATURES` for each pair in the order of `scipy.spatial.distance.pdist`, and `PROBLEM_FEATURES`.
    """
    tokens = tokenize_corpus(data, layout)
    counts = tokens.count_words()
    lengths = counts.sum(axis=1).astype(float)
    word_count = max(config.delta_word_count, config.dispersion_word_count)
    common_counts = counts[:, select_common_columns(counts, word_count, tokens.words)].toarray()

    gram_matrices = []
    for kind, order in {"characters": config.characters, "shapes": config.shapes, "words": config.words}.items():
        encoder = build_ngram_encoder(kind, order, 1, "tfidf", layout)
        prepared = encoder.prepare(data, "cpu")
        encoder.fit(prepared, data)
        gram_matrices.append(compute_gram_matrix(encoder.transform(prepared, data)))
    z_scores = _standardize(np.sqrt(common_counts[:, : config.delta_word_count] / lengths[:, None]))
    gram_matrices.append(z_scores @ z_scores.T)

    first, second = np.triu_indices(len(data), 1)
    features = np.empty((len(first), len(PAIR_FEATURES)), np.float32)
    for view, gram in enumerate(gram_matrices):
        centred = _standardize(_compute_cosines(_centre_gram_matrix(gram.astype(float)))[first, second])
        neighbours = squareform(centred)
        features[:, 3 * view] = _standardize(gram[first, second].astype(float))
        features[:, 3 * view + 1] = centred
        features[:, 3 * view + 2] = _standardize((neighbours @ neighbours.T)[first, second])
    log_lengths = np.log(2 / (1 / lengths[first] + 1 / lengths[second]) / LENGTH_UNIT)
    similarities = features[:, 1 : 3 * len(VIEWS) : 3].mean(axis=1, dtype=float)
    dispersion_counts = common_counts[:, : config.dispersion_word_count]
    log_dispersion = _compute_log_dispersion(dispersion_counts, lengths)
    context = {
        "log_length": log_lengths,
        "similarity_by_length": similarities * log_lengths,
        "log_count": np.log(len(data)),
        "intercept": 1,
        "skewness": np.mean(_standardize(similarities) ** 3),
        "log_dispersion": log_dispersion,
        "similarity_by_dispersion": similarities * log_dispersion,
    }
    for name, values in context.items():
        features[:, PAIR_FEATURES.index(name)] = values
    # Between two books by one author, χ² grows linearly with their length, which a model that is linear in the log
    # length cannot follow beyond the lengths that it was fitted on.
    test_length = min(lengths.mean(), config.max_dispersion_length)
    test_dispersion = _compute_log_dispersion(dispersion_counts, lengths, test_length / lengths.mean())
    return features, np.array([test_dispersion, np.log(test_length / LENGTH_UNIT), np.log(len(data)), 1])


def _compute_log_dispersion(counts: np.ndarray, lengths: np.ndarray, token_fraction: float = 1) -> float:
    """Return the mean over words of log(χ² per degree of freedom), smoothed so that equal rates stay finite.

    The χ² is that which is expected of a random `token_fraction` of the tokens.
    """
    expected = np.outer(lengths, counts.sum(axis=0) / lengths.sum())
    dispersions = ((counts - expected) ** 2 / expected).sum(axis=0) / (len(lengths) - 1)
    return float(np.log(token_fraction * dispersions + (1 - token_fraction) + 1 / len(lengths) ** 2).mean())


def _centre_gram_matrix(gram: np.ndarray) -> np.ndarray:
    return gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()


def _compute_cosines(gram: np.ndarray) -> np.ndarray:
    norms = np.sqrt(gram.diagonal().clip(EPSILON))
    return gram / norms / norms[:, None]


def _standardize(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + EPSILON)
