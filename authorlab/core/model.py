"""The base class of every model. What a model can predict is declared through `capabilities`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import pandas as pd

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.encoder import Encoder


class Model(ABC):
    """A model of authors, which is fitted to an encoded `Corpus`.

    A subclass is a dataclass whose fields are the keys of its YAML file, validated against their annotations. What
    `fit` learns goes in attributes that end in `_`; `authorlab.serialization.values` lists the types that can be saved.
    A parameter annotated `Pipeline` arrives unfitted: fit a `clone()` of it under `context.child(name)`.

    Attributes:
        authors_: The training authors, which are set before `fit`.
        encoder: The encoder of its pipeline, for relating features to words.
    """

    fits_encoder: ClassVar[bool] = False  # True if it applies `encoder` itself, and so receives no `features`

    authors_: pd.Index
    encoder: Encoder

    @abstractmethod
    def fit(self, data: Corpus, context: Context) -> None:
        """Learn from `data`, whose `features` are the encoder's, with randomness and validation from `context`."""

    def get_unavailable_capabilities(self) -> tuple[type, ...]:
        """Return the protocols that it inherits but cannot serve, because of what its training data lacked."""
        return ()

    def adapt_encoder(self, encoder: Encoder) -> Encoder:
        """Return the encoder that the pipeline runs, given the configured, unfitted `encoder`."""
        return encoder

    def folds_at_once(self, data: Corpus, context: Context) -> int:
        """Return how many training sets the size of `data` to pass to `fit_together` at a time."""
        return 1

    @classmethod
    def fit_together(cls, models: Sequence[Self], data: Sequence[Corpus], contexts: Sequence[Context]) -> None:
        """Fit each of `models` to its element of `data`. An override batches the work, and changes no result."""
        for model, corpus, context in zip(models, data, contexts):
            model.fit(corpus, context)
