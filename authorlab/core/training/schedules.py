"""Learning-rate schedules that follow the length of a Lightning fit."""

from typing import Any

import pytorch_lightning as pl
import torch


def build_warmup_schedule(
    optimizer: torch.optim.Optimizer, trainer: pl.Trainer, batches_per_epoch: int, warmup_fraction: float
) -> dict[str, Any]:
    """Return the result of `configure_optimizers` for a linear warm-up, and a linear decay to 0 at the last step.

    Args:
        optimizer: The optimiser, with its peak learning rates.
        trainer: The trainer, whose limits, devices and gradient accumulation set the number of steps.
        batches_per_epoch: The number of batches over all devices.
        warmup_fraction: The fraction of the steps over which the learning rate rises.
    """
    step_count = (trainer.max_epochs or 1) * batches_per_epoch / trainer.world_size / trainer.accumulate_grad_batches
    if trainer.max_steps > 0 and not 0 < step_count < trainer.max_steps:  # max_epochs=-1 means no limit
        step_count = trainer.max_steps
    step_count = max(step_count, 1)

    def get_rate_factor(step: int) -> float:
        warmup = (step + 1) / (1 + warmup_fraction * step_count)
        return max(0, min(warmup, 1 - step / step_count))

    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, get_rate_factor)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}
