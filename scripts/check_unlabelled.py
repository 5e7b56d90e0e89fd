"""Check clustering and style-change detection without labels: python scripts/check_unlabelled.py DIRECTORY.

The directory has several novels by each author, named as Austen_Emma.txt.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import authorlab
from authorlab.analysis.paragraphs import split_paragraphs

PARAGRAPH_COUNTS = (40, 100, 200)
TRIAL_COUNT = 60
MAX_ERROR = 2  # paragraphs


def check_clustering(novels: pd.DataFrame) -> None:
    """Print how often one author's novels form one cluster, and how often they wrongly do with the next author's."""
    model = authorlab.model("author_clustering").fit(novels[["text"]][:1])
    groups = [rows["text"].tolist() for _, rows in novels.groupby("author")]
    pairs = list(zip(groups, [*groups[1:], groups[0]]))
    problems = {
        "all novels by one author": groups,
        "all novels by two authors": [first + second for first, second in pairs],
        "two novels by one author and one by another": [first[:2] + second[:1] for first, second in pairs],
    }
    for name, samples in problems.items():
        count = sum(model.predict(texts)["cluster"].max() == 1 for texts in samples)
        print(f"{name}: {count} of {len(samples)} form one cluster")


def sample_documents(novels: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[str, str, list[str], list[int]]]:
    """Yield each document's size, its kind, its paragraphs, and the number of paragraphs before each splice."""
    paragraphs = [split_paragraphs(text) for text in novels["text"]]
    authors = novels["author"].to_numpy()

    def sample_excerpt(index: int | np.integer, count: int) -> list[str]:
        start = rng.integers(max(len(paragraphs[index]) - count, 0) + 1)
        return paragraphs[index][start : start + count]

    for count in PARAGRAPH_COUNTS:
        for index in rng.integers(len(novels), size=TRIAL_COUNT):
            yield f"{count} paragraphs", "one novel", sample_excerpt(index, count), []
            first = sample_excerpt(index, int(count * rng.uniform(0.3, 0.7)))
            is_same = authors == authors[index]
            for kind, mask in {"two authors": ~is_same, "one author": is_same & (novels.index != index)}.items():
                second = sample_excerpt(rng.choice(np.flatnonzero(mask)), count - len(first))
                yield f"{count} paragraphs", kind, first + second, [len(first)]
            inserted = sample_excerpt(rng.choice(np.flatnonzero(~is_same)), count - len(first))
            middle = len(first) // 2
            document = first[:middle] + inserted + first[middle:]
            yield f"{count} paragraphs", "insertion", document, [middle, middle + len(inserted)]
    for index, first in enumerate(paragraphs):
        yield "whole files", "one novel", first, []
        second = paragraphs[rng.choice(np.flatnonzero(authors != authors[index]))]
        yield "whole files", "two authors", first + second, [len(first)]


def check_style_changes(novels: pd.DataFrame) -> None:
    """Print the percentages of documents with no change, with one near each splice, and with one elsewhere."""
    model = authorlab.model("style_change").fit(novels[["text"]][:1])
    sizes, kinds, documents, splices = zip(*sample_documents(novels, np.random.default_rng(0)))
    is_change = model.predict(["\n\n".join(document) for document in documents])["change"].to_numpy()
    offsets = np.cumsum([len(document) - 1 for document in documents])
    records = []
    for expected, flags in zip(splices, np.split(is_change, offsets[:-1])):
        is_near = np.abs(np.flatnonzero(flags)[:, None] + 1 - np.array(expected)) <= MAX_ERROR
        records.append((not flags.any(), bool(expected) and is_near.any(axis=0).all(), not is_near.any(axis=1).all()))
    table = 100 * pd.DataFrame(records, columns=["no change", "splice found", "other change"])
    print(
        table.groupby([list(kinds), list(sizes)], sort=False).mean().round().sort_index(level=0, sort_remaining=False)
    )


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).glob("*.txt"))
    corpus = pd.DataFrame({"author": [file.name.partition("_")[0] for file in files]})
    corpus["text"] = [file.read_text(encoding="utf-8-sig", errors="replace") for file in files]
    check_clustering(corpus)
    check_style_changes(corpus)
