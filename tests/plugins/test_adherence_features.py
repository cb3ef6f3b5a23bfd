from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import aesbench
from aesbench import AesbenchError, Prompt, Scale
from aesbench_plugins.adherence import indexing, ngrams, topics
from aesbench_plugins.adherence.indexing import Space
from aesbench_plugins.adherence.keywords import Component, Keywords, keywords_for, read_keywords
from aesbench_plugins.adherence.settings import SHIPPED_KEYWORDS
from aesbench_plugins.adherence.similarity import similarity_features
from aesbench_plugins.adherence.topics import Topics
from aesbench_plugins.adherence.words import content_of

SCALES = {"prompt_adherence": Scale(1, 4)}
TEXTS = [
    f"{start} {word} {end}."
    for start, words, end in [
        ("The judge sent him to", ["prison", "jail"], "for many years"),
        ("We ate a ripe", ["banana", "mango"], "after lunch"),
    ]
    for word in words * 3
]


def column(*texts):
    return np.array(texts, object)


def test_words_in_like_contexts_are_alike():
    prison, jail, banana = Space.of_essays(TEXTS, 1).embed([["prison"], ["jail"], ["banana"]])
    assert prison @ jail > 0.99 > 0.2 > prison @ banana


def test_an_unknown_word_matches_only_itself():
    vectors = Space.of_essays(TEXTS, 1).embed([["zebra"], ["zebra"], ["violin"], []])
    assert (vectors @ vectors[0]).tolist() == pytest.approx([1, 1, 0, 0])


@given(st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=6), max_size=6))
def test_neighbours_are_two_words_each_side_within_a_sentence(sentences):
    words, counts = indexing._neighbours(iter(sentences))
    expected = Counter(
        (a, b) for s in sentences for i, a in enumerate(s) for j, b in enumerate(s) if 0 < abs(i - j) <= 2
    )
    assert {(words[i], words[j]): n for (i, j), n in counts.todok().items()} == expected


def test_a_collection_may_be_a_file_or_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "_BATCH_SENTENCES", 5)
    (tmp_path / "all.txt").write_text("\r\n\r\n".join(TEXTS), encoding="utf-8-sig")
    (tmp_path / "parts").mkdir()
    for number, text in enumerate(TEXTS):
        (tmp_path / "parts" / f"{number}.TXT").write_text(text)
    bags = [["prison", "judge"], ["mango"]]
    for name in ("all.txt", "parts"):
        found = Space.of_collection(str(tmp_path / name), 1).embed(bags)
        assert found == pytest.approx(Space.of_essays(TEXTS, 1).embed(bags), abs=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "neither a file"), (b"", "no sentences"), (b"caf\xe9 au lait", "not UTF-8")],
)
def test_a_bad_collection_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "news.txt").write_bytes(content)
    with pytest.raises(AesbenchError, match=message):
        Space.of_collection(str(tmp_path / "news.txt"), 1)


def test_similarity_features_follow_their_definitions():
    """No word is in the space, so each is at right angles to the rest and the cosines are known."""
    thesis = (Component(("zebra",), ("violins", "tulip")), Component(("comet",), ("harbour",)))
    keywords = Keywords("Zebras.", thesis, (("zebra", "tulip"), ("the comets",)))
    task, essay = "Zebra violin. Comet harbour.", "Zebras and violins. A tulip, a comet."
    found = similarity_features([essay, ""], Space.of_essays(TEXTS, 1), task, keywords)
    half = 0.5**0.5
    assert found["indexing"][0] == pytest.approx([0.75, half, half, 1, 0.5])
    assert found["thesis_keywords"][0] == pytest.approx([0.5, 1])
    assert found["adherence_keywords"][0] == pytest.approx([half, 0.5, 1, 1])
    assert not any(values[1].any() for values in found.values())


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3)), min_size=1, max_size=30))
def test_information_gain_is_mutual_information(essays):
    present, classes = np.array(essays).T
    gain = ngrams.information_gain(np.bincount(classes, present, 4)[None], np.bincount(classes, minlength=4))
    assert gain[0] == pytest.approx(mutual_info_score(present, classes), abs=1e-9)


def test_the_most_telling_lemmatised_ngram_is_chosen():
    texts = column(*["dogs bite men"] * 3, *["men bite dogs", "bite men", "dog bite"] * 3)
    chosen = ngrams.select_ngrams(texts, np.array([1] * 3 + [0] * 9), 1)
    found = ngrams.ngram_features(column("A dog bites man", "man bites dog", ""), chosen)
    assert found.toarray().tolist() == [[1], [0], [0]]


def test_ngram_vectors_have_unit_length():
    chosen = ngrams.select_ngrams(column(*TEXTS), np.arange(12) // 6, 100)
    assert np.linalg.norm(ngrams.ngram_features(column(*TEXTS), chosen).toarray(), axis=1) == pytest.approx(1)


def test_topics_separate_subjects_and_are_repeatable(tmp_path):
    model = Topics.fit(TEXTS * 5, 2, 50, 1)
    shares = model.proportions(["The judge and the jail.", "A ripe mango.", "Zebras."])
    assert sorted(shares[:2].round(1).tolist()) == [[0, 1], [1, 0]]
    assert not shares[2].any()
    assert set(model.top_words()[shares[1].argmax()]) == set(content_of(" ".join(TEXTS[6:])))
    with aesbench.use_folders(cache=tmp_path):
        assert np.array_equal(Topics.fit(TEXTS[::-1] * 5, 2, 50, 1).weights, model.weights)


def test_the_topic_nearest_the_keywords_is_rated_higher():
    model = Topics.fit(TEXTS * 5, 2, 50, 1)
    ratings = topics.automatic_ratings(model, Space.of_essays(TEXTS, 1), Keywords(adherence=(("prison",),)))
    assert "jail" in model.top_words()[ratings.argmax()]
    assert ratings.max() > ratings.min()


def test_rated_features_sum_topic_mass():
    found = topics.rated_features(np.array([[0.1, 0.2, 0.3, 0.4]]), np.array([0, 2, 2, 5]))
    assert found[0] == pytest.approx([0.1, 0, 0.5, 0, 0, 0.9, 0.9, 0.4, 0.4, 0.4])


def test_shipped_keywords_are_for_the_asap_prompts_alone(real_data):
    prompts = aesbench.add_corpus("asap++", real_data / "asap").prompts
    assert {keywords_for(prompt, None, [])[1] for prompt in prompts.values()} == {"shipped, model-labelled"}


def test_another_corpus_does_not_get_the_shipped_keywords():
    assert all(entry.task_digest for entry in read_keywords(SHIPPED_KEYWORDS).prompts.values())
    prompt = Prompt("3", SCALES, "Should prisons rehabilitate people? Write an essay.")
    keywords, origin = keywords_for(prompt, None, [])
    assert origin == "derived from the prompt"
    assert keywords.thesis == (Component(("rehabilitate", "prison"), ("people",)),)


def test_a_prompt_without_text_takes_keywords_from_its_essays():
    keywords, origin = keywords_for(Prompt("3", SCALES), None, TEXTS)
    assert origin == "derived from the essays"
    assert {"judge", "ripe"} <= set(keywords.adherence[0])


def test_an_own_entry_wins_and_is_completed(tmp_path):
    path = tmp_path / "keywords.toml"
    path.write_text('labelled_by = "me"\r\n[prompts.3]\r\nadherence = [["jail"]]', encoding="utf-8-sig")
    for task, word in [("Discuss prisons.", "prison"), ("", "jail")]:
        found = keywords_for(Prompt("3", SCALES, task), read_keywords(path), [])
        assert found == (Keywords(word, (Component((word,)),), (("jail",),)), "own file, me")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[prompts.3]\nadherance = [['a']]", "unknown field `adherance`"),
        ("[prompts.3]\nadherence = ['a']", "Expected `array`"),
        ("[prompts.3]\nadherence = [[]]", "length >= 1"),
        ("prompt,keyword", "line 1"),
    ],
)
def test_a_bad_keyword_file_is_refused(tmp_path, content, message):
    (tmp_path / "keywords.toml").write_text(content)
    with pytest.raises(AesbenchError, match=rf"keywords\.toml.*{message}"):
        read_keywords(tmp_path / "keywords.toml")
