"""Finding a published corpus's files among the folders, zip archives and files that a user names."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from aesbench.errors import AesbenchError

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
    member: str = ""

    def __str__(self) -> str:
        return str(self.path / self.member)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name or self.path.name

    def read(self, password: str = "") -> bytes:
        if not self.member:
            check_size(self, self.path.stat().st_size)
            return self.path.read_bytes()
        try:
            with zipfile.ZipFile(self.path) as archive:
                check_size(self, archive.getinfo(self.member).file_size)
                return archive.read(self.member, password.encode())
        except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise AesbenchError(f"Cannot unpack {self}: {error}. Unpack it yourself and try again.") from None


class Sources:
    """The files at, under or zipped in some paths, by name in any letter case. Loose and shallow ones win."""

    def __init__(self, *paths: Path) -> None:
        self.paths = paths
        self.files: dict[str, File] = {}
        for file in sorted(self._walk(), key=lambda file: (bool(file.member), len(file.path.parts))):
            self.files.setdefault(file.name.lower(), file)

    def _walk(self) -> Iterator[File]:
        for root in self.paths:
            if not root.exists():
                raise AesbenchError(f"{root} does not exist.")
            for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
                if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
                    with zipfile.ZipFile(path) as archive:
                        yield from (File(path, member) for member in archive.namelist())
                elif path.is_file():
                    yield File(path)

    def get(self, name: str) -> File | None:
        return self.files.get(name.lower())

    def require(self, *names: str) -> list[File]:
        if missing := [name for name in names if not self.get(name)]:
            raise AesbenchError(f"Cannot find {', '.join(missing)} in {', '.join(map(str, self.paths))}.")
        return [self.files[name.lower()] for name in names]
