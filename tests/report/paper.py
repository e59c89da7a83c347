"""What a report looks like on paper: a printed page's text, and its LaTeX once compiled."""

import re
import shutil
import subprocess

import pytest


def _run(program, *arguments, **options):
    if not shutil.which(program):
        pytest.skip(f"no {program} on the PATH")
    done = subprocess.run([program, *arguments], capture_output=True, check=False, **options)
    printed = done.stdout.decode(errors="replace")
    assert done.returncode == 0, printed[-1500:]
    return printed


def read_pdf(pdf):
    """Each page's text without its spaces, and the smallest font in points."""
    pages = _run("pdftotext", "-raw", "-", "-", input=pdf).split("\f")[:-1]
    layout = _run("pdftohtml", "-xml", "-i", "-stdout", "-zoom", "3", "-", "page", input=pdf)
    sizes = [int(size) / 3 for size in re.findall(r'<fontspec id="\d+" size="(\d+)"', layout)]
    return [re.sub(r"\s", "", page) for page in pages], min(sizes)


def typeset(folder):
    """The text of an article with every file of a folder. Nothing may overrun or be tiny."""
    sources = sorted(folder.glob("*.tex"))
    needs = [re.search(r"\\usepackage\{.*?\}", each.read_text("utf-8"))[0] for each in sources]
    inputs = [rf"\input{{{each.name}}}\clearpage" for each in sources]
    ending = r"\bibliographystyle{plainnat}\bibliography{references}\end{document}"
    article = [r"\documentclass{article}", *needs, r"\begin{document}", *inputs, ending]
    (folder / "article.ltx").write_text("\n".join(article), "utf-8")
    latex = "pdflatex", "-interaction=nonstopmode", "-halt-on-error", "article.ltx"
    _run(*latex, cwd=folder)
    _run("bibtex", "article", cwd=folder)
    log = _run(*latex, cwd=folder)
    assert re.findall(r"Overfull .*(?:alignment|\\vbox).*|Float too large.*", log) == []
    assert [
        each for each in re.findall(r"hbox \((\d+)\.\d+pt too wide", log) if int(each) > 5
    ] == []
    pages, smallest = read_pdf((folder / "article.pdf").read_bytes())
    assert smallest >= 6  # Superscripts, such as the prime of d'.
    return "".join(pages)
