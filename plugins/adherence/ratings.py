"""Topics out to a table for rating, and the ratings back in."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from aesbench import AesbenchError, Scale, digest, load_corpus, read_table, render_csv
from aesbench_plugins.adherence.topics import RATED_TOPICS, RATINGS, Topics


def export_topics(
    out: Path | str, dataset: str = "asap++", targets: Sequence[str] = (), *, replace: bool = False
) -> None:
    """Write a CSV file with each topic's top words and an empty ``rating`` column.

    ``targets`` names the prompts; empty for all. Fill in ratings from 0 (off topic) to 5, and pass the file
    to ``svr-adherence`` as the setting ``ratings``.
    """
    path, corpus = Path(out).expanduser(), load_corpus(dataset)
    if path.exists() and not replace:
        raise AesbenchError(f"{path} exists and may hold ratings. Pass --replace to overwrite it.")
    rows: list[Sequence[object]] = []
    for prompt in dict.fromkeys(map(str, targets or corpus.prompts)):
        if prompt not in corpus.prompts:
            raise AesbenchError(f"{dataset} has no prompt '{prompt}'. See 'aesbench data show {dataset}'.")
        words = Topics.for_rating(corpus.texts[corpus.rows(prompt)]).top_words()
        model = _model_id(words)
        rows += [(prompt, model, number, " ".join(top), "") for number, top in enumerate(words, 1)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(render_csv(("prompt", "topic_model", "topic", "words", "rating"), rows).encode())


def read_ratings(path: Path, models: Mapping[str, Topics]) -> dict[str, np.ndarray]:
    """The ratings of each prompt's topic model, by the model's key. Those of another model are refused."""
    table = read_table(path, ["prompt", "topic_model", "topic", "rating"])
    prompts, named = table.text("prompt", required=True), table.text("topic_model")
    topics = table.scores("topic", Scale(1, RATED_TOPICS))
    ratings = table.scores("rating", Scale(RATINGS[0], RATINGS[-1]))
    found = {}
    for prompt, model in models.items():
        mine = prompts == prompt
        if not mine.any():
            listed = ", ".join(map(repr, dict.fromkeys(prompts)))
            raise AesbenchError(f"{path} has no topics of prompt '{prompt}', only of {listed}.")
        expected = _model_id(model.top_words())
        if any(name.lower() != expected for name in named[mine]):
            raise AesbenchError(
                f"The ratings of prompt {prompt} in {path} were made for another topic model than this run's "
                f"({expected}), which is fitted on that prompt's essays. Export the topics again."
            )
        table.refuse(mine & np.isnan(topics), "topic", "is not a topic's number")
        table.refuse(mine & np.isnan(ratings), "rating", "needs a rating from 0 to 5")
        if not np.array_equal(np.sort(topics[mine]), np.arange(1, RATED_TOPICS + 1)):
            raise AesbenchError(f"{path} must list topics 1 to {RATED_TOPICS} of prompt {prompt}, each once.")
        found[model.key] = ratings[mine][np.argsort(topics[mine])].astype(int)
    return found


def _model_id(top_words: list[list[str]]) -> str:
    """Names what the rater saw. The prefix keeps spreadsheets from reading it as a number."""
    return f"lda-{digest(top_words)}"
