"""Time `dgea.KDGEA.fit` and `dgea.RDGEA.fit` beside their kernels, on a small and a large input."""

import time
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import pytorch_lightning as pl

from dgea import KDGEA, RDGEA
from dgea.kalman.em import KalmanEM

SHAPES = ((500, 16), (50_000, 384))  # documents × dimensions
DOCUMENTS_PER_AUTHOR = 50
PERIOD_COUNT = 10


def measure_fit(estimator: Any, kernel: Callable[..., Any], target: str, shape: tuple[int, int]) -> tuple[float, float]:
    """Return the CPU seconds of one fit, and of its calls to `kernel`, whose dotted path is `target`."""
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal(shape, np.float32)
    authors = rng.integers(shape[0] // DOCUMENTS_PER_AUTHOR, size=shape[0])
    periods = rng.integers(PERIOD_COUNT, size=shape[0])
    kernel_seconds = []

    def call_kernel(*args: Any, **kwargs: Any) -> Any:
        start = time.process_time()
        result = kernel(*args, **kwargs)
        kernel_seconds.append(time.process_time() - start)
        return result

    with patch(target, call_kernel):
        start = time.process_time()
        estimator.fit(vectors, authors, periods)
        return time.process_time() - start, sum(kernel_seconds)


def main() -> None:
    """Print a Markdown table. The first fit of each estimator, which imports and compiles, is not reported."""
    cases: list[tuple[Any, Callable[..., Any], str, int]] = [
        (KDGEA(), KalmanEM.advance, "dgea.kalman.em.KalmanEM.advance", 3),
        (RDGEA(), pl.Trainer.fit, "pytorch_lightning.Trainer.fit", 1),
    ]
    print("| Estimator | Input | `fit` | Kernel | Ratio |\n|---|---|---|---|---|")
    for estimator, kernel, target, repeat_count in cases:
        measure_fit(estimator, kernel, target, SHAPES[0])
        for shape in SHAPES:
            total, inner = min(measure_fit(estimator, kernel, target, shape) for _ in range(repeat_count))
            print(f"| {estimator} | {shape[0]:,} × {shape[1]} | {total:.3f} s | {inner:.3f} s | {total / inner:.2f} |")


if __name__ == "__main__":
    main()
