"""Conversion between ratings and the normalised values on which models train."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from authorlab.serialization.records import storable
from authorlab.utils.errors import UserError


@storable("recsys.RatingScale")
@dataclass(frozen=True)
class RatingScale:
    """The range and mean of the training ratings.

    A normalised rating is the deviation from the mean in quarters of the range. On a five-star scale that unit is one
    star, so one learning rate and one penalty suit every scale.
    """

    low: float
    high: float
    mean: float

    @classmethod
    def fit(cls, ratings: np.ndarray) -> Self:
        """Return the scale of `ratings`, which must not be empty."""
        if not len(ratings):
            raise UserError("no training row has a rating; check dataset.columns.rating")
        return cls(float(ratings.min()), float(ratings.max()), float(ratings.mean(dtype=float)))

    @property
    def unit(self) -> float:
        """A quarter of the range, or 1 if all ratings are equal."""
        return (self.high - self.low) / 4 or 1.0

    def normalize(self, ratings: np.ndarray) -> np.ndarray:
        """Return (`ratings` − mean) / unit, in float32."""
        return ((ratings - self.mean) / self.unit).astype(np.float32)

    def to_ratings(self, normalized: np.ndarray) -> np.ndarray:
        """Invert `normalize`, and clip the result to the range."""
        return (self.mean + self.unit * normalized.astype(float)).clip(self.low, self.high)
