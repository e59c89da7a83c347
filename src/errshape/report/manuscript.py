"""What a paper takes from a report: its tables and methods as LaTeX, and its references."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from errshape.report.citations import bibtex, named_in, with_cites
from errshape.report.document import Details, Item, Section, Table
from errshape.report.labels import slug
from errshape.report.latex import latex_table
from errshape.report.latex_text import with_definitions
from errshape.report.wording import paragraph, sentence, text_of

LATEX = "latex"


def write_manuscript(sections: Sequence[Section], methods: Sequence[str], folder: Path) -> None:
    """Write ``latex/``. A table's file is named after the line above it in the page."""
    preamble = r"% Needs \usepackage{natbib} and \bibliography{references}."
    files = {
        "methods.tex": with_definitions("\n\n".join([preamble, *map(with_cites, methods)]) + "\n"),
        "references.bib": "\n".join(map(bibtex, named_in(methods))),
    }
    files = files if methods else {}
    for section in sections:
        for title, table in _titled_tables(section.title, section.items):
            stem = slug(title)
            repeats = sum(name.startswith(stem) for name in files)
            name = f"{stem}-{repeats + 1}.tex" if f"{stem}.tex" in files else f"{stem}.tex"
            caption = paragraph(sentence(title), table.caption)
            files[name] = latex_table(replace(table, caption=caption))
    (folder / LATEX).mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / LATEX / name).write_text(text, encoding="utf-8", newline="\n")


def _titled_tables(title: str, items: Sequence[Item]) -> Iterator[tuple[str, Table]]:
    for item in items:
        if isinstance(item, Details):
            yield from _titled_tables(text_of(item.summary).partition(" (")[0], item.items)
        elif isinstance(item, Table):
            yield title, item
