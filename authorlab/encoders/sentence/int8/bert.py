"""A sentence-transformers BERT that runs on packed, unpadded sequences, with its matrix products in int8.

Each token and each row of weights has its own quantisation step, so a text's vector does not depend on its batch.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.linalg import hadamard

from authorlab.encoders.sentence.int8 import kernels
from authorlab.encoders.sentence.int8.kernels import HADAMARD_SIZE, Arrays
from authorlab.numerics.simd import LANE_COUNT
from authorlab.tasks.ranking import unit_rows
from authorlab.utils.threads import map_in_threads

MIN_COSINE = 0.999  # between the int8 and the float32 vector of every test sample
TOKENS_PER_TASK = 512  # whose activations fit in one core's cache
# Alternate samples calibrate the activations' scales, and test the result.
SAMPLES = Path(__file__).with_name("samples.txt").read_text(encoding="utf-8").splitlines()
SUPPORTED_MODULES = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])


class QuantizedLinear:
    """Computes x Wᵀ + b in int8.

    The columns of x are centred, and their magnitude is balanced with that of W (SmoothQuant; Xiao et al., 2023), as
    measured on `calibration_inputs`, of shape (tokens, columns).
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor, calibration_inputs: torch.Tensor) -> None:
        centre = calibration_inputs.mean(dim=0)
        deviation = calibration_inputs.std(dim=0)
        weight_magnitude = weight.square().mean(dim=0).sqrt().clamp(1e-6)
        scale = (weight_magnitude / (deviation + 0.5 * deviation.mean()).clamp(1e-6)).sqrt()
        blocks = (weight / scale).unflatten(1, (-1, HADAMARD_SIZE, LANE_COUNT))
        rotated = (torch.tensor(hadamard(HADAMARD_SIZE) / HADAMARD_SIZE, dtype=torch.float32) @ blocks).flatten(1)
        steps = rotated.abs().amax(dim=1).clamp(1e-20) / 127
        self.integers = (rotated / steps[:, None]).round().to(torch.int8).T.contiguous()
        self.centre = centre.numpy()
        self.scale = scale.numpy()
        self.steps = steps.numpy()
        self.bias = (bias + weight @ centre).numpy()

    def allocate_input(self, token_count: int) -> Arrays:
        """Return an empty quantised input of `token_count` rows, for a kernel to fill."""
        integers = np.empty((token_count, len(self.centre)), np.int8)
        return integers, np.empty(token_count, np.float32), self.centre, self.scale

    def multiply(self, inputs: Arrays) -> Arrays:
        """Return the quantised product of the quantised `inputs` and the weights."""
        integers, token_steps, *_ = inputs
        return torch._int_mm(torch.from_numpy(integers), self.integers).numpy(), token_steps, self.steps, self.bias


class QuantizedLayer:
    """One transformer block of a BERT, calibrated on `calibration_inputs`, each linear module's activations."""

    def __init__(self, layer: Any, head_size: int, calibration_inputs: dict[torch.nn.Module, torch.Tensor]) -> None:
        def quantize(linear: torch.nn.Linear) -> QuantizedLinear:
            return QuantizedLinear(linear.weight, linear.bias, calibration_inputs[linear])

        attention = layer.attention.self
        query_scale = head_size**-0.5
        weight = torch.cat([query_scale * attention.query.weight, attention.key.weight, attention.value.weight])
        bias = torch.cat([query_scale * attention.query.bias, attention.key.bias, attention.value.bias])
        self.head_size = head_size
        self.query_key_value = QuantizedLinear(weight, bias, calibration_inputs[attention.query])
        self.attention_output = quantize(layer.attention.output.dense)
        self.intermediate = quantize(layer.intermediate.dense)
        self.output = quantize(layer.output.dense)
        self.attention_norm = _extract_norm_parameters(layer.attention.output.LayerNorm)
        self.output_norm = _extract_norm_parameters(layer.output.LayerNorm)

    def forward(self, states: np.ndarray, inputs: Arrays, offsets: np.ndarray, next_inputs: Arrays) -> None:
        """Update the hidden `states` in place.

        Args:
            states: The packed hidden states, of shape (tokens, width).
            inputs: The same, quantised for `query_key_value`.
            offsets: The offsets of the texts among the tokens.
            next_inputs: Receives the new states, quantised for the next layer.
        """
        attended = self.attention_output.allocate_input(len(states))
        kernels.apply_attention(self.query_key_value.multiply(inputs), offsets, self.head_size, attended)
        normalised = self.intermediate.allocate_input(len(states))
        kernels.add_and_normalise(self.attention_output.multiply(attended), states, *self.attention_norm, normalised)
        activated = self.output.allocate_input(len(states))
        kernels.apply_gelu(self.intermediate.multiply(normalised), activated)
        kernels.add_and_normalise(self.output.multiply(activated), states, *self.output_norm, next_inputs)


class QuantizedBert:
    """The int8 version of a float32 sentence-transformers `model`, calibrated on `samples`."""

    def __init__(self, model: Any, samples: list[str]) -> None:
        bert = model[0].auto_model
        self.tokenizer = deepcopy(model.tokenizer.backend_tokenizer)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(model.max_seq_length)
        self.embeddings = bert.embeddings
        self.uses_mean_pooling = model[1].pooling_mode == "mean"
        self.normalises = len(model) == 3
        head_size = bert.config.hidden_size // bert.config.num_attention_heads
        calibration_inputs = _record_linear_inputs(model, samples)
        self.layers = [QuantizedLayer(layer, head_size, calibration_inputs) for layer in bert.encoder.layer]

    def encode(self, texts: list[str]) -> np.ndarray:
        """Return the vectors of `texts`, of shape (texts, dimensions)."""
        token_ids = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]
        task_indices = np.cumsum(list(map(len, token_ids))) // TOKENS_PER_TASK
        tasks = np.split(np.arange(len(token_ids)), 1 + np.flatnonzero(np.diff(task_indices)))
        with _limit_torch_threads():
            vectors = np.vstack(map_in_threads(lambda rows: self._encode_ids([token_ids[row] for row in rows]), tasks))
        return unit_rows(vectors) if self.normalises else vectors

    @torch.no_grad()
    def _encode_ids(self, token_ids: Sequence[list[int]]) -> np.ndarray:
        lengths = np.array(list(map(len, token_ids)))
        offsets = np.append(0, lengths.cumsum())
        tokens = torch.tensor([list(chain(*token_ids))])
        positions = torch.from_numpy(np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths))[None]
        states = self.embeddings(tokens, torch.zeros_like(tokens), positions)[0].numpy()
        inputs = self.layers[0].query_key_value.allocate_input(len(states))
        kernels.quantize(states, inputs)
        for layer, next_layer in zip(self.layers, [*self.layers[1:], self.layers[0]]):  # the last output is unused
            next_inputs = next_layer.query_key_value.allocate_input(len(states))
            layer.forward(states, inputs, offsets, next_inputs)
            inputs = next_inputs
        if self.uses_mean_pooling:
            return np.add.reduceat(states, offsets[:-1]) / lengths[:, None].astype(np.float32)
        return states[offsets[:-1]]


def quantize_bert(model: Any, prompt: str) -> QuantizedBert | None:
    """Quantise `model`, or return None unless it is a plain BERT whose vectors, after `prompt`, keep `MIN_COSINE`."""
    if not _is_supported(model):
        return None
    prompted_samples = [prompt + text for text in SAMPLES]
    with _limit_torch_threads(), torch.no_grad():
        quantized = QuantizedBert(model, prompted_samples[::2])
        expected = model.encode(SAMPLES[1::2], prompt=prompt)
    actual = quantized.encode(prompted_samples[1::2])
    if actual.shape != expected.shape:
        return None
    cosines = np.sum(unit_rows(actual) * unit_rows(expected), axis=1)
    return quantized if cosines.min() >= MIN_COSINE else None


def _is_supported(model: Any) -> bool:
    config = model.config
    return (
        [type(module).__name__ for module in model] in SUPPORTED_MODULES
        and config.model_type == "bert"
        and hasattr(model.tokenizer, "backend_tokenizer")
        and config.hidden_size % (HADAMARD_SIZE * LANE_COUNT) == 0
        and config.intermediate_size % (HADAMARD_SIZE * LANE_COUNT) == 0
        and config.hidden_size // config.num_attention_heads % (2 * LANE_COUNT) == 0
    )


def _extract_norm_parameters(norm: torch.nn.LayerNorm) -> tuple[np.ndarray, np.ndarray, float]:
    return norm.weight.detach().numpy(), norm.bias.detach().numpy(), norm.eps


def _record_linear_inputs(model: Any, samples: list[str]) -> dict[torch.nn.Module, torch.Tensor]:
    """Run `model` on `samples`, and return each linear module's input, of shape (tokens, columns)."""
    features = model.preprocess(samples)
    inputs = {}

    def record_input(module: torch.nn.Module, arguments: tuple[torch.Tensor, ...]) -> None:
        inputs[module] = arguments[0][features["attention_mask"] > 0]

    linears = [module for module in model[0].auto_model.encoder.modules() if isinstance(module, torch.nn.Linear)]
    hooks = [linear.register_forward_pre_hook(record_input) for linear in linears]
    model(features)
    for hook in hooks:
        hook.remove()
    return inputs


@contextmanager
def _limit_torch_threads() -> Iterator[None]:
    """Give PyTorch one thread: one batch per thread is faster than parallelising each small product."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
