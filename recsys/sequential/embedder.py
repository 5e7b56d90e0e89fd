"""A fitted SASRec network, on interaction matrices."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
lazy import torch

from authorlab.core.training.config import TrainingConfig
from authorlab.serialization.records import storable
from authorlab.utils.devices import supports_cpu_bfloat16
from authorlab.utils.errors import UserError
from recsys.interactions import drop_negatives
from recsys.sequential.config import NetworkConfig, OptimizationConfig
from recsys.sequential.ordering import build_latest_windows
lazy from authorlab.core.training.networks import train
lazy from recsys.sequential.network import Transformer
lazy from recsys.sequential.training import SASRecModule

CPU_SECONDS_PER_INTERACTION = 3e-5  # per epoch, with the default network


@storable("recsys.SequenceEmbedder")
@dataclass(frozen=True)
class SequenceEmbedder:
    """Embeds histories and items with a trained transformer.

    Attributes:
        network: The fields of its `NetworkConfig`.
        weights: Its `state_dict`, as arrays.
    """

    network: dict[str, Any]
    weights: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls,
        interactions: csr_array,
        network: NetworkConfig,
        optimization: OptimizationConfig,
        context: TrainingConfig,
        initial_embeddings: np.ndarray | None = None,
    ) -> Self:
        """Train on the interaction matrix `interactions`. The other arguments are those of `SASRecModule`."""
        positives = drop_negatives(interactions)
        if np.diff(positives.indptr).max(initial=0) < 2:
            raise UserError("SASRec learns from consecutive items, but no user has two; add data")
        context = context.resolve_accelerator(CPU_SECONDS_PER_INTERACTION * positives.nnz * optimization.epochs)
        with _use_bfloat16_products(optimization.bfloat16_products and supports_cpu_bfloat16()):
            module = train(
                lambda: SASRecModule(positives, network, optimization, context, initial_embeddings),
                context,
                optimization.epochs,
                optimization.patience,
            )
        return cls(asdict(network), {name: value.numpy() for name, value in module.average.state_dict().items()})

    @property
    def item_embeddings(self) -> np.ndarray:
        """The item embeddings, of shape (items, dimensions)."""
        return self.weights["item_embeddings"]

    @cached_property
    def transformer(self) -> Transformer:
        """The network, on the CPU and in evaluation mode."""
        with torch.random.fork_rng(devices=[]):
            transformer = Transformer(len(self.item_embeddings), NetworkConfig(**self.network))
        transformer.load_state_dict({name: torch.tensor(value) for name, value in self.weights.items()})
        return transformer.eval()

    def embed_histories(self, interactions: csr_array) -> np.ndarray:
        """Return the state after each user's last item, of shape (users, dimensions). It is zero without an item."""
        if not interactions.shape[0]:
            return np.zeros((0, self.item_embeddings.shape[1]), np.float32)
        windows = torch.from_numpy(build_latest_windows(drop_negatives(interactions), self.network["max_length"]))
        transformer = self.transformer
        with torch.no_grad():
            states = transformer(windows.clamp(0), windows >= 0)[:, -1]
        return (states * (windows[:, -1:] >= 0)).numpy()

    def compute_logits(self, interactions: csr_array) -> np.ndarray:
        """Return the logit of each item being each user's next, of shape (users, items)."""
        return self.embed_histories(interactions) @ self.item_embeddings.T + self.weights["item_biases"]


@contextmanager
def _use_bfloat16_products(is_enabled: bool) -> Iterator[None]:
    """Let oneDNN round the inputs of float32 matrix products to bfloat16. Unlike autocast, this adds no copies."""
    backend: Any = torch.backends.mkldnn
    previous_precision = backend.matmul.fp32_precision
    if is_enabled:
        backend.matmul.fp32_precision = "bf16"
    try:
        yield
    finally:
        backend.matmul.fp32_precision = previous_precision
