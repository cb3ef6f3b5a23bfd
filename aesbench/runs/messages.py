"""What a command and its workers say to each other, as lines of JSON."""

from typing import Any, Self

import msgspec

from aesbench.protocol.selection import Selection
from aesbench.runs.job import Job


class Order(msgspec.Struct, frozen=True):
    """A job, in terms that another process can look up.

    Attributes:
        shared: Run it in a thread, beside other runs.
        wait: If another command is making this run, wait for it.
    """

    key: str
    model: str
    settings: dict[str, Any]
    selection: Selection
    target: str
    seed: int
    code: str
    left_out: bool
    shared: bool = False
    wait: bool = False

    @classmethod
    def of(cls, job: Job) -> Self:
        variant, selection = job.experiment.variant, job.experiment.selection
        return cls(
            job.key,
            variant.spec.name,
            dict(variant.settings),
            selection,
            job.target.name,
            job.seed,
            job.experiment.code,
            job.left_out,
        )


class Progress(msgspec.Struct, tag=True):
    """The share of a job that is done, and the seconds that this took, without one-off work."""

    key: str
    share: float
    seconds: float


class Notice(msgspec.Struct, tag=True):
    level: int
    text: str


class Done(msgspec.Struct, tag=True):
    """The run is in the store."""

    key: str


class Busy(msgspec.Struct, tag=True):
    """Another command is making the run."""

    key: str
    owner: str = "another command"


class Failed(msgspec.Struct, tag=True):
    """``trace`` is for errors that nobody foresaw. A ``fatal`` one would meet every later run too."""

    key: str
    reason: str
    trace: str = ""
    fatal: bool = False


Ending = Done | Busy | Failed
Event = Progress | Notice | Ending
