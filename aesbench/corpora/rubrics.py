"""Prompts' verbatim wording, passages and rubrics, kept in a file beside the corpus that they belong to."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError
from aesbench.files import check_format, write_atomically
from aesbench.folders import data_folder

log = logging.getLogger(__name__)
FORMAT = 1


class PromptTexts(msgspec.Struct, omit_defaults=True):
    """The fields of a ``Prompt`` that can be attached."""

    wording: str = ""
    passage: str = ""
    rubrics: dict[str, str] = {}


class _Stored(msgspec.Struct):
    format: int
    prompts: dict[str, PromptTexts]


def path_of(corpus: str) -> Path:
    return data_folder() / f"{corpus}.rubrics.json"


def save(corpus: str, prompts: Mapping[str, PromptTexts]) -> None:
    write_atomically(path_of(corpus), msgspec.json.encode(_Stored(FORMAT, dict(prompts))))


def load(corpus: str) -> dict[str, PromptTexts]:
    """What is attached to a corpus, by prompt id."""
    path = path_of(corpus)
    if not path.exists():
        return {}
    try:
        content = path.read_bytes()
        check_format(path, content, FORMAT)
        return msgspec.json.decode(content, type=_Stored).prompts
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise AesbenchError(
            f"{path} is damaged ({error}). Remove it with: aesbench data rubrics {corpus} --remove"
        ) from None


def with_rubrics(corpus: Corpus) -> Corpus:
    """The corpus with whatever is attached to it. Its fingerprint stays the same."""
    if not (attached := load(corpus.name)):
        return corpus
    prompts = dict(corpus.prompts)
    for id_ in attached.keys() & prompts.keys():
        prompt, texts = prompts[id_], attached[id_]
        prompts[id_] = replace(
            prompt,
            wording=texts.wording or prompt.wording,
            passage=texts.passage or prompt.passage,
            rubrics={**prompt.rubrics, **texts.rubrics},
        )
    return replace(corpus, prompts=prompts)


def mention_kept(corpus: str) -> None:
    """After an import, say that the texts which were attached under this name still apply."""
    if path_of(corpus).exists():
        log.warning(
            "%s keeps its attached wording and rubrics. To drop them: aesbench data rubrics %s --remove",
            *(corpus, corpus),
        )
