"""Choose the CPU or a GPU, and move arrays between them."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
lazy import torch
lazy import triton
lazy from llvmlite.binding import get_host_cpu_features

from authorlab.utils.errors import UserError, format_error
from authorlab.utils.files import get_cache_directory, hash_json, hash_path
from authorlab.utils.timing import record_gpu_use

GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # NVIDIA, WSL and AMD
GPU_STARTUP_SECONDS = 3.0  # to create a CUDA context, and to load Triton and the compiled kernels

logger = logging.getLogger(__name__)


def resolve_accelerator(accelerator: str, cpu_seconds: float) -> str:
    """Return `cpu` in place of `auto` if work of `cpu_seconds` on one core would end before a GPU has started."""
    return "cpu" if accelerator == "auto" and cpu_seconds < GPU_STARTUP_SECONDS else accelerator


def resolve_device(accelerator: str, self_test: Callable[[str], None] | None = None) -> str:
    """Resolve a value of `trainer.accelerator` to a device.

    Args:
        accelerator: `auto` falls back to the CPU, whereas `gpu` and `cuda` raise `UserError` without a working GPU.
        self_test: A function of the device that runs a kernel on a tiny problem, and raises if the result is wrong.

    Returns:
        `cpu` or `cuda`.
    """
    if accelerator == "cpu":
        return "cpu"
    has_gpu = _is_gpu_available()
    failure = _run_self_test(self_test) if has_gpu else "PyTorch sees no CUDA GPU"
    if not failure:
        record_gpu_use()
        return "cuda"
    if accelerator != "auto":
        raise UserError(f"trainer.accelerator={accelerator}, but {failure}; use trainer.accelerator=cpu")
    if has_gpu:
        _warn_once(f"Using the CPU, as {failure}.")
    return "cpu"


def _is_gpu_available() -> bool:
    """Return whether PyTorch sees a GPU, without spending seconds on its import where Linux has no GPU driver."""
    has_no_driver = sys.platform == "linux" and not any(Path(file).exists() for file in GPU_DEVICE_FILES)
    if has_no_driver and "torch" not in sys.modules:
        return False
    return torch.cuda.is_available()


@cache
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


@cache
def _run_self_test(self_test: Callable[[str], None] | None) -> str | None:
    """Return why the GPU is unusable, or None. A pass is cached on disk per GPU model, library version and code."""
    try:
        torch.ones(1, device="cuda").add(1).item()  # fails on a GPU that is too old for this PyTorch build
        if self_test:
            sources = sorted(Path(self_test.__code__.co_filename).parent.glob("*.py"))
            environment = [torch.cuda.get_device_name(), str(torch.__version__), triton.__version__]
            marker_name = hash_json([environment, [hash_path(file) for file in sources]])[:24]
            with suppress(OSError):
                if (get_cache_directory("kernels") / marker_name).exists():
                    return None
            self_test("cuda")
            with suppress(OSError):
                (get_cache_directory("kernels") / marker_name).touch()
    except Exception as error:  # a missing compiler, a driver fault and a wrong result raise different types
        return f"the GPU failed its self-test ({format_error(error)[:200]})"
    return None


def resolve_precision(precision: str, accelerator: str) -> str:
    """Resolve `precision=auto` to `bfloat16` where the hardware supports it natively, and otherwise to `float32`."""
    if precision != "auto":
        return precision
    if resolve_device(accelerator) == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = supports_cpu_bfloat16()
    return "bfloat16" if has_bfloat16 else "float32"


def supports_cpu_bfloat16() -> bool:
    """Return whether the CPU has bfloat16 instructions."""
    features = get_host_cpu_features()
    return bool(features.get("avx512bf16") or features.get("amx-bf16"))


def to_device(array: np.ndarray, device: str) -> Any:
    """Return `array` as a kernel on `device` takes it: unchanged for Numba, and copied to a tensor for Triton."""
    if device == "cpu":
        return array
    return torch.tensor(array, device=device)


def to_numpy(array: Any) -> np.ndarray:
    """Return a NumPy array, or a tensor on any device, as a NumPy array."""
    return array if isinstance(array, np.ndarray) else array.detach().cpu().numpy()
