"""A Siamese transformer that scores the boundary between two paragraphs."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from authorlab.encoders.sentence.hub import resolve_repository
from authorlab.encoders.sentence.transformer import iter_length_batches, load_transformer

CHARACTERS_PER_TOKEN = 4  # estimates lengths, for batching only
INITIAL_COSINE_SLOPE = -5.0


class BoundaryNetwork(nn.Module):
    """Scores a boundary as w·[u ⊙ v, |u − v|, u + v] + b, for the unit vectors u and v of its paragraphs.

    The initial w makes that a decreasing function of their cosine, so that training starts from the pretrained model.
    """

    def __init__(self, transformer: Any, max_tokens: int) -> None:
        super().__init__()
        self.transformer = transformer
        self.transformer.max_seq_length = min(max_tokens, transformer.max_seq_length)
        width = transformer.get_embedding_dimension()
        self.head = nn.Linear(3 * width, 1, device=transformer.device)
        with torch.no_grad():
            self.head.weight.zero_()
            self.head.weight[0, :width] = INITIAL_COSINE_SLOPE
            self.head.bias.fill_(-INITIAL_COSINE_SLOPE / 3)

    def forward(self, documents: list[list[str]], batch_tokens: int) -> Tensor:
        """Return the log-odds of a change at each boundary of `documents`, encoding `batch_tokens` at a time."""
        paragraphs = list(chain.from_iterable(documents))
        batches = list(iter_length_batches(self.estimate_token_counts(paragraphs), batch_tokens))
        vectors = torch.cat([self._encode_paragraphs([paragraphs[index] for index in batch]) for batch in batches])
        vectors = vectors[np.argsort(np.concatenate(batches))]
        left_indices = np.delete(np.arange(len(paragraphs)), np.cumsum(list(map(len, documents))) - 1)
        left = vectors[left_indices]
        right = vectors[left_indices + 1]
        with torch.autocast(vectors.device.type, enabled=False):
            return self.head(torch.cat([left * right, (left - right).abs(), left + right], dim=1))[:, 0]

    def estimate_token_counts(self, paragraphs: list[str]) -> np.ndarray:
        """Return the approximate number of tokens in each of `paragraphs`, after truncation."""
        counts = np.array(list(map(len, paragraphs))) // CHARACTERS_PER_TOKEN + 2
        return counts.clip(max=self.transformer.max_seq_length)

    def predict_logits(self, documents: list[list[str]], batch_tokens: int, is_mixed_precision: bool) -> np.ndarray:
        """Return the result of `forward` as an array, without gradients."""
        with torch.no_grad(), torch.autocast(self.head.weight.device.type, torch.bfloat16, is_mixed_precision):
            return self(documents, batch_tokens).cpu().numpy()

    def _encode_paragraphs(self, paragraphs: list[str]) -> Tensor:
        inputs = {
            name: value.to(self.head.weight.device) if isinstance(value, Tensor) else value
            for name, value in self.transformer.preprocess(paragraphs).items()
        }
        return normalize(self.transformer(inputs)["sentence_embedding"].float())


def build_network(
    model: str, revision: str | None, max_tokens: int, accelerator: str, weights: Mapping[str, np.ndarray] | None = None
) -> BoundaryNetwork:
    """Load the transformer `model` in evaluation mode, with a new head or else with the fine-tuned `weights`."""
    network = BoundaryNetwork(load_transformer(resolve_repository(model), accelerator, revision), max_tokens)
    if weights:
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return network.eval()
