"""The Lightning callbacks that every fit uses."""

import math
from collections.abc import Callable
from typing import Any, override

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import ModelCheckpoint

from authorlab.core.training.checkpoints import SafeCheckpointIO
from authorlab.core.training.config import TrainingConfig
from authorlab.utils.devices import supports_cpu_bfloat16


class EpochSeeder(pl.Callback):
    """Seeds PyTorch before each epoch's batches are drawn, so that a resumed fit repeats them."""

    def __init__(self, config: TrainingConfig) -> None:
        self.config = config
        self.first_epoch = 0

    @override
    def on_load_checkpoint(self, trainer: pl.Trainer, module: pl.LightningModule, checkpoint: dict[str, Any]) -> None:
        self.first_epoch = checkpoint["epoch"]

    @override
    def on_fit_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self._seed(trainer, self.first_epoch)

    @override
    def on_train_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self._seed(trainer, trainer.current_epoch + 1)

    def _seed(self, trainer: pl.Trainer, epoch: int) -> None:
        torch.manual_seed(int(self.config.rng(epoch, trainer.global_rank).integers(2**63)))


class LossMonitor(pl.Callback):
    """Stops a fit whose mean training loss is not finite. With `logs_loss`, it logs that mean as `train_loss`."""

    def __init__(self, logs_loss: bool) -> None:
        self.logs_loss = logs_loss
        self.losses: list[torch.Tensor] = []

    @override
    def on_train_batch_end(self, trainer: pl.Trainer, module: pl.LightningModule, outputs: Any, *args: Any) -> None:
        if outputs and "loss" in outputs:
            self.losses.append(outputs["loss"].detach())

    @override
    def on_train_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        loss = float(trainer.strategy.reduce(torch.stack(self.losses).mean())) if self.losses else 0.0
        self.losses.clear()
        if not math.isfinite(loss):
            trainer.should_stop = True
            trainer.loggers[0].log_metrics({"train_loss": loss}, trainer.global_step)  # raises DivergedError
        elif self.logs_loss:
            module.log("train_loss", loss)


class OneDNNGuard(pl.Callback):
    """Disables oneDNN under mixed precision on a CPU without bfloat16, where its LSTM kernel fails."""

    was_enabled = True

    @override
    def setup(self, trainer: pl.Trainer, module: pl.LightningModule, stage: str) -> None:
        self.was_enabled = bool(torch.backends.mkldnn.enabled)
        if trainer.precision.endswith("mixed") and not supports_cpu_bfloat16():
            torch.backends.mkldnn.enabled = False  # type: ignore[assignment]

    @override
    def teardown(self, *args: Any, **kwargs: Any) -> None:
        torch.backends.mkldnn.enabled = self.was_enabled  # type: ignore[assignment]

    on_exception = teardown


class ProgressReporter(pl.Callback):
    """Reports progress in epochs to `advance`. `estimate_epochs` returns the expected total, if it is known."""

    def __init__(self, advance: Callable[..., None], estimate_epochs: Callable[[], int | None]) -> None:
        self.advance = advance
        self.estimate_epochs = estimate_epochs
        self.reported_epochs = 0.0

    @override
    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self.first_epoch = trainer.current_epoch  # a resumed fit's earlier epochs do not count toward the rate

    @override
    def on_train_batch_end(
        self, trainer: pl.Trainer, module: pl.LightningModule, outputs: Any, batch: Any, batch_index: int
    ) -> None:
        self._report(trainer, (batch_index + 1) / trainer.num_training_batches)

    @override
    def on_train_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self._report(trainer, 1)

    def _report(self, trainer: pl.Trainer, epoch_fraction: float) -> None:
        """Advance the progress bar to `epoch_fraction` of the current epoch."""
        completed = trainer.current_epoch + epoch_fraction - self.first_epoch
        epoch_count = self.estimate_epochs() or trainer.max_epochs or 0
        total = max(epoch_count - self.first_epoch, completed) if epoch_count > 0 else None
        self.advance(completed - self.reported_epochs, total)
        self.reported_epochs = completed


class BestWeightsRestorer(pl.Callback):
    """Loads the best weights that `checkpoint_callback` saved, when training ends."""

    def __init__(self, checkpoint_callback: ModelCheckpoint) -> None:
        self.checkpoint_callback = checkpoint_callback

    @override
    def on_train_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if self.checkpoint_callback.best_model_path and trainer.is_global_zero:
            checkpoint = SafeCheckpointIO().load_checkpoint(self.checkpoint_callback.best_model_path)
            module.on_load_checkpoint(checkpoint)
            module.load_state_dict(checkpoint["state_dict"])
