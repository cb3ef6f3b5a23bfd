"""What a plugin declares about a model, and what the model must do."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any, Protocol, get_args

from aesbench.errors import AesbenchError, unknown
from aesbench.protocol.tracks import ProtocolName, TargetAccess

if TYPE_CHECKING:
    import numpy as np

    from aesbench.data.essays import Essays
    from aesbench.protocol.context import Context
    from aesbench.protocol.task import Task


class Model(Protocol):
    """A scorer, built as ``cls(config)``.

    Optional methods:

    - ``save(folder)`` and ``load(folder)`` write and restore the fitted state, without pickles. ``load`` is
      called on a model freshly built from the same config.
    - ``embed(essays)`` returns one vector for each essay.
    - ``estimate(task, essays)`` returns what predicting them would cost, such as ``{"calls": 120}``, for
      ``run --dry-run``. It is called on an unfitted model, and must cost nothing itself.
    - ``prepare(essays)`` is called once, before any run starts, with a whole unscored corpus. It may only
      fill caches, so that parallel runs do not repeat slow work.
    """

    def fit(self, task: Task, context: Context) -> None:
        """Learn from ``task.train``, choosing among epochs and settings on ``task.dev``."""

    def predict(self, essays: Essays) -> np.ndarray:
        """Unrounded scores in 0..1: a row for each essay and a column for each of ``task.traits``."""


@dataclass(frozen=True)
class NoSettings:
    """The config of a model that has no settings."""


@dataclass(frozen=True)
class ModelSpec:
    """A model's description. It must be cheap to import, so heavy code stays behind ``factory``.

    Attributes:
        factory: The model class, or its import string ``package.module:Class``.
        config: The default settings, as a frozen dataclass instance.
        version: Raise it whenever the same settings would give other predictions.
        target_access: What the model does with unscored target essays on the standard track. With
            ``statistics`` it may scale by the cohort given to ``predict``; with ``training`` it also gets
            ``task.target_essays``.
        needs_target_essays: The model cannot train without them, so it has no strict form.
        reads_prompts: It is given prompts' task, grade and genre, and a change to those makes new runs.
            Otherwise a prompt has only its id and scales.
        quick: The settings that ``--quick`` lowers. A run with one below its default counts as shortened.
        full_from: For such a setting, a value below the default from which a run still counts as full.
        inputs: For a config, a fingerprint of each setting that names a file or an outside model. It stands
            in for the setting in the run's identity.
        default_traits: The traits that it trains on unless told otherwise; empty for all.
        uses_gpu: It trains on ``context.device``.
        thread_safe: It keeps no global state, random generators included, so that several runs can share a
            process and with it a GPU.
        reads_rubrics: It is also given prompts' verbatim wording, source passage and rubrics.
        trains: If false, it learns nothing from source essays: it is given none, is asked for no dev scores,
            runs one seed unless told otherwise, and is tried on a few essays before the rest.
        noisy: Asked twice, it may answer differently. Its scores are then not checked against each other.
        deterministic: The seed changes nothing, so one seed is run, and tables ask for no more.
        display_name, bibtex: Its name and its BibTeX entry in a paper's table.
        baseline: Leaderboards test every row against it.
        metric_setting: The setting that names the metric which the model is tuned for, if it has one.
        shown_notes: For a numeric note that tables should show, its wording. ``{mean}`` and ``{total}`` stand
            for its figure over a row's runs, as in ``"{mean:.0%} of words covered"``.
        embedding_stages: The stages of training that ``embed(essays, stage=...)`` takes, the last one last.
        level_bounds: The normalised scores up to which an essay is low, and from which it is high, in the
            report's map of essay vectors.
        by_settings: For a config, the fields of this spec that are different with those settings.
    """

    name: str
    factory: str | Callable[[Any], Model]
    summary: str = ""
    config: Any = NoSettings()
    version: int = 1
    paper: str = ""
    target_access: TargetAccess = "none"
    needs_target_essays: bool = False
    reads_prompts: bool = False
    protocols: tuple[ProtocolName, ...] = ("cross-prompt", "within-prompt")
    quick: Mapping[str, Any] = field(default_factory=dict)
    inputs: Callable[[Any], Mapping[str, str]] = lambda config: {}
    default_traits: tuple[str, ...] = ()
    uses_gpu: bool = False
    thread_safe: bool = False
    full_from: Mapping[str, float] = field(default_factory=dict)
    reads_rubrics: bool = False
    trains: bool = True
    noisy: bool = False
    deterministic: bool = False
    baseline: bool = False
    display_name: str = ""
    bibtex: str = ""
    metric_setting: str = ""
    shown_notes: Mapping[str, str] = field(default_factory=dict)
    embedding_stages: tuple[str, ...] = ()
    level_bounds: tuple[float, float] = (0.4, 0.8)
    by_settings: Callable[[Any], Mapping[str, Any]] = lambda config: {}

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.+-]*", self.name):
            raise AesbenchError(f"'{self.name}' cannot name a model. Use letters, digits and hyphens.")
        if not is_dataclass(self.config) or isinstance(self.config, type):
            raise AesbenchError(f"The config of {self.name} must be an instance of a dataclass.")
        if self.needs_target_essays and self.target_access != "training":
            raise AesbenchError(f'{self.name} needs target essays, so it must say target_access="training".')
        settings = [each.name for each in fields(self.config)]
        for kind, names, valid in (
            ("target access", [self.target_access], get_args(TargetAccess)),
            ("protocol", self.protocols, get_args(ProtocolName)),
            ("quick setting", [*self.quick, *self.full_from], settings),
            ("metric setting", filter(None, [self.metric_setting]), settings),
        ):
            if wrong := [name for name in names if name not in valid]:
                raise unknown(kind, wrong[0], valid)
