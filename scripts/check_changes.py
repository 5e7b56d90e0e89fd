"""Check the error rates of change detection: python scripts/check_changes.py dataset.path=acl.jsonl [OVERRIDES...].

Each author's dates are permuted, so that no author changes. Then all authors are shifted, and then a few are changed.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import kstest

from authorlab.analysis.change_detection import ChangePointResult
from authorlab.analysis.change_points import ChangePointDetector
from authorlab.analysis.panel import Panel
from authorlab.core.capabilities import AuthorVectors
from authorlab.core.context import build_context
from authorlab.core.corpus import Corpus, Source, build_authorship_matrix
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.load import load_corpus
from authorlab.runs.planning import plan_jobs
from authorlab.tasks.ranking import unit_rows

CHANGED_AUTHOR_COUNT = 6  # the most prolific; every second change is an excursion
SHARED_WORDS = " coronavirus pandemic"


def build_encoded_corpus(rows: pd.DataFrame, authors: pd.Index, vectors: np.ndarray) -> Corpus:
    """Return a corpus of `rows`, whose column `author` indexes `authors`, with `vectors` as its features."""
    authorship = build_authorship_matrix(np.arange(len(rows)), rows["author"].to_numpy(), (len(rows), len(authors)))
    return Corpus(rows, authors, authorship, Source(rows, len(rows)), vectors)


def print_error_rates(label: str, texts: Corpus, changed_authors: np.ndarray | None = None) -> None:
    """Detect changes in `texts`, and print the detections among the stationary authors and `changed_authors`."""
    changes = ChangePointResult.fit(Panel.from_corpus(texts))
    p_values, q_values = changes.test_significance(texts)
    is_changed = np.isin(changes.table["author"], [] if changed_authors is None else changed_authors)
    is_detected = q_values < 0.05
    null_p_values = p_values[~is_changed]
    print(
        f"{label}: q < 0.05 for {np.sum(is_detected & ~is_changed)} of {len(null_p_values)} stationary authors and",
        f"{np.sum(is_detected & is_changed)} of {is_changed.sum()} changed ones",
        f"({changes.table['is_excursion'][is_changed].sum()} excursions);",
        f"p < 0.05 for {np.mean(null_p_values < 0.05):.1%};",
        f"against uniform p-values, p = {kstest(null_p_values, 'uniform').pvalue:.2g}",
    )


def print_segmentation_rates(rows: pd.DataFrame, authors: pd.Index, vectors: np.ndarray, fraction: float) -> None:
    """Plant two changes in a tenth of the authors with long careers, and print how well they are recovered.

    From each change on, `fraction` of the author's texts are replaced by those of a random other author.
    """
    rng = np.random.default_rng(0)
    rows_by_author = rows.groupby("author").indices
    period_counts = rows.groupby("author")["period"].nunique()
    eligible = rows["author"].value_counts().index.intersection(period_counts.index[period_counts >= 12], sort=False)
    planted = vectors.copy()
    expected = []
    for author in eligible[: len(authors) // 10]:
        periods = rows["period"].iloc[rows_by_author[author]]
        boundaries = periods.quantile([1 / 3, 2 / 3], interpolation="lower").tolist()
        for period, source in zip(
            boundaries, rng.choice(eligible.drop(author)[: len(authors) // 10], 2, replace=False)
        ):
            target_rows = periods.index[periods >= period]
            planted[target_rows] = vectors[target_rows]
            target_rows = rng.permutation(target_rows)[: int(fraction * len(target_rows))]
            planted[target_rows] = vectors[rng.choice(rows_by_author[source], len(target_rows))]
            expected.append((authors[author], period))
    points = detect_change_points(build_encoded_corpus(rows, authors, planted))
    truth = pd.DataFrame(expected, columns=["author", "true_period"])
    pairs = truth.merge(points, on="author")
    pairs["error"] = (pairs["period"] - pairs["true_period"]).abs()
    # A change is found if it is the nearer of the two to a detection, and its estimate is the nearest such detection.
    pairs = pairs.sort_values("error").drop_duplicates(["author", "period"]).drop_duplicates(["author", "true_period"])
    is_covered = pairs["true_period"].between(pairs["period_low"], pairs["period_high"])
    recovered_count = (pairs["author"].value_counts() == 2).sum()
    print(
        f"Two changes in {fraction:.0%} of the texts: both found for {recovered_count} of {len(truth) // 2} authors;",
        f"{is_covered.mean():.1%} of intervals cover, at a mean width of",
        f"{(pairs['period_high'] - pairs['period_low'] + 1).mean():.1f} periods;",
        f"{len(points) - len(pairs)} other change points",
    )


def detect_change_points(texts: Corpus) -> pd.DataFrame:
    """Return the table of `export change_points`, with its yearly periods as integers."""
    points = ChangePointDetector().detect(ChangePointResult.fit(Panel.from_corpus(texts)), texts)
    return points.astype({"period": int, "period_low": int, "period_high": int})


def main(overrides: list[str]) -> None:
    """Run the checks on the data set that `overrides` select."""
    config = plan_jobs(["model=average", *overrides])[0].config
    rng = np.random.default_rng(0)
    data = load_corpus(config["dataset"], ["time"])
    pipeline = Pipeline(config).fit(data, build_context(config))
    rows = data.rows.iloc[data.link_rows][["text", "period"]].assign(author=data.link_authors).reset_index(drop=True)
    rows["period"] = rows.groupby("author")["period"].transform(rng.permutation)
    vectors = pipeline.encode(data).features[data.link_rows]
    print_error_rates("Dates permuted", build_encoded_corpus(rows, data.authors, vectors))

    for fraction in (1, 0.5):
        print_segmentation_rates(rows, data.authors, vectors, fraction)

    is_late = (rows["period"] > rows["period"].median()).to_numpy()
    shifted = vectors + is_late[:, None] * (vectors[0] - vectors[1])
    print_error_rates("A shared vector added", build_encoded_corpus(rows, data.authors, shifted))
    author_means = pd.DataFrame(vectors).groupby(rows["author"]).transform("mean").to_numpy()
    scales = np.where(is_late == (rows["author"] % 2 == 0), 2, 1).astype(np.float32)[:, None]
    rescaled = author_means + scales * (vectors - author_means)
    print_error_rates("Variances changed", build_encoded_corpus(rows, data.authors, rescaled))
    extended_rows = rows.assign(text=rows["text"].where(~is_late, rows["text"] + SHARED_WORDS))
    extended = build_encoded_corpus(extended_rows, data.authors, vectors)
    print_error_rates("Two shared words added", replace(extended, features=pipeline.encode(extended).features))

    # Half of each changed author's texts in a range of periods are replaced by those of one dissimilar author.
    ranked_authors = rows["author"].value_counts().index.to_numpy()
    changed_authors = ranked_authors[:CHANGED_AUTHOR_COUNT]
    candidates = ranked_authors[CHANGED_AUTHOR_COUNT : 5 * CHANGED_AUTHOR_COUNT]
    author_vectors = unit_rows(pipeline.call(AuthorVectors.author_vectors))
    similarities = author_vectors[candidates] @ author_vectors[changed_authors].T
    source_rows = np.flatnonzero(rows["author"] == candidates[similarities.max(axis=1).argmin()])
    planted = vectors.copy()
    for index, author in enumerate(changed_authors):
        periods = rows["period"][rows["author"] == author]
        first, last = periods.quantile([0.4, 0.6] if index % 2 else [0.6, 1], interpolation="lower")
        target_rows = periods.index[periods.between(first, last)][::2]
        planted[target_rows] = vectors[
            rng.choice(source_rows, len(target_rows), replace=len(target_rows) > len(source_rows))
        ]
    print_error_rates("Changes planted", build_encoded_corpus(rows, data.authors, planted), changed_authors)


if __name__ == "__main__":
    main(sys.argv[1:])
