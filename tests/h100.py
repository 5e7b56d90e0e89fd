"""Compile each model's kernel launches for an H100, without running them: python -m tests.h100

Triton must not be interpreting, so the tests start it in a subprocess.
"""

from types import SimpleNamespace

import numpy as np
import triton
from scipy.sparse import csr_array
from triton.backends.compiler import GPUTarget

from authorlab.core.training.config import TrainingConfig
from dgea.kalman.em import KalmanEM
from dgea.statistics import SufficientStatistics
from recsys.ratings.sgd.minibatch import MiniBatchSolver
from recsys.ratings.sgd.solver import SGDProblem, SGDSchedule, SGDSolver
from tests.reference.reference_sampler import build_problem
from topicmodels.gibbs.chains_gpu import GpuChains

MOCK_GPU = "cpu:0"  # differs from "cpu", so it selects the GPU code paths
original_run = triton.JITFunction.run


def compile_only(kernel, *arguments, **options):
    assert original_run(kernel, *arguments, **options | {"warmup": True}).asm["cubin"]
    print(kernel.__name__)


if __name__ == "__main__":
    triton.JITFunction.run = compile_only
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", 90, 32),
        )
    )
    rng = np.random.default_rng(0)
    statistics = SufficientStatistics.from_arrays(
        rng.normal(size=(40, 384)), rng.integers(3, size=40), rng.integers(6, size=40)
    )
    KalmanEM(statistics, 1e-4, 3, 0, MOCK_GPU).run_iterations(3)
    ratings = SGDProblem(csr_array(np.eye(20, dtype=np.float32)), (0.1,) * 4, TrainingConfig())
    SGDSolver([ratings], 10, SGDSchedule(3, 0.1, 1.0, False), MOCK_GPU).advance(0)
    MiniBatchSolver(ratings, 10, SGDSchedule(3, 0.1, 1.0, False), 8, MOCK_GPU).advance(0)
    GpuChains([build_problem([[0, 1, 0], [1, 2]], [[0], [0, 1]], 50, 150)], MOCK_GPU).run(range(1))
