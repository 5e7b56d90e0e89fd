"""Per-word contributions to a linear model's margin between two authors."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from authorlab.core.corpus import Corpus
from authorlab.core.encoder import Encoder
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
from authorlab.encoders.ngrams import NgramEncoder
from authorlab.numerics.sparse import select_entries
from authorlab.numerics.streaming import SparseRows, iter_class_sums, map_rows

# Columns are sorted by document frequency. Beyond this many of a kind, an author's mean is stored as zero.
MAX_MEAN_COLUMN_COUNT = 5000


def encode_words(encoder: Encoder, words: pd.Index) -> Corpus:
    """Return a corpus with one encoded row per element of `words`."""
    corpus = build_corpus(pd.DataFrame({"text": words}), TableSchema(), needs=())
    corpus.rows["text"] = " " + words + " "  # for the character n-grams at the word's boundaries
    return replace(corpus, features=encoder.transform(encoder.prepare(corpus, "cpu"), corpus))


def compute_author_word_means(encoder: NgramEncoder, inputs: SparseRows, authorship: csr_array) -> csr_array:
    """Return each author's mean of `inputs` (authors × features), in the frequent word and masked columns only."""
    mask = _get_word_column_mask(encoder, MAX_MEAN_COLUMN_COUNT)
    selected = map_rows(inputs, lambda block: select_entries(block, mask[block.indices]))
    means = vstack([sums for _, sums in iter_class_sums(selected, authorship)], format="csr")
    means.data /= np.repeat(authorship.sum(axis=0).astype(np.float32), np.diff(means.indptr))
    means.sort_indices()
    return means


def compute_word_support(
    encoder: NgramEncoder,
    weights: csr_array,
    author_means: csr_array,
    inputs: csr_array,
    author_pairs: np.ndarray,
    words: list[list[str]],
) -> np.ndarray:
    """Compute a lower bound on each word's weight in the feature evidence.

    That weight is w·(x − x₀) over the word's unigram features, where x₀ is zero or lies between the means of the two
    authors. It is linear in x₀, so its minimum is at one of those three points.

    Args:
        encoder: The fitted encoder.
        weights: The model's weights, features × authors.
        author_means: The result of `compute_author_word_means`.
        inputs: The model's inputs, texts × features.
        author_pairs: Texts × 2: the index of the predicted author, and of the runner-up.
        words: The words to evaluate in each text.

    Returns:
        One value per word, in the order of the flattened `words`, in units of the model's score.
    """
    word_ids, vocabulary = pd.factorize(pd.Series([word for row in words for word in row], dtype=str))
    if not len(word_ids):
        return np.zeros(0)
    occurrences, columns = encode_words(encoder, vocabulary).features.tocsr()[word_ids].nonzero()
    is_unigram = _get_word_column_mask(encoder, inputs.shape[1])[columns]
    if encoder.masked:  # the masked unigram of an infrequent word is the wildcard, which stands for no single word
        is_frequent = vocabulary.str.lower().isin(encoder.unmasked_words_)[word_ids[occurrences]]
        is_unigram &= is_frequent | (columns < encoder.get_kind_columns()["masked"].start)
    occurrences, columns = occurrences[is_unigram], columns[is_unigram]
    if not len(columns):
        return np.zeros(len(word_ids))
    rows = np.repeat(np.arange(len(words)), [len(row) for row in words])[occurrences]
    first, second = author_pairs[rows].T
    weight_differences = weights[columns, first] - weights[columns, second]
    values = inputs[rows, columns]
    contributions = [
        np.bincount(occurrences, weight_differences * (values - baseline), len(word_ids))
        for baseline in (0, author_means[first, columns], author_means[second, columns])
    ]
    return np.min(contributions, axis=0)


def _get_word_column_mask(encoder: NgramEncoder, max_column_count: int) -> np.ndarray:
    """Return a mask of the first `max_column_count` word n-grams and masked n-grams."""
    mask = np.zeros(len(encoder.idf_), bool)
    for kind, columns in encoder.get_kind_columns().items():
        if kind in ("words", "masked"):
            mask[columns][:max_column_count] = True
    return mask
