"""Getting a usable answer to each question, paying for none twice, and counting what it took."""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from aesbench import AesbenchError, digest
from aesbench.text import cached_answers
from aesbench_plugins.llm.chat import Answer, Conversation, LanguageModel, message
from aesbench_plugins.llm.settings import LlmConfig

log = logging.getLogger("aesbench.llm")
T = TypeVar("T")
Progress = Callable[[float], None]
TRIAL_SIZE = 16
CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Questions(Generic[T]):
    """Conversations about one prompt's essays that all want the same kind of answer.

    Attributes:
        read: The value in an answer, or ``None`` if it is unreadable.
        reminder: Is added to the last message on a retry.
        choices: The valid answers; empty for free text.
    """

    prompt_id: str
    conversations: Sequence[Conversation]
    read: Callable[[Answer], T | None]
    reminder: str
    choices: tuple[str, ...] = ()


class Asker:
    """Asks a language model through the cache.

    Attributes:
        used: Every answer that was used or found unusable, by its question's hash.
        counts: What went wrong, by the name of its note.
    """

    def __init__(self, llm: LanguageModel, config: LlmConfig) -> None:
        self.llm, self.config = llm, config
        self.used: dict[str, Answer] = {}
        self.counts: Counter[str] = Counter()
        self.new_calls = 0

    def ask(self, questions: Questions[T], progress: Progress) -> list[T | None]:
        """The value of each answer, or ``None`` where it is still unusable after the retries."""
        rows = range(len(questions.conversations))
        restart = self._try_out(questions) if len(rows) >= TRIAL_SIZE else 0
        answers = self._with_retries(questions, rows, restart, progress)
        values = [_value(questions, answer) for answer in answers]
        if problems := Counter(
            _problem(a) for a, value in zip(answers, values, strict=True) if value is None
        ):
            self.counts["unanswered"] += problems.total()
            causes = "; ".join(f"{count:,} where {problem}" for problem, count in problems.items())
            log.warning("Unusable answers on prompt %s: %s.", questions.prompt_id, causes)
        if cut := sum(a.ending == "cut off" and v is not None for a, v in zip(answers, values, strict=True)):
            self.counts["cut_reviews"] += cut
            log.warning("Some reviews were cut off, and are used as far as they go. Raise max_tokens.")
        if shortened := sum(map(_was_shortened, questions.conversations, answers)):
            self.counts["shortened_prompts"] += shortened
            log.warning("The server read fewer tokens than were sent. Raise its context length.")
        return values

    def usage(self) -> dict[str, Any]:
        """What the answers cost when they were made. ``new_calls`` leaves out those found in the cache."""
        answers = self.used.values()
        return {
            "calls": len(answers),
            "new_calls": self.new_calls,
            "prompt_tokens": sum(answer.prompt_tokens for answer in answers),
            "answer_tokens": sum(answer.answer_tokens for answer in answers),
            "calls_with_probabilities": sum(bool(answer.tokens) for answer in answers),
            "served_by": sorted({answer.served_by for answer in answers} - {""}),
        }

    def _try_out(self, questions: Questions[T]) -> int:
        """Ask a few of the questions first, and stop if no answer is usable.

        Useless answers from a command that stopped here must not block a server that has since been mended.
        So they are passed over, and the result is the number of such restarts.
        """
        total = len(questions.conversations)
        rows = range(0, total, total // TRIAL_SIZE)[:TRIAL_SIZE]
        for restart in itertools.count():
            calls_before = self.new_calls
            answers = self._with_retries(questions, rows, restart, lambda share: None)
            if any(_value(questions, answer) is not None for answer in answers):
                return restart
            if self.new_calls > calls_before:
                break
        first = answers[0]
        example = "" if first.ending == "rejected" else f" It was {first.text[:200]!r}."
        advice = " Raise max_tokens." if first.ending == "cut off" else ""
        raise AesbenchError(
            f"None of the first {TRIAL_SIZE} answers of {self.config.llm} on prompt {questions.prompt_id} "
            f"was usable, so no more were asked for. In the first, {_problem(first)}.{example}{advice}"
        )

    def _with_retries(
        self, questions: Questions[T], rows: Sequence[int], restart: int, progress: Progress
    ) -> list[Answer]:
        answers: dict[int, Answer] = {}
        waiting = list(rows)
        for attempt in range(self.config.retries + 1):
            conversations = [questions.conversations[row] for row in waiting]
            if attempt:
                conversations = [_reminded(each, questions.reminder) for each in conversations]
            max_tokens = self.config.max_tokens * 2**attempt
            report = (lambda share: None) if attempt else progress
            found = self._answers(questions, conversations, max_tokens, restart, report)
            answers.update(zip(waiting, found, strict=True))
            waiting = [
                row
                for row in waiting
                if answers[row].ending != "complete" or questions.read(answers[row]) is None
            ]
        return [answers[row] for row in rows]

    def _answers(
        self,
        questions: Questions[T],
        conversations: list[Conversation],
        max_tokens: int,
        restart: int,
        progress: Progress,
    ) -> list[Answer]:
        names = [_name(each, questions.choices, max_tokens, restart) for each in conversations]
        by_name, answers = dict(zip(names, conversations, strict=True)), {}

        def ask(missing: list[str]) -> Iterator[dict[str, str]]:
            for batch in self.llm.answer(
                {name: by_name[name] for name in missing}, questions.choices, max_tokens
            ):
                answers.update(batch)
                self.new_calls += len(batch)
                # A rejection costs nothing, and a server with a longer context would not repeat it.
                paid = {name: answer for name, answer in batch.items() if answer.ending != "rejected"}
                yield {name: msgspec.json.encode(answer).decode() for name, answer in paid.items()}
                progress(1 - (len(missing) - len(answers)) / len(by_name))

        stored = cached_answers(self.llm.cache_key(questions.prompt_id), names, ask)
        answers |= {name: msgspec.json.decode(text, type=Answer) for name, text in stored.items()}
        self.used |= answers
        return [answers[name] for name in names]


class Estimator(Asker):
    """Asks nothing, and counts the calls whose answers are not in the cache. It foresees no retries."""

    def ask(self, questions: Questions[T], progress: Progress) -> list[T | None]:
        max_tokens = self.config.max_tokens
        names = [_name(each, questions.choices, max_tokens, 0) for each in questions.conversations]
        stored = cached_answers(self.llm.cache_key(questions.prompt_id), names)
        made_up = Answer(
            questions.choices[0] if questions.choices else "x" * max_tokens * CHARACTERS_PER_TOKEN
        )
        self.used |= {name: msgspec.json.decode(text, type=Answer) for name, text in stored.items()}
        for name, conversation in zip(names, questions.conversations, strict=True):
            if name not in self.used:
                self.used[name] = made_up
                characters = sum(len(each["content"]) for each in conversation)
                self.counts["calls"] += 1
                self.counts["prompt tokens"] += characters // CHARACTERS_PER_TOKEN
                self.counts["answer tokens"] += 2 if questions.choices else max_tokens
        return [_value(questions, self.used[name]) for name in names]


def _name(conversation: Conversation, choices: tuple[str, ...], max_tokens: int, restart: int) -> str:
    return digest(conversation, choices, max_tokens, restart)


def _reminded(conversation: Conversation, reminder: str) -> Conversation:
    *earlier, last = conversation
    return [*earlier, message("user", f"{last['content']}\n\n{reminder}")]


def _value(questions: Questions[T], answer: Answer) -> T | None:
    """Free text is still of use when it is cut off. A score is not: "1" may be the start of "12"."""
    usable = answer.ending == "complete" or (answer.ending == "cut off" and not questions.choices)
    return questions.read(answer) if usable else None


def _was_shortened(conversation: Conversation, answer: Answer) -> bool:
    """Some servers cut a long prompt without saying so. A word takes at least one token."""
    return 0 < answer.prompt_tokens < sum(len(each["content"].split()) for each in conversation)


def _problem(answer: Answer) -> str:
    if answer.ending == "rejected":
        return answer.text
    return "the answer was " + ("unreadable" if answer.ending == "complete" else answer.ending)
