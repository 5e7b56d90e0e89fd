"""Read the PAN collections for attribution, verification, clustering and style change, in their published layouts."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from authorlab.datasets.preprocessing.aliases import SPLIT_BY_ALIAS
from authorlab.io.archives import extract_archive, is_hidden
from authorlab.io.text import decode_text
from authorlab.utils.errors import UserError


def read_pan(path: Path) -> pd.DataFrame:
    """Read every problem under `path`.

    Returns:
        One row per text. The column `pan_problem` names the subsets that are trained and scored separately. In
        attribution and clustering a subset is one PAN problem. In verification it is a corpus, and each PAN problem is
        one author. In style change a row is a document, with its labels in `style_changes`.
    """
    root = extract_archive(path)
    rows = [row for file in _find_files(root, "problem-info.json") for row in _read_attribution(file.parent, root)]
    if not rows:
        rows = [row for file in _find_files(root, "truth.txt") for row in _read_verification(file.parent, root)]
    if not rows:
        rows = [row for file in _find_files(root, "clustering.json") for row in _read_clustering(file, root)]
    if not rows:
        rows = list(_read_style_changes(root))
    if not rows:
        raise UserError(
            f"{path} has no problem-info.json or truth.txt, clustering.json or truth-problem-*.json; "
            "set dataset.path to a PAN collection"
        )
    return pd.DataFrame(rows)


def _find_files(directory: Path, pattern: str) -> list[Path]:
    return sorted(file for file in directory.rglob(pattern) if not is_hidden(file.relative_to(directory)))


def _read_attribution(directory: Path, root: Path) -> Iterator[dict[str, str]]:
    """Yield the candidates' texts of one problem as training rows, and its unknown texts as test rows."""
    problem = _get_relative_name(directory, root)
    try:
        info = json.loads(_read_text(directory / "problem-info.json"))
        truth = json.loads(_read_text(directory / "ground-truth.json"))["ground_truth"]
        candidates = [entry["author-name"] for entry in info["candidate-authors"]]
        files = [(file, author, "train") for author in candidates for file in _find_files(directory / author, "*.txt")]
        unknown_directory = directory / info["unknown-folder"]
        files += [(unknown_directory / entry["unknown-text"], entry["true-author"], "test") for entry in truth]
    except (json.JSONDecodeError, LookupError, TypeError) as error:
        raise UserError(f"the JSON files in {directory} are not as PAN published them: {error!r}") from error
    for file, author, split in files:
        yield {
            "id": _get_relative_name(file, root),
            "pan_problem": problem,
            "author": f"{problem}/{author}",
            "split": split,
            "text": _read_text(file),
        }


def _read_verification(directory: Path, root: Path) -> Iterator[dict[str, str]]:
    """Yield the known texts of each problem in one corpus, and its questioned text with the label in `same`."""
    truth_file = directory / "truth.txt"
    for line in filter(str.strip, _read_text(truth_file).splitlines()):
        problem, _, label = " ".join(line.split()).partition(" ")
        if label not in ("Y", "N"):
            raise UserError(f"{truth_file} has the line {line!r}; expected a directory name and Y or N")
        label_by_file = dict.fromkeys(_find_files(directory / problem, "known*.txt"), "")
        label_by_file[directory / problem / "unknown.txt"] = label
        for file, same in label_by_file.items():
            yield {
                "id": _get_relative_name(file, root),
                "pan_problem": _get_relative_name(directory, root),
                "author": _get_relative_name(directory / problem, root),
                "same": same,
                "text": _read_text(file),
            }


def _read_clustering(truth_file: Path, root: Path) -> Iterator[dict[str, str]]:
    """Yield the documents of the problem that `truth/PROBLEM/clustering.json` describes, with an author per cluster."""
    directory = truth_file.parent.parent.parent / truth_file.parent.name
    if not directory.is_relative_to(root):
        raise UserError(f"{root} has labels and no documents; set dataset.path to the directory that contains truth/")
    problem = _get_relative_name(directory, root)
    try:
        clusters = enumerate(json.loads(_read_text(truth_file)), 1)
        files = [(directory / entry["document"], number) for number, cluster in clusters for entry in cluster]
    except (json.JSONDecodeError, LookupError, TypeError) as error:
        raise UserError(f"{truth_file} is not as PAN published it: {error!r}") from error
    for file, cluster_number in sorted(files):
        yield {
            "id": _get_relative_name(file, root),
            "pan_problem": problem,
            "author": f"{problem}/author{cluster_number}",
            "text": _read_text(file),
        }


def _read_style_changes(root: Path) -> Iterator[dict[str, str]]:
    """Yield the documents of one difficulty level, with the split that their directory's name ends in."""
    truth_files = _find_files(root, "truth-problem-*.json")
    directories = sorted({file.parent for file in truth_files})
    splits = {directory: SPLIT_BY_ALIAS.get(directory.name.rpartition("-")[2], "") for directory in directories}
    if len(set(splits.values())) < len(splits):
        raise UserError(
            f"{root} has several difficulty levels; set dataset.path to one, such as {directories[0].parent}"
        )
    for truth_file in truth_files:
        file = truth_file.with_name(truth_file.stem.removeprefix("truth-") + ".txt")
        try:
            changes = json.loads(_read_text(truth_file))["changes"]
        except (json.JSONDecodeError, LookupError, TypeError) as error:
            raise UserError(f"{truth_file} is not as PAN published it: {error!r}") from error
        row = {"id": _get_relative_name(file, root), "text": _read_text(file), "style_changes": json.dumps(changes)}
        if len(splits) > 1:
            row["split"] = splits[truth_file.parent]
        yield row


def _get_relative_name(path: Path, root: Path) -> str:
    return root.resolve().name if path == root else path.relative_to(root).as_posix()


def _read_text(file: Path) -> str:
    if not file.is_file():
        raise UserError(f"{file} is missing from the PAN collection")
    return decode_text(file.read_bytes())
