"""Testing a model against the contract, on the demo corpus with its quick settings."""

import tempfile
import traceback
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from aesbench.corpora.catalog import load_corpus
from aesbench.data.essays import Essays, ScoredEssays
from aesbench.errors import AesbenchError
from aesbench.models.contract import TOLERANCE, check_alone, checked_predictions
from aesbench.models.fitting import declared_essays, fit_model, import_model, one_thread
from aesbench.models.registry import describe
from aesbench.models.variant import Variant
from aesbench.protocol.splits import Split, splits_of
from aesbench.protocol.targets import Target
from aesbench.protocol.tracks import ProtocolName
from aesbench.runs.objects import Models, model_names

_TARGET = Target("3", ("3",))  # It has a trait that two of its three source prompts lack.
_SEED = 12
_COSTLY_ESSAYS = 12  # A model that does not train may be paid by the essay.
_NO_DESCRIPTIONS = "A prompt's task, grade and genre are empty unless the spec says reads_prompts=True."
_ODD_ESSAYS = ("", ". . .", "#", "NO IMAGE", "word", "and on " * 1000)


@dataclass(frozen=True)
class CheckReport:
    """The checks of one model. ``skipped`` and ``failed`` give the reason for each."""

    model: str
    passed: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"ok       {name}" for name in self.passed]
        lines += [f"skipped  {name}: {reason}" for name, reason in self.skipped.items()]
        lines += [f"FAILED   {name}: {reason}" for name, reason in self.failed.items()]
        return "\n".join(lines)


class CheckFailed(AesbenchError):
    """A model breaks the contract; ``report`` says how."""

    def __init__(self, report: CheckReport) -> None:
        super().__init__(f"{report.model} breaks the contract.\n{report}")
        self.report = report


def check_model(model: Models) -> CheckReport:
    """Test ``NAME``, ``NAME[key=value]`` or a model object on the synthetic demo corpus, in this process.

    Raises:
        CheckFailed: It breaks the contract.
    """
    if len(names := model_names(model)) != 1:
        raise AesbenchError("Check one model at a time.")
    variant = Variant.parse(names[0])
    report = CheckReport(variant.name)
    trial = _Trial(variant, report.failed)

    def passes(name: str, check: Callable[[], str | None]) -> bool:
        try:
            if reason := check():
                report.skipped[name] = reason
            else:
                report.passed.append(name)
        except (Exception, SystemExit) as error:
            report.failed[name] = _explain(error)
        return name not in report.failed

    if passes("imports", lambda: import_model(variant)):
        with one_thread():
            if passes("shapes and finite values", trial.fits):
                for name, check in trial.checks().items():
                    passes(name, check)
    if report.failed:
        raise CheckFailed(report)
    return report


def _explain(error: BaseException) -> str:
    text = describe(error)
    if "NaN" in text:
        text += " Scores are NaN where a prompt lacks a trait: train on those where task.train.mask is true."
    if "NoneType" in text:
        text += f" {_NO_DESCRIPTIONS}"
    if isinstance(error, AesbenchError):
        return text
    core = Path(__file__).parents[1]
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if core not in Path(each.filename).parents
    ]
    return "\n".join([text, *(line.rstrip() for line in traceback.format_list(frames[:3]))])


@dataclass(frozen=True)
class _Fit:
    model: Any
    split: Split
    essays: Essays  # The test essays, as the model is given them.
    predicted: np.ndarray


@dataclass
class _Trial:
    """The checks. Each raises what is wrong, or returns why it does not apply."""

    variant: Variant
    failed: Container[str] = ()

    def checks(self) -> dict[str, Callable[[], str | None]]:
        checks: dict[str, Callable[[], str | None]] = {
            "masked traits": self.masks,
            "same seed, same scores": self.repeats,
            "order independence": self.ignores_order,
            "declared target access": self.declares_access,
            "declared prompt descriptions": self.declares_prompts,
            "strict track": self.is_strict,
            "within-prompt protocol": self.fits_within_prompt,
            "odd essays": self.scores_odd_essays,
            "save and load": self.saves,
            "embed": self.embeds,
        }
        if self.variant.spec.noisy:  # All but three compare two answers for one essay.
            single = ("within-prompt protocol", "odd essays", "embed")
            checks |= {name: lambda: "its answers are noisy" for name in checks if name not in single}
        return checks

    def split(self, strict: bool = False, protocol: ProtocolName | None = None) -> Split:
        corpus, spec = load_corpus("demo"), self.variant.spec
        splits = splits_of(
            corpus,
            _TARGET,
            protocol or min(spec.protocols),
            traits=[trait for trait in spec.default_traits if trait in corpus.traits],
            strict=strict,
        )
        split = next(splits)
        if spec.trains:
            return split
        return replace(split, test=split.test.take(slice(_COSTLY_ESSAYS)), rows=split.rows[:_COSTLY_ESSAYS])

    def fit(self, split: Split, seed: int = _SEED) -> _Fit:
        fitted = fit_model(self.variant, split.task, seed, quick=True)
        return _Fit(fitted.model, split, declared_essays(fitted.spec, split.test), fitted.predict(split.test))

    @cached_property
    def standard(self) -> _Fit:
        return self.fit(self.split())

    @cached_property
    def strict(self) -> _Fit:
        return self.fit(self.split(strict=True))

    def fits(self) -> None:
        if prepare := getattr(self.variant.build(quick=True), "prepare", None):
            prepare(declared_essays(self.variant.spec, self.split().test))
        assert self.standard

    def masks(self) -> str | None:
        """With all given scores high, a trait comes out low only if absent scores were taken for low."""
        if not self.variant.spec.trains:
            return "the model does not train"
        split = self.split()
        task, whole = split.task, split.task.train.mask.all(axis=0)
        if whole.all() or not whole.any():
            return "the model's traits give nothing to compare"

        def raised(essays: ScoredEssays) -> ScoredEssays:
            return replace(essays, scores=0.7 + 0.3 * essays.scores)

        task = replace(task, train=raised(task.train), dev=raised(task.dev))
        means = self.fit(replace(split, task=task)).predicted.mean(axis=0)
        for trait, mean in zip(np.array(task.traits)[~whole], means[~whole], strict=True):
            if mean < min(0.4, means[whole].min() - 0.2):
                raise AesbenchError(
                    f"Every given {trait} score was above 0.7, but predictions average {mean:.2f}. An absent "
                    "score is not 0: train on those where task.train.mask is true."
                )
        return None

    def repeats(self) -> None:
        _same(
            self.fit(self.split()).predicted,
            self.standard.predicted,
            "Two fits with one seed differ by {}. Draw all randomness from context.seed.",
            tolerance=1e-6,
        )
        if self.variant.spec.deterministic:
            message = "Another seed changes the scores by {}, so the spec must not say deterministic=True."
            _same(self.fit(self.split(), seed=_SEED + 1).predicted, self.standard.predicted, message)

    def declares_prompts(self) -> None:
        if not (spec := self.variant.spec).reads_prompts:
            told = _Trial(replace(self.variant, spec=replace(spec, reads_prompts=True)))
            message = "Given the prompts' descriptions, its scores would differ by {}. " + _NO_DESCRIPTIONS
            if "same seed, same scores" not in self.failed:
                _same(told.standard.predicted, self.standard.predicted, message)

    def ignores_order(self) -> None:
        model, essays, predicted = self.standard.model, self.standard.essays, self.standard.predicted
        _same(
            model.predict(essays), predicted, "A second call of predict differs by {}. Is dropout still on?"
        )
        order = np.random.default_rng(_SEED).permutation(len(essays))
        message = "Shuffling the essays changes their scores by {}. Return the rows in the order given."
        _same(model.predict(essays.take(order)), predicted[order], message)

    def declares_access(self) -> None:
        if self.variant.spec.target_access == "none":
            fit = self.standard
            check_alone(fit.model, fit.essays, fit.predicted, strict=False, sample=8)

    def is_strict(self) -> str | None:
        if self.variant.spec.needs_target_essays:
            return "the model needs target essays"
        check_alone(self.strict.model, self.strict.essays, self.strict.predicted, strict=True, sample=8)
        return None

    def fits_within_prompt(self) -> str | None:
        if "within-prompt" not in self.variant.spec.protocols:
            return "the spec leaves it out"
        self.fit(self.split(protocol="within-prompt"))
        return None

    def scores_odd_essays(self) -> None:
        split = replace(self.standard.split, test=self.standard.essays)
        texts = np.array([*_ODD_ESSAYS, *split.test.texts[len(_ODD_ESSAYS) :]], object)
        try:
            checked_predictions(self.standard.model, replace(split.test, texts=texts), split.task.traits)
        except AesbenchError:
            raise AesbenchError("Empty, wordless and very long essays must get finite scores too.") from None

    def saves(self) -> str | None:
        if not hasattr(self.standard.model, "save"):
            return "without save, 'aesbench train' cannot use the model"
        for fit in [self.standard] if "strict" not in vars(self) else [self.standard, self.strict]:
            with tempfile.TemporaryDirectory() as folder:
                fit.model.save(Path(folder))
                loaded: Any = self.variant.build(quick=True)
                loaded.load(Path(folder))
                _same(loaded.predict(fit.essays), fit.predicted, "After load, scores differ by {}.")
        return None

    def embeds(self) -> str | None:
        if not hasattr(self.standard.model, "embed"):
            return "the model has no embed"
        essays = self.standard.essays
        try:
            vectors = np.asarray(self.standard.model.embed(essays), float)
        except NotImplementedError as error:
            return str(error)
        if vectors.ndim != 2 or len(vectors) != len(essays) or not np.isfinite(vectors).all():
            raise AesbenchError(
                f"embed must return a finite vector for each essay, not shape {vectors.shape}."
            )
        return None


def _same(found: Any, expected: np.ndarray, message: str, tolerance: float = TOLERANCE) -> None:
    gap = np.abs(np.asarray(found, float) - expected).max()
    if not gap <= tolerance:
        raise AesbenchError(message.format(f"{gap:.2g}"))
