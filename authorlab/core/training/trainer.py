"""Run each fit under a new Lightning `Trainer`, with the user's options taking precedence over the model's."""

import inspect
import logging
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytorch_lightning as pl
from hydra.errors import HydraException
from hydra.utils import instantiate
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from authorlab.core.training.callbacks import BestWeightsRestorer, ProgressReporter
from authorlab.core.training.checkpoints import ResumeCheckpoint, SafeCheckpointIO
from authorlab.core.training.config import TrainingConfig
from authorlab.core.training.loggers import TrackerLogger
from authorlab.utils.console import suppress_logging, track_progress
from authorlab.utils.errors import UserError, format_error
from authorlab.utils.files import hash_json

DEFAULT_TRAINER_ARGUMENTS = {
    "devices": 1,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "log_every_n_steps": 1,
}
# The `Trainer` arguments that other config keys control.
RESERVED_ARGUMENTS = {
    "logger": "the logger group",
    "callbacks": "the callbacks group",
    "default_root_dir": "output_dir",
}
LIGHTNING_LOGGERS = ("pytorch_lightning", "lightning_fabric")
# Lightning's warnings about choices that authorlab makes deliberately.
EXPECTED_WARNINGS = (
    r".*configure_optimizers` returned `None`",
    r"Checkpoint directory .* exists and is not empty",
    r"Precision bf16-mixed is not supported by the model summary",
    r".*isinstance\(treespec, LeafSpec\)",
)

logger = logging.getLogger(__name__)


def fit_module(
    module: pl.LightningModule,
    config: TrainingConfig,
    model_callbacks: Sequence[pl.Callback],
    trainer_arguments: dict[str, Any],
    data_arguments: dict[str, Any],
    checkpoint_key: Any = None,
    estimate_epochs: Callable[[], int | None] = lambda: None,
) -> None:
    """Train `module`, resuming from this fit's checkpoint if there is one.

    Args:
        module: The module to train, in place.
        config: The fit's options, including the user's `trainer` and `callbacks`.
        model_callbacks: The model's own callbacks. A user's callback of the same class replaces one.
        trainer_arguments: The model's own `Trainer` arguments.
        data_arguments: The data loaders of `Trainer.fit`.
        checkpoint_key: A JSON value that, with `config.key`, identifies the checkpoint to resume from.
        estimate_epochs: Returns the expected number of epochs, or None for `max_epochs`.
    """
    arguments = DEFAULT_TRAINER_ARGUMENTS | {"accelerator": config.device} | trainer_arguments
    arguments |= _instantiate_user_arguments(config)
    with TemporaryDirectory() as temporary_name, _propagate_interrupts(), _suppress_expected_messages():
        temporary_directory = Path(temporary_name)
        fit_directory = (config.checkpoints or temporary_directory) / hash_json([config.key, checkpoint_key])[:16]
        root_directory = (config.run_directory or temporary_directory) / "checkpoints" / config.name
        resume_file = fit_directory / "last.ckpt"
        callbacks = _merge_callbacks(config, model_callbacks, fit_directory, root_directory)
        if config.checkpoints:
            callbacks.append(ResumeCheckpoint(resume_file, config.checkpoint_seconds))
        trainer = _build_trainer(callbacks, arguments, root_directory)
        is_spawned = trainer.strategy.launcher is not None
        tracker_logger = TrackerLogger(config, temporary_directory / "metrics" if is_spawned else None)
        trainer.logger = tracker_logger
        with track_progress(f"Training {config.name}".strip(" /"), None) as advance:
            if not is_spawned:
                trainer.callbacks.append(ProgressReporter(advance, estimate_epochs))  # type: ignore[attr-defined]
            try:
                trainer.fit(module, **data_arguments, ckpt_path=_find_checkpoint(resume_file), weights_only=True)
            except (MisconfigurationException, RuntimeError) as error:
                if isinstance(error, RuntimeError) and not str(error).startswith("Early stopping conditioned"):
                    raise
                raise UserError(f"Lightning rejected the fit: {format_error(error)[:300]}") from error
        tracker_logger.flush_buffer()
    config.applied_keys.update(config.settings)
    module.trainer = None  # breaks a reference cycle that would keep the training data alive


def _instantiate_user_arguments(config: TrainingConfig) -> dict[str, Any]:
    for key in config.trainer:
        if key in RESERVED_ARGUMENTS:
            raise UserError(f"there is no parameter trainer.{key}; use {RESERVED_ARGUMENTS[key]}")
        if key not in inspect.signature(pl.Trainer).parameters:
            raise UserError(f"there is no parameter trainer.{key}; Lightning's Trainer has no such argument")
    return {key: _instantiate_value(value, f"trainer.{key}") for key, value in config.trainer.items()}


def _instantiate_value(value: Any, key: str) -> Any:
    """Return `value` with each nested `_target_` instantiated by Hydra. `key` names it in error messages."""
    try:
        return instantiate({"value": value}, _convert_="all")["value"]
    except HydraException as error:
        raise UserError(f"{key} is not allowed: {format_error(error.__cause__ or error)[:200]}") from error


def _merge_callbacks(
    config: TrainingConfig, model_callbacks: Sequence[pl.Callback], fit_directory: Path, root_directory: Path
) -> list[Any]:
    """Combine the model's callbacks with the user's, and add those that make the fit end with its best weights."""
    user_callbacks = [_instantiate_value(value, f"callbacks.{name}") for name, value in config.callbacks.items()]
    if not all(isinstance(callback, pl.Callback) for callback in user_callbacks):
        raise UserError("each entry of callbacks needs the _target_ of a pytorch_lightning.Callback")
    callbacks = [
        callback
        for callback in model_callbacks
        if not any(isinstance(user_callback, type(callback)) for user_callback in user_callbacks)
    ]
    callbacks += user_callbacks
    checkpointers = [callback for callback in callbacks if isinstance(callback, ModelCheckpoint)]
    for checkpointer in checkpointers:
        checkpointer.dirpath = checkpointer.dirpath or root_directory
    best_checkpointer = next((callback for callback in checkpointers if callback.monitor and callback.save_top_k), None)
    early_stopping = next((callback for callback in callbacks if isinstance(callback, EarlyStopping)), None)
    if early_stopping and not best_checkpointer:
        best_checkpointer = ModelCheckpoint(
            fit_directory,
            filename="best",
            monitor=early_stopping.monitor,
            mode=early_stopping.mode,
            save_weights_only=True,
            enable_version_counter=False,
        )
        callbacks.append(best_checkpointer)
    if best_checkpointer:
        callbacks.append(BestWeightsRestorer(best_checkpointer))
    return callbacks


def _build_trainer(callbacks: list[Any], arguments: dict[str, Any], root_directory: Path) -> pl.Trainer:
    plugins = [SafeCheckpointIO(), *(arguments.pop("plugins", None) or [])]
    is_single_node = arguments.get("num_nodes", 1) == 1
    if is_single_node:
        plugins.append(LightningEnvironment())  # under Slurm, a fit is still one job and not one rank of many
        if sys.platform == "linux":
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    strategy = arguments.pop("strategy", "auto")
    if strategy == "auto" and (arguments["devices"] != 1 or not is_single_node):
        strategy = "ddp_find_unused_parameters_true"
    if isinstance(strategy, str):  # plain DDP would rerun the full command in each process
        strategy = re.sub(r"^ddp(?=$|_find)", "ddp_spawn", strategy)
    arguments.setdefault("enable_checkpointing", any(isinstance(callback, ModelCheckpoint) for callback in callbacks))
    try:
        trainer = pl.Trainer(
            logger=False,
            callbacks=callbacks,
            plugins=plugins,
            strategy=strategy,
            default_root_dir=root_directory,
            **arguments,
        )
    except (MisconfigurationException, ImportError, TypeError, ValueError) as error:
        raise UserError(f"Lightning rejected the trainer's parameters: {format_error(error)[:300]}") from error
    if type(trainer.strategy.launcher).__name__ == "_SubprocessScriptLauncher":
        raise UserError("trainer.strategy would rerun the full command; use one that spawns, such as ddp")
    return trainer


def _find_checkpoint(file: Path) -> Path | None:
    """Return `file` if it is an intact checkpoint. Otherwise return None, so that the fit restarts."""
    try:
        epoch = SafeCheckpointIO().load_checkpoint(file)["epoch"]
    except OSError, UserError:
        return None
    logger.info("Resuming from epoch %d.", epoch)
    return file


@contextmanager
def _suppress_expected_messages() -> Iterator[None]:
    """Hide Lightning's INFO messages, tips and expected warnings, for the duration of one fit."""
    with suppress_logging(LIGHTNING_LOGGERS, logging.WARNING), warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        for pattern in EXPECTED_WARNINGS:
            warnings.filterwarnings("ignore", pattern)
        yield


@contextmanager
def _propagate_interrupts() -> Iterator[None]:
    """Re-raise Ctrl-C as `KeyboardInterrupt`. Lightning exits instead, which would end a notebook's kernel."""
    previous_handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit as exit_error:
        if not isinstance(exit_error.__context__, KeyboardInterrupt):
            raise SystemExit(exit_error.code or 1) from None  # a terminated fit must not exit with code 0
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, previous_handler)
        raise KeyboardInterrupt from None
