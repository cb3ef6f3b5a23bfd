"""The names of protocols, tracks and levels of target access."""

from typing import Literal

ProtocolName = Literal["cross-prompt", "within-prompt"]
Track = Literal["standard", "strict", "anchored"]
TargetAccess = Literal["none", "statistics", "training"]
