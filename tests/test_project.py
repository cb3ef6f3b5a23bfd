"""Rules of the tree as a whole."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import aesbench
import aesbench.nn
import aesbench.text

ROOT = Path(__file__).parents[1]
PUBLIC = {"aesbench": aesbench, "aesbench.nn": aesbench.nn, "aesbench.text": aesbench.text}
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("leaderboards/*.md")])


def test_the_wheel_lists_every_package():
    """One that is missing from the list works in a checkout and is absent after installation."""
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join([name, *path.parent.relative_to(ROOT / folder).parts])
        for name, folder in build["package-dir"].items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found == set(build["packages"])


def test_plugins_use_only_the_public_api():
    for path in ROOT.glob("plugins/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = (
                    [node.module] if isinstance(node, ast.ImportFrom) else [name.name for name in node.names]
                )
                assert all(each in PUBLIC for each in modules if each.startswith("aesbench.")), path


@pytest.mark.parametrize("module", PUBLIC)
def test_every_public_name_is_in_the_reference(module):
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    for name in PUBLIC[module].__all__:
        assert getattr(PUBLIC[module], name) is not None
        assert re.search(rf"`(\w+\.)*{name}\b", reference), name


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", "numpy"),
        ("models", "numpy"),
        ("compare plaes@paper pmaes@paper --ttest", "torch"),
        ("leaderboard", "torch"),
    ],
)
def test_light_commands_import_nothing_heavy(command, unwanted):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "aesbench", *command.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert unwanted not in imported


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                link
            )


@pytest.mark.parametrize(
    ("command", "nearest"),
    [
        ("run plase", "plaes"),
        ("run plaes --seed 1", "--seeds"),
        ("run plaes --set epoch=1", "epochs"),
        ("compar", "compare"),
    ],
)
def test_a_typing_error_gets_one_line_with_the_nearest_name(command, nearest):
    result = subprocess.run(
        [sys.executable, "-m", "aesbench", *command.split()], capture_output=True, text=True
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode and nearest in line
