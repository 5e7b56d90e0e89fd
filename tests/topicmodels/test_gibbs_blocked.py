from dataclasses import replace

import numpy as np
import pytest

from authorlab.core.capabilities import AuthorScores
from authorlab.utils.errors import UserError
from tests.reference.reference_sampler import assert_drawn_from, build_problem, enumerate_posterior
from tests.synthetic import fit_pipeline, make_corpus
from tests.topicmodels.test_topic_models import MODELS, SHORT, generate_planted_authors
from topicmodels.gibbs.blocked import layout
from topicmodels.gibbs.blocked.chains import BlockedChain, BlockedChains, resolve_block_count
from topicmodels.gibbs.chains_cpu import CpuChains

TEXTS = [[0, 1], [], [1, 2]]
AUTHORS = [[0], [1], [1]]
WIDE = 260  # document topics at which short texts have bags
CASES = {  # texts, authors, document topics, author topics, and the fraction below which a text or word has a bag
    "lda": (TEXTS, AUTHORS, 3, 0, 0.25),
    "at": (TEXTS, AUTHORS, 0, 3, 0),
    "dadt": (TEXTS, AUTHORS, 2, 2, 0.25),
    "dadt with one word and author": ([[0, 0], [0, 1]], [[0], [0]], 2, 2, 0),
    "bags": ([[0, 1, 0], [0]], [[0], [0]], WIDE, 70, 0.25),
    "a bag and a dense row": ([[0, 0, 1], [0]], [[0], [1]], WIDE, 70, 0.005),
}


@pytest.mark.parametrize("case", CASES)
def test_states_follow_the_enumerated_posterior(case, monkeypatch):
    texts, authors, doc_topics, author_topics, bag_fraction = CASES[case]
    monkeypatch.setattr(layout, "TEXT_BAG_FRACTION", bag_fraction)
    monkeypatch.setattr(layout, "WORD_BAG_FRACTION", bag_fraction)
    problem = enumerated = build_problem(texts, authors, min(doc_topics, 3), min(author_topics, 3 - (doc_topics > 0)))
    active_topics = np.arange(problem.priors.topics)
    if doc_topics == WIDE:  # five topics in different lanes and segments have all of α, so that enumeration is feasible
        active_topics = np.array([1, 33, 259, WIDE + 17, WIDE + 65])
        alpha = np.full((1, doc_topics + author_topics), 1e-12)
        alpha[:, active_topics] = enumerated.alpha
        priors = replace(problem.priors, doc_topics=doc_topics, author_topics=author_topics)
        problem = replace(problem, priors=priors, alpha=alpha)
    problem = replace(problem, block_count=2)
    enumerated_slots = np.full(problem.priors.width, -1)
    enumerated_slots[problem.priors.topic_slots[active_topics]] = enumerated.priors.topic_slots
    chain = BlockedChain(problem, layout.build_layout(problem), 0, problem.initialize_slots()[0])
    chain.slots[:] = problem.priors.topic_slots[active_topics[0]]
    chain.get_tables()
    draws = []
    for sweep in range(12_000):
        for round_index in range(2):
            chain.start_round(sweep, round_index)
            chain.resample((0, 2), sweep, round_index)
        if sweep % 3 == 2:
            chain.update_slots()
            draws.append(enumerated_slots[chain.slots])
    assert_drawn_from(enumerate_posterior(enumerated), draws)


def build_larger_problem(doc_topics, author_topics, chains=2):
    rng = np.random.default_rng(1)
    texts = [rng.zipf(1.5, rng.integers(0, 300)) % 50 for _ in range(40)]
    problem = build_problem(texts, [[rng.integers(6)] for _ in texts], doc_topics, author_topics, chains)
    return replace(problem, block_count=4)


@pytest.mark.parametrize("topic_counts", [(3, 0), (0, 3), (3, 5), (WIDE, 70)])
def test_neither_threads_nor_batching_nor_resuming_changes_a_chain(topic_counts, monkeypatch):
    problem = build_larger_problem(*topic_counts)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    expected = BlockedChains([build_larger_problem(*topic_counts, chains=1), problem])
    expected.run(range(10))
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    interrupted, resumed, recounted = BlockedChains([problem]), BlockedChains([problem]), CpuChains([problem])
    interrupted.run(range(4))
    resumed.get_state()["slots0"][:] = interrupted.get_state()["slots0"]
    resumed.run(range(4, 10))
    np.testing.assert_array_equal(resumed.get_state()["slots0"], expected.get_state()["slots1"])
    recounted.slots[0][:] = resumed.get_state()["slots0"]
    for table in ("words", "authors", "documents"):
        actual, reference = (getattr(chains.sample(0, 1), table).toarray() for chains in (resumed, recounted))
        np.testing.assert_array_equal(actual, reference)


def test_the_counts_of_a_long_text_do_not_overflow():
    problem = replace(build_problem([[0, 1] * 35_000, [1]], [[0], [0]], 1, 0), block_count=2)
    assert (
        BlockedChain(problem, layout.build_layout(problem), 0, problem.initialize_slots()[0])
        .get_tables()
        .long_rows.max()
        == 70_000
    )


def test_a_change_of_alpha_takes_effect():
    problem = build_larger_problem(3, 0)
    chains = BlockedChains([problem])
    chains.run(range(2))
    problem.alpha[0] = [1e-3, 1e6, 1e-3]
    chains.run(range(2, 6))
    assert chains.sample(0, 0).topic_token_counts[1] > 0.99 * len(problem.texts.words)


def test_blocks_are_the_default_only_where_they_help():
    def resolve(chains, topics, author_count, token_count=1 << 19):
        authors = np.arange(64)[:, None] % author_count
        problem = build_problem(np.zeros((64, token_count // 64)), authors, 0, topics, chains)
        return resolve_block_count(problem, None)

    assert resolve(1, 10, 64) == resolve(4, 400, 64) == 8
    assert resolve(4, 10, 64) == resolve(1, 10, 1) == resolve(1, 10, 64, token_count=1 << 16) == 1


def test_the_memory_estimate_is_close_to_the_size_of_the_tables():
    rng = np.random.default_rng(0)
    texts = [rng.zipf(1.3, length) % 2000 for length in rng.integers(0, 400, 600)]
    problem = replace(build_problem(texts, rng.integers(50, size=(600, 1)), WIDE, 70), block_count=4)
    chain = BlockedChain(problem, layout.build_layout(problem), 0, problem.initialize_slots()[0])
    sizes = [sum(np.asarray(field).nbytes for field in fields) for fields in (chain.layout, chain.get_tables())]
    np.testing.assert_allclose(layout.estimate_table_sizes(problem), sizes, rtol=0.2)


def test_a_model_with_blocks_finds_planted_authors():
    train, test = (make_corpus(generate_planted_authors(seed=seed)) for seed in (0, 1))
    pipeline = fit_pipeline(train, *MODELS["dadt"], *SHORT, "model.blocks=4", "model.learn_priors=true")
    assert pipeline.model.resolved_schedule_["blocks"] == 4
    assert (pipeline.call(AuthorScores.author_scores, test).argmax(axis=1) == test.link_authors).mean() > 0.9
    for model in ("atfa", "hmm_lda"):
        with pytest.raises(UserError, match=r"model\.blocks=4 is not supported"):
            fit_pipeline(train, f"model={model}", "model.blocks=4")
