"""Select the largest entries of each row."""

from itertools import pairwise

import numpy as np

from authorlab.numerics.jit import njit

MIN_WORD_WEIGHT = 1e-6  # smaller weights are rounding errors


@njit(nogil=True)
def select_top_k(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the column indices of each row's `count` highest scores, (rows, min(count, columns)).

    They are in descending order of score, and ties are in ascending order of index.
    """
    count = min(count, scores.shape[1])
    top = np.empty((len(scores), count), np.int64)
    for row_index in range(len(scores) if count else 0):
        row, best = scores[row_index], top[row_index]
        if count > max(64, min(512, len(row) // 4)):  # insertion is faster only for a short list
            best[:] = np.argsort(-row, kind="mergesort")[:count]
            continue
        threshold = row[0]
        for column in range(len(row)):
            if column < count or row[column] > threshold:
                position = min(column, count - 1)
                while position and row[best[position - 1]] < row[column]:
                    best[position] = best[position - 1]
                    position -= 1
                best[position] = column
                threshold = row[best[min(column, count - 1)]]
    return top


def select_top_words(words: np.ndarray, weights: np.ndarray, offsets: np.ndarray, count: int) -> list[list[str]]:
    """Return each text's words with the largest positive weights, in descending order.

    Args:
        words: The words of all texts, concatenated.
        weights: One weight per element of `words`.
        offsets: Text `t` has the elements `offsets[t]:offsets[t + 1]`.
        count: The maximum number of words per text.
    """
    positive = np.flatnonzero(weights > MIN_WORD_WEIGHT)
    positive_offsets = np.searchsorted(positive, offsets)
    text_indices = np.repeat(np.arange(len(offsets) - 1), np.diff(positive_offsets))
    ranked = words[positive[np.lexsort((-weights[positive], text_indices))]]
    return [ranked[start:stop][:count].tolist() for start, stop in pairwise(positive_offsets)]
