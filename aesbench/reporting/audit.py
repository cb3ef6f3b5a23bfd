"""An audit as a document and as one long table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from aesbench.evaluation.findings import ALL, MIN_GROUP, Estimate, Finding, is_flagged
from aesbench.reporting.document import Block, Bullets, Heading, Rendered, Sheet, TextTable
from aesbench.reporting.tables import number, p_text, target_name

FLAG = "!"
_SIGNED = {"smd", "dsm", "qwk_degradation", "r_degradation", "length_bias", "shift"}


@dataclass(frozen=True)
class _Part:
    """How one part is shown. ``labels`` are the headings of a finding's ``group`` and ``name``."""

    caption: str
    text: str
    measures: Mapping[str, str]
    labels: tuple[str, str] = ("", "")


_REGRESSIONS = {"accuracy": "Accuracy", "difference": "Difference", "conditional": "Conditional"}
_SECTIONS = {
    "Robustness": {
        "robustness": _Part(
            "Shift of the score under each probe",
            "The model is fitted with the target held out, and scores some of its essays before and after a "
            "change. Shifts are in standard deviations of the true scores, with a 95% interval. Rose and "
            "Fell are the shares of essays whose rounded score did so.",
            {"shift": "Mean shift", "absolute_shift": "Mean size", "rose": "Rose", "fell": "Fell"},
            ("Should", "Probe"),
        )
    },
    "Length bias": {
        "length": _Part(
            "Correlation with length",
            "A bias above 0 means that the predictions follow length more than the true scores do.",
            {"length_r_predicted": "Predictions", "length_r_true": "True scores", "length_bias": "Bias"},
        )
    },
    "Subgroups": {
        "subgroups": _Part(
            "DSM and QWK by subgroup",
            "DSM is the difference of standardised means: above 0, the model favours the subgroup. Targets "
            f"that share a scale are pooled, and subgroups of under {MIN_GROUP} essays are not shown. "
            f"Intervals are 95%. {FLAG} marks a DSM beyond ±0.10 and a QWK under 0.70.",
            {"dsm": "DSM", "qwk": "QWK"},
            ("Column", "Subgroup"),
        ),
        "regressions": _Part(
            "What the subgroups explain",
            "Three regressions ask how much the subgroups explain of the squared error (accuracy), of the "
            "error (difference), and of the error among essays with the same true score (conditional).",
            {
                f"{kind}_{measure}": heading
                for kind, name in _REGRESSIONS.items()
                for measure, heading in (("r2", f"{name} R²"), ("p", "p"))
            },
            ("Column", "Largest subgroup"),
        ),
        "contrasts": _Part(
            "Each subgroup less the largest, in score points", "", _REGRESSIONS, ("Column", "Subgroup")
        ),
    },
    "Agreement": {
        "agreement": _Part(
            "Agreement with the true scores",
            "Adjacent means within one point, or one step if that is larger. SMD is the standardised mean "
            f"difference. {FLAG} marks a QWK under 0.70 and an SMD beyond ±0.15.",
            {"qwk": "QWK", "exact": "Exact", "adjacent": "Adjacent", "r": "r", "smd": "SMD"},
        ),
        "raters": _Part(
            "Against the raters",
            "Degradation is the model's agreement with the first rater, less the second rater's; "
            f"{FLAG} marks one below -0.10. PRMSE and the disattenuated correlation allow for the raters' "
            "own error. All are on one rater's scale.",
            {
                "raters_qwk": "Raters' QWK",
                "raters_exact": "Raters' exact",
                "raters_adjacent": "Raters' adjacent",
                "raters_r": "Raters' r",
                "qwk_degradation": "QWK degradation",
                "r_degradation": "r degradation",
                "disattenuated_r": "Disattenuated r",
                "prmse": "PRMSE",
            },
        ),
    },
}


@dataclass(frozen=True)
class AuditedModel:
    """One model's findings on one corpus.

    Attributes:
        title: Names the corpus, protocol and track.
        experiment: The id of its runs.
    """

    dataset: str
    title: str
    model: str
    experiment: str
    findings: list[Finding]
    notes: list[str]


@dataclass(frozen=True)
class Audit(Rendered):
    """The result of ``audit``. Print it, ``render`` it, or take it ``to_pandas``."""

    models: list[AuditedModel]

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for title in dict.fromkeys(each.title for each in self.models):
            own = [each for each in self.models if each.title == title]
            blocks.append(Heading(f"Audit: {title}"))
            blocks += finding_blocks({each.model: each.findings for each in own}, level=2)
            if notes := list(dict.fromkeys(note for each in own for note in each.notes)):
                blocks += [Heading("Notes", 2), Bullets(notes)]
        return blocks

    def robustness(self, experiment: str) -> list[Finding]:
        """The probes' findings on the model with this experiment id."""
        own = next((each.findings for each in self.models if each.experiment == experiment), [])
        return [finding for finding in own if finding.part == "robustness"]

    def sheet(self) -> Sheet:
        place = ["dataset", "model", "part", "target", "trait", "group", "name"]
        return [*place, "essays", "measure", "value", "low", "high", "flagged"], list(self._figures())

    def _figures(self) -> Iterator[list[object]]:
        for each in self.models:
            for line in each.findings:
                place = [each.dataset, each.model, line.part, line.target, line.trait, line.group, line.name]
                for measure, figure in line.figures.items():
                    values = map(_defined, (figure.value, figure.low, figure.high))
                    yield [*place, line.essays, measure, *values, is_flagged(measure, figure.value)]


def finding_blocks(findings: Mapping[str, Sequence[Finding]], level: int) -> Iterator[Block]:
    """The sections that some models' findings fill. With several models, their lines stand side by side."""
    for heading, parts in _SECTIONS.items():
        blocks: list[Block] = []
        for name, part in parts.items():
            if lines := [
                (model, each) for model, own in findings.items() for each in own if each.part == name
            ]:
                blocks += [part.text, _table(part, lines)] if part.text else [_table(part, lines)]
        if blocks:
            yield from (Heading(heading, level), *blocks)


def _table(part: _Part, lines: Sequence[tuple[str, Finding]]) -> TextTable:
    together: dict[tuple[str, ...], list[tuple[str, Finding]]] = {}
    for model, line in lines:
        together.setdefault((line.target, line.trait, line.group, line.name), []).append((model, line))
    models, findings = zip(*(pair for pairs in together.values() for pair in pairs), strict=True)
    labels = {
        "Target": ["All" if each.target == ALL else target_name(each.target) for each in findings],
        "Trait": [each.trait for each in findings],
        part.labels[0]: [each.group for each in findings],
        part.labels[1]: [each.name for each in findings],
        "Model": list(models),
    }
    labels.pop("", None)
    common = [name for name in ("Model", "Target", "Trait") if len(set(labels[name])) == 1]
    where = ", ".join(f"{name.lower()}: {labels.pop(name)[0]}" for name in common)
    figures = [[_text(measure, each.figures[measure]) for each in findings] for measure in part.measures]
    columns = [*labels.values(), [str(each.essays) for each in findings], *figures]
    header = [*labels, "Essays", *part.measures.values()]
    caption = f"{part.caption} ({where})" if where else part.caption
    return TextTable(caption, header, list(zip(*columns, strict=True)), len(labels))


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value


def _text(measure: str, figure: Estimate) -> str:
    if math.isnan(figure.value):
        return "undefined"
    if measure.endswith("_p"):
        return p_text(figure.value)
    signed, decimals = measure in _SIGNED or measure in _REGRESSIONS, 4 if measure.endswith("_r2") else 3
    value, low, high = (number(each, signed, decimals) for each in (figure.value, figure.low, figure.high))
    flag = f"{FLAG} " if is_flagged(measure, figure.value) else ""
    return flag + value + ("" if math.isnan(figure.low) else f" ({low} to {high})")
