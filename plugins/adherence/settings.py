"""The settings of the prompt adherence models."""

import hashlib
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from aesbench import AesbenchError, digest

VERSION = 1
SHIPPED_KEYWORDS = Path(__file__).with_name("asap.toml")
Metric = Literal["s1", "s2", "s3", "pc"]
FEATURE_TYPES = (
    "indexing",
    "ngrams",
    "thesis_keywords",
    "adherence_keywords",
    "topics",
    "rated_topics",
    "errors",
)


@dataclass(frozen=True)
class BaselineSettings:
    """Settings of ``svr-adherence-ri``.

    Attributes:
        metric: What C is tuned for on the dev essays.
        collection: A text file, or a folder of ``.txt`` files, for random indexing in place of the essays.
        keywords: A TOML file of keywords by prompt.
    """

    metric: Metric = "s3"
    collection: str = ""
    keywords: str = ""


@dataclass(frozen=True)
class Settings(BaselineSettings):
    """Settings of ``svr-adherence``. Each of ``FEATURE_TYPES`` is a switch.

    Attributes:
        ratings: A CSV file of rated topics. Without one, topics are rated against the keywords.
        ngram_count: How many n-grams to keep.
        topic_count, topic_sweeps: The size of the unrated topic model, and its passes of Gibbs sampling.
    """

    indexing: bool = True
    ngrams: bool = True
    thesis_keywords: bool = True
    adherence_keywords: bool = True
    topics: bool = True
    rated_topics: bool = True
    errors: bool = True
    ratings: str = ""
    ngram_count: int = 10_000
    topic_count: int = 1_000
    topic_sweeps: int = 100

    def __post_init__(self) -> None:
        if not any(getattr(self, name) for name in FEATURE_TYPES if name != "errors"):
            raise AesbenchError(
                "svr-adherence needs a feature type besides errors, which builds on the rest."
            )
        for name in ("ngram_count", "topic_count", "topic_sweeps"):
            if not 0 < getattr(self, name) < (2**15 if name == "topic_count" else 2**31):
                raise AesbenchError(f"svr-adherence cannot take {name}={getattr(self, name)}: out of range.")


def files_of(setting: str, name: str) -> list[Path]:
    """The file that a setting names. A collection may also be a folder of ``.txt`` files."""
    path = Path(name).expanduser()
    if path.is_file():
        return [path]
    if setting != "collection":
        raise AesbenchError(f"There is no {setting} file '{name}'.")
    if files := sorted(file for file in path.rglob("*") if file.suffix.lower() == ".txt" and file.is_file()):
        return files
    raise AesbenchError(f"The collection '{name}' is neither a file nor a folder with .txt files.")


def fingerprint(files: list[Path]) -> str:
    """A hash of the files' content, whatever their names."""
    return digest(sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files))


def file_fingerprints(config: BaselineSettings) -> dict[str, str]:
    """The content of the shipped keywords and of each file that the settings name."""
    named = {setting: getattr(config, setting, "") for setting in ("collection", "keywords", "ratings")}
    found = {setting: fingerprint(files_of(setting, name)) for setting, name in named.items() if name}
    return {"shipped_keywords": digest(tomllib.loads(SHIPPED_KEYWORDS.read_text("utf-8")))} | found
