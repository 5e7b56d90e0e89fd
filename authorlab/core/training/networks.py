"""Gradient-based training of a `LightningModule`."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, override

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping

from authorlab.core.training.callbacks import EpochSeeder, LossMonitor, OneDNNGuard
from authorlab.core.training.config import TrainingConfig
from authorlab.core.training.namespaces import adapt_namespaces
from authorlab.core.training.trainer import fit_module

DATA_ARGUMENTS = ("train_dataloaders", "val_dataloaders", "datamodule")


def train[Module: pl.LightningModule](
    build: Callable[[], Module] | Module,
    context: TrainingConfig,
    epochs: int | None = None,
    patience: int | None = None,
    *,
    callbacks: Sequence[pl.Callback] | pl.Callback = (),
    **options: Any,
) -> Module:
    """Train any `LightningModule`, of `pytorch_lightning` or `lightning`.

    The user's `trainer` and `callbacks` configs take precedence over the arguments.

    Args:
        build: The module, or a function that builds it, which is called under the fit's seed.
        context: The fit's context.
        epochs: The maximum number of epochs.
        patience: If given, stop after this many epochs without a lower `val_loss`, and restore the best weights.
        callbacks: Further Lightning callbacks.
        **options: Arguments of `Trainer`, and the data loaders of `Trainer.fit`.

    Returns:
        The trained module, on the CPU, in float32 and in evaluation mode.
    """
    context.network_fits.add(context.name)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(context.rng().integers(2**63)))
        module: Any = build if isinstance(build, torch.nn.Module) else build()
        model_callbacks = [LossMonitor(logs_loss=isinstance(module, Network)), EpochSeeder(context), OneDNNGuard()]
        model_callbacks += callbacks if isinstance(callbacks, Sequence) else [callbacks]
        if isinstance(module, Network) and not module.validates():
            options["limit_val_batches"] = 0
        elif patience:
            # A `Network` always logs `val_loss`, unless `max_steps` ends the fit before its first validation.
            model_callbacks.append(EarlyStopping("val_loss", patience=patience, strict=not isinstance(module, Network)))
        data_arguments = {name: options.pop(name) for name in DATA_ARGUMENTS if name in options}
        with adapt_namespaces([module, *model_callbacks, *data_arguments.values()]):
            fit_module(module, context, model_callbacks, {"max_epochs": epochs, **options}, data_arguments)
    precision = str(context.trainer.get("precision", options.get("precision")))
    if precision.startswith(("bf16", "16", "64")):
        module = module.float()
    return module.cpu().eval()


class Network(pl.LightningModule):
    """A `LightningModule` that generates its own batches, for data that is already in memory."""

    def batches(self, epoch: int) -> Iterable[Any]:
        """Yield the batches of `epoch`: equally many in every epoch, in an order that depends only on `epoch`."""
        raise TypeError(f"{type(self).__name__} must define batches")

    def held_out_loss(self) -> float | None:
        """Return the value to log as `val_loss`. With None, every epoch runs and the last weights are kept."""
        return None

    def validates(self) -> bool:
        """Return whether there is a validation loss. Override it where that is known without computing one."""
        if type(self).validation_step is not Network.validation_step:
            return True
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            has_loss = self.eval().held_out_loss() is not None
        self.train()
        return has_loss

    @property
    def can_fuse(self) -> bool:
        """Whether a fused optimiser may run. Lightning cannot clip the gradients of one under mixed precision."""
        return not (self._trainer and self._trainer.gradient_clip_val)

    @override
    def train_dataloader(self) -> Any:
        return _BatchLoader(self)

    @override
    def val_dataloader(self) -> Any:
        return range(1)

    @override
    def validation_step(self, batch: Any, batch_index: int) -> None:
        self.log("val_loss", self.trainer.strategy.broadcast(float(self.held_out_loss() or 0)), batch_size=1)


class _BatchLoader:
    """The data loader of a `Network`. It deals the batches to the devices round-robin, equally many to each."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def __iter__(self) -> Iterator[Any]:
        trainer = self.network.trainer
        batches = self.network.batches(self.network.current_epoch)
        if trainer.world_size == 1:
            return iter(batches)
        batch_list = list(batches)
        padded_count = math.ceil(len(batch_list) / trainer.world_size) * trainer.world_size
        indices = range(trainer.global_rank, padded_count, trainer.world_size)
        return (batch_list[index % len(batch_list)] for index in indices)
