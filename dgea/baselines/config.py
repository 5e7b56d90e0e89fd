"""The parameters of the neural baselines. A model imports these without importing its network, and so PyTorch."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

type Fraction = Annotated[float, Field(ge=0, lt=1)]


@dataclass
class Aut2VecConfig:
    """The parameters of `Aut2Vec`.

    Attributes:
        width: The size of the hidden layers.
        negatives: The number of random authors per true pair.
        epochs: The maximum number of epochs.
        patience: The number of epochs without improvement on held-out texts before training stops.
        batch_size: The number of true pairs per batch.
        learning_rate: Adam's learning rate.
    """

    width: PositiveInt
    negatives: PositiveInt
    epochs: PositiveInt
    patience: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat


@dataclass
class DARConfig:
    """The parameters of `DAR`.

    Attributes:
        static_width: The size of the static author vector.
        dynamic_width: The size of the dynamic author vector.
        mlp_width: The hidden size of the two MLPs.
        mlp_layers: Their number of linear layers.
        width: The size of the word vectors and of the LSTM's state.
        max_tokens: The number of tokens that are read from each text.
        negative_count: The maximum expected number of words that are sampled into a batch's softmax, besides its
            own. None gives the full softmax, as does a vocabulary that is no larger.
        noise_exponent: Those words are sampled by their frequency to this power.
        input_dropout: The variational dropout rate on the word vectors.
        layer_dropout: The dropout rate between the LSTM's layers.
        output_dropout: The variational dropout rate on the LSTM's output.
        weight_dropout: The dropout rate on the recurrent weights.
        epochs: The number of epochs.
        annealing: The final fraction of the steps, over which the learning rate falls linearly to zero.
        batch_size: The number of pairs of text and author per batch.
        learning_rate: Adam's learning rate.
        weight_decay: The L2 penalty on all parameters but the static vectors.
        author_penalty: The penalty on the static vector's squared norm, per example.
        static_init_std: The initial standard deviation of the static vectors.
        embedding_init_norm: The expected initial norm of a word vector.
        condition_init_std: The initial standard deviation of the map from author vectors to the LSTM's input.
        forget_gate_bias: The initial bias of the forget gates.
    """

    static_width: PositiveInt
    dynamic_width: PositiveInt
    mlp_width: PositiveInt
    mlp_layers: PositiveInt
    width: PositiveInt
    max_tokens: PositiveInt
    negative_count: PositiveInt | None
    noise_exponent: PositiveFloat
    input_dropout: Fraction
    layer_dropout: Fraction
    output_dropout: Fraction
    weight_dropout: Fraction
    epochs: PositiveInt
    annealing: Fraction
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    author_penalty: NonNegativeFloat
    static_init_std: PositiveFloat
    embedding_init_norm: PositiveFloat
    condition_init_std: PositiveFloat
    forget_gate_bias: float


@dataclass
class Usr2VecConfig:
    """The parameters of `Usr2Vec`.

    Attributes:
        width: The size of the word and author vectors.
        window: The maximum distance between the words of a skip-gram pair.
        word_epochs: The number of skip-gram epochs.
        word_learning_rate: The learning rate of skip-gram.
        word_init_norm: The expected initial norm of a word vector.
        subsampling_threshold: Skip-gram subsamples the words with a higher relative frequency.
        negatives: The number of random words per observed pair.
        noise_exponent: Random words are drawn by their frequency to this power.
        group_size: The number of pairs that share their random words, which makes their scores one matrix product.
        margin: The margin of the authors' hinge loss.
        epochs: The maximum number of epochs for the author vectors.
        patience: The number of epochs without improvement on held-out texts before training stops.
        batch_size: The maximum number of pairs per batch.
        min_batch_count: The minimum number of batches per epoch, so that a small corpus gets enough steps.
        learning_rate: The learning rate of the author vectors.
    """

    width: PositiveInt
    window: PositiveInt
    word_epochs: PositiveInt
    word_learning_rate: PositiveFloat
    word_init_norm: PositiveFloat
    subsampling_threshold: PositiveFloat
    negatives: PositiveInt
    noise_exponent: PositiveFloat
    group_size: PositiveInt
    margin: PositiveFloat
    epochs: PositiveInt
    patience: PositiveInt
    batch_size: PositiveInt
    min_batch_count: PositiveInt
    learning_rate: PositiveFloat
