"""What some jobs would cost, for ``run --dry-run``."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from aesbench.models.fitting import declared_essays, declared_task
from aesbench.runs.job import Job


def estimates(fits: Sequence[Job], runs: Sequence[Job]) -> dict[str, dict[str, float]]:
    """For each variant: its runs, fits and test essays, and the sum of what its ``estimate`` gives."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for job in runs:
        totals[job.experiment.variant.name]["runs"] += 1
    for job in fits:
        variant = job.experiment.variant
        total = totals[variant.name]
        estimate = getattr(variant.build(job.experiment.selection.quick), "estimate", None)
        for split in job.splits():
            total.update({"fits": 1, "test essays": len(split.test)})
            for rows in job.batches(split) if estimate else ():
                essays = declared_essays(variant.spec, split.test.take(rows))
                total.update(estimate(declared_task(variant.spec, split.task), essays))  # type: ignore[misc]
    return {name: dict(total) for name, total in totals.items()}
