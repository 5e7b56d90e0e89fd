"""Render pages and tables as HTML, from auto-escaping templates."""

import base64
import io
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader

from authorlab.display.elements import BEST_MARK, TIE_MARK, Image, Page, Table
lazy from authorlab.display.plotting import iter_hover_labels, save_figure

REM_PER_INCH = 5.3


def render_page(page: Page) -> str:
    """Render `page` as one self-contained HTML document."""
    return _get_environment().get_template("page.html").render(page=page)


def render_table(table: Table) -> str:
    """Render `table`, with its title and caption, as an HTML fragment."""
    return _get_environment().get_template("table.html").render(table=table)


def render_frame(document: str) -> str:
    """Embed the HTML `document` in a sandboxed iframe, which keeps its styles out of a notebook."""
    return _get_environment().get_template("frame.html").render(document=document)


def _encode_image(image: Image) -> dict[str, Any]:
    """Return the template variables of `image`: its SVG in base64, its width, and its hover labels."""
    buffer = io.BytesIO()
    save_figure(image.figure, buffer, "svg")
    return {
        "svg": base64.b64encode(buffer.getvalue()).decode(),
        "width": round(REM_PER_INCH * image.figure.get_figwidth()),
        "labels": list(iter_hover_labels(image.figure)),
    }


@cache
def _get_environment() -> Environment:
    environment = Environment(loader=PackageLoader("authorlab.display"), autoescape=True, trim_blocks=True)
    environment.globals.update(encode_image=_encode_image, mark_classes={BEST_MARK: "best", TIE_MARK: "tie"})
    environment.tests.update(table=lambda value: isinstance(value, Table), image=lambda value: isinstance(value, Image))
    return environment
