"""Matrix factorisation by SGD as a `LightningModule`."""

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.training.config import TrainingConfig
from authorlab.core.training.solvers import SolverModule
from recsys.ratings.sgd.solver import SGDProblem, SGDSchedule, SGDSolver


class SGDModule(SolverModule):
    """Algorithm 7.1 of the thesis, for use with any Lightning `Trainer`.

    Args:
        deviations: Each rating less the mean rating, of shape (users, items).
        factors: The number of latent factors.
        epochs: The number of passes over the ratings.
        learning_rate: The constant learning rate.
        penalty: The L2 penalty per rating on all biases and factors.
        seed: The seed of the initialisation and the rating order.
        device: `cpu` or `cuda`.
    """

    def __init__(
        self,
        deviations: csr_array,
        factors: int,
        epochs: int,
        learning_rate: float,
        penalty: float,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        problem = SGDProblem(csr_array(deviations, dtype=np.float32), (penalty,) * 4, TrainingConfig(key=(seed,)))
        schedule = SGDSchedule(epochs, learning_rate, decay=1.0, uniform_start=False)
        solver = SGDSolver([problem], factors, schedule, device)
        super().__init__(solver, solver.step_count)

    def vectors(self) -> list[np.ndarray]:
        """Return the user and the item vectors, whose rows are a bias followed by the factors."""
        return [side[:-1] for side in self.solver.get_vectors(0)]
