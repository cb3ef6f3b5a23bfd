"""Writing a new plugin package."""

import re
from pathlib import Path
from string import Template

from aesbench.errors import AesbenchError
from aesbench.files import write_atomically
from aesbench.models.registry import registered


def new_plugin(
    name: str, folder: Path | str | None = None, *, torch: bool = False, replace: bool = False
) -> Path:
    """Write an installable package with a working model and its test, by default into ``./NAME``.

    The model is built on scikit-learn, or with ``torch`` on stock PyTorch.
    Returns the folder. Files that are there already are overwritten only with ``replace``.
    """
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name):
        raise AesbenchError(f"'{name}' cannot name a plugin. Use lower-case letters, digits and hyphens.")
    taken = registered("aesbench_models").get(name)
    if name in ("plugins", "leaderboards") or (taken and (taken.built_in or not replace)):
        raise AesbenchError(f"The name '{name}' is taken. Choose another.")
    root, names = Path(folder or name), {"name": name, "package": f"aesbench_{name.replace('-', '_')}"}
    kind = "torch" if torch else "sklearn"
    files = {
        root / "pyproject.toml": "pyproject.toml",
        root / names["package"] / "__init__.py": f"{kind}-spec.py",
        root / names["package"] / "model.py": f"{kind}-model.py",
        root / "tests" / "test_model.py": "test_model.py",
    }
    if not replace and (there := next((path for path in files if path.exists()), None)):
        raise AesbenchError(f"{there} exists. Choose another folder, or overwrite it with --replace.")
    for path, template in files.items():
        text = (Path(__file__).with_name("templates") / f"{template}.txt").read_text("utf-8")
        write_atomically(path, Template(text).substitute(names).encode())
    return root
