"""The smoother of a Gaussian random walk as a differentiable function of tensors."""

from typing import Any

import torch
from torch import Tensor

from authorlab.utils.errors import UserError


def kalman_smooth(
    observations: Any, observation_variance: Any, process_variance: Any, mask: Any = None
) -> tuple[Tensor, Tensor]:
    """Compute the posterior of each φₜ, where φₜ ~ N(φₜ₋₁, δ²) and yₜ ~ N(φₜ, σ²), under a flat prior on φ₁.

    Series and dimensions are independent. The posterior is the product of a forward and a backward information
    filter, which represent the flat prior exactly. It is differentiable in the first three arguments.

    Args:
        observations: y, of shape (series, steps, dimensions). It sets the device and the floating-point type.
        observation_variance: σ² > 0, broadcastable to that shape. For a mean of n documents, pass σ² / n.
        process_variance: δ² ≥ 0, broadcastable to that shape. Its value at step t applies from t − 1 to t.
        mask: True where y is observed, of shape (series, steps) or that of y. Elsewhere y and σ² may be anything.

    Returns:
        The posterior means and variances, both of the shape of `observations`.

    Examples:
        >>> import torch
        >>> from dgea import kalman_smooth
        >>> observations = torch.tensor([[[0.0], [torch.nan], [4.0]]])
        >>> means, variances = kalman_smooth(observations, 1.0, 1.0, mask=observations.isfinite())
        >>> means.flatten(), variances.flatten()
        (tensor([1., 2., 3.]), tensor([0.7500, 1.0000, 0.7500]))
    """
    values = torch.as_tensor(observations)
    if values.ndim != 3 or not values.shape[1]:
        raise UserError(f"observations must have shape (series, steps > 0, dimensions), and has {tuple(values.shape)}")
    if not values.is_floating_point():
        values = values.to(torch.get_default_dtype())
    is_observed = _expand_mask(mask, values)
    noise = _broadcast_variance(observation_variance, "observation_variance", values).where(is_observed, 1)
    drift = _broadcast_variance(process_variance, "process_variance", values)
    values = values.where(is_observed, 0)
    if not values.isfinite().all():
        raise UserError("observations contains NaN or infinity; exclude missing steps with mask")
    if not (noise.isfinite() & (noise > 0)).all():
        raise UserError("observation_variance must be finite and positive")
    if not (drift.isfinite() & (drift >= 0)).all():
        raise UserError("process_variance must be finite and non-negative")

    # Sums of precisions overflow in half precision.
    precision = is_observed / noise.to(torch.promote_types(noise.dtype, torch.float32))
    evidence = torch.stack([precision, precision * values])
    forward = _filter_information(evidence, drift[:, 1:])
    backward = _filter_information(evidence.flip(2), drift[:, 1:].flip(1)).flip(2)
    posterior_precision, weighted_sum = forward + evidence + backward
    return (weighted_sum / posterior_precision).to(values.dtype), posterior_precision.reciprocal().to(values.dtype)


def _filter_information(evidence: Tensor, drift: Tensor) -> Tensor:
    """Return the natural parameters of each state given only the earlier steps.

    Args:
        evidence: Each observation's precision and precision × value, of shape (2, series, steps, dimensions).
        drift: The variance of each transition, of shape (series, steps − 1, dimensions).
    """
    predictions = [torch.zeros_like(evidence[:, :, 0])]
    for step_evidence, step_drift in zip(evidence.unbind(2), drift.unbind(1)):
        filtered = predictions[-1] + step_evidence
        predictions.append(filtered / (1 + filtered[0] * step_drift))
    return torch.stack(predictions, dim=2)


def _broadcast_variance(variance: Any, name: str, observations: Tensor) -> Tensor:
    tensor = torch.as_tensor(variance, dtype=observations.dtype, device=observations.device)
    try:
        return tensor.expand_as(observations)
    except RuntimeError:
        raise UserError(
            f"{name} has shape {tuple(tensor.shape)}, which does not broadcast to {tuple(observations.shape)}"
        ) from None


def _expand_mask(mask: Any, observations: Tensor) -> Tensor:
    if mask is None:
        return torch.ones_like(observations, dtype=torch.bool)
    is_observed = torch.as_tensor(mask, device=observations.device).bool()
    shape = tuple(observations.shape)
    if is_observed.shape not in (shape[:2], shape):
        raise UserError(f"mask must have shape {shape[:2]} or {shape}, and has {tuple(is_observed.shape)}")
    if not is_observed.any(dim=1).all():
        raise UserError("mask leaves a series without any observation")
    return is_observed if is_observed.ndim == 3 else is_observed[..., None].expand(shape)
