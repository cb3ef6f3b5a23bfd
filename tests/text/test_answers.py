"""The public cache of costly answers."""

import subprocess
import sys

import pytest

from aesbench.text import cached_answers


def test_answers_before_a_failure_are_there_for_another_process():
    def ask(questions):
        yield {questions[0]: "4"}
        raise ConnectionError

    with pytest.raises(ConnectionError):
        cached_answers("failing", ["a", "b"], ask)
    code = "from aesbench.text import cached_answers; print(cached_answers('failing', ['a', 'b']))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'a': '4'}"


def test_only_new_and_skipped_questions_are_asked():
    asked = []

    def ask(questions):
        asked.append(questions)
        return ({question: question.strip("-")} for question in questions if question != "skip")

    assert cached_answers("skipping", ["a", "skip", "-", "a"], ask) == {"a": "a", "-": ""}
    assert cached_answers("skipping", ["b", "skip", "-", "a"], ask) == {"b": "b", "-": "", "a": "a"}
    assert asked == [["a", "skip", "-"], ["b", "skip"]]
    assert cached_answers("another key", ["a"]) == {}
