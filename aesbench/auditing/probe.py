"""What a probe is. Plugins import this module, so it loads nothing heavy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from aesbench.errors import unknown

if TYPE_CHECKING:
    from random import Random

    from aesbench.data.corpus import Prompt

Expectation = Literal["fall", "not rise", "stay"]


@dataclass(frozen=True)
class ProbedEssay:
    """What a probe is given.

    Attributes:
        others: The texts of the corpus's essays on other prompts.
        random: Seeded by the probe's name and the essay's id, so that every model meets the same texts.
    """

    text: str
    prompt: Prompt
    others: Sequence[str]
    random: Random


@dataclass(frozen=True)
class Probe:
    """A change to an essay, for ``aesbench audit``.

    Attributes:
        change: Returns the new text. An essay that it leaves as it is does not count.
        should: What the score of a changed essay ought to do: ``fall``, ``not rise`` or ``stay``.
    """

    name: str
    change: Callable[[ProbedEssay], str]
    should: Expectation = "stay"

    def __post_init__(self) -> None:
        if self.should not in get_args(Expectation):
            raise unknown("expectation", self.should, get_args(Expectation))
