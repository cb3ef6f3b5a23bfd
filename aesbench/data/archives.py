"""The files at, under or packed in the paths that a user names, read within a size limit."""

import bz2
import gzip
import logging
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from aesbench.errors import AesbenchError

log = logging.getLogger(__name__)
MAX_FILE_BYTES = 2**30
_COMPRESSED: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)
_SYSTEM_FILES = (".", "~$", "__macosx", "thumbs.db", "desktop.ini")


def check_size(name: object, size: int, limit: int | None = None) -> None:
    """Refuse a file that is too large, before it is unpacked or read."""
    limit = limit or MAX_FILE_BYTES
    if size > limit:
        raise AesbenchError(f"{name} is too large: the limit is {limit / 2**20:,.0f} MiB, unpacked.")


@dataclass(frozen=True)
class File:
    """A file on disk, or a member of the zip archive at ``path``."""

    path: Path
    archive: zipfile.ZipFile | None = None
    member: str = ""

    def __str__(self) -> str:
        return str(self.path / self.member.lstrip("/"))

    @property
    def suffix(self) -> str:
        """The extension that names its format: ``.csv`` for ``essays.CSV.gz``."""
        path = Path(str(self).lower())
        return Path(path.stem).suffix if path.suffix in _COMPRESSED else path.suffix

    def read(self, limit: int | None = None) -> bytes:
        """Its content, decompressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``."""
        if self.path.is_dir() or not self.path.exists():
            problem = "is a folder, not a file" if self.path.is_dir() else "does not exist"
            raise AesbenchError(f"{self} {problem}.")
        size = self.archive.getinfo(self.member).file_size if self.archive else self.path.stat().st_size
        check_size(self, size, limit)
        decompress = _COMPRESSED.get(Path(str(self)).suffix.lower())
        if not (self.archive or decompress):
            return self.path.read_bytes()
        try:
            with self.archive.open(self.member) if self.archive else self.path.open("rb") as file:
                if not decompress:
                    return file.read(size + 1)  # Never unpacks more than the archive states.
                stream, size = decompress(file), 0
                for block in iter(partial(stream.read, 2**20), b""):  # These formats state no size.
                    check_size(self, size := size + len(block), limit)
                stream.seek(0)
                return stream.read()
        except _UNPACKING_ERRORS as error:
            raise AesbenchError(f"Cannot unpack {self}: {error}. Unpack it yourself and try again.") from None


def files_in(path: Path) -> list[File]:
    """The file at ``path``, or those in that folder or zip archive, without hidden and system files."""
    if path.is_dir():
        files = [File(each) for each in sorted(path.rglob("*")) if each.is_file()]
    elif path.suffix.lower() == ".zip" and path.exists():
        try:
            files = _members(path)
        except zipfile.BadZipFile:
            raise AesbenchError(f"{path} is not a whole zip archive. Download or pack it again.") from None
        check_size(path, sum(file.archive.getinfo(file.member).file_size for file in files if file.archive))
    else:
        return [File(path)]
    files = [file for file in files if not _is_hidden(Path(str(file)).relative_to(path))]
    if not files:
        raise AesbenchError(f"{path} has no files.")
    only_a_zip = path.is_dir() and len(files) == 1 and files[0].suffix == ".zip"
    return files_in(files[0].path) if only_a_zip else files


def _is_hidden(path: Path) -> bool:
    return any(part.lower().startswith(_SYSTEM_FILES) for part in path.parts)


def _members(path: Path, password: str = "") -> list[File]:
    archive = zipfile.ZipFile(path)
    archive.setpassword(password.encode())
    return [File(path, archive, name) for name in sorted(archive.namelist()) if not name.endswith("/")]


class FileSet:
    """The files at, under or zipped in some paths, by name in any letter case. Loose and shallow ones win."""

    def __init__(self, *paths: Path, password: str = "") -> None:
        self.paths, self.password = paths, password
        self._all = list(self._walk())
        self.files: dict[str, File] = {}
        for file in sorted(self._all, key=lambda file: (bool(file.member), len(file.path.parts))):
            self.files.setdefault(Path(str(file)).name.lower(), file)

    def __iter__(self) -> Iterator[File]:
        """Every file, including those that share a name."""
        return iter(self._all)

    def _walk(self) -> Iterator[File]:
        for root in self.paths:
            if not root.exists():
                raise AesbenchError(f"{root} does not exist.")
            for path in filter(Path.is_file, sorted(root.rglob("*")) if root.is_dir() else [root]):
                try:
                    yield from (
                        _members(path, self.password) if path.suffix.lower() == ".zip" else [File(path)]
                    )
                except zipfile.BadZipFile:
                    log.warning("Skipping %s: it is not a whole zip archive.", path)

    def get(self, name: str) -> File | None:
        return self.files.get(name.lower())

    def require(self, *names: str) -> list[File]:
        if missing := [name for name in names if not self.get(name)]:
            raise self.lacks(", ".join(missing))
        return [self.files[name.lower()] for name in names]

    def lacks(self, what: str) -> AesbenchError:
        return AesbenchError(f"Cannot find {what} in {', '.join(map(str, self.paths))}.")
