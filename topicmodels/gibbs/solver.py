"""The schedule of a Gibbs fit, independent of the model and the device."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, Protocol, override

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from authorlab.core.training.config import Solver, TrainingConfig
from topicmodels.gibbs.dirichlet import optimize_alpha
from topicmodels.gibbs.problem import Problem, Sample
from topicmodels.gibbs.samples import SampleStore

DEFAULT_GPU_STEPS = 8  # the default of model.gpu_steps
# These only pace the progress bar and the checkpoints.
SWEEPS_PER_STEP = 10
MAX_DRAWS_PER_STEP = 2e8  # above this, a step is a single sweep
TYPICAL_BURN_IN = 200
GAIN_DECAY_EXPONENT = 0.65  # the remaining sweeps grow about as (gain / tolerance) to this power


class Chains(Protocol):
    """The chains of several problems, on one device."""

    problems: Sequence[Problem]

    def run(self, sweeps: range) -> None:
        """Run the sweeps with these indices on every chain."""

    def sample(self, problem_index: int, chain: int) -> Sample:
        """Return the current counts of one chain."""

    def get_state(self) -> Mapping[str, Any]:
        """Return the live slot arrays. Tables are counted from them on first use, so resuming needs nothing else."""


@dataclass(frozen=True)
class ConvergenceConfig:
    """The limits of an automatic burn-in.

    Attributes:
        check_interval: The number of sweeps between evaluations of the log-likelihood.
        max_sweeps: The longest burn-in.
        min_draws: The least number of token draws per chain, since the likelihood of a tiny corpus is noisy.
        max_forced_sweeps: The most sweeps that `min_draws` can require.
    """

    check_interval: PositiveInt = 20
    max_sweeps: PositiveInt = 2000
    min_draws: NonNegativeInt = 5_000_000
    max_forced_sweeps: NonNegativeInt = 500


@dataclass(frozen=True)
class PriorLearningConfig:
    """How α is learned during the burn-in.

    Attributes:
        first_sweep: The sweep from which α is updated. An automatic burn-in lasts at least twice as long.
        interval: The number of sweeps between updates.
        fixed_point_steps: The number of Minka's steps per update.
        min_alpha: The lower bound, which lets an unused topic recover.
    """

    first_sweep: NonNegativeInt = 50
    interval: PositiveInt = 10
    fixed_point_steps: PositiveInt = 10
    min_alpha: PositiveFloat = 1e-4


@dataclass(frozen=True)
class Schedule:
    """When a Gibbs fit retains samples.

    Attributes:
        burn_in: The number of sweeps before the first sample, or None to run until convergence.
        samples: The number of samples per chain.
        spacing: The number of sweeps between samples.
        learn_priors: Whether α is learned during the burn-in.
        tolerance: The gain in log-likelihood per token and sweep below which the chain has converged.
        convergence: The limits of an automatic burn-in.
        prior_learning: How α is learned.
    """

    burn_in: int | None
    samples: int
    spacing: int
    learn_priors: bool
    tolerance: float = 0.0
    convergence: ConvergenceConfig = ConvergenceConfig()
    prior_learning: PriorLearningConfig = PriorLearningConfig()

    def get_sample_sweeps(self, burn_in: int) -> range:
        """Return the numbers of completed sweeps at which a sample is retained."""
        return range(burn_in, burn_in + self.samples * self.spacing, self.spacing)


class GibbsSolver(Solver):
    """Runs the chains of several problems, and logs each problem's first chain's log-likelihood per token.

    Args:
        chains: The chains.
        schedule: When samples are retained.
        stores: The destination of each problem's samples.
        log_joint: Computes log p(words, assignments).
        contexts: The destination of each problem's curve. The first problem's is returned by `advance` instead.

    Attributes:
        burn_ins: Each problem's burn-in. Each converges separately, so that none depends on the others in its batch.
    """

    must_finish = True

    def __init__(
        self,
        chains: Chains,
        schedule: Schedule,
        stores: Sequence[SampleStore],
        log_joint: Callable[[Problem, Sample], float],
        contexts: Sequence[TrainingConfig],
    ) -> None:
        self.chains = chains
        self.schedule = schedule
        self.stores = stores
        self.log_joint = log_joint
        self.contexts = contexts
        draws_per_sweep = sum(len(problem.texts.words) * len(problem.keys) for problem in chains.problems)
        self.sweeps_per_step = SWEEPS_PER_STEP if SWEEPS_PER_STEP * draws_per_sweep < MAX_DRAWS_PER_STEP else 1
        self.burn_ins = np.full(len(stores), schedule.burn_in or schedule.convergence.max_sweeps)
        self.log_likelihoods = np.full(len(stores), -np.inf)
        self.step_count = self._count_steps(int(self.burn_ins.max()))
        self.expected_steps = self._count_steps(schedule.burn_in or TYPICAL_BURN_IN)

    @override
    def advance(self, step: int) -> dict[str, float] | None:
        if step >= self._count_steps(int(self.burn_ins.max())):
            return None
        completed = step * self.sweeps_per_step
        step_end = completed + self.sweeps_per_step
        curves: dict[str, float] = {}
        while completed < min(step_end, self.schedule.get_sample_sweeps(int(self.burn_ins.max()))[-1]):
            stop = min(step_end, self._find_next_event(completed))
            self.chains.run(range(completed, stop))
            completed = stop
            for index in range(len(self.stores)):
                values = self._monitor_likelihood(index, completed)
                self._collect_samples(index, completed)
                if index == 0:
                    curves |= values
                elif values:
                    self.contexts[index].log(values, step)
        return curves

    def _find_next_event(self, completed: int) -> int:
        """Return the next number of sweeps at which a sample, a convergence check or a prior update may be due."""
        intervals = (self.schedule.convergence.check_interval, self.schedule.prior_learning.interval)
        periodic = [(completed // interval + 1) * interval for interval in intervals]
        sample_sweeps = [sweep for burn_in in self.burn_ins for sweep in self.schedule.get_sample_sweeps(burn_in)]
        return min(sweep for sweep in [*periodic, *sample_sweeps] if sweep > completed)

    def _monitor_likelihood(self, index: int, completed: int) -> dict[str, float]:
        """If a check is due, compute one problem's log-likelihood, test for convergence, and return the curve value."""
        interval = self.schedule.convergence.check_interval
        last_sweep = self.schedule.get_sample_sweeps(self.burn_ins[index])[-1]
        if completed > last_sweep or (completed < last_sweep and completed % interval):
            return {}
        problem = self.chains.problems[index]
        log_likelihood = self.log_joint(problem, self.chains.sample(index, 0)) / max(len(problem.texts.words), 1)
        gain = (log_likelihood - self.log_likelihoods[index]) / interval
        self.log_likelihoods[index] = log_likelihood
        if self.schedule.burn_in is None and completed < self.burn_ins[index] and np.isfinite(gain):
            self._check_convergence(index, completed, gain)
        return {"log_likelihood": log_likelihood}

    def _check_convergence(self, index: int, completed: int, gain: float) -> None:
        """End one problem's burn-in if its `gain` per sweep is below the tolerance, and update `expected_steps`."""
        schedule, limits = self.schedule, self.schedule.convergence
        token_count = max(len(self.chains.problems[index].texts.words), 1)
        min_sweeps = min(limits.min_draws / token_count, limits.max_forced_sweeps)
        if schedule.learn_priors:
            min_sweeps = max(min_sweeps, 2 * schedule.prior_learning.first_sweep)
        if gain < schedule.tolerance and completed >= min_sweeps:
            self.burn_ins[index] = completed
        estimate = completed * (max(gain, 0) / max(schedule.tolerance, 1e-9)) ** GAIN_DECAY_EXPONENT
        estimate = min(max(estimate, completed + limits.check_interval), self.burn_ins.max())
        self.expected_steps = self._count_steps(int(estimate))

    def _collect_samples(self, index: int, completed: int) -> None:
        """Retain a sample of each chain of one problem, or update each chain's α, if either is due."""
        problem = self.chains.problems[index]
        config = self.schedule.prior_learning
        sample_sweeps = self.schedule.get_sample_sweeps(self.burn_ins[index])
        is_update_due = completed % config.interval == 0 and config.first_sweep <= completed < sample_sweeps[0]
        for chain in range(len(problem.keys)):
            if completed in sample_sweeps:
                position = chain * len(sample_sweeps) + sample_sweeps[::-1].index(completed)
                self.stores[index].put(position, self.chains.sample(index, chain))
            elif self.schedule.learn_priors and is_update_due:
                problem.alpha[chain] = _learn_alpha(problem, self.chains.sample(index, chain), config)

    def _count_steps(self, burn_in: int) -> int:
        return ceil(self.schedule.get_sample_sweeps(burn_in)[-1] / self.sweeps_per_step)

    @override
    def state(self) -> dict[str, Any]:
        state = {**self.chains.get_state(), "burn_ins": self.burn_ins, "likelihoods": self.log_likelihoods}
        for index, (problem, store) in enumerate(zip(self.chains.problems, self.stores)):
            state[f"alpha{index}"] = problem.alpha
            state |= {f"kept{index}_{name}": array for name, array in store.arrays.items()}
        return state

    def get_samples(self, problem_index: int) -> list[Sample]:
        """Return one problem's samples, ordered by chain and within a chain with the latest first."""
        store = self.stores[problem_index]
        return [store.get(index) for index in range(store.capacity)]


def _learn_alpha(problem: Problem, sample: Sample, config: PriorLearningConfig) -> np.ndarray:
    """Return α after one update of the document topics' part and of each group of author topics."""
    alpha = sample.alpha.copy()
    doc_alpha, author_alpha = np.split(alpha, [problem.priors.doc_topics])  # views
    doc_alpha[:] = optimize_alpha(sample.documents, doc_alpha, config.fixed_point_steps, config.min_alpha)
    for group in problem.priors.author_groups:
        counts = sample.authors[:, group]
        author_alpha[group] = optimize_alpha(counts, author_alpha[group], config.fixed_point_steps, config.min_alpha)
    return alpha
