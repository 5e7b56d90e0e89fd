"""Measure the coverage of 95% forecast intervals: python scripts/check_intervals.py YEAR dataset.path=acl.jsonl.

Each model is fitted on the texts up to YEAR, and tested on each author's texts from the year after their last.
"""

import sys

import numpy as np
import pandas as pd
from scipy.stats import norm

from authorlab.core.capabilities import AuthorTrajectories
from authorlab.core.context import build_context
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.load import load_corpus
from authorlab.runs.planning import plan_jobs

HISTORY_BINS = [0, 1, 3, 10, 30, np.inf]  # training texts per author


def measure_coverage(last_year: int, overrides: list[str]) -> pd.Series:
    """Return the percentage of held-out vector components inside the interval, by the author's number of texts."""
    config = plan_jobs(overrides)[0].config
    data = load_corpus(config["dataset"], ["time"])
    is_training = (data.rows["period"] <= last_year).to_numpy()
    pipeline = Pipeline(config).fit(data.take(is_training), build_context(config))
    trajectories = pipeline.call(AuthorTrajectories.trajectories)
    test = pipeline.encode(data.take(~is_training).by(pipeline.authors))
    authors = pipeline.authors.get_indexer(test.authors)[test.link_authors]
    is_next = test.rows["period"].to_numpy()[test.link_rows] == trajectories.period[trajectories.last][authors] + 1
    authors, vectors = authors[is_next], test.features[test.link_rows[is_next]]
    mean, variance = trajectories.forecast()
    is_covered = np.abs(vectors - mean[authors]) < norm.ppf(0.975) * np.sqrt(variance[authors])
    text_counts = np.bincount(trajectories.author, trajectories.count)[authors]
    return pd.Series(100 * is_covered.mean(axis=1)).groupby(pd.cut(text_counts, HISTORY_BINS)).mean()


if __name__ == "__main__":
    variants = [
        f"model={name} model.variance_prior={value}"
        for name in ("kdgea", "average", "ndgea")
        for value in ("true", "false")
    ]
    variants.append("model=rdgea")
    rows = {variant: measure_coverage(int(sys.argv[1]), [*variant.split(), *sys.argv[2:]]) for variant in variants}
    print(pd.DataFrame(rows).T.round(1).to_string())
