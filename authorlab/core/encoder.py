"""The base class of every encoder."""

from dataclasses import dataclass
from typing import Any, ClassVar

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus


@dataclass
class Encoder:
    """Turns rows into features. This base class produces none, for models that read no text.

    Parameters are dataclass fields. What `fit` learns goes in attributes that end in `_`, which are saved.
    """

    reads_text: ClassVar[bool] = True  # False if it cannot encode a text that has no stored vector

    def prepare(self, data: Corpus, accelerator: str) -> Any:
        """Compute the stateless part of the encoding. Pass costly work through `data.cached`, so that folds share it.

        Args:
            data: The rows to encode.
            accelerator: The value of `trainer.accelerator`.

        Returns:
            Any value, which `fit` and `transform` receive as `prepared`.
        """
        return None

    def fit(self, prepared: Any, data: Corpus) -> None:
        """Learn from the training rows `data`, and from the `prepared` value for them."""

    def transform(self, prepared: Any, data: Corpus) -> Any:
        """Return the features of `data`, indexable by an array of row positions. By default they are `prepared`."""
        return prepared

    def untuned(self) -> Encoder:
        """Return the encoder without any fine-tuning on authors, which would bias a test for change points."""
        return self

    def fit_transform(self, data: Corpus, context: Context) -> Any:
        """Fit to `data`, and return its features. Override it if fitting needs the `context`."""
        prepared = self.prepare(data, context.accelerator)
        self.fit(prepared, data)
        return self.transform(prepared, data)
