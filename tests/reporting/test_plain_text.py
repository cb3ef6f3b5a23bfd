"""Names with control characters or in other scripts, in each kind of document."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from aesbench.reporting.document import Bullets, Commands, Heading, TextTable, latex, markdown
from aesbench.reporting.templates import fill

STEERING = "red\x1b[31m\x07\u202e\uffffname"
GREEK = "".join(map(chr, range(0x3B1, 0x3CA))).replace("\u03bf", "") + "ΓΔΘΛΞΠΣΥΦΨΩ"
WESTERN = "".join(sorted(set(map(chr, range(32, 256))) - set("«»ÐÞðþ"))) + "\u2013—\u2018\u2019“”…†"


def blocks(name):
    return [Heading(name), name, Bullets([name]), Commands([name]), TextTable(name, [name], [[name]])]


def compiles(fragment, engine, folder):
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    document = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}%s\end{document}"
    (folder / "paper.tex").write_text(document % f"\n{fragment}", "utf-8")
    command = [engine, "-interaction=batchmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


def test_control_characters_reach_no_document():
    page = fill("report.html", title=STEERING, sections=[(STEERING, blocks(STEERING))])
    for text in (markdown(blocks(STEERING)), latex(blocks(STEERING)), page):
        assert "31m name" in text
        assert text.replace("\n", "").isprintable()


def test_the_leaderboards_figure_is_valid_svg_whatever_the_names():
    svg = ElementTree.fromstring(fill("headline.svg", title=STEERING, bars=[(STEERING, 0.5, 0.4)], tenths=6))
    assert [each.text for each in svg].count("red [31m name") == 2
    assert sum(each.get("fill") == "#d55e00" and each.tag.endswith("path") for each in svg) == 2


def test_greek_letters_and_western_text_compile_with_pdflatex(tmp_path):
    fragment = latex(blocks(f"τ=0.1 {GREEK} {WESTERN}"))
    assert fragment.startswith(r"\section*{$\tau$=0.1")
    assert compiles(fragment, "pdflatex", tmp_path)


def test_other_text_names_an_engine_that_compiles_it(tmp_path):
    fragment = latex(blocks("Έκθεση 作文"))
    assert fragment.startswith("% Compile with XeLaTeX or LuaLaTeX, and a font that has Έ, 作, 文.\n")
    assert compiles(fragment, "xelatex", tmp_path)
