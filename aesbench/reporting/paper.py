"""One table of a comparison, ready to be pasted into a paper."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_lowercase

from aesbench.errors import AesbenchError, unknown
from aesbench.evaluation.comparison import ComparedRows
from aesbench.evaluation.means import Mean, better_sign, by_trait
from aesbench.evaluation.row_summary import RowSummary
from aesbench.evaluation.significance import ALPHA
from aesbench.metrics import METRICS
from aesbench.models.registry import registered
from aesbench.reporting.document import Styled, TextTable
from aesbench.reporting.references import Reference, reference_of, reference_to
from aesbench.reporting.tables import ABSENT, BY_CORPUS, BY_PROMPT, BY_TRAIT, number, target_name, turned

VIEWS = {"prompts": BY_PROMPT, "traits": BY_TRAIT, "corpora": BY_CORPUS}
_SHORT_TRAITS = {"overall": "Overall", "organization": "Org", "language": "Lan", "narrativity": "Nar"}


def paper_table(compared: ComparedRows, kind: str) -> TextTable:
    """The figures by ``prompts``, ``traits`` or ``corpora``, with the best of each in bold."""
    if kind not in VIEWS:
        raise unknown("table", kind, VIEWS)
    if (kind == "corpora") != bool(compared.parts) or len(compared.metrics) > 1:
        raise AesbenchError(
            "A table has one --metric. It is by prompts or traits for one corpus, and by corpora for several."
        )
    view, (metric,), rows = VIEWS[kind], compared.metrics, compared.rows
    names = list(by_trait(compared.grid) if view is BY_TRAIT else compared.grid)
    headings = _short_traits(names) if view is BY_TRAIT else list(map(target_name, names))
    columns = [_cells([view.means(row.scores[metric]).get(name) for row in rows], metric) for name in names]
    labels, marks, legend = _marks(compared)
    averages = _cells([view.average(row.scores[metric]) for row in rows], metric, marks)
    total = "Pooled" if rows[0].scores[metric].pooled else view.total
    models = [
        Styled(label + _display_name(row), citation=getattr(_reference(row), "key", ""))
        for label, row in zip(labels, rows, strict=True)
    ]
    shortened = [
        f"{short}: {name.replace('_', ' ')}"
        for short, name in zip(headings, names, strict=True)
        if view is BY_TRAIT and short.lower() != name
    ]
    sentences = [
        f"{METRICS[metric].label} by {view.unit} on {compared.title}",
        "; ".join(shortened),
        "The best is in bold",
        legend,
    ]
    caption = ". ".join(filter(None, sentences)) + "."
    table = TextTable(
        caption, ["Model", *headings, total], list(zip(models, *columns, averages, strict=True))
    )
    return replace(turned(table), narrow=True)


def references(compared: ComparedRows) -> list[Reference]:
    """Those of the rows, of their corpora and of aesbench."""
    corpora = [*compared.selection.datasets, *compared.selection.train_on]
    found = [
        *map(_reference, compared.rows),
        *(reference_of("corpora", name) for name in corpora),
        reference_to("aesbench"),
    ]
    return list(dict.fromkeys(filter(None, found)))


def _reference(row: RowSummary) -> Reference | None:
    return reference_of("models", row.name.partition("[")[0].partition("@")[0]) or reference_to(row.citation)


def _display_name(row: RowSummary) -> str:
    model = row.model or row.name.partition("[")[0]
    entry = None if row.self_declared else registered("aesbench_models").get(model)
    remarks = {
        "published": row.source == "paper",
        "shortened": row.shortened,
        "self-declared": row.self_declared,
    }
    details = [
        row.name.removeprefix(model).strip("[]@").replace(",", ", "),
        *(word for word, applies in remarks.items() if applies),
    ]
    name = (entry and entry.spec.display_name) or model
    return f"{name} ({', '.join(filter(None, details))})" if any(details) else name


def _short_traits(traits: Sequence[str]) -> list[str]:
    """The field's abbreviations, as in Cont and WC, unless two traits would share one."""
    short = [
        _SHORT_TRAITS.get(trait)
        or ("".join(word[:1] for word in trait.split("_")).upper() if "_" in trait else trait[:4].title())
        for trait in traits
    ]
    return [each if short.count(each) == 1 else trait for each, trait in zip(short, traits, strict=True)]


def _cells(means: Sequence[Mean | None], metric: str, marks: Sequence[str] = ()) -> list[str]:
    """A column. Figures that tie as printed are all bold."""
    values = [None if mean is None or mean.value is None else round(mean.value, 3) for mean in means]
    best = max(
        (value for value in values if value is not None),
        key=lambda value: better_sign(metric) * value,
        default=None,
    )
    return [
        ABSENT if value is None else Styled(number(value), bold=value == best and len(values) > 1, marks=mark)
        for value, mark in zip(values, marks or [""] * len(values), strict=True)
    ]


def _marks(compared: ComparedRows) -> tuple[list[str], list[str], str]:
    """What goes before each row's name and after its average, and the sentence that explains it."""
    tests = [test for test in compared.tests if test.paired_by == "prompt" and test.p is not None]
    labels = [row.label for row in compared.rows]
    method = f"two-sided t-test paired by prompt, p < {ALPHA} after Holm's correction"
    if len(rivals := {test.second for test in tests}) == 1:
        rival = compared.rows[labels.index(rivals.pop())]
        arrows = {test.first: "▲" if test.better == test.first else "▼" for test in tests if test.better}
        legend = f"▲ and ▼: significantly better and worse than {_display_name(rival)} ({method})"
        return [""] * len(labels), [arrows.get(label, "") for label in labels], legend
    if not tests or len(labels) > len(ascii_lowercase):
        return [""] * len(labels), [""] * len(labels), ""
    letters = dict(zip(labels, ascii_lowercase, strict=False))
    beaten = [
        "".join(
            sorted(
                letters[test.second if test.first == label else test.first]
                for test in tests
                if test.better == label
            )
        )
        for label in labels
    ]
    return (
        [f"({letter}) " for letter in letters.values()],
        beaten,
        f"Letters name the rows that a row is significantly better than ({method})",
    )
