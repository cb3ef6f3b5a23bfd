import pytest

import aesbench
from aesbench.runs.check import CheckFailed

SHAPES = "shapes and finite values"
BROKEN = {
    "one column": (
        "def predict(self, essays): return self.lengths(essays)[:, 0]",
        SHAPES,
        "a column for each",
    ),
    "raw scale": ("def predict(self, essays): return 10 * super().predict(essays)", SHAPES, "0..1"),
    "ignores the mask": (
        "def fit(self, task, context): self.means = task.train.scores.mean(axis=0)",
        SHAPES,
        "task.train.mask",
    ),
    "raises": ("def fit(self, task, context): task.nothing", SHAPES, 'mine.py", line'),
    "absent as zero": (
        "def fit(self, task, context): self.means = np.nan_to_num(task.train.scores).mean(axis=0)",
        "masked traits",
        "not 0",
    ),
    "unseeded behind the cache": (
        """
        def fit(self, task, context):
            draw = lambda: {"means": 0.6 + np.random.default_rng().random(len(task.traits)) / 4}
            self.means = context.shared("draw", None, draw)["means"]
        """,
        "same seed, same scores",
        "context.seed",
    ),
    "sorts": (
        "def predict(self, essays): return np.sort(super().predict(essays), axis=0)",
        "order independence",
        "order given",
    ),
    "hides its use of the cohort": (
        """
        def predict(self, essays):
            return super().predict(essays) - (0 if self.strict else self.lengths(essays).mean())
        """,
        "declared target access",
        'target_access="statistics"',
    ),
    "uses the cohort on strict": (
        "def predict(self, essays): return super().predict(essays) - self.strict*self.lengths(essays).mean()",
        "strict track",
        "differently alone",
    ),
    "needs two prompts": (
        "def fit(self, task, context): super().fit(task, context); list(task.train.prompts)[1]",
        "within-prompt protocol",
        "IndexError",
    ),
    "fails on empty essays": (
        "def lengths(self, essays): return np.array([[1 / len(text)] for text in essays.texts])",
        "odd essays",
        "ZeroDivisionError",
    ),
    "forgets": (
        """
        def save(self, folder): np.save(folder / "means.npy", self.means.round())
        def load(self, folder): self.means = np.load(folder / "means.npy")
        """,
        "save and load",
        "After load",
    ),
    "flat embedding": ("def embed(self, essays): return np.zeros(3)", "embed", "for each essay"),
}


@pytest.mark.parametrize(("body", "check", "hint"), BROKEN.values(), ids=BROKEN)
def test_a_broken_model_fails_the_right_check_with_a_hint(body, check, hint, source, load):
    load(source(body))
    with pytest.raises(CheckFailed) as raised:
        aesbench.check_model("mine")
    assert hint in raised.value.report.failed[check]
    assert check in str(raised.value)


def test_a_missing_class_fails(source, load):
    load(source(spec="'no_such_module:Model'"))
    with pytest.raises(CheckFailed, match="imports: ModuleNotFoundError"):
        aesbench.check_model("mine")


def test_global_generators_are_fine_unless_the_spec_says_thread_safe(source, load):
    body = "def fit(self, task, context): self.means = 0.6 + np.random.random(len(task.traits)) / 4"
    load(source(body))
    assert "same seed, same scores" in aesbench.check_model("mine").passed
    load(source(body, spec="Model, thread_safe=True"))
    with pytest.raises(CheckFailed, match="FAILED   same seed"):
        aesbench.check_model("mine")


def test_what_does_not_apply_is_skipped(source, load):
    load(
        source(spec="Model, target_access='training', needs_target_essays=True, protocols=('cross-prompt',)")
    )
    skipped = aesbench.check_model("mine").skipped
    assert set(skipped) == {"strict track", "within-prompt protocol", "save and load", "embed"}


def test_a_variant_can_be_checked():
    assert aesbench.check_model("constant[statistic=mode]").model == "constant[statistic=mode]"
