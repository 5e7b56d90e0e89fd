"""How a task declares its predictions, exports and figures, which the commands then offer by name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
lazy from authorlab.display.elements import Page, Table

type TableSource = pd.DataFrame | str | Path


class FittedModel(Protocol):
    """The part of `authorlab.notebook.Model` that exports, figures and summaries use."""

    @property
    def pipeline(self) -> Pipeline:
        """The fitted encoder and model."""

    @property
    def period_unit(self) -> str:
        """The `dataset.period` of the training data."""

    def texts(self, data: TableSource | None = None) -> Corpus | None:
        """Return the rows of `data`, or else the training rows, or None if those are unavailable."""

    def required_texts(self, data: TableSource | None = None) -> Corpus:
        """Return the rows as `texts` does, but raise `UserError` if they are unavailable."""


@dataclass(frozen=True)
class PredictOptions:
    """The options of one call of `predict`.

    Attributes:
        top: The number of authors per text, or of items per user.
        words: The number of explanatory words.
        open_set: Whether "none of these" may be predicted.
        history: Further interactions of the users, which are used without retraining.
        items: The only items to rank, as a text by item name.
        candidates: The only authors that may be predicted; by default all.
        known: The known texts of the author to verify.
        window: The words per window of rolling attribution.
        load_training_texts: Returns the training rows, or None if they are unavailable.
    """

    top: int = 1
    words: int = 0
    open_set: bool = False
    history: Corpus | None = None
    items: pd.Series | None = None
    candidates: tuple[str, ...] = ()
    known: Corpus | None = None
    window: int | None = None
    load_training_texts: Callable[[], Corpus | None] = lambda: None


@dataclass(frozen=True)
class ExportOptions:
    """The options of one call of `export`.

    Attributes:
        words: The number of words per topic or change.
        data: The texts, if they are not to be read from the training file.
        top: The number of neighbours per author.
        period: The period in which authors are compared; by default the latest.
        by: The column or author attribute by which texts are compared.
        groups: The only values of `by` to compare; by default all.
    """

    words: int = 10
    data: TableSource | None = None
    top: int = 5
    period: str | int | None = None
    by: str | None = None
    groups: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Prediction:
    """A value of `predict --what`.

    Attributes:
        compute: Maps a pipeline, an unencoded input and the options to the output table.
        capability: The protocol that the model must provide.
        columns: The columns that the input must have.
        options: The fields of `PredictOptions` that it uses besides `top` and `words`. The others are rejected.
        build_page: Takes the arguments of `compute`, and builds the page of `--out FILE.html`; by default, the table.
        plot: Draws the output table of one text, for `model.plot(name, text)`.
        is_row_independent: Whether a row's output is independent of the input's other rows.
    """

    compute: Callable[[Pipeline, Corpus, PredictOptions], pd.DataFrame]
    capability: type
    columns: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    build_page: Callable[[Pipeline, Corpus, PredictOptions], Page] | None = None
    plot: Callable[[pd.DataFrame], Figure] | None = None
    is_row_independent: bool = True


@dataclass(frozen=True)
class Export:
    """A table that `export` can write.

    Attributes:
        compute: Maps a fitted model and the options to the table.
        capability: The protocol that the model must provide.
        options: The fields of `ExportOptions` that it uses besides `words` and `data`. The others are rejected.
        needs_texts: Whether it depends on the training texts, which a saved model does not contain.
    """

    compute: Callable[[FittedModel, ExportOptions], pd.DataFrame]
    capability: type
    options: tuple[str, ...] = ()
    needs_texts: bool = False


@dataclass(frozen=True)
class ModelFigure:
    """A figure of a fitted model.

    Attributes:
        draw: Returns the figure, or None if the model's data cannot give it.
        capability: The protocol that the model must provide.
        is_slow: Whether it is drawn only for reports, and not at the end of each run.
    """

    draw: Callable[[FittedModel], Figure | None]
    capability: type
    is_slow: bool = False


@dataclass(frozen=True)
class Summary:
    """What the report of a fitted model shows.

    Attributes:
        finding: A clause for the report's opening sentence.
        tables: The tables that support it.
        opens_report: Whether it replaces the opening clause on the training data, and its tables come first.
    """

    finding: str
    tables: list[Table] = field(default_factory=list)
    opens_report: bool = False


@dataclass(frozen=True)
class Outputs:
    """The predictions, exports, figures and summaries of a task, or of a family of tasks.

    Attributes:
        predictions: By the name that `predict --what` takes.
        exports: By the name that `export` takes.
        figures: By the name that `plot` takes.
        summaries: By the protocol that the model must provide, a function that may return None.
    """

    predictions: dict[str, Prediction] = field(default_factory=dict)
    exports: dict[str, Export] = field(default_factory=dict)
    figures: dict[str, ModelFigure] = field(default_factory=dict)
    summaries: dict[type, Callable[[FittedModel], Summary | None]] = field(default_factory=dict)

    def __or__(self, other: Outputs) -> Outputs:
        return Outputs(
            self.predictions | other.predictions,
            self.exports | other.exports,
            self.figures | other.figures,
            self.summaries | other.summaries,
        )

    def select_supported(self, pipeline: Pipeline) -> Outputs:
        """Return those outputs whose capability `pipeline` provides."""
        return Outputs(
            {name: output for name, output in self.predictions.items() if pipeline.provides(output.capability)},
            {name: output for name, output in self.exports.items() if pipeline.provides(output.capability)},
            {name: output for name, output in self.figures.items() if pipeline.provides(output.capability)},
            {capability: function for capability, function in self.summaries.items() if pipeline.provides(capability)},
        )


@dataclass(frozen=True)
class MethodResults:
    """What an evaluation saved for one scoring method, over all its folds.

    Attributes:
        label: The name of its row in a report.
        read_table: Returns `predictions`, or one of `Evaluation.tables`, by name. An absent table is empty.
    """

    label: str
    read_table: Callable[[str], pd.DataFrame]
