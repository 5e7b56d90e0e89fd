"""The kinds of n-gram. Each reads a text as a sequence of symbols."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from authorlab.core.corpus import Corpus
from authorlab.encoders.code_points import build_lookup_table, to_code_points
from authorlab.encoders.layout import get_texts
from authorlab.encoders.names import NAME_PLACEHOLDER, mask_names
from authorlab.encoders.ngram_counts import NgramCounts, count_ngrams, hash_ngrams
from authorlab.encoders.tokenizer import Tokens, tokenize
from authorlab.encoders.tokens import tokenize_corpus
from authorlab.numerics.jit import njit

NGRAM_KINDS = ("words", "characters", "shapes", "masked")
MASK_SYMBOL = "*"
SYMBOLS_PER_BLOCK = 1 << 18
LOWERCASE_SHAPE = ord("x")


@dataclass(frozen=True)
class SymbolSequences:
    """Texts as sequences of symbols.

    Attributes:
        codes: The concatenated symbols: indices into `words`, or without that, code points.
        offsets: Text t is `codes[offsets[t]:offsets[t + 1]]`.
        words: The vocabulary, if the symbols are words.
    """

    codes: np.ndarray
    offsets: np.ndarray
    words: np.ndarray | None = None

    def count_ngrams(self, max_order: int) -> NgramCounts:
        """Count the n-grams up to `max_order`, from unigrams for words and from bigrams for characters."""
        return count_ngrams(self._get_stable_codes(), self.offsets, self._get_min_order(max_order), max_order)

    def decode_ngrams(self, keys: np.ndarray, max_order: int) -> dict[int, str]:
        """Return the string of each n-gram, up to `max_order`, that has one of the hashes `keys` and occurs here."""
        strings: dict[int, str] = {}
        symbols = self._get_stable_codes()
        min_order = self._get_min_order(max_order)
        for block_start in range(0, len(symbols), SYMBOLS_PER_BLOCK):
            if not len(keys):
                break
            hashes = hash_ngrams(
                symbols[block_start : block_start + SYMBOLS_PER_BLOCK + max_order], min_order, max_order
            )
            matches = np.flatnonzero(pd.Index(hashes.ravel()).isin(keys))
            matched_keys, first_matches = np.unique(hashes.ravel()[matches], return_index=True)
            order_offsets, positions = np.divmod(matches[first_matches], hashes.shape[1])
            for key, order, start in zip(matched_keys.tolist(), min_order + order_offsets, block_start + positions):
                strings[key] = self._decode(self.codes[start : start + order])
            keys = np.setdiff1d(keys, matched_keys)
        return strings

    def _decode(self, codes: np.ndarray) -> str:
        text = "".join(map(chr, codes)) if self.words is None else " ".join(self.words[codes])
        return text.replace(NAME_PLACEHOLDER, "‹Name›").replace(NAME_PLACEHOLDER.lower(), "‹Name›")

    def _get_min_order(self, max_order: int) -> int:
        return min(2, max_order) if self.words is None else 1

    def _get_stable_codes(self) -> np.ndarray:
        """Return codes that do not depend on the order of the vocabulary: each word's hash, or the code points."""
        return self.codes if self.words is None else pd.util.hash_array(self.words, categorize=False)[self.codes]


@dataclass(frozen=True)
class TextPreprocessor:
    """Prepares texts for counting, once for the full data set.

    Attributes:
        layout: Whether to keep the typesetting.
        names: Whether to keep proper names.
    """

    layout: bool
    names: bool

    def get_texts(self, data: Corpus) -> np.ndarray:
        """Return the preprocessed texts of `data`."""
        if self.names:
            return get_texts(data, self.layout)
        return data.cached(self, lambda _: np.array(mask_names(get_texts(data.whole(), self.layout).tolist()), object))

    def get_tokens(self, data: Corpus) -> Tokens:
        """Return the tokens of the preprocessed texts of `data`."""
        if self.names:
            return tokenize_corpus(data, self.layout)
        return data.cached(("tokens", self), lambda _: tokenize(self.get_texts(data.whole())))

    def get_symbols(self, data: Corpus, kind: str, unmasked_words: pd.Index | None = None) -> SymbolSequences:
        """Return the texts of `data` as symbols of one of `NGRAM_KINDS`.

        The kind `masked` keeps punctuation and `unmasked_words`, and masks every other word (Stamatatos, 2017).
        """
        if kind == "characters":
            return SymbolSequences(*to_code_points(self.get_texts(data).tolist()))
        if kind == "shapes":
            return SymbolSequences(*_to_word_shapes(self.get_texts(data).tolist()))
        tokens = self.get_tokens(data).drop_unused_words()
        if kind == "words":
            return SymbolSequences(tokens.ids, tokens.starts, tokens.words.to_numpy())
        # pandas' `isin` converts its argument in a Python loop, which is slow for a long list.
        is_listed = pc.is_in(pa.array(tokens.words, pa.large_string()), pa.array(unmasked_words, pa.large_string()))
        unmasked = np.flatnonzero(np.asarray(is_listed) | ~tokens.words.str[0].str.isalnum())
        codes = np.full(len(tokens.words), len(unmasked), np.int32)
        codes[unmasked] = np.arange(len(unmasked))
        vocabulary = np.append(tokens.words[unmasked].to_numpy(), MASK_SYMBOL)
        return SymbolSequences(codes[tokens.ids], tokens.starts, vocabulary)


def _to_word_shapes(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return code points and offsets in which `Hi Bob, it's 10` is `Xx Xx, x'x 00`, between start and end marks."""
    code_points, offsets = to_code_points([f"\x02{text}\x03" for text in texts])
    return _collapse_shapes(code_points, offsets, build_lookup_table(code_points, _get_shape, np.uint32))


@njit(nogil=True)
def _collapse_shapes(code_points: np.ndarray, offsets: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Map `code_points` through the lookup table `shapes`, and keep the first of each run of lower-case letters."""
    output = np.empty(len(code_points), np.uint32)
    output_offsets = np.zeros_like(offsets)
    length = 0
    follows_lowercase = False
    for text in range(len(offsets) - 1):
        for code_point in code_points[offsets[text] : offsets[text + 1]]:
            output[length] = shapes[code_point]
            is_lowercase = shapes[code_point] == LOWERCASE_SHAPE
            length += 1 - (is_lowercase & follows_lowercase)
            follows_lowercase = is_lowercase
        output_offsets[text + 1] = length
    return output[:length], output_offsets


def _get_shape(character: str) -> int:
    """Return the code point of 0 for a digit, of X or x for a letter or mark, and otherwise that of `character`."""
    if not character.isalnum() and unicodedata.category(character)[0] != "M":
        return ord(character)
    if character.isdigit():
        return ord("0")
    return ord("X" if character.isupper() else "x")
