"""Finding a published corpus's files among the folders, zip archives and files that a user names."""

import logging
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from aesbench.errors import AesbenchError

log = logging.getLogger(__name__)
MAX_FILE_BYTES = 2**30


def check_size(name: object, size: int) -> None:
    """Refuse a file that is too large, before it is unpacked or read."""
    if size > MAX_FILE_BYTES:
        raise AesbenchError(
            f"{name} holds {size / 2**20:,.0f} MiB unpacked; the limit is {MAX_FILE_BYTES / 2**20:,.0f} MiB."
        )


@dataclass(frozen=True)
class File:
    """A file on disk, or a member of the zip archive at ``path``."""

    path: Path
    archive: zipfile.ZipFile | None = None
    member: str = ""

    def __str__(self) -> str:
        return str(self.path / self.member.lstrip("/"))

    def read(self) -> bytes:
        if self.archive is None:
            if self.path.is_dir() or not self.path.exists():
                raise AesbenchError(
                    f"{self} {'is a folder, not a file' if self.path.is_dir() else 'does not exist'}."
                )
            check_size(self, self.path.stat().st_size)
            return self.path.read_bytes()
        size = self.archive.getinfo(self.member).file_size
        check_size(self, size)
        try:
            with self.archive.open(self.member) as file:
                return file.read(size + 1)  # Never unpacks more than the archive states.
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise AesbenchError(f"Cannot unpack {self}: {error}. Unpack it yourself and try again.") from None


class FileSet:
    """The files at, under or zipped in some paths, by name in any letter case. Loose and shallow ones win."""

    def __init__(self, *paths: Path, password: str = "") -> None:
        self.paths, self.password = paths, password
        self.files: dict[str, File] = {}
        for file in sorted(self._walk(), key=lambda file: (bool(file.member), len(file.path.parts))):
            self.files.setdefault(Path(str(file)).name.lower(), file)

    def _walk(self) -> Iterator[File]:
        for root in self.paths:
            if not root.exists():
                raise AesbenchError(f"{root} does not exist.")
            for path in filter(Path.is_file, sorted(root.rglob("*")) if root.is_dir() else [root]):
                if path.suffix.lower() != ".zip":
                    yield File(path)
                    continue
                try:
                    archive = zipfile.ZipFile(path)
                except zipfile.BadZipFile:
                    log.warning("Skipping %s: it is not a whole zip archive.", path)
                    continue
                archive.setpassword(self.password.encode())
                yield from (File(path, archive, member) for member in archive.namelist())

    def get(self, name: str) -> File | None:
        return self.files.get(name.lower())

    def require(self, *names: str) -> list[File]:
        if missing := [name for name in names if not self.get(name)]:
            raise self.lacks(", ".join(missing))
        return [self.files[name.lower()] for name in names]

    def lacks(self, what: str) -> AesbenchError:
        return AesbenchError(f"Cannot find {what} in {', '.join(map(str, self.paths))}.")
