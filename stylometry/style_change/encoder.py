"""The encoder of style-change detection, which can fine-tune a transformer on labelled boundaries."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from authorlab.core.context import Context
from authorlab.core.encoder import Encoder
from authorlab.encoders.sentence.encoder import SentenceEncoder
from authorlab.encoders.sentence.hub import resolve_commit, resolve_repository
from authorlab.utils.devices import resolve_precision
from authorlab.utils.errors import UserError
lazy from stylometry.style_change.network import BoundaryNetwork, build_network
lazy from stylometry.style_change.tuning import tune_network


@dataclass
class ParagraphEncoder(Encoder):
    """Produces no features. With `tune`, the model has it train a transformer that scores paragraph boundaries.

    Attributes:
        model: The Hugging Face name or the directory of a sentence-transformers model.
        revision: A branch, tag or commit.
        precision: The floating-point type; `auto` is bfloat16 where the hardware supports it.
        batch_tokens: The tokens per batch.
        tune: Whether to fine-tune and use the transformer.
        tune_epochs: The epochs of fine-tuning.
        tune_rate: The peak learning rate.
        tune_warmup: The fraction of the steps over which the learning rate rises.
        tune_head_factor: The factor of the learning rate of the new output layer.
        tune_documents: The maximum number of documents to fine-tune on, or None for all.
        max_tokens: The number of tokens to which a paragraph is truncated.
        layout: Whether spacing and the form of quotation marks and dashes count in n-grams.
        revision_: The commit that it was fitted with, or None for a directory.
        weights_: The fine-tuned `state_dict`, if any.
    """

    model: str
    revision: str | None
    precision: Literal["auto", "float32", "bfloat16"]
    batch_tokens: PositiveInt
    tune: bool
    tune_epochs: PositiveInt
    tune_rate: PositiveFloat
    tune_warmup: Annotated[float, Field(ge=0, le=1)]
    tune_head_factor: PositiveFloat = 20
    tune_documents: PositiveInt | None = None
    max_tokens: PositiveInt = 128
    layout: bool = True
    revision_: str | None = field(init=False, default=None)
    weights_: dict[str, np.ndarray] | None = field(init=False, default=None)

    @classmethod
    def from_sentence_encoder(cls, encoder: SentenceEncoder) -> Self:
        """Return an encoder with the parameters that it shares with `encoder`, which must have `tune` set."""
        if not encoder.tune:
            raise UserError("model=style_change uses a transformer only if it is fine-tuned; add encoder.tune=true")
        return cls(
            **{item.name: vars(encoder)[item.name] for item in fields(cls) if item.init and item.name in vars(encoder)}
        )

    def fit_boundaries(self, documents: list[list[str]], labels: list[np.ndarray], context: Context) -> None:
        """Fine-tune the transformer on the `labels` of the boundaries between the paragraphs of `documents`."""
        self.revision_ = resolve_commit(resolve_repository(self.model), self.revision)
        self._runtime["accelerator"] = context.accelerator
        selected = slice(self.tune_documents)
        is_mixed_precision = resolve_precision(self.precision, context.accelerator) == "bfloat16"
        self.weights_ = tune_network(self, documents[selected], labels[selected], is_mixed_precision, context)

    def compute_boundary_logits(self, documents: list[list[str]]) -> np.ndarray:
        """Return the fine-tuned transformer's log-odds of a change at each boundary of `documents`."""
        is_mixed_precision = resolve_precision(self.precision, self._accelerator) == "bfloat16"
        return self._network.predict_logits(documents, self.batch_tokens, is_mixed_precision)

    @property
    def _accelerator(self) -> str:
        return self._runtime.get("accelerator", "auto")

    @cached_property
    def _runtime(self) -> dict[str, str]:
        """The accelerator of this process's fit, which is never saved."""
        return {}

    @cached_property
    def _network(self) -> BoundaryNetwork:
        return build_network(self.model, self.revision_, self.max_tokens, self._accelerator, self.weights_)
