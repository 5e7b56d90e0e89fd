"""R-DGEA as a `LightningModule` on tensors, for any `Trainer` and `DataLoader`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, override

import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dgea.recurrent.contrastive_network import ContrastiveConfig, ContrastiveForecaster, Forecasts, Histories
from dgea.recurrent.network import SequenceKind

type TensorBatch = Sequence[Tensor] | Mapping[str, Tensor]


class Batch(NamedTuple):
    """The tensors of a batch, in the order of a tuple or by the keys of a dict. The first two are required.

    Attributes:
        means: Each history's period means, (batch, steps, dimensions), oldest first and padded at the end.
        vectors: Texts of the period after their history, (texts, dimensions).
        counts: The number of texts per step, (batch, steps), where 0 marks padding. The default is 1.
        gaps: The number of periods since the previous step, (batch, steps). The default is consecutive periods.
        variances: The within-period variance, averaged over dimensions, (batch, steps). The default is 0.
        authors: Each history's author as an integer, (batch,). By default all are distinct.
        labels: The index in the batch of each text's history, (texts,). By default text i follows history i.
    """

    means: Tensor
    vectors: Tensor
    counts: Tensor | None = None
    gaps: Tensor | None = None
    variances: Tensor | None = None
    authors: Tensor | None = None
    labels: Tensor | None = None


class RDGEAModule(pl.LightningModule):
    """Minimises −log p(author | text, histories), plus the texts' negative log-likelihood for the variance.

    The other histories of a batch are a text's negatives. Vectors should be centred, with a mean variance of about 1.
    A batch is a tuple or a dict of the tensors `means` and `vectors`, and optionally `counts`, `gaps`, `variances`,
    `authors` and `labels`.

    Args:
        dimension_count: The size of a text's vector.
        learning_rate: AdamW's learning rate.
        config: The sizes of the network, its dropout and its weight decay. None gives the defaults.
        sequence: `lstm`, `gru` or `transformer`.
        variance_floor: The constant added to every variance.
        has_variance: False gives every author unit variance.
        starts_as_average: Whether the untrained network is a moving average, and not random.

    Examples:
        >>> import torch
        >>> from dgea import RDGEAModule
        >>> means = torch.eye(3)[:, None].expand(3, 5, 3)  # authors × periods × dimensions
        >>> module = RDGEAModule(dimension_count=3).eval()
        >>> module.compute_logits(torch.eye(3), module(means)).argmax(dim=1).tolist()
        [0, 1, 2]
    """

    def __init__(
        self,
        dimension_count: int,
        learning_rate: float = 2e-3,
        config: ContrastiveConfig | None = None,
        sequence: SequenceKind = "lstm",
        variance_floor: float = 1e-4,
        has_variance: bool = True,
        starts_as_average: bool = True,
    ) -> None:
        super().__init__()
        self.dimension_count = dimension_count
        self.learning_rate = learning_rate
        self.config = config or ContrastiveConfig()
        self.network = ContrastiveForecaster(
            dimension_count, variance_floor, self.config, sequence, has_variance, starts_as_average
        )

    def forward(
        self, means: Tensor, counts: Tensor | None = None, gaps: Tensor | None = None, variances: Tensor | None = None
    ) -> Forecasts:
        """Return the `mean`, `variance` and `log_prior` of the period after each history, as `Batch` describes it."""
        if means.ndim != 3 or means.shape[2] != self.dimension_count:
            expected = f"(batch, steps, {self.dimension_count})"
            raise ValueError(f"means must have shape {expected}, and has shape {tuple(means.shape)}")
        shape = means.shape[:2]
        counts = means.new_ones(shape) if counts is None else counts
        gaps = torch.arange(shape[1], device=means.device).clamp(max=1).expand(shape) if gaps is None else gaps
        variances = means.new_zeros(shape) if variances is None else variances
        for name, values in {"counts": counts, "gaps": gaps, "variances": variances}.items():
            if values.shape != shape:
                raise ValueError(f"{name} must have shape {tuple(shape)}, and has shape {tuple(values.shape)}")
        is_observed = counts > 0
        if not is_observed[:, 0].all() or (is_observed[:, 1:] > is_observed[:, :-1]).any():
            raise ValueError("counts must be positive in each history's first steps, and 0 only in trailing padding")
        scalars = (values.to(means.dtype) for values in (counts.where(is_observed, 1), gaps, variances))
        return self.network(Histories(means, *scalars, is_observed.sum(dim=1)))  # type: ignore[call-arg]

    def compute_logits(self, vectors: Tensor, forecasts: Forecasts) -> Tensor:
        """Return the logit of each of `forecasts` for each of `vectors`, of shape (texts, batch)."""
        return self.network.compute_logits(vectors, forecasts)

    def compute_loss(self, batch: TensorBatch) -> Tensor:
        """Return the mean loss per text of `batch`."""
        tensors = Batch(**batch) if isinstance(batch, Mapping) else Batch(*batch)
        forecasts = self(tensors.means, tensors.counts, tensors.gaps, tensors.variances)
        vectors = tensors.vectors
        labels = torch.arange(len(tensors.means), device=vectors.device) if tensors.labels is None else tensors.labels
        if vectors.shape != (expected := (len(labels), self.dimension_count)):
            raise ValueError(f"vectors must have shape {expected}, and has shape {tuple(vectors.shape)}")
        logits = self.compute_logits(vectors, forecasts)
        if tensors.authors is not None:  # the true author's histories of other periods are not negatives
            is_other_period = (tensors.authors[:, None] == tensors.authors).fill_diagonal_(False)
            logits = logits.masked_fill(is_other_period[labels], -torch.inf)
        squared_errors = (vectors - forecasts.mean.detach()[labels]).square()
        variance = forecasts.variance[labels]
        return cross_entropy(logits, labels) + (variance.log() + squared_errors / variance).mean() / 2

    @override
    def training_step(self, batch: TensorBatch) -> Tensor:
        return self.compute_loss(batch)

    @override
    def validation_step(self, batch: TensorBatch, batch_index: int) -> None:
        self.log("val_loss", self.compute_loss(batch), sync_dist=True)

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), self.learning_rate, weight_decay=self.config.weight_decay)
