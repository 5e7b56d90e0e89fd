"""Find any number of change points in a vector sequence, each with an interval and an effect size."""

from dataclasses import dataclass

import numpy as np

from authorlab.numerics.change_points import (
    PERMUTATION_COUNTS,
    compute_p_value,
    compute_prefix_sums,
    compute_segment_score,
    compute_spatial_signs,
    find_best_segment,
)


@dataclass(frozen=True)
class ChangePoint:
    """A change of mean between two adjacent segments. Positions index the sequence's distinct periods.

    Attributes:
        position: The first period after the change.
        low: The lower end of the credible interval of `position`.
        high: Its upper end, inclusive.
        start: The first period of the segment before.
        stop: The period after the last of the segment after.
        effect_size: The distance between the segments' means over the root-mean-square distance of a vector from its
            own segment's mean, corrected for sampling noise.
        p_value: That of the test that found it, or 0 for the first, which the caller has tested.
    """

    position: int
    low: int
    high: int
    start: int
    stop: int
    effect_size: float
    p_value: float


def segment_sequence(
    vectors: np.ndarray, periods: np.ndarray, significance_level: float, coverage: float
) -> list[ChangePoint]:
    """Segment a sequence that is known to change, by circular binary segmentation (Olshen et al., 2004).

    Args:
        vectors: The vectors, (length, dimensions).
        periods: Their sorted periods, of which at least two differ.
        significance_level: A segment is split again if its permutation p-value is at most this.
        coverage: The probability of each credible interval.

    Returns:
        The change points, in order.
    """
    offsets = compute_prefix_sums(np.unique(periods, return_counts=True)[1])
    period_count = len(offsets) - 1

    def select_segment(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        return vectors[offsets[start] : offsets[stop]], offsets[start : stop + 1] - offsets[start]

    p_values: dict[int, float] = {}
    pending = [(0, period_count, 0.0)]
    while pending:
        start, stop, p_value = pending.pop()
        position = start + _find_split(*select_segment(start, stop))
        p_values[position] = p_value
        for low, high in ((start, position), (position, stop)):
            rows = slice(offsets[low], offsets[high])
            p_value = compute_p_value(compute_spatial_signs(vectors[rows]), periods[rows], low, PERMUTATION_COUNTS[0])
            if p_value <= significance_level:
                pending.append((low, high, p_value))

    # Each position is estimated again between its neighbours, which were unknown when it was found.
    boundaries = [0, *sorted(p_values), period_count]
    for index in range(1, len(boundaries) - 1):
        start, stop = boundaries[index - 1], boundaries[index + 1]
        boundaries[index] = start + 1 + int(_score_splits(*select_segment(start, stop)).argmax())
    change_points = []
    for index, original_position in enumerate(sorted(p_values)):
        start, position, stop = boundaries[index : index + 3]
        segment, segment_offsets = select_segment(start, stop)
        low, high = _estimate_interval(segment, segment_offsets, position - start, coverage)
        effect_size = _estimate_effect_size(*np.split(segment, [segment_offsets[position - start]]))
        p_value = p_values[original_position]
        change_points.append(ChangePoint(position, start + low, start + high, start, stop, effect_size, p_value))
    return change_points


def _summarize_prefixes(vectors: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the first three arguments of `compute_segment_score`."""
    centered = (vectors - vectors.mean(axis=0)).astype(np.float32)
    squared_norms = np.sum(centered**2, axis=1, dtype=float)
    return compute_prefix_sums(centered)[offsets], compute_prefix_sums(squared_norms)[offsets], offsets


def _score_splits(vectors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the score of a single change at each of the positions 1, 2, …."""
    prefixes = _summarize_prefixes(vectors, offsets)
    period_count = len(offsets) - 1
    return np.array([compute_segment_score(*prefixes, start, period_count) for start in range(1, period_count)])


def _find_split(vectors: np.ndarray, offsets: np.ndarray) -> int:
    """Return the end of the best segment that is the better single change. Recursion finds the other, if it is real."""
    _, start, stop = find_best_segment(*_summarize_prefixes(vectors, offsets))
    scores = np.append(_score_splits(vectors, offsets), -np.inf)
    return start if scores[start - 1] >= scores[stop - 1] else stop


def _estimate_interval(vectors: np.ndarray, offsets: np.ndarray, position: int, coverage: float) -> tuple[int, int]:
    """Return the central credible interval of a single change near `position`, under a uniform prior.

    The likelihood is Gaussian in each vector's linear discriminant. Both segments' means leave that vector out, since
    it would otherwise vote for the side that it is on.
    """
    is_after = (np.arange(len(vectors)) >= offsets[position]).astype(int)
    counts = np.bincount(is_after)
    if counts.min() < 2:  # a single vector has no mean without itself
        return 1, len(offsets) - 2
    means = np.array([vectors[is_after == side].mean(axis=0) for side in (0, 1)])
    squared_distances = np.stack([np.sum((vectors - mean) ** 2, axis=1, dtype=float) for mean in means], axis=1)
    # The scale makes the noise of a mean add equally to both distances; the own side's also undoes the vector's pull.
    is_own_side = is_after[:, None] == np.arange(2)
    squared_distances *= counts / np.where(is_own_side, counts - 1, counts + 1)
    discriminants = squared_distances[:, 0] - squared_distances[:, 1]
    levels = np.bincount(is_after, discriminants) / counts
    variance = max(np.sum((discriminants - levels[is_after]) ** 2) / max(len(vectors) - 2, 1), 1e-30)
    log_ratios = max(levels[1] - levels[0], 0) * (discriminants - levels.mean()) / variance
    log_likelihoods = -compute_prefix_sums(log_ratios)[offsets[1:-1]]
    cumulative = np.exp(log_likelihoods - log_likelihoods.max()).cumsum()
    low, high = 1 + np.searchsorted(cumulative / cumulative[-1], [(1 - coverage) / 2, (1 + coverage) / 2])
    return min(int(low), position), max(int(high), position)


def _estimate_effect_size(before: np.ndarray, after: np.ndarray) -> float:
    scatter = len(before) * before.var(axis=0).sum() + len(after) * after.var(axis=0).sum()
    variance = max(float(scatter) / max(len(before) + len(after) - 2, 1), 1e-30)
    squared_distance = float(np.sum((after.mean(axis=0) - before.mean(axis=0)) ** 2))
    return max(squared_distance / variance - 1 / len(before) - 1 / len(after), 0) ** 0.5
