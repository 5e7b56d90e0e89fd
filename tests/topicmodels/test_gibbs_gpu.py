import numpy as np
import pytest
import torch
from scipy.stats import kstest

from tests.reference.reference_sampler import build_problem, compute_joint, list_token_slots
from topicmodels.gibbs.chains_cpu import CpuChains
from topicmodels.gibbs.dirichlet import compute_log_joint

triton = pytest.importorskip("triton")
tl = triton.language

from topicmodels.gibbs import chains_gpu  # noqa: E402
from topicmodels.gibbs.chains_gpu import GpuChains  # noqa: E402
from topicmodels.gibbs.gpu import _hash_to_uniform  # noqa: E402

TEXTS = [[0, 1, 0], [], [1, 0, 2]]


@triton.jit
def fill_uniforms(keys, out, text, COUNT: tl.constexpr):
    first, second, third, fourth = tl.randint4x(tl.load(keys + tl.program_id(0)), text)
    token, out = tl.arange(0, COUNT), out + tl.program_id(0) * 2 * COUNT
    tl.store(out + token, _hash_to_uniform(token, first, second))
    tl.store(out + COUNT + token, _hash_to_uniform(token, third, fourth))


def generate_uniforms(chains, text, count):
    """Return the uniforms of a text's first sweep, of shape (chains, topic or author, tokens)."""
    out = torch.empty((len(chains.keys), 2, count), device=chains.device)
    fill_uniforms[(len(out),)](chains.keys, out, text, count)
    return out.cpu().numpy()


def get_cpu_slots(chains):
    """Return the slots in the CPU's encoding."""
    priors, (position, topic) = chains.priors, np.divmod(chains.slots.cpu().numpy(), 1 << 16)
    slots = np.where(
        topic < priors.doc_topics, topic, priors.doc_width + position * priors.author_width + topic - priors.doc_topics
    )
    return slots.reshape(len(chains.keys), -1)


def get_topic(slot, priors):
    return slot if slot < priors.doc_width else priors.doc_topics + (slot - priors.doc_width) % priors.author_width


def invert_cdf(probabilities, uniform):
    return int(np.searchsorted(np.cumsum(probabilities), uniform * np.sum(probabilities)))


@pytest.mark.parametrize(
    ("author_lists", "doc_topics", "author_topics", "steps", "chunk_length"),
    [
        ([[0], [0], [0, 1]], 5, 0, 1, 3),
        ([[0], [1], [0]], 0, 5, 1, 3),
        ([[0, 2], [1, 3], [0, 1, 4]], 0, 3, 3, 3),
        ([[0], [1], [0]], 3, 3, 1, 3),
        ([[0], [1], [0]], 3, 3, 1, 2),
        ([[1], [1], [0, 1]], 2, 3, 3, 3),
    ],
    ids=["lda", "at", "atfa", "dadt", "dadt in chunks", "dadt with co-authors"],
)
def test_each_draw_inverts_the_exact_conditional(
    triton_device, monkeypatch, author_lists, doc_topics, author_topics, steps, chunk_length
):
    monkeypatch.setattr(chains_gpu, "MAX_CHUNK_LENGTH", chunk_length)
    problem = build_problem(TEXTS, author_lists, doc_topics, author_topics, chains=4)
    chains = GpuChains([problem], triton_device, steps)
    priors = problem.priors
    before = get_cpu_slots(chains)
    chains.run(range(1))
    after = get_cpu_slots(chains)
    words = problem.texts.words
    texts = np.repeat([0, 2], 3)
    positions = np.arange(6) % 3
    chunks = texts + ((positions > 0) & (chunk_length == 2))  # three tokens are split into one and two
    step_of = positions * steps // 3
    random = {text: generate_uniforms(chains, text, 4) for text in (0, 2)}
    for chain, token in np.ndindex(after.shape):
        shared = np.where(step_of < step_of[token], after[chain], before[chain])
        seen = priors.beta[:, priors.beta_columns].astype(float)
        for other in set(range(6)) - {token}:
            seen[words[other], get_topic(shared[other], priors)] += 1
        state = np.where((chunks == chunks[token]) & (positions < positions[token]), after[chain], shared)
        probabilities = {}
        for slot in list_token_slots(problem)[token]:
            state[token] = slot
            probabilities.setdefault(get_topic(slot, priors), {})[slot] = compute_joint(
                problem, state, seen / seen.sum(axis=0)
            )
        for_topic, for_author = random[texts[token]][chain, :, positions[token]]
        by_slot = probabilities[invert_cdf([sum(by_slot.values()) for by_slot in probabilities.values()], for_topic)]
        assert after[chain, token] == list(by_slot)[invert_cdf(list(by_slot.values()), for_author)]

    recounted = CpuChains([problem])
    recounted.slots[0][:] = after
    for chain in range(4):
        actual = chains.sample(0, chain)
        counted = recounted.sample(0, chain)
        for table in ("words", "authors", "documents"):
            np.testing.assert_array_equal(getattr(actual, table).toarray(), getattr(counted, table).toarray())
        assert compute_log_joint(problem, actual) == pytest.approx(
            np.log(compute_joint(problem, after[chain])), abs=1e-4
        )
        np.testing.assert_array_equal(chains.stripes[chain].sum(dim=0)[: priors.topics].cpu(), actual.words.sum(axis=0))


def test_random_numbers_are_uniform_and_uncorrelated(triton_device):
    values = generate_uniforms(
        GpuChains([build_problem(TEXTS, [[0]] * 3, 2, 2, chains=2)], triton_device), 0, 4096
    ).reshape(4, -1)
    assert 0 < values.min() < values.max() < 1
    assert kstest(values.ravel(), "uniform").pvalue > 0.001
    assert np.abs(np.corrcoef([*values[:, 1:], values[0, :-1]]) - np.eye(5)).max() < 0.06


def test_sharing_launches_or_resuming_changes_nothing(triton_device):
    first = build_problem([[3, 1, 0, 1]], [[0, 1]], 2, 2)
    second = build_problem(TEXTS, [[1], [0], [2, 1]], 2, 2, 2, seed=1)
    together, alone, resumed = (GpuChains(entry, triton_device, 2) for entry in ([first, second], [second], [second]))
    together.run(range(2))
    alone.run(range(1))
    resumed.get_state()["gpu_slots"][:] = alone.get_state()["gpu_slots"]
    resumed.run(range(1, 2))
    assert torch.equal(together.slots[4:], resumed.slots)
    assert (together.sample(1, 1).authors != resumed.sample(0, 1).authors).nnz == 0
