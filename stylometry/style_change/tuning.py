"""Fine-tune a transformer on labelled paragraph boundaries, under Lightning."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, override

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from authorlab.core.context import Context
from authorlab.core.training import Network, train
from authorlab.core.training.schedules import build_warmup_schedule
from stylometry.style_change.network import build_network

if TYPE_CHECKING:
    from stylometry.style_change.encoder import ParagraphEncoder

SUB_BATCH_COUNT = 3  # a step's paragraphs are encoded in about this many groups of similar length, to save padding


class StyleChangeModule(Network):
    """Minimises the cross-entropy of a `BoundaryNetwork` on batches of whole documents."""

    def __init__(
        self, encoder: ParagraphEncoder, documents: list[list[str]], labels: list[np.ndarray], context: Context
    ) -> None:
        super().__init__()
        self.network = build_network(encoder.model, encoder.revision_, encoder.max_tokens, context.accelerator).train()
        self.encoder = encoder
        self.documents = documents
        self.labels = labels
        self.context = context
        token_count = sum(self.network.estimate_token_counts(document).sum() for document in documents)
        self.steps_per_epoch = int(np.clip(token_count // encoder.batch_tokens, 1, len(documents)))

    @override
    def batches(self, epoch: int) -> Iterator[dict[str, Any]]:
        for indices in np.array_split(self.context.rng(epoch).permutation(len(self.documents)), self.steps_per_epoch):
            labels = np.concatenate([self.labels[index] for index in indices])
            yield {"documents": [self.documents[index] for index in indices], "labels": torch.tensor(labels).float()}

    @override
    def training_step(self, batch: dict[str, Any]) -> Tensor:
        logits = self.network(batch["documents"], self.encoder.batch_tokens // SUB_BATCH_COUNT)
        return binary_cross_entropy_with_logits(logits, batch["labels"])

    @override
    def validates(self) -> bool:
        return False

    @override
    def configure_optimizers(self) -> Any:
        rate = self.encoder.tune_rate
        groups: Any = [
            {"params": self.network.transformer.parameters(), "lr": rate},
            {"params": self.network.head.parameters(), "lr": rate * self.encoder.tune_head_factor},
        ]
        optimizer = torch.optim.AdamW(groups, weight_decay=0, fused=self.can_fuse)
        return build_warmup_schedule(optimizer, self.trainer, self.steps_per_epoch, self.encoder.tune_warmup)


def tune_network(
    encoder: ParagraphEncoder,
    documents: list[list[str]],
    labels: list[np.ndarray],
    is_mixed_precision: bool,
    context: Context,
) -> dict[str, np.ndarray]:
    """Return the `state_dict` of a `BoundaryNetwork` that is trained on `documents` as `encoder` specifies."""
    precision = "bf16-mixed" if is_mixed_precision else "32-true"
    module = train(
        lambda: StyleChangeModule(encoder, documents, labels, context),
        context,
        encoder.tune_epochs,
        precision=precision,
    )
    return {name: tensor.cpu().numpy() for name, tensor in module.network.state_dict().items()}
