"""Counts of word tokens per text."""

import numpy as np

from authorlab.encoders.tokenizer import Tokens
from authorlab.numerics.jit import njit


def count_tokens_by_column(tokens: Tokens, word_columns: np.ndarray, column_count: int) -> np.ndarray:
    """Return each text's token counts, (texts, `column_count`), given each word's column, or -1 for none."""
    return _count_by_column(tokens.ids, tokens.starts, word_columns.astype(np.int32), column_count)[:, :-1]


def count_selected_tokens(tokens: Tokens, vocabulary_mask: np.ndarray) -> np.ndarray:
    """Return each text's number of tokens whose vocabulary entry is selected by `vocabulary_mask`."""
    return count_tokens_by_column(tokens, np.where(vocabulary_mask, 0, -1), 1)[:, 0]


def count_alphanumeric_tokens(tokens: Tokens) -> np.ndarray:
    """Return each text's number of words and numbers."""
    return count_selected_tokens(tokens, np.asarray(tokens.words.str[0].str.isalnum(), bool))


@njit(nogil=True)
def _count_by_column(ids: np.ndarray, offsets: np.ndarray, word_columns: np.ndarray, column_count: int) -> np.ndarray:
    counts = np.zeros((len(offsets) - 1, column_count + 1), np.int64)  # the index -1 selects the extra column
    for text in range(len(counts)):
        for word_id in ids[offsets[text] : offsets[text + 1]]:
            counts[text, word_columns[word_id]] += 1
    return counts
