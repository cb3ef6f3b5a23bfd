import numpy as np
import pytest

import aesbench


@pytest.fixture
def small_corpus(tmp_path):
    """The selection of quick runs on two prompts of 21 essays, with the one trait ``style``."""
    demo = aesbench.load_corpus("demo")
    rows = np.r_[demo.rows("3")[:21], demo.rows("4")[:21]]
    lines = [f"{row}\t{demo.prompt_ids[row]}\t{' '.join(demo.texts[row].split())}\t{row % 3}" for row in rows]
    (tmp_path / "small.tsv").write_text(
        "\n".join(["essay_id\tprompt\ttext\tstyle", *lines]), encoding="utf-8"
    )
    aesbench.add_corpus("small", tmp_path / "small.tsv", range="0:2")
    return aesbench.Selection("small", quick=True)
