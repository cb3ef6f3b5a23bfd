"""The cells on which a system outside the harness is scored."""

from aesbench.data.corpus import Corpus
from aesbench.models.spec import ModelSpec
from aesbench.models.variant import Variant
from aesbench.protocol.selection import Selection
from aesbench.protocol.targets import Target
from aesbench.results.experiment import Experiment, chosen_targets, scored_targets


def outside_experiment(corpus: Corpus, selection: Selection) -> tuple[Experiment, list[Target]]:
    """The cells and the selected targets that a model inside the harness would be scored on."""
    experiment = Experiment(Variant(ModelSpec("outside-system", factory=""), {}), corpus, selection)
    return experiment, scored_targets(experiment, chosen_targets(corpus, selection))
