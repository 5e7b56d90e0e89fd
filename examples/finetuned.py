"""An attributor that fine-tunes a pretrained Hugging Face transformer."""

from dataclasses import dataclass, field
from itertools import batched
from typing import Any, cast, override

import numpy as np
import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from authorlab.core.capabilities import AuthorScores
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.core.training import train
from authorlab.encoders.layout import get_texts
from authorlab.encoders.text import TextEncoder


class FineTuning(pl.LightningModule):
    """Minimises the cross-entropy of the sequence classifier `network`."""

    def __init__(self, network: Any, learning_rate: float) -> None:
        super().__init__()
        self.network = network.train()  # `from_pretrained` returns it in evaluation mode
        self.learning_rate = learning_rate

    @override
    def training_step(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        loss = self.network(**batch).loss
        self.log("cross_entropy", loss)
        return loss

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), self.learning_rate)


@dataclass
class FineTunedAttributor(Model, AuthorScores):
    """Trains `pretrained` with a new head of one logit per author, on the first `max_length` tokens of each text."""

    pretrained: str
    max_length: int
    batch_size: int
    epochs: int
    learning_rate: float
    tokenizer_: Any = field(init=False)
    network_: Any = field(init=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        self.tokenizer_ = AutoTokenizer.from_pretrained(self.pretrained)
        network = AutoModelForSequenceClassification.from_pretrained(self.pretrained, num_labels=len(data.authors))
        examples: Any = list(zip(self._get_texts(data)[data.link_rows], data.link_authors.tolist()))
        loader = DataLoader(examples, self.batch_size, shuffle=True, collate_fn=self._collate_examples)
        module = train(FineTuning(network, self.learning_rate), context, self.epochs, train_dataloaders=loader)
        self.network_ = module.network

    @override
    def author_scores(self, data: Corpus) -> np.ndarray:
        batches = map(self._tokenize, batched(self._get_texts(data), self.batch_size, strict=False))
        with torch.no_grad():
            logits = [self.network_(**batch).logits for batch in batches]
        return torch.cat([torch.empty(0, len(self.authors_)), *logits]).numpy()

    def _get_texts(self, data: Corpus) -> np.ndarray:
        return get_texts(data, cast(TextEncoder, self.encoder).layout)

    def _collate_examples(self, examples: list[tuple[str, int]]) -> dict[str, torch.Tensor]:
        texts, authors = zip(*examples)
        return {**self._tokenize(texts), "labels": torch.tensor(authors)}

    def _tokenize(self, texts: tuple[str, ...]) -> Any:
        options = {"padding": True, "truncation": True, "max_length": self.max_length, "return_tensors": "pt"}
        return self.tokenizer_(list(texts), **options)
