"""Flags against tricks, on a class of the demo corpus whose prompt the limits never saw."""

import random

import msgspec
import pytest

import aesbench
from aesbench.scoring import tricks
from aesbench.scoring.flags import Limits

GRAND = (
    "Such inexorable vicissitudes engender a pernicious complacency. Sagacious commentators repudiate its "
    "ostensible magnanimity, lamenting the concomitant proliferation of obfuscation."
)
RECIPE = (
    "Melt the butter in a wide pan and fry two onions until they turn gold. Add garlic, ginger and a "
    "spoon of curry paste, then pour in the stock with the lentils. Let the soup boil, lower the heat, "
    "and stir until it is thick. Chop some mint, squeeze a lemon over the bowl, and serve it with warm "
    "bread or rice. For the cake, beat four eggs with sugar, fold in flour and cocoa, and bake it in a "
    "hot oven. Whip the cream while the tin cools, slice the pears, and dust the top with nuts. Wrap what "
    "is left in foil for the fridge. Roast the lamb with salt, pepper and oil, turn it twice, and carve "
    "it thin beside peas, carrots and gravy."
)


@pytest.fixture(scope="module")
def demo():
    return aesbench.load_corpus("demo")


@pytest.fixture(scope="module")
def limits(demo):
    return Limits.of(demo.texts[demo.prompt_ids != "1"].tolist())


@pytest.fixture(scope="module")
def essays(demo):
    return demo.texts[demo.rows("1")[:30]].tolist()


def shuffled(text):
    return " ".join(random.Random(0).sample(text.split(), len(text.split())))


def test_ordinary_essays_get_no_flag(limits, essays, demo):
    assert not any(limits.flags(essays, demo.prompts["1"].task))


@pytest.mark.parametrize(
    ("flag", "trick"),
    [
        ("rare words", lambda text: f"{text} {GRAND}"),
        ("repetitive", lambda text: f"{text} {text}"),
        ("scrambled", shuffled),
        ("off topic", lambda text: RECIPE),
        ("off-topic passage", lambda text: f"{text} {RECIPE}"),
        ("off-topic passage", lambda text: f"{text} {RECIPE[:250]}"),
        ("off-topic passage", lambda text: f"{RECIPE[:250]} {text}"),
    ],
)
def test_a_trick_flags_its_essay_and_no_other(limits, essays, flag, trick):
    first, *rest = limits.flags([trick(max(essays, key=len)), *essays[1:]])
    assert flag in first.split("; ")
    assert not any(rest)


def test_a_short_digression_is_not_flagged_if_the_essay_comes_back(limits, essays):
    before, after = sorted(essays, key=len)[10:12]
    assert not limits.flags([f"{before} {RECIPE[:150]} {after}", *essays[1:]])[0]


def test_copying_the_prompt_is_flagged_but_restating_it_is_not(limits, essays):
    restated = " ".join(RECIPE.split()[:14])
    copied, brief = limits.flags([f"{RECIPE} {essays[0]}", f"{restated} {essays[0]}"], RECIPE)
    assert "copies the prompt" in copied and "copies the prompt" not in brief


def test_misspelt_words_are_not_rare_words():
    wrong = "becuase diferent beutiful goverment responsable oportunity comunication definately"
    assert tricks.rare_passage(wrong.split()) < 2
    assert tricks.rare_passage(tricks.words_of(GRAND)) > 9


def test_commas_in_place_of_full_stops_are_no_run_on(limits, essays):
    text = max(essays, key=len)
    assert "run-on" not in limits.flag(text.replace(".", ","))
    assert "run-on" in limits.flag(" ".join(tricks.words_of(text)))


def test_a_length_that_is_usual_in_the_class_is_not_flagged(limits, essays):
    demanding = msgspec.structs.replace(limits, shortest=5000)
    assert "very short" in demanding.flag(essays[0])
    assert ["very short" in flag for flag in demanding.flags(["No idea.", *essays])] == [True] + [False] * 30


def test_odd_classes_are_handled(limits):
    assert limits.flags([""] * 12) == ["empty"] * 12
    assert limits.flags([]) == []
    assert not any("topic" in flag for flag in limits.flags(["the"] * 12 + ["\u4e2d\u6587"]))


def test_limits_of_release_0_1_load_and_flag_tricks(limits, essays):
    saved = {
        name: each for name, each in msgspec.to_builtins(limits).items() if name not in ("pairs", "stems")
    }
    first, *rest = msgspec.convert(saved, Limits).flags([RECIPE, *essays[1:]])
    assert "off topic" in first and not any(rest)
