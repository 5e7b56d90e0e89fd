"""One fit's seed, `Trainer` arguments, logging and checkpoint directory."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from authorlab.utils.devices import resolve_accelerator, resolve_device
from authorlab.utils.errors import UserError


class Solver(Protocol):
    """An iterative fit that needs no optimiser, such as EM, Gibbs sampling or compiled SGD."""

    def advance(self, step: int) -> Mapping[str, float] | None:
        """Run the block of iterations `step`, and return the values to log, or None if no work was left.

        Random numbers must depend only on `step` and `state`, so that a resumed fit repeats them.
        """

    def state(self) -> Mapping[str, Any]:
        """Return every array or tensor that `advance` changes, without copying: resuming writes into them."""


@runtime_checkable
class AdaptiveSolver(Solver, Protocol):
    """A solver that ends by a convergence test.

    Attributes:
        expected_steps: Its current estimate of the number of steps, for the progress bar.
        must_finish: Whether it has no result before its last step.
    """

    expected_steps: int
    must_finish: bool


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """The options of one fit.

    Attributes:
        key: The seed, followed by the repeat, the fold, and a hash of the name of each enclosing fit.
        accelerator: The value of `trainer.accelerator`.
        checkpoint_seconds: The minimum interval between checkpoints.
        trainer: The `Trainer` arguments that the user set.
        callbacks: The configs of the user's callbacks.
        applied_keys: The keys of `settings` that some fit of the job has applied. All its contexts share this set.
        network_fits: The `name` of each fit of the job that has called `train`. All its contexts share this set.
        name: The prefix of this fit's logged values.
        tracker: The job's experiment tracker, if any.
        monitor: Receives all logged values, and may raise to stop the job.
        run_directory: The job's run directory, if any.
    """

    key: tuple[int, ...] = (0,)
    accelerator: str = "auto"
    checkpoint_seconds: float = float("inf")
    trainer: Mapping[str, Any] = field(default_factory=dict)
    callbacks: Mapping[str, Any] = field(default_factory=dict)
    applied_keys: set[str] = field(default_factory=set)
    network_fits: set[str] = field(default_factory=set)
    name: str = ""
    tracker: Any = None
    monitor: Callable[[Mapping[str, float]], None] | None = None
    run_directory: Path | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "tracker": None, "monitor": None}  # these stay in the process that created them

    @property
    def device(self) -> str:
        """The device for PyTorch's operations: `cpu` or `cuda`."""
        return resolve_device(self.accelerator)

    def device_for(self, self_test: Callable[[str], None]) -> str:
        """Return the device for a custom kernel: `cuda` only if `self_test("cuda")` passes."""
        return resolve_device(self.accelerator, self_test)

    def resolve_accelerator(self, cpu_seconds: float) -> Self:
        """Return these options, with `accelerator=auto` replaced by `cpu` if the CPU would finish sooner than a GPU.

        Args:
            cpu_seconds: The work's time on one core. Estimate it from the size of the data, and never measure it, so
                that the choice of device is reproducible.
        """
        return replace(self, accelerator=resolve_accelerator(self.accelerator, cpu_seconds))

    @property
    def checkpoints(self) -> Path | None:
        """The directory of the checkpoints of unfinished fits, or None outside a run."""
        return self.run_directory and self.run_directory / "partial" / "checkpoints"

    @property
    def settings(self) -> set[str]:
        """The `trainer` and `callbacks` keys that the user set, each of which some fit must apply."""
        return {f"trainer.{key}" for key in self.trainer} | {f"callbacks.{key}" for key in self.callbacks}

    def refuse_unheeded(self, why: str) -> None:
        """Raise `UserError`, with the reason `why`, if no fit has applied one of `settings`."""
        if ignored_keys := self.settings - self.applied_keys:
            raise UserError(f"{min(ignored_keys)} is not supported, as {why}; drop it")

    def rng(self, *key: int) -> np.random.Generator:
        """Return a random generator that depends only on the seed, the repeat, the fold, this fit's name and `key`."""
        return np.random.default_rng(np.random.SeedSequence(self.key[0], spawn_key=(*self.key[1:], *key)))

    def child(self, name: str) -> Self:
        """Return the options of a nested fit. `name` keys its random streams, curves and checkpoint."""
        return replace(self, key=(*self.key, zlib.crc32(name.encode())), name=f"{self.name}{name}/")

    def log(self, values: Mapping[str, float], step: int) -> None:
        """Send one point of each curve in `values`, at `step`, to the job's tracker."""
        prefixed_values = {self.name + name: float(value) for name, value in values.items()}
        if self.tracker:
            self.tracker.log(prefixed_values, step)
        if self.monitor:
            self.monitor(prefixed_values)
