"""Render tables as plain text, Markdown or LaTeX. Every format escapes names and texts."""

import html
import re
from itertools import groupby
from operator import itemgetter

from rich.cells import cell_len

from authorlab.display.elements import BEST_MARK, TIE_MARK, Cell, Table

MAX_TEXT_CELL_LENGTH = 60
LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "†": r"$\dagger$",
        "‡": r"$^\ddagger$",
    }
)


def render_text(headline: str, tables: list[Table]) -> str:
    """Render `headline` and `tables` as aligned plain text."""
    return "\n".join([_collapse_whitespace(headline) + "\n", *map(_render_text_table, tables)])


def render_markdown(headline: str, tables: list[Table]) -> str:
    """Render `headline` and `tables` as Markdown."""
    return "\n".join([_escape_markdown(headline) + "\n", *map(_render_markdown_table, tables)])


def render_latex(headline: str, tables: list[Table]) -> str:
    """Render `tables` as LaTeX `table` environments, after `headline` as a comment."""
    return "\n".join([f"% {_collapse_whitespace(headline)}\n", *map(_render_latex_table, tables)])


def _collapse_whitespace(text: str) -> str:
    """Replace line breaks and control characters, which a terminal would interpret, with single spaces."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)


def _render_text_table(table: Table) -> str:
    rows = [
        [_collapse_whitespace(label.text)]
        + [_collapse_whitespace(cell.text)[:MAX_TEXT_CELL_LENGTH] + cell.mark for cell in cells]
        for label, *cells in table.rows
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [_collapse_whitespace(table.title), ""]
    for row in rows:
        lines.append("  ".join(text + " " * (width - cell_len(text)) for text, width in zip(row, widths)).rstrip())
    if table.note:
        lines.append(table.note)
    return "\n".join(lines) + "\n"


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]|~$]|\b_|_\b)", r"\\\1", html.escape(_collapse_whitespace(text), quote=False))


def _render_markdown_cell(cell: Cell) -> str:
    text = _escape_markdown(cell.text)
    return f"**{text}**\\*" if cell.mark == BEST_MARK else text + cell.mark


def _render_markdown_table(table: Table) -> str:
    rows = [list(map(_render_markdown_cell, row)) for row in table.rows]
    rows.insert(1, ["---"] * len(table.columns))
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"## {_escape_markdown(table.title)}", "", *lines, "", _escape_markdown(table.note), ""])


def _escape_latex(text: str) -> str:
    return _collapse_whitespace(text).translate(LATEX_ESCAPES)


def _render_latex_cell(cell: Cell) -> str:
    text = _escape_latex(cell.text)
    if cell.mark == BEST_MARK:
        return rf"\textbf{{{text}}}$^*$"
    return rf"{text}$^\dagger$" if cell.mark == TIE_MARK else text


def _render_latex_table(table: Table) -> str:
    header, *body = (" & ".join(map(_render_latex_cell, row)) + r" \\" for row in table.rows)
    alignment = "l" + "r" * (len(table.columns) - 1)
    caption = _escape_latex(f"{table.title}. {table.note}")
    if table.grouped_headers:
        rows = [r"\toprule", *_render_grouped_header(table), r"\midrule", *body, r"\bottomrule"]
    else:
        rows = [r"\hline", header, r"\hline", *body, r"\hline"]
    lines = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{{alignment}}}", *rows, r"\end{tabular}"]
    return "\n".join([*lines, rf"\caption{{{caption}}}", r"\end{table}", ""])


def _render_grouped_header(table: Table) -> list[str]:
    """Return the booktabs lines of a two-level header."""
    cells = [""]
    rules = []
    first_column = 2
    for group, headers in groupby(table.grouped_headers, key=itemgetter(0)):
        width = len(list(headers))
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{_escape_latex(group)}}}")
        rules.append(rf"\cmidrule(lr){{{first_column}-{first_column + width - 1}}}")
        first_column += width
    names = ["Model", *(_escape_latex(name) for _, name in table.grouped_headers)]
    return [" & ".join(cells) + r" \\", " ".join(rules), " & ".join(names) + r" \\"]
