"""Token sequences, for topic models."""

import logging
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, override

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from authorlab.core.corpus import Corpus
from authorlab.core.encoder import Encoder
from authorlab.encoders.languages import detect_language, get_stopwords, segment_words
from authorlab.encoders.layout import get_texts, normalize_layout
from authorlab.encoders.phrases import find_phrases, join_phrases
from authorlab.encoders.tokenizer import Tokens, tokenize
from authorlab.io.cells import as_strings
from authorlab.io.text import read_lines
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)

SMART_STOPWORDS = Path(__file__).with_name("stopwords.txt")


def tokenize_corpus(data: Corpus, layout: bool = True) -> Tokens:
    """Tokenize `data`, with or without its `layout`. The vocabulary is the full data set's, so do not learn from it."""
    data.require("text", "this encoder")
    return data.cached(("tokens", layout), lambda _: tokenize(get_texts(data.whole(), layout)))


def sort_by_frequency(words: pd.Index, counts: np.ndarray, mask: np.ndarray) -> pd.Index:
    """Return `words[mask]` by descending `counts`, then alphabetically, so that no other text affects the order."""
    table = pd.DataFrame({"count": -counts[mask], "word": words[mask]})
    return pd.Index(table.sort_values(["count", "word"])["word"].array)


def read_entries(path: Path, layout: bool = True, language: str = "en") -> list[str]:
    """Read the non-empty lines of the word list at `path`, each as its tokens joined by spaces."""
    lines = as_strings(pd.Series(read_lines(path), dtype=str))
    tokens = tokenize(lines if layout else pd.Series(normalize_layout(lines), dtype=str))
    tokens = segment_words(tokens, language)
    return [" ".join(tokens.words[tokens.ids[start:stop]]) for start, stop in pairwise(tokens.starts) if stop > start]


@dataclass
class TokenEncoder(Encoder):
    """Encodes each text as a sequence of indices into the training vocabulary.

    Attributes:
        stopwords: Whether to `keep` stopwords, `drop` them, or keep `only` them.
        stopwords_path: A stopword list; by default the SMART list for English, and otherwise that of Stopwords ISO.
        min_count: The minimum number of occurrences of a word in the training texts.
        phrases_path: A list of multi-word expressions, each of which becomes one token.
        find_phrases: Whether to also find such expressions in the training texts.
        layout: Whether to keep the typesetting.
        phrase_min_count: The minimum number of occurrences of a discovered phrase.
        phrase_min_npmi: The minimum normalised pointwise mutual information of its two parts.
        phrase_passes: The passes of phrase discovery, each of which joins pairs.
        language: The ISO 639-1 code that selects the stopwords and, for `zh`, word segmentation; or `auto`.
        max_df: The largest fraction of the training texts in which a word may occur.
        max_features: The number of most frequent words to keep after the other filters, or None for all.
        language_: The given or detected language.
        phrases_: The listed and discovered phrases.
        words_: The vocabulary, by descending frequency.
        stop_: Whether each word is a stopword.
    """

    stopwords: Literal["keep", "drop", "only"]
    stopwords_path: Path | None
    min_count: PositiveInt
    phrases_path: Path | None
    find_phrases: bool
    layout: bool
    phrase_min_count: PositiveInt = 5
    phrase_min_npmi: float = 0.5
    phrase_passes: PositiveInt = 2
    language: str = "auto"
    max_df: Annotated[float, Field(gt=0, le=1)] = 1.0
    max_features: PositiveInt | None = None
    language_: str = field(init=False)
    phrases_: list[str] = field(init=False)
    words_: pd.Index = field(init=False)
    stop_: np.ndarray = field(init=False)

    @override
    def prepare(self, data: Corpus, accelerator: str) -> Tokens:
        return tokenize_corpus(data, self.layout)

    @override
    def fit(self, prepared: Tokens, data: Corpus) -> None:
        self.language_ = detect_language(prepared) if self.language == "auto" else self.language
        if self.language == "auto" and self.language_ != "en":
            logger.info("Detected the language %s; set encoder.language to override it.", self.language_)
        prepared = segment_words(prepared, self.language_)
        phrases = read_entries(self.phrases_path, self.layout, self.language_) if self.phrases_path else []
        if self.find_phrases:
            phrases += find_phrases(prepared, self.phrase_min_count, self.phrase_min_npmi, self.phrase_passes)
        self.phrases_ = sorted({phrase for phrase in phrases if " " in phrase})
        tokens = join_phrases(prepared, self.phrases_)
        stopwords = self._read_stopwords()
        counts = np.bincount(tokens.ids, minlength=len(tokens.words))
        mask = counts >= self.min_count
        if self.stopwords == "drop":
            mask &= ~tokens.words.isin(stopwords)
        elif self.stopwords == "only":
            mask &= tokens.words.isin(stopwords)
        if self.max_df < 1:
            mask &= np.bincount(tokens.count_words().indices, minlength=len(mask)) / len(tokens) <= self.max_df
        if not mask.any():
            raise UserError(
                "no word is left in the training texts; check encoder.min_count, encoder.max_df and encoder.stopwords"
            )
        self.words_ = sort_by_frequency(tokens.words, counts, mask)[: self.max_features]
        self.stop_ = self.words_.isin(stopwords)

    @override
    def transform(self, prepared: Tokens, data: Corpus) -> Tokens:
        tokens = join_phrases(segment_words(prepared, self.language_), self.phrases_)
        return tokens.restrict_vocabulary(self.words_, self.stop_)

    def _read_stopwords(self) -> list[str]:
        if self.stopwords_path is None and self.language_ != "en":
            return get_stopwords(self.language_)
        return " ".join(read_entries(self.stopwords_path or SMART_STOPWORDS, self.layout, self.language_)).split()
