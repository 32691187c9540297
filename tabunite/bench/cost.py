"""What a suite will cost, said before it starts."""

from collections import Counter
from statistics import fmean

from tabunite.bench.cache.store import Step, Store
from tabunite.bench.published.figures import published_figures
from tabunite.bench.status import steps_of
from tabunite.bench.suite import Suite
from tabunite.models.registry import MODELS

_ON_THE_PAPERS_NETWORK = ("tabunite.models.paper.flow:", "tabunite.models.paper.diffusion:")


def describe_cost(store: Store, suite: Suite) -> list[str]:
    steps = list(steps_of(suite))
    due = [step for step in steps if not store.find(step)]
    counts = Counter(step.stage for step in due)
    lines = [
        f"To compute: {counts['checkpoint']:,} trainings, {counts['samples']:,} samples and "
        f"{counts['metrics']:,} scorings; {len(steps) - len(due):,} of {len(steps):,} steps are cached."
    ]
    at_full_size = [step for step in due if step.stage == "checkpoint" and step.about["effort"] == "paper"]
    measurable = [step for step in at_full_size if _is_on_the_papers_network(step)]
    if measurable:
        lines.append(_measured(measurable))
    seconds = {
        each.model: each.value for each in published_figures("TabUnite") if each.metric == "training_seconds"
    }
    others = [step.about["model"] for step in at_full_size if not _is_on_the_papers_network(step)]
    if timed := [model for model in others if model in seconds]:
        lines.append(
            f"{len(timed)} trainings of {', '.join(sorted(set(timed)))} would take "
            f"{sum(map(seconds.__getitem__, timed)) / 3600:,.0f} hours at the paper's times for Beijing "
            "on an RTX 3090, and longer on a larger table."
        )
    if at_full_size:
        rest = counts["checkpoint"] - len(measurable) - len(timed)
        lines.append(f"The other {rest} trainings, the sampling and the scoring come on top.")
    return lines


def _is_on_the_papers_network(step: Step) -> bool:
    spec = MODELS.get(step.about["model"])
    return spec is not None and spec.generator.startswith(_ON_THE_PAPERS_NETWORK)


def _measured(trainings: list[Step]) -> str:
    """A step of that network costs about the same on every table."""
    from tabunite.models.paper.model import Recipe
    from tabunite.models.paper.speed import seconds_per_step

    seconds, device = seconds_per_step()
    steps = [step.settings["settings"].get("steps", Recipe.steps) for step in trainings]
    return (
        f"{len(trainings)} trainings of the paper's network, of {fmean(steps):,.0f} steps on average, "
        f"will take {sum(steps) * seconds / 3600:,.1f} hours here: "
        f"a step takes {1000 * seconds:,.1f} ms on {device}."
    )
