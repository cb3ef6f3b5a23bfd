"""Finding vector files and pretrained encoders, and naming them by what they hold."""

import hashlib
import re
from functools import cache
from pathlib import Path

from aesbench.errors import AesbenchError
from aesbench.files import digest

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(@\w[\w./-]*)?")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".csv", ".tsv", ".gz", ".zip")
_ENCODER_SUFFIXES = (".json", ".safetensors", ".txt", ".model", ".jinja")
_USUAL_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
_WANTED_FILES = ["*.json", "*.txt", "*.model", "*.codes", "*.jinja", "model*.safetensors"]

PINNED = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
}
"""These names always mean these revisions, so runs that use them can be identified without the hub."""


def local_path(source: str | Path) -> Path | None:
    """The file or folder that ``source`` names, or None for a name on the Hugging Face hub."""
    path = Path(source).expanduser()
    if source and path.exists():
        return path
    if isinstance(source, str) and _HUB_NAME.fullmatch(source) and path.suffix.lower() not in _FILE_SUFFIXES:
        return None
    raise AesbenchError(f"There is no file or folder '{source}'.")


def vectors_fingerprint(source: str | Path) -> str:
    """What identifies a vector file or an encoder on any machine.

    That is a hash of its content, or its hub name and revision. A pinned revision is left unsaid.
    """
    path = local_path(source)
    if path is None:
        name, commit = _hub_revision(str(source))
        return name if commit == PINNED.get(name) else f"{name}@{commit}"
    if path.is_dir():
        return digest({file.name: _hash(file) for file in path.iterdir() if file.suffix in _ENCODER_SUFFIXES})
    return _hash(path)


def encoder_folder(source: str | Path) -> Path:
    """The folder of an encoder's files. Those of a hub model are downloaded if need be."""
    if (folder := local_path(source)) is None:
        name, commit = _hub_revision(str(source))
        folder = _downloaded(name, commit, *_USUAL_FILES) or _snapshot(name, commit, _WANTED_FILES)
    if not any(folder.glob("*.safetensors")):
        raise AesbenchError(
            f"Could not load the encoder '{source}': it has no safetensors weights. Other formats can hold "
            "code, so they are not read. If you trust it, save it to a folder with save_pretrained."
        )
    return folder


def _hub_revision(source: str) -> tuple[str, str]:
    """The name and the commit that ``NAME`` or ``NAME@REVISION`` means.

    A branch or tag means the commit that was last downloaded, so the hub is asked only the first time.
    """
    name, _, revision = source.partition("@")
    revision = revision or PINNED.get(name, "main")
    if _COMMIT.fullmatch(revision):
        return name, revision
    return name, (
        _downloaded(name, revision, "config.json") or _snapshot(name, revision, ["config.json"])
    ).name


def _downloaded(name: str, revision: str, *files: str) -> Path | None:
    """The revision's folder in the hub's local cache, if it has all these files."""
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(name, file, revision=revision) for file in files]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def _snapshot(name: str, revision: str, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*")
        )
    except Exception as error:  # The hub's client raises its own errors and those of its HTTP library.
        raise loading_error(name, error) from None


def loading_error(source: str | Path, error: Exception) -> AesbenchError:
    cause = str(error).strip().partition("\n")[0]
    return AesbenchError(f"Could not load the encoder '{source}': {cause}")


def _hash(path: Path) -> str:
    status = path.stat()
    return _hash_once(path.resolve(), status.st_size, status.st_ctime_ns, status.st_mtime_ns)


@cache
def _hash_once(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
