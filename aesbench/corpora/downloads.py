"""Downloading a corpus's pinned files."""

import hashlib
import logging
from pathlib import Path

import pooch

from aesbench.cache import private_folder
from aesbench.data.archives import FileSet
from aesbench.data.spec import CorpusSpec, Download
from aesbench.errors import AesbenchError
from aesbench.folders import cache_folder


def download(spec: CorpusSpec) -> Path:
    """A folder with the corpus's files, each checked against its SHA-256. Files already there are kept."""
    folder = private_folder(cache_folder() / "downloads") / spec.name
    pooch.get_logger().setLevel(logging.WARNING)
    for each in spec.downloads:
        try:
            _retrieve(each, folder / each.folder)
        except (AesbenchError, OSError, ValueError) as error:
            raise AesbenchError(
                f"Could not download {each.url}: {error}\n"
                f"If you have {spec.needs} in a folder, run: aesbench data add {spec.name} FOLDER"
            ) from None
    return folder


def _retrieve(each: Download, folder: Path) -> None:
    path = folder / each.url.rpartition("/")[2]
    pooch.retrieve(each.url, None if each.member else each.sha256, path.name, folder, progressbar=True)
    if each.member:
        try:
            content = FileSet(path, password=each.password).require(each.member)[0].read()
            if hashlib.sha256(content).hexdigest() != each.sha256:
                raise AesbenchError(f"the SHA256 hash of {each.member} does not match the known hash.")
        except AesbenchError:
            path.unlink()  # So that the next try downloads it again.
            raise
