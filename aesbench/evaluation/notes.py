"""What a table must say about its figures."""

from collections.abc import Sequence

from aesbench.errors import first_few
from aesbench.evaluation.anchored import DRAWS
from aesbench.evaluation.entries import Entry
from aesbench.evaluation.summary import is_pooled
from aesbench.runs.selection import Selection

METRIC_MEANINGS = {
    "qwk": "QWK is quadratic weighted kappa",
    "s1": "S1 is the share of wrong scores",
    "s2": "S2 is the mean absolute error",
    "s3": "S3 is the mean squared error",
    "pc": "PC is Pearson's r",
}


def title(selection: Selection, anchors: int | None, synthetic: bool) -> str:
    parts = [selection.dataset + " (synthetic)" * synthetic, selection.protocol, f"{selection.track} track"]
    parts += [f"{anchors} anchors"] * bool(anchors)
    parts += [f"trained on {' and '.join(selection.traits)}"] * bool(selection.traits)
    return ", ".join(parts + ["quick runs"] * selection.quick)


def method_notes(selection: Selection, metrics: Sequence[str], anchors: int | None) -> list[str]:
    """How the figures were chosen and combined."""
    dev = "source essays" if selection.protocol == "cross-prompt" else "the tuning fold"
    notes = [
        f"Epochs and tuned settings are chosen on {dev}. Figures are means over seeds; ± is the standard "
        "deviation over seeds."
    ]
    if list(metrics) != ["qwk"]:
        lower = " For S1, S2 and S3, lower is better." if set(metrics) - {"qwk", "pc"} else ""
        notes.append("; ".join(METRIC_MEANINGS[metric] for metric in metrics) + f".{lower}")
        if any(is_pooled(metric, selection.protocol) for metric in metrics):
            notes.append(
                "S1, S2, S3 and PC pool all prompts' essays, as Persing and Ng do, so PC also rewards "
                "telling prompts apart. QWK is the mean over prompts. Tests pair the prompts' own figures."
            )
        else:
            notes.append("Each prompt is scored on its own scale, and prompts are averaged, not pooled.")
    if anchors:
        notes.append(
            f"Standard-track predictions are recalibrated on the scores of {anchors} essays per target and "
            f"scored on the rest, averaged over {DRAWS} draws. A test uses the essays that were an anchor "
            "for neither row."
        )
    return notes


def seed_notes(entries: Sequence[Entry]) -> list[str]:
    """The warning that goes with tests of these rows, since a test does not see the noise between seeds."""
    few = [entry.label for entry in entries if entry.source != "paper" and min(entry.seeds.values()) < 3]
    advice = "Unless a model is deterministic, a small gap to it is inconclusive, whatever the test says."
    return [f"Fewer than three seeds: {first_few(few, 25)}. {advice}"] if few else []


def entry_notes(entries: Sequence[Entry]) -> list[str]:
    """What is unusual about these rows."""
    notes = []
    if shortened := [entry.label for entry in entries if entry.shortened]:
        notes.append(
            f"Quick or shortened runs, which are never ranked or published: {first_few(shortened, 25)}."
        )
    if declared := [entry.label for entry in entries if entry.self_declared]:
        notes.append(
            f"Predicted by outside systems, so the track is self-declared: {first_few(declared, 25)}."
        )
    if unchecked := [entry.label for entry in entries if entry.unchecked]:
        notes.append(
            "Not checked for edits since they were run, as their plugin is not loaded: "
            f"{first_few(unchecked, 25)}."
        )
    for entry in entries:
        if entry.chosen:
            choices = "; ".join(
                f"{name} for {', '.join(target for target in entry.chosen if entry.chosen[target] == name)}"
                for name in dict.fromkeys(entry.chosen.values())
            )
            notes.append(
                f"{entry.label} is the row to report for its sweep, since it chooses on dev scores and never "
                f"on the target's. It chose {choices}."
            )
        if entry.collapsed:
            notes.append(
                f"{entry.label} collapsed on target {first_few(entry.collapsed, 12)}: for some trait it "
                "gave every essay one score, which counts as QWK 0."
            )
    undefined = {
        f"{metric.upper()} of {trait} on target {target}" + f" for {entry.label}" * (metric == "pc"): None
        for entry in entries
        for metric, scores in entry.scores.items()
        for target, figures in scores.cells.items()
        for trait, figure in figures.items()
        if figure.value is None
    }
    if undefined:
        notes.append(
            f"Undefined, since the scores do not vary: {first_few(undefined, 8)}. A mean marked † leaves out "
            "such cells."
        )
    return notes
