"""The three language-model scorers against a real server. ``.ci/llm`` starts one."""

import os

import pytest

import aesbench
from aesbench import AesbenchError, Selection

URL, LLM = os.environ.get("AESBENCH_TEST_LLM_URL"), os.environ.get("AESBENCH_TEST_LLM")
pytestmark = pytest.mark.skipif(not URL, reason="run it through .ci/llm")


def run(name, essays, llm=LLM):
    selection = Selection("demo", targets=("3",), traits=("overall",), sample=essays)
    settings = {"llm": llm, "url": URL, "max_tokens": 16, "retries": 1}
    (record,) = aesbench.run(name, selection, settings=settings, jobs=0).records
    return record


@pytest.mark.parametrize(
    ("name", "essays", "scores_asked"), [("llm-direct", 6, 6), ("llm-traits", 2, 8), ("llm-pairs", 3, 6)]
)
def test_most_answers_are_understood_and_none_is_paid_for_twice(name, essays, scores_asked, tmp_path):
    record = run(name, essays)
    assert record.essays["test"] == essays
    assert record.notes["unanswered"] < scores_asked / 2
    assert record.notes["calls"] >= scores_asked
    assert record.notes["prompt_tokens"] > 100 * record.notes["calls"]
    assert record.notes["served_by"][0].startswith(LLM)
    with aesbench.use_folders(results=tmp_path / "again"):
        assert run(name, essays).notes == record.notes | {"new_calls": 0}


def test_a_wrong_name_stops_the_run():
    with pytest.raises(AesbenchError, match="Check that it serves 'no-such-model'"):
        run("llm-direct", 3, llm="no-such-model")
