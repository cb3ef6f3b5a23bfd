"""The lines of an audit, and those of them that need only predictions."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.evaluation import fairness
from aesbench.evaluation.agreement import against_raters, agreement, raters_scale, smd
from aesbench.evaluation.diagnostics import Sample, pooled
from aesbench.metrics import pearson

MIN_GROUP = 10
NO_GROUP = "(blank)"
ALL = "all"
ACCEPTED = {
    "qwk": (0.70, math.inf),
    "smd": (-0.15, 0.15),
    "dsm": (-0.10, 0.10),
    "qwk_degradation": (-0.10, math.inf),
    "r_degradation": (-0.10, math.inf),
}
"""The range in which a measure is usually accepted."""


@dataclass(frozen=True)
class Estimate:
    """A figure, with the ends of its 95% interval if it has one. NaN stands for undefined."""

    value: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Finding:
    """One line of an audit.

    Attributes:
        part: ``agreement``, ``raters``, ``length``, ``subgroups``, ``contrasts``, ``regressions`` or
            ``robustness``.
        target: A target, several that are pooled, or ``all``.
        group: The subgroup column, or what a probed essay's score should do.
        name: The subgroup, or the probe.
    """

    part: str
    target: str
    trait: str
    essays: int
    figures: Mapping[str, Estimate]
    group: str = ""
    name: str = ""


def is_flagged(measure: str, value: float) -> bool:
    """Whether a figure is beyond the usual threshold."""
    low, high = ACCEPTED.get(measure, (-math.inf, math.inf))
    return round(value, 9) < low or round(value, 9) > high


def _over_seeds(
    part: str, sample: Sample, essays: int, measure: Callable[[np.ndarray, np.ndarray], dict[str, float]]
) -> Finding:
    seeds = [measure(*seed) for seed in sample.seeds()]
    figures = {name: Estimate(float(np.mean([seed[name] for seed in seeds]))) for name in seeds[0]}
    return Finding(part, sample.target, sample.trait, essays, figures)


def _with_true_scores(sample: Sample) -> Finding:
    def measure(tested: np.ndarray, values: np.ndarray) -> dict[str, float]:
        gold = sample.gold[tested]
        return agreement(gold, values, sample.scale) | {"smd": sample.direction * smd(gold, values)}

    return _over_seeds("agreement", sample, len(sample.rows), measure)


def _with_raters(sample: Sample, corpus: Corpus) -> Finding | None:
    if sample.trait not in corpus.ratings:
        return None
    ratings = corpus.ratings[sample.trait][sample.rows]
    both = ~np.isnan(ratings).any(axis=1)
    if not all(both[tested].any() for tested, _ in sample.seeds()):
        return None
    scale, added = raters_scale(ratings, sample.gold, sample.scale)

    def measure(tested: np.ndarray, values: np.ndarray) -> dict[str, float]:
        return against_raters(ratings[tested], values / added, scale)

    return _over_seeds("raters", sample, int(both.sum()), measure)


def _with_length(sample: Sample, corpus: Corpus) -> Finding:
    lengths = sample.direction * np.log1p([len(text.split()) for text in corpus.texts[sample.rows]])

    def measure(tested: np.ndarray, values: np.ndarray) -> dict[str, float]:
        model, true = pearson(lengths[tested], values), pearson(lengths[tested], sample.gold[tested])
        return {"length_r_predicted": model, "length_r_true": true, "length_bias": model - true}

    return _over_seeds("length", sample, len(sample.rows), measure)


def _with_averages(findings: Iterable[Finding]) -> list[Finding]:
    """The findings trait by trait, each followed by its mean over the targets if there are several."""
    by_trait: dict[str, list[Finding]] = {}
    for finding in findings:
        by_trait.setdefault(finding.trait, []).append(finding)
    for own in by_trait.values():
        if len(own) > 1:
            means = {name: _mean([each.figures[name].value for each in own]) for name in own[0].figures}
            own.append(replace(own[0], target=ALL, essays=sum(each.essays for each in own), figures=means))
    return [finding for own in by_trait.values() for finding in own]


def _mean(values: Sequence[float]) -> Estimate:
    defined = [value for value in values if not math.isnan(value)]
    return Estimate(float(np.mean(defined)) if defined else math.nan)


def agreement_findings(samples: Sequence[Sample], corpus: Corpus) -> list[Finding]:
    """Each cell's agreement with the true scores and, where it has two, with the raters."""
    raters = filter(None, (_with_raters(sample, corpus) for sample in samples))
    return _with_averages(map(_with_true_scores, samples)) + _with_averages(raters)


def bias_findings(samples: Sequence[Sample], corpus: Corpus) -> list[Finding]:
    """Each cell's length bias, and the subgroups of the targets that share a scale."""
    findings = _with_averages(_with_length(sample, corpus) for sample in samples)
    for sample in pooled(samples):
        for column, groups in corpus.groups.items():
            findings += _by_subgroup(sample, column, [name or NO_GROUP for name in groups[sample.rows]])
    return findings


def _by_subgroup(sample: Sample, column: str, members: Sequence[str]) -> Iterator[Finding]:
    sizes = Counter(members)
    numbers = {name: at for at, name in enumerate(sorted(sizes, key=lambda name: (-sizes[name], name)))}
    shown = [name for name in numbers if sizes[name] >= MIN_GROUP]
    if len(sizes) < 2 or not shown:
        return

    def finding(part: str, name: str, figures: Mapping[str, Iterable[float]]) -> Finding:
        estimates = {measure: Estimate(*map(float, values)) for measure, values in figures.items()}
        essays = len(members) if part == "regressions" else sizes[name]
        return Finding(part, sample.target, sample.trait, essays, estimates, column, name)

    groups = np.array([numbers[name] for name in members])
    for name, (dsm, qwk) in zip(shown, fairness.dsm_and_qwk(sample, groups, range(len(shown))), strict=True):
        yield finding("subgroups", name, {"dsm": dsm, "qwk": qwk})
    fits = fairness.regressions(sample, groups)
    explained: dict[str, list[float]] = {}
    for kind, fit in fits.items():
        explained |= {f"{kind}_r2": [fit.r2], f"{kind}_p": [fit.p]}
    yield finding("regressions", shown[0], explained)
    for name in shown[1:]:
        yield finding("contrasts", name, {kind: fit.contrasts[numbers[name]] for kind, fit in fits.items()})
