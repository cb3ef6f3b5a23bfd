"""A cache for answers that cost time or money, such as a language model's on each essay."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from aesbench.text.store import TextStore

Ask = Callable[[list[str]], Iterable[Mapping[str, str]]]
_store = TextStore("answers", bytes.decode)


class _Unanswered(Exception):
    def __init__(self, questions: set[str]) -> None:
        self.questions = questions


def cached_answers(key: object, questions: Iterable[str], ask: Ask = lambda missing: ()) -> dict[str, str]:
    """The answer to each question, asked for only once. A question is any text, such as an essay.

    Args:
        key: Everything else that the answers depend on, such as the model and the instructions.
        ask: Is given the distinct questions that have no answer yet, and yields ``{question: answer}`` for
            one or several at a time. Each is stored at once, so a later failure loses none. A question that
            it skips is left out of the result, and asked again next time. Among all threads and processes,
            only one ``ask`` runs at a time for a key, and it may not call this function itself. Without
            ``ask``, the result is what is stored already.
    """
    wanted = list(questions)

    def compute(missing: Sequence[str]) -> Iterator[dict[str, bytes]]:
        left = set(missing)
        for batch in ask(list(missing)):
            left -= batch.keys()
            yield {question: answer.encode(errors="replace") for question, answer in batch.items()}
        if left:
            raise _Unanswered(left)

    try:
        return dict(zip(wanted, _store.get(key, wanted, compute), strict=True))
    except _Unanswered as skipped:
        return cached_answers(key, [each for each in wanted if each not in skipped.questions])
