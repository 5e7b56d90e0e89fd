from itertools import product

import numpy as np
import pandas as pd
import pytest

from authorlab.core.capabilities import AuthorProbabilities, TopicWords
from tests.reference.reference_sampler import (
    PolyaUrns,
    assert_drawn_from,
    build_new_texts,
    build_problem,
    enumerate_posterior,
    iter_tokens,
)
from tests.synthetic import fit_pipeline, make_corpus
from topicmodels.gibbs.dirichlet import estimate_distributions
from topicmodels.hmm.cpu import HmmChainGroup, HmmChains
from topicmodels.hmm.forward import compute_sequence_log_likelihoods
from topicmodels.hmm.model import compute_hmm_log_joint
from topicmodels.inference.sampling import InferenceResult, InferenceSchedule, infer_topic_counts


def compute_hmm_joint(problem, slots, fixed=None):
    """Return p(words, slots). With `fixed`, an `InferenceResult`, φ and the transitions are fixed."""
    priors = problem.priors
    alpha = problem.alpha[0]
    urns = PolyaUrns()
    latest = {}
    count = priors.classes[-1] + 1
    for (text, word, text_authors), slot in zip(iter_tokens(problem), map(int, slots)):
        position, topic = divmod(slot - priors.doc_width, priors.author_width)
        topic = slot if position < 0 else priors.doc_topics + topic
        token_class = priors.classes[topic]
        previous_class = latest.get(text, count)
        members, latest[text] = np.flatnonzero(priors.classes == token_class), token_class
        urns.draw(
            f"author {text_authors[position]} in {token_class}" if token_class else f"text {text}",
            topic - members[0],
            alpha[members],
        )
        urns.probability /= len(text_authors) if token_class else 1
        if fixed:
            urns.probability *= (
                fixed.phi[word, topic]
                * estimate_distributions(fixed.sample.transitions, priors.gamma)[previous_class, token_class]
            )
        else:
            urns.draw(f"after {previous_class}", token_class, [priors.gamma] * count)
            urns.draw(f"topic {topic}", word, priors.beta[:, int(token_class > 0)])
    return urns.probability


def build_hmm_problem(texts, author_lists, classes, chains=1):
    return build_problem(
        texts, author_lists, classes.count(0), np.count_nonzero(classes), chains, classes=np.array(classes), gamma=0.4
    )


@pytest.mark.parametrize(
    ("texts", "author_lists", "classes"),
    [
        ([[0, 1, 0, 0], [], [1]], [[0], [0], [1]], [0, 0, 1, 2]),
        ([[0, 1, 1], [0]], [[0, 1], [1]], [0, 1, 1, 2]),
        ([[0, 1]], [[0]], [0] * 17 + [1] * 18 + [2] * 3),
    ],
    ids=["hmm_lda", "hmm_lda_at with co-authors and a plain class", "several vectors"],
)
def test_chains_visit_states_as_often_as_the_posterior_says(texts, author_lists, classes):
    problem = build_hmm_problem(texts, author_lists, classes, chains=20)
    chains = HmmChains([problem])
    draws = []
    chains.group_size = 20
    chains.run(range(20))
    for sweep in range(20, 4020, 8):
        chains.run(range(sweep, sweep + 8))
        draws.append(chains.slots[0].copy())
    assert_drawn_from(enumerate_posterior(problem, compute_hmm_joint), np.concatenate(draws))
    exact = np.log(compute_hmm_joint(problem, chains.slots[0][3]))
    assert compute_hmm_log_joint(problem, chains.sample(0, 3)) == pytest.approx(exact, abs=1e-4)


def test_new_texts_are_read_and_scored_as_enumeration_says():
    classes, text = [0, 0, 1, 1, 2], [2, 0, 1, 0]
    trained = build_hmm_problem([[0, 1, 2, 0, 0, 1], [2, 2, 1, 0]], [[0], [1]], classes)
    priors = trained.priors
    sample = HmmChains([trained]).sample(0, 0)
    new = build_new_texts(3, text, [])
    counts = infer_topic_counts(
        new, priors, [sample] * 4, np.arange(4, dtype=np.uint64), InferenceSchedule(10, 2000), group_class=HmmChainGroup
    ).mean(axis=0)
    inference = InferenceResult(new, priors, sample, np.uint64(0), counts)
    states = enumerate_posterior(
        build_hmm_problem([text], [[0]], classes), lambda problem, state: compute_hmm_joint(problem, state, inference)
    )
    exact = sum(
        probability * np.bincount(state, minlength=priors.width)[priors.topic_slots]
        for state, probability in states.items()
    )
    np.testing.assert_allclose(counts[0], exact, atol=0.05)

    steps = estimate_distributions(sample.transitions, priors.gamma)
    scores = compute_sequence_log_likelihoods(inference)
    for author, author_entry in enumerate(sample.authors.toarray() + sample.alpha[2:]):
        theta = np.concatenate([inference.doc_theta[0], author_entry[:2] / author_entry[:2].sum(), [1]])
        total = 0
        for topics in map(list, product(range(5), repeat=4)):
            path = [3, *priors.classes[topics]]
            total += np.prod(steps[path[:-1], path[1:]] * theta[topics] * inference.phi[text, topics])
        np.testing.assert_allclose(scores[:, author], [np.log(total), 0], atol=1e-5)


def generate_planted_grammar():
    """Article, noun, preposition, again and again. Nouns follow the text's theme, and articles its author."""
    rng = np.random.default_rng(0)
    rows = []
    for number in range(120):
        author, theme = number % 2, number // 2 % 3
        articles = rng.choice(["the", "a"], 12, p=[0.9, 0.1] if author else [0.1, 0.9])
        phrases = [
            f"{article} theme{theme}noun{rng.integers(8)} {rng.choice(['of', 'in', 'to'])}" for article in articles
        ]
        rows.append({"author": f"author{author}", "text": " ".join(phrases)})
    return make_corpus(pd.DataFrame(rows))


SHORT = ("model.doc_topics=3", "model.classes=4", "model.burn_in=150", "model.samples=1", "model.chains=1")


def test_hmm_lda_separates_syntax_from_content():
    data = generate_planted_grammar()
    match_count = 0
    for seed in range(4):
        topics = fit_pipeline(data, "model=hmm_lda", *SHORT, f"seed={seed}").call(TopicWords.topics)
        likely = {name: set(topics.words[row > 0.05]) for name, row in zip(topics.names, topics.word_given_topic)}
        classes = [words for name, words in likely.items() if name.startswith("class")]
        themes = {frozenset(word[:6] for word in likely[f"document_{topic}"]) for topic in range(3)}
        match_count += {"of", "in", "to"} in classes and themes == {frozenset([f"theme{theme}"]) for theme in range(3)}
    assert match_count >= 2


def test_hmm_lda_at_finds_authors_by_their_articles():
    data = generate_planted_grammar()
    pipeline = fit_pipeline(
        data.take(np.s_[:90]), "model=hmm_lda_at", *SHORT, "model.author_topics=2", "model.author_classes=2"
    )
    test = data.take(np.s_[90:])
    assert (
        pipeline.call(AuthorProbabilities.author_probabilities, test).argmax(axis=1) == test.link_authors
    ).mean() > 0.9
    assert list(pipeline.call(TopicWords.topics).names[3:]) == [
        "class_1_0",
        "class_1_1",
        "class_2_0",
        "class_2_1",
        "class_3",
    ]
