"""Read the input of `predict` or `export` as the model's training data was read."""

import logging
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from authorlab.config.instantiation import call_with_config
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import TableSource
from authorlab.datasets.directory import decode_file_name, find_documents, infer_authors
from authorlab.datasets.preprocessing.attributes import read_attributes
from authorlab.datasets.preprocessing.columns import as_list, choose_columns, get_header_names, to_canonical_columns
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus, log_data_issues
from authorlab.datasets.preprocessing.items import read_items
from authorlab.datasets.preprocessing.nested import flatten_nested
from authorlab.datasets.table import read_table
from authorlab.io.archives import extract_archive
from authorlab.io.documents import is_document, read_document
from authorlab.io.formats.detection import detect_record_format
from authorlab.io.headers import normalize_header, score_header, with_index_as_columns
from authorlab.io.tables import contains_documents
from authorlab.utils.errors import UserError

READ_OPTIONS = {"columns", "day_first", "date_format", "decimal", "author_separator", "encoding", "header", "sheet"}

logger = logging.getLogger(__name__)


class InputReader:
    """Reads new data for a fitted model.

    Args:
        dataset_config: The `dataset` config that the model was fitted with.
        options: Keys of `READ_OPTIONS` that take precedence over it.
        authors: The model's authors, whose names are never split as bylines.
    """

    def __init__(self, dataset_config: dict[str, Any], options: dict[str, Any], authors: Collection[str] = ()) -> None:
        if unknown := options.keys() - READ_OPTIONS:
            raise UserError(f"there is no option {min(unknown)}")
        self.config = dataset_config | options
        self.authors = authors
        self.required_columns = options.get("columns") or {}
        self.columns = dataset_config["columns"] | self.required_columns
        self.encoding = self.config.get("encoding")
        # These describe one file, so the training file's values do not carry over.
        self.header = options.get("header")
        self.sheet = options.get("sheet")

    def read_input(self, data: Any, column: str = "text") -> pd.DataFrame:
        """Return `data` as a table with canonical column names.

        Args:
            data: A DataFrame; `Path`s of tables, documents or directories; or one or more values of `column`.
            column: The column that bare values belong to.
        """
        if isinstance(data, pd.DataFrame):
            return self._canonicalise(data, self.required_columns)
        if isinstance(data, pd.Series):
            return pd.DataFrame({"id": data.index, column: data.to_numpy()})
        if isinstance(data, str) and _is_existing_path(data):
            raise UserError(
                f"{data!r} is both a value and a path; pass Path({data!r}) to read it, or [{data!r}] to use the value"
            )
        values = list(data) if isinstance(data, Iterable) and not isinstance(data, str) else [data]
        if any(isinstance(value, Path) for value in values):
            tables = [self._read_path(Path(value).expanduser(), prefix_ids=len(values) > 1) for value in values]
            return pd.concat(tables, ignore_index=True)
        if values and isinstance(values[0], str) and _is_existing_path(values[0]):
            logger.warning("%r is taken as a %s. To read that path, pass it as a pathlib.Path.", values[0], column)
        return pd.DataFrame({column: pd.Series(values, dtype=object)})

    def read_known_texts(self, known: Any) -> Corpus:
        """Read the known texts for verification. Several directories or archives are one author each."""
        is_path_list = isinstance(known, list | tuple) and all(isinstance(item, Path) for item in known)
        if not is_path_list or len(known) < 2 or not all(contains_documents(path.expanduser()) for path in known):
            return self.build_corpus(self.read_input(known), ("text",), "known")
        names = [path.name if path.is_dir() else path.stem for path in known]
        if len(set(names)) < len(names):
            names = [str(path) for path in known]
        tables = [self.read_input(path) for path in known]
        for name, table in zip(names, tables):
            table["author"] = table["author"].replace("", name)
        return self.build_corpus(pd.concat(tables, ignore_index=True), ("text",), "known")

    def read_table(self, source: TableSource) -> pd.DataFrame:
        """Read a second table, to which the options that describe the main input do not apply."""
        if not isinstance(source, pd.DataFrame):
            source = read_table(Path(source).expanduser(), self.columns, self.encoding)
        return self._canonicalise(source, {})

    def read_history(self, source: TableSource) -> Corpus:
        """Read further interactions: `author`, `item` and optionally `rating`."""
        table = self.read_table(source)
        columns = ("author", "item", "rating") if "rating" in table else ("author", "item")
        return self.build_corpus(table, columns, "the history" if isinstance(source, pd.DataFrame) else str(source))

    def read_attributes(self, source: TableSource) -> pd.DataFrame:
        """Read a table of user attributes, indexed by user name."""
        return read_attributes(source, self.columns.get("author"), self.encoding)

    def read_items(self, source: TableSource) -> pd.Series:
        """Read a table of items, as a text by item name. The texts may be empty."""
        return read_items(source, self.columns.get("item"), self.encoding, require_text=False)

    def build_corpus(self, table: pd.DataFrame, required_columns: tuple[str, ...], origin: str = "the input") -> Corpus:
        """Build a corpus from a canonical `table` that must have `required_columns`. `origin` names it in errors."""
        for name in required_columns:
            if name not in table:
                raise UserError(f"{origin} has no {name} column; name one {name}, or as in the training data")
        schema = replace(call_with_config(TableSchema, self.config, "dataset"), columns={})
        return log_data_issues(build_corpus(table, schema, required_columns, self.authors), required_columns)

    def _read_path(self, path: Path, prefix_ids: bool) -> pd.DataFrame:
        """Read a table, a document or a directory. With `prefix_ids`, generated row ids include the path."""
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if contains_documents(path):
            return self._read_documents(path)
        if path.is_file() and is_document(path) and not self.header:
            text = read_document(path, self.encoding)
            if not self._starts_with_header(text):
                return pd.DataFrame({"id": [decode_file_name(path)], "text": text, "author": ""})
        table = read_table(path, self.columns, self.encoding, self.header, self.sheet)
        table = self._canonicalise(table, self.required_columns)
        if prefix_ids and "id" not in table:
            table["id"] = [f"{path}:{row}" for row in range(1, len(table) + 1)]
        return table

    def _read_documents(self, path: Path) -> pd.DataFrame:
        directory = extract_archive(path)
        files = find_documents(directory)
        if not files:
            raise UserError(f"{path} has no documents")
        names = [file.relative_to(directory) for file in files]
        columns = {
            "id": [decode_file_name(path / name) for name in names],
            "text": [read_document(file, self.encoding) for file in files],
            "author": _infer_input_authors([PurePath(decode_file_name(name)) for name in names], path.is_file()),
        }
        return pd.DataFrame(columns)

    def _starts_with_header(self, text: str) -> bool:
        """Return whether the first line of `text` lists column names, as in a table that is saved as `.txt`."""
        first_line = text[:1000].partition("\n")[0]
        header_names = get_header_names(self.columns)
        is_export = detect_record_format(text[:4096]) not in (None, "json", "mbox")  # such as savedrecs.txt
        if is_export or score_header(first_line.split("\t"), header_names) > 1:
            return True
        words = re.split(r"[ ,;|]+|::", first_line.strip())
        return len(words) > 1 and score_header(words, header_names) == len(words)

    def _canonicalise(self, frame: pd.DataFrame, required_columns: dict[str, Any]) -> pd.DataFrame:
        """Rename the columns of `frame`, which may use the training table's names or the standard ones."""
        frame = flatten_nested(with_index_as_columns(frame), self.columns)
        headers = set(map(normalize_header, frame.columns))
        choices = {}
        for column, configured in self.columns.items():
            present = [name for name in as_list(configured) if normalize_header(name) in headers]
            choices[column] = False if configured is False else present or None
        return to_canonical_columns(frame, choose_columns(frame, choices | required_columns, "--column "))


def _is_existing_path(text: str) -> bool:
    """Return whether `text` names a file or a directory. One of only dots and slashes is punctuation."""
    return bool(text.strip("./\\ ")) and os.path.exists(text)  # noqa: PTH110 (Path.exists raises on a long text)


def _infer_input_authors(names: list[PurePath], is_archive: bool) -> list[str]:
    """Return the author of each relative path: its subdirectory, or its prefix if every file is named Author_Title."""
    while len({name.parts[0] for name in names}) == 1 and names[0].parent.name:
        inner_names = [PurePath(*name.parts[1:]) for name in names]
        if not is_archive and not any(name.parent.name for name in inner_names):
            break
        names = inner_names
    authors = infer_authors(names)
    if any(name.parent.name for name in names) or all(author[:1].isalpha() for author in authors):
        return authors
    return [""] * len(names)
