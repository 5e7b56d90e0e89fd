r"""Split texts into lower-case tokens, in any script.

For English this is `<NAME/>|\w+(?:['\-]\w+)*|[^\w\s]`. In addition, combining marks belong to their word, scripts that
are written without spaces give one token per character, curly quotes and dashes become ASCII, and a URL gives only its
alphanumeric parts.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from authorlab.encoders.code_points import build_lookup_table, split_batches, to_code_points
from authorlab.numerics.jit import njit
from authorlab.utils.threads import map_in_threads

SPACE, LETTER, MARK, JOINER, UNSPACED_LETTER, PUNCTUATION = range(6)  # character classes
UNSPACED_SCRIPTS = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
ASCII_PUNCTUATION = str.maketrans("‘’‚`´“”„«»‐‑–—−…", "'''''\"\"\"\"\"-----.", "\xad\u200e\u200f\u2060\ufe0f\ufeff")
NAME_TAG = tuple(map(ord, "<NAME/>"))
HTTP_PREFIX = tuple(map(ord, "http://"))
HTTPS_PREFIX = tuple(map(ord, "https://"))
WWW_PREFIX = tuple(map(ord, "www."))
FNV_OFFSET_BASIS = np.uint64(0xCBF29CE484222325)
FNV_PRIME = np.uint64(0x100000001B3)


@dataclass(frozen=True)
class Tokens:
    """Texts as sequences of word indices.

    Attributes:
        words: The vocabulary.
        stop: Whether each word is a stopword.
        ids: The word index of every token of every text, concatenated, as int32.
        starts: The offsets, as int64: text t is `ids[starts[t]:starts[t + 1]]`.
    """

    words: pd.Index
    stop: np.ndarray
    ids: np.ndarray
    starts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, positions: np.ndarray) -> Tokens:
        if np.array_equal(positions, np.arange(len(self))):
            return self
        selected = pa.LargeListArray.from_arrays(self.starts, self.ids).take(pa.array(positions, pa.int64()))
        return replace(self, ids=selected.values.to_numpy().copy(), starts=selected.offsets.to_numpy().copy())

    def count_words(self) -> csr_array:
        """Return the document-term matrix, of shape (texts, words)."""
        entries = (np.ones(len(self.ids), np.float32), self.ids, to_smallest_index_type(self.starts))
        # Converting to CSC sorts in linear time, and leaves a word's repeats adjacent.
        counts = csr_array(entries, shape=(len(self), len(self.words))).tocsc()
        counts.sum_duplicates()
        return counts.tocsr()

    def drop_unused_words(self) -> Tokens:
        """Reindex to the words that occur, so that work on a subset does not grow with the full vocabulary."""
        is_used = np.zeros(len(self.words), bool)
        is_used[self.ids] = True
        used_ids = np.flatnonzero(is_used)
        if len(used_ids) == len(is_used):
            return self
        new_ids = np.empty(len(is_used), np.int32)
        new_ids[used_ids] = np.arange(len(used_ids))
        return Tokens(self.words[used_ids], self.stop[used_ids], new_ids[self.ids], self.starts)

    def restrict_vocabulary(self, words: pd.Index, stop: np.ndarray | None = None) -> Tokens:
        """Reindex to the vocabulary `words`, whose stopword mask is `stop`, and drop the tokens that it lacks."""
        ids = words.get_indexer(self.words).astype(np.int32)[self.ids]
        dropped = np.flatnonzero(ids < 0)
        stop = np.zeros(len(words), bool) if stop is None else stop
        return Tokens(words, stop, np.delete(ids, dropped), self.starts - np.searchsorted(dropped, self.starts))


def tokenize(texts: pd.Series | np.ndarray) -> Tokens:
    """Tokenize `texts`, with a vocabulary in order of first appearance.

    Batches are tokenized in parallel and merged by token hash, so that each distinct token becomes a string only once.
    """
    strings = texts.tolist()
    text_offsets = np.cumsum([0, *map(len, strings)])
    hashes, spans, batch_ids, lengths = zip(*map_in_threads(_tokenize_batch, split_batches(strings)))
    batch_offsets = text_offsets[np.cumsum([0, *map(len, lengths)])]
    hash_ids, examples = _factorize(np.concatenate(hashes))
    example_spans = np.concatenate([batch_spans + offset for batch_spans, offset in zip(spans, batch_offsets)])[
        examples
    ]
    example_texts = np.searchsorted(text_offsets, example_spans[:, 0], "right") - 1
    example_spans -= text_offsets[example_texts, None]
    spellings = [
        strings[text][start:stop].translate(ASCII_PUNCTUATION).lower()
        for text, (start, stop) in zip(example_texts.tolist(), example_spans.tolist())
    ]
    spelling_ids, words = pd.factorize(pd.Index(spellings, dtype=str))
    word_ids_by_batch = np.split(spelling_ids[hash_ids].astype(np.int32), np.cumsum(list(map(len, hashes))))
    ids = np.concatenate([word_ids.take(local_ids) for word_ids, local_ids in zip(word_ids_by_batch, batch_ids)])
    return Tokens(words, np.zeros(len(words), bool), ids, np.cumsum(np.concatenate([[0], *lengths])))


def to_smallest_index_type(offsets: np.ndarray) -> np.ndarray:
    """Return the ascending `offsets` as int32 if they fit, which keeps a sparse matrix's indices at 32 bits too."""
    return offsets.astype(np.int32) if offsets[-1] < 2**31 else offsets


def _tokenize_batch(strings: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct token hashes, one span of each, each token's index among them, and each text's length."""
    code_points, offsets = to_code_points(strings)
    hashes, spans, lengths = _scan_tokens(code_points, offsets, build_lookup_table(code_points, _classify, np.uint8))
    ids, examples = _factorize(hashes)
    return hashes[examples], spans[examples], ids, lengths


def _factorize(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each hash's index in order of first appearance, and one position at which each index occurs."""
    ids, distinct = pd.factorize(hashes, size_hint=1 << 15)
    examples = np.empty(len(distinct), np.int64)
    examples[ids] = np.arange(len(ids))
    return ids.astype(np.int32), examples


@cache
def _classify(character: str) -> int:
    category = unicodedata.category(character)
    if character.isspace() or character == "\u200b" or category == "Cc":
        return SPACE
    if category[0] == "M" or category == "Cf":
        return MARK
    if character in "'’-‐‑":
        return JOINER
    if character.isalnum() or character == "_":
        return UNSPACED_LETTER if UNSPACED_SCRIPTS.match(character) else LETTER
    return PUNCTUATION


@njit(inline="always")
def _has_prefix(code_points: np.ndarray, start: int, end: int, prefix: tuple[int, ...]) -> bool:
    matched = 0
    while matched < len(prefix) and start + matched < end and code_points[start + matched] == prefix[matched]:
        matched += 1
    return matched == len(prefix)


@njit(nogil=True)
def _scan_tokens(
    code_points: np.ndarray, offsets: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each token's 64-bit FNV-1a hash and span, and each text's length in tokens."""
    hashes = np.empty(len(code_points), np.uint64)
    spans = np.empty((len(code_points), 2), np.int32)
    lengths = np.empty(len(offsets) - 1, np.int64)
    token_count = 0
    for text in range(len(lengths)):
        position = offsets[text]
        end = offsets[text + 1]
        first_token = token_count
        is_in_url = False
        while position < end:
            start = position
            character_class = classes[code_points[position]]
            position += 1
            if character_class == SPACE:
                is_in_url = False
                continue
            if character_class == MARK or (is_in_url and character_class not in (LETTER, UNSPACED_LETTER)):
                continue
            if character_class == LETTER:
                if not is_in_url and code_points[start] in (WWW_PREFIX[0], HTTP_PREFIX[0]):
                    is_in_url = (
                        _has_prefix(code_points, start, end, WWW_PREFIX)
                        or _has_prefix(code_points, start, end, HTTP_PREFIX)
                        or _has_prefix(code_points, start, end, HTTPS_PREFIX)
                    )
                while position < end:
                    next_class = classes[code_points[position]]
                    is_joined = (
                        next_class == JOINER and position + 1 < end and classes[code_points[position + 1]] == LETTER
                    )
                    if next_class not in (LETTER, MARK) and not is_joined:
                        break
                    position += 1
            elif _has_prefix(code_points, start, end, NAME_TAG):
                position = start + len(NAME_TAG)
            while position < end and classes[code_points[position]] == MARK:
                position += 1
            token_hash = FNV_OFFSET_BASIS
            for index in range(start, position):
                token_hash = (token_hash ^ np.uint64(code_points[index])) * FNV_PRIME
            hashes[token_count] = token_hash
            spans[token_count, 0] = start
            spans[token_count, 1] = position
            token_count += 1
        lengths[text] = token_count - first_token
    return hashes[:token_count], spans[:token_count], lengths
