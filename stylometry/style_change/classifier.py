"""The classifier of labelled paragraph boundaries."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.neural_network import MLPClassifier

from authorlab.serialization.records import storable


@dataclass(frozen=True)
class ClassifierConfig:
    """The parameters of the ensemble of perceptrons.

    Attributes:
        member_count: The number of networks, whose logits are averaged.
        width: The hidden units of each.
        penalty: The L2 penalty on the weights.
        epochs: The passes over the training boundaries.
        max_z: The limit on the magnitude of a standardised feature.
    """

    member_count: PositiveInt = 5
    width: PositiveInt = 64
    penalty: NonNegativeFloat = 0.5
    epochs: PositiveInt = 20
    max_z: PositiveInt = 5


@storable("stylometry.BoundaryClassifier")
@dataclass
class BoundaryClassifier:
    """An ensemble of perceptrons with one hidden layer, stored as one wide network.

    Attributes:
        mean: The mean of each feature.
        deviation: The standard deviation of each feature.
        max_z: The limit on the magnitude of a standardised feature.
        hidden_weights: The first layer, (features, units).
        hidden_biases: Its biases.
        output_weights: The second layer, (units,).
        output_bias: Its bias.
    """

    mean: np.ndarray
    deviation: np.ndarray
    max_z: float
    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    output_bias: float

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, config: ClassifierConfig, rng: np.random.Generator) -> Self:
        """Fit to `features`, (boundaries, features), and their Boolean `labels`."""
        mean = features.mean(axis=0)
        deviation = features.std(axis=0)
        deviation[deviation < 1e-6] = np.inf  # a constant feature stays 0 for new documents
        z_scores = ((features - mean) / deviation).clip(-config.max_z, config.max_z)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the epochs are a fixed budget
            members = [
                MLPClassifier((config.width,), alpha=config.penalty, max_iter=config.epochs, random_state=seed).fit(
                    z_scores, labels
                )
                for seed in rng.integers(2**31, size=config.member_count).tolist()
            ]
        return cls(
            mean,
            deviation,
            config.max_z,
            np.hstack([member.coefs_[0] for member in members]),
            np.concatenate([member.intercepts_[0] for member in members]),
            np.concatenate([member.coefs_[1][:, 0] for member in members]) / len(members),
            float(np.mean([member.intercepts_[1][0] for member in members])),
        )

    def compute_logits(self, features: np.ndarray) -> np.ndarray:
        """Return the log-odds of a change for each row of `features`."""
        z_scores = ((features - self.mean) / self.deviation).clip(-self.max_z, self.max_z)
        return (z_scores @ self.hidden_weights + self.hidden_biases).clip(0) @ self.output_weights + self.output_bias
