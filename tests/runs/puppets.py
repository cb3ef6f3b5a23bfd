"""A plugin whose models misbehave to order, and note what they do in the folder $PUPPETS."""

import ctypes
import os
import random
import signal
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
from threadpoolctl import threadpool_info

from aesbench import ModelSpec, hookimpl

TOGETHER = threading.Barrier(4, timeout=60)


@dataclass(frozen=True)
class Config:
    """``act`` is done on the targets in ``on``."""

    act: str = ""
    on: str = "1234"
    slope: float = 1.0
    epochs: int = 10


def note(file, line):
    with Path(os.environ["PUPPETS"], file).open("a") as notes:
        notes.write(f"{line}\n")


class Puppet:
    def __init__(self, config):
        self.config = config

    def prepare(self, essays):
        note("prepared", f"{len(essays)} {hasattr(essays, 'scores')}")
        note("cores", joblib.cpu_count())
        if self.config.act == "raise in prepare":
            raise ValueError("not prepared")

    def fit(self, task, context):
        target, self.traits = task.targets[0].id, len(task.traits)
        note("fits", f"{os.getpid()} {target} {context.seed}")
        context.note("threads", max(pool["num_threads"] for pool in threadpool_info()))
        context.note("main thread", threading.current_thread() is threading.main_thread())
        self.act, self.shift = self.config.act if target in self.config.on else "", 0
        for _ in context.progress(range(2)):
            self.misbehave()
        self.middle = np.log1p([len(text) for text in task.train.texts]).mean()

    def misbehave(self):
        match self.act:
            case "raise":
                raise ValueError("no luck [red]")
            case "segfault":
                ctypes.string_at(0)
            case "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            case "exit":
                sys.exit(3)
            case "print":
                print("chatter")
            case "meet":
                TOGETHER.wait()
            case "draw":
                self.shift = (np.random.random() + random.random() + hash("word") % 7) / 50
            case "draw from torch":
                import torch

                self.shift = torch.rand(1).item() / 10
            case "hang":
                ctypes.PyDLL(None).sleep(600)  # Native code that keeps the GIL.
            case "wait":
                while not Path(os.environ["PUPPETS"], "go").exists():
                    time.sleep(0.02)

    def predict(self, essays):
        lengths = np.log1p([len(text) for text in essays.texts])
        middle = lengths.mean() if self.act == "use cohort" else self.middle
        scores = 0.5 + self.shift + 0.4 * self.config.slope * (lengths - middle)
        return np.tile(scores[:, None], self.traits)


@hookimpl
def aesbench_models():
    usual = {"factory": Puppet, "config": Config(), "quick": {"epochs": 1}}
    return [
        ModelSpec("puppet", **usual),
        ModelSpec("gpu-puppet", uses_gpu=True, thread_safe=True, **usual),
        ModelSpec("lone-puppet", uses_gpu=True, **usual),
        ModelSpec("needy", target_access="training", needs_target_essays=True, **usual),
        ModelSpec("narrow", protocols=("within-prompt",), **usual),
    ]
