"""A report, in any of its five formats."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.display.elements import Image, Page, Table
from authorlab.display.text_formats import render_latex, render_markdown, render_text
from authorlab.io.output import escape_formulas
from authorlab.runs.run_directory import check_output_path
from authorlab.utils.errors import UserError
from authorlab.utils.files import write_text
lazy from authorlab.display.html import render_frame, render_page

FORMAT_BY_SUFFIX = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv", ".html": "html"}
TEXT_RENDERERS = {"text": render_text, "markdown": render_markdown, "latex": render_latex}


@dataclass(frozen=True)
class Report:
    """What `authorlab.report` returns.

    Attributes:
        answer: A sentence that says what the tables show.
        tables: The comparisons, their breakdowns, and the tables of fitted models.
        draw_figures: Yields (name, figure). Figures are drawn only on demand.
        sources: The data behind the report, which `save` will not overwrite.
    """

    answer: str
    tables: list[Table]
    draw_figures: Callable[[], Iterable[tuple[str, Figure]]]
    sources: list[Path]

    @property
    def frame(self) -> pd.DataFrame:
        """The main tables, unrounded and concatenated, with each one's title in the column `table`."""
        tables = [table for table in self.tables if not table.is_detail]
        frames = [table.records.assign(table=table.title)[["table", *table.records]] for table in tables]
        return pd.concat(frames, ignore_index=True)

    def plot(self, name: str | None = None) -> Figure:
        """Draw the figure `name`, such as `scores` or a swept key; by default the first."""
        names = []
        for figure_name, figure in self.draw_figures():
            if name in (None, figure_name):
                return figure
            names.append(figure_name)
        raise UserError(f"there is no figure called {name}; there are {', '.join(dict.fromkeys(names)) or 'none'}")

    def render(self, format: str = "text") -> str:
        """Render the report in `format`: `text`, `markdown`, `latex`, `csv` or `html`."""
        if format == "csv":
            return escape_formulas(self.frame).to_csv(index=False)
        if format == "html":
            images = [Image(name, figure) for name, figure in self.draw_figures()]
            return render_page(Page("authorlab report", self.answer, [*images[:1], *self.tables, *images[1:]]))
        if format not in TEXT_RENDERERS:
            raise UserError(f"format={format} is not allowed; choose from {', '.join(FORMAT_BY_SUFFIX.values())}")
        return TEXT_RENDERERS[format](self.answer, [table for table in self.tables if not table.is_collapsed])

    def save(self, file: str | Path, format: str | None = None) -> None:
        """Write the report to `file` in `format`, which by default follows the file's extension."""
        path = Path(file)
        format = format or FORMAT_BY_SUFFIX.get(path.suffix.lower())
        if format is None:
            raise UserError(f"cannot write {file}; end its name with one of {', '.join(FORMAT_BY_SUFFIX)}")
        check_output_path(path, self.sources)
        write_text(path, self.render(format))

    def __str__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")

    def _repr_html_(self) -> str:
        return render_frame(self.render("html"))
