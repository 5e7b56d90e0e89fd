"""The style and helpers that every figure shares, and the general-purpose plots."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Names are never parsed as mathematics, and SVG text uses the browser's fonts, which cover every script.
STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
TITLE_CHARACTERS_PER_INCH = 12
PRIMARY_COLOUR = "#1f5fa8"

_hover_labels: WeakKeyDictionary[Axes, tuple[np.ndarray, list[str]]] = WeakKeyDictionary()


@contextmanager
def create_figure(title: str, width: float = 6.4, height: float = 4.2) -> Iterator[Figure]:
    """Yield an empty figure with `title`, of `width` × `height` inches. The shared style applies inside the block."""
    with matplotlib.rc_context(STYLE):
        figure = Figure((width, height), layout="constrained")
        set_title(figure, title)
        yield figure


def set_title(figure: Figure, title: str) -> None:
    """Set the title of `figure`, wrapped to its width. Matplotlib's own wrapping would parse `$` as mathematics."""
    line_length = int(TITLE_CHARACTERS_PER_INCH * figure.get_figwidth())
    figure.suptitle(textwrap.fill(title, line_length), fontsize=10, parse_math=False)


def save_figure(figure: Figure, target: Any, format: str) -> None:
    """Write `figure` to the path or stream `target`, in the image `format` and the shared style."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # such as glyphs missing from a font
        figure.savefig(target, format=format)


def add_hover_labels(axes: Axes, points: np.ndarray, labels: Iterable[str]) -> None:
    """Attach `labels` to `points`, of shape (labels, 2) in data coordinates. An HTML page shows them on hover."""
    _hover_labels[axes] = (points, list(labels))


def iter_hover_labels(figure: Figure) -> Iterator[tuple[str, float, float]]:
    """Yield each hover label of a saved `figure`, with its position as fractions from the lower left corner."""
    for axes in figure.axes:
        if axes in _hover_labels:
            points, labels = _hover_labels[axes]
            yield from zip(labels, *(axes.transData - figure.transFigure).transform(points).T)


def truncate_label(label: Any, max_length: int = 28) -> str:
    """Return `label` without unprintable characters, cut to `max_length` with an ellipsis."""
    text = "".join(filter(str.isprintable, str(label)))
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def truncate_labels(labels: Iterable[Any], max_length: int = 28) -> list[str]:
    """Apply `truncate_label` to each of `labels`."""
    return [truncate_label(label, max_length) for label in labels]


def assign_colours(names: Iterable[Any]) -> dict[Any, Any]:
    """Return a colour for each distinct name. Colours repeat after the first eighteen."""
    palette = [*matplotlib.colormaps["tab10"](range(10)), *matplotlib.colormaps["tab20b"](range(0, 16, 2))]
    return {name: palette[index % len(palette)] for index, name in enumerate(dict.fromkeys(names))}


def plot_heat_map(title: str, table: pd.DataFrame) -> Figure:
    """Plot a cell per entry of `table`, darker where the entry is larger."""
    with create_figure(title) as figure:
        axes = figure.add_subplot()
        figure.colorbar(axes.imshow(table, cmap="Blues", aspect="auto", vmin=0))
        axes.set_xticks(range(table.shape[1]), truncate_labels(table.columns), rotation=60, ha="right", fontsize=7)
        axes.set_yticks(range(table.shape[0]), truncate_labels(table.index), fontsize=7)
        axes.set(xlabel=table.columns.name, ylabel=table.index.name)
    return figure


def plot_lines(
    title: str, series: Mapping[str, pd.Series], x_label: str, y_label: str, allow_log_scale: bool = False
) -> Figure:
    """Plot each of `series` against its index. With `allow_log_scale`, a wide range gets a logarithmic x axis."""
    with create_figure(title) as figure:
        axes = figure.add_subplot()
        for values in series.values():
            axes.plot(values.index, values, marker="." if len(values) < 50 else "")
        positions = np.concatenate([values.index for values in series.values()]).astype(float)
        min_positive = positions[positions > 0].min(initial=np.inf)
        if allow_log_scale and positions.max() > 50 * min_positive:
            axes.set_xscale("symlog", linthresh=min_positive)
            axes.xaxis.set_major_formatter("{x:g}")
        if 1 < len(series) <= 10:
            axes.legend(axes.lines, truncate_labels(series, 50), frameon=False)
        axes.set(xlabel=x_label, ylabel=y_label)
    return figure
