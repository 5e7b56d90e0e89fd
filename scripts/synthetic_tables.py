"""Print the thesis's Tables 4.4 to 4.8 and the values of Figure 4.4, on its synthetic data set.

The thesis shows one chain per model. This prints the first of many, and summarises all of them.

Usage: python scripts/synthetic_tables.py
"""

import numpy as np
import pandas as pd

from authorlab.core.context import build_context
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.load import load_corpus
from authorlab.runs.planning import plan_jobs
from topicmodels.base import GibbsModel
from topicmodels.gibbs.dirichlet import estimate_distributions, estimate_phi
from topicmodels.gibbs.problem import Problem, Sample

CHAIN_COUNT = 100
SWEEP_COUNT = 1000
DADT = "model=dadt model.doc_topics=2 model.author_topics=2"
SETUPS = {  # the overrides and the published log-likelihood
    "Table 4.5, LDA": ("model=lda model.doc_topics=4", -729.73),
    "Table 4.6, AT": ("model=at model.author_topics=4", -791.86),
    "Table 4.7, AT-FA": ("model=atfa model.author_topics=4", -727.38),
    "Table 4.8a, DADT": (f"{DADT} model.doc_delta=1 model.author_delta=1 model.epsilon=0", -714.60),
    "Table 4.8b, DADT": (f"{DADT} model.author_share=0.2 model.epsilon=0", -719.92),
    "Table 4.8c, DADT": (f"{DADT} model.author_share=0.2", -719.28),
}


def compute_log_likelihood(problem: Problem, sample: Sample) -> float:
    """Return log p(words | θ, φ, π), at the posterior means given `sample`."""
    texts, priors = problem.texts, problem.priors
    doc_alpha, author_alpha = np.split(sample.alpha, [priors.doc_topics])
    author_thetas = estimate_distributions(sample.authors, author_alpha)[texts.authors]
    mean_author_thetas = np.add.reduceat(author_thetas, texts.author_offsets[:-1]) / texts.author_counts[:, None]
    shares = np.full((len(texts.salts), 1), float(priors.author_topics > 0))
    if priors.doc_topics and priors.author_topics:
        author_tokens = texts.lengths - sample.documents.sum(axis=1)
        shares[:, 0] = (priors.delta[1] + author_tokens) / (priors.delta.sum() + texts.lengths)
    doc_thetas = estimate_distributions(sample.documents, doc_alpha)
    mixtures = np.hstack([(1 - shares) * doc_thetas, shares * mean_author_thetas]).repeat(texts.lengths, axis=0)
    return float(np.log(np.vecdot(mixtures, estimate_phi(sample, priors)[texts.words])).sum())


def report_setup(title: str, overrides: str, published: float) -> None:
    """Run one model's chains, and print their log-likelihoods and how often they find the intended topics."""
    arguments = ["dataset=synthetic", f"model.chains={CHAIN_COUNT}", *overrides.split()]
    config = plan_jobs(arguments, evaluates=False)[0].config
    data = load_corpus(config["dataset"])
    pipeline = Pipeline(config)
    pipeline.encoder.fit(pipeline.encoder.prepare(data, "cpu"), data)
    model = pipeline.model
    assert isinstance(model, GibbsModel)
    model.authors_ = data.authors
    problem, authorship = model.build_problem(pipeline.encode(data), build_context(config))
    chains = model.create_chains([problem], "cpu")
    chains.run(range(SWEEP_COUNT))
    samples = [chains.sample(0, chain) for chain in range(CHAIN_COUNT)]

    low, median, high = np.percentile([compute_log_likelihood(problem, sample) for sample in samples], [5, 50, 95])
    main_topics = pd.DataFrame([sample.words.toarray().argmax(axis=1) for sample in samples], columns=model.words_)
    is_separated = main_topics[["money", "river", "the", "of"]].nunique(axis=1) == 4
    print(f"\n{title}: log-likelihood {median:.1f} (90% of chains from {low:.1f} to {high:.1f}), published {published}")
    print(f"money, river, the and of have four different topics in {is_separated.sum()} of {CHAIN_COUNT} chains")
    names = model.get_topic_names()
    print(pd.DataFrame(samples[0].words.toarray().T, names, model.words_).sort_index(axis=1))
    author_thetas = model.estimate_author_topics(samples[0], authorship)
    print(pd.DataFrame(author_thetas, data.authors, names[model.author_topic_range]).round(2))


if __name__ == "__main__":
    for title, (overrides, published) in SETUPS.items():
        report_setup(title, overrides, published)
