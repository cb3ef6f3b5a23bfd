"""The whole of what a model may learn from."""

from dataclasses import dataclass
from functools import cached_property

from aesbench.data.corpus import Prompt
from aesbench.data.essays import Essays, ScoredEssays
from aesbench.protocol.tracks import ProtocolName


@dataclass(frozen=True, eq=False)
class Task:
    """One training problem.

    Attributes:
        train, dev: Scored source essays. ``dev`` is for choosing epochs and settings.
        targets: The prompts to be scored; empty when training for later use. A prompt has its description
            only if the model's spec says that it reads it.
        target_essays: Their unscored essays, if the model's spec asks for them and the track allows it.
        strict: Whether an essay's score must depend on that essay alone. If not, ``predict`` is given whole
            cohorts and may use their statistics.
    """

    train: ScoredEssays
    dev: ScoredEssays
    targets: tuple[Prompt, ...] = ()
    target_essays: Essays | None = None
    strict: bool = False
    protocol: ProtocolName = "cross-prompt"

    @property
    def traits(self) -> tuple[str, ...]:
        """The columns of all scores and predictions. Each has training scores."""
        return self.train.traits

    @cached_property
    def source(self) -> ScoredEssays:
        """The training essays, then the dev essays."""
        return self.train + self.dev
