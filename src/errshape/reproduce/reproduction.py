"""A reproduction in memory, and the folder that it becomes."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from errshape.report.document import (
    Bullets,
    Details,
    Document,
    Heading,
    Item,
    Paragraph,
    Section,
    Statements,
    Table,
)
from errshape.report.latex import latex_table
from errshape.report.wording import aside, counted, paragraph, say
from errshape.report.writing import write_document
from errshape.reproduce.claims import (
    NOT_REPRODUCED,
    NOT_TESTED,
    REPRODUCED,
    SAME_DIRECTION,
    VERDICTS,
)
from errshape.reproduce.conclusions import CONCLUSIONS, TERMS, outcome, plainly
from errshape.results.folder import publishing
from errshape.results.manifest import write_run
from errshape.results.store import save_tables

PAPER = (
    "Caglar, Mediano and Lin (2026), Directional confusions reveal divergent inductive biases "
    "through rate-distortion geometry in human and machine vision, arXiv:2604.21909v2"
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reproduction:
    """One of the paper's analyses, run again.

    Attributes
    ----------
    claims
        A row per statement of the paper: ``published``, ``computed``, and the ``verdict`` that
        follows from the row's ``tolerance``.
    tables
        Tidy tables at full precision, by name.
    printed
        The tables as the report and the LaTeX files show them, by name.
    notes
        What a reader must know about the input, such as the models that it lacks.
    """

    command: str
    title: str
    claims: pd.DataFrame
    tables: Mapping[str, pd.DataFrame]
    printed: Mapping[str, Table]
    sections: Sequence[Section]
    run: Mapping[str, object]
    notes: Sequence[str] = field(default=())
    inputs: Sequence[Path] = field(default=())

    def tally(self) -> str:
        """How many claims got each verdict."""
        return _tally(self.claims["verdict"])

    def conclusions(self) -> pd.DataFrame:
        """The paper's main conclusions in plain words: each one's ``outcome`` and ``evidence``."""
        rows = []
        for conclusion, names in CONCLUSIONS[self.command].items():
            claims = self.claims[self.claims["claim"].str.match(names)]
            found, evidence = outcome(claims["verdict"]), _tally(claims["verdict"])
            unpooled = outcome(claims.get("verdict_without_pooled", claims["verdict"]))
            # Without those blocks no count is the paper's, so only a lost effect is news.
            if unpooled != found and claims["published"].str.startswith("effect").all():
                evidence += f" Without the pooled blocks described below, it {unpooled.lower()}."
            rows.append({"conclusion": conclusion, "outcome": found, "evidence": evidence})
        return pd.DataFrame(rows)

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the report, figures, CSV and LaTeX tables, and return the report's path."""
        with publishing(out, self.inputs) as staging:
            save_tables({"claims": self.claims, **self.tables}, staging)
            page = self.draw(staging)
            write_run(staging, self.command, {**self.run, "notes": list(self.notes)})
        return Path(out) / page.name

    def draw(self, folder: Path) -> Path:
        """Write the report, its figures and its LaTeX tables alone, into an empty folder."""
        (folder / "latex").mkdir()
        for name, shown in self.printed.items():
            (folder / "latex" / f"{name}.tex").write_text(latex_table(shown), "utf-8")
        said = " ".join([*CONCLUSIONS[self.command], *map(plainly, self.claims["claim"])])
        said = " ".join([said, *self.claims["published"]])
        terms = {term: text for term, text in TERMS.items() if re.search(term, said, re.IGNORECASE)}
        glossary = Bullets(
            [say("<b>{}.</b> {}", t.capitalize(), text) for t, text in terms.items()]
        )
        sections = [self._conclusions(), self._verdicts(), Section("Terms", [glossary])]
        document = Document(self.title, [*sections, *self.sections], PAPER, terms=terms)
        return write_document(document, folder)

    def to_frame(self) -> pd.DataFrame:
        return self.claims.copy()

    def __repr__(self) -> str:
        return f"{self.title}\n{self.tally()} Tables: {', '.join(self.tables)}"

    def _conclusions(self) -> Section:
        rows = self.conclusions().itertuples()
        answers = [
            (row.conclusion, paragraph(say("<b>{}.</b>", row.outcome), aside(row.evidence)))
            for row in rows
        ]
        lead = (
            "These are the paper's main conclusions. One holds if the paper's own tests, run "
            "again, give its results. That does not rule out other causes of those results."
        )
        notes = map(Paragraph, self.notes)
        return Section("Conclusions", [Paragraph(lead), Statements(answers), *notes])

    def _verdicts(self) -> Section:
        items: list[Item] = [Paragraph(say("<b>{}</b>", self.tally()))]
        for verdict in (NOT_REPRODUCED, SAME_DIRECTION, NOT_TESTED, REPRODUCED):
            if len(claims := self.claims[self.claims["verdict"] == verdict]):
                heading, listed = f"{len(claims)} {verdict}: {VERDICTS[verdict]}", _listed(claims)
                failed = verdict == NOT_REPRODUCED
                items += [Heading(heading), *listed] if failed else [Details(heading, listed)]
        return Section("Verdicts", items)


def _tally(verdicts: pd.Series) -> str:
    counts = verdicts.value_counts()
    found = (f"{counts[verdict]} {verdict}" for verdict in VERDICTS if verdict in counts)
    return f"{counted(len(verdicts), 'claim')}: {', '.join(found)}."


def _listed(claims: pd.DataFrame) -> list[Item]:
    """A table of the claims for each cause, under that cause."""
    headings = {
        "claim": "Claim",
        "published": "In the paper",
        "computed": "Here",
        "tolerance": "To reproduce",
        "source": "Source",
    }
    shown = claims.assign(claim=claims["claim"].map(plainly)).fillna({"cause": ""})
    return [
        Table(rows[list(headings)].rename(columns=headings), str(cause))
        for cause, rows in shown.groupby("cause", sort=False)
    ]
