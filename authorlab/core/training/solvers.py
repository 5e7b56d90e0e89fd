"""Run a `Solver` as a `LightningModule`."""

from dataclasses import replace
from typing import Any, override

import pytorch_lightning as pl
import torch

from authorlab.core.training.config import AdaptiveSolver, Solver, TrainingConfig
from authorlab.core.training.trainer import fit_module
from authorlab.utils.devices import to_numpy
from authorlab.utils.errors import UserError

# A solver has no gradients or batches, and its own parameters say when it ends, so other arguments are rejected.
SUPPORTED_TRAINER_ARGUMENTS = {
    "enable_progress_bar",
    "enable_model_summary",
    "enable_checkpointing",
    "log_every_n_steps",
    "profiler",
}


class SolverModule(pl.LightningModule):
    """Runs one block of the iterations of `solver` per epoch, and stops after at most `steps` blocks."""

    def __init__(self, solver: Solver, steps: int) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.solver: Any = solver
        self.steps = steps
        self.finished = not steps

    def estimate_epochs(self) -> int:
        """Return the expected number of epochs, for the progress bar."""
        return self.solver.expected_steps if isinstance(self.solver, AdaptiveSolver) else self.steps

    @override
    def configure_optimizers(self) -> None:
        return None

    @override
    def train_dataloader(self) -> Any:
        return range(1)

    @override
    def training_step(self, batch: int) -> None:
        values = self.solver.advance(self.current_epoch) if self.current_epoch < self.steps else None
        self.finished = values is None or self.current_epoch + 1 >= self.steps
        self.trainer.should_stop |= self.finished
        self.log_dict({name: torch.tensor(value, dtype=torch.float64) for name, value in (values or {}).items()})
        # Lightning's placeholder optimiser only increments `global_step`, on which callbacks depend.
        self.optimizers().step()  # type: ignore[union-attr]

    @override
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["solver"] = dict(self.solver.state())

    @override
    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        for name, array in self.solver.state().items():
            saved = checkpoint["solver"][name]  # possibly saved on the other device
            array[...] = torch.as_tensor(saved) if torch.is_tensor(array) else to_numpy(saved)


def run_solver(solver: Solver, steps: int, config: TrainingConfig) -> None:
    """Run `solver` for at most `steps` blocks under a Lightning `Trainer` with the options of `config`."""
    supported = {key: value for key, value in config.trainer.items() if key in SUPPORTED_TRAINER_ARGUMENTS}
    unsupported = {key: value for key, value in config.trainer.items() if key not in SUPPORTED_TRAINER_ARGUMENTS}
    replace(config, trainer=unsupported, callbacks={}).refuse_unheeded("this model is not trained by gradient")
    module = SolverModule(solver, steps)
    # The shapes identify the checkpoint, since a machine with another core count batches the folds differently.
    shapes = {name: tuple(array.shape) for name, array in solver.state().items()}
    solver_config = replace(config, trainer=supported, accelerator="cpu")  # the solver places its own arrays
    fit_module(module, solver_config, [], {"max_epochs": steps}, {}, shapes, module.estimate_epochs)
    del module.solver  # the module is in a reference cycle, which must not keep large arrays alive
    if not module.finished and isinstance(solver, AdaptiveSolver) and solver.must_finish:
        raise UserError("a callback stopped the fit before it had a result; drop it, or shorten the model's schedule")
