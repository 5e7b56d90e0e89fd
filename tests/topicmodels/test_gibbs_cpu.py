from dataclasses import replace
from itertools import takewhile

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.stats import dirichlet_multinomial

from authorlab.core.training.config import TrainingConfig
from tests.reference.reference_sampler import (
    assert_drawn_from,
    build_new_texts,
    build_problem,
    compute_joint,
    enumerate_posterior,
)
from topicmodels.gibbs.chains_cpu import CpuChains
from topicmodels.gibbs.dirichlet import compute_log_joint, estimate_phi, optimize_alpha
from topicmodels.gibbs.samples import SampleStore, compute_sample_shapes
from topicmodels.gibbs.solver import ConvergenceConfig, GibbsSolver, Schedule
from topicmodels.inference.sampling import InferenceSchedule, infer_topic_counts

TEXTS = [[0, 1], [], [1, 2]]
CASES = {
    "lda": (TEXTS, [[0], [0], [0, 1]], 3, 0),
    "at": (TEXTS, [[0], [1], [0, 1]], 0, 3),
    "at with one author a text": (TEXTS, [[0], [1], [0]], 0, 3),
    "atfa": (TEXTS, [[0, 2], [1, 3], [0, 1, 4]], 0, 2),
    "dadt": (TEXTS, [[0], [1], [0, 1]], 2, 2),
    "dadt with one author a text": (TEXTS, [[0], [1], [0]], 2, 2),
    "dadt over several vectors": ([[0, 1]], [[0, 1]], 17, 18),
}


@pytest.mark.parametrize("case", CASES)
def test_chains_visit_states_as_often_as_the_posterior_says(case):
    problem = build_problem(*CASES[case], chains=100)
    chains = CpuChains([problem])
    draws = []
    chains.group_size = 100
    chains.run(range(20))
    for sweep in range(20, 4020, 5):
        chains.run(range(sweep, sweep + 5))
        draws.append(chains.slots[0].copy())
    assert_drawn_from(enumerate_posterior(problem), np.concatenate(draws))
    for chain in range(3):
        exact = np.log(compute_joint(problem, chains.slots[0][chain]))
        assert compute_log_joint(problem, chains.sample(0, chain)) == pytest.approx(exact, abs=1e-4)


def build_larger_problem(chains):
    rng = np.random.default_rng(1)
    texts = [rng.zipf(1.5, rng.integers(0, 60)) % 50 for _ in range(40)]
    return build_problem(texts, [rng.choice(6, rng.integers(1, 4), replace=False) for _ in texts], 3, 5, chains)


def test_neither_grouping_nor_recounting_changes_a_chain():
    together, separate, resumed = (CpuChains([build_larger_problem(5)]) for _ in range(3))
    together.group_size, separate.group_size = 4, 1
    together.run(range(30))
    separate.run(range(10))
    resumed.get_state()["slots0"][:] = separate.get_state()["slots0"]
    for chains in (separate, resumed):
        chains.run(range(10, 30))
        np.testing.assert_array_equal(chains.slots[0], together.slots[0])
        assert (chains.sample(0, 4).words != together.sample(0, 4).words).nnz == 0
    assert len({slots.tobytes() for slots in together.slots[0]}) == 5


def test_a_resumed_solver_keeps_the_same_samples():
    def build_solver():
        problem = build_larger_problem(4)
        store = SampleStore(
            compute_sample_shapes(problem, problem.author_count, keep_documents=True), 4 * 3, problem.priors
        )
        return GibbsSolver(CpuChains([problem]), Schedule(65, 3, 7, learn_priors=True), [store], compute_log_joint, [])

    uninterrupted = build_solver()
    resumed = build_solver()
    for step in range(uninterrupted.step_count):
        if step == uninterrupted.step_count - 2:
            for name, array in resumed.state().items():
                array[...] = uninterrupted.state()[name]
        curves = [uninterrupted.advance(step)]
        if step >= uninterrupted.step_count - 2:
            curves.append(resumed.advance(step))
    assert curves[0] == curves[1] != {}
    for first, second in zip(uninterrupted.get_samples(0), resumed.get_samples(0)):
        assert first.words.sum() == len(uninterrupted.chains.problems[0].texts.words)
        assert (first.words != second.words).nnz == (first.documents != second.documents).nnz == 0
        np.testing.assert_array_equal(first.alpha, second.alpha)
    assert (uninterrupted.get_samples(0)[0].authors != uninterrupted.chains.sample(0, 0).authors).nnz == 0


def test_inference_gives_the_posterior_mean_counts():
    trained = build_larger_problem(1)
    text = [1, 2, 1]
    priors = trained.priors
    sample = CpuChains([trained]).sample(0, 0)
    phi = estimate_phi(sample, priors)
    alone = replace(build_problem([text], [[0]], 3, 5), priors=priors, alpha=trained.alpha)
    exact = sum(
        probability * np.bincount(state, minlength=priors.width)[priors.topic_slots]
        for state, probability in enumerate_posterior(
            alone, lambda problem, state: compute_joint(problem, state, phi)
        ).items()
    )
    counts = infer_topic_counts(
        build_new_texts(len(priors.beta), [4], text),
        priors,
        [sample] * 8,
        np.arange(8, dtype=np.uint64),
        InferenceSchedule(10, 3000),
    )
    np.testing.assert_allclose(counts[:, 1].mean(axis=0), exact, atol=0.03)


def test_inference_beside_a_known_author_follows_equation_5_5():
    trained = build_problem(TEXTS, [[0], [0], [0]], 0, 3)
    sample = CpuChains([trained]).sample(0, 0)
    known = np.array([0.7, 0.25, 0.05])
    phi = estimate_phi(sample, trained.priors)
    alpha = sample.alpha
    exact = np.zeros(3)
    total = 0
    for state in np.ndindex(6, 6, 6):  # topics from 3 are the known author's
        counts = np.zeros(3)
        probability = 1
        for word, slot in zip([0, 2, 2], state):
            probability *= phi[word, slot % 3] * (
                known[slot - 3] if slot >= 3 else ((alpha + counts) / sum(alpha + counts))[slot]
            )
            counts[slot % 3] += slot < 3
        exact, total = exact + probability * counts, total + probability
    keys = np.arange(8, dtype=np.uint64)
    coauthors = np.tile(known, (8, 1))
    counts = infer_topic_counts(
        build_new_texts(3, [0, 2, 2]), trained.priors, [sample] * 8, keys, InferenceSchedule(10, 3000), coauthors
    )
    np.testing.assert_allclose(counts[:, 0].mean(axis=0), exact / total, atol=0.03)


def test_learned_alpha_maximises_scipys_dirichlet_multinomial():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(rng.integers(1, 40, 300), rng.dirichlet([2.0, 0.5, 0.1], 300))
    best = minimize(lambda log: -dirichlet_multinomial.logpmf(counts, np.exp(log), counts.sum(axis=1)).sum(), [0] * 3)
    alpha = np.full(3, 0.1)
    for _ in range(30):
        alpha = optimize_alpha(csr_array(counts), alpha, 10, 1e-4)
    np.testing.assert_allclose(alpha, np.exp(best.x), rtol=1e-3)


def test_burn_in_ends_at_convergence_independently_of_the_batch():

    def run_solver(problems, burn_in):
        stores = [
            SampleStore(compute_sample_shapes(entry, entry.author_count, keep_documents=False), 2, entry.priors)
            for entry in problems
        ]
        solver = GibbsSolver(
            CpuChains(problems),
            Schedule(burn_in, 2, 7, False, 1e-4, ConvergenceConfig(min_draws=0)),
            stores,
            compute_log_joint,
            [TrainingConfig()] * 2,
        )
        curves = list(takewhile(lambda values: values is not None, map(solver.advance, range(solver.step_count))))
        return solver, [values["log_likelihood"] for values in curves if values]

    other = build_problem([[0, 1, 2] * 30, [3, 4] * 40], [[0], [1]], 3, 5)
    (alone, curve), (together, _) = (
        run_solver([build_larger_problem(1)], None),
        run_solver([other, build_larger_problem(1)], None),
    )
    gains = np.diff(curve[:-1]) / 20
    assert alone.burn_ins[0] == together.burn_ins[1] == 20 * len(curve[:-1]) and gains[-1] < 1e-4 <= min(
        gains[:-1], default=1
    )
    fixed, _ = run_solver([build_larger_problem(1)], int(alone.burn_ins[0]))
    for samples in (together.get_samples(1), fixed.get_samples(0)):
        assert all(
            (actual.words != reference.words).nnz == 0
            for actual, reference in zip(alone.get_samples(0), samples, strict=True)
        )


def test_partitioned_initialisation_gives_each_topic_to_one_author():
    problem = replace(build_problem([[0, 1] * 100] * 3, [[0], [1], [2]], 2, 7), partition_topics=True)
    assert (CpuChains([problem]).sample(0, 0).authors.toarray() > 0).sum(axis=0).tolist() == [1] * 7
