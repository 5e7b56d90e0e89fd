"""Benchmark attribution: python scripts/bench_attribution.py DATA [PART...].

DATA holds acl-all.jsonl and novels/. The parts are growth, accuracy, large and delta.
"""

import sys
from functools import partial
from pathlib import Path

import faststylometry
import numpy as np
import pandas as pd
from bench_stages import generate_reviews
from check_novels import split_novels
from sklearn.feature_extraction.text import CountVectorizer
from timing import measure_min_seconds, print_comparison

import authorlab


def split_titles(data_directory: Path, author_count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return training and test titles under their last authors, who have 16 to 40 each. Every fifth is tested."""
    papers = (
        pd.read_json(data_directory / "acl-all.jsonl", lines=True)
        .drop_duplicates("text")
        .sample(frac=1, random_state=1)
    )
    papers = pd.DataFrame({"author": pd.factorize(papers["authors"].str[-1])[0], "text": papers["text"].to_numpy()})
    counts = papers["author"].value_counts()
    papers = papers[papers["author"].isin(counts[counts >= 16].sample(author_count, random_state=0).index)]
    ranks = papers.groupby("author").cumcount()
    return papers[(ranks < 40) & (ranks % 5 > 0)], papers[(ranks < 40) & (ranks % 5 == 0)]


def measure_growth(data_directory: Path) -> None:
    """Time a fit on 100 and on 1,000 authors."""
    small, large = split_titles(data_directory, 100)[0], split_titles(data_directory, 1000)[0]
    for name in ("ngram_svm", "ensemble"):
        small_seconds, large_seconds = (
            measure_min_seconds(partial(authorlab.model(name).fit, train), 2) for train in (small, large)
        )
        ratio = large_seconds / small_seconds
        print(f"{name}: 100 authors {small_seconds:.2f} s, 1,000 authors {large_seconds:.2f} s, {ratio:.1f} times")


def measure_sampling_accuracy(data_directory: Path) -> None:
    """Compare the accuracy with sampled and with all negatives."""
    train, test = split_titles(data_directory, 1000)
    for name in ("ngram_svm", "ensemble"):
        key = (
            "first.model.negative_sampling.class_count" if name == "ensemble" else "model.negative_sampling.class_count"
        )
        for negatives, overrides in {"sampled": [], "all": [f"{key}=1000000"]}.items():
            predicted = authorlab.model(name, *overrides).fit(train).predict(test)["author"].astype(int).to_numpy()
            print(f"{name}, {negatives} negatives: {100 * np.mean(predicted == test['author']):.2f}% of {len(test):,}")


def measure_large_corpus(data_directory: Path) -> None:
    """Time the ensemble on 100,000 generated rows."""
    rows, model = generate_reviews(100_000)[["author", "text"]], authorlab.model("ensemble")
    model.fit(rows[:20_000]).predict(rows[:10])
    seconds = measure_min_seconds(lambda: model.fit(rows[:90_000]).predict(rows[90_000:]), 1)
    print(f"ensemble, 100,000 rows by 1,000 authors, fitted on 90% and applied to the rest: {seconds:.1f} s")


def measure_delta(data_directory: Path) -> None:
    """Time Delta beside its peers on the novels."""
    train, test = split_novels(data_directory / "novels")

    def run_count_vectorizer() -> None:
        counts = CountVectorizer(token_pattern=r"[^\W\d_]+(?:'[^\W\d_]+)*", max_features=500)
        counts.fit_transform(train["text"])
        counts.transform(test["text"])

    def run_faststylometry() -> None:
        corpora = faststylometry.Corpus(), faststylometry.Corpus()
        for corpus, part in zip(corpora, (train, test)):
            for index, author, text in part.itertuples():
                corpus.add_book(author, str(index), text)
            corpus.tokenise(faststylometry.tokenise_remove_pronouns_en)
        faststylometry.calculate_burrows_delta(*corpora, vocab_size=500)

    model = authorlab.model("delta", distance="burrows")
    seconds = measure_min_seconds(lambda: model.fit(train).predict(test))
    peers = {
        "faststylometry": measure_min_seconds(run_faststylometry, 2),
        "CountVectorizer, counting alone": measure_min_seconds(run_count_vectorizer),
    }
    print_comparison("Delta, fit and predict", seconds, peers)


if __name__ == "__main__":
    parts = {
        "growth": measure_growth,
        "accuracy": measure_sampling_accuracy,
        "large": measure_large_corpus,
        "delta": measure_delta,
    }
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
