"""Leave each author out in turn: python scripts/check_open_set.py DIRECTORY [CHARACTERS_PER_FILE].

The directory has three files by each author, named as Austen_Emma.txt. Each fit also holds out one file per candidate.
"""

import sys
from pathlib import Path

import pandas as pd

import authorlab

CONFIDENT_PROBABILITY = 0.8


def main(directory: Path, max_length: int | None) -> None:
    """Print how often an outsider's file confidently names a candidate, and how often a candidate's is named."""
    files = sorted(directory.glob("*.txt"))
    novels = pd.DataFrame({"author": [file.name.partition("_")[0] for file in files]})
    novels["text"] = [file.read_text(encoding="utf-8", errors="replace")[:max_length] for file in files]
    file_indices = novels.groupby("author").cumcount()
    tables = []
    for index, outsider in enumerate(novels["author"].unique()):
        is_test = (novels["author"] == outsider) | (file_indices == index % (file_indices.max() + 1))
        model = authorlab.model("ensemble").fit(novels[~is_test])
        predictions = model.predict(novels.loc[is_test, "text"].tolist(), open_set=True, top=1, words=0)
        expected = novels.loc[is_test, "author"].to_numpy()
        is_named = predictions["author"].isin(model.authors)
        tables.append(predictions.assign(expected=expected, is_outsider=expected == outsider, is_named=is_named))
    results = pd.concat(tables)
    outsiders, candidates = results[results["is_outsider"]], results[~results["is_outsider"]]
    named = outsiders.loc[outsiders["is_named"], "probability"]
    print(
        f"Of {len(outsiders)} outsiders' files, {len(named)} name a candidate and "
        f"{(named >= CONFIDENT_PROBABILITY).sum()} do so at {CONFIDENT_PROBABILITY} or more (highest {named.max():.2f})"
    )
    correct = candidates[candidates["author"] == candidates["expected"]]
    print(
        f"Of {len(candidates)} candidates' files, {len(correct)} name their author, "
        f"at a mean probability of {correct['probability'].mean():.2f}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else None)
