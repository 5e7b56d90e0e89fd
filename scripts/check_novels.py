"""Attribute held-out novels and splices of two: python scripts/check_novels.py DIRECTORY [ENSEMBLE_OVERRIDES...].

The directory has several files by each author, named as Austen_Emma.txt. Each author's last file is held out.
"""

import sys
from itertools import pairwise
from pathlib import Path

import pandas as pd

import authorlab
from authorlab.tasks.authorship.rolling import WORD_PATTERN

CHUNK_WORD_COUNT = 1000


def split_novels(directory: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the training novels and each author's last novel, with the columns `author` and `text`."""
    files = sorted(directory.glob("*.txt"))
    novels = pd.DataFrame({"author": [file.name.partition("_")[0] for file in files]})
    novels["text"] = [file.read_text(encoding="utf-8", errors="replace") for file in files]
    return novels[novels.duplicated("author", keep="last")], novels.drop_duplicates("author", keep="last")


def main(directory: Path, overrides: list[str]) -> None:
    """Print the accuracy on chunks of the held-out novels, and the largest error in locating a splice."""
    train, test = split_novels(directory)
    records = [
        (author, " ".join(words[start : start + CHUNK_WORD_COUNT]))
        for author, words in zip(test["author"], test["text"].str.split())
        for start in range(0, len(words) - CHUNK_WORD_COUNT + 1, CHUNK_WORD_COUNT)
    ]
    chunks = pd.DataFrame(records, columns=["author", "text"])
    ensemble = authorlab.model("ensemble", *overrides).fit(train)
    for name, model in {"delta": authorlab.model("delta").fit(train), "ensemble": ensemble}.items():
        predictions = model.predict(chunks["text"].tolist())
        confidence = f", at a mean confidence of {predictions['probability'].mean():.1%}" if name == "ensemble" else ""
        print(f"{name}: {(predictions['author'] == chunks['author']).mean():.1%} of {len(chunks)} chunks{confidence}")

    errors = []
    for (_, first_text), (author, second_text) in pairwise(zip(test["author"], test["text"].str[20_000:50_000])):
        windows = ensemble.predict([f"{first_text} {second_text}"], "rolling")
        window = windows[windows["author"] == author].iloc[0]
        errors.append(abs((window["first_word"] + window["last_word"]) / 2 - len(WORD_PATTERN.findall(first_text))))
    print(
        f"The second author first ranks first within {max(errors):.0f} words of the boundary, in {len(errors)} splices"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
