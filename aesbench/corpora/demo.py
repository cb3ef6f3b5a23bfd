"""A synthetic corpus. Hidden skills set each essay's scores, length, syntax, words, spelling and topic.

Only ``random.Random.random`` and plain arithmetic are used, so it is the same on every machine and version.
"""

import random
import re
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.scale import Scale

T = TypeVar("T")
ESSAYS_PER_PROMPT = 120
TRAITS = ("overall", "content", "organization", "conventions", "prompt_adherence")


def _prompt(id_: str, task: str, grade: int, genre: str, overall: str, others: str, traits: str) -> Prompt:
    scales = {"overall": Scale.parse(overall)} | dict.fromkeys(traits.split(), Scale.parse(others))
    return Prompt(id_, scales, task, grade, genre)


PROMPTS = (
    _prompt(
        "1",
        "Argue whether every school should keep a garden. Consider the soil, the harvest and the kitchen.",
        *(8, "argumentative", "2:12", "1:6", "content organization conventions"),
    ),
    _prompt(
        "2",
        "Argue whether your town should replace a road with a tram. "
        "Consider the traffic, the fare and the station.",
        *(10, "argumentative", "1:5:0.5", "1:5:0.5", "content organization conventions"),
    ),
    _prompt(
        "3",
        "Explain how the keeper of a lighthouse guides a ship through a storm and into the harbor.",
        *(8, "response", "0:3", "0:3", "content prompt_adherence"),
    ),
    _prompt(
        "4",
        "Explain how the conductor and the musician prepare an orchestra for a concert at a rehearsal.",
        *(10, "response", "0:4", "0:4", "content conventions prompt_adherence"),
    ),
)
_TOPICS = {
    "1": "garden school soil harvest kitchen seed greenhouse tomato gardener compost",
    "2": "tram town road traffic fare station passenger driver ticket route",
    "3": "lighthouse keeper ship storm harbor sailor lamp coast captain tower",
    "4": "orchestra conductor musician concert rehearsal violin melody audience rhythm stage",
}
_OFF_TOPIC = "dog pizza game phone movie party cousin mall weekend couch"
# For each slot of a sentence: plain words, then richer ones.
_WORDS = {
    "verb": ("helps needs likes gets has makes", "improves supports transforms protects influences sustains"),
    "adjective": ("good bad big nice fun cool", "essential reliable remarkable fragile valuable demanding"),
    "adverb": ("really just always also", "gradually clearly consistently rarely"),
    "idea": ("thing stuff way lot", "responsibility evidence advantage consequence purpose opportunity"),
}
_SIMPLE = (
    "the {noun} is {adjective}.",
    "the {noun} {verb} the {noun}.",
    "I think the {noun} is {adjective}.",
    "it is {adjective} and it {verb} the {noun}.",
    "my {noun} {adverb} {verb} it!",
    "that's a {idea} about the {noun}.",
)
_COMPLEX = (
    "although the {noun} seems {adjective}, it {adverb} {verb} the {noun}.",
    "the {noun}, which {verb} every {noun}, offers one {adjective} {idea}.",
    "because the {noun} {verb} the {noun}, people should consider this {idea}.",
    "when the {noun} has become {adjective}, the {idea} of the {noun} {adverb} grows.",
    "we could not understand the {noun} without studying its {adjective} {idea}.",
    "the {adjective} {noun} {verb} the {noun}; this {idea} was noticed by many observers.",
)
_LINKS = ("moreover,", "for example,", "however,", "as a result,", "in addition,", "therefore,")


class _Writer:
    """One imagined student, with skills from 0 to 1."""

    def __init__(self, source: random.Random, prompt: Prompt) -> None:
        self.draw, self.prompt = source.random, prompt
        ability = 0.5 + self.noise(0.5)
        self.skills = {trait: min(1.0, max(0.0, ability + self.noise(0.22))) for trait in TRAITS[1:]}
        content, organization, conventions, adherence = self.skills.values()
        self.skills["overall"] = 0.4 * content + 0.2 * (organization + conventions + adherence)

    def noise(self, limit: float) -> float:
        return limit * (self.draw() - self.draw())

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.draw() * len(items))]

    def shows(self, trait: str) -> bool:
        return self.draw() < self.skills[trait]

    def word(self, slot: re.Match[str]) -> str:
        if slot[1] == "noun":
            on_topic = self.shows("prompt_adherence") or self.draw() < 0.2
            return self.pick((_TOPICS[self.prompt.id] if on_topic else _OFF_TOPIC).split())
        return self.pick(_WORDS[slot[1]][self.shows("content")].split())

    def spell(self, match: re.Match[str]) -> str:
        word = match[0]
        if self.shows("conventions") or self.draw() > 0.3:
            return word
        return self.pick((word[:2] + word[3:], word[0] + word[2] + word[1] + word[3:]))

    def sentence(self, link: str) -> str:
        text = self.pick(_COMPLEX if self.shows("organization") else _SIMPLE)
        text = re.sub(r"\ba (?=[aeiou])", "an ", re.sub(r"{(\w+)}", self.word, text))
        if self.shows("organization") and self.draw() < 0.6:
            text = f"{link} {text}"
        text = re.sub(r"[a-z]{5,}", self.spell, text)
        if self.shows("conventions") or self.draw() < 0.5:
            return text[0].upper() + text[1:]
        return text.replace(",", "").lower()

    def essay(self) -> str:
        shortest = 3 if self.prompt.genre == "argumentative" else 2
        middle = max(0, round(shortest - 2 + 7 * self.skills["content"] + self.noise(2)))
        links = ["first,", *(self.pick(_LINKS) for _ in range(middle)), "in conclusion,"]
        return " ".join(map(self.sentence, links))

    def rating(self, trait: str) -> float:
        if trait not in self.prompt.scales:
            return np.nan
        scale = self.prompt.scales[trait]
        return float(scale.round(scale.denormalise(self.skills[trait] + self.noise(0.15))))


def generate() -> Corpus:
    """The demo corpus. An essay's score is its first rating; the subgroup has no effect on anything."""
    source = random.Random(2024)
    writers = [_Writer(source, prompt) for prompt in PROMPTS for _ in range(ESSAYS_PER_PROMPT)]
    texts = [writer.essay() for writer in writers]
    ratings = np.array([[[writer.rating(trait) for _ in range(2)] for trait in TRAITS] for writer in writers])
    return Corpus(
        name="demo",
        prompts={prompt.id: prompt for prompt in PROMPTS},
        traits=TRAITS,
        ids=np.array([f"demo-{number:03}" for number in range(1, len(writers) + 1)], object),
        prompt_ids=np.array([writer.prompt.id for writer in writers], object),
        texts=np.array(texts, object),
        scores=ratings[:, :, 0].copy(),
        ratings={trait: ratings[:, column] for column, trait in enumerate(TRAITS)},
        groups={"group": np.array([writer.pick("AB") for writer in writers], object)},
        synthetic=True,
    )
