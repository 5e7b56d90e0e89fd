"""Compare encoding speed with sentence-transformers.

Usage: python scripts/bench_encoding.py TABLE [ROWS]

OpenVINO and ONNX Runtime join where they are installed. Their back ends in sentence-transformers need `optimum`, which
holds transformers below the version that we require, so each runs the model's ONNX file here as those back ends do.
"""

import sys
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from timing import measure_min_seconds
lazy import onnxruntime
lazy import openvino

from authorlab.datasets.table import read_table
from authorlab.encoders.sentence.transformer import build_batch_encoder, encode_texts, load_transformer
from authorlab.tasks.ranking import unit_rows
from authorlab.utils.devices import resolve_precision
from authorlab.utils.threads import get_thread_count

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH_SIZES = (16, 32, 128)
type Encode = Callable[[list[str], int], np.ndarray]


def encode_in_batches(
    network: Callable[[dict[str, np.ndarray]], Any], tokenizer: Any, texts: list[str], batch_size: int
) -> np.ndarray:
    """Encode `texts` sorted by length, padded and mean-pooled, as `SentenceTransformer.encode` does."""
    order, vectors = np.argsort([-len(text) for text in texts]), np.empty((len(texts), 384))
    for rows in np.split(order, range(batch_size, len(texts), batch_size)):
        inputs = dict(tokenizer([texts[row] for row in rows], padding=True, truncation=True, return_tensors="np"))
        vectors[rows] = np.einsum("btd,bt->bd", network(inputs)[0], inputs["attention_mask"].astype(np.float32))
    return vectors


def iter_peers(model: Any) -> Iterator[tuple[str, Encode]]:
    """Yield the name and the encoding function of each installed peer."""
    bfloat16_model = deepcopy(model).bfloat16()
    yield (
        "sentence-transformers, bfloat16",
        lambda texts, batch_size: bfloat16_model.encode(texts, batch_size=batch_size),
    )
    for file in ("model.onnx", "model_quantized.onnx"):
        if find_spec("openvino"):
            path, options = hf_hub_download(ONNX_MODEL, f"onnx/{file}"), {"INFERENCE_NUM_THREADS": get_thread_count()}
            compiled = openvino.Core().compile_model(path, "CPU", options)
            yield f"OpenVINO, {file}", partial(encode_in_batches, compiled, model.tokenizer)
        if find_spec("onnxruntime"):
            session = onnxruntime.InferenceSession(hf_hub_download(ONNX_MODEL, f"onnx/{file}"))
            yield f"ONNX Runtime, {file}", partial(encode_in_batches, partial(session.run, None), model.tokenizer)


def main(table_path: str, row_count: str = "2000") -> None:
    """Print each back end's time, and the cosine of its vectors with the float32 vectors."""
    texts = read_table(Path(table_path))["text"].sample(int(row_count), random_state=0).tolist()
    model = load_transformer(MODEL, "cpu")
    precision = "int8" if resolve_precision("auto", "cpu") == "bfloat16" else "float32"
    batch_encoder = build_batch_encoder(deepcopy(model), precision, None)
    expected = np.empty((len(texts), 384))
    vectors = np.empty_like(expected)

    def encode_with_authorlab() -> None:
        for positions, block in encode_texts(batch_encoder, texts, 2048):
            vectors[positions] = block

    def encode_with_peer(encode: Encode, batch_size: int) -> None:
        vectors[:] = encode(texts, batch_size)

    def print_result(name: str, seconds: float) -> None:
        cosines = (unit_rows(vectors) * expected).sum(axis=1)
        accuracy = f"mean cosine {cosines.mean():.4f}, minimum {cosines.min():.4f}"
        print(f"{name}: {seconds:.2f} s, {seconds / authorlab_seconds:.1f}x; {accuracy}")

    float32_seconds = measure_min_seconds(lambda: np.copyto(expected, model.encode(texts)), 1)
    authorlab_seconds = measure_min_seconds(encode_with_authorlab)
    print_result(f"authorlab, {precision}", authorlab_seconds)
    print(f"sentence-transformers, float32: {float32_seconds:.2f} s, {float32_seconds / authorlab_seconds:.1f}x")
    for name, encode in iter_peers(model):
        print_result(name, min(measure_min_seconds(partial(encode_with_peer, encode, size), 2) for size in BATCH_SIZES))


if __name__ == "__main__":
    main(*sys.argv[1:])
