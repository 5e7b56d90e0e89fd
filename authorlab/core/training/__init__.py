"""Training under Lightning, which takes seconds to import, and so is imported only by a fit that needs it."""

lazy from authorlab.core.training.networks import Network, train

__all__ = ["Network", "train"]
