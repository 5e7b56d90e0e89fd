"""Language-specific tokenization: language detection, stopword lists and Chinese word segmentation."""

import re
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
lazy import rjieba
lazy import stopwordsiso

from authorlab.encoders.tokenizer import Tokens
from authorlab.utils.errors import UserError

HAN_CHARACTER = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")


def get_stopwords(language: str) -> list[str]:
    """Return the Stopwords ISO list of the ISO 639-1 code `language`."""
    if not stopwordsiso.has_lang(language):
        codes = ", ".join(sorted(stopwordsiso.langs()))
        raise UserError(f"encoder.language={language} is not supported: it should be auto, or one of {codes}")
    return sorted(stopwordsiso.stopwords(language))


def detect_language(tokens: Tokens, min_coverage: float = 0.15, min_stopword_count: int = 10) -> str:
    """Return the language whose stopwords cover most of the alphabetic `tokens`, or `en` without enough evidence.

    Args:
        tokens: The texts.
        min_coverage: The fraction of those tokens that the stopwords must cover.
        min_stopword_count: The number of distinct stopwords that must occur. Single ASCII letters do not count.
    """
    counts = np.bincount(tokens.ids, minlength=len(tokens.words))
    is_used = counts > 0
    count_by_word = {
        word: count
        for word, count in zip(tokens.words[is_used].tolist(), counts[is_used].tolist())
        if word[0].isalpha() and (len(word) > 1 or not word.isascii())
    }
    best_language = "en"
    best_count = min_coverage * sum(count_by_word.values())
    for language in ["en", *sorted(stopwordsiso.langs())]:  # English wins ties
        matched = [count_by_word[word] for word in stopwordsiso.stopwords(language) if word in count_by_word]
        if len(matched) >= min_stopword_count and sum(matched) > best_count:
            best_language = language
            best_count = sum(matched)
    return best_language


def segment_words(tokens: Tokens, language: str) -> Tokens:
    """Join each run of Han characters into words with jieba if `language` is `zh`, and otherwise return `tokens`."""
    if language != "zh":
        return tokens
    vocabulary = tokens.words.tolist()
    is_han = [HAN_CHARACTER.match(word) is not None for word in vocabulary]
    word_indices: dict[str, int] = {}
    ids: list[int] = []
    offsets = [0]
    for start, stop in pairwise(tokens.starts):
        for is_han_run, run in groupby(tokens.ids[start:stop].tolist(), is_han.__getitem__):
            words = [vocabulary[index] for index in run]
            if is_han_run:
                words = rjieba.cut("".join(words))
            ids.extend(word_indices.setdefault(word, len(word_indices)) for word in words)
        offsets.append(len(ids))
    segmented_vocabulary = pd.Index(list(word_indices), dtype=str)
    return Tokens(segmented_vocabulary, np.zeros(len(word_indices), bool), np.array(ids, np.int32), np.array(offsets))
