"""What the readers of ELLIPSE, PERSUADE and ASAP 2.0 share: prompts known by title, and damaged ids."""

import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from aesbench.errors import first_few
from aesbench.files import digest


def prompt_id(title: str) -> str:
    """``Lunch menus`` gives ``lunch-menus``."""
    return "-".join(re.findall(r"\w+", title.lower()))


def descriptions(corpus: str) -> dict[str, dict[str, Any]]:
    """This project's description of each prompt of a corpus, by id."""
    return tomllib.loads(Path(__file__).with_name(f"{corpus}.toml").read_text("utf-8"))


def tell_apart(ids: np.ndarray, texts: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Ids made distinct where a spreadsheet has rounded them to one, as in ``1.99E+11``, and a note on it."""
    counts, ids = Counter(ids), ids.copy()
    clashes = [row for row, id_ in enumerate(ids) if counts[id_] > 1 and "E+" in id_]
    ids[clashes] = [f"{ids[row]}-{digest(texts[row])[:6]}" for row in clashes]
    return ids, (
        f"Told apart essays that shared a rounded id: {first_few(ids[clashes])}.",
    ) if clashes else ()
