"""An empirical audit of `--epsilon`: attacks that tell a table from the same table with one more row.

    python benchmarks/private_audit.py [--runs 300] [--epsilon 10]

Their errors bound epsilon from below. The bound must stay under the promise, unless a bug is planted.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from measuring import markdown_row
from scipy.optimize import brentq
from scipy.stats import beta, norm

from tabunite import Synthesizer
from tabunite.privacy import noise
from tabunite.private import fitting
from tabunite.private.columns import Builder

DELTA, CONFIDENCE = 1e-6, 0.99
Call = tuple[noise.Mechanism, Any, Any]  # with its exact input and its answer


def neighbours() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The second has the only row with an age under 20."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"age": rng.integers(20, 80, 600), "ward": pd.Categorical(rng.choice(["east", "west"], 600))}
    )
    return table, pd.concat([table, table[:1].assign(age=1)], ignore_index=True)


def fitted(
    table: pd.DataFrame, epsilon: float, answers: Sequence[Call] = ()
) -> tuple[Synthesizer, list[Call]]:
    """With each call of a mechanism. Those of an earlier run may give the `answers`."""
    calls: list[Call] = []
    release = noise.release

    def recording(mechanism: noise.Mechanism, exact: Any) -> Any:
        calls.append((mechanism, exact, answers[len(calls)][2] if answers else release(mechanism, exact)))
        return calls[-1][2]

    small = {"components": 4, "rounds": 1, "last_steps": 1, "marginals": 0.2}
    with mock.patch.object(noise, "release", recording):
        return Synthesizer(epsilon=epsilon, delta=DELTA, settings=small).fit(table), calls


def likelihood_ratio(scale: float, without: Any, beside: Any, answer: Any) -> float:
    """Its logarithm, for one Gaussian answer: the best test there is of which input it came from."""
    return float(
        (np.subtract(answer, without) ** 2.0 - np.subtract(answer, beside) ** 2.0).sum() / (2 * scale**2)
    )


def lower_bounds(without: Sequence[float], beside: Sequence[float]) -> tuple[float, float]:
    """On epsilon, from an attack's scores: with no assumption, and if its errors trade off as Gaussians do.

    A tenth of the runs set the threshold, and the others give Clopper-Pearson bounds on both errors.
    """
    spare = len(without) // 10
    threshold = (np.mean(without[:spare]) + np.mean(beside[:spare])) / 2
    wrong = np.greater(without[spare:], threshold), np.less_equal(beside[spare:], threshold)
    false, missed = (beta.ppf((1 + CONFIDENCE) / 2, x.sum() + 1, max((~x).sum(), 1e-9)) for x in wrong)
    plain = math.log(max(1, (1 - DELTA - missed) / false, (1 - DELTA - false) / missed))
    if not (mu := norm.isf(false) + norm.isf(missed)) > 0.01:
        return plain, 0.0

    def excess(epsilon: float) -> float:
        return norm.cdf(mu / 2 - epsilon / mu) - math.exp(epsilon) * norm.cdf(-mu / 2 - epsilon / mu) - DELTA

    return plain, brentq(excess, 0, 200)


def audit(epsilon: float, runs: int) -> dict[str, tuple[float, float]]:
    """Of whole fits. One attacker knows both tables and sees every noisy answer, and one has the model."""
    tables, scores = neighbours(), {"answers": ([], []), "model": ([], [])}  # type: ignore[var-annotated]
    for world in (0, 1) * runs:
        model, calls = fitted(tables[world], epsilon)
        other = fitted(tables[1 - world], epsilon, calls)[1]
        ratios = (
            likelihood_ratio(x.scale, theirs, ours, y)
            for (x, ours, y), (_, theirs, _) in zip(calls, other, strict=True)
            if x.sort == "gaussian"
        )
        scores["answers"][world].append(sum(ratios) * (2 * world - 1))
        scores["model"][world].append(-getattr(model.schema.columns["age"], "low", 0))
    return {attack: lower_bounds(*each) for attack, each in scores.items()}


def _with_measurement(make: Callable[[noise.Mechanism], Any]) -> AbstractContextManager[Any]:
    gaussian = noise.gaussian
    return mock.patch.object(
        noise, "gaussian", lambda *asked: replace(honest := gaussian(*asked), measurement=make(honest))
    )


def halved_noise() -> AbstractContextManager[Any]:
    return _with_measurement(
        lambda x: noise.opendp().m.make_gaussian(*x.measurement.input_space, x.scale / 2)
    )


def seeded_generator() -> AbstractContextManager[Any]:
    def seeded(honest: noise.Mechanism) -> Callable[[list[int]], list[int]]:
        return lambda exact: (
            np.rint(np.random.default_rng(len(exact)).normal(exact, honest.scale)).astype(int).tolist()
        )

    return _with_measurement(seeded)


@contextmanager
def real_minimum() -> Iterator[None]:
    """The low end of `age` is read from the rows."""
    seen, read, find_range = {}, fitting.raw_table, Builder._range

    def remembering(*arguments: Any) -> Any:
        table = read(*arguments)
        seen["low"] = float(pd.to_numeric(table.cells["age"].to_pandas(), errors="coerce").min())
        return table

    def leaking(self: Builder, bins: Any) -> dict[str, Any]:
        return find_range(self, bins) | (seen if self.vote.name == "age" else {})

    with mock.patch.object(fitting, "raw_table", remembering), mock.patch.object(Builder, "_range", leaking):
        yield


BUGS: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "halved noise": halved_noise,
    "a seeded generator": seeded_generator,
    "a real minimum": real_minimum,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300, help="on each of the two tables")
    parser.add_argument("--epsilon", type=float, default=10)
    asked = parser.parse_args()
    headings = [f"{attack}, {bound}" for attack in ("answers", "model") for bound in ("plain", "Gaussian")]
    print(markdown_row(["planted bug", *headings], is_heading=True))
    for name, bug in {"none": None, **BUGS}.items():
        with bug() if bug else nullcontext():
            bounds = audit(asked.epsilon, asked.runs)
        print(markdown_row([name, *(f"{each:.1f}" for pair in bounds.values() for each in pair)]), flush=True)


if __name__ == "__main__":
    main()
