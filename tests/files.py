"""A clean table, and helpers that write and load input files."""

import io
import zipfile
from pathlib import Path

import pandas as pd

from authorlab.datasets.load import load_corpus
from authorlab.runs.planning import plan_jobs

CLEAN_TABLE = pd.DataFrame(
    {
        "author": ["NA", "Zoë; null", "Smith, J.", "007"],
        "time": ["2020-01-31", "2021-02-03", "2021-12-25", "2022-06-01"],
        "rating": [3.5, 4, 1, 2],
        "text": ['She said "no", twice', "café; crème\nbrûlée", "it’s 5 €", "None"],
    }
)
CLEAN_CSV = CLEAN_TABLE.to_csv(index=False)
DEFAULT_CONFIG = plan_jobs(["dataset=table"])[0].config["dataset"]


def write(contents_by_path):
    """Write each string or bytes value to its path, creating the parent directories."""
    for path, contents in contents_by_path.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(contents if isinstance(contents, bytes) else contents.encode())


def build_zip(contents_by_name):
    """Return the bytes of a zip archive with these members."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, contents in contents_by_name.items():
            archive.writestr(name, contents)
    return stream.getvalue()


def load_table(path, needs=("time", "rating"), **parameters):
    """Load a table by month, with `parameters` overriding the default dataset config."""
    return load_corpus({**DEFAULT_CONFIG, "path": str(path), "period": "month", **parameters}, needs)


def load_contents(contents, path="t.csv", needs=(), **parameters):
    """Write `contents` to `path` and load it as `load_table` does."""
    write({path: contents})
    return load_table(path, needs, **parameters)


def load_with_overrides(path, *overrides, needs=()):
    """Return the corpus that a command line with these overrides would give."""
    (job,) = plan_jobs([f"dataset.path={path}", *overrides], evaluates=False)
    return load_corpus(job.config["dataset"], needs)


def get_author_text_pairs(corpus):
    return list(zip(corpus.authors[corpus.link_authors], corpus.rows["text"].iloc[corpus.link_rows]))


def get_row_authors(corpus):
    """Return the sorted author names of each row."""
    return [sorted(corpus.authors[corpus.authorship[[row]].indices]) for row in range(len(corpus))]
