"""R-DGEA's network for the contrastive loss, which scores authors as well as forecasting their Gaussians."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from dgea.recurrent.network import SEQUENCE_CLASSES, SequenceKind

RESIDUAL_SCALE = 0.1  # slows the wide linear layers, which would otherwise overfit before the gates learn
SCALAR_FEATURE_COUNT = 4  # log count, log gap, agreement with the previous period, and within-period variance


@dataclass(frozen=True)
class ContrastiveConfig:
    """The hyperparameters that only the contrastive loss has.

    Attributes:
        hidden_size: The width of the sequence model's state and of the variance MLP.
        summary_size: The number of linear summaries of a period's mean that the sequence model reads.
        max_history: The number of an author's latest active periods that a forecast reads.
        max_batch_texts: A batch's texts are subsampled to this many.
        dropout: The dropout rate on the vectors of texts and authors.
        weight_decay: AdamW's weight decay.
    """

    hidden_size: PositiveInt = 32
    summary_size: PositiveInt = 8
    max_history: PositiveInt = 32
    max_batch_texts: PositiveInt = 2048
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    weight_decay: NonNegativeFloat = 0.05


class Histories(NamedTuple):
    """Sequences of period statistics in scaled units, padded at the end.

    Attributes:
        means: The period means, (batch, steps, width).
        counts: The numbers of documents, (batch, steps).
        gaps: The numbers of periods since the previous step, (batch, steps).
        variances: The within-period variances, averaged over the dimensions, (batch, steps).
        lengths: The numbers of steps that are not padding, (batch,).
    """

    means: Tensor
    counts: Tensor
    gaps: Tensor
    variances: Tensor
    lengths: Tensor


class Forecasts(NamedTuple):
    """Each author's next period: `mean` and `variance`, (batch, width), and an unnormalised `log_prior`, (batch,)."""

    mean: Tensor
    variance: Tensor
    log_prior: Tensor


class ContrastiveForecaster(nn.Module):
    """An LSTM weights an author's past period means into φ, and an MLP gives the variance σ².

    φ = Σₛ wₛ d̄ₛ / (Σₛ wₛ + λ), where the LSTM sets each wₛ through input and forget gates, and the shrinkage λ.
    A text x has the logit τ log N(Px; TPφ, σ²) + log prior, where the projection P and the transition T are learned
    residuals on the identity.

    Args:
        width: The number of dimensions.
        floor: The constant added to every variance.
        config: The sizes and the dropout rate.
        sequence: The architecture in place of the LSTM.
        has_variance: False gives every author unit variance.
        starts_as_average: Whether the untrained network is a moving average, and not random.
    """

    def __init__(
        self,
        width: int,
        floor: float,
        config: ContrastiveConfig,
        sequence: SequenceKind = "lstm",
        has_variance: bool = True,
        starts_as_average: bool = True,
    ) -> None:
        super().__init__()
        self.floor = floor
        self.summary = nn.Linear(width, config.summary_size)
        self.sequence = SEQUENCE_CLASSES[sequence](config.summary_size + SCALAR_FEATURE_COUNT, config.hidden_size)
        self.gates = nn.Linear(config.hidden_size, 4)  # forget, input, log shrinkage and log prior
        self.variance_head = None
        if has_variance:
            hidden_layer = nn.Linear(width + SCALAR_FEATURE_COUNT, config.hidden_size)
            self.variance_head = nn.Sequential(hidden_layer, nn.ReLU(), nn.Linear(config.hidden_size, width))
        self.projection = nn.Linear(width, width, bias=False)
        self.transition = nn.Linear(width, width, bias=False)
        self.log_temperature = nn.Parameter(torch.zeros(()))
        self.dropout = nn.Dropout(config.dropout)
        if starts_as_average:
            for layer in (self.gates, self.projection, self.transition, *(self.variance_head or [])[-1:]):
                for parameter in layer.parameters():
                    nn.init.zeros_(parameter)

    def forward(self, histories: Histories) -> Forecasts:
        """Forecast the period after each history."""
        means, counts, gaps, variances, lengths = histories
        steps = torch.arange(means.shape[1], device=means.device)
        is_observed = steps < lengths[:, None]
        agreement = functional.pad((means[:, 1:] * means[:, :-1]).mean(dim=2), (1, 0))
        scalars = torch.stack([counts.log(), gaps.log1p(), agreement, variances], dim=2)
        inputs = torch.cat([RESIDUAL_SCALE * self.summary(means), scalars], dim=2)
        states = self.sequence(inputs.transpose(0, 1))[0].transpose(0, 1)
        last_states = states[torch.arange(len(states), device=means.device), lengths - 1]
        gates = self.gates(states).float()
        _, _, log_shrinkage, log_prior = self.gates(last_states).float().unbind(dim=1)

        log_forget = functional.logsigmoid(gates[..., 0] + 1) * is_observed
        log_weights = log_forget.sum(dim=1, keepdim=True) - log_forget.cumsum(dim=1) + gates[..., 1] + counts.log() / 2
        log_weights = log_weights.masked_fill(~is_observed, -torch.inf)
        weights = torch.cat([log_weights, log_shrinkage[:, None]], dim=1).softmax(dim=1)[:, :-1]
        mean = torch.einsum("bs,bsw->bw", weights.to(means.dtype), means)

        log_variance = torch.zeros_like(mean)
        if self.variance_head is not None:
            mean_scalars = (weights[..., None] * scalars).sum(dim=1)
            log_variance = self.variance_head(torch.cat([mean, mean_scalars], dim=1).detach())
        return Forecasts(mean, log_variance.exp() + self.floor, 3 * log_prior)

    def project_means(self, means: Tensor) -> Tensor:
        """Return TPφ for the forecast `means` φ, (authors, width)."""
        means = means + RESIDUAL_SCALE * self.projection(means)
        return means + RESIDUAL_SCALE * self.transition(self.dropout(means))

    def compute_logits(self, vectors: Tensor, forecasts: Forecasts) -> Tensor:
        """Return the logit of each author for each of `vectors`, (texts, width), as (texts, authors)."""
        temperature = 2 * vectors.shape[1] ** -0.5 * self.log_temperature.exp()
        vectors = self.dropout(vectors)
        vectors = vectors + RESIDUAL_SCALE * self.projection(vectors)
        mean = self.project_means(forecasts.mean)
        precision = 1 / forecasts.variance
        linear = precision * mean
        constant = -0.5 * (linear * mean - precision.log()).sum(dim=1)
        coefficients = torch.cat([linear, -0.5 * (precision - 1)], dim=1)
        log_densities = torch.cat([vectors, vectors.square()], dim=1) @ coefficients.T + constant
        return temperature * log_densities + forecasts.log_prior
