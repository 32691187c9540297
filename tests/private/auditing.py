"""A table with every sort of column, rows that are the only ones of their sort, and record and replay."""

import io
import math
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, replace
from unittest import mock
from warnings import catch_warnings

import numpy as np
import pandas as pd

from tabunite.cli.main import main
from tabunite.privacy import noise

TINY = {"components": 8, "rounds": 2, "steps": 3, "last_steps": 3}
HEADER = "patient_id,name,email,ward,age,fee,admitted,left,code,notes"
FIRST, LAST = ["Anna", "Brian", "Carla", "Derek", "Ellen"], ["Walsh", "Okafor", "Jensen", "Moreno"]


def visits(people=500):
    """The lines of a CSV file, in which some people have several rows."""
    rng, lines = np.random.default_rng(0), [HEADER]
    for person in range(people):
        name, age = f"{rng.choice(FIRST)} {rng.choice(LAST)}", rng.integers(20, 80)
        for _ in range(rng.integers(1, 4)):
            day = pd.Timestamp("2021-01-01") + pd.Timedelta(days=rng.integers(900))
            stay = f"{day:%d/%m/%Y},{day + pd.Timedelta(days=rng.integers(1, 6)):%d/%m/%Y}"
            fee = "NA" if rng.random() < 0.2 else f'"${rng.uniform(500, 1500) + 20 * age:,.2f}"'
            ward, code = "elderly" if age > 60 else rng.choice(["east", "west"]), rng.integers(3)
            note = f"seen on the round by doctor number {rng.integers(10**6)}"
            lines.append(f"P{person:05},{name},u{person}@clinic.org,{ward},{age},{fee},{stay},0{code},{note}")
    return lines


# Each is the only row of its sort.
CANARIES = {
    "label": "P90001,Anna Walsh,a@b.org,leprosy,40,$900.00,01/02/2022,03/02/2022,01,x",
    "extreme": "P90002,Anna Walsh,a@b.org,east,-777,$987654321.00,01/02/1812,03/02/2999,01,x",
    "gap": "P90003,,,,,unknown,,,,",
    "fraction": "P90004,Anna Walsh,a@b.org,east,40.123,$900.12345,01/02/2022 10:11:12,03/02/2022,01,x",
    "spelling": 'P90005,Zoë Quux,none,east,forty,"(900,5 €)",12/25/2022,Feb 3 2022,A1,x\0y',
    "short": "P90006,Anna Walsh",
    "long": "P90007,Anna Walsh,a@b.org,east,40,$900.00,01/02/2022,03/02/2022,01,x,too,many",
    "open quote": 'P90008,"Anna Walsh,a@b.org,east,40,$900.00,01/02/2022,03/02/2022,01,x',
    "bytes": "P90009,Ren\udce9e,a@b.org,\udc81\udcff,40,$900.00,01/02/2022,03/02/2022,01,x",
}


def write(path, lines):
    path.write_bytes("\n".join([*lines, ""]).encode(errors="surrogateescape"))
    return path


def run(*arguments):
    """All that a command says, and its exit code."""
    said = io.StringIO()
    with redirect_stderr(said), redirect_stdout(said), catch_warnings(action="error"):
        return main([str(each) for each in arguments]), said.getvalue()


@dataclass
class Tape:
    """Records each noisy answer of one run, and gives the same answers to a run on a neighbouring table."""

    calls: list = field(default_factory=list)  # the mechanism, the exact input and the answer

    def record(self, work):
        release = noise.release

        def recording(mechanism, exact):
            self.calls.append((mechanism, exact, answer := release(mechanism, exact)))
            return answer

        with mock.patch.object(noise, "release", recording):
            self.result = work()
        return self

    def replay(self, work):
        """The result must be the same, and each query may move only by its sensitivity."""
        calls = iter(self.calls)

        def replaying(mechanism, exact):
            recorded, before, answer = next(calls)
            assert replace(mechanism, measurement=None) == replace(recorded, measurement=None), (
                "another query"
            )
            assert distance(mechanism.sort, before, exact) <= mechanism.sensitivity * (1 + 1e-12), (
                "sensitivity"
            )
            return answer

        with mock.patch.object(noise, "release", replaying):
            assert work() == self.result, "the result depends on rows, and not only on the noisy answers"
        assert next(calls, None) is None

    def check_fresh(self, again):
        """Another run with the same table and seed must get other noise."""
        first, second = ([y for each, _, y in x.calls if each.sort == "gaussian"][:2] for x in (self, again))
        assert first != second, "the noise repeats"

    def check_noise(self, epsilon, delta):
        """The noise is as wide as claimed, and by a sum of our own the claims keep to the budget."""
        errors = [np.subtract(y, x) / each.scale for each, x, y in self.calls if each.sort == "gaussian"]
        errors = np.concatenate(errors)
        assert abs(errors.std() - 1) < 6 / math.sqrt(2 * len(errors)), "the noise is not as wide as claimed"
        rho = sum(
            (each.sensitivity / each.scale) ** 2 / 2 * (len(answer) if each.sort == "top" else 1)
            for each, _, answer in self.calls
        )
        # The bound of Canonne, Kamath and Steinke (arXiv:2004.00010), at the best of many orders.
        orders = 1 + np.geomspace(1e-2, 1e4, 4000)
        logs = (orders - 1) * (orders * rho - epsilon) + orders * np.log1p(-1 / orders) - np.log(orders - 1)
        spent = math.exp(logs.min()) + sum(each.delta for each, _, _ in self.calls)
        assert 0.3 * delta < spent <= 1.001 * delta, "the budget is passed, or wasted"


@contextmanager
def repeatable_noise():
    """Noise of the same distributions from a seed, for the tests that are not about the guarantee."""
    rng = np.random.default_rng(0)

    def release(mechanism, exact):
        if mechanism.sort == "top":
            return np.argsort(-rng.gumbel(exact, mechanism.scale))[: mechanism.limit].tolist()
        if mechanism.sort == "gaussian":
            return np.rint(rng.normal(exact, mechanism.scale))
        noisy = {key: round(rng.normal(total, mechanism.scale)) for key, total in exact.items()}
        return {key: total for key, total in noisy.items() if total >= mechanism.limit}

    with mock.patch.object(noise, "release", release):
        yield


def distance(sort, before, after):
    if sort == "threshold":
        return math.hypot(*(before.get(key, 0) - after.get(key, 0) for key in before.keys() | after.keys()))
    assert len(before) == len(after)
    moved = np.subtract(before, after)
    return np.abs(moved).max() if sort == "top" else math.sqrt((moved.astype(float) ** 2).sum())
