import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aesbench import AesbenchError, digest
from aesbench.text import FEATURE_NAMES, TAGS, analyse, tags
from aesbench.text.analysis import PIPELINE_VERSION

ESSAY = "The dog that barks, sadly, isn't happy. We love @PERSON1 becuase he's a wonderful companion!"


def features(text):
    return dict(zip(FEATURE_NAMES, analyse([text]).features[0], strict=True))


def tag_names(text, tagger="lexicon"):
    return " ".join(TAGS[number] for number in analyse([text], tagger).tags)


def test_there_are_86_distinct_features():
    assert len(set(FEATURE_NAMES)) == len(FEATURE_NAMES) == 86


def test_linguistic_features_match_values_worked_by_hand():
    lengths = [3, 3, 4, 5, 5, 5, 5, 2, 4, 7, 7, 4, 1, 9, 9]
    expected = {
        "mean_word": np.mean(lengths),
        "word_var": np.var(lengths),
        "mean_sent": 7.5,
        "sent_var": 0.25,
        "ess_char_len": 73,
        "word_count": 15,
        "unique_word": 15,
        "prep_comma": 3,
        "clause_per_s": 0.5,
        "mean_clause_l": 2,
        "max_clause_in_s": 1,
        "sent_ave_depth": 1.5,
        "ave_leaf_depth": 24 / 22,
        "spelling_err": 1,
        "automated_readability": 4.71 * 73 / 15 + 0.5 * 7.5 - 21.43,
        "stop_prop": 4 / 15,
        ",": 2 / 22,
        "NNP": 1 / 22,
    }
    found = features(ESSAY)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_readability_features_match_their_formulas():
    found = features("The dog ran.\r\n\r\nBut we saw an astronomical enchantment.")
    words, sentences, syllables, hard = 9, 2, 15, 2
    expected = {
        "syllables": syllables,
        "Kincaid": 11.8 * syllables / words + 0.39 * words / sentences - 15.59,
        "GunningFogIndex": 0.4 * (words / sentences + 100 * hard / words),
        "SMOGIndex": math.sqrt(30 * hard / sentences) + 3,
        "DaleChallIndex": 15.79 * hard / words + 0.0496 * words / sentences + 3.6365,
        "linsear_write": (words + 2 * hard) / sentences / 2 - 1,
        "paragraphs": 2,
        "sentences_per_paragraph": 1,
        "nominalization": 1,
        "pronoun": 1,
        "pronoun_opener": 0,
        "article_opener": 1,
        "conjunction_opener": 1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_sentiment_keeps_its_direction():
    mild, strong, sad = map(features, ["It is nice. It is a box.", "It is wonderful!", "It isn't nice."])
    assert 0 < mild["overall_positivity_score"] < strong["overall_positivity_score"]
    assert mild["positive_sentence_prop"] == mild["neutral_sentence_prop"] == 0.5
    assert sad["overall_negativity_score"] > sad["overall_positivity_score"] == 0


def test_spelling_passes_contractions_names_and_numbers():
    assert features("I can't and won't see London's well-known 3rd website, @CAPS2.")["spelling_err"] == 0
    assert features("Alot of freinds didnt come")["spelling_err"] == 3


def test_capitals_do_not_hide_syllables_or_tags():
    assert features("THE COMPUTER IS HERE")["syllables"] == features("the computer is here")["syllables"] == 6
    assert tag_names("THE COMPUTER IS HERE") == "DT NN VBZ RB"


def test_the_lexicon_tagger_uses_the_tag_before():
    assert (
        tag_names("It's time to have @CAPS1 give up Anna's dog.")
        == "PRP VBZ NN TO VB SYM NNP VB RP NNP POS NN ."
    )


@pytest.mark.parametrize(
    "text", ["", ". . .", "#", "NO IMAGE", "word", "word " * 2000, "\ud800\0", "a" * 50_000], ids=len
)
def test_odd_essays_have_finite_features_and_a_token(text):
    analysis = analyse([text])
    assert np.isfinite(analysis.features).all()
    assert len(analysis.tags) > 0


@given(st.lists(st.text(max_size=60), max_size=4))
def test_the_arrays_agree_for_any_text(texts):
    analysis = analyse(texts)
    assert analysis.features.shape == (len(texts), 86)
    assert np.isfinite(analysis.features).all()
    sentences = [analysis.sentences(row) for row in range(len(texts))]
    assert np.diff(analysis.essay_offsets).tolist() == list(map(len, sentences))
    flat = [sentence for essay in sentences for sentence in essay]
    assert np.diff(analysis.sentence_offsets).tolist() == list(map(len, flat))
    words = [token.lower() for sentence in flat for token in sentence]
    assert [analysis.vocabulary[word] for word in analysis.words] == words
    assert analysis.vocabulary == sorted(set(words))
    assert len(analysis.tags) == len(words)
    assert analysis.tags.all()


def test_curly_and_straight_quotes_give_the_same():
    straight = analyse(["She said, \"It's Tom's 'best' day.\""])
    curly = analyse(["She said, \u201cIt\u2019s Tom\u2019s \u2018best\u2019 day.\u201d"])
    assert straight.sentences(0) == curly.sentences(0)
    assert np.array_equal(straight.tags, curly.tags)
    assert np.array_equal(straight.features, curly.features)


def test_a_change_to_the_pipeline_raises_its_version():
    analysis = analyse([ESSAY])
    assert (PIPELINE_VERSION, digest(analysis.tags, analysis.features.round(6))) == (1, "09703ac7db52a569")


@pytest.fixture
def nltk_folders(monkeypatch):
    folders = []
    monkeypatch.setattr("nltk.data.path", folders)
    tags._perceptron.cache_clear()
    return folders


def test_the_nltk_tagger_names_its_missing_data(nltk_folders):
    with pytest.raises(AesbenchError, match=r"nltk\.downloader averaged_perceptron_tagger_eng"):
        analyse(["No data."], "nltk")


def test_the_nltk_tagger_reads_context(nltk_folders, real_data):
    nltk_folders.append(str(real_data / "nltk_data"))
    assert tag_names("They permit the permit.", "nltk") == "PRP VBP DT NN ."


def test_a_mistyped_tagger_is_named():
    with pytest.raises(AesbenchError, match="Did you mean 'lexicon'"):
        analyse(["Text."], "lexikon")


def test_the_released_features_keep_their_quirks():
    text = "The dog saw the dog. We love @PERSON1!"
    ours = features(text)
    released = dict(zip(FEATURE_NAMES, analyse([text], features="released").features[0], strict=True))
    assert (ours["unique_word"], released["unique_word"]) == (6, 6)  # Distinct words; words used once.
    assert analyse(["a b b"], features="released").features[0, FEATURE_NAMES.index("unique_word")] == 1
    assert released["spelling_err"] == ours["spelling_err"] + 1
    assert released["syllables"] < ours["syllables"]
    for name in ("stop_prop", "overall_positivity_score"):
        assert released[name] == pytest.approx(1 - ours[name])
    with pytest.raises(AesbenchError, match="released"):
        analyse([text], features="releasd")


def test_nltk_lower_tags_without_case_and_leaves_the_features_alone(real_data, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [str(real_data / "nltk_data")])
    text = "We met @PERSON1 in London."
    assert [tag_names(text, tagger).split()[-2] for tagger in ("nltk", "nltk-lower")] == ["NNP", "NN"]
    assert np.array_equal(analyse([text], "nltk").features, analyse([text], "nltk-lower").features)
