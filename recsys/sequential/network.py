"""SASRec's causal transformer, over rows into which several users' sequences are packed."""

from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from recsys.sequential.config import NetworkConfig

# Added to a masked logit. Its softmax weight is far below rounding error but does not underflow, which is slow on CPUs.
MASKED_LOGIT = -60.0
BYTE_VALUES = 256


class Transformer(nn.Module):
    """Pre-norm self-attention blocks whose output is compared with the input's item embeddings.

    A position is encoded by a learned attention bias per head and distance. An output therefore does not depend on
    where its sequence starts in a row, and training needs no padding.
    """

    def __init__(self, item_count: int, config: NetworkConfig) -> None:
        super().__init__()
        self.dropout = config.dropout
        self.item_embeddings = nn.Parameter(torch.randn(item_count, config.dimensions) * config.initial_std)
        self.item_biases = nn.Parameter(torch.zeros(item_count))
        self.input_norm = nn.LayerNorm(config.dimensions)
        self.blocks = nn.ModuleList(AttentionBlock(config) for _ in range(config.blocks))
        self.output_norm = nn.LayerNorm(config.dimensions)

    @override
    def forward(self, items: Tensor, segments: Tensor) -> Tensor:
        """Return the state after each item, of shape (rows, length, dimensions).

        Args:
            items: Item indices of shape (rows, length).
            segments: Of the same shape. An item attends only to itself and to earlier items with an equal value.
        """
        positions = torch.arange(items.shape[1], device=items.device)
        distances = positions[:, None] - positions
        is_masked = (segments[:, :, None] != segments[:, None, :]) | (distances < 0)
        mask = is_masked[:, None] * MASKED_LOGIT
        dropout = self.dropout if self.training else 0.0
        states = apply_dropout(self.input_norm(functional.embedding(items, self.item_embeddings)), dropout)
        for block in self.blocks:
            states = block(states, distances.clamp(0), mask, dropout)
        return self.output_norm(states)


class AttentionBlock(nn.Module):
    """Multi-head self-attention and a feed-forward layer, each on a residual branch."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        width = config.dimensions
        self.attention_norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.attention_output = nn.Linear(width, width, bias=False)
        # The heads start with power laws of the distance, from steep to shallow.
        exponents = 2 * torch.arange(config.heads, 0, -1)[:, None] / (config.heads + 1)
        self.distance_biases = nn.Parameter(-exponents * torch.arange(config.max_length).log1p())
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(inplace=True), nn.Linear(2 * width, width)
        )

    @override
    def forward(self, states: Tensor, distances: Tensor, mask: Tensor, dropout: float) -> Tensor:
        """Update `states` (rows, length, dimensions), given the `distances` and additive `mask` of position pairs."""
        row_count, length, _ = states.shape
        head_count = len(self.distance_biases)
        projected = self.query_key_value(self.attention_norm(states)).view(row_count, length, 3, head_count, -1)
        queries, keys, values = (part.transpose(1, 2).flatten(0, 1) for part in projected.unbind(2))
        biases = (mask + self.distance_biases[:, distances]).flatten(0, 1)
        logits = torch.baddbmm(biases, queries, keys.mT, alpha=queries.shape[-1] ** -0.5)
        attended = (logits.softmax(-1) @ values).view(row_count, head_count, length, -1).transpose(1, 2).flatten(2)
        states = states + apply_dropout(self.attention_output(attended), dropout)
        return states + apply_dropout(self.feed_forward(states.flatten(0, 1)).view_as(states), dropout)


def apply_dropout(values: Tensor, rate: float) -> Tensor:
    """Apply inverted dropout from random bytes, which needs an eighth of the draws of `functional.dropout`."""
    threshold = min(round(rate * BYTE_VALUES), BYTE_VALUES - 1)
    if not threshold:
        return values
    words = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
    is_kept = words.view(torch.uint8)[: values.numel()].view(values.shape) >= threshold
    return values * is_kept.view(torch.uint8).to(values.dtype).mul_(BYTE_VALUES / (BYTE_VALUES - threshold))
