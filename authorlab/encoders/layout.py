"""Normalise typesetting, which reflects editors and software more than authors."""

import unicodedata
from functools import cache

import numpy as np
import pandas as pd

from authorlab.core.corpus import Corpus
from authorlab.encoders.code_points import build_lookup_table, from_code_points, split_batches, to_code_points
from authorlab.encoders.tokenizer import UNSPACED_SCRIPTS
from authorlab.numerics.jit import njit
from authorlab.utils.threads import map_in_threads

NORMALIZED_TEXTS_KEY = "without layout"  # in a data set's cache
SPACE, INVISIBLE, LETTER, APOSTROPHE, UNDERSCORE, QUOTE, DASH, OTHER = range(8)  # character classes
NORMAL_SPACE = ord(" ")
NORMAL_APOSTROPHE = ord("'")
NORMAL_QUOTE = ord('"')
NORMAL_DASH = ord("–")  # a hyphen would join two words into one token


def get_texts(data: Corpus, layout: bool) -> np.ndarray:
    """Return the texts of `data`: unchanged with `layout`, and otherwise after `normalize_layout`."""
    texts = data.require("text", "this encoder")
    if layout:
        return texts.to_numpy(object)
    return data.cached(NORMALIZED_TEXTS_KEY, lambda rows: np.array(normalize_layout(rows["text"]), object))


def normalize_layout(texts: pd.Series | list[str]) -> list[str]:
    r"""Map every typesetting of a text to one string: `“Well — it’s\n late …”` becomes `"Well–it's late..."`.

    Whitespace remains only between two words, as one space. A run of quotation marks of any form becomes `"`, and a run
    of hyphens and dashes `–`. Ligatures are expanded, and underscores that mark italics are dropped.
    """
    strings = texts.tolist() if isinstance(texts, pd.Series) else texts
    return [text for batch in map_in_threads(_normalize_batch, split_batches(strings)) for text in batch]


def _normalize_batch(strings: list[str]) -> list[str]:
    code_points, offsets = to_code_points([unicodedata.normalize("NFKC", text.replace("´", "'")) for text in strings])
    classes = build_lookup_table(code_points, _classify, np.uint8)
    return from_code_points(*_normalize_code_points(code_points, offsets, classes))


@cache
def _classify(character: str) -> int:
    category = unicodedata.category(character)
    if character.isspace() or character == "\u200b" or category == "Cc":
        return SPACE
    if category == "Cf" and character not in "\u200c\u200d":  # these two are spelling in Persian and Indic scripts
        return INVISIBLE
    if character in "'’‘‚‛`ʼ′":
        return APOSTROPHE
    if character in '"„“”‟«»‹›「」『』〝〞':
        return QUOTE
    if category == "Pd" or character == "−":
        return DASH
    if character == "_":
        return UNDERSCORE
    is_letter = character.isalnum() or category[0] == "M"
    return LETTER if is_letter and not UNSPACED_SCRIPTS.match(character) else OTHER


@njit(nogil=True)
def _normalize_code_points(
    code_points: np.ndarray, offsets: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    output = np.empty_like(code_points)
    output_offsets = np.zeros_like(offsets)
    length = 0
    for text in range(len(offsets) - 1):
        previous_class = OTHER
        follows_space = False
        end = offsets[text + 1]
        for position in range(offsets[text], end):
            code_point = int(code_points[position])
            character_class = int(classes[code_point])
            if character_class in (APOSTROPHE, UNDERSCORE):
                precedes_letter = position + 1 < end and classes[code_points[position + 1]] == LETTER
                if previous_class == LETTER and not follows_space and precedes_letter:  # it is part of a word
                    if character_class == APOSTROPHE:
                        code_point = NORMAL_APOSTROPHE
                    character_class = LETTER
                else:
                    character_class = QUOTE if character_class == APOSTROPHE else SPACE
            if character_class in (SPACE, INVISIBLE):
                follows_space |= character_class == SPACE
                continue
            if character_class == LETTER and previous_class == LETTER and follows_space:
                output[length] = NORMAL_SPACE
                length += 1
            if character_class in (LETTER, OTHER):
                output[length] = code_point
                length += 1
            elif character_class != previous_class:
                output[length] = NORMAL_QUOTE if character_class == QUOTE else NORMAL_DASH
                length += 1
            previous_class = character_class
            follows_space = False
        output_offsets[text + 1] = length
    return output[:length], output_offsets
