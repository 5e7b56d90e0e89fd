"""Texts as one array of Unicode code points, which Numba kernels can scan."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

CHARACTERS_PER_BATCH = 1 << 21  # the work of one thread


def split_batches(strings: list[str]) -> list[list[str]]:
    """Split `strings` into consecutive batches of about `CHARACTERS_PER_BATCH` characters. There is at least one."""
    offsets = np.cumsum([0, *map(len, strings)])
    boundaries = np.unique([*np.searchsorted(offsets, range(0, offsets[-1], CHARACTERS_PER_BATCH)), 0, len(strings)])
    return [strings[start:stop] for start, stop in pairwise(boundaries)] or [[]]


def to_code_points(strings: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated code points of `strings`, and the offset of each string followed by the total length."""
    return np.frombuffer("".join(strings).encode("utf-32-le"), np.uint32), np.cumsum([0, *map(len, strings)])


def from_code_points(code_points: np.ndarray, offsets: np.ndarray) -> list[str]:
    """Return the strings that `to_code_points` turned into `code_points` and `offsets`."""
    concatenated = str(code_points.data, "utf-32-le")
    return [concatenated[start:stop] for start, stop in pairwise(offsets.tolist())]


def build_lookup_table(code_points: np.ndarray, function: Callable[[str], int], dtype: type) -> np.ndarray:
    """Return an array of `dtype` with `function(character)` at each ASCII code point and each of `code_points`."""
    table: np.ndarray = np.zeros(max(128, code_points.max(initial=0) + 1), dtype)
    for code_point in [*range(128), *np.unique(code_points[code_points > 127]).tolist()]:
        table[code_point] = function(chr(code_point))
    return table
