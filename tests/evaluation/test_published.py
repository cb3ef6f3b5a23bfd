"""Published rows that lack a margin, and those on one trait."""

import numpy as np
import pytest

from aesbench import AesbenchError, Selection, compare
from aesbench.results.published import published_table


def test_a_bare_average_shows_only_for_the_whole_grid():
    names = ["pmaes@paper", "pmaes-no-pm@paper"]
    assert "0.553 |\n" in str(compare(names, ttest=True))
    with pytest.raises(AesbenchError, match="no published figure"):
        compare(names, Selection(targets=("1",)))


def test_overall_alone_has_its_own_rows():
    table = published_table(Selection(traits=("overall",)))
    assert table.traits == ["overall"] and "li-ng" in [row.name for row in table.rows]
    for row in table.rows:
        assert np.mean(row.by_target[:-1]) == pytest.approx(row.by_target[-1], abs=0.0011), row.name
