"""Time tokenization and `ngram_svm` against scikit-learn: python scripts/bench_text.py IMDB62_DIRECTORY."""

import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.svm import LinearSVC
from timing import measure_min_seconds, print_comparison

import authorlab
from authorlab.core.capabilities import AuthorScores
from authorlab.core.context import build_context
from authorlab.datasets.load import load_corpus
from authorlab.encoders.tokens import tokenize_corpus
from authorlab.runs.planning import plan_jobs

TOKEN_PATTERN = r"\w+(?:['\-]\w+)*|[^\w\s]"


def read_texts_and_authors(directory: Path) -> tuple[np.ndarray, np.ndarray]:
    """Read the texts and authors of IMDb62 without authorlab, for the peer."""
    rows = [line.split("\t") for line in (directory / "imdb62.txt").read_text(encoding="utf-8").split("\n") if line]
    return np.array([f"{row[4]}\n{row[5]}" for row in rows], object), np.array([row[1] for row in rows])


def main(directory: Path) -> None:
    """Print the times, which include reading the file, and both test accuracies."""
    config = plan_jobs(["dataset=imdb62", f"dataset.path={directory}"])[0].config["dataset"]
    is_test = np.random.default_rng(0).random(len(read_texts_and_authors(directory)[0])) < 0.1
    accuracy = {}

    def run_authorlab() -> None:
        model = authorlab.model("ngram_svm", encoder__characters=0, encoder__shapes=0)
        data = load_corpus(config)
        pipeline = model.pipeline.fit(data.take(~is_test), build_context(model.job_config))
        test = data.take(is_test)
        predicted = pipeline.authors[pipeline.call(AuthorScores.author_scores, test).argmax(axis=1)]
        accuracy["authorlab"] = np.mean(predicted == test.authors[test.link_authors])

    def run_scikit_learn() -> None:
        texts, authors = read_texts_and_authors(directory)
        vectorizer = TfidfVectorizer(token_pattern=TOKEN_PATTERN, ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        svm = LinearSVC().fit(vectorizer.fit_transform(texts[~is_test]), authors[~is_test])
        accuracy["scikit-learn"] = svm.score(vectorizer.transform(texts[is_test]), authors[is_test])

    vectorizer_seconds = measure_min_seconds(
        lambda: CountVectorizer(token_pattern=TOKEN_PATTERN).fit_transform(read_texts_and_authors(directory)[0]), 1
    )
    print_comparison(
        "Reading and counting",
        measure_min_seconds(lambda: tokenize_corpus(load_corpus(config)).count_words(), 2),
        {"CountVectorizer": vectorizer_seconds},
    )
    print_comparison(
        "Word 1-2-grams and an SVM",
        measure_min_seconds(run_authorlab, 1),
        {"TfidfVectorizer and LinearSVC": measure_min_seconds(run_scikit_learn, 1)},
    )
    print("  accuracy:", ", ".join(f"{name} {100 * fraction:.2f}" for name, fraction in accuracy.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
