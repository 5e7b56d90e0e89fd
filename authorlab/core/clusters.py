"""The result of clustering texts by author."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Clustering:
    """A partition of texts, and the dendrogram that it was cut from.

    Attributes:
        labels: Each text's cluster, numbered from 1 in order of appearance, or 0 for a text without words.
        linkage: The dendrogram of the texts with words, in the format of `scipy.cluster.hierarchy.linkage`.
        cut_height: The height up to which its merges were accepted.
    """

    labels: np.ndarray
    linkage: np.ndarray
    cut_height: float

    @property
    def author_count(self) -> int:
        """The estimated number of authors."""
        return int(self.labels.max(initial=0))
