"""Finding the score or the verdict in an answer. What could be read in two ways is unreadable."""

import re
from collections.abc import Sequence

import numpy as np

from aesbench import Scale
from aesbench_plugins.llm.chat import Answer, Token

VERDICTS = {"A": 1.0, "B": 0.0, "tie": 0.5}
_NUMBER = r"-?\d+(?:\.\d+)?"
_SCORE = rf"({_NUMBER})(?: ?(?:/|out of) ?({_NUMBER}))?"
_NO_RANGE = r"(?!\d|[.,]\d| ?(?:[-\u2013/]|to|or|out of) ?\d)"
_LABELLED_SCORE = rf"\b(?:score|rating|grade|mark)(?: is:?| of| ?[:=>])\s*{_SCORE}{_NO_RANGE}"
_GIVEN_SCORE = rf"\b(?:give|rate|score) (?:it|th(?:is|e) essay) (?:as )?(?:an? )?{_SCORE}{_NO_RANGE}"
_LABELLED_VERDICT = (
    r"\b(?:answer|verdict|winner|better essay)(?: is)?[\s:=>]+(?:essay |a (?=tie))?((?-i:A|B)|tie)\b"
)
_BETTER = r"\bessay (A|B) is (?:the )?(?:better|stronger)\b"


def spellings(scale: Scale) -> tuple[str, ...]:
    """Each valid score, as it is written."""
    return tuple(f"{score:g}" for score in scale.round(np.linspace(scale.low, scale.high, scale.points)))


def without_thoughts(text: str) -> str:
    """An answer without the reasoning that some models write before it."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


def read_score(answer: Answer, scale: Scale) -> float | None:
    """The expected score if the answer came with probabilities, and otherwise the one that it gives."""
    found = _find(answer.text, rf"(?:score )?{_SCORE}(?: points?)?", _LABELLED_SCORE, _GIVEN_SCORE)
    scores = {float(match[1]) for match in found}
    if len(scores) != 1 or any(match[2] and float(match[2]) != scale.high for match in found):
        return None
    (score,) = scores
    if not scale.low <= score <= scale.high:
        return None
    return _expected(answer.tokens, score, spellings(scale)) if answer.tokens else score


def read_verdict(answer: Answer) -> float | None:
    """1 if the first essay is the better one, 0 if the second is, and 0.5 for a tie."""
    found = _find(answer.text, r"(?:essay |(?:it's |it is )?a (?=tie))?(A|B|tie)", _LABELLED_VERDICT, _BETTER)
    verdicts = {VERDICTS.get(match[1].upper(), VERDICTS["tie"]) for match in found}
    return verdicts.pop() if len(verdicts) == 1 else None


def _find(text: str, bare: str, *labelled: str) -> list[re.Match[str]]:
    """The matches of ``bare`` as a whole line, and of the ``labelled`` patterns anywhere."""
    plain = re.sub(r"[*_`#\"()\[\]]", "", without_thoughts(text))
    patterns = (rf"^[ \t]*{bare}[.!]?\s*$", *labelled)
    return [match for each in patterns for match in re.finditer(each, plain, re.IGNORECASE | re.MULTILINE)]


def _expected(tokens: Sequence[Token], written: float, valid: tuple[str, ...]) -> float:
    """The mean of the scores that the model might have written, weighted by their probabilities.

    A score can take several tokens, and probabilities are known only along the path that the model took. So
    each token that leaves the path counts for the nearest valid score that begins that way.
    """
    numbers = list(re.finditer(_NUMBER, "".join(token.text for token in tokens)))
    if not numbers or float(numbers[0][0]) != written:
        return written  # Its first number is something else, so the score's tokens are not known.
    start, end = numbers[0].span()
    scores, weights = [], []
    position, so_far, on_path = 0, "", 1.0
    for token in tokens:
        if start < position + len(token.text) and position <= end:
            for other, probability in token.probabilities.items():
                if other != token.text and (options := _beginning_with(so_far + other, valid)):
                    scores.append(min(options, key=lambda score: abs(score - written)))
                    weights.append(on_path * probability)
            so_far += token.text
            on_path *= token.probabilities.get(token.text, 1)
        position += len(token.text)
    return float(np.average([*scores, written], weights=[*weights, on_path])) if on_path else written


def _beginning_with(text: str, valid: tuple[str, ...]) -> list[float]:
    """The valid scores that an answer which starts with this text could be."""
    text = text.lstrip()
    options = [float(score) for score in valid if text and score.startswith(text)]
    if not options and (number := re.match(_NUMBER, text)):  # The number has ended, as in "3/" or "3.0".
        options = [float(score) for score in valid if float(score) == float(number[0])]
    return options
