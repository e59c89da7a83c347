"""How a document becomes one HTML file that needs nothing else, with its figures beside it."""

import base64
import hashlib
import json
import operator
import zlib
from collections.abc import Sequence
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from errshape.parallel import Workers
from errshape.report.definitions import Definitions
from errshape.report.document import Document, Plot, Table, Widget, unfolded
from errshape.report.figures.data import data_of
from errshape.report.figures.export import Files, svg_and_pdf
from errshape.report.highlight import Highlight
from errshape.report.inline_svg import inlined, least_width
from errshape.report.labels import slug, visible
from errshape.report.wording import cell, reads_as_number, text_of
from errshape.results.spreadsheet import write_csv
from errshape.version import __version__

PAGE = "report.html"
FIGURES = "figures"
LONG_CELL = 44


def write_document(document: Document, folder: str | Path, workers: Workers | None = None) -> Path:
    """Write ``report.html`` and ``figures/`` into a folder, and return the page's path."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
    )
    definitions = Definitions(document.terms)
    environment.filters.update(slug=slug, base64=_base64, packed=_packed, json=_json)
    environment.filters.update(defined=definitions.marked)
    sections = [section for section in document.sections if section.items]
    items = [item for section in sections for item in unfolded(section.items)]
    widgets = [item for item in items if isinstance(item, Widget)]
    script = "".join(_asset(f"{name}.js") for name in ["page", *(each.name for each in widgets)])
    plots = [item for item in items if isinstance(item, Plot) and not item.on_request]
    workers = workers or Workers(jobs=1)
    data, (figures,) = workers.beside(
        lambda: {each.name: _packed(_json(each.data())) for each in widgets},
        partial(_save, plots, document.highlight, folder / FIGURES, workers),
    )
    page = environment.get_template("page.html").render(
        document=document,
        sections=sections,
        version=__version__,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        kind=lambda item: type(item).__name__,
        laid_out=_laid_out,
        figures=figures,
        widgets=data,
        systems=_highlight_entries(document.highlight),
        terms=definitions.meanings,
    )
    (folder / PAGE).write_text(page, encoding="utf-8", newline="\n")
    return folder / PAGE


def _laid_out(table: Table) -> list[tuple[tuple[str, str], ...]]:
    """The headings and each row, as pairs of a style and a text."""
    columns = []
    for heading, values in table.frame.items():
        texts = [cell(value) for value in values]
        shown = list(map(text_of, texts))
        longest = max(map(len, shown), default=0)
        style = "long" if longest > LONG_CELL else "number" * all(map(reads_as_number, shown))
        columns.append([(style, text) for text in (visible(heading), *texts)])
    return list(zip(*columns, strict=True))


def _save(
    plots: Sequence[Plot], highlight: Highlight, folder: Path, workers: Workers
) -> dict[Plot, dict[str, object]]:
    """Draw and save the figures. Returns what the page needs to show each."""
    shown: dict[Plot, dict[str, object]] = {}
    tasks = [partial(svg_and_pdf, plot.draw, plot.width, highlight) for plot in plots]
    drawn: list[Files] = workers.map(operator.call, tasks, stage="Drawing", apart=True)
    for number, (plot, files) in enumerate(zip(plots, drawn, strict=True), 1):
        folder.mkdir(exist_ok=True)
        (folder / f"{(stem := slug(plot.name))}.svg").write_bytes(files.svg)
        (folder / f"{stem}.pdf").write_bytes(files.pdf)
        data = b""
        if (table := data_of(plot.draw) if plot.data is None else plot.data) is not None:
            write_csv(table, folder / f"{stem}.csv")
            data = (folder / f"{stem}.csv").read_bytes()
        svg = files.even.decode()
        shown[plot] = {
            "number": number,
            "stem": stem,
            "svg": inlined(svg, f"f{number}", highlight, files.row_names),
            "least": least_width(svg, plot.width),
            "most": round(140 * plot.width),
            "data": data,
        }
    return shown


def _highlight_entries(highlight: Highlight) -> list[dict[str, object]]:
    place = {name: index for index, name in enumerate(highlight.looks)}
    return [
        {
            "name": visible(name),
            "label": look.label,
            "kin": [place[each] for each in highlight.kin(name)],
            "chosen": name in highlight.chosen,
            "fades": look.colour in highlight.colours,
        }
        for name, look in highlight.looks.items()
    ]


def _json(data: Any) -> Markup:
    """JSON that no label can break out of its script element."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return Markup(text.replace("<", "\\u003c"))


def _packed(data: bytes | str) -> Markup:
    """What ``unpacked`` in ``page.js`` reads. It takes a quarter of the room."""
    raw = data if isinstance(data, bytes) else data.encode()
    return _base64(zlib.compress(raw, 3))


def _base64(data: bytes) -> Markup:
    return Markup(base64.b64encode(data).decode())


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")
