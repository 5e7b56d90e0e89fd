"""The elements of reports and prediction pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
lazy from matplotlib.figure import Figure

BEST_MARK = "*"
TIE_MARK = "†"
SIGNIFICANT_MARK = "‡"


@dataclass(frozen=True)
class Cell:
    """A formatted table cell. `mark` is `BEST_MARK`, `TIE_MARK` for a statistical tie with the best, or empty."""

    text: str
    mark: str = ""


@dataclass(frozen=True)
class Table:
    """A formatted table.

    Attributes:
        title: Its heading.
        columns: The cells of each column, by header.
        note: Its caption.
        records: The same data, unrounded.
        is_detail: Whether it breaks down a row of another table, and so is left out of a report's `frame`.
        is_collapsed: Whether an HTML page shows only its title until that is clicked.
        grouped_headers: For a paper's table, the group and the name of each column after the first.
    """

    title: str
    columns: dict[str, list[Cell]]
    note: str
    records: pd.DataFrame
    is_detail: bool = False
    is_collapsed: bool = False
    grouped_headers: Sequence[tuple[str, str]] = ()

    @classmethod
    def from_frame(cls, title: str, records: pd.DataFrame, note: str = "", is_collapsed: bool = False) -> Table:
        """Format `records` with three significant digits per float."""
        columns = {str(name): [_format_cell(value) for value in values] for name, values in records.items()}
        return cls(title, columns, note, records, is_collapsed=is_collapsed)

    @property
    def rows(self) -> list[list[Cell]]:
        """The header row, followed by the body rows."""
        return [[Cell(name) for name in self.columns], *map(list, zip(*self.columns.values()))]


@dataclass(frozen=True)
class Image:
    """A Matplotlib `figure`, with a `name` that serves as its alternative text."""

    name: str
    figure: Figure


@dataclass(frozen=True)
class Page:
    """An offline HTML page.

    Attributes:
        title: Its heading.
        headline: The sentence that it opens with.
        sections: Its tables, images and paragraphs, in order.
    """

    title: str
    headline: str
    sections: list[Table | Image | str]


def _format_cell(value: Any) -> Cell:
    return Cell(f"{value:.3g}" if isinstance(value, float) else str(value))
