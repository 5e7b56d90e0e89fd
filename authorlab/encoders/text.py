"""The encoder of models that read the texts themselves."""

from dataclasses import dataclass

from authorlab.core.encoder import Encoder


@dataclass
class TextEncoder(Encoder):
    """Produces no features.

    Attributes:
        layout: Whether spacing and the form of quotation marks and dashes count, for the model or its members.
    """

    layout: bool
