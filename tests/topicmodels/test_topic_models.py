import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.sparse import random_array as sparse_random
from scipy.spatial.distance import cdist
from scipy.special import softmax

from authorlab.cli import main
from authorlab.core.capabilities import (
    AuthorProbabilities,
    AuthorScores,
    AuthorVectors,
    DocumentTopics,
    Evidence,
    TopicWords,
)
from authorlab.core.topics import Topics
from authorlab.datasets.synthetic import read_synthetic
from authorlab.utils.errors import UserError
from tests.reference.reference_sampler import build_new_texts
from tests.synthetic import fit_pipeline, make_corpus, run_job
from topicmodels.gibbs import memory
from topicmodels.gibbs.dirichlet import estimate_distributions, estimate_phi
from topicmodels.gibbs.problem import Priors, Sample
from topicmodels.hmm.forward import compute_sequence_log_likelihoods
from topicmodels.inference import likelihood
from topicmodels.inference.likelihood import compute_log_likelihoods
from topicmodels.inference.sampling import InferenceResult, NewTexts

SHORT = ("model.chains=4", "model.burn_in=60", "model.samples=2", "model.spacing=5")
MODELS = {
    "lda": ("model=lda", "model.doc_topics=8"),
    "lda_s": ("model=lda", "model.doc_topics=8", "model.per_author=true"),
    "at": ("model=at", "model.author_topics=8"),
    "atfa": ("model=atfa", "model.author_topics=8"),
    "dadt": ("model=dadt", "model.doc_topics=3", "model.author_topics=8"),
}


def generate_planted_authors(authors=4, texts=25, seed=0):
    """Each author has ten words of their own, and each text is on one of three themes."""
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(authors * texts):
        author = number % authors
        theme = rng.integers(3)
        words = [f"own{author}x{word}" for word in rng.integers(10, size=20)]
        words += [f"theme{theme}x{word}" for word in rng.integers(10, size=15)]
        rows.append(
            {"author": f"author{author}", "text": " ".join(rng.permutation(words)), "time": 2000 + number // 20}
        )
    return pd.DataFrame(rows)


@pytest.mark.parametrize("model", MODELS)
def test_every_method_finds_planted_authors(model):
    pipeline = fit_pipeline(make_corpus(generate_planted_authors()), *MODELS[model], *SHORT, "model.methods=all")
    test = make_corpus(generate_planted_authors(seed=1))
    scores = pipeline.ask(AuthorScores.author_scores, test)
    assert list(scores) == list(pipeline.model.METHODS)
    for method, by_author in scores.items():
        accuracy = (by_author.argmax(axis=1) == test.link_authors).mean()
        assert accuracy < 0.6 if method == "hd" else accuracy > 0.9, method
    topics = pipeline.call(TopicWords.topics)
    for table in (topics.word_given_topic, topics.by_author, pipeline.call(DocumentTopics.document_topics, test)):
        np.testing.assert_allclose(table.sum(axis=1), 1, rtol=1e-4)
    evidence = zip(test.link_authors, pipeline.call(Evidence.evidence, test, test.link_authors, 3))
    assert sum(word.startswith(f"own{author}") for author, words in evidence for word in words) > 0.85 * 3 * len(test)


def test_dadt_scores_follow_equations_5_10_to_5_15():
    train = make_corpus(generate_planted_authors(texts=5))
    test = make_corpus({"author": "?", "text": ["own1x1 theme0x2 own2x3 own1x1", ""]})
    pipeline = fit_pipeline(train.take(np.s_[3:]), *MODELS["dadt"], *SHORT, "model.methods=[p,hd,ha,hda]")
    model = pipeline.model
    tokens = pipeline.encode(test).features
    posteriors, to_documents, to_authors = [], [], []
    for inference in model.iter_inferences(NewTexts(tokens), 8):
        sample, share = inference.sample, inference.author_share[0, 0]
        phi = estimate_phi(sample, model.priors_)[tokens.ids]
        theta = estimate_distributions(sample.authors, sample.alpha[3:])
        probabilities = share * theta @ phi[:, 3:].T + (1 - share) * phi[:, :3] @ inference.doc_theta[0]
        posteriors.append(softmax(np.log(probabilities).sum(axis=1) + np.log([5, 5, 5, 6])))
        documents = cdist(
            np.sqrt(inference.doc_theta), np.sqrt(estimate_distributions(sample.documents, sample.alpha[:3]))
        )[0]
        to_documents.append(pd.Series(documents / 2**0.5).groupby(train.link_authors[3:]).mean())
        to_authors.append(cdist(np.sqrt(inference.author_theta), np.sqrt(theta))[0] / 2**0.5)
    scores = pipeline.ask(AuthorScores.author_scores, test)
    probabilities = pipeline.call(AuthorProbabilities.author_probabilities, test)
    np.testing.assert_allclose(probabilities, [np.mean(posteriors, axis=0), np.array([5, 5, 5, 6]) / 21], rtol=1e-4)
    geometric = fit_pipeline(train.take(np.s_[3:]), *MODELS["dadt"], *SHORT, "model.averaging=log_posterior")
    np.testing.assert_allclose(
        geometric.call(AuthorProbabilities.author_probabilities, test)[0],
        softmax(np.log(posteriors).mean(axis=0)),
        rtol=1e-4,
    )
    np.testing.assert_allclose(scores["hd"][0], -np.mean(to_documents, axis=0), atol=1e-4)  # single precision
    np.testing.assert_allclose(scores["ha"][0], -np.mean(to_authors, axis=0))
    np.testing.assert_allclose(scores["hda"], scores["hd"] + scores["ha"])


def test_an_even_split_of_certain_samples_goes_to_the_higher_mean_likelihood(monkeypatch):
    train = make_corpus(generate_planted_authors(authors=2, texts=2))
    pipeline = fit_pipeline(train, *MODELS["at"], *SHORT, "model.chains=1")
    scores = iter([np.array([[0.0, -100], [0, -300]]), np.array([[-200.0, 0], [-200, 0]])])
    monkeypatch.setattr(pipeline.model, "score_sample", lambda method, inference: next(scores))
    probabilities = pipeline.call(AuthorProbabilities.author_probabilities, train.take(np.s_[:2]))
    assert probabilities.argmax(axis=1).tolist() == [1, 0]
    np.testing.assert_allclose(probabilities, 0.5)


def test_likelihoods_on_a_gpu_equal_those_on_the_cpu(triton_device, monkeypatch):
    monkeypatch.setattr(likelihood, "CELLS_ON_DEVICE", 12)  # three authors per block
    pipeline = fit_pipeline(make_corpus(generate_planted_authors(texts=5)), *MODELS["dadt"], *SHORT)
    test = make_corpus({"author": "?", "text": ["own1x1 theme0x2 own2x3 own1x1", "", "own0x1", ""]})
    inference = next(pipeline.model.iter_inferences(NewTexts(pipeline.encode(test).features), 1))
    actual = compute_log_likelihoods(replace(inference, device=f"{triton_device}:0"))
    np.testing.assert_allclose(actual, compute_log_likelihoods(inference), rtol=1e-5)


def test_many_authors_are_scored_without_a_table_of_tokens_by_authors():
    rng, (words, authors, topics) = np.random.default_rng(0), (2000, 3000, 40)
    counts = [
        csr_array(sparse_random((rows, topics), density=0.05, rng=rng) * 50, dtype=np.int32)
        for rows in (words, authors)
    ]
    sample = Sample(*counts, csr_array((0, 0)), np.full(topics, 0.1))
    text = rng.integers(words, size=20_000)
    priors = Priors(0, topics, np.full((words, 2), 0.01, np.float32), np.ones(2))
    inference = InferenceResult(build_new_texts(words, text), priors, sample, np.uint64(0), np.zeros((1, topics)))
    compute_log_likelihoods(inference)
    tracemalloc.start()
    scores = compute_log_likelihoods(inference)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < words * authors * 4 / 2
    dense = np.log(
        estimate_phi(sample, priors)[text] @ estimate_distributions(sample.authors[-5:], sample.alpha).T
    ).sum(axis=0)
    np.testing.assert_allclose(scores[0, -5:], dense, rtol=1e-6)


def test_dadt_separates_the_synthetic_corpus_as_in_table_4_8c():
    settings = (
        "model.doc_topics=2",
        "model.author_topics=2",
        "model.author_share=0.2",
        "model.chains=20",
        "model.samples=1",
    )
    model = fit_pipeline(make_corpus(read_synthetic()), "model=dadt", *settings).model
    separated_count = 0
    np.testing.assert_allclose(model.priors_.delta, [4.889, 1.222], atol=1e-3)
    for sample in model.samples_:
        home = dict(zip(model.words_, sample.words.toarray().argmax(axis=1)))
        separated_count += {home["money"], home["river"]} == {0, 1} and {home["the"], home["of"]} == {2, 3}
    assert separated_count >= 10


@pytest.mark.parametrize("model", ["lda", "at", "atfa", "dadt", "hmm_lda", "hmm_lda_at"])
def test_empty_texts_and_one_topic_are_handled(model):
    train = make_corpus({"author": ["a", "a", "b", "c"], "text": ["red red wine", "", "green tea", ""]})
    test = make_corpus({"author": "stranger", "text": ["", "unheard words", "red tea"]})
    sizes = []
    if not model.startswith("at"):
        sizes.append("model.doc_topics=1")
    if not model.endswith("lda"):
        sizes.append("model.author_topics=1")
    pipeline = fit_pipeline(train, f"model={model}", *sizes, *SHORT, "model.methods=all", "model.learn_priors=true")
    for scores in pipeline.ask(AuthorScores.author_scores, test).values():
        assert scores.shape == (3, 3) and np.isfinite(scores).all()
        np.testing.assert_allclose(scores[0], scores[1])
    nothing = test.take(np.s_[:0])
    assert pipeline.call(AuthorScores.author_scores, nothing).shape == (0, 3)
    assert len(pipeline.call(DocumentTopics.document_topics, nothing)) == 0
    assert pipeline.call(Evidence.evidence, nothing, np.zeros(0, int), 3) == []
    assert pipeline.call(Evidence.evidence, test, np.zeros(3, int), 3)[:2] == [[], []]


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("model.beta=0", "model.beta"),
        ("model.doc_alpha=-1", "model.doc_alpha"),
        ("model.author_delta=0", "model.author_delta"),
        ("model.epsilon=0.01", "model.epsilon"),
        ("model.author_share=0.99", "model.author_share_sd"),
        ("model.author_topics=10000000", "model.author_topics"),
        ("model.samples=10000000000", "model.samples"),
        ("model.methods=[p,p2]", "p, svm, hd, ha, hda"),
    ],
)
def test_bad_settings_are_rejected_by_name(run_failing_command, setting, named):
    assert named in run_failing_command("run", "dataset=synthetic", "model=dadt", "logger=none", setting)


def test_averaging_is_rejected_without_a_probabilistic_method(run_failing_command):
    arguments = ("dataset=synthetic", "model=lda", "logger=none", "model.averaging=log_posterior")
    assert "model.averaging" in run_failing_command("run", *arguments)


def test_folds_are_batched_as_memory_allows_with_the_same_result(monkeypatch):
    def run(threads, available_bytes):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        monkeypatch.setattr(memory, "get_available_memory", lambda device: available_bytes)
        return run_job("dataset=synthetic", *MODELS["dadt"], *SHORT, "task=topics", "task.max_folds=3")["folds"]

    assert run(1, 1e9) == run(3, 1e9) == run(3, 30_000)
    with pytest.raises(UserError, match=r"GB of cpu memory.*model\.author_topics"):
        fit_pipeline(make_corpus(generate_planted_authors()), *MODELS["dadt"])


def test_learned_priors_favour_the_common_topic():
    rng = np.random.default_rng(0)
    mixtures = rng.dirichlet([3.0, 0.3], 200)
    texts = [" ".join(f"t{topic}w{rng.integers(10)}" for topic in rng.choice(2, 40, p=mixture)) for mixture in mixtures]
    settings = ("model=lda", "model.doc_topics=2", "model.burn_in=400", "model.samples=1", "model.learn_priors=true")
    for sample in fit_pipeline(make_corpus({"author": "a", "text": texts}), *settings).model.samples_:
        np.testing.assert_allclose(np.sort(sample.alpha), [0.3, 3.0], rtol=0.4)


def test_at_takes_the_most_coherent_number_of_topics():
    frame = generate_planted_authors(authors=6)
    frame["text"] = frame["text"].str.replace(r"theme\w+", "", regex=True)
    pipeline = fit_pipeline(make_corpus(frame), "model=at", "model.author_topics=[1,6,16]", *SHORT)
    assert pipeline.call(AuthorVectors.author_vectors).shape == (6, 6)


def test_coherence_is_mean_npmi():
    counts = csr_array(np.array([[2, 1, 0, 0], [1, 1, 1, 0], [1, 0, 0, 0], [0, 0, 0, 3]]))
    probabilities = np.array([[0.5, 0.3, 0.1, 0.1], [0.1, 0.1, 0.4, 0.4]])
    topics = Topics(pd.RangeIndex(2), pd.Index(list("abcd")), probabilities, np.eye(2))
    np.testing.assert_allclose(topics.compute_coherence(counts, 2), [np.log(0.5 / (0.75 * 0.5)) / -np.log(0.5), -1])
    assert replace(topics, word_given_topic=np.ones((2, 4))).get_top_words(9).tolist() == [[0, 1, 2, 3]] * 2


def test_topics_task_measures_perplexity_and_writes_tables(tmp_path):
    generate_planted_authors().to_csv("texts.csv", index=False)
    common = ["dataset.path=texts.csv", "task=topics", *SHORT]
    assert main(["run", *common, *MODELS["dadt"], "logger=csv", "output_dir=run"]) == 0
    perplexity = json.loads((tmp_path / "run/results.json").read_text())["metrics"]["perplexity"]
    # A text uses 20 of the 70 words, almost evenly.
    assert 19 < perplexity < 26 < 65 < run_job(*common, "model=lda", "model.doc_topics=1")["metrics"]["perplexity"] < 75
    topics = pd.read_parquet("run/topics.parquet").set_index("topic")["words"]
    assert topics["document_0"].count("theme") >= 8
    assert len(pd.read_parquet("run/author_topics.parquet")) == 4
    assert pd.read_parquet("run/document_topics.parquet")["held_out"].value_counts().tolist() == [90, 10]
    assert "log_likelihood" in (tmp_path / "run/metrics.csv").read_text()


def test_topic_models_run_on_the_tasks_over_time(papers):
    common = (f"dataset.path={papers}", *MODELS["at"], *SHORT)
    assert run_job(*common, "task=identification")["metrics"]["coverage_error"] < 25
    assert run_job(*common, "task=classification", "task.shares=[50]", "task.repeats=2")["metrics"]["micro_f1"] > 70
    assert run_job(*common, "task=link_prediction")["metrics"]["coverage_error"] < 45


def test_distances_and_sequences_do_not_depend_on_their_block_of_lanes():
    train = make_corpus(generate_planted_authors(authors=70, texts=2))
    test = make_corpus(generate_planted_authors(authors=70, texts=1, seed=1))
    for model in ("model=lda", "model=hmm_lda_at"):
        pipeline = fit_pipeline(train, model, "model.doc_topics=3", *SHORT, "model.chains=1")
        inference = next(pipeline.model.iter_inferences(NewTexts(pipeline.encode(test).features), 1))
        if model == "model=lda":
            thetas = estimate_distributions(inference.sample.documents, inference.sample.alpha)
            dense = cdist(np.sqrt(inference.doc_theta), np.sqrt(thetas)) / 2**0.5 @ train.authorship.toarray() / 2
            np.testing.assert_allclose(pipeline.model.score_sample("h", inference), -dense, atol=1e-3)
        else:
            last = replace(inference, sample=replace(inference.sample, authors=inference.sample.authors[60:]))
            np.testing.assert_allclose(
                compute_sequence_log_likelihoods(inference)[:, 60:], compute_sequence_log_likelihoods(last)
            )


def test_coherence_is_of_the_listed_words_without_punctuation():
    counts = csr_array(np.array([[1, 1, 1], [1, 0, 0], [1, 1, 1], [1, 0, 0]]))
    topics = Topics(pd.RangeIndex(1), pd.Index([",", "bank", "loan"]), np.array([[0.6, 0.2, 0.2]]), np.eye(1))
    np.testing.assert_allclose(topics.compute_coherence(counts, 2), [1])


def test_svm_does_not_favour_the_prolific_author():
    def generate_texts(author, count, rng):
        probabilities = np.tile([0.13, 0.07] if author == "major" else [0.07, 0.13], 5)
        texts = [" ".join(f"word{word}" for word in rng.choice(10, 30, p=probabilities)) for _ in range(count)]
        return pd.DataFrame({"author": author, "text": texts})

    rng = np.random.default_rng(0)
    train = make_corpus(pd.concat([generate_texts("major", 60, rng), generate_texts("minor", 6, rng)]))
    test = make_corpus(generate_texts("minor", 40, rng))
    recalls = {}
    for balance in (True, False):
        pipeline = fit_pipeline(train, *MODELS["lda"], *SHORT, "model.methods=svm", f"model.balance_classes={balance}")
        recalls[balance] = np.mean(
            pipeline.authors[pipeline.ask("author_scores", test)["svm"].argmax(axis=1)] == "minor"
        )
    assert recalls[True] > recalls[False] + 0.3, recalls
