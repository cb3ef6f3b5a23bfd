"""What identifies an experiment, a run and a piece of shared work.

A key is a hash of whatever can change a result, and of nothing else. Stored runs are found by their keys, so
the way that an existing part is hashed never changes. A new part is hashed only where it is in use.
"""

import ast
import dataclasses
import hashlib
import platform
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.essays import Essays
from aesbench.files import digest
from aesbench.models.fitting import declared_prompt
from aesbench.models.plugin_code import PluginCode
from aesbench.models.registry import find_model, plugin_code_of
from aesbench.models.variant import Variant
from aesbench.nn.settings import NN_VERSION
from aesbench.protocol.context import Context, WorkKey
from aesbench.protocol.selection import Selection
from aesbench.protocol.targets import Target
from aesbench.protocol.tracks import STANDARD, STRICT
from aesbench.text import analysis, embeddings

_LIBRARIES = (
    *("aesbench", "numpy", "scipy", "torch", "numba", "scikit-learn", "transformers", "tokenizers"),
    *analysis.LIBRARIES,
    *("wordfreq", "tomotopy"),
)


def experiment_key(
    variant: Variant,
    code: str,
    inputs: Mapping[str, str],
    corpus: Corpus,
    traits: tuple[str, ...],
    selection: Selection,
    other_corpora: Sequence[Corpus] = (),
) -> str:
    """A setting at its default is no part of the key, so a model can gain settings and keep its runs."""
    spec = variant.spec
    settings = {**(spec.quick if selection.quick else {}), **variant.settings, **inputs}

    def described(corpus: Corpus) -> list[object] | None:
        prompts = [_prompt(declared_prompt(spec, each)) for each in corpus.prompts.values()]
        return prompts if spec.reads_prompts or spec.reads_rubrics else None

    data = (corpus.fingerprint, described(corpus), traits)
    track = {STANDARD.name: False, STRICT.name: True}.get(selection.track, selection.track)
    sources = [(each.fingerprint, described(each)) for each in other_corpora]
    conditions = [selection.conditions, sources] if selection.conditions else []
    return digest(spec.name, code, settings, data, selection.protocol, track, selection.quick, *conditions)


def outside_key(
    name: str,
    corpus: Corpus,
    traits: tuple[str, ...],
    selection: Selection,
    other_corpora: Sequence[Corpus] = (),
) -> str:
    """The experiment key of predictions that were made outside the harness."""
    place = (corpus.fingerprint, selection.protocol, selection.track, selection.quick)
    sources = [each.fingerprint for each in other_corpora]
    return digest(
        "outside", name, place, traits, *([selection.conditions, sources] if selection.conditions else [])
    )


def run_key(experiment: str, target: Target, seed: int) -> str:
    return digest(experiment, target.prompt_ids, seed)


def code_of(model: str) -> str:
    """What identifies a model's code.

    For a built-in model that is its declared version, which tests tie to its predictions. Nothing ties an
    outside plugin's, so its source counts too, and so does the version of the toolkit that it may build on.
    """
    return codes_of(model)[0]


def codes_of(model: str) -> list[str]:
    """``code_of``, and then what release 0.1 called the same code, so that its runs stay current.

    That release hashed the bytes of the files without their names, which is sound for a single file only.
    """
    declared, code = str(find_model(model).version), plugin_code_of(model)
    if code is None:
        return [declared]
    toolkit = (analysis.PIPELINE_VERSION, embeddings.EMBEDDING_VERSION, NN_VERSION)
    if max(toolkit) > 1:
        return [f"{declared}+{_source_hash(code)}+toolkit." + ".".join(map(str, toolkit))]
    contents = [content.replace(b"\r\n", b"\n") for _, content in code.modules.values()]
    earlier = [hashlib.sha256(contents[0]).hexdigest()[:12]] if len(contents) == 1 else []
    return [f"{declared}+{each}" for each in (_source_hash(code), *earlier)]


def work_key_for(variant: Variant, inputs: Mapping[str, str]) -> WorkKey:
    """How a variant's ``context.shared`` work is identified.

    It is only a cache, so its key can be stricter than a run's: it holds the whole task, the libraries'
    versions, and the source of aesbench and of its built-in models. Models of one plugin share their work.
    """
    return partial(_work_key, (code_of(variant.spec.name), dict(inputs)))


@cache
def library_versions() -> dict[str, str]:
    """Python's version, and that of every library that defines a feature or fits a built-in model."""
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def _work_key(model: object, context: Context, name: str, settings: object) -> str:
    task = context.task
    essays = [each and _essays(each) for each in (task.train, task.dev, task.target_essays)]
    data = (essays, list(map(_prompt, task.targets)), task.strict, task.protocol)
    code = (model, _built_in_source(), library_versions())
    return digest(name, settings, code, data, context.seed, context.device.partition(":")[0])


def _essays(essays: Essays) -> dict[str, object]:
    columns = {field.name: getattr(essays, field.name) for field in dataclasses.fields(essays)}
    return columns | {"prompts": list(map(_prompt, essays.prompts.values()))}


@dataclasses.dataclass(frozen=True)
class _Description:
    """The parts of a prompt that have always been hashed, whether or not they are empty."""

    id: str
    scales: object
    task: str
    grade: int | None
    genre: str | None


def _prompt(prompt: Prompt) -> object:
    first = _Description(prompt.id, prompt.ranges, prompt.task, prompt.grade, prompt.genre)
    names = [field.name for field in dataclasses.fields(prompt) if not hasattr(first, field.name)]
    later = {name: getattr(prompt, name) for name in names if getattr(prompt, name)}
    return (first, later) if later else first


def _source_hash(code: PluginCode) -> str:
    """Each module's name with its statements. The top module's name does not count."""
    contents = {"" if name == code.root else name: content for name, (_, content) in code.modules.items()}
    reads_docstrings = any(word in each for each in contents.values() for word in (b"__doc__", b"getdoc"))
    return digest({name: _statements(content, reads_docstrings) for name, content in contents.items()})[:12]


@cache
def _statements(content: bytes, with_docstrings: bool) -> str:
    """A module without its comments and formatting."""
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):
        return repr(content)
    for node in () if with_docstrings else ast.walk(tree):
        if (
            isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            and ast.get_docstring(node) is not None
        ):
            del node.body[0]
    return ast.unparse(tree)


@cache
def _built_in_source() -> str:
    folders = (Path(str(files(package))) for package in ("aesbench", "aesbench_plugins"))
    return digest([path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))])
