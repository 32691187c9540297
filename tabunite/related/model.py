"""A model of related tables: fit, sample, save and load."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle, revive
from tabunite.chain.train import choose_held_out
from tabunite.conditions import OneOf, Where
from tabunite.errors import CheckFailedError, TabUniteError
from tabunite.io.limits import MAX_ROWS
from tabunite.keys import KeyGraph
from tabunite.metrics.gate import Check
from tabunite.models.registry import get_model
from tabunite.privacy.policy import Policy
from tabunite.related.check import check_families
from tabunite.related.drawing import FamilyDrawer
from tabunite.related.encoding import Encoded, encode
from tabunite.related.finishing import finish
from tabunite.related.guard import Guard
from tabunite.related.level import PERSON
from tabunite.related.links.absent import PRESENT, STATE
from tabunite.related.plan import Plan, by_name, named
from tabunite.related.rows import Rows
from tabunite.related.stages import Stage
from tabunite.sampling.drawing import check_count
from tabunite.sampling.where import UserWhere
from tabunite.schema.table import Schema
from tabunite.settings import Settings
from tabunite.training.options import TrainingLog, TrainOptions


@dataclass(frozen=True)
class RelatedModel:
    plan: Plan
    model: str
    stages: dict[str, dict[str, Stage]]  # by level
    check: Check | None = None
    copy_rate: float | None = None  # the share of rows that are copies when none is redrawn
    # These three are in no file.
    log: TrainingLog = field(default_factory=TrainingLog)
    guard: Guard | None = None
    held_out: dict[str, np.ndarray] | None = None  # which of each table's real rows it was not trained on

    @classmethod
    def fit(
        cls, frames: Mapping[str, pd.DataFrame], graph: KeyGraph, settings: Settings, options: TrainOptions
    ) -> Self:
        return cls.train(encode(frames, graph, settings, options.seed), options)

    @classmethod
    def train(cls, encoded: Encoded, options: TrainOptions) -> Self:
        """Under `safe` it holds the same people out of every table, and raises if it remembers the others."""
        from tabunite.training.loop import Phases  # which loads torch

        plan, spec, held_out = encoded.plan, get_model(encoded.model), _held_out(encoded, options.seed)
        stages: dict[str, dict[str, Stage]] = {name: {} for name in plan.levels}
        lessons = [(name, *each) for name, own in encoded.lessons.items() for each in own.items()]
        phases, log = Phases(replace(options, savepoints=None)), TrainingLog()
        work = np.array([len(lesson.people) ** 0.5 for _, _, lesson in lessons])
        for at, (name, stage, lesson) in enumerate(lessons):
            share = phases.options(work[at] / work[at:].sum())
            stages[name][stage], later = Stage.train(lesson, spec, plan.policy, held_out, share)
            log = log.then(later)
        model = cls(plan, encoded.model, stages, log=log, guard=encoded.guard)
        if held_out is None:
            return model
        model = replace(model, held_out={name: held_out[each] for name, each in encoded.people.items()})
        if encoded.guard is None:
            return model
        drawer = FamilyDrawer(plan, stages, None, np.random.default_rng(options.seed))
        check, copy_rate = check_families(drawer, encoded.real, held_out, encoded.guard, options.seed)
        if not check.passed:
            raise CheckFailedError(
                f"self-check failed, so nothing was kept: the model remembers real people, with "
                f"{check.detail}. Use less effort or more people's rows, and name the table of the `person`"
            )
        return replace(model, check=check, copy_rate=copy_rate)

    @property
    def graph(self) -> KeyGraph:
        return self.plan.links.graph

    @property
    def top(self) -> str:
        """The table that `rows`, `where` and `balance` speak of."""
        return self.plan.top

    @property
    def policy(self) -> Policy:
        return self.plan.policy

    @property
    def schemas(self) -> dict[str, Schema]:
        return self.plan.schemas

    def sample(
        self,
        seed: int,
        scale: float | None = None,
        rows: int | None = None,
        where: UserWhere | None = None,
        balance: Any = None,
        tell: Callable[[str], None] | None = None,
    ) -> dict[str, pd.DataFrame]:
        """Every table, `scale` times as large as the real one, or as large as `rows` top rows make it.

        `tell` is given a line for each table of which drawn rows had to be left out.
        """
        check_count("seed", seed, least=0)
        plan, scale = self.plan, self._scale(scale, rows)
        groups = plan.conditions(where, balance)
        drawer, drawn = FamilyDrawer(plan, self.stages, self.guard, np.random.default_rng(seed)), {}
        for level in plan.children(None):
            count = max(round(scale * level.schema.rows * plan.links.spare.get(level.name, 1)), 1)
            is_top = level.name == self.top
            drawn[level.name] = (
                self._top(drawer, count, scale, groups)
                if is_top
                else drawer.families(level.name, count, [{}], meets_quotas=True)
            )
        return finish(plan, drawn, self.guard, seed, tell)

    def _top(self, drawer: FamilyDrawer, count: int, scale: float, groups: list[Where]) -> Rows:
        """Rows that stand for missing owners come on top of those asked for, and meet no condition."""
        labels = getattr(self.plan.levels[self.top].schema.columns.get(STATE), "labels", [])
        if PRESENT not in labels or len(labels) < 2:
            return drawer.families(self.top, count, groups, meets_quotas=groups == [{}])
        present, asked = frozenset([float(labels.index(PRESENT))]), max(round(scale * self.plan.top_rows), 1)
        rows = drawer.families(
            self.top, asked, [{**each, STATE: OneOf(present)} for each in groups], groups == [{}]
        )
        if count <= asked or groups != [{}]:
            return rows
        absent = OneOf(frozenset(map(float, range(len(labels)))) - present)
        return rows.then(drawer.families(self.top, count - asked, [{STATE: absent}]))

    def _scale(self, scale: float | None, rows: int | None) -> float:
        if rows is not None and scale is not None:
            raise TabUniteError("give either a number of rows or a scale, not both")
        if rows is not None:
            check_count("rows", rows, least=1)
            scale = rows / self.plan.top_rows
        if scale is None:
            return 1.0
        if not isinstance(scale, Real) or not 0 < scale < math.inf:
            raise TabUniteError(f"scale must be a number above zero, not {scale!r}")
        if (total := round(scale * sum(each.schema.rows for each in self.plan.tables.values()))) > MAX_ROWS:
            raise TabUniteError(
                f"that makes about {total:,} rows, past the limit of {MAX_ROWS:,}: ask for fewer"
            )
        return float(scale)

    def to_bundle(self) -> Bundle:
        stages = {
            name: by_name({stage: each.to_bundle() for stage, each in own.items()})
            for name, own in self.stages.items()
        }
        parts = Bundle.join(plan=self.plan.to_bundle(), stages=by_name(stages))
        about = {"model": self.model, "copy_rate": self.copy_rate, "check": self.check and asdict(self.check)}
        return Bundle(parts.meta | about, parts.arrays)

    @classmethod
    def from_bundle(cls, bundle: Bundle, device: str | None = None) -> Self:
        meta, spec = bundle.meta, get_model(bundle.meta["model"])
        stages = {
            name: {stage: Stage.from_bundle(each, spec, device) for stage, each in named(own).items()}
            for name, own in named(bundle.part("stages")).items()
        }
        check = revive(Check, meta["check"]) if meta["check"] else None
        return cls(Plan.from_bundle(bundle.part("plan")), meta["model"], stages, check, meta["copy_rate"])


def _held_out(encoded: Encoded, seed: int) -> np.ndarray | None:
    """An entry for each person. Whoever stands in for a person in another tree is chosen in the same way."""
    generator, policy = get_model(encoded.model).generator_class(), encoded.plan.policy
    if not (policy.is_safe or encoded.for_report):
        return None
    everybody = [each.people for own in encoded.lessons.values() for each in own.values()]
    everybody += [*encoded.people.values(), *(rows.values[PERSON] for rows in encoded.real.values())]
    size, people = max(int(each.max(initial=0)) + 1 for each in everybody), len(encoded.households)
    held_out, is_settled = np.zeros(max(size, people), bool), np.zeros(max(size, people), bool)
    for at, group in enumerate([np.arange(people), *everybody]):
        if len(group := np.unique(group[~is_settled[group]])):
            together = encoded.households if at == 0 else None
            held_out[group] = choose_held_out(
                generator, policy, together, len(group), seed, encoded.for_report
            )
            is_settled[group] = True
    return held_out
