"""Where an outside plugin's runs came from: its git commit, and a copy of its source beside them."""

import io
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path

from aesbench.files import digest, write_atomically
from aesbench.models.registry import plugin_code_of
from aesbench.results.record import Record
from aesbench.results.store import Store


def commit_of(model: str) -> str:
    """The commit of the repository that tracks a plugin, with ``-dirty`` after an uncommitted edit."""
    code = plugin_code_of(model)
    files = [path for path, _ in code.modules.values()] if code else []
    with suppress(OSError, subprocess.CalledProcessError):  # There is no git, or no such repository.
        for file in files[:1]:
            _git(file, "ls-files", "--error-unmatch", file.name)
            return _git(file, "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*")
    return ""


def _git(file: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(file.parent), *arguments]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()


def source_path(store: Store, record: Record) -> Path:
    """The zip archive of a run's source. Runs with the same code share it."""
    return store.path(record.dataset, record.model, "").with_name(f"source-{digest(record.code)}.zip")


def keep_source(store: Store, record: Record) -> None:
    """Keep the source of the plugin that has just made a run. It is never published."""
    if (code := plugin_code_of(record.model)) and not (path := source_path(store, record)).exists():
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, (file, source) in code.modules.items():
                folders = name.split(".") if file.name == "__init__.py" else name.split(".")[:-1]
                archive.writestr("/".join([*folders, file.name]), source)
        write_atomically(path, content.getvalue())
