"""Build a `Corpus` from a dataset config.

A dataset's `_target_` is a reader function. It returns a DataFrame of rows, or a tuple of the rows, the authors'
attributes indexed by name and, optionally, a table of items. It receives the config keys that its signature names, with
`path` as an existing `Path`.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from authorlab.config.catalog import load_option
from authorlab.config.instantiation import METADATA_KEYS, call_with_config, get_parameter_validators, import_target
from authorlab.core.corpus import Corpus
from authorlab.datasets.preprocessing.attributes import read_attributes
from authorlab.datasets.preprocessing.checksum import compute_content_checksum
from authorlab.datasets.preprocessing.columns import infer_roles
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus, log_data_issues, reset_source
from authorlab.datasets.preprocessing.filters import CorpusFilter
from authorlab.datasets.preprocessing.items import read_items
from authorlab.datasets.preprocessing.nested import flatten_nested
from authorlab.io.download import download_dataset
from authorlab.io.headers import normalize_header, with_index_as_columns
from authorlab.io.tables import contains_documents
from authorlab.utils.errors import UserError

COMMON_PARAMETERS = {"path", "url", "sha256", "layout", "attributes_path", "items_path"}
# Each subset of a corpus copies its Arrow strings. Larger texts are stored as Python strings, which subsets share.
MAX_COPIED_TEXT_BYTES = 1 << 27

# `required` and `if_present` drop the rows without an author, and `optional` keeps them. Only `required` rejects data
# that has no author column.
type AuthorColumn = Literal["required", "if_present", "optional"]


class RawDataset(NamedTuple):
    """The tables that a reader returns, before any cell is converted."""

    rows: pd.DataFrame
    attributes: pd.DataFrame | None = None
    items: pd.DataFrame | None = None


def get_load_options(task_config: Mapping[str, Any], model_config: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return the keyword arguments of `load_corpus` that a task's YAML file declares.

    Args:
        task_config: The task's config, with the optional keys `columns`, `author_column` and `label_column`.
        model_config: For a fit without an evaluation, the model's config. Its `author_column` is the default.
    """
    return {
        "needs": task_config.get("columns", []),
        "author_column": task_config.get("author_column") or (model_config or {}).get("author_column", "required"),
        "label_column": task_config.get("label_column"),
    }


def load_corpus(
    config: dict[str, Any],
    needs: Collection[str] = (),
    attributes: pd.DataFrame | None = None,
    *,
    author_column: AuthorColumn = "required",
    label_column: str | None = None,
) -> Corpus:
    """Read, convert and filter a data set.

    Args:
        config: The resolved `dataset` config.
        needs: The column roles that the job requires besides `author`, such as `time`.
        attributes: Author attributes indexed by name, which replace those of the data set.
        author_column: Whether the data must name its authors.
        label_column: A column that takes the role `label`, if the data has it.
    """
    dataset = read_dataset(config)
    attributes = dataset.attributes if attributes is None else attributes
    return build_corpus_from_config(
        dataset.rows, attributes, config, needs, dataset.items, author_column=author_column, label_column=label_column
    )


def load_texts(path: Path) -> Corpus:
    """Read the table or directory of texts at `path` with the default `dataset` parameters, and without authors."""
    config = load_option("dataset", select_dataset_option(path))
    reader = import_target(config["_target_"])
    tables = call_with_config(reader, config | {"path": path}, "dataset")
    frame = tables[0] if isinstance(tables, tuple) else tables
    return build_corpus(frame, TableSchema(), ["text"]).anonymous()


def read_dataset(config: dict[str, Any]) -> RawDataset:
    """Validate the keys of a `dataset` config and call its reader, downloading the data if necessary."""
    reader = import_target(config["_target_"])
    if "path" in get_parameter_validators(reader):
        config = {**config, "path": _resolve_path(config)}
    elif config["path"] is not None:
        raise UserError(f"dataset={config['name']} reads no path; for a file of your own, use dataset=table")
    if unknown := config.keys() - get_dataset_parameters(config):
        raise UserError(f"dataset={config['name']} has no parameter {min(unknown)}")
    tables = call_with_config(reader, config, "dataset")
    return RawDataset(*tables) if isinstance(tables, tuple) else RawDataset(tables)


def get_dataset_parameters(config: dict[str, Any]) -> set[str]:
    """Return the keys that this `dataset` config may have."""
    consumers = (import_target(config["_target_"]), TableSchema, CorpusFilter)
    return COMMON_PARAMETERS.union(METADATA_KEYS, *map(get_parameter_validators, consumers))


def build_corpus_from_config(
    frame: pd.DataFrame,
    attributes: pd.DataFrame | None,
    config: dict[str, Any],
    needs: Collection[str],
    items: Any = None,
    *,
    author_column: AuthorColumn = "required",
    label_column: str | None = None,
) -> Corpus:
    """Convert and filter a table as a `dataset` config specifies, and compute its checksum.

    Args:
        frame: The raw rows.
        attributes: Author attributes indexed by name. `dataset.attributes_path` overrides them.
        config: The resolved `dataset` config.
        needs: The column roles that the job requires besides `author`.
        items: A DataFrame or a path with item descriptions. `dataset.items_path` overrides it.
        author_column: Whether the data must name its authors.
        label_column: A column that takes the role `label`, if the data has it.
    """
    schema = call_with_config(TableSchema, config, "dataset")
    corpus_filter = call_with_config(CorpusFilter, config, "dataset")
    if label_column and normalize_header(label_column) in map(normalize_header, frame.columns):
        schema = replace(schema, columns={**schema.columns, "label": label_column})
    if author_column == "required" and config.get("name") == "folder" and "author" not in frame:
        raise UserError(
            f"the paths in {config['path']} name no authors; name its files as austen/emma.txt or Austen_Emma.txt, "
            "or group them with model=author_clustering"
        )
    needs_authors = author_column == "required" or (author_column == "if_present" and _has_authors(frame, schema))
    roles = ["author", *needs] if needs_authors else needs
    corpus = build_corpus(frame, schema, roles, drop_undated=corpus_filter.uses_time)
    corpus = reset_source(corpus_filter.apply(corpus))

    if config.get("attributes_path") is not None:
        attributes = read_attributes(config["attributes_path"], schema.columns.get("author"), config.get("encoding"))
    if attributes is not None and corpus.authors.empty:
        raise UserError("the attributes describe authors, and the data names none; set dataset.columns.author")
    if attributes is not None and attributes.index.intersection(corpus.authors).empty:
        raise UserError(
            f"no user in {config.get('attributes_path') or 'the attributes'} is in the data, "
            f"whose names look like {corpus.authors[0]!r}; use the same names in both"
        )
    corpus.source.attributes = attributes

    if config.get("items_path") is not None:
        items = config["items_path"]
    if items is not None:
        corpus.source.items = read_items(items, schema.columns.get("item"), config.get("encoding"))
        item_ids = corpus.require("item", "dataset.items_path").cat.categories
        if not corpus.source.items.index.isin(item_ids).any():
            raise UserError(
                f"no described item is in the data, whose items look like {item_ids[-1]!r}; use the same ids in both"
            )
    corpus.source.checksum = compute_content_checksum(corpus)
    if "text" in corpus.rows and corpus.rows["text"].nbytes > MAX_COPIED_TEXT_BYTES:
        corpus.rows["text"] = corpus.rows["text"].astype(pd.StringDtype("python", na_value=float("nan")))
    return log_data_issues(corpus, needs)


def select_dataset_option(path: str | Path) -> str:
    """Return the `dataset` option that reads the user's file, directory or archive: "folder" or "table"."""
    return "folder" if contains_documents(Path(path).expanduser()) else "table"


def _has_authors(frame: pd.DataFrame, schema: TableSchema) -> bool:
    names = flatten_nested(with_index_as_columns(frame), schema.columns).columns
    return "author" in infer_roles(names, schema.columns)


def _resolve_path(config: dict[str, Any]) -> Path:
    """Return `dataset.path`, or else download the data set and return the cached file."""
    if config["path"] is not None:
        path = Path(str(config["path"])).expanduser()
        if not path.exists():
            raise UserError(f"dataset.path={path} does not exist")
        return path
    if not config.get("url"):
        raise UserError(f"dataset={config['name']} has no download; set dataset.path to your copy")
    return download_dataset(config["name"], config["url"], config.get("sha256"))
