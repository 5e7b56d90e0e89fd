"""The mean and the scatter of groups of vectors, in one pass over memory."""

import numpy as np

from authorlab.numerics.jit import njit


@njit(nogil=True, error_model="numpy")
def compute_group_moments(vectors: np.ndarray, rows: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """Return the means and the sums of squared deviations, (2, groups, dimensions), in float32.

    Group g is the non-empty `vectors[rows[indptr[g] : indptr[g + 1]]]`. The sums are in float64, which keeps the
    difference of squares accurate.
    """
    width = vectors.shape[1]
    moments = np.empty((2, len(indptr) - 1, width), np.float32)
    sums = np.empty(width)
    square_sums = np.empty(width)
    for group in range(len(indptr) - 1):
        sums[:] = 0
        square_sums[:] = 0
        for row in rows[indptr[group] : indptr[group + 1]]:
            vector = vectors[row]
            for column in range(width):
                value = np.float64(vector[column])
                sums[column] += value
                square_sums[column] += value * value
        count = np.float64(indptr[group + 1] - indptr[group])
        means, scatter = moments[0, group], moments[1, group]
        for column in range(width):
            means[column] = sums[column] / count
            scatter[column] = max(square_sums[column] - sums[column] ** 2 / count, 0.0)
    return moments
