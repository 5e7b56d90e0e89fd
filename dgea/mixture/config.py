"""The parameters of M-DGEA's features."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

type Features = dict[str, np.ndarray]  # by name, each (texts, authors) or (authors,)
type Decay = Annotated[float, Field(gt=0, le=1)]
type FeatureName = Literal[
    "direction",
    "centroid_norm",
    "latest_output",
    "recent_output",
    "total_output",
    "staleness",
    "broad",
    "sharp",
    "words",
    "words_by_output",
    "characters",
    "characters_by_output",
]


@dataclass(frozen=True)
class FeatureConfig:
    """Parameters of the features.

    Attributes:
        excluded: The features that get no weight.
        min_reliability: The lower bound on a direction's within-author correlation.
        max_reliability: The upper bound on it.
        concentration: That of the `broad` kernel. `sharp` has four times as much, and e^±80 still fits float32.
        latest_output_decay: The decay per period of the text count in `latest_output`.
        recent_output_decay: The same for `recent_output`.
        word_ngram_length: The longest word n-gram.
        character_ngram_length: The longest character n-gram.
        max_ngram_count: The number of most frequent n-grams per kind.
        self_loop_weight: An author's weight as their own co-author, which decides for an author who has none.
    """

    excluded: list[FeatureName] = field(default_factory=list)
    min_reliability: Annotated[float, Field(gt=0, lt=1)] = 1e-3
    max_reliability: Annotated[float, Field(gt=0, lt=1)] = 0.99
    concentration: Annotated[float, Field(gt=0, le=20)] = 16
    latest_output_decay: Decay = 0.3
    recent_output_decay: Decay = 0.7
    word_ngram_length: PositiveInt = 2
    character_ngram_length: PositiveInt = 4
    max_ngram_count: PositiveInt = 1 << 19
    self_loop_weight: PositiveFloat = 1e-3
