"""Timing functions that the benchmarks share."""

import time
from collections.abc import Callable


def measure_min_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum wall time of `repeats` calls, which excludes compilation and cold caches."""
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return min(durations)


def print_comparison(title: str, seconds: float, peer_seconds: dict[str, float]) -> None:
    """Print authorlab's time, then each peer's time and its ratio to authorlab's."""
    print(f"{title}: authorlab {seconds:.3g} s")
    for name, duration in peer_seconds.items():
        print(f"  {name}: {duration:.3g} s, {duration / seconds:.1f}x as long")
