"""Create Gibbs chains on either device."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from topicmodels.gibbs.blocked.chains import BlockedChains
from topicmodels.gibbs.chains_cpu import CpuChains
from topicmodels.gibbs.problem import Priors, Problem, Texts
from topicmodels.gibbs.solver import DEFAULT_GPU_STEPS, Chains
lazy from topicmodels.gibbs.chains_gpu import GpuChains

VERIFICATION_SWEEPS = 12


def create_chains(problems: Sequence[Problem], device: str, gpu_steps: int = DEFAULT_GPU_STEPS) -> Chains:
    """Return the randomly initialised chains of `problems` on `device`."""
    if device != "cpu":
        return GpuChains(problems, device, gpu_steps)
    return BlockedChains(problems) if problems[0].block_count > 1 else CpuChains(problems)


def verify_device(device: str) -> None:
    """Raise unless a chain on `device` reaches the CPU's counts, on a problem whose priors determine them."""
    texts = Texts.from_arrays(np.arange(24) % 4, np.array([0, 12, 24]), csr_array(np.eye(2, dtype=bool)))
    # Words 0 and 1 can only be document words, and words 2 and 3 only author words.
    beta = np.repeat([[1e3, 1e-9], [1e-9, 1e3]], 2, axis=0).astype(np.float32)
    problem = Problem(texts, 2, Priors(1, 1, beta, np.ones(2)), np.ones((1, 2)), np.array([1], np.uint64))
    tables = []
    for name in (device, "cpu"):
        chains = create_chains([problem], name)
        chains.run(range(VERIFICATION_SWEEPS))
        sample = chains.sample(0, 0)
        tables.append([table.toarray() for table in (sample.words, sample.authors, sample.documents)])
    np.testing.assert_equal(tables[0], tables[1])
