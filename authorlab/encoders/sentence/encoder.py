"""The encoder that runs a sentence-transformers model."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, override

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.encoder import Encoder
from authorlab.encoders.sentence.hub import resolve_commit, resolve_repository
from authorlab.encoders.sentence.vector_cache import encode_with_cache
from authorlab.utils.devices import resolve_device, resolve_precision
lazy from authorlab.encoders.sentence.transformer import (
    BatchEncoder,
    build_batch_encoder,
    encode_texts,
    load_transformer,
    resolve_prompt,
)
lazy from authorlab.encoders.sentence.tuning import TuningConfig, tune_encoder

# E5 models are trained with a prefix that their config files do not declare.
E5_PATTERN = re.compile(r"\be5-(small|base|large)(?!.*instruct)", re.IGNORECASE)
E5_PROMPT = "query: "


@dataclass
class SentenceEncoder(Encoder):
    """Embeds texts with any sentence-transformers model. A long text is the weighted mean of its chunks.

    Attributes:
        model: The model's Hugging Face name, or its directory.
        precision: The floating-point type; `auto` is bfloat16 where the hardware supports it.
        batch_tokens: The tokens per batch on one CPU core.
        revision: A branch, tag or commit.
        quantize: Whether `precision=auto` runs a BERT in int8 on such a CPU, if that preserves its vectors.
        prompt: A prefix for every text; None for the model's own, and `auto` also knows that of E5 models.
        tune: Whether to fine-tune the model to tell the training authors apart.
        tune_epochs: The epochs of fine-tuning.
        tune_rate: The peak learning rate.
        tune_scale: The factor of the cosines in the softmax, which is the inverse temperature.
        tune_negatives: The maximum number of sampled authors in a step's softmax, besides those of its texts.
        tune_warmup: The fraction of the steps over which the learning rate rises.
        tune_embedding_factor: The factor of the embedding tables' learning rate, whose rows are updated rarely.
        tune_validation_texts: The maximum number of held-out texts that decide whether the tuning is kept.
        revision_: The commit that it was fitted with, or None for a directory.
        weights_: The fine-tuned `state_dict`, if any.
    """

    model: str
    precision: Literal["auto", "float32", "bfloat16"]
    batch_tokens: PositiveInt
    revision: str | None
    quantize: bool
    prompt: str | None
    tune: bool
    tune_epochs: PositiveInt
    tune_rate: PositiveFloat
    tune_scale: PositiveFloat = 20
    tune_negatives: PositiveInt = 4096
    tune_warmup: Annotated[float, Field(ge=0, le=1)] = 0.05
    tune_embedding_factor: PositiveFloat = 10
    tune_validation_texts: PositiveInt = 1000
    revision_: str | None = field(init=False, default=None)
    weights_: dict[str, np.ndarray] | None = field(init=False, default=None)

    @override
    def prepare(self, data: Corpus, accelerator: str) -> np.ndarray:
        texts = data.require("text", "a sentence encoder")
        self.revision_ = self.revision_ or resolve_commit(self._repository, self.revision)
        precision = self._resolve_precision(accelerator)
        if self.weights_:
            return self._encode_tuned(texts.tolist(), precision, accelerator)
        model_key = (self._repository, self.revision_, precision, self._prompt)

        def encode_missing(missing_texts: list[str]) -> Iterable[tuple[Sequence[int], np.ndarray]]:
            return encode_texts(self._build_batch_encoder(precision, accelerator), missing_texts, self.batch_tokens)

        def encode_rows(rows: pd.DataFrame) -> np.ndarray:
            return encode_with_cache([*model_key, self._list_local_files()], rows["text"].tolist(), encode_missing)

        return data.cached(model_key, encode_rows)

    @override
    def fit_transform(self, data: Corpus, context: Context) -> np.ndarray:
        vectors = self.prepare(data, context.accelerator)
        if not self.tune:
            return vectors
        config = TuningConfig(
            epochs=self.tune_epochs,
            learning_rate=self.tune_rate,
            batch_tokens=self.batch_tokens,
            is_mixed_precision=resolve_precision(self.precision, context.accelerator) == "bfloat16",
            scale=self.tune_scale,
            negative_count=self.tune_negatives,
            warmup_fraction=self.tune_warmup,
            embedding_rate_factor=self.tune_embedding_factor,
            max_validation_texts=self.tune_validation_texts,
        )
        model = load_transformer(self._repository, context.accelerator, self.revision_)
        prompt = resolve_prompt(model, self._prompt)
        self.weights_ = tune_encoder(model, prompt, replace(data, features=vectors), config, context)
        return self.prepare(data, context.accelerator)

    @override
    def untuned(self) -> SentenceEncoder:
        base = replace(self)
        base.revision_ = self.revision_
        return base

    @cached_property
    def _repository(self) -> str:
        return resolve_repository(self.model)

    @cached_property
    def _tuned_encoders(self) -> dict[str, BatchEncoder]:
        """The fine-tuned model by accelerator, once it is loaded."""
        return {}

    @property
    def _prompt(self) -> str | None:
        if self.prompt != "auto":
            return self.prompt
        return E5_PROMPT if E5_PATTERN.search(Path(self.model).name) else None

    def _resolve_precision(self, accelerator: str) -> str:
        precision = resolve_precision(self.precision, accelerator)
        can_quantize = self.quantize and self.precision == "auto" and precision == "bfloat16"
        return "int8" if can_quantize and resolve_device(accelerator) == "cpu" else precision

    def _build_batch_encoder(self, precision: str, accelerator: str) -> BatchEncoder:
        model = load_transformer(self._repository, accelerator, self.revision_, self.weights_)
        return build_batch_encoder(model, precision, self._prompt)

    def _encode_tuned(self, texts: list[str], precision: str, accelerator: str) -> np.ndarray:
        """Encode with the fine-tuned weights. These vectors belong to one fit, so they bypass the shared cache."""
        if accelerator not in self._tuned_encoders:
            self._tuned_encoders[accelerator] = self._build_batch_encoder(precision, accelerator)
        # An empty input is encoded as one empty text, which gives the result its width.
        positions, vectors = zip(*encode_texts(self._tuned_encoders[accelerator], texts or [""], self.batch_tokens))
        return np.vstack(vectors)[np.argsort(np.concatenate(positions))][: len(texts)]

    def _list_local_files(self) -> list[tuple[str, int]]:
        """List a model directory's files and modification times, which invalidate the cache if it is retrained."""
        return sorted((str(file.resolve()), file.stat().st_mtime_ns) for file in Path(self.model).rglob("*"))
