"""Read a model's training data, to fit it or to find the rows again. A saved model contains no texts."""

from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from authorlab.config.instantiation import instantiate
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import TableSource
from authorlab.core.task import Task
from authorlab.datasets.load import (
    build_corpus_from_config,
    get_dataset_parameters,
    get_load_options,
    load_corpus,
    select_dataset_option,
)
from authorlab.inference.inputs import InputReader
from authorlab.io.tables import contains_documents
from authorlab.serialization.configs import restore_targets
from authorlab.utils.errors import UserError


def build_task(job_config: dict[str, Any]) -> Task:
    """Instantiate the task of a saved or new `job_config`."""
    return instantiate(restore_targets(job_config["task"], "task"), "task")


def build_dataset_config(base_config: dict[str, Any], data: TableSource, parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the `dataset` config that reads `data`: `base_config`, with the keywords `parameters` of `fit`."""
    if not isinstance(data, pd.DataFrame | str | PathLike):
        raise UserError(
            f"data must be a DataFrame or a path, not a {type(data).__name__}; "
            "for arrays, use an estimator such as recsys.MF, topicmodels.LDA or dgea.KDGEA"
        )
    path = None if isinstance(data, pd.DataFrame) else Path(data).expanduser().resolve()
    config = restore_targets(base_config, "dataset")
    if path and config["name"] in ("table", "folder"):  # these two options are chosen by the path
        config = restore_targets(config | {"name": select_dataset_option(path)}, "dataset")
        config = {key: value for key, value in config.items() if key in get_dataset_parameters(config)}
    if unknown := parameters.keys() - get_dataset_parameters(config):
        raise UserError(f"there is no dataset parameter {min(unknown)}")
    if not path and (file_options := parameters.keys() & {"header", "sheet"}):
        raise UserError(f"{min(file_options)} says how to read a file, not a DataFrame; leave it out")
    return config | parameters | {"path": path and str(path)}


def read_corpus(
    job_config: dict[str, Any],
    data: TableSource,
    attributes: TableSource | None = None,
    model_config: dict[str, Any] | None = None,
) -> Corpus:
    """Read and filter `data` as `job_config` and `model_config` specify, with the users' `attributes` if given."""
    config = build_dataset_config(job_config["dataset"], data, {})
    options = get_load_options(job_config["task"], model_config)
    attribute_table = None if attributes is None else InputReader(config, {}).read_attributes(attributes)
    if isinstance(data, pd.DataFrame):
        return build_corpus_from_config(data, attribute_table, config, **options)
    return load_corpus(config, attributes=attribute_table, **options)


def reload_training_rows(job_config: dict[str, Any], data: TableSource | None = None) -> Corpus | None:
    """Return the training rows from `data`, or else from the training file, or None if its checksum differs."""
    model_config = {"author_column": "if_present"}  # the checksum rejects data whose authors have gone missing
    with suppress(UserError, OSError):
        if data is None:
            corpus = load_corpus(
                restore_targets(job_config["dataset"], "dataset"), **get_load_options(job_config["task"], model_config)
            )
        else:
            corpus = read_corpus(job_config, data, model_config=model_config)
        if corpus.source.checksum == job_config["checksum"]:
            return build_task(job_config).training_rows(corpus)
    return None


def read_substitute_rows(job_config: dict[str, Any], data: TableSource, authors: pd.Index) -> Corpus:
    """Read `data`, which is not the training data, with the fitted filters. It must have some of `authors`."""
    config = job_config["dataset"]
    reader = InputReader(config, {}, authors)
    if isinstance(data, pd.DataFrame) or not contains_documents(Path(data).expanduser()):
        table = reader.read_table(data)
    else:
        table = reader.read_input(Path(data))
    config = restore_targets(config, "dataset") | {"columns": {}}
    if authors.empty:
        return build_corpus_from_config(table, None, config, (), author_column="optional")
    if "author" not in table:
        raise UserError("the data has no author column; name one author, or as in the training data")
    corpus = build_corpus_from_config(table, None, config, ())
    if not corpus.authors.isin(authors).any():
        raise UserError(f"the data has none of the model's authors, such as {authors[0]!r}")
    return corpus
