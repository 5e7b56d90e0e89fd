"""Synthetic data, and helpers that fit or run a model on it."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from authorlab.cli import main
from authorlab.core.context import build_context
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
from authorlab.runs.planning import plan_jobs


def generate_drifting_authors(authors=24, years=8, width=8, seed=0):
    """Generate texts by authors in two fields, whose means are random walks. A text's words follow its vector."""
    rng = np.random.default_rng(seed)
    means = rng.normal(size=(authors, 1, width)) + rng.normal(0, 0.5, (authors, years, width)).cumsum(axis=1)
    means[:, :, 0] += np.where(np.arange(authors) % 2, 4, -4)[:, None]
    words = rng.normal(size=(200, width))
    rows = []
    for author, year in np.ndindex(authors, years):
        for _ in range(rng.integers(0, 5)):
            vector = means[author, year] + rng.normal(0, 0.5, width)
            weights = np.exp(words @ vector / 2)
            names = [f"author{author}"]
            if rng.random() < 0.15:
                names.append(f"author{(author + 2) % authors}")
            text = " ".join(f"word{word}" for word in rng.choice(len(words), 20, p=weights / weights.sum()))
            rows.append((f"d{len(rows)}", text, names, 2000 + year, f"field{author % 2}", vector.round(4).tolist()))
    return pd.DataFrame(rows, columns=["id", "text", "authors", "time", "label", "vector"])


def make_corpus(frame, **schema):
    return build_corpus(pd.DataFrame(frame), TableSchema(**schema))


def fit_pipeline(data, *overrides):
    """Fit the pipeline that `overrides` describe to the corpus `data`."""
    config = plan_jobs(list(overrides), evaluates=False)[0].config
    return Pipeline(config).fit(data, build_context(config))


def run_job(*overrides):
    """Run through the CLI, and return `results.json`."""
    with tempfile.TemporaryDirectory() as directory:
        assert main(["run", "logger=none", *map(str, overrides), f"output_dir={directory}"]) == 0
        return json.loads((Path(directory) / "results.json").read_text())
