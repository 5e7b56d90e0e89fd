"""Run a sentence-transformers model efficiently, on texts of any length."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
lazy import transformers
lazy from sentence_transformers import SentenceTransformer

from authorlab.encoders.sentence.hub import build_load_error, resolve_commit
from authorlab.encoders.sentence.int8.bert import QuantizedBert, quantize_bert
from authorlab.utils.console import track_progress
from authorlab.utils.devices import resolve_device
from authorlab.utils.threads import get_thread_count

TEXTS_PER_BLOCK = 2048  # a block is cached as soon as it is encoded
GPU_BATCH_FACTOR = 32
INT8_BATCH_FACTOR = 8  # per thread
# A split inside a word can add tokens, so a chunk fills only this fraction of the model's window.
WINDOW_FILL = 0.9


def load_transformer(
    name: str, accelerator: str, revision: str | None = None, weights: Mapping[str, np.ndarray] | None = None
) -> SentenceTransformer:
    """Load a model in float32 and evaluation mode, from the cache if it is there.

    Args:
        name: The model's repository or directory.
        accelerator: The value of `trainer.accelerator`.
        revision: A branch, tag or commit.
        weights: A fine-tuned `state_dict` to load into it.

    Returns:
        The model.
    """
    options = {"device": resolve_device(accelerator), "revision": resolve_commit(name, revision)}
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = None
    with suppress(Exception):
        model = SentenceTransformer(name, local_files_only=True, **options)
    try:
        model = model or SentenceTransformer(name, **options)
    except Exception as error:
        raise build_load_error(name, error) from error
    model = model.float().eval()
    if weights:
        model.load_state_dict({key: torch.tensor(array) for key, array in weights.items()})
    return model


def resolve_prompt(model: SentenceTransformer, prompt: str | None) -> str:
    """Return `prompt`, or if that is None, the default prompt of `model`."""
    if prompt is not None:
        return prompt
    return model.prompts.get(model.default_prompt_name) or ""


@dataclass(frozen=True)
class BatchEncoder:
    """Encodes a batch of texts that fit the window of `model`, after `prompt`, in int8 if `quantized` is given."""

    model: SentenceTransformer
    prompt: str
    quantized: QuantizedBert | None

    @property
    def batch_factor(self) -> int:
        """The factor of `batch_tokens`. A GPU needs larger batches, and the int8 model splits each among threads."""
        if self.model.device.type == "cuda":
            return GPU_BATCH_FACTOR
        return INT8_BATCH_FACTOR * get_thread_count() if self.quantized else 1

    def encode(self, texts: list[str]) -> np.ndarray:
        """Return the float32 vectors of `texts`, of shape (texts, dimensions)."""
        if self.quantized:
            return self.quantized.encode([self.prompt + text for text in texts])
        vectors = self.model.encode(
            texts, prompt=self.prompt, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
        )
        return vectors.float().cpu().numpy()


def build_batch_encoder(model: SentenceTransformer, precision: str, prompt: str | None) -> BatchEncoder:
    """Convert the float32 `model` to `precision`, in place. Where `int8` is too inaccurate, it uses `bfloat16`."""
    prompt = resolve_prompt(model, prompt)
    if precision == "int8" and (quantized := quantize_bert(model, prompt)):
        return BatchEncoder(model, prompt, quantized)
    # Buffers stay in float32, since rounded rotary frequencies would distort the positions of late tokens.
    for parameter in model.parameters():
        parameter.data = parameter.data.to(torch.float32 if precision == "float32" else torch.bfloat16)
    return BatchEncoder(model, prompt, None)


def encode_texts(encoder: BatchEncoder, texts: list[str], batch_tokens: int) -> Iterator[tuple[list[int], np.ndarray]]:
    """Encode `texts` in blocks. A long text is the mean of its chunks, weighted by their token counts.

    Yields:
        The positions of a block's texts in `texts`, and their vectors.
    """
    by_length = sorted(range(len(texts)), key=lambda position: len(texts[position]))
    with track_progress("Encoding", sum(map(len, texts))) as advance:
        for start in range(0, len(texts), TEXTS_PER_BLOCK):
            positions = by_length[start : start + TEXTS_PER_BLOCK]
            block = [texts[position] for position in positions]
            chunks, token_counts, first_chunks = split_to_window(encoder.model, block, encoder.prompt)
            vectors: dict[int, np.ndarray] = {}
            for indices in iter_length_batches(token_counts, batch_tokens * encoder.batch_factor):
                batch = [chunks[index] for index in indices]
                vectors.update(zip(indices, encoder.encode(batch)))
                advance(sum(map(len, batch)))
            chunk_vectors = np.stack([vectors[index] for index in range(len(chunks))])
            yield positions, _pool_chunks(chunk_vectors, token_counts, first_chunks)


def split_to_window(
    model: SentenceTransformer, texts: list[str], prompt: str
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Split each of `texts` into equal chunks that fit the window of `model` after `prompt`.

    Returns:
        The chunks, their token counts, and the index of each text's first chunk.
    """
    if not hasattr(model.tokenizer, "backend_tokenizer"):  # static embeddings have no window
        return texts, np.array([len(text) // 4 + 1 for text in texts]), np.arange(len(texts))
    window = max(1, model.max_seq_length - len(model.tokenizer(prompt)["input_ids"]))
    tokenizer = model.tokenizer.backend_tokenizer  # the Python wrapper takes longer than the tokenization itself
    tokenizer.no_truncation()
    tokenizer.no_padding()
    chunks: list[str] = []
    token_counts = []
    first_chunks = []
    for text, encoding in zip(texts, tokenizer.encode_batch(texts, add_special_tokens=False)):
        chunk_count = 1 if len(encoding) <= window else int(np.ceil(len(encoding) / (WINDOW_FILL * window)))
        boundaries = [
            encoding.token_to_chars(len(encoding) * index // chunk_count)[0] for index in range(1, chunk_count)
        ]
        first_chunks.append(len(chunks))
        chunks += [text[start:stop] for start, stop in pairwise([0, *boundaries, len(text)])]
        token_counts += [len(encoding) // chunk_count + 2] * chunk_count
    return chunks, np.array(token_counts), np.array(first_chunks)


def iter_length_batches(token_counts: np.ndarray, batch_tokens: int) -> Iterator[np.ndarray]:
    """Yield batches of indices with similar `token_counts`, each of at most `batch_tokens` tokens after padding."""
    remaining = np.argsort(-token_counts, kind="stable")
    while len(remaining):
        batch_size = max(1, batch_tokens // token_counts[remaining[0]])
        yield remaining[:batch_size]
        remaining = remaining[batch_size:]


def _pool_chunks(vectors: np.ndarray, weights: np.ndarray, first_chunks: np.ndarray) -> np.ndarray:
    """Average each text's chunks, and restore their mean norm, so that the norm does not reveal the text's length."""
    sums = np.add.reduceat(vectors * weights[:, None], first_chunks)
    norm_sums = np.add.reduceat(np.linalg.norm(vectors, axis=1) * weights, first_chunks)
    mean_norms = norm_sums / np.add.reduceat(weights, first_chunks)
    return (sums * (mean_norms / np.linalg.norm(sums, axis=1).clip(1e-30))[:, None]).astype(np.float32)
