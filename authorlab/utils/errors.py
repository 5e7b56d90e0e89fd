"""The exceptions that users see as one line, without a traceback."""

lazy import numpy as np


class UserError(ValueError):
    """Invalid input or parameters. The message is one line that says what to change."""


class PrunedError(UserError):
    """A search stopped an unpromising trial."""


class DivergedError(UserError):
    """A fit or its scores became NaN or infinite."""


def format_error(error: BaseException) -> str:
    """Return the message of `error` on one line, or its type's name if it has no message."""
    return " ".join(str(error).split()) or type(error).__name__


def require_finite(scores: np.ndarray) -> np.ndarray:
    """Return `scores`, or raise `DivergedError` if any is NaN or infinite, which would corrupt a ranking."""
    if not np.isfinite(scores).all():
        raise DivergedError("the model gave scores that are not finite; check its parameters and its input")
    return scores
