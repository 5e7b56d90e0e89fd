"""Wall time and device by stage of a job."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

STAGES = ("load", "encode", "fit", "evaluate")

_seconds_by_stage: defaultdict[str, float] = defaultdict(float)
_gpu_uses_by_stage: Counter[str] = Counter()
_active_stages: list[str] = []


@contextmanager
def measure_stage(name: str) -> Iterator[None]:
    """Add the block's wall time to the stage `name`, excluding the time of any stage nested in it."""
    start_time = time.perf_counter()
    recorded_before = sum(_seconds_by_stage.values())
    _active_stages.append(name)
    try:
        yield
    finally:
        _active_stages.pop()
        nested_seconds = sum(_seconds_by_stage.values()) - recorded_before
        _seconds_by_stage[name] += time.perf_counter() - start_time - nested_seconds


def collect_stage_times() -> dict[str, float]:
    """Return the seconds spent in each stage since the last call, and reset them."""
    seconds = {name: round(_seconds_by_stage[name], 3) for name in STAGES}
    _seconds_by_stage.clear()
    return seconds


def record_gpu_use() -> None:
    """Record that the innermost active stage, if there is one, has selected a GPU."""
    _gpu_uses_by_stage.update(_active_stages[-1:])


def count_gpu_uses() -> int:
    """Return the number of recorded GPU uses in all stages."""
    return _gpu_uses_by_stage.total()


def collect_stage_devices() -> dict[str, str]:
    """Return `cuda` for each stage that has selected a GPU since the last call, and `cpu` for the others."""
    devices = {name: "cuda" if _gpu_uses_by_stage[name] else "cpu" for name in STAGES}
    _gpu_uses_by_stage.clear()
    return devices
