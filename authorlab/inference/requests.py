"""Validate the arguments of `predict` and `export` against the output that they select."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any

import pandas as pd

from authorlab.core.capabilities import TopItems
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import Export, ExportOptions, FittedModel, Outputs, Prediction, PredictOptions, TableSource
from authorlab.core.pipeline import Pipeline
from authorlab.core.task import Task
from authorlab.display.elements import Page, Table
from authorlab.inference.inputs import InputReader
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PredictRequest:
    """A validated call of `predict`.

    Attributes:
        name: The value of `what`.
        prediction: The output of that name.
        pipeline: The fitted pipeline.
        corpus: The unencoded input.
        options: The options, with the task's defaults.
    """

    name: str
    prediction: Prediction
    pipeline: Pipeline
    corpus: Corpus
    options: PredictOptions

    def compute_table(self) -> pd.DataFrame:
        """Return the predictions."""
        return self.prediction.compute(self.pipeline, self.corpus, self.options)

    def build_page(self) -> Page:
        """Return the predictions as a page."""
        if self.prediction.build_page:
            return self.prediction.build_page(self.pipeline, _with_unique_ids(self.corpus), self.options)
        table = self.compute_table()
        headline = f"{self.pipeline.name} predicted {len(table):,} rows of {self.name}."
        return Page("Predictions", headline, [Table.from_frame(self.name, table)])


def build_predict_request(
    model: FittedModel,
    task: Task,
    outputs: Outputs,
    reader: InputReader,
    data: Any,
    what: str | None,
    *,
    top: int = 1,
    words: int = 0,
    open_set: bool = False,
    history: TableSource | None = None,
    attributes: TableSource | None = None,
    items: TableSource | None = None,
    known: Any = None,
    window: int | None = None,
    candidates: Collection[str] | None = None,
) -> PredictRequest:
    """Read and validate the arguments of `Model.predict`, for a `model` with this `task` and these `outputs`."""
    pipeline = model.pipeline
    _check_counts(top, words)
    table = reader.read_input(data, "author" if pipeline.provides(TopItems) else "text")
    default_name = task.get_default_prediction(table.columns)
    if pipeline.authors.empty and default_name not in outputs.predictions:
        default_name = ""
    name = what or default_name or next(iter(outputs.predictions), "authors")
    if name not in outputs.predictions:
        supported = ", ".join(outputs.predictions) or "export only"
        raise UserError(f"model={pipeline.name} cannot predict {name}; it can {supported}")
    prediction = outputs.predictions[name]
    optional_arguments = {
        "open_set": open_set or None,
        "history": history,
        "items": items,
        "known": known,
        "window": window,
        "candidates": candidates,
    }
    for option, value in optional_arguments.items():
        if value is not None and option not in prediction.options:
            flag = "--" + option.replace("_", "-")
            raise UserError(f"{option} ({flag}) is not supported when model={pipeline.name} predicts {name}; drop it")
    if window is not None and window < 1:
        raise UserError(f"window={window} is not allowed: it should be at least 1 word")
    candidate_names = () if candidates is None else tuple(map(str, candidates))
    for candidate in candidate_names:
        if pipeline.authors.empty:
            raise UserError("the model was fitted to texts without authors, so it has no candidates")
        if candidate not in pipeline.authors:
            raise UserError(
                f"the model knows no candidate {candidate!r}; its authors look like {pipeline.authors[0]!r}"
            )
    corpus = reader.build_corpus(table, prediction.columns)
    if attributes is not None:
        corpus.source.attributes = reader.read_attributes(attributes)
        if len(corpus) and not corpus.authors.isin(corpus.source.attributes.index).any():
            logger.warning("The attributes describe none of the input's users.")
    if items is not None:
        corpus.source.items = reader.read_items(items)
    options = PredictOptions(
        top=top,
        words=words,
        open_set=open_set,
        history=None if history is None else reader.read_history(history),
        items=corpus.source.items,
        candidates=candidate_names,
        known=None if known is None else reader.read_known_texts(known),
        window=window,
        load_training_texts=model.texts,
    )
    return PredictRequest(name, prediction, pipeline, corpus, task.complete_options(options))


def select_export(pipeline: Pipeline, outputs: Outputs, name: str, options: ExportOptions) -> Export:
    """Return the export `name` among `outputs`, or raise `UserError` if it does not support one of `options`."""
    _check_counts(options.top, options.words)
    if name not in outputs.exports:
        raise UserError(f"model={pipeline.name} has no {name} to export; it has {', '.join(outputs.exports) or 'none'}")
    export = outputs.exports[name]
    for option in fields(options):
        if option.name not in ("words", "data", *export.options) and vars(options)[option.name] != option.default:
            raise UserError(f"{option.name} (--{option.name}) is not supported when exporting {name}; drop it")
    return export


def _check_counts(top: int, words: int) -> None:
    if top < 1 or words < 0:
        raise UserError(f"top={top} must be at least 1, and words={words} at least 0")


def _with_unique_ids(corpus: Corpus) -> Corpus:
    """Append ` (2)`, ` (3)` and so on to repeated ids, since a page has one section per id."""
    ids = pd.Series(corpus.ids, corpus.rows.index).astype(str)
    occurrences = ids.groupby(ids).cumcount() + 1
    unique_ids = ids.where(occurrences == 1, ids + " (" + occurrences.astype(str) + ")")
    return replace(corpus, rows=corpus.rows.assign(id=unique_ids))
