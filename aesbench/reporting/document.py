"""Documents as blocks of plain text, and the formats that they are written in. Text stays text in each."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import msgspec
from tabulate import tabulate

from aesbench.data.delimited import render_csv
from aesbench.errors import first_few, unknown

if TYPE_CHECKING:
    import pandas as pd

Sheet = tuple[list[str], list[list[object]]]  # A header and lines of values.

FORMATS = ("md", "latex", "csv", "json")


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1


class Styled(str):
    """A cell that may be bold, and have raised marks and a citation's key after it."""

    bold, marks, citation = False, "", ""

    def __new__(cls, text: str, *, bold: bool = False, marks: str = "", citation: str = "") -> Self:
        cell = super().__new__(cls, text)
        cell.bold, cell.marks, cell.citation = bold, marks, citation
        return cell


@dataclass(frozen=True)
class TextTable:
    """A table of text whose first ``labels`` columns are set left, and the rest right.

    In LaTeX it shrinks to the width of the page, unless it is known to be ``narrow``.
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    narrow: bool = False

    @property
    def alignment(self) -> list[str]:
        return ["left" if column < self.labels else "right" for column in range(len(self.header))]


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Commands:
    lines: Sequence[str]


Block = Heading | TextTable | Bullets | Commands | str


class Rendered:
    """A result that can be written in each of the formats."""

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def sheet(self) -> Sheet:
        """Its figures as one long table."""
        raise NotImplementedError

    def csv(self) -> str:
        return render_csv(*self.sheet())

    def to_pandas(self) -> "pd.DataFrame":
        """Its figures as one long table."""
        import pandas as pd

        header, lines = self.sheet()
        return pd.DataFrame(lines, columns=header)

    def render(self, format: str = "md") -> str:
        """The result as ``md``, ``latex``, ``csv`` or ``json``."""
        match format.lower():
            case "md":
                return markdown(self.blocks())
            case "latex":
                return latex(self.blocks())
            case "csv":
                return self.csv()
            case "json":
                return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"
        raise unknown("format", format, FORMATS)

    def __str__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render()


def plain(text: str) -> str:
    """Without line breaks, codes that steer a terminal or reverse text, and characters that XML forbids."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+", " ", text)


# Only what could act as markup where it stands, since this text is also read as it is, in a terminal.
_MARKUP = re.compile(r"[\\`|~$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|#(?!\S)")
_BLOCK_START = re.compile(r"^ *(\d*)([-+*=#]|(?<=\d)[.)](?!\S))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escape_markdown(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", plain(text)).translate(_ENTITIES)
    return text.replace("*", r"\*") if text.count("*") > 1 else text


def _paragraph(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", escape_markdown(text).strip())


def _markdown_cell(cell: object) -> str:
    text = escape_markdown(str(cell))
    if not isinstance(cell, Styled):
        return text
    parts = [
        f"**{text}**" if cell.bold else text,
        escape_markdown(cell.marks),
        cell.citation and f"[@{cell.citation}]",
    ]
    return " ".join(filter(None, parts))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> str:
    cells = [[_markdown_cell(cell) for cell in row] for row in (header, *rows)]
    alignment = TextTable("", header, [], labels).alignment if cells[1:] else None
    return tabulate(cells[1:], cells[0], "pipe", disable_numparse=True, colalign=alignment)


def markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        match block:
            case Heading(text, level):
                parts.append(f"{'#' * level} {escape_markdown(text)}")
            case TextTable(caption, header, rows, labels) if rows:
                parts += [f"**{escape_markdown(caption)}**", markdown_table(header, rows, labels)]
            case Bullets(items) if items:
                parts.append("\n".join(f"- {_paragraph(item)}" for item in items))
            case Commands(lines) if lines:
                parts.append("\n".join(["```console", *map(plain, lines), "```"]))
            case str() if block:
                parts.append(_paragraph(block))
    return "\n\n".join(parts) + "\n"


_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho varsigma sigma "
    "tau upsilon phi chi psi omega"
)
_GREEK_CAPITALS = "ΓΔΘΛΞΠΣΥΦΨΩ"  # TeX has no command for the others, or for omicron.
_GREEK_COMMANDS = {chr(code): name for code, name in enumerate(_GREEK.split(), 0x3B1) if name != "omicron"}
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # After \\ or \item they would be arguments.
    | {letter: f"$\\{name}$" for letter, name in _GREEK_COMMANDS.items()}
    | {letter: f"$\\{_GREEK_COMMANDS[letter.lower()].title()}$" for letter in _GREEK_CAPITALS}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "†": r"\dag{}",
        "▲": r"$\uparrow$",
        "▼": r"$\downarrow$",
    }
)
# Without further packages, pdfLaTeX has most of Latin-1, and dashes, curly quotes and the ellipsis.
_NOT_IN_PDFLATEX = re.compile(r"[«»ÐÞðþ]|[^\x00-\xff\u2013\u2014\u2018\u2019\u201c\u201d\u2026]")


def escape_latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", plain(text).translate(_LATEX))


def _latex_cell(cell: str) -> str:
    text = escape_latex(cell)
    if not isinstance(cell, Styled):
        return text
    text = rf"\textbf{{{text}}}" if cell.bold else text
    text += rf"\textsuperscript{{{escape_latex(cell.marks)}}}" if cell.marks else ""
    return rf"{text}~\cite{{{cell.citation}}}" if cell.citation else text


def _latex_table(table: TextTable) -> str:
    head, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in (table.header, *table.rows))
    columns = "".join(side[0] for side in table.alignment)
    lines = [
        f"\\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if table.narrow:
        lines = [r"\setlength{\tabcolsep}{3pt}", *lines]
    else:
        lines = [
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *lines[:-1],
            lines[-1] + "}",
        ]
    caption = f"\\caption{{{escape_latex(table.caption)}}}"
    return "\n".join([r"\begin{table*}", r"\centering\small", caption, *lines, r"\end{table*}"])


def latex(blocks: Iterable[Block]) -> str:
    """A fragment for a document that loads booktabs and graphicx. It says if pdfLaTeX will not do."""
    parts = []
    for block in blocks:
        match block:
            case Heading(text, level):
                parts.append(f"\\{'sub' * (level - 1)}section*{{{escape_latex(text)}}}")
            case TextTable(rows=rows) if rows:
                parts.append(_latex_table(block))
            case Bullets(items) | Commands(items) if items:
                lines = [rf"\item {escape_latex(item)}" for item in items]
                parts.append("\n".join([r"\begin{itemize}", *lines, r"\end{itemize}"]))
            case str() if block:
                parts.append(escape_latex(block))
    if missing := dict.fromkeys(_NOT_IN_PDFLATEX.findall("".join(parts))):
        parts.insert(0, f"% Compile with XeLaTeX or LuaLaTeX, and a font that has {first_few(missing, 20)}.")
    return "\n\n".join(parts) + "\n"
