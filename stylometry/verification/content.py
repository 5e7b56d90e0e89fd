"""Separate a text into its content-masked token sequence and its topic vector."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.encoders.tokenizer import Tokens
from authorlab.encoders.tokens import sort_by_frequency
from authorlab.serialization.records import storable
from stylometry.chunks import build_pooling
from stylometry.verification.grammar import GrammarConfig

TOPIC_DIMENSION = 1 << 18  # content words are hashed, so that words outside the reference count too


@storable("stylometry.ContentMask")
@dataclass(frozen=True)
class ContentMask:
    """Keeps function words and punctuation, and replaces each content word by its suffix. It needs no word list.

    Attributes:
        words: The tokens that are kept.
        suffixes: The suffixes that have a symbol. All others share one.
        suffix_length: The length of a suffix.
        idf: The inverse document frequency of each hashed content word.
    """

    words: pd.Index
    suffixes: pd.Index
    suffix_length: int
    idf: np.ndarray

    @classmethod
    def fit(cls, tokens: Tokens, authors: np.ndarray, config: GrammarConfig) -> ContentMask:
        """Fit to the reference chunks `tokens`, whose author indices are `authors`."""
        counts = tokens.count_words()
        frequencies = counts.sum(axis=0)
        dispersions = (build_pooling(authors) @ counts).log1p().sum(axis=0)  # one author's subject ranks low
        words = sort_by_frequency(tokens.words, dispersions, frequencies > 0)[: config.word_count]
        is_content = (frequencies > 0) & ~tokens.words.isin(words)
        suffix_ids, suffixes = pd.factorize(tokens.words[is_content].str[-config.suffix_length :])
        type_counts = np.bincount(suffix_ids, minlength=len(suffixes))
        suffixes = sort_by_frequency(suffixes, type_counts, type_counts > 1)[: config.word_count // 4]
        columns = _hash_words(tokens.words)[counts.indices]
        idf = np.log((1 + len(tokens)) / (1 + np.bincount(columns, minlength=TOPIC_DIMENSION))).clip(0)
        return cls(words, suffixes, config.suffix_length, idf.astype(np.float32))

    @property
    def symbol_count(self) -> int:
        """The size of the masked alphabet."""
        return len(self.words) + len(self.suffixes) + 1

    def mask_tokens(self, tokens: Tokens) -> np.ndarray:
        """Return the symbol of each of `tokens.ids`."""
        word_symbols = self.words.get_indexer(tokens.words)
        suffix_symbols = len(self.words) + 1 + self.suffixes.get_indexer(tokens.words.str[-self.suffix_length :])
        return np.where(word_symbols >= 0, word_symbols, suffix_symbols).astype(np.int32)[tokens.ids]

    def compute_topics(self, tokens: Tokens) -> csr_array:
        """Return the unit TF-IDF vectors of the content words, (texts, `TOPIC_DIMENSION`)."""
        counts = tokens.count_words().tocoo()
        is_content = ~tokens.words.isin(self.words)[counts.col]
        rows, columns = counts.row[is_content], _hash_words(tokens.words)[counts.col[is_content]]
        weights = (1 + np.log(counts.data[is_content])) * self.idf[columns]
        weights /= np.sqrt(np.bincount(rows, weights**2)).clip(1e-9)[rows]
        return csr_array((weights, (rows.astype(np.int32), columns)), shape=(len(tokens), TOPIC_DIMENSION))


def _hash_words(words: pd.Index) -> np.ndarray:
    return (pd.util.hash_array(words.to_numpy(object), categorize=False) % TOPIC_DIMENSION).astype(np.int32)
