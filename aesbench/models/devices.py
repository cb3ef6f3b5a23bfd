"""The devices that a model can be fitted on."""

import platform
import re
from functools import cache
from pathlib import Path

from aesbench.errors import AesbenchError


def check_device(device: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise AesbenchError(f"Unknown device '{device}'. Choose from: auto, cpu, cuda, cuda:N.")


def gpus_of(device: str) -> list[str]:
    """The GPUs that ``auto``, ``cpu``, ``cuda`` or ``cuda:N`` stands for."""
    check_device(device)
    if device == "cpu":
        return []
    import torch

    visible = [f"cuda:{index}" for index in range(torch.cuda.device_count() * torch.cuda.is_available())]
    gpus = [gpu for gpu in visible if device in ("auto", "cuda", gpu)]
    if not gpus and device != "auto":
        raise AesbenchError(
            f"There is no device {device}: torch {torch.__version__} sees {len(visible)} GPUs."
        )
    return gpus


def first_device(device: str, uses_gpu: bool) -> str:
    """Where one fit is made. Looking for a GPU imports torch, so it waits for a model that can use one."""
    return next(iter(gpus_of(device)), "cpu") if uses_gpu else "cpu"


@cache
def hardware(device: str) -> str:
    """The make and model of a device."""
    if device != "cpu":
        import torch

        return torch.cuda.get_device_name(device)
    if (info := Path("/proc/cpuinfo")).exists() and (
        name := re.search(r"model name\s*: (.+)", info.read_text())
    ):
        return name[1]
    return f"CPU ({platform.processor() or platform.machine()})"
