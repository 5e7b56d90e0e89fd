"""Softmax cross-entropy over a large vocabulary: fused with its linear layer, and optionally sampled."""

from typing import Any, override

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, linear

BLOCK_LOGIT_COUNT = 1 << 21  # sized for the CPU cache


def compute_inclusion_probabilities(counts: np.ndarray, negative_count: int | None, exponent: float) -> np.ndarray:
    """Return each word's probability of being in a sampled softmax, which is proportional to `counts`^`exponent`.

    They sum to at most `negative_count`. All are 1 if that is None, or is at least the number of words.
    """
    if negative_count is None or negative_count >= len(counts):
        return np.ones(len(counts))
    weights = counts.astype(float) ** exponent
    return np.minimum(negative_count * weights / weights.sum(), 1)


def sample_vocabulary(
    targets: np.ndarray, inclusion_probabilities: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sample the words of a softmax whose normaliser is an unbiased (Horvitz-Thompson) estimate of the full one.

    Args:
        targets: The true words, which are always included.
        inclusion_probabilities: The probability with which each other word is included.
        rng: The random generator.

    Returns:
        The sorted words, and the float32 offsets to add to their logits.
    """
    probabilities = inclusion_probabilities.copy()
    probabilities[targets] = 1
    words = np.flatnonzero(rng.random(len(probabilities)) < probabilities)
    return words, -np.log(probabilities[words], dtype=np.float32)


def compute_linear_cross_entropy(states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    """Return Σ −log softmax(states · weightᵀ + bias)[target].

    Args:
        states: The inputs, (tokens, width).
        weight: The output weights, (words, width).
        bias: The output biases, (words,).
        targets: The true word of each token.
    """
    if states.is_cuda:  # one large launch is faster there
        return cross_entropy(linear(states, weight, bias), targets, reduction="sum")
    return _BlockedCrossEntropy.apply(states.to(weight.dtype), weight, bias, targets)


class _BlockedCrossEntropy(torch.autograd.Function):
    """Computes each block's gradients in the forward pass, while its logits are in the cache."""

    @staticmethod
    @override
    def forward(context: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        block_size = max(64, BLOCK_LOGIT_COUNT // len(weight))
        loss = states.new_zeros(())
        state_gradient, weight_gradient, bias_gradient = map(torch.zeros_like, (states, weight, bias))
        buffer = states.new_empty(min(block_size, len(states)), len(weight))
        blocks = zip(states.split(block_size), targets.split(block_size), state_gradient.split(block_size))
        for block_states, block_targets, block_gradient in blocks:
            logits = torch.addmm(bias, block_states, weight.T, out=buffer[: len(block_states)])
            target_cells = (torch.arange(len(block_states)), block_targets)
            logits -= logits.amax(dim=1, keepdim=True)
            loss -= logits[target_cells].sum()
            normalizers = logits.exp_().sum(dim=1, keepdim=True)
            loss += normalizers.log().sum()
            errors = logits.div_(normalizers)
            errors[target_cells] -= 1
            torch.mm(errors, weight, out=block_gradient)
            weight_gradient.addmm_(errors.T, block_states)
            bias_gradient += errors.sum(dim=0)
        context.save_for_backward(state_gradient, weight_gradient, bias_gradient)
        return loss

    @staticmethod
    @override
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *(output_gradients[0] * gradient for gradient in context.saved_tensors), None
