"""The objects that the Python API returns: a model, and the outcome of a job."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.config.catalog import load_option
from authorlab.core.context import build_context
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import ExportOptions, Outputs, TableSource
from authorlab.core.persistence import extract_job_config, find_config_paths, load_pipeline, save_pipeline
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.preprocessing.corpus_builder import summarize_corpus
from authorlab.display.elements import Table
from authorlab.inference.inputs import READ_OPTIONS, InputReader
from authorlab.inference.requests import PredictRequest, build_predict_request, select_export
from authorlab.inference.training_data import (
    build_dataset_config,
    build_task,
    read_corpus,
    read_substitute_rows,
    reload_training_rows,
)
from authorlab.runs.run_directory import check_outside_inputs
from authorlab.runs.sweep import JobResult
from authorlab.serialization.configs import restore_targets
from authorlab.tasks.registry import BUILT_IN_OUTPUTS
from authorlab.utils.errors import UserError
lazy from authorlab.analysis.change_detection import ChangePointResult, detect_changes
lazy from authorlab.config.overrides import as_override
lazy from authorlab.display.html import render_table
lazy from authorlab.runs.planning import plan_jobs
lazy from authorlab.runs.results import Run

logger = logging.getLogger(__name__)


class Model:
    """A pipeline, with the config of its data and task. Create one with `authorlab.model` or `authorlab.load`.

    Attributes:
        pipeline: The encoder and the model.
        job_config: The `dataset`, `task`, `seed`, `trainer` and `callbacks`, and once fitted the data's `checksum`.
    """

    def __init__(self, pipeline: Pipeline, job_config: dict[str, Any]) -> None:
        self.pipeline = pipeline
        self.job_config = job_config
        self._initial_config = job_config  # each `fit` starts from this, not from an earlier fit's keywords
        self._training_rows: Corpus | None = None
        self._has_warned_of_missing_texts = False

    @classmethod
    def named(cls, name: str, *overrides: str, **settings: Any) -> Self:
        """Build an unfitted model from the arguments of `authorlab.model`."""
        nested_packages = {group.partition("@")[2] for group in load_option("model", name)["usual"]}
        top_level_keys = {"encoder", "task", "dataset", "trainer", "callbacks", "seed", "model", *nested_packages}
        all_overrides = ["dataset=table", f"model={name}", *overrides]
        for keyword, value in settings.items():
            key = keyword.replace("__", ".")
            all_overrides.append(as_override(key if key.partition(".")[0] in top_level_keys else f"model.{key}", value))
        (job,) = plan_jobs(all_overrides, evaluates=False)
        return cls(Pipeline(job.config), extract_job_config(job.config))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Load the model in `folder`, which is a run directory or one that `save` wrote."""
        directory = Path(folder).expanduser()
        return cls(*load_pipeline(directory if (directory / "model.json").exists() else directory / "model"))

    @property
    def authors(self) -> pd.Index:
        """The training authors, or users."""
        self._require_fitted()
        return self.pipeline.authors

    @property
    def sources(self) -> list[Path]:
        """The files and directories that it was fitted on."""
        return find_config_paths(self.job_config | self.pipeline.config)

    @property
    def period_unit(self) -> str:
        """The `dataset.period` of the training data."""
        return self.job_config["dataset"]["period"]

    @property
    def outputs(self) -> Outputs:
        """The predictions, exports and figures that it supports: the built-in ones, and those of its task."""
        outputs = BUILT_IN_OUTPUTS
        with suppress(UserError):  # a user's task whose config directory is not given
            outputs |= build_task(self.job_config).get_outputs()
        return outputs.select_supported(self.pipeline)

    @property
    def pictures(self) -> list[str]:
        """The figure names that `plot` takes."""
        return list(self.outputs.figures)

    def fit(self, data: TableSource, attributes: TableSource | None = None, **dataset: Any) -> Self:
        """Fit the model to all of `data`, replacing any earlier fit.

        Args:
            data: A DataFrame, or the path of a table or a directory.
            attributes: A table with one row per user, such as demographics.
            **dataset: Keys of the `dataset` group, such as `period`. They apply to this fit only.

        Returns:
            This model.
        """
        job_config = restore_targets(self._initial_config)
        job_config["dataset"] = build_dataset_config(job_config["dataset"], data, dataset)
        corpus = read_corpus(job_config, data, attributes, self.pipeline.config["model"])
        logger.info("%s", summarize_corpus(corpus))
        rows = build_task(job_config).training_rows(corpus)
        self.pipeline = self.pipeline.clone().fit(rows, build_context(job_config))
        self.job_config = job_config | {"checksum": corpus.source.checksum}
        self._training_rows = rows
        return self

    def predict(
        self,
        data: Any,
        what: str | None = None,
        *,
        top: int = 1,
        words: int = 0,
        open_set: bool = False,
        history: TableSource | None = None,
        attributes: TableSource | None = None,
        items: TableSource | None = None,
        known: Any = None,
        window: int | None = None,
        candidates: Sequence[str] | None = None,
        **layout: Any,
    ) -> pd.DataFrame:
        """Apply the model to new data.

        Args:
            data: A DataFrame, `Path`s, or a list of texts (of users, for a recommender).
            what: A key of `outputs.predictions`, such as `authors` or `ratings`; by default the task's.
            top: The number of authors per text, or of items per user.
            words: The number of explanatory words.
            open_set: Whether "none of these" may be predicted.
            history: Further interactions of the users, which are used without retraining.
            attributes: The attributes of new users.
            items: The only items to rank, new or not, optionally with their text.
            known: Texts by the author to verify, in any form that `data` takes.
            window: The words per window of `what="rolling"`.
            candidates: The only authors that may be predicted.
            **layout: How to read `data`: `columns`, `day_first`, `date_format`, `decimal`, `author_separator`,
                `encoding`, `header` or `sheet`.

        Returns:
            The predictions, under the input's ids.
        """
        options = {"top": top, "words": words, "open_set": open_set, "window": window, "candidates": candidates}
        tables = {"history": history, "attributes": attributes, "items": items, "known": known}
        return self.prepare_prediction(data, what, **options, **tables, **layout).compute_table()

    def prepare_prediction(self, data: Any, what: str | None = None, **arguments: Any) -> PredictRequest:
        """Read and validate the arguments of `predict`, and return a request that yields a table or a page."""
        read_options = {key: value for key, value in arguments.items() if key in READ_OPTIONS}
        options = {key: value for key, value in arguments.items() if key not in READ_OPTIONS}
        if unknown := options.keys() - (build_predict_request.__kwdefaults__ or {}).keys():
            raise UserError(f"there is no option {min(unknown)}")
        reader = InputReader(self.job_config["dataset"], read_options, self.authors)
        return build_predict_request(self, build_task(self.job_config), self.outputs, reader, data, what, **options)

    def export(
        self,
        what: str,
        *,
        words: int = 10,
        data: TableSource | None = None,
        top: int = 5,
        period: str | int | None = None,
        by: str | None = None,
        groups: Collection[str] | None = None,
    ) -> pd.DataFrame:
        """Return what the model has learned, as a table.

        Args:
            what: A key of `outputs.exports`, such as `authors` or `changes`.
            words: The number of words per topic or change.
            data: The texts, if they are not to be read from the training file.
            top: The number of neighbours per author, for `similar`.
            period: The period in which `similar` compares authors; by default the latest.
            by: The column or author attribute that `topic_effects` and `keyness` compare texts by.
            groups: The only values of `by` to compare; by default all.

        Returns:
            The table.
        """
        self._require_fitted()
        options = ExportOptions(words, data, top, period, by, tuple(map(str, groups)) if groups else None)
        return select_export(self.pipeline, self.outputs, what, options).compute(self, options)

    def moves(self, data: TableSource | None = None) -> tuple[ChangePointResult, Corpus | None]:
        """Detect each author's change point and the shared drift, and return them with the encoded texts."""
        self._require_fitted()
        return detect_changes(self.pipeline, self.texts(data))

    def plot(self, name: str | None = None, text: Any = None, **options: Any) -> Figure:
        """Draw one of the report's figures, or a prediction.

        Args:
            name: One of `pictures`, or with `text` a prediction such as `evidence` or `rolling`; by default the first.
            text: A text, or a `Path`, to draw the prediction for.
            **options: The options of `predict`, with `text`.

        Returns:
            A Matplotlib figure.
        """
        self._require_fitted()
        plots = {key: prediction.plot for key, prediction in self.outputs.predictions.items() if prediction.plot}
        if text is not None:
            name = _select_figure(name, list(plots))
            request = self.prepare_prediction(text, name, **{"top": 5, **options})
            table = replace(request, corpus=request.corpus.take(slice(1))).compute_table()
            if table.empty:
                raise UserError("there is no text to draw")
            return plots[name](table)
        if options or name in plots:
            raise UserError('only figures of predictions take options, and they need a text: plot("rolling", text)')
        name = _select_figure(name, self.pictures)
        figure = self.outputs.figures[name].draw(self)
        if figure is None:
            raise UserError(f"this data gives no figure of {name}")
        return figure

    def iter_figures(self, include_slow: bool = True) -> Iterator[tuple[str, Figure]]:
        """Yield each of `pictures` that the training data allows, with its figure."""
        for name, model_figure in self.outputs.figures.items():
            if (include_slow or not model_figure.is_slow) and (figure := model_figure.draw(self)):
                yield name, figure

    def save(self, folder: str | Path) -> None:
        """Write `model.json` and `arrays.safetensors` into `folder`, which must be new or empty."""
        self._require_fitted()
        directory = Path(folder).expanduser()
        if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
            raise UserError(f"{directory} exists; save the model in a new directory")
        check_outside_inputs(directory, self.sources, "directory")
        save_pipeline(self.pipeline, directory, self.job_config)

    def texts(self, data: TableSource | None = None) -> Corpus | None:
        """Return the rows of `data` under the fitted filters, or else the training rows.

        A saved model contains no texts, so it rereads the training file, and returns None if that has moved or changed.
        """
        if data is not None:
            rows = reload_training_rows(self.job_config, data)
            return rows or read_substitute_rows(self.job_config, data, self.authors)
        self._training_rows = self._training_rows or reload_training_rows(self.job_config)
        if self._training_rows is None and not self._has_warned_of_missing_texts:
            self._has_warned_of_missing_texts = True
            logger.warning(
                "Leaving out what needs the texts: the training data has moved or changed. "
                "`predict` and `export` take it with --data."
            )
        return self._training_rows

    def required_texts(self, data: TableSource | None = None) -> Corpus:
        """Return the rows as `texts` does, but raise `UserError` if the training file has moved or changed."""
        if data is None:
            self._training_rows = self._training_rows or reload_training_rows(self.job_config)
        texts = self._training_rows if data is None else self.texts(data)
        if texts is None:
            raise UserError("this needs the training texts, which have moved or changed; give them with --data")
        return texts

    def set_training_data(self, data: TableSource) -> None:
        """Use `data` wherever the training texts are needed, as after the training file has moved."""
        self._training_rows = self.texts(data)

    def __repr__(self) -> str:
        return f"<authorlab model {self.pipeline.name}, encoder {self.pipeline.config['encoder']['name']}>"

    def _repr_html_(self) -> str:
        config = self.pipeline.config["model"]
        changed = [
            f"{key}={config[key]}"
            for key, default in load_option("model", self.pipeline.name).items()
            if config.get(key, default) != default and "${" not in str(default)
        ]
        row = {"encoder": self.pipeline.config["encoder"]["name"], "parameters": " ".join(changed) or "the defaults"}
        title = self.pipeline.name
        if "checksum" in self.job_config:
            row |= {"authors": f"{len(self.authors):,}", "figures": ", ".join(self.pictures) or "none"}
        else:
            title += ", not fitted"
        return render_table(Table.from_frame(title, pd.DataFrame([row]), config.get("about", "")))

    def _require_fitted(self) -> None:
        if "checksum" not in self.job_config:
            raise UserError("the model is not fitted; call fit first")


@dataclass(frozen=True, repr=False)
class Outcome(JobResult):
    """One finished job of `authorlab.run`. `folder` is its run directory, and `results` its `results.json`."""

    @property
    def metrics(self) -> pd.DataFrame:
        """A row per fold, and a column per metric."""
        folds = self._read_run().results["folds"]
        index = pd.MultiIndex.from_tuples([(fold["repeat"], fold["fold"]) for fold in folds], names=["repeat", "fold"])
        return pd.DataFrame([fold["metrics"] for fold in folds], index)

    @property
    def predictions(self) -> pd.DataFrame:
        """A row per tested item, fold and method."""
        return self._read_run().predictions

    @property
    def model(self) -> Model:
        """The first fold's model."""
        return Model.load(self._read_run().directory)

    @property
    def pictures(self) -> list[str]:
        """The figure names that `plot` takes."""
        return [*dict(self._read_run().iter_figures()), *self.model.pictures]

    def plot(self, name: str | None = None) -> Figure:
        """Draw the figure `name` of the run or of its model; by default the first."""
        run_figures = dict(self._read_run().iter_figures())
        model = self.model
        name = _select_figure(name, [*run_figures, *model.pictures])
        return run_figures[name] if name in run_figures else model.plot(name)

    def __repr__(self) -> str:
        means = ", ".join(f"{name} {value:.4g}" for name, value in self.metrics.mean().items() if "/" not in name)
        return f"<authorlab outcome {self.job.label}: {means}>"

    def _repr_html_(self) -> str:
        means = self.metrics.mean().to_frame().T
        return render_table(Table.from_frame(self.job.label, means, f"Saved in {self.folder}."))

    def _read_run(self) -> Run:
        if self.folder is None:
            raise UserError(f"{self.job.label} failed: {self.error}")
        return Run.read(self.folder)


def _select_figure(name: str | None, names: list[str]) -> str:
    if name is None and names:
        return names[0]
    if name is None or name not in names:
        called = f" called {name}" if name else ""
        raise UserError(f"there is no figure{called}; there are {', '.join(names) or 'none'}")
    return name
