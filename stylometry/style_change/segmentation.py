"""Find changes of author in a document without labels, by binary segmentation under a conditional logit."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import logit, softmax

from stylometry.style_change.windows import WINDOW_FEATURES, TokenizedDocument


@dataclass(frozen=True)
class SegmentationConfig:
    """The parameters of P(change at boundary t) ∝ prior odds × exp(w·xₜ) / boundaries, against 1 for no change.

    Attributes:
        window_lengths: The ascending numbers of tokens on each side of a boundary that are compared.
        short_word_length: The maximum number of characters in a short word, which is mostly a function word.
        change_prior: The prior probability that a segment has a change.
        weights: w: for each of `WINDOW_FEATURES`, one weight per window length.
    """

    window_lengths: Annotated[list[PositiveInt], Field(min_length=1)]
    short_word_length: PositiveInt
    change_prior: Annotated[float, Field(gt=0, lt=1)]
    weights: dict[str, list[float]]

    def __post_init__(self) -> None:
        if self.window_lengths != sorted(self.window_lengths):
            raise ValueError("window_lengths must be ascending")
        lengths = {name: len(values) for name, values in self.weights.items()}
        if lengths != dict.fromkeys(WINDOW_FEATURES, len(self.window_lengths)):
            raise ValueError(f"weights needs one value per window length for each of {', '.join(WINDOW_FEATURES)}")


def compute_change_posterior(features: np.ndarray, config: SegmentationConfig) -> np.ndarray:
    """Return the probability of a segment's one change at each boundary, given `TokenizedDocument.compute_features`."""
    weights = np.array([config.weights[name] for name in WINDOW_FEATURES])
    offset = logit(config.change_prior) - np.log(len(features))
    logits = np.einsum("bwf,fw->b", features, weights) + offset
    logits[features[:, 0, -1] == 0] = -np.inf  # one side has no tokens
    return softmax(np.append(logits, 0))[:-1]


def segment_document(paragraphs: list[str], config: SegmentationConfig) -> tuple[np.ndarray, np.ndarray]:
    """Split a document recursively at its most probable boundary, while a change is more probable than none.

    Returns:
        For each boundary, its highest probability of a change in any segment, and whether the document was split there.
    """
    document = TokenizedDocument.from_paragraphs(paragraphs, config.short_word_length)
    probabilities = np.zeros(len(paragraphs) - 1)
    is_change = np.zeros(len(paragraphs) - 1, bool)
    segments = [(0, len(paragraphs))]
    while segments:
        start, stop = segments.pop()
        if stop - start < 2:
            continue
        posterior = compute_change_posterior(document.compute_features(start, stop, config.window_lengths), config)
        probabilities[start : stop - 1] = np.maximum(probabilities[start : stop - 1], posterior)
        if posterior.sum() > 0.5:
            boundary = start + int(posterior.argmax())
            is_change[boundary] = True
            segments += [(start, boundary + 1), (boundary + 1, stop)]
    return probabilities, is_change
