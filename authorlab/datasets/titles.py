"""Read S2G and NYT, the corpora of titles prepared by Delasalles, Lamprier and Denoyer."""

from pathlib import Path

import pandas as pd

from authorlab.datasets.preprocessing.merging import read_best_table
from authorlab.io.archives import extract_archive, find_file
from authorlab.io.tables import ReadOptions
from authorlab.utils.errors import UserError


def read_titles(path: Path) -> pd.DataFrame:
    """Return one row per title, with the published time steps as periods and the first topic as the label."""
    directory = extract_archive(path)
    prediction_files = sorted(directory.rglob("prediction/corpus.json"))
    file = prediction_files[0] if prediction_files else find_file(directory, "corpus.json")
    frame = read_best_table(file, ReadOptions({"texts", "authors", "timestep"}))
    if "texts" not in frame:
        raise UserError(f"{file} has no field `texts`; for a table of your own, use dataset=table")
    frame["text"] = frame.pop("texts").map(_get_first_entry)
    if "timestep" in frame:  # some copies also have a finer `date`, which the published results do not use
        frame = frame.drop(columns=["date", "time"], errors="ignore").rename(columns={"timestep": "time"})
    if "topics" in frame:
        frame["label"] = frame.pop("topics").map(_get_first_entry)
    return frame


def _get_first_entry(cell: object) -> object:
    return next(iter(cell), None) if isinstance(cell, list) else cell
