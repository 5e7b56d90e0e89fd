"""Collapsed Gibbs sampling as a `LightningModule`."""

import numpy as np

from authorlab.core.training.solvers import SolverModule
from topicmodels.gibbs.devices import create_chains
from topicmodels.gibbs.dirichlet import compute_log_joint
from topicmodels.gibbs.problem import Priors, Problem, Sample, Texts
from topicmodels.gibbs.samples import SampleStore, compute_sample_shapes
from topicmodels.gibbs.solver import GibbsSolver, Schedule


class GibbsModule(SolverModule):
    """One chain of LDA, AT or DADT, for use with any Lightning `Trainer`.

    Args:
        texts: The training texts.
        priors: The numbers of topics and the priors other than α.
        alpha: α of each topic.
        schedule: The burn-in and the samples to retain.
        seed: The key of the chain's random numbers.
        device: `cpu` or `cuda`.
    """

    def __init__(
        self, texts: Texts, priors: Priors, alpha: np.ndarray, schedule: Schedule, seed: int = 0, device: str = "cpu"
    ) -> None:
        author_count = int(texts.authors.max(initial=-1)) + 1
        problem = Problem(texts, author_count, priors, np.array([alpha], float), np.array([seed], np.uint64))
        store = SampleStore(compute_sample_shapes(problem, author_count, keep_documents=True), schedule.samples, priors)
        solver = GibbsSolver(create_chains([problem], device), schedule, [store], compute_log_joint, [])
        super().__init__(solver, solver.step_count)

    def samples(self) -> list[Sample]:
        """Return the retained samples, the latest first."""
        return self.solver.get_samples(0)
