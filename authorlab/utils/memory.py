"""The memory that a fit may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

lazy import torch

USABLE_FRACTION = 0.8
PROCESS_CGROUP_FILE = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def get_available_memory(device: str) -> float:
    """Return the usable bytes on `device`: a fraction of a GPU's free memory, or of this process's RAM limit."""
    if device != "cpu":
        cached_bytes = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        return USABLE_FRACTION * (torch.cuda.mem_get_info()[0] + cached_bytes)
    physical_bytes = float("inf")
    if hasattr(os, "sysconf"):
        physical_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return USABLE_FRACTION * min([physical_bytes, *_iter_cgroup_limits()])


def _iter_cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of this process's cgroups and their ancestors, where Slurm sets a job's limit."""
    if not PROCESS_CGROUP_FILE.exists():
        return
    for line in PROCESS_CGROUP_FILE.read_text().splitlines():
        cgroup = Path(line.split(":", 2)[2].lstrip("/"))
        for group in (cgroup, *cgroup.parents):
            for file in (CGROUP_ROOT / group / "memory.max", CGROUP_ROOT / "memory" / group / "memory.limit_in_bytes"):
                with suppress(OSError, ValueError):
                    yield int(file.read_text())
