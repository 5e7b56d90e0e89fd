"""Items and users as sparse TF-IDF vectors over one vocabulary."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pydantic import PositiveInt
from scipy.sparse import csr_array, vstack

from authorlab.core.corpus import Corpus, build_authorship_matrix
from authorlab.numerics.tfidf import compute_idf, compute_tfidf, count_document_frequencies
from authorlab.serialization.records import storable
from recsys.interactions import lookup_row_items, lookup_row_users
from recsys.sparse import keep_largest_per_row, normalize_rows
lazy from authorlab.encoders.tokenizer import Tokens, tokenize


@dataclass(frozen=True)
class TfidfConfig:
    """The size limits of TF-IDF vectors.

    Attributes:
        max_words: The size of the vocabulary, which keeps the words with the highest document frequency.
        max_words_per_text: The number of largest weights that a description or a set of reviews keeps.
    """

    max_words: PositiveInt = 100_000
    max_words_per_text: PositiveInt = 128


@dataclass(frozen=True)
class WordCounts:
    """A documents × `words` matrix of counts."""

    words: pd.Index
    matrix: csr_array

    @classmethod
    def from_tokens(cls, tokens: Tokens) -> Self:
        """Count all tokens but punctuation. A year also counts as its decade and half-decade, so near years overlap."""
        words = tokens.words.astype(str)
        year_indices = np.flatnonzero(words.str.fullmatch(r"(1[5-9]|20)[0-9][0-9]"))
        spans = [f"{year // length * length}+{length}" for length in (5, 10) for year in map(int, words[year_indices])]
        word_indices = np.flatnonzero(words.str.contains(r"[\pL\pN]"))
        columns, terms = pd.factorize(words[word_indices].append(pd.Index(spans, dtype=str)))
        rows = np.concatenate([word_indices, year_indices, year_indices])
        return cls(terms, tokens.count_words() @ build_authorship_matrix(rows, columns, (len(words), len(terms))))

    @classmethod
    def from_texts(cls, texts: pd.Series) -> Self:
        """Count the words of each of `texts`."""
        return cls.from_tokens(tokenize(texts))

    @classmethod
    def from_corpus(cls, data: Corpus) -> Self:
        """Count the words of each row of `data`. Without a text column the result has no rows."""
        if "text" not in data.rows:
            return cls.from_texts(pd.Series([], dtype=str))
        return cls.from_tokens(data.cached("plain tokens", lambda rows: tokenize(rows["text"])))

    def sum_by_user(self, data: Corpus, users: pd.Index) -> WordCounts:
        """Sum counts that came from `from_corpus(data)` into one row for each of `users`."""
        user_indices = lookup_row_users(data, users) if self.matrix.shape[0] else np.zeros(0, int)
        return self._sum_by_group(user_indices, len(users))

    def sum_by_item(self, data: Corpus, items: pd.Index) -> WordCounts:
        """Sum counts that came from `from_corpus(data)` into one row for each of `items`."""
        item_indices = lookup_row_items(data, items) if self.matrix.shape[0] else np.zeros(0, int)
        return self._sum_by_group(item_indices, len(items))

    def _sum_by_group(self, groups: np.ndarray, group_count: int) -> WordCounts:
        """Sum the rows by their index in `groups`, skipping the index -1."""
        rows = np.flatnonzero(groups >= 0)
        membership = build_authorship_matrix(groups[rows], rows, (group_count, len(groups)))
        return WordCounts(self.words, membership @ self.matrix)

    def reindex(self, words: pd.Index) -> csr_array:
        """Return the counts with `words` as the columns."""
        columns = words.get_indexer(self.words)
        known = np.flatnonzero(columns >= 0)
        return csr_array(self.matrix @ build_authorship_matrix(known, columns[known], (len(self.words), len(words))))


def get_descriptions(items: pd.Index, data: Corpus) -> pd.Series:
    """Return the description of each of `items` in the item table of `data`, or an empty string."""
    if data.source.items is None:
        return pd.Series("", items)
    return data.source.items.reindex(items, fill_value="")


@storable("recsys.TextVectorizer")
@dataclass(frozen=True)
class TextVectorizer:
    """Converts word counts to pruned, L2-normalised TF-IDF vectors.

    Attributes:
        words: The vocabulary.
        idf: The inverse document frequency of each word.
        max_words_per_text: The number of largest weights that each part of a vector keeps.
    """

    words: pd.Index
    idf: np.ndarray
    max_words_per_text: int

    @classmethod
    def fit(cls, config: TfidfConfig, descriptions: WordCounts, *reviews: WordCounts) -> Self:
        """Select the words of any row of `descriptions`, and those in at least two rows of one of `reviews`."""
        words = pd.Index([], dtype=str).union(descriptions.words[count_document_frequencies(descriptions.matrix) > 0])
        for counts in reviews:
            words = words.union(counts.words[count_document_frequencies(counts.matrix) > 1])
        documents = vstack([counts.reindex(words) for counts in (descriptions, *reviews)], "csr")
        frequencies = count_document_frequencies(documents).astype(np.float32)
        selected = np.sort(np.argsort(-frequencies, kind="stable")[: config.max_words])
        document_count = np.count_nonzero(np.diff(documents.indptr))
        idf = compute_idf(frequencies[selected], document_count, smooth=False)
        return cls(words[selected], idf.astype(np.float32), config.max_words_per_text)

    def transform(self, *parts: WordCounts) -> csr_array:
        """Return a unit or empty vector per row, in which each of the row-aligned `parts` has equal weight."""
        total = None
        for counts in parts:
            weights = compute_tfidf(counts.reindex(self.words), self.idf)
            vectors = normalize_rows(keep_largest_per_row(weights, self.max_words_per_text))
            total = vectors if total is None else total + vectors
        return normalize_rows(csr_array(total))
