"""Find the segment of a vector sequence whose mean differs most from the rest, and test it by permutation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from authorlab.numerics.jit import njit
from authorlab.numerics.significance import adjust_benjamini_hochberg
from authorlab.utils.threads import map_in_threads

# Interior segments outnumber final ones, so without a discount they would have the maximum by chance.
EXCURSION_FACTOR = 0.9
GRID_RESOLUTION = 4  # an interior segment's ends lie on a grid of at least this many steps over its length
PERMUTATION_COUNTS = (999, 9_999, 99_999, 999_999)
STOPPING_EXCEEDANCE_COUNT = 100  # gives the p-value a relative standard error of 10%
MAX_SEQUENCE_LENGTH = 2000  # a longer sequence is subsampled


@njit(nogil=True, fastmath={"reassoc", "contract"})
def compute_segment_score(sums: np.ndarray, squares: np.ndarray, counts: np.ndarray, start: int, stop: int) -> float:
    """Return the squared change score of the periods `start:stop`.

    It is 1 + (‖m₂ − m₁‖² − noise) / (V (1/n₁ + 1/n₂)), for the means m and counts n inside and outside the segment
    and the total variance V. `noise` removes each vector's product with itself (Chen and Qin), so that an outlier does
    not raise the score.

    Args:
        sums: Prefix sums of the centred vectors by period, (periods + 1, dimensions).
        squares: Prefix sums of their squared norms, (periods + 1,).
        counts: Prefix sums of their number, (periods + 1,).
        start: The segment's first period, at least 1.
        stop: The period after its last.
    """
    squared_sum = np.float32(0)
    for column in range(sums.shape[1]):
        difference = sums[stop, column] - sums[start, column]
        squared_sum += difference * difference
    total_count = counts[-1]
    variance = max(squares[-1] / (total_count - 1), 1e-30)
    inside_count = counts[stop] - counts[start]
    outside_count = total_count - inside_count
    inside_squares = squares[stop] - squares[start]
    inverse_count = 1 / inside_count + 1 / outside_count
    noise = inside_squares / inside_count**2 + (squares[-1] - inside_squares) / outside_count**2
    excess = (squared_sum * inverse_count**2 - noise * total_count / (total_count - 1)) / (variance * inverse_count)
    if stop < len(counts) - 1:
        excess -= (1 - EXCURSION_FACTOR) * abs(excess)
    return 1 + excess


@njit(nogil=True)
def scan_segments(sums: np.ndarray, squares: np.ndarray, counts: np.ndarray) -> tuple[float, int, int]:
    """Return the best score, start and stop among all final segments and a multiscale grid of interior ones.

    The number of candidates is linear in the periods. The arguments are those of `compute_segment_score`.
    """
    period_count = len(counts) - 1
    best = (-np.inf, 1, period_count)
    for start in range(1, period_count):
        score = compute_segment_score(sums, squares, counts, start, period_count)
        if score > best[0]:
            best = (score, start, period_count)
    length = step = 1
    while length < period_count - 1:
        for start in range(1, period_count - length, step):
            score = compute_segment_score(sums, squares, counts, start, start + length)
            if score > best[0]:
                best = (score, start, start + length)
        if length == 2 * GRID_RESOLUTION * step:
            step *= 2
        length += step
    return best


@njit(nogil=True)
def find_best_segment(sums: np.ndarray, squares: np.ndarray, counts: np.ndarray) -> tuple[float, int, int]:
    """Refine the result of `scan_segments` by coordinate ascent on the segment's two ends."""
    best = scan_segments(sums, squares, counts)
    previous_score = -np.inf
    while best[0] > previous_score:
        previous_score = best[0]
        for boundary in range(1, len(counts)):
            for start, stop in ((boundary, best[2]), (best[1], boundary)):
                score = compute_segment_score(sums, squares, counts, start, stop) if start < stop else -np.inf
                if score > best[0]:
                    best = (score, start, stop)
    return best


def compute_prefix_sums(values: np.ndarray) -> np.ndarray:
    """Return the sums of the first 0, 1, …, `len(values)` rows of `values`."""
    return np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])


def compute_spatial_signs(vectors: np.ndarray) -> np.ndarray:
    """Return the directions of `vectors` from their precision-weighted mean, which a change of variance leaves alone.

    Every vector is treated alike, so exchangeable vectors stay exchangeable.
    """
    deviations = vectors - vectors.mean(axis=0)
    squared_norms = np.einsum("nd,nd->n", deviations, deviations)
    weights = 1 / squared_norms.clip(max(1e-2 * squared_norms.mean(), 1e-30))
    deviations -= weights / weights.sum() @ deviations
    return deviations / np.linalg.norm(deviations, axis=1, keepdims=True).clip(1e-30)


def run_permutation_test(
    get_sequence: Callable[[int], tuple[np.ndarray, np.ndarray]], sequence_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Test each sequence's highest change score against random permutations of its vectors.

    Sampling stops early for a large p-value (Besag and Clifford). It continues with more permutations where their
    number may be the only reason that a q-value exceeds 0.01.

    Args:
        get_sequence: Maps a sequence's index to its vectors, (length, dimensions), and their sorted periods.
        sequence_count: The number of sequences.

    Returns:
        The p-values and the Benjamini-Hochberg q-values, each (sequence_count,).
    """

    def test_sequence(index: int, permutation_count: int) -> float:
        return compute_p_value(*get_sequence(index), index, permutation_count)

    p_values = np.ones(sequence_count)
    unresolved = np.arange(sequence_count)
    for permutation_count in PERMUTATION_COUNTS:
        p_values[unresolved] = map_in_threads(partial(test_sequence, permutation_count=permutation_count), unresolved)
        q_values = adjust_benjamini_hochberg(p_values)
        unresolved = np.flatnonzero((p_values * (permutation_count + 1) < 10) & (q_values > 0.01))
    return p_values, q_values


def compute_p_value(vectors: np.ndarray, periods: np.ndarray, seed: int, permutation_count: int) -> float:
    """Return the permutation p-value of a change in the mean of `vectors`, given their sorted `periods`."""
    rng = np.random.default_rng(seed)
    sample = np.sort(rng.permutation(len(vectors))[:MAX_SEQUENCE_LENGTH])
    vectors = vectors[sample] - vectors[sample].mean(axis=0)
    period_sizes = np.unique(periods[sample], return_counts=True)[1]
    if len(period_sizes) < 2:
        return 1.0
    if len(vectors) < vectors.shape[1]:  # preserves all inner products in fewer columns
        vectors = np.linalg.qr(vectors.T, mode="r").T
    squared_norms = np.sum(vectors**2, axis=1, dtype=float)
    offsets = compute_prefix_sums(period_sizes)
    return _run_permutations(np.ascontiguousarray(vectors, np.float32), squared_norms, offsets, permutation_count, rng)


@njit(nogil=True)
def _run_permutations(
    vectors: np.ndarray,
    squared_norms: np.ndarray,
    offsets: np.ndarray,
    permutation_count: int,
    rng: np.random.Generator,
) -> float:
    """Return the p-value. Permutation 0 is the identity, and the others are Fisher-Yates shuffles."""
    sums = np.zeros((len(offsets), vectors.shape[1]), np.float32)
    squares = np.zeros(len(offsets))
    order = np.arange(len(vectors))
    observed_score = 0.0
    exceedance_count = 0
    for permutation in range(permutation_count + 1):
        for period in range(1, len(offsets)):
            current, previous = sums[period], sums[period - 1]
            squares[period] = squares[period - 1]
            for column in range(len(current)):
                current[column] = previous[column]
            for index in range(offsets[period - 1], offsets[period]):
                distance = int(rng.random() * (len(order) - index))
                other = index + distance if permutation > 0 else index
                order[index], order[other] = order[other], order[index]
                vector = vectors[order[index]]
                squares[period] += squared_norms[order[index]]
                for column in range(len(current)):
                    current[column] += vector[column]
        score = scan_segments(sums, squares, offsets)[0]
        if permutation == 0:
            observed_score = score - 1e-4 * (1 + abs(score))  # rounding must not break a tie
        elif score >= observed_score:
            exceedance_count += 1
            if exceedance_count == STOPPING_EXCEEDANCE_COUNT:
                return exceedance_count / permutation
    return (exceedance_count + 1) / (permutation_count + 1)
