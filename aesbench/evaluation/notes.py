"""What a table must say about its figures."""

from collections import defaultdict
from collections.abc import Sequence

from aesbench.errors import first_few
from aesbench.evaluation.anchored import DRAWS
from aesbench.evaluation.row_summary import RowSummary
from aesbench.metrics import METRICS
from aesbench.protocol.selection import Selection


def method_notes(
    summaries: Sequence[RowSummary], selection: Selection, metrics: Sequence[str], anchors: int | None
) -> list[str]:
    """How the measured rows' figures were chosen and combined."""
    measured = [each for each in summaries if each.source != "paper"]
    if not measured:
        return []
    dev = "source essays" if selection.protocol == "cross-prompt" else "the tuning fold"
    notes = ["Figures are means over seeds; ± is the standard deviation over seeds."]
    if not all(each.self_declared for each in measured):
        whose = "Inside the harness, epochs" if any(each.self_declared for each in measured) else "Epochs"
        notes[0] = f"{whose} and tuned settings are chosen on {dev}. {notes[0]}"
    if len(selection.datasets) > 1:
        notes.append(
            "The mean is over corpora, of their means over prompts. Tests pair by prompt, and count the "
            "corpora equally."
        )
    if selection.shots:
        notes.append(
            f"Each seed draws {selection.shots} scored essays of each target to train on, which are not "
            "tested."
        )
    if copies := max(each.copies for each in measured):
        notes.append(
            f"{copies:,} source essays are left out of training, since the target corpus or another source "
            "has them too."
        )
    if rescored := [each.label for each in measured if each.rescored]:
        notes.append(
            f"Run on more essays, and scored again on those that are tested here: {first_few(rescored, 25)}."
        )
    if wider := [
        each.label
        for each in measured
        if selection.traits and set(each.traits) != set(selection.traits) and each.rescored
    ]:
        notes.append(f"Trained on all their traits: {first_few(wider, 25)}.")
    if list(metrics) != ["qwk"]:
        meanings = "; ".join(f"{METRICS[name].label} is {METRICS[name].meaning}" for name in metrics)
        errors = ", ".join(METRICS[name].label for name in metrics if not METRICS[name].higher_is_better)
        notes.append(f"{meanings}. For {errors}, lower is better." if errors else f"{meanings}.")
        if pooled := ", ".join(METRICS[name].label for name in metrics if measured[0].scores[name].pooled):
            notes.append(
                f"Pooled over all prompts' essays, as by Persing and Ng: {pooled}. A pooled correlation also "
                "rewards telling prompts apart. QWK is the mean over prompts. Tests pair the prompts' own "
                "figures."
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


def seed_notes(summaries: Sequence[RowSummary]) -> list[str]:
    """The warning that goes with tests of these rows, since a test does not see the noise between seeds."""
    seeded = [each for each in summaries if each.source != "paper" and not each.deterministic]
    few = [each.label for each in seeded if min(each.seeds.values()) < 3]
    advice = "A small gap to such a row is inconclusive, whatever the test says."
    return [f"Fewer than three seeds: {first_few(few, 25)}. {advice}"] if few else []


def row_notes(summaries: Sequence[RowSummary], metrics: Sequence[str]) -> list[str]:
    """What is unusual about these rows."""
    notes = []
    if shortened := [summary.label for summary in summaries if summary.shortened]:
        notes.append(
            f"Quick or shortened runs, which are never ranked or published: {first_few(shortened, 25)}."
        )
    if declared := [summary.label for summary in summaries if summary.self_declared]:
        notes.append(
            f"Predicted by outside systems, so the track is self-declared: {first_few(declared, 25)}."
        )
    if unchecked := [summary.label for summary in summaries if summary.unchecked]:
        notes.append(
            "Not checked for edits since they were run, as their plugin is not loaded: "
            f"{first_few(unchecked, 25)}."
        )
    for summary in summaries:
        if summary.chosen:
            targets_of = defaultdict(list)
            for target, name in summary.chosen.items():
                targets_of[name].append(target)
            choices = "; ".join(f"{name} for {', '.join(targets)}" for name, targets in targets_of.items())
            notes.append(
                f"{summary.label} is the row to report for its sweep, since it chooses on source scores and "
                f"never on the target's. It chose {choices}."
            )
        if summary.collapsed:
            notes.append(
                f"{summary.label} collapsed on target {first_few(summary.collapsed, 12)}: for some trait it "
                "gave every essay one score, which counts as QWK 0."
            )
    undefined = {
        f"{METRICS[metric].label} of {trait} on target {target}"
        + ("" if metric == "qwk" else f" for {summary.label}"): None
        for summary in summaries
        for metric in metrics
        for target, figures in summary.scores[metric].cells.items()
        for trait, figure in figures.items()
        if figure.value is None
    }
    if undefined:
        notes.append(
            f"Undefined, since the scores do not vary: {first_few(undefined, 8)}. A mean marked † leaves out "
            "such cells."
        )
    return notes
