"""The source code of outside plugins.

It is read once, and both hashed and imported from that copy. So the code that runs is the code that names the
run, whatever Python's bytecode cache holds and whatever is edited meanwhile.
"""

import ast
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import Self

_IMPORT_STRING = re.compile(r"(\w+)[\w.]*:[\w.]+")
_NEVER_OWN = {"aesbench", "aesbench_plugins", "__main__", *sys.stdlib_module_names}
_served: dict[str, tuple[Path, bytes]] = {}


@dataclass(frozen=True)
class PluginCode:
    """A plugin's modules by name, each with its file and content. ``root`` names the top-level one."""

    modules: dict[str, tuple[Path, bytes]]
    root: str = ""

    @classmethod
    def read(cls, name: str, root: Path, is_own: Callable[[Path], bool]) -> Self:
        """Read a top-level module or package, and whatever else of its author's it imports."""
        invalidate_caches()  # A module may be newer than Python's listing of its folder.
        modules, pending, seen = {}, [(name, root)], {name, *_NEVER_OWN}
        while pending:
            for module, path in _modules(*pending.pop()):
                modules[module] = path, path.read_bytes()
                for other in _imports(modules[module][1]) - seen:
                    seen.add(other)
                    if (found := _candidate(other, root.parent)) and is_own(found):
                        pending.append((other, found))
        return cls(modules, name)

    def imports(self, library: str) -> bool:
        return any(library in _imports(content) for _, content in self.modules.values())

    def serve(self) -> None:
        """Import these modules from this copy from now on."""
        for name, module in self.modules.items():
            if _served.get(name, module) != module:
                sys.modules.pop(name, None)
        _served.update(self.modules)
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)

    def withdraw(self) -> None:
        """Forget these modules, so that the next import runs them again."""
        for name in self.modules:
            sys.modules.pop(name, None)
            _served.pop(name, None)


def locate(name: str) -> Path | None:
    """The file or folder of a top-level module, without running it."""
    with suppress(ValueError):  # A module made in memory has no spec.
        if (spec := find_spec(name)) and (
            place := [*(spec.submodule_search_locations or ()), spec.origin][0]
        ):
            return Path(place)
    return None


def own_module(name: str) -> Path | None:
    """The file or folder of a top-level module that its user may edit, as opposed to an installed library."""
    path = None if not name or name in _NEVER_OWN else locate(name)
    return path if path and path.exists() and not _holds_libraries(path.parent) else None


def _candidate(name: str, folder: Path) -> Path | None:
    """A module that lies beside the plugin, or in a checkout where it may be edited."""
    path = locate(name)
    if path and path.exists() and (path.parent == folder or not _holds_libraries(path.parent)):
        return path
    return None


@cache
def _holds_libraries(folder: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(folder.parts)) or any(folder.glob("*.dist-info"))


def _modules(name: str, root: Path) -> Iterator[tuple[str, Path]]:
    if root.is_file() and root.suffix == ".py":
        yield name, root
    for path in sorted(root.rglob("*.py")):
        parts = path.relative_to(root).with_suffix("").parts
        if not any(part.startswith(".") for part in parts):  # Editors keep their copies under such names.
            yield ".".join([name, *parts]).removesuffix(".__init__"), path


@cache
def _imports(content: bytes) -> set[str]:
    """The top-level names in a module's import statements and import strings."""
    names: set[str] = set()
    with suppress(SyntaxError, ValueError):  # Importing it will say so.
        for node in ast.walk(ast.parse(content)):
            match node:
                case ast.Import(names=aliases):
                    names.update(alias.name for alias in aliases)
                case ast.ImportFrom(module=str(module), level=0):
                    names.add(module)
                case ast.Constant(value=str(text)) if found := _IMPORT_STRING.fullmatch(text):
                    names.add(found[1])
    return {name.partition(".")[0] for name in names}


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(_served[fullname][1], self.path, "exec", dont_inherit=True)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in _served:
            return None
        file = str(_served[name][0])
        return spec_from_file_location(name, file, loader=_Loader(name, file))
