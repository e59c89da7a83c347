"""The works that a text names, and their entries for BibTeX."""

import re
from collections.abc import Iterable, Sequence

from errshape import registry
from errshape.registry import Citation
from errshape.report.latex_text import escaped

WORKS = [each for each in vars(registry).values() if isinstance(each, Citation)]
_ENTRY = re.compile(
    r"(?P<author>.+?) \((?P<year>\d{4})\)\. (?P<title>.+?)(?:\.|(?<=\?)) (?P<rest>.+)\."
)
_PAGES = r"(?P<pages>e?\d+(?:-\d+)?)"
_KINDS = {
    "misc": r"arXiv:(?P<eprint>\S+)",
    "incollection": r"In (?P<editor>.+) \(Eds?\.\), (?P<booktitle>.+?), "
    rf"(?:volume (?P<volume>\d+), )?{_PAGES}\. (?P<publisher>.+)",
    "inproceedings": r"In (?P<booktitle>.+)",
    "article": rf"(?P<journal>.+), (?P<volume>\d+)(?:\((?P<number>[\d-]+)\))?, {_PAGES}",
    "book": r"(?P<publisher>.+)",
}


def with_years(texts: Sequence[str]) -> list[str]:
    """Paragraphs in which a method that bears an author's name has its year, the first time.

    >>> with_years(["Fisher's test.", "Again Fisher's test."])
    ["Fisher's (1935) test.", "Again Fisher's test."]
    """
    whole = "\n".join(texts)
    for work in WORKS:
        if work.eponym:
            whole = whole.replace(f"{work.eponym} ", f"{_dated(work)} ", 1)
    return whole.split("\n")


def named_in(texts: Iterable[str]) -> list[Citation]:
    whole = " ".join(texts)
    found = [
        each for each in WORKS if each.label in whole or (each.eponym and _dated(each) in whole)
    ]
    return sorted(found, key=lambda work: work.entry)


def with_cites(text: str) -> str:
    """A paragraph as LaTeX, with natbib's commands."""
    text = escaped(text)
    for work in WORKS:
        text = text.replace(work.label, rf"\citealp{{{_key(work)}}}")
        if work.eponym:
            text = text.replace(_dated(work), rf"{work.eponym} \citeyearpar{{{_key(work)}}}")
    return text


def bibtex(work: Citation) -> str:
    parts = _ENTRY.fullmatch(work.entry)
    assert parts is not None, work.entry
    kind, source = next(
        (kind, found)
        for kind, form in _KINDS.items()
        if (found := re.fullmatch(form, parts["rest"]))
    )
    fields = {
        name: escaped(text)
        for name, text in (parts.groupdict() | source.groupdict()).items()
        if text
    }
    del fields["rest"]
    fields["author"] = re.sub(r"(?<=\.),? (?:and )?(?=\w[^.])", " and ", fields["author"])
    fields["title"] = f"{{{fields['title']}}}"
    if "editor" in fields:
        fields["editor"] = fields["editor"].replace(", ", " and ")
    if "pages" in fields:
        fields["pages"] = fields["pages"].replace("-", "--")
    if "eprint" in fields:
        fields |= {"archiveprefix": "arXiv", "howpublished": f"arXiv:{fields['eprint']}"}
    lines = "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items())
    return f"@{kind}{{{_key(work)},\n{lines}}}\n"


def _dated(work: Citation) -> str:
    return f"{work.eponym} ({work.label[-4:]})"


def _key(work: Citation) -> str:
    return re.sub("[^a-z]", "", work.label.split()[0].lower()) + work.label[-4:]
