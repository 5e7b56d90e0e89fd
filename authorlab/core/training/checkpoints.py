"""Lightning checkpoints without pickle: one safetensors file, whose header holds the other values as JSON."""

import json
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, override

import pytorch_lightning as pl
from pytorch_lightning.plugins.io import CheckpointIO
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from authorlab.serialization.values import Serializer, UnsupportedTypeError
from authorlab.utils.errors import UserError
from authorlab.utils.files import write_atomically


class SafeCheckpointIO(CheckpointIO):
    """Reads and writes checkpoints as safetensors. Pass it to your own `Trainer` as `plugins=[SafeCheckpointIO()]`."""

    @override
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        serializer = Serializer()
        trees = {}
        for name, value in checkpoint.items():
            try:
                trees[name] = serializer.serialize(value)
            except UnsupportedTypeError:
                if "hyper_parameters" not in name:  # resuming does not read the hyperparameters
                    raise
        header = {"tree": json.dumps({"dict": trees}), "checksum": _compute_checksum(serializer.arrays)}
        with write_atomically(Path(path)) as temporary_path:
            try:
                save_file(serializer.arrays, temporary_path, header)
            except SafetensorError as error:
                raise OSError(f"cannot write {path}: {error}") from error

    @override
    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        with suppress(SafetensorError):
            with safe_open(path, "np") as file:
                header = file.metadata()
            arrays = load_file(path)
            if header["checksum"] == _compute_checksum(arrays):
                return Serializer(arrays).deserialize(json.loads(header["tree"]))
        raise UserError(f"the checkpoint {path} is damaged")

    @override
    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


def _compute_checksum(arrays: dict[str, Any]) -> str:
    return str(sum(zlib.crc32(array) for array in arrays.values()))


class ResumeCheckpoint(pl.Callback):
    """Saves a checkpoint to `file` between epochs, at most once every `interval_seconds`.

    `ModelCheckpoint` saves inside an epoch, or before a plateau scheduler's step, so a fit resumed from it differs.
    """

    def __init__(self, file: Path, interval_seconds: float) -> None:
        self.file = file
        self.interval_seconds = interval_seconds
        self.is_saving = False

    @override
    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self.first_epoch = trainer.current_epoch
        self.last_save_time = time.monotonic()

    @override
    def on_train_epoch_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        is_due = time.monotonic() - self.last_save_time >= self.interval_seconds
        if trainer.strategy.broadcast(is_due and trainer.current_epoch > self.first_epoch):
            self.is_saving = True
            trainer.save_checkpoint(self.file, weights_only=False)
            self.is_saving = False
            self.last_save_time = time.monotonic()

    @override
    def on_save_checkpoint(self, trainer: pl.Trainer, module: pl.LightningModule, checkpoint: dict[str, Any]) -> None:
        if self.is_saving:  # records the state as of the end of the previous epoch
            for progress in checkpoint["loops"]["fit_loop"]["epoch_progress"].values():
                progress["ready"] = progress["completed"]
