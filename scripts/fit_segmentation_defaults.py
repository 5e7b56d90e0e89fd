"""Fit the default weights of `model=style_change` without labels, and test them with each corpus left out.

Usage: python scripts/fit_segmentation_defaults.py DATA_DIRECTORY
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import yaml

from authorlab.analysis.paragraphs import split_paragraphs
from authorlab.config.catalog import load_option
from authorlab.datasets.load import load_corpus
from authorlab.numerics.logit import fit_logit
from authorlab.runs.planning import plan_jobs
from stylometry.style_change.segmentation import SegmentationConfig, compute_change_posterior
from stylometry.style_change.windows import WINDOW_FEATURES, TokenizedDocument

PARAGRAPH_COUNTS = {"oz": (8, 20, 40, 100, 200, 400), "sotu": (8, 30, 100), "guardian": (5, 15), "blog": (5, 12, 30)}
PAIRS_PER_SIZE = 100  # of an excerpt and a splice
MIN_PART_FRACTION = 0.1
MIN_TEXT_LENGTH = 5000  # characters
SENTENCES_PER_PARAGRAPH = 3  # where a corpus has lost its line breaks
PRIOR_PRECISION = 3.0
TEST_ONLY_CORPUS = "sotu"  # an address changes topic so abruptly that training on it only costs power


class Example(NamedTuple):
    """A sampled document's boundary features, and the index of its change, which is −1 for none."""

    corpus_name: str
    features: np.ndarray
    boundary: int


def load_documents(directory: Path) -> dict[str, list[tuple[str, list[str]]]]:
    """Return the author and the paragraphs of each document of each corpus."""

    def load_rows(*overrides: str) -> pd.DataFrame:
        corpus = load_corpus(plan_jobs(list(overrides), evaluates=False)[0].config["dataset"])
        return corpus.rows.assign(author=corpus.first_authors)

    files = sorted(file for name in ("reference", "candidates") for file in (directory / "oz" / name).rglob("*.txt"))
    addresses = load_rows("dataset=sotu").groupby("group", observed=True)
    documents = {
        "oz": [(file.parent.name.lower(), split_paragraphs(file.read_text(errors="replace"))) for file in files],
        "sotu": [(rows["author"].iloc[0], rows["text"].tolist()) for _, rows in addresses],
    }
    for name, dataset, path in (("guardian", "table", "guardian.csv"), ("blog", "blog", "blog")):
        rows = load_rows(f"dataset={dataset}", f"dataset.path={directory / path}")
        rows = rows[rows["text"].str.len() > MIN_TEXT_LENGTH]
        sentences = (re.split(r"(?<=[.!?])\s+", text) for text in rows["text"])
        paragraphs = (list(map(" ".join, batched(text, SENTENCES_PER_PARAGRAPH, strict=False))) for text in sentences)
        documents[name] = list(zip(rows["author"], paragraphs))
    return documents


def sample_examples(directory: Path, config: SegmentationConfig, rng: np.random.Generator) -> Iterator[Example]:
    """Yield excerpts of one document, and equally long splices of documents by two authors."""

    def sample_excerpt(paragraphs: list[str], count: int) -> list[str]:
        start = rng.integers(len(paragraphs) - count + 1)
        return paragraphs[start : start + count]

    for name, all_documents in load_documents(directory).items():
        for count in PARAGRAPH_COUNTS[name]:
            long_documents = [document for document in all_documents if len(document[1]) >= count]
            for index in rng.integers(len(long_documents), size=PAIRS_PER_SIZE):
                author, first = long_documents[index]
                second_count = int(np.clip(count * rng.uniform(MIN_PART_FRACTION, 1 - MIN_PART_FRACTION), 1, count - 1))
                others = [text for other, text in all_documents if other != author and len(text) >= second_count]
                if not others:
                    continue
                second = sample_excerpt(others[rng.integers(len(others))], second_count)
                splice = sample_excerpt(first, count - second_count) + second
                for paragraphs, boundary in ((sample_excerpt(first, count), -1), (splice, count - second_count - 1)):
                    document = TokenizedDocument.from_paragraphs(paragraphs, config.short_word_length)
                    yield Example(name, document.compute_features(0, count, config.window_lengths), boundary)


def fit_config(examples: list[Example], config: SegmentationConfig) -> SegmentationConfig:
    """Return `config` with the weights of a conditional logit over each example's boundaries and no change."""
    batches = []
    for count in sorted({len(example.features) for example in examples}):
        batch = [example for example in examples if len(example.features) == count]
        windows = np.stack([example.features for example in batch]).transpose(3, 2, 0, 1).reshape(-1, len(batch), count)
        features = np.concatenate([windows, np.full_like(windows[:1], -np.log(count))])
        targets = np.eye(count + 1)[[example.boundary for example in batch]]
        batches.append((np.pad(features, ((0, 0), (0, 0), (0, 1))), targets))
    # The last feature is the uniform prior over boundaries, whose weight is held at 1.
    prior_mean = np.append(np.zeros(len(windows)), 1)
    values = fit_logit(batches, prior_mean, np.where(prior_mean, 1e9, PRIOR_PRECISION), tolerance=1e-5)[0].round(2)
    return replace(config, weights=dict(zip(WINDOW_FEATURES, values[:-1].reshape(len(WINDOW_FEATURES), -1).tolist())))


def main() -> None:
    """Print the held-out fractions of correct documents, and then the weights as YAML."""
    config = SegmentationConfig(**load_option("model", "style_change")["segmentation"])
    examples = list(sample_examples(Path(sys.argv[1]), config, np.random.default_rng(0)))
    training = [example for example in examples if example.corpus_name != TEST_ONLY_CORPUS]
    records = []
    for name in PARAGRAPH_COUNTS:
        fitted = fit_config([example for example in training if example.corpus_name != name], config)
        for _, features, boundary in (example for example in examples if example.corpus_name == name):
            posterior = compute_change_posterior(features, fitted)
            is_split = posterior.sum() > 0.5
            is_correct = not is_split if boundary < 0 else is_split and abs(posterior.argmax() - boundary) <= 2
            records.append((name, len(features) + 1, "no change" if boundary < 0 else "change found", is_correct))
    table = pd.DataFrame(records, columns=["corpus", "paragraphs", "outcome", "is_correct"])
    print(table.pivot_table("is_correct", ["corpus", "paragraphs"], "outcome").round(2))
    print(yaml.dump(fit_config(training, config).weights, sort_keys=False, default_flow_style=None))


if __name__ == "__main__":
    main()
