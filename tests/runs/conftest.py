import subprocess
import sys
import time
from pathlib import Path

import pytest

import aesbench
from aesbench.models.registry import unload_plugin

PUPPETS = Path(__file__).with_name("puppets.py").resolve()


class Stage:
    """Starts commands on the puppets, and reads what they did."""

    def __init__(self, folder):
        self.folder, self.commands = folder, []

    def notes(self, name="fits"):
        path = self.folder / name
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def start(self, *arguments, plugin=PUPPETS, **popen):
        command = [sys.executable, "-m", "aesbench", "run", "--dataset", "demo", "--seeds", "12"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.commands.append(subprocess.Popen([*command, "--plugin", plugin, *arguments], **pipes, **popen))
        return self.commands[-1]

    def finish(self, command):
        """The exit code, standard output and standard error."""
        out, err = command.communicate(timeout=120)
        return command.returncode, out, err

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            assert self.commands[-1].poll() is None, self.finish(self.commands[-1])
            time.sleep(0.05)

    def release(self):
        (self.folder / "go").touch()


@pytest.fixture
def stage(tmp_path, monkeypatch):
    monkeypatch.setenv("PUPPETS", str(tmp_path))
    aesbench.load_plugin(PUPPETS)
    stage = Stage(tmp_path)
    yield stage
    stage.release()
    for command in stage.commands:
        command.kill()
        command.wait()
    unload_plugin(PUPPETS)
