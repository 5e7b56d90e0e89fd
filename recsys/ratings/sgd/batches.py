"""The layout of the ratings that both kernels of mini-batch SGD read."""

from typing import Any, NamedTuple

import numpy as np


class Batches(NamedTuple):
    """The ratings in the order of training, and the parameter rows that each batch changes.

    Attributes:
        rating_rows: The user's and the item's row of each rating, of shape (2, ratings).
        rating_weights: One over the number of ratings that each of those rows has in the batch.
        targets: The centred ratings.
        changed_rows: The distinct rows of each batch, concatenated.
        changed_counts: The number of ratings that each has in its batch.
        rating_offsets: The bounds of the batches among the ratings. It stays on the CPU.
        changed_offsets: Their bounds in `changed_rows`. It stays on the CPU.
    """

    rating_rows: Any
    rating_weights: Any
    targets: Any
    changed_rows: Any
    changed_counts: Any
    rating_offsets: np.ndarray
    changed_offsets: np.ndarray
