"""R-DGEA's network for the likelihood loss, as in the paper."""

from dataclasses import dataclass
from math import exp, gcd, log
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

type SequenceKind = Literal["lstm", "gru", "transformer"]
type VarianceKind = Literal["mlp", "mean", "lstm", "single"]

MAX_HEAD_COUNT = 8
POSITION_SCALE = 0.1  # a period's mean varies by less than 1, and must not be dominated by its position


@dataclass(frozen=True)
class MovingAverageConfig:
    """The initialisation of the network as an exponential moving average.

    Attributes:
        decay: The factor on the average per step.
        input_gain: The factor that keeps inputs in the linear range of tanh. The output is divided by it.
        output_gate_bias: The bias of an LSTM's output gate.
    """

    decay: Annotated[float, Field(gt=0, lt=1)] = 0.6
    input_gain: PositiveFloat = 0.25
    output_gate_bias: float = 2.0


class CausalTransformer(nn.Module):
    """One pre-norm layer with sinusoidal positions, with the call signature of a recurrent module."""

    def __init__(self, input_width: int, output_width: int) -> None:
        super().__init__()
        head_count = gcd(input_width, MAX_HEAD_COUNT)
        self.layer = nn.TransformerEncoderLayer(input_width, head_count, 2 * input_width, dropout=0, norm_first=True)
        self.output = nn.Linear(input_width, output_width)

    def forward(self, inputs: Tensor) -> tuple[Tensor, None]:
        """Return the outputs for `inputs`, (steps, batch, width), and None in place of a hidden state."""
        steps = torch.arange(len(inputs), device=inputs.device)
        columns = torch.arange(inputs.shape[2], device=inputs.device)
        angles = steps[:, None, None] * 1e-4 ** (columns // 2 * 2 / len(columns)) + columns % 2 * torch.pi / 2
        return self.output(self.layer(inputs + POSITION_SCALE * angles.sin(), src_mask=steps[:, None] < steps)), None


SEQUENCE_CLASSES: dict[str, Any] = {"lstm": nn.LSTM, "gru": nn.GRU, "transformer": CausalTransformer}


class Forecaster(nn.Module):
    """Maps each prefix of an author's period statistics to the next period's mean and variance, in scaled units.

    Args:
        width: The number of dimensions.
        floor: The constant added to every variance.
        sequence: The architecture that reads the period means.
        variance: The source of the variance: an MLP of the mean, none, an LSTM of past variances, or one per author.
        author_count: The number of authors, for `variance="single"`.
        moving_average: The initialisation as a moving average, or None for a random one.
    """

    def __init__(
        self,
        width: int,
        floor: float,
        sequence: SequenceKind = "lstm",
        variance: VarianceKind = "mlp",
        author_count: int = 0,
        moving_average: MovingAverageConfig | None = None,
    ) -> None:
        super().__init__()
        self.floor = floor
        self.variance_kind = variance
        self.moving_average = moving_average
        has_gate_input = moving_average is not None and sequence != "transformer"
        self.sequence = SEQUENCE_CLASSES[sequence](width + 1 if has_gate_input else width, width)
        if variance == "mlp":
            self.variance_head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        elif variance == "lstm":
            self.variance_sequence = nn.LSTM(width, width)
            output_layer = nn.Linear(width, width)
            nn.init.ones_(output_layer.bias)  # a ReLU that starts at zero stays there, with an enormous loss
            self.variance_head = nn.Sequential(nn.Linear(width, width), nn.Tanh(), output_layer, nn.ReLU())
        elif variance == "single":
            self.log_variance = nn.Parameter(torch.zeros(author_count, width))
        if moving_average:
            self._initialize_as_moving_average(moving_average)

    def forward(
        self, means: Tensor, variances: Tensor, counts: Tensor, authors: Tensor, positions: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Forecast the period after each selected step.

        Args:
            means: The period means, (steps, batch, width).
            variances: The period variances, (steps, batch, width).
            counts: The numbers of documents, (steps, batch).
            authors: Each author's index in training, or −1, (batch,).
            positions: The selected indices into the flattened (steps, batch).

        Returns:
            The forecast means and variances, each (positions, width).
        """
        mean = self._forecast_means(means, counts).flatten(0, 1)[positions]
        if self.variance_kind == "mlp":
            variance = self.variance_head(mean).exp()
        elif self.variance_kind == "lstm":
            variance = self.variance_head(self.variance_sequence(variances)[0].flatten(0, 1)[positions])
        elif self.variance_kind == "single":
            indices = authors[positions % len(authors)]
            variance = torch.where(
                indices[:, None] < 0, self.log_variance.mean(dim=0), self.log_variance[indices]
            ).exp()
        else:
            variance = torch.ones_like(mean)
        return mean, variance + self.floor

    @torch.no_grad()
    def _initialize_as_moving_average(self, config: MovingAverageConfig) -> None:
        """Set the weights so that φₜ₊₁ ≈ (1 − gₜ) φₜ + gₜ d̄ₜ with unit variance. `_forecast_means` defines gₜ."""
        if isinstance(self.sequence, CausalTransformer):
            for parameter in self.sequence.output.parameters():
                parameter.zero_()
        else:
            # PyTorch orders the gates as input, forget, cell and output, or as reset, update and new.
            width = self.sequence.hidden_size
            gate_signs = [1.0, -1, 0, 0] if isinstance(self.sequence, nn.LSTM) else [0.0, -1, 0]
            signs = torch.tensor(gate_signs).repeat_interleave(width)
            input_weights, _, bias, _ = (parameter.zero_() for parameter in self.sequence.parameters())
            input_weights.split(width)[2][:, :-1].diagonal().fill_(config.input_gain)
            input_weights[:, -1] = signs
            bias.copy_(signs * log((1 - config.decay) / config.decay))
            bias[3 * width :] = config.output_gate_bias
        if self.variance_kind == "mlp":
            for parameter in self.variance_head[-1].parameters():
                parameter.zero_()

    def _forecast_means(self, means: Tensor, counts: Tensor) -> Tensor:
        """Run the sequence model. A moving average has gₜ = √nₜ / Zₜ, with Zₜ = decay × Zₜ₋₁ + √nₜ."""
        config = self.moving_average
        if config is None:
            return self.sequence(means)[0]
        steps = torch.arange(len(counts), device=counts.device)
        weights = counts.sqrt()
        decays = (config.decay ** (steps[:, None] - steps).abs()).tril().to(counts.dtype)
        totals = decays @ weights + decays[:, :1] * weights[0] * config.decay / (1 - config.decay)
        if isinstance(self.sequence, CausalTransformer):  # it has no gates, so it learns a residual on the average
            average = torch.tensordot(decays, weights[..., None] * means, 1) / totals[..., None]
            return average + self.sequence(means)[0] / config.input_gain
        odds_ratios = weights / (totals - weights) * config.decay / (1 - config.decay)  # 1 for constant counts
        states = self.sequence(torch.cat([means, odds_ratios.log()[..., None]], dim=2))[0] / config.input_gain
        return states * (1 + exp(-config.output_gate_bias)) if isinstance(self.sequence, nn.LSTM) else states


def compute_gaussian_loss(mean: Tensor, variance: Tensor, count: Tensor, observed: Tensor, scatter: Tensor) -> Tensor:
    """Return twice the documents' negative log-likelihood, up to a constant, from their sufficient statistics.

    Args:
        mean: The forecast means, (rows, width).
        variance: The forecast variances, (rows, width).
        count: The numbers of documents, (rows,).
        observed: Their means, (rows, width).
        scatter: Their summed squared deviations from `observed`, (rows, width).
    """
    count = count[:, None]
    return (count * variance.log() + (count * (observed - mean) ** 2 + scatter) / variance).sum()
