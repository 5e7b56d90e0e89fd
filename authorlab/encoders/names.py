"""Mask proper names, which reflect a text's subject more than its author."""

import numpy as np

from authorlab.encoders.code_points import build_lookup_table, from_code_points, split_batches, to_code_points
from authorlab.encoders.tokenizer import FNV_OFFSET_BASIS, FNV_PRIME, UNSPACED_SCRIPTS
from authorlab.numerics.jit import njit
from authorlab.utils.threads import map_in_threads

NAME_PLACEHOLDER = "Ɲ"  # a capital letter that few texts have
PLACEHOLDER_CODE_POINT = ord(NAME_PLACEHOLDER)
WITHIN_SENTENCE = (ord(" "), ord(","))  # any other punctuation may start a sentence


def mask_names(texts: list[str]) -> list[str]:
    """Replace with `NAME_PLACEHOLDER` each word that its text capitalises inside a sentence, and never lower-cases."""
    return [text for batch in map_in_threads(_mask_batch, split_batches(texts)) for text in batch]


def _mask_batch(strings: list[str]) -> list[str]:
    code_points, offsets = to_code_points(strings)
    lowercase = build_lookup_table(code_points, _to_lowercase_code_point, np.uint32)
    return from_code_points(*_mask_code_points(code_points, offsets, lowercase))


def _to_lowercase_code_point(character: str) -> int:
    """Return the code point of `character` in lower case, or 0 unless it is a letter or digit of a spaced script."""
    return ord(character.lower()[0]) if character.isalnum() and not UNSPACED_SCRIPTS.match(character) else 0


@njit(inline="always")
def _scan_word(code_points: np.ndarray, position: int, end: int, lowercase: np.ndarray) -> tuple[int, np.uint64, int]:
    """Return the end of the word that starts at `position`, its case-insensitive hash, and its number of capitals."""
    word_hash = FNV_OFFSET_BASIS
    capital_count = 0
    while position < end and lowercase[code_points[position]]:
        word_hash = (word_hash ^ np.uint64(lowercase[code_points[position]])) * FNV_PRIME
        capital_count += lowercase[code_points[position]] != code_points[position]
        position += 1
    return position, word_hash, capital_count


@njit(nogil=True)
def _mask_code_points(
    code_points: np.ndarray, offsets: np.ndarray, lowercase: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the code points and offsets of the concatenated texts, with their proper names masked."""
    output = np.empty_like(code_points)
    output_offsets = np.zeros_like(offsets)
    length = 0
    for text in range(len(offsets) - 1):
        end = offsets[text + 1]
        # The first pass collects the words' hashes. Each set starts with a dummy, from which Numba infers its type.
        capitalised_words = {np.uint64(0)}
        lowercase_words = {np.uint64(0)}
        position = offsets[text]
        is_in_sentence = False
        while position < end:
            stop, word_hash, capital_count = _scan_word(code_points, position, end, lowercase)
            if stop == position:
                is_in_sentence &= code_points[position] in WITHIN_SENTENCE
            else:
                starts_with_capital = lowercase[code_points[position]] != code_points[position]
                if not capital_count:
                    lowercase_words.add(word_hash)
                elif is_in_sentence and capital_count == 1 and starts_with_capital and stop > position + 1:
                    capitalised_words.add(word_hash)
                is_in_sentence = True
            position = max(stop, position + 1)
        position = offsets[text]
        while position < end:
            stop, word_hash, capital_count = _scan_word(code_points, position, end, lowercase)
            stop = max(stop, position + 1)
            if capital_count == 1 and word_hash in capitalised_words and word_hash not in lowercase_words:
                output[length] = PLACEHOLDER_CODE_POINT
                length += 1
            else:
                for index in range(position, stop):
                    output[length] = code_points[index]
                    length += 1
            position = stop
        output_offsets[text + 1] = length
    return output[:length], output_offsets
