"""A local language model: a tiny Llama with random weights, which reads one character at a time."""

import string
from dataclasses import replace

import pytest
import torch
from tokenizers import Tokenizer, decoders, models
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

import aesbench
from aesbench import AesbenchError, Scale
from aesbench_plugins.llm.chat import message
from aesbench_plugins.llm.local import Local
from aesbench_plugins.llm.reading import read_score, spellings
from aesbench_plugins.llm.settings import DirectConfig

VOCABULARY = {token: number for number, token in enumerate(["<end>", *string.printable])}
ESSAYS = ["Short.", "A rather longer essay than that.", "One between."]


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    folder, characters = tmp_path_factory.mktemp("llama"), Tokenizer(models.BPE(VOCABULARY, []))
    characters.decoder = decoders.Fuse()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=characters, eos_token="<end>")
    tokenizer.chat_template = "{% for each in messages %}{{ each.content }}>{% endfor %}"
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=len(VOCABULARY),
        max_position_embeddings=4096,
        initializer_range=0.4,
        eos_token_id=0,
        **sizes,
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    return str(folder)


def answers(llama, essays, choices=(), max_tokens=6):
    conversations = {essay: [message("user", f"Mark this: {essay}")] for essay in essays}
    batches = Local(DirectConfig(llama), "cpu").answer(conversations, choices, max_tokens)
    found = {essay: answer for batch in batches for essay, answer in batch.items()}
    return [found[essay] for essay in essays]


def test_the_expected_score_is_that_of_a_plain_forward_pass(llama):
    model, scale = LlamaForCausalLM.from_pretrained(llama), Scale(1, 4)
    for essay, answer in zip(ESSAYS, answers(llama, ESSAYS, spellings(scale)), strict=True):
        ids = torch.tensor([[VOCABULARY[character] for character in f"Mark this: {essay}>"]])
        probabilities = model(ids).logits[0, -1, [VOCABULARY[digit] for digit in "1234"]].softmax(dim=0)
        assert read_score(answer, scale) == pytest.approx(
            (probabilities @ torch.arange(1.0, 5)).item(), abs=1e-4
        )
        assert answer.prompt_tokens == ids.shape[1]


@pytest.mark.parametrize("choices", [(), spellings(Scale(10, 30, 0.5))])
def test_a_batch_with_a_shared_start_writes_what_each_essay_gets_alone(llama, choices):
    together = [answer.text for answer in answers(llama, ESSAYS, choices)]
    assert together == [answers(llama, [essay], choices)[0].text for essay in ESSAYS]
    assert len(set(together)) > 1
    assert not choices or set(together) <= set(choices)


def test_an_essay_beyond_the_context_is_rejected_not_shortened(llama):
    assert [answer.ending for answer in answers(llama, ["x" * 4096, "x"], ("1", "2"))] == [
        "rejected",
        "complete",
    ]


def test_a_run_is_identified_by_the_content_of_the_folder(llama, small_corpus):
    records = aesbench.run(f"llm-direct[llm={llama}]", small_corpus, jobs=0, device="cpu").records
    assert [record.notes["calls_with_probabilities"] for record in records] == [21, 21]
    assert records[0].inputs["llm"] != llama


@pytest.mark.parametrize("name", ["llm-traits", "llm-pairs"])
def test_every_rating_and_verdict_of_a_local_model_is_usable(name, llama, small_corpus):
    selection = replace(small_corpus, targets=("3",), sample=3)
    outcome = aesbench.run(f"{name}[llm={llama},max_tokens=4,retries=0]", selection, jobs=0, device="cpu")
    assert (outcome.records[0].notes["calls"], outcome.records[0].notes["unanswered"]) == (6, 0)


def test_a_model_that_cannot_chat_is_refused(encoder):
    with pytest.raises(AesbenchError, match="no chat template"):
        answers(encoder, ESSAYS)
