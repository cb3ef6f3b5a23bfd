"""``report``: one self-contained HTML page on some rows, with its figures also as files."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError, unknown
from aesbench.evaluation.anchored import DEFAULT_ANCHORS
from aesbench.evaluation.comparison import Tests, compare_corpora
from aesbench.evaluation.diagnostics import chosen_trait
from aesbench.evaluation.means import by_trait
from aesbench.files import write_atomically
from aesbench.protocol.selection import Selection
from aesbench.reporting.audit import Audit
from aesbench.reporting.figures import Figure
from aesbench.reporting.report import FIGURE_NAME, Picture, RowSection, report_sections
from aesbench.reporting.templates import fill
from aesbench.results.catalog import results_by_corpus
from aesbench.results.lookup import find_all
from aesbench.results.row import Row


def report(
    models: str | Sequence[str],
    selection: Selection = Selection(),
    *,
    out: Path | str = "report.html",
    trait: str | None = None,
    tsne: str | None = None,
    audit: Audit | None = None,
    device: str = "auto",
    replace: bool = False,
) -> Path:
    """Write the page, and each figure as SVG and PDF in a folder beside it. Returns the page's path.

    Args:
        models: Names as for ``compare``.
        out: The page, or a folder for it.
        trait: That of the confusion matrices, length bias and subgroups; by default ``overall``, or else the
            first.
        tsne: A target on which to fit each model again, on ``device``, to map its essay vectors.
        audit: An audit of these models, whose probes the page then shows. It always has the other parts.
    """
    page, folder = report_paths(out, replace)
    selection.require_own_runs()
    found = [(find_all(models, results), results) for results in results_by_corpus(selection)]
    compared = compare_corpora(found, selection, Tests(len(found[0][0]) > 1), None, DEFAULT_ANCHORS)
    parts = compared.parts or [compared]
    chosen_trait(trait, list(dict.fromkeys(each for part in parts for each in by_trait(part.grid))))
    if tsne is not None and not any(str(tsne) in part.grid for part in parts):
        raise unknown("target", str(tsne), [target for part in parts for target in part.grid])

    shown = []
    for (rows, results), part in zip(found, parts, strict=True):
        traits = list(by_trait(part.grid))
        maps = partial(_maps, str(tsne), device) if tsne is not None and str(tsne) in part.grid else None
        for row, summary in zip(rows, part.rows, strict=True):
            if isinstance(row, Row):
                corpus = results.corpus
                own = corpus if corpus and corpus.fingerprint == row.first.corpus else None
                robustness = audit.robustness(row.first.experiment) if audit else []
                one = chosen_trait(trait if trait in traits else None, traits)
                shown.append(RowSection(row, summary, part.grid, own, one, robustness, maps))
    sections = report_sections(compared, shown)
    pictures = [block for _, blocks in sections for block in blocks if isinstance(block, Picture)]
    files = {f"{each.name}.{suffix}": content for each in pictures for suffix, content in each.files.items()}
    _write(page, fill("report.html", title=compared.title, sections=sections).encode(), folder, files)
    return page


def report_paths(out: Path | str, replace: bool) -> tuple[Path, Path]:
    """The page and the folder of its figures. Either must be new, unless it may be replaced."""
    page = Path(out) if Path(out).suffix.lower() in (".html", ".htm") else Path(out) / "report.html"
    folder = page.with_name(f"{page.stem}-figures")
    if not replace and (there := next((path for path in (page, folder) if path.exists()), None)):
        raise AesbenchError(f"{there} already exists. Add --replace, or choose another --out.")
    return page, folder


def _maps(target: str, device: str, row: Row, corpus: Corpus) -> Iterator[tuple[str, str, Figure]]:
    from aesbench.publishing.essay_maps import embedding_figures  # Loads scikit-learn.

    return embedding_figures(row.runs[target][0], corpus, device)


def _write(page: Path, html: bytes, folder: Path, figures: Mapping[str, bytes]) -> None:
    """Replace the page and its figures together or not at all. Other files in the folder are kept."""
    staging = page.with_name(f".{page.name}.tmp")
    draft, new, old = staging / "page", staging / "new", staging / "old"

    def earlier_figures(directory: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(directory) == folder and FIGURE_NAME.fullmatch(name)]

    def tidy() -> None:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(staging, ignore_errors=True)

    tidy()  # An earlier command may have been killed.
    try:
        if folder.exists():
            shutil.copytree(folder, new, symlinks=True, ignore=earlier_figures)
        new.mkdir(parents=True, exist_ok=True)
        for name, content in figures.items():
            write_atomically(new / name, content)
        write_atomically(draft, html)
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
        draft.replace(page)
    finally:
        if draft.exists() and not new.exists():  # The new figures are in place, and the page is not.
            folder.rename(new)
        tidy()
