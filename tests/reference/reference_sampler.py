"""Reference joint probabilities of the topic models, computed one token at a time from Pólya urns."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.encoders.tokenizer import Tokens
from topicmodels.gibbs.problem import Priors, Problem, Texts
from topicmodels.inference.sampling import NewTexts


def build_problem(texts, author_lists, doc_topics, author_topics, chains=1, seed=0, **hmm):
    """Build a problem with asymmetric priors, so that a mix-up of topics or words changes the result."""
    rng = np.random.default_rng(0)
    words = np.concatenate([[], *texts]).astype(int)
    links = np.concatenate(author_lists)
    authorship = csr_array((np.ones(len(links)), links, np.cumsum([0, *map(len, author_lists)])))
    beta = rng.uniform(0.1, 0.9, (words.max() + 1, 2)).astype(np.float32)
    priors = Priors(doc_topics, author_topics, beta, np.array([0.7, 1.6]), **hmm)
    alpha = np.tile(rng.uniform(0.2, 1.0, priors.topics), (chains, 1))
    keys = np.random.default_rng(seed).integers(2**63, size=chains).astype(np.uint64)
    return Problem(
        Texts.from_arrays(words, np.cumsum([0, *map(len, texts)]), authorship), links.max() + 1, priors, alpha, keys
    )


def build_new_texts(words, *texts):
    starts = np.cumsum([0, *map(len, texts)])
    return NewTexts(Tokens(pd.RangeIndex(words), np.zeros(words, bool), np.int32(np.concatenate(texts)), starts))


class PolyaUrns:
    def __init__(self):
        self.drawn, self.probability = Counter(), 1.0

    def draw(self, urn, colour, weights):
        self.probability *= (self.drawn[urn, colour] + float(weights[colour])) / (
            self.drawn[urn] + np.sum(weights, dtype=float)
        )
        self.drawn.update([urn, (urn, colour)])


def iter_tokens(problem):
    """Yield each token's text, word and authors."""
    texts = problem.texts
    for text in range(len(texts.salts)):
        text_authors = texts.authors[texts.author_offsets[text] : texts.author_offsets[text + 1]].tolist()
        for word in texts.words[texts.offsets[text] : texts.offsets[text + 1]].tolist():
            yield text, word, text_authors


def list_token_slots(problem):
    """Return the slots that each token can take."""
    priors = problem.priors
    return [
        [*range(priors.doc_topics)]
        + [
            priors.doc_width + x * priors.author_width + t
            for x in range(len(text_authors))
            for t in range(priors.author_topics)
        ]
        for _, _, text_authors in iter_tokens(problem)
    ]


def compute_joint(problem, slots, phi=None):
    """Return DADT's p(words, slots). With `phi`, of shape (words, topics), the word distributions are fixed."""
    priors = problem.priors
    urns = PolyaUrns()
    first = problem.priors.doc_topics
    for (text, word, text_authors), slot in zip(iter_tokens(problem), map(int, slots)):
        by_author = int(slot >= priors.doc_width)
        if priors.doc_topics and priors.author_topics:
            urns.draw(f"share {text}", by_author, priors.delta)
        if by_author:
            author, topic = divmod(slot - priors.doc_width, priors.author_width)
            urns.probability /= len(text_authors)
            urns.draw(f"author {text_authors[author]}", topic, problem.alpha[0, first:])
            topic += first
        else:
            urns.draw(f"text {text}", topic := slot, problem.alpha[0, :first])
        if phi is None:
            urns.draw(f"topic {topic}", word, priors.beta[:, by_author])
        else:
            urns.probability *= phi[word, topic]
    return urns.probability


def enumerate_posterior(problem, probability=compute_joint):
    states = list(product(*list_token_slots(problem)))
    probabilities = np.array([probability(problem, state) for state in states])
    return dict(zip(states, probabilities / probabilities.sum()))


def assert_drawn_from(exact, draws):
    """Run a chi-squared test, with a margin for the autocorrelation of a chain's draws."""
    seen = Counter(map(tuple, np.asarray(draws).tolist()))
    assert seen.keys() <= exact.keys()
    observed = np.array([seen[state] for state in exact])
    estimate_distributions = np.array([*exact.values()]) * len(draws)
    common = estimate_distributions >= 5
    observed, estimate_distributions = (
        np.append(side[common], side[~common].sum()) for side in (observed, estimate_distributions)
    )
    statistic = np.sum((observed - estimate_distributions) ** 2 / estimate_distributions.clip(1))
    freedom = common.sum()
    assert freedom > 3
    assert statistic < freedom + 5 * np.sqrt(2 * freedom), (statistic, freedom)
