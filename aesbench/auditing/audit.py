"""``audit``: the findings on some models, from their stored predictions and from probing them."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass

from aesbench.auditing.probe import Probe
from aesbench.auditing.robustness import HeldOut, robustness_findings
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.evaluation.diagnostics import chosen_trait, samples_of
from aesbench.evaluation.findings import ALL, Finding, agreement_findings, bias_findings
from aesbench.evaluation.means import by_trait
from aesbench.evaluation.row_summary import selected_grid
from aesbench.models.devices import check_device
from aesbench.models.registry import registered
from aesbench.models.variant import Variant
from aesbench.protocol.selection import DEFAULT_SEEDS, Selection, names_in
from aesbench.reporting.audit import Audit, AuditedModel
from aesbench.results.catalog import Results, results_by_corpus
from aesbench.results.experiment import Experiment, check_support, chosen_targets, scored_targets
from aesbench.results.lookup import find_all
from aesbench.results.matching import installed_spec
from aesbench.results.published import Grid
from aesbench.results.row import Row

log = logging.getLogger(__name__)


def audit(
    models: str | Sequence[str],
    selection: Selection = Selection(),
    *,
    trait: str | None = None,
    probes: str | Iterable[str] = "all",
    essays: int = 30,
    device: str = "auto",
) -> Audit:
    """Robustness, length bias, fairness by subgroup, and agreement with the raters.

    Only the probes need a fit: one for each selected target, or if none is selected for each corpus's first.

    Args:
        models: Names as for ``compare``. A model without stored runs is audited on the probes' fits.
        trait: A trait or ``all``; by default ``overall``, or else the first.
        probes: Their names, ``all`` or ``none``.
        essays: How many essays of a target each probe changes.
    """
    names = list(dict.fromkeys([models] if isinstance(models, str) else models))
    if not names:
        raise AesbenchError("Name at least one model.")
    if essays < 1:
        raise AesbenchError("The probes need at least one essay.")
    selection.require_own_runs()
    check_device(device)
    chosen = _chosen_probes(probes)
    # Every name is looked up first, so that a mistake does not show only after a long fit.
    subjects = [
        _subject(name, results, trait, device if chosen else None)
        for results in results_by_corpus(selection)
        for name in names
    ]
    return Audit([subject.audited(chosen, essays) for subject in subjects])


def _chosen_probes(names: str | Iterable[str]) -> list[Probe]:
    known = {name: entry.spec for name, entry in registered("aesbench_probes").items()}
    wanted = (
        [] if names == "none" else list(known) if names == "all" else list(dict.fromkeys(names_in(names)))
    )
    for name in wanted:
        if name not in known:
            raise unknown("probe", name, known)
        if not isinstance(known[name], Probe):
            raise AesbenchError(f"aesbench_probes must return aesbench.Probe objects, and {name} is none.")
    return [known[name] for name in wanted]


@dataclass(frozen=True)
class _Subject:
    """A model on one corpus: its stored runs if it has any, the cells to audit, and the runs to probe."""

    name: str
    results: Results
    row: Row | None
    grid: Grid
    probed: list[HeldOut]
    notes: list[str]

    def audited(self, probes: Sequence[Probe], essays: int) -> AuditedModel:
        row, selection = self.row, self.results.selection
        corpus = self.results.corpus_of(row) if row else self.results.load(selection.dataset)
        samples = samples_of(row, corpus, self.grid) if row else []
        findings: list[Finding] = []
        for run in map(copy, self.probed):  # A copy is dropped after its turn, and its fitted model too.
            findings += robustness_findings(run, probes, essays, self.grid[run.target.name])
            samples += [] if row else run.samples(self.grid[run.target.name])
        findings += bias_findings(samples, corpus) + agreement_findings(samples, corpus)
        title = selection.describe(self.results.label([row]) if row else corpus.label)
        experiment = row.first.experiment if row else self.probed[0].experiment.key
        return AuditedModel(corpus.name, title, self.name, experiment, findings, self.notes)


def _subject(name: str, results: Results, trait: str | None, device: str | None) -> _Subject:
    """``device`` is for the probes' fits; ``None`` if there are no probes."""
    try:
        (row,) = find_all(name, results)
    except AesbenchError:
        if device and (variant := _fittable(name, results.selection)):
            return _without_runs(variant, results, trait, device)
        raise
    if not isinstance(row, Row):
        raise AesbenchError(f"{name} is a paper's figures, with no predictions to audit.")
    corpus, selection = results.corpus_of(row), results.selection
    asked = selected_grid(row.first.targets, selection)
    if missing := row.missing(selection.targets) if selection.targets else []:
        if device and (variant := _fittable(name, selection)):
            return _without_runs(variant, results, trait, device)
        raise AesbenchError(
            f"{name} has no run on target {first_few(missing)}. To make it: {row.command(missing)}"
        )
    grid = _on_trait({target: traits for target, traits in asked.items() if target in row.runs}, trait)
    seeds = sorted({run.seed for target in grid for run in row.runs[target]})
    notes = [f"{row.name}: {row.source} runs, with seed {', '.join(map(str, seeds))}."]
    notes += _shortened(row.name, row.shortened)
    probed = []
    for target in _to_probe(grid, selection) if device else []:
        record = row.runs[target][0]
        variant = Variant.parse(record.model, record.settings) if installed_spec(record) else None
        experiment = variant and Experiment(variant, corpus, record.selection, results.load)
        if not (experiment and experiment.key == record.experiment):
            notes.append(f"{row.name} is not probed, since the model that made its runs is not installed.")
            break
        held_out = next(each for each in experiment.targets if each.name == target)
        probed.append(HeldOut(experiment, held_out, record.seed, str(device)))
    return _Subject(name if "@" in name else row.name, results, row, grid, probed, notes)


def _fittable(name: str, selection: Selection) -> Variant | None:
    """The variant, if the probes' one fit can stand in for its run on a target."""
    with suppress(AesbenchError):
        if (variant := Variant.parse(name)).spec.trains and selection.protocol == "cross-prompt":
            return variant
    return None


def _without_runs(variant: Variant, results: Results, trait: str | None, device: str) -> _Subject:
    selection, seed = results.selection, DEFAULT_SEEDS[0]
    check_support(variant, selection)
    experiment = Experiment(variant, results.load(selection.dataset), selection, results.load)
    targets = {
        each.name: each for each in scored_targets(experiment, chosen_targets(experiment.corpus, selection))
    }
    cells = _on_trait({name: experiment.grid[name] for name in targets}, trait)
    grid = {name: cells[name] for name in _to_probe(cells, selection)}
    notes = [f"{variant.name}: no stored runs, so one fit with seed {seed} on target {first_few(grid)}."]
    notes += _shortened(variant.name, variant.shortened or selection.quick)
    probed = [HeldOut(experiment, targets[name], seed, device) for name in grid]
    return _Subject(variant.name, results, None, grid, probed, notes)


def _shortened(name: str, shortened: bool) -> list[str]:
    return [f"{name} is shortened, so its figures are not the full model's."] if shortened else []


def _to_probe(grid: Grid, selection: Selection) -> list[str]:
    return list(grid) if selection.targets else list(grid)[:1]


def _on_trait(grid: Grid, trait: str | None) -> Grid:
    if trait == ALL:
        return grid
    chosen = chosen_trait(trait, list(by_trait(grid)))
    return {target: [chosen] for target, traits in grid.items() if chosen in traits}
