"""A trained model, and the folder that holds it.

The folder has ``scorer.json`` and a subfolder with the model's own files. The first names the second and is
written last, in one step, so a folder holds either the whole earlier model or the whole new one.
"""

import hashlib
import logging
import os
import shutil
import uuid
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec

from aesbench.cache import writing
from aesbench.errors import AesbenchError, first_few
from aesbench.files import check_format, digest, write_atomically
from aesbench.folders import cache_folder
from aesbench.models.fitting import seeded_model
from aesbench.models.spec import Model
from aesbench.models.variant import Variant
from aesbench.results.identity import codes_of
from aesbench.scoring.flags import Limits

log = logging.getLogger(__name__)
FORMAT = 1
MANIFEST = "scorer.json"


class HeldOut(msgspec.Struct, frozen=True):
    """The mean QWK of a model on prompts that it was not trained on, from the runs in ``source``.

    Attributes:
        corpora: The corpora that it was measured on, each left out of training as a whole. If there are none,
            it was measured on left-out prompts of the training corpus.
    """

    qwk: float
    prompts: int
    source: str
    corpora: list[str] = []


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """What a saved model is.

    Attributes:
        model: Its registered name; ``variant`` adds the settings that differed from the defaults.
        config: Every setting, so that later defaults do not matter.
        inputs: Fingerprints of the files and outside models that it read.
        on_curve: An essay's score depends on the others that are scored with it.
        prompts: The ids of the prompts that it was trained on, and ``genres`` theirs.
        state: The subfolder of the model's own files, whose SHA-256 sums are in ``files``.
    """

    format: int = FORMAT
    model: str
    variant: str
    code: str
    config: dict[str, Any]
    inputs: dict[str, str]
    seed: int
    track: str
    on_curve: bool
    dataset: str
    synthetic: bool
    shortened: bool
    prompts: list[str]
    genres: list[str]
    traits: list[str]
    held_out: HeldOut | None
    limits: Limits
    versions: dict[str, str]
    state: Annotated[str, msgspec.Meta(pattern=r"^state-[0-9a-f]+$")] = "state-0"
    files: dict[str, str] = {}

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (path := folder / MANIFEST).is_file():
            raise AesbenchError(
                f"{folder} holds no saved model. Make one with: aesbench train MODEL --out DIR"
            )
        try:
            check_format(path, content := path.read_bytes(), FORMAT)
            return msgspec.json.decode(content, type=cls)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise AesbenchError(f"{path} is damaged: {error}.") from None

    def summary(self) -> str:
        """What the model is, and how well it is known to do."""
        corpus = (
            f"{self.dataset} (synthetic essays: for trying things out only)"
            if self.synthetic
            else self.dataset
        )
        text = (
            f"{self.variant}, {self.track} track, trained {'briefly ' if self.shortened else ''}on {corpus}. "
        )
        if self.held_out and self.held_out.corpora:
            text += (
                f"On corpora that it was not trained on ({', '.join(self.held_out.corpora)}), its mean QWK "
                f"is {self.held_out.qwk:.3f} in {self.held_out.source} runs."
            )
        elif self.held_out:
            text += (
                f"Its held-out QWK there is {self.held_out.qwk:.3f}, the mean over {self.held_out.prompts} "
                f"unseen prompts in {self.held_out.source} runs. It may be lower on other essays."
            )
        else:
            text += "Its held-out QWK has not been measured."
        return (
            f"{text} It grades on a curve: each score depends on the other essays." if self.on_curve else text
        )


@dataclass(frozen=True)
class Scorer:
    """A fitted ``model`` with its ``manifest``. Give it to ``aesbench.score``."""

    model: Model
    manifest: Manifest

    def save(self, folder: Path) -> None:
        """Write the model, in place of any earlier one. Other files in the folder stay."""
        state = folder / f"state-{uuid.uuid4().hex[:8]}"
        lock = cache_folder() / "saving" / digest(os.fsencode(folder.resolve()))
        with writing(lock):  # One save at a time, or it would remove the other's files.
            try:
                state.mkdir(parents=True)
                self.model.save(state)  # type: ignore[attr-defined]
                for path in filter(Path.is_file, state.rglob("*")):
                    with suppress(PermissionError), path.open("ab") as file:
                        os.fsync(file.fileno())
                manifest = msgspec.structs.replace(self.manifest, state=state.name, files=_sums(state))
                content = msgspec.json.format(msgspec.json.encode(manifest, order="deterministic"), indent=1)
                write_atomically(folder / MANIFEST, content + b"\n")
            finally:
                _remove_unused_states(folder, state)

    @classmethod
    def load(cls, folder: Path) -> Self:
        manifest = Manifest.read(folder)
        try:
            variant = Variant.parse(manifest.model, manifest.config)
        except AesbenchError as error:
            raise AesbenchError(f"{folder} needs the plugin that it was trained with. {error}") from None
        _check_code(folder, manifest, variant)
        found = _sums(folder / manifest.state)
        if damaged := [name for name, expected in manifest.files.items() if found.get(name) != expected]:
            raise AesbenchError(f"{folder} is damaged: {first_few(damaged)} is missing or has changed.")
        model = seeded_model(variant, manifest.seed)
        model.load(folder / manifest.state)  # type: ignore[attr-defined]
        return cls(model, manifest)


def load_scorer(folder: Path | str) -> Scorer:
    """Load what ``train`` saved. The model is found by its registered name, and no saved code runs."""
    return Scorer.load(Path(folder))


def unused_id(taken: Collection[str]) -> str:
    """An id for a new prompt. Models remember prompts by id, so it is none that they were trained on."""
    return next(id_ for number in count(1) if (id_ := f"new-{number}") not in taken)


def _remove_unused_states(folder: Path, new: Path) -> None:
    """Keep the subfolder that ``scorer.json`` names now. Others are from earlier or stopped saves."""
    try:
        unused = set(folder.glob("state-" + "[0-9a-f]" * 8)) - {folder / Manifest.read(folder).state}
    except AesbenchError:
        unused = {new}
    for state in unused:
        shutil.rmtree(state, ignore_errors=True)


def _check_code(folder: Path, manifest: Manifest, variant: Variant) -> None:
    """Refuse what would give wrong scores: a newer model, or other files in place of those that it read."""
    version = manifest.code.partition("+")[0]
    if version.isdecimal() and int(version) > variant.spec.version:
        raise AesbenchError(f"{folder} was saved by a newer version of {manifest.model}. Upgrade to load it.")
    if manifest.code not in codes_of(manifest.model):
        log.warning(
            "The code of %s has changed since %s was trained. Scores may differ.", manifest.model, folder
        )
    inputs = manifest.inputs
    with suppress(AesbenchError, OSError):  # A model that still needs a missing file says so itself.
        inputs = dict(variant.spec.inputs(variant.config()))
    # Release 0.1 saved a hub encoder's name without its revision.
    checked = {key: saved for key, saved in manifest.inputs.items() if saved != manifest.config.get(key)}
    if changed := [key for key, saved in checked.items() if inputs.get(key, saved) != saved]:
        raise AesbenchError(
            f"The {first_few(changed)} of {manifest.variant} has changed since {folder} was trained. "
            "Put it back, or train again."
        )


def _sums(folder: Path) -> dict[str, str]:
    files = filter(Path.is_file, sorted(folder.rglob("*")))
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }
