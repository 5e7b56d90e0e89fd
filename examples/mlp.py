"""A neural attributor: an ordinary `LightningModule`, and the model that trains it."""

from dataclasses import dataclass
from typing import Any, override

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from authorlab.core.capabilities import AuthorScores
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.core.training import train


class Classifier(pl.LightningModule):
    """A perceptron with one hidden layer of `width` units, from `features` inputs to a logit per author."""

    def __init__(self, features: int, width: int, authors: int, learning_rate: float) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.layers = nn.Sequential(nn.Linear(features, width), nn.ReLU(), nn.Dropout(0.2), nn.Linear(width, authors))

    @override
    def training_step(self, batch: list[Tensor], batch_index: int) -> Tensor:
        loss = nn.functional.cross_entropy(self.layers(batch[0]), batch[1])
        self.log("cross_entropy", loss)
        return loss

    @override
    def validation_step(self, batch: list[Tensor], batch_index: int) -> None:
        scores = self.layers(batch[0])
        self.log("val_loss", nn.functional.cross_entropy(scores, batch[1]))
        self.log("val_accuracy", (scores.argmax(dim=1) == batch[1]).float().mean())

    @override
    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam(self.parameters(), self.hparams["learning_rate"])
        scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=0)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "monitor": "val_loss"}}


@dataclass
class MLP(Model, AuthorScores):
    """Trains a `Classifier` on the encoder's vectors, and validates it on held-out training rows."""

    width: int
    epochs: int
    learning_rate: float

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        fold = context.hold_out(data)
        network = Classifier(data.features.shape[1], self.width, len(data.authors), self.learning_rate)
        batches, held_out = self._build_loader(fold.train, shuffle=True), self._build_loader(fold.test, shuffle=False)
        self.network_ = train(network, context, self.epochs, train_dataloaders=batches, val_dataloaders=held_out)

    @override
    def author_scores(self, data: Corpus) -> np.ndarray:
        with torch.no_grad():
            return self.network_.layers(torch.tensor(data.features)).numpy()

    def _build_loader(self, data: Corpus, shuffle: bool) -> DataLoader:
        texts, authors = data.written_by(self.authors_).nonzero()
        pairs = TensorDataset(torch.tensor(data.features[texts]), torch.tensor(authors).long())
        return DataLoader(pairs, batch_size=32, shuffle=shuffle)
