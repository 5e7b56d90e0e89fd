"""The parameters of SASRec."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from authorlab.utils.errors import UserError

type ProperFraction = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True)
class NetworkConfig:
    """The transformer.

    Attributes:
        dimensions: The width of the embeddings and of every layer.
        blocks: The number of self-attention blocks.
        heads: The number of attention heads, which must divide `dimensions`.
        max_length: The number of latest items that the network reads.
        dropout: The dropout rate of the embeddings and of each residual branch, rounded to a multiple of 1/256.
        initial_std: The standard deviation of the initial item embeddings.
    """

    dimensions: PositiveInt = 64
    blocks: PositiveInt = 2
    heads: PositiveInt = 2
    max_length: PositiveInt = 64
    dropout: ProperFraction = 0.1
    initial_std: PositiveFloat = 0.05

    def __post_init__(self) -> None:
        if self.dimensions % self.heads:
            raise UserError(f"network.heads={self.heads} must divide network.dimensions={self.dimensions}")


@dataclass(frozen=True)
class OptimizationConfig:
    """The loss, the optimiser and early stopping.

    Attributes:
        epochs: The maximum number of passes over the interactions.
        patience: The number of epochs without a higher validation nDCG after which training stops. 0 never stops.
        negatives: The number of sampled items in the softmax, shared by a batch. None is the full softmax.
        sampling_exponent: A negative is drawn in proportion to its number of users, raised to this power.
        batch_size: The number of interactions per step, rounded up to a multiple of `max_length`.
        min_steps: The least number of steps per epoch. Small data sets get smaller batches.
        learning_rate: The step size of AdamW.
        weight_decay: The decoupled weight decay of AdamW.
        averaging_epochs: The time constant of the moving average of the weights, which is the fitted network.
        bfloat16_products: Whether a CPU with bfloat16 instructions uses them for the matrix products of training.
        validation_users: The most users whose last item is held out. At most half of the users are.
    """

    epochs: PositiveInt = 100
    patience: NonNegativeInt = 8
    negatives: PositiveInt | None = 512
    sampling_exponent: NonNegativeFloat = 0.5
    batch_size: PositiveInt = 2048
    min_steps: PositiveInt = 16
    learning_rate: PositiveFloat = 0.004
    weight_decay: NonNegativeFloat = 0.05
    averaging_epochs: PositiveFloat = 1.0
    bfloat16_products: bool = True
    validation_users: NonNegativeInt = 2000
