"""Report how a file is read: its column roles, dates and authors, the dropped rows, and the tasks that it supports."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from authorlab.config.catalog import list_options
from authorlab.config.instantiation import instantiate
from authorlab.core.corpus import Corpus
from authorlab.datasets.load import RawDataset, build_corpus_from_config, read_dataset
from authorlab.datasets.preprocessing.corpus_builder import describe_counts
from authorlab.datasets.preprocessing.periods import format_periods
from authorlab.encoders.tokenizer import UNSPACED_SCRIPTS
from authorlab.io.archives import is_archive, list_members, read_bytes
from authorlab.io.documents import is_plain_text
from authorlab.io.tables import get_table_format
from authorlab.io.text import decode_bytes
from authorlab.runs.planning import plan_jobs
from authorlab.serialization.configs import restore_targets
from authorlab.splits.groups import get_duplicate_ids
from authorlab.utils.console import suppress_logging
from authorlab.utils.errors import UserError

LISTED_AUTHOR_COUNT = 5
# A run of non-space characters, or one character of a script that is written without spaces.
WORD_PATTERN = rf"{UNSPACED_SCRIPTS.pattern}|[^\s\x{{a0}}\x{{3000}}{UNSPACED_SCRIPTS.pattern[1:]}+"


def inspect(path: str | Path, *overrides: str) -> str:
    """Return a plain-text report on how the data at `path` is read. Nothing is trained or saved.

    Args:
        path: A table, a directory or an archive.
        *overrides: The `dataset` overrides that a run would get, such as "dataset.period=month".
    """
    (job,) = plan_jobs([f"dataset.path={path}", *overrides], evaluates=False)
    config = job.config["dataset"]
    dataset = read_dataset(config)
    corpus = build_corpus_from_config(
        dataset.rows, dataset.attributes, config, (), dataset.items, author_column="if_present"
    )
    summary = {
        "Encoding": _describe_encodings(Path(path).expanduser(), config.get("encoding")),
        "Rows": f"{len(corpus):,} of {corpus.source.rows_read:,}",
        "Left out": describe_counts(corpus.source.dropped) or "none",
        "Authors": _describe_authors(corpus),
        **dict(_describe_contents(corpus)),
    }
    lines = [f"{label + ':':<12}{description}" for label, description in summary.items() if description]
    if config["name"] != "folder":
        lines += ["", "Columns:", *_describe_columns(dataset.rows, corpus)]
    return "\n".join([*lines, "", "Tasks:", *_describe_tasks(dataset, config, corpus)])


def _describe_encodings(path: Path, encoding: str | None) -> str:
    """List the encodings of the plain-text files. Other formats declare theirs."""
    if path.is_dir():
        files = [path / name for name in list_members(path) if is_plain_text(name)]
    elif is_archive(path) or get_table_format(path) in ("workbook", "parquet", "mbox"):
        files = []
    else:
        files = [path]
    names = sorted({decode_bytes(read_bytes(file), encoding)[1] for file in files})
    return ", ".join(name if encoding or name.startswith("utf") else f"{name} (a guess)" for name in names)


def _describe_authors(corpus: Corpus) -> str:
    if corpus.authors.empty:
        return "none named; if a column names them, set dataset.columns.author"
    row_counts = pd.Series(np.bincount(corpus.link_authors), corpus.authors).sort_values(ascending=False, kind="stable")
    top_authors = ", ".join(f"{name} ({count:,})" for name, count in row_counts[:LISTED_AUTHOR_COUNT].items())
    description = f"{len(row_counts):,}, with {_format_range(row_counts)} rows each; most by {top_authors}"
    if coauthored_count := int((np.diff(corpus.authorship.indptr) > 1).sum()):
        description += f"; {coauthored_count:,} rows have several"
    return description


def _format_range(values: pd.Series) -> str:
    if values.min() == values.max():
        return f"{values.min():,.10g}"
    return f"{values.min():,.10g} to {values.max():,.10g} (median {values.median():,.10g})"


def _describe_contents(corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Yield a label and a description for the dates, texts, items and ratings that the corpus has."""
    rows = corpus.rows
    if "period" in rows:
        periods = format_periods(np.unique(rows["period"]), corpus.source.period)
        yield "Dates", f"{periods[0]} to {periods[-1]}; {corpus.source.period}s with rows: {len(periods):,}"
    if "text" in rows:
        is_empty = (rows["text"] == "").to_numpy()
        texts = rows["text"][~is_empty]
        lengths = "0" if texts.empty else _format_range(texts.str.count(WORD_PATTERN))
        unit = (
            "words or, in scripts without spaces, characters"
            if texts.str.contains(UNSPACED_SCRIPTS.pattern).any()
            else "words"
        )
        yield "Texts", f"{lengths} {unit}; {is_empty.sum():,} are empty"
        duplicate_count = pd.Index(get_duplicate_ids(corpus)[~is_empty]).duplicated().sum()
        yield "Duplicates", f"{duplicate_count:,} texts repeat another, and will share its fold"
    if "item" in rows:
        pairs = pd.DataFrame({"user": corpus.link_authors, "item": rows["item"].cat.codes.to_numpy()[corpus.link_rows]})
        yield "Items", f"{rows['item'].nunique():,}; {pairs.duplicated().sum():,} rows repeat a user and an item"
    if "rating" in rows and rows["rating"].count():
        ratings = rows["rating"].astype(float).round(4)
        yield "Ratings", f"{_format_range(ratings)}; {ratings.isna().sum():,} are blank"


def _describe_columns(frame: pd.DataFrame, corpus: Corpus) -> list[str]:
    """Return a line per column with its name, its role and its first value."""
    role_by_name = {name: role for role, names in corpus.source.columns.items() for name in names}
    examples = {str(name): " ".join(str(cells.iloc[0]).split())[:50] for name, cells in frame.items()}
    examples |= dict.fromkeys(role_by_name.keys() - examples.keys(), "")
    width = min(30, max(map(len, examples)))
    return [f"  {name:<{width}}  {role_by_name.get(name, '(unused)'):<10} {value}" for name, value in examples.items()]


def _describe_tasks(dataset: RawDataset, config: dict[str, Any], corpus: Corpus) -> list[str]:
    """Return a line per task that says whether it can make its first fold. Supported tasks come first."""
    corpus_by_needs: dict[tuple[str, ...], Corpus] = {(): corpus}
    supported_lines = []
    unsupported_lines = []
    for name in list_options("task"):
        task_config = restore_targets({"name": name}, "task")
        needs = tuple(task_config.get("columns", []))
        try:
            if corpus.authors.empty and task_config.get("author_column") != "optional":
                raise UserError("there is no author column")
            _check_required_columns(corpus, needs)
            if needs not in corpus_by_needs:
                with suppress_logging():
                    corpus_by_needs[needs] = build_corpus_from_config(
                        dataset.rows, dataset.attributes, config, needs, dataset.items, author_column="if_present"
                    )
            next(iter(instantiate(task_config, "task").split(corpus_by_needs[needs])), None)
        except UserError as error:
            unsupported_lines.append(f"  {name:<16} no: {str(error).partition('; set dataset.columns')[0]}")
            continue
        dropped_counts = corpus_by_needs[needs].source.dropped
        new_counts = {reason: count for reason, count in dropped_counts.items() if reason not in corpus.source.dropped}
        supported_lines.append(f"  {name:<16} yes" + (f", without {describe_counts(new_counts)}" if new_counts else ""))
    return supported_lines + unsupported_lines


def _check_required_columns(corpus: Corpus, needs: tuple[str, ...]) -> None:
    """Raise a UserError for a missing role. `time` is left to the corpus builder, which reports why it is unusable."""
    if missing := [role for role in needs if role not in corpus.source.columns and role != "time"]:
        raise UserError(f"there is no {missing[0]} column")
    if "item" not in needs and not {"text", "vector"} & set(corpus.rows):
        raise UserError("there is no text column")
