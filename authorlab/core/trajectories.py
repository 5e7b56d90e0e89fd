"""The result type of the `AuthorTrajectories` capability."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from authorlab.serialization.records import storable


@storable("authorlab.Trajectories")
@dataclass(frozen=True)
class Trajectories:
    """Authors as diagonal Gaussians, with one row per author and active period, sorted by author and period.

    Attributes:
        authors: The author names.
        starts: Row offsets, (authors + 1,). Author `a` has the rows `starts[a]:starts[a + 1]`.
        period: The period of each row, (rows,).
        count: The number of distinct documents, (rows,).
        mean: The estimated mean, (rows, dimensions).
        variance: The variance of a document around the mean, (rows, dimensions).
        uncertainty: The variance of the estimate of the mean, (rows, dimensions).
        drift: The process variance per period, (authors, dimensions), if the model has one.
        observed: The sample mean of the period's documents, (rows, dimensions).
        scatter: The sum of the documents' squared distances from `observed`, (rows,).
    """

    authors: pd.Index
    starts: np.ndarray
    period: np.ndarray
    count: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    uncertainty: np.ndarray
    drift: np.ndarray | None = None
    observed: np.ndarray | None = None
    scatter: np.ndarray | None = None

    @property
    def author(self) -> np.ndarray:
        """The author index of each row."""
        return np.repeat(np.arange(len(self.authors)), np.diff(self.starts))

    @property
    def last(self) -> np.ndarray:
        """The index of each author's last row."""
        return self.starts[1:] - 1

    def forecast(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictive mean and variance, (authors, dimensions), one period after each author's last."""
        drift = 0 if self.drift is None else self.drift
        return self.mean[self.last], self.variance[self.last] + self.uncertainty[self.last] + drift
