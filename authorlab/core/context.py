"""What a fit receives besides its data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat

from authorlab.config.instantiation import call_with_config, instantiate
from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold, Splitter
from authorlab.core.training.config import Solver, TrainingConfig
from authorlab.utils.devices import resolve_device
from authorlab.utils.errors import UserError
lazy from authorlab.core.training.solvers import run_solver


@dataclass(frozen=True)
class Context(TrainingConfig):
    """The random streams, validation splits, logging and training options of one fit.

    Attributes:
        splitter: The task's splitter, which `hold_out` applies again.
        wanted: The names of the only capabilities that an enclosing model will call, or None for all.
        depth: The number of fits that enclose this one.
        validation: The unencoded rows that the data's `split` column marks for validation, if the fit lacks them.
        encode: Encodes rows with the fitted encoder of this fit.
    """

    splitter: Splitter
    wanted: frozenset[str] | None = None
    depth: int = 0
    validation: Corpus | None = None
    encode: Callable[[Corpus], Corpus] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"validation": None, "encode": None}

    def child(self, name: str) -> Self:
        """Return the context of a nested fit. `name` keys its random streams, curves and checkpoint."""
        return replace(super().child(name), wanted=None, depth=self.depth + 1)

    def hold_out(self, data: Corpus) -> Fold:
        """Split the training rows `data` into training and validation parts, as the task splits the corpus.

        If the data's `split` column marks validation rows, they are the validation part.
        """
        if self.validation and self.encode and (validation := self.validation.by(data.authors)):
            return Fold(data, self.encode(validation))
        return self.splitter.hold_out(data)

    def solve(self, solver: Solver, steps: int) -> None:
        """Run `solver` under Lightning, with checkpoints, for at most `steps` blocks of iterations."""
        run_solver(solver, steps, self)

    def under(self, config: Mapping[str, Any]) -> Self:
        """Return this context with the `trainer` and `callbacks` of `config` as defaults for its own."""
        trainer = {
            key: value
            for key, value in (config.get("trainer") or {}).items()
            if value is not None and key not in ("accelerator", "checkpoint_seconds") and (key, value) != ("devices", 1)
        }
        callbacks = {key: value for key, value in (config.get("callbacks") or {}).items() if isinstance(value, dict)}
        return replace(self, trainer=trainer | dict(self.trainer), callbacks=callbacks | dict(self.callbacks))


def build_context(config: Mapping[str, Any]) -> Context:
    """Build the root context of the job with this `config`."""
    if not isinstance(config["seed"], int) or config["seed"] < 0:
        raise UserError(f"seed={config['seed']} is not allowed: it should be a non-negative integer")
    hardware = call_with_config(_validate_hardware, config.get("trainer") or {}, "trainer")
    splitter = instantiate(config["task"], "task").splitter()
    return Context(splitter, key=(config["seed"],), **hardware).under(config)


def _validate_hardware(
    accelerator: Literal["auto", "cpu", "gpu", "cuda"] = "auto", checkpoint_seconds: NonNegativeFloat = float("inf")
) -> dict[str, Any]:
    if accelerator != "auto":
        resolve_device(accelerator)
    return {"accelerator": accelerator, "checkpoint_seconds": checkpoint_seconds}
