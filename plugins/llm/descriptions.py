"""What a template is told about a prompt and a trait, and where each part came from."""

from aesbench import Prompt

TRAITS = {
    "overall": "The quality of the essay as a whole: how well it does the task, develops and orders its "
    "ideas, and uses language.",
    "content": "How relevant, clear and well supported the ideas are.",
    "organization": "Whether the essay has an opening, a logical order, links between its parts and an end.",
    "word_choice": "How precise, varied and fitting the words are.",
    "sentence_fluency": "Whether the sentences are well built and varied, and read smoothly.",
    "conventions": "How correct the spelling, punctuation, capitals and grammar are.",
    "prompt_adherence": "How closely the essay keeps to the task, and whether it answers all of it.",
    "language": "How clear and correct the grammar, spelling and wording are.",
    "narrativity": "Whether the response flows from one point to the next and is easy to follow.",
    "cohesion": "How well linking words, references and repeated ideas tie the sentences together.",
    "syntax": "How correct and varied the structure of the sentences is.",
    "vocabulary": "How wide the range of words is, and how exactly they are used.",
    "phraseology": "How varied and natural the phrases, idioms and word combinations are.",
    "grammar": "How correct the word forms, tenses and agreement are.",
    "thesis_clarity": "How clearly the essay states the position that it argues for.",
    "strength_of_argument": "How far the reasons and evidence would convince a reader.",
    "development": "How fully the main ideas are explained with reasons and examples.",
    "coherence": "Whether the ideas follow from each other and make sense as a whole.",
    "sentence_structure": "How correct and varied the structure of the sentences is.",
    "technical_quality": "How free the essay is of errors in grammar, spelling and punctuation.",
}


def describe(prompt: Prompt, trait: str) -> dict[str, object]:
    """The variables that every template has."""
    scale = prompt.scales[trait]
    return {
        "task": prompt.wording or prompt.task,
        "grade": prompt.grade or "",
        "genre": prompt.genre or "",
        "passage": prompt.passage,
        "trait": trait.replace("_", " "),
        "rubric": prompt.rubrics.get(trait) or TRAITS.get(trait, ""),
        **{name: f"{getattr(scale, name):g}" for name in ("low", "high", "step")},
    }


def origins(prompt: Prompt, traits: list[str], variables: set[str]) -> dict[str, object]:
    """For the record: where each text comes from that a template with these variables shows."""

    def origin(variable: str, attached: object, built_in: object) -> str:
        if variable not in variables or not (attached or built_in):
            return "none"
        return "attached" if attached else "built in"

    return {
        "task": origin("task", prompt.wording, prompt.task),
        "passage": origin("passage", prompt.passage, None),
        "rubrics": {
            trait: origin("rubric", prompt.rubrics.get(trait), TRAITS.get(trait)) for trait in traits
        },
    }
