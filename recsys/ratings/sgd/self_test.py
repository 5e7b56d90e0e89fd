"""The check that the SGD kernels pass before they are used on a GPU."""

import numpy as np
from scipy.sparse import csr_array

from authorlab.core.training.config import TrainingConfig
from recsys.ratings.sgd.minibatch import MiniBatchSolver
from recsys.ratings.sgd.solver import SGDProblem, SGDSchedule, SGDSolver


def verify_device(device: str) -> None:
    """Raise unless the kernels on `device` agree with the CPU's, on ratings whose order does not matter."""
    ratings = csr_array(np.diag(np.linspace(-1, 1, 20, dtype=np.float32)))
    problem = SGDProblem(ratings, (0.1, 0.2, 0.3, 0.4), TrainingConfig())
    schedule = SGDSchedule(epochs=3, learning_rate=0.1, decay=1.0, uniform_start=False)
    devices = (device, "cpu")
    serial_solvers = [SGDSolver([problem], 3, schedule, name) for name in devices]
    batch_solvers = [MiniBatchSolver(problem, 3, schedule, 8, name) for name in devices]
    for actual, reference in (serial_solvers, batch_solvers):
        np.testing.assert_allclose(actual.advance(0)["training_rmse"], reference.advance(0)["training_rmse"], rtol=1e-3)
        np.testing.assert_allclose(actual.get_vectors(0), reference.get_vectors(0), rtol=1e-3, atol=1e-5)
